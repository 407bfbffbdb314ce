"""Molecules in contact, in the basis of their own orbitals near the gap.

Electrons interact through atomic charges (zero differential overlap). The orbitals start as those
of the calibration's functional, and relax under any other's share of exact exchange.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from scipy.special import erf

from insplearn import ComputationError
from insplearn.data import Array
from insplearn_sim.quantum.casida import Response
from insplearn_sim.quantum.diis import iterate
from insplearn_sim.quantum.fast.valence import coulomb_kernel_ev
from insplearn_sim.quantum.fitting_basis import exchange_terms
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.orbitals import BOHR, HARTREE2EV

__all__ = ["ActiveSpace"]

_GRADIENT = 2e-5
_ATTEMPTS = ((40, 0.0), (200, 0.05))
# The inverse exponents of two atoms' valence charge clouds, added, in bohr².
_CLOUD_SPREAD = 4.0


class ActiveSpace:
    """A mean field for `iterate`, in hartree. `transfer_ev` joins the two molecules' orbitals."""

    def __init__(
        self,
        molecules: Sequence[Molecule],
        records: Sequence[Mapping[str, Any]],
        transfer_ev: Array | None,
        own_functional: str,
        functional: str,
    ) -> None:
        whole = Molecule.joining(molecules)
        self._positions, self._electrons = whole.positions, whole.electrons
        atom_counts = [len(molecule.numbers) for molecule in molecules]
        offsets = np.cumsum([0, *atom_counts])
        self._atom_of = np.concatenate(
            [record["atom_of"] + offset for record, offset in zip(records, offsets, strict=False)]
        )
        self._orbitals = block_diag(*(record["lowdin"] for record in records))
        self.filled = np.concatenate(
            [np.arange(len(record["levels_ev"])) < record["occupied"] for record in records]
        )
        self.overlap = np.eye(len(self.filled))
        self._coulomb = coulomb_kernel_ev(whole.positions) / HARTREE2EV
        self._exchange = self._exchange_kernel(functional)
        square = np.ix_(self._atom_of, self._atom_of)
        self._exchange_by_function = self._exchange[square].astype(np.float32)

        molecule_of = np.repeat(np.arange(len(molecules)), atom_counts)
        charges = np.concatenate([record["charges"] for record in records])
        neighbour = (self._coulomb * (molecule_of[:, None] != molecule_of)) @ charges
        extra_exchange = (self._exchange - self._exchange_kernel(own_functional))[square]
        density = block_diag(*(record["density"] for record in records))
        self._fixed = np.diag(np.concatenate([r["levels_ev"] for r in records])) / HARTREE2EV
        self._fixed -= self._project(
            np.diag(neighbour[self._atom_of]) + extra_exchange * density / 2
        )
        if transfer_ev is not None:
            split = len(transfer_ev)
            self._fixed[:split, split:] += transfer_ev / HARTREE2EV
            self._fixed[split:, :split] += transfer_ev.T / HARTREE2EV

    def quick_part(self, spins: Sequence[Array]) -> Array:
        in_orbitals = ((s @ s.T - np.diag(self.filled)).astype(np.float32) for s in spins)
        changes = [self._orbitals @ change @ self._orbitals.T for change in in_orbitals]
        gained = np.bincount(self._atom_of, sum(map(np.diag, changes))) * 2 / len(spins)
        potential = np.diag((self._coulomb @ gained)[self._atom_of].astype(np.float32))
        return np.array(
            [self._project(potential - self._exchange_by_function * change) for change in changes]
        )

    def remainder(self, spins: Sequence[Array]) -> Array:
        return np.array([self._fixed] * len(spins))

    def solve(self, start: Sequence[Array], electrons: Sequence[int]) -> tuple[Array, Array]:
        for cycles, shift in _ATTEMPTS:
            found = iterate(self, start, electrons, _GRADIENT, cycles=cycles, shift=shift)
            if found is not None:
                return found
        raise ComputationError("The semi-empirical SCF did not converge, even with a level shift.")

    def response(self) -> Response:
        """Of the relaxed, closed-shell ground state."""
        occupied = int(self.filled.sum())
        (levels,), (vectors,) = self.solve([self.overlap[:, self.filled]], [occupied])
        orbitals = (self._orbitals @ vectors).astype(np.float32)
        on_atoms = (orbitals[self._atom_of == atom] for atom in range(len(self._positions)))
        charges = np.array([part.T @ part for part in on_atoms])
        holes, particles = slice(occupied), slice(occupied, None)
        exchange = np.tensordot(_root(self._exchange, 0.02), charges, 1)
        return Response(
            gaps=levels[particles] - levels[holes, None],
            dipoles=np.tensordot(self._positions.T / BOHR, charges[:, holes, particles], 1),
            coulomb=np.tensordot(_root(self._coulomb, 0), charges[:, holes, particles], 1),
            mixed=exchange[:, holes, particles].transpose(1, 0, 2).copy(),
            holes=exchange[:, holes, holes].transpose(1, 2, 0).copy(),
            particles=exchange[:, particles, particles].transpose(1, 0, 2).copy(),
            electrons=self._electrons,
        )

    def _project(self, matrix: Array) -> Array:
        return self._orbitals.T @ matrix @ self._orbitals

    def _exchange_kernel(self, functional: str) -> Array:
        distances = cdist(self._positions, self._positions) / BOHR + 1e-9
        kernel = np.zeros_like(distances)
        for omega, share in exchange_terms(functional).items():
            if omega:
                kernel += share * erf(distances / np.sqrt(omega**-2 + _CLOUD_SPREAD)) / distances
            else:
                kernel += share * self._coulomb
        return kernel


def _root(kernel: Array, faintest: float) -> Any:
    """R with RᵀR equal to the kernel, less its faintest, most rapidly varying modes."""
    values, vectors = np.linalg.eigh(kernel)
    kept = values > faintest * values[-1]
    return (vectors[:, kept] * np.sqrt(values[kept])).T.astype(np.float32)
