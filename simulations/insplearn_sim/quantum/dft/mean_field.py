"""A cheap Kohn-Sham matrix, from a small fitting basis and a coarse grid.

Most of the cost is exact exchange. Its coarse fit follows every iteration, while the remainder,
which changes little, is rebuilt only two or three times on the way to convergence.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from insplearn.data import Array
from insplearn_sim.quantum.dft.three_centre import FittedPairs, PairIntegrals
from insplearn_sim.quantum.dft.xc_grid import XcGrid
from insplearn_sim.quantum.fitting_basis import coarse_functions, exchange_terms, fitting_functions

__all__ = ["MeanField"]


class MeanField:
    """Fock matrices for densities C Cᵀ: one for a closed shell, or one for each spin."""

    def __init__(self, mol: Any, functional: str, *, large_fit: bool) -> None:
        self.overlap = mol.intor_symmetric("int1e_ovlp")
        self._shares = exchange_terms(functional)
        self._pairs = {}
        for omega in {0.0, *self._shares}:
            auxiliary = fitting_functions(mol, omega, large=large_fit)
            integrals = PairIntegrals(mol, auxiliary, omega)
            self._pairs[omega] = FittedPairs(integrals, coarse_functions(auxiliary))
        self._core = integrals.core_hamiltonian()
        self._grid = XcGrid(mol, functional, keep=True)
        self._density, self._coulomb = np.zeros((2, mol.nao, mol.nao))

    def quick_part(self, spins: Sequence[Array]) -> Array:
        densities = np.array([orbitals @ orbitals.T for orbitals in spins]) * (2 / len(spins))
        total = densities.sum(axis=0)
        # Rounding errors scale with the density, so only its change is contracted.
        self._coulomb += self._pairs[0].coulomb(total - self._density)
        self._density = total
        local = self._core + self._coulomb + self._grid.potential(list(densities))
        return local - self._exchange(spins, coarse=True)

    def remainder(self, spins: Sequence[Array]) -> Array:
        return -self._exchange(spins, coarse=False)

    def _exchange(self, spins: Sequence[Array], *, coarse: bool) -> Array:
        matrices = np.zeros((len(spins), *self.overlap.shape))
        for omega, share in self._shares.items():
            for matrix, orbitals in zip(matrices, spins, strict=True):
                matrix += share * self._pairs[omega].exchange(orbitals, coarse=coarse)
        return matrices
