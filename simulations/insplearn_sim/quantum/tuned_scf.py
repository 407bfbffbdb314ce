"""Kohn-Sham orbitals from a cheap Fock matrix: a small fitting basis and a coarse grid.

Most of the cost is exact exchange. Its coarse fit follows every iteration, while the remainder,
which changes little, is rebuilt only two or three times on the way to convergence.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from insplearn.spectrum import Array
from insplearn_sim.quantum.fitting_basis import coarse_functions, exchange_terms, fitting_functions
from insplearn_sim.quantum.three_centre import FittedPairs, PairIntegrals
from insplearn_sim.quantum.xc_grid import XcGrid

__all__ = ["MeanField", "iterate"]

_HISTORY = 12
# The remainder is rebuilt once the gradient has fallen below each of these many tolerances.
_REBUILD_AT = (100, 8)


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


def iterate(
    field: MeanField,
    start: Sequence[Array],
    electrons: Sequence[int],
    tolerance: float,
    *,
    cycles: int,
    shift: float = 0,
) -> tuple[Array, Array] | None:
    """Each spin's levels (hartree) and orbitals by Pulay's DIIS, or None if they do not settle.

    `tolerance` bounds the largest element of the orbital gradient. `shift` raises the empty
    levels while iterating, which stops charge from sloshing across a small gap.
    """
    values, vectors = np.linalg.eigh(field.overlap)
    basis = vectors[:, values > 1e-7] / np.sqrt(values[values > 1e-7])
    remainder = basis.T @ field.remainder(start) @ basis
    fock = basis.T @ field.quick_part(start) @ basis + remainder
    rebuild_at = [multiple * tolerance for multiple in _REBUILD_AT]
    past: deque[tuple[Array, list[Array], Array]] = deque(maxlen=_HISTORY)
    gradient = np.inf
    for _ in range(cycles):
        vectors = np.linalg.eigh(fock)[1]
        filled = [spin[:, :count].copy() for spin, count in zip(vectors, electrons, strict=True)]
        spins = [basis @ orbitals for orbitals in filled]
        quick = basis.T @ field.quick_part(spins) @ basis
        gradient = max(
            np.abs(spin[:, count:].T @ (matrix @ spin[:, :count])).max(initial=0)
            for spin, count, matrix in zip(vectors, electrons, quick + remainder, strict=True)
        )
        if rebuild_at and gradient < rebuild_at[0]:
            rebuild_at = [limit for limit in rebuild_at if limit <= gradient]
            remainder = basis.T @ field.remainder(spins) @ basis
            for old_quick, old_filled, error in past:
                error[:] = _commutators(old_quick + remainder, old_filled)
        elif gradient < tolerance:
            levels, vectors = np.linalg.eigh(quick + remainder)
            # With a shift, the iteration can settle on a state that is not the lowest filling.
            if not all(map(_is_lowest_filling, vectors, filled)):
                return None
            return levels, basis @ vectors
        past.append((quick, filled, _commutators(quick + remainder, filled)))
        weights = _diis_weights([error for *_, error in past])
        fock = remainder + sum(w * matrix for w, (matrix, *_) in zip(weights, past, strict=True))
        if shift:
            fock -= shift * np.array([orbitals @ orbitals.T for orbitals in filled])
    return None


def _is_lowest_filling(vectors: Array, filled: Array) -> bool:
    return bool(np.sum((vectors[:, filled.shape[1] :].T @ filled) ** 2) < 0.1)


def _commutators(focks: Array, filled: Sequence[Array]) -> Array:
    products = np.array([f @ c @ c.T for f, c in zip(focks, filled, strict=True)])
    return products - products.transpose(0, 2, 1)


def _diis_weights(errors: Sequence[Array]) -> Array:
    """The weights, summing to one, of the mixture with the least error."""
    gram = np.array([[np.vdot(a, b) for a in errors] for b in errors])
    scale = 1 / np.sqrt(np.diag(gram) + 1e-30)
    weights = scale * np.linalg.solve(
        gram * np.outer(scale, scale) + 1e-9 * np.eye(len(gram)), scale
    )
    return weights / weights.sum()
