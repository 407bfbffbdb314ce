"""The reference and dft levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pyscf import dft, scf
from scipy.linalg import block_diag

from insplearn import ComputationError, InputError
from insplearn.data import Array, Sticks
from insplearn_sim.functionals import check_functional
from insplearn_sim.quantum.casida import Excitations, solve_window
from insplearn_sim.quantum.coupling import orbitals_by_character, projected_couplings_ev
from insplearn_sim.quantum.dft.frozen import frozen_fock
from insplearn_sim.quantum.dft.mean_field import MeanField
from insplearn_sim.quantum.dft.ris import active_orbitals, ris_response
from insplearn_sim.quantum.dft.stock_scf import converged_solver, require_gpu
from insplearn_sim.quantum.diis import iterate
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.orbitals import (
    HARTREE2EV,
    Orbitals,
    frozen_occupied,
    gaussian_molecule,
    shells_of,
)
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["Reference", "TunedDft", "full_tddft"]

Record = Mapping[str, Any]

_GRADIENT = 2e-4
_SPECTRUM_GRADIENT = 1e-3
# Cycles and level shift, in hartree.
_TUNED_ATTEMPTS = ((30, 0.0), (100, 0.1))


def _check_functional(name: str, *, tuned: bool) -> None:
    check_functional(name, for_energies=False)
    if tuned and (dft.libxc.xc_type(name) == "MGGA" or dft.libxc.is_nlc(name)):
        raise InputError(
            f'The dft level takes LDA, GGA and their hybrids, but not "{name}". '
            "Use the reference level."
        )


@dataclass(frozen=True)
class Reference:
    """Every SCF is PySCF's own, fully converged, and so is the TD-DFT step."""

    functional: str
    basis: str
    gpu: bool = False

    @classmethod
    def from_settings(cls, settings: QuantumSettings) -> Self:
        for name in (settings.functional, settings.spectrum_functional):
            _check_functional(name, tuned=settings.level == "dft")
        shells_of(settings.basis, "C")
        if settings.gpu:
            require_gpu()
        return cls(settings.functional.lower(), settings.basis.lower(), settings.gpu)

    def check(self, molecule: Molecule) -> None:
        if gaussian_molecule(molecule, self.basis).nao <= molecule.electrons // 2:
            raise InputError(f'"{self.basis}" leaves {molecule.formula} no empty orbital.')

    def monomer(self, molecule: Molecule) -> dict[str, Any]:
        mol = gaussian_molecule(molecule, self.basis)
        (levels,), (coefficients,) = self._solve(mol, self.functional, None)
        occupied = molecule.electrons // 2
        kept = occupied + max(8, occupied // 4)
        orbitals = Orbitals(coefficients[:, :kept], levels[:kept] * HARTREE2EV, occupied)
        return orbitals.record(molecule)

    def transfer_integrals_ev(self, pair: Sequence[Molecule], records: Sequence[Record]) -> Array:
        mol, overlap, parts = self._assemble(Molecule.joining(pair), pair, records)
        probes = block_diag(*(part.frontier for part in parts))
        fock = self._fock(mol, overlap, frozen_occupied(parts, overlap), probes) * HARTREE2EV
        return projected_couplings_ev(fock, probes.T @ overlap @ probes, len(fock) // 2)

    def ionised_levels_ev(self, molecules: Sequence[Molecule], records: Sequence[Record]) -> Array:
        """After the loss of one electron, the majority-spin levels that stem from the HOMOs."""
        whole = Molecule.joining(molecules).ionised()
        mol, overlap, parts = self._assemble(whole, molecules, records)
        filled = frozen_occupied(parts, overlap)
        # The hole starts evenly shared, so that neither molecule is favoured.
        emptied = filled.copy()
        emptied[:, np.cumsum([part.occupied for part in parts]) - 1] *= np.sqrt(1 - 1 / len(parts))
        levels, coefficients = self._solve(mol, self.functional, [filled, emptied])
        homos = overlap @ block_diag(*(part.homo for part in parts))
        return orbitals_by_character(levels[0], coefficients[0].T @ homos) * HARTREE2EV

    def excitations(
        self,
        molecules: Sequence[Molecule],
        records: Sequence[Record],
        functional: str,
        top_ev: float | None,
    ) -> Sticks:
        mol, overlap, parts = self._assemble(Molecule.joining(molecules), molecules, records)
        solver = converged_solver(mol, functional, [frozen_occupied(parts, overlap)], gpu=self.gpu)
        return full_tddft(solver, top_ev)

    def memory_gb(self, molecules: Sequence[Molecule], part: str) -> float:
        """Roughly. Stored integrals grow as the square of a chain's length."""
        size = gaussian_molecule(Molecule.joining(molecules), self.basis).nao
        return 0.5 + (1e-6 if part == "coupling" else 3e-6) * size**2

    def _assemble(
        self, whole: Molecule, molecules: Sequence[Molecule], records: Sequence[Record]
    ) -> tuple[Any, Array, list[Orbitals]]:
        mol = gaussian_molecule(whole, self.basis)
        parts = [Orbitals.placed(r, m, self.basis) for r, m in zip(records, molecules, strict=True)]
        return mol, mol.intor_symmetric("int1e_ovlp"), parts

    def _solve(
        self, mol: Any, functional: str, start: Sequence[Array] | None, gradient: float = _GRADIENT
    ) -> tuple[Array, Array]:
        """Levels in hartree, and orbitals, for each spin or for a closed shell."""
        levels, coefficients = _orbitals_of(converged_solver(mol, functional, start, gpu=self.gpu))
        return np.atleast_2d(levels), coefficients.reshape(-1, *coefficients.shape[-2:])

    def _fock(self, mol: Any, overlap: Array, filled: Array, probes: Array) -> Array:
        (levels,), (coefficients,) = self._solve(mol, self.functional, [filled])
        projected = probes.T @ overlap @ coefficients
        return (projected * levels) @ projected.T


@dataclass(frozen=True)
class TunedDft(Reference):
    """Cheaper Fock matrices, no SCF on the dimer for its coupling, and TDDFT-ris."""

    def excitations(
        self,
        molecules: Sequence[Molecule],
        records: Sequence[Record],
        functional: str,
        top_ev: float | None,
    ) -> Sticks:
        mol, overlap, parts = self._assemble(Molecule.joining(molecules), molecules, records)
        start = [frozen_occupied(parts, overlap)]
        (levels,), (coefficients,) = self._solve(mol, functional, start, _SPECTRUM_GRADIENT)
        orbitals = Orbitals(coefficients, levels * HARTREE2EV, mol.nelectron // 2)
        return solve_window(ris_response(mol, orbitals, functional), top_ev).sticks()

    def _solve(
        self, mol: Any, functional: str, start: Sequence[Array] | None, gradient: float = _GRADIENT
    ) -> tuple[Array, Array]:
        if not self.gpu:
            # Couplings need a monomer's orbitals to be better than levels and spectra do.
            field = MeanField(mol, functional, large_fit=start is None)
            spins = start or [_atomic_guess(mol, field.overlap)]
            electrons = mol.nelec[: len(spins)]
            for cycles, shift in _TUNED_ATTEMPTS:
                found = iterate(field, spins, electrons, gradient, cycles=cycles, shift=shift)
                if found is not None:
                    return found
            del field
        return super()._solve(mol, functional, start)

    def _fock(self, mol: Any, overlap: Array, filled: Array, probes: Array) -> Array:
        return frozen_fock(mol, self.functional, filled, probes)


def _atomic_guess(mol: Any, overlap: Array) -> Array:
    """C for a sum of atomic densities 2 C Cᵀ, scaled to the molecule's charge."""
    weights, vectors = np.linalg.eigh(scf.hf.init_guess_by_minao(mol))
    factors = vectors[:, weights > 1e-6] * np.sqrt(weights[weights > 1e-6])
    return factors * np.sqrt(mol.nelectron / 2 / np.vdot(factors, overlap @ factors))


def _orbitals_of(solver: Any) -> tuple[Array, Array]:
    on_cpu = solver.to_cpu() if hasattr(solver, "to_cpu") else solver
    return np.asarray(on_cpu.mo_energy), np.asarray(on_cpu.mo_coeff)


def full_tddft(solver: Any, top_ev: float | None) -> Sticks:
    """PySCF's TD-DFT. TDDFT-ris tells it how many states the window holds, and where to start."""
    levels, coefficients = _orbitals_of(solver)
    orbitals = Orbitals(coefficients, levels * HARTREE2EV, solver.mol.nelectron // 2)
    guess = solve_window(ris_response(solver.mol, orbitals, solver.xc), top_ev)
    size = orbitals.occupied * (len(levels) - orbitals.occupied)
    response = solver.TDDFT().set(conv_tol=1e-3, nstates=len(guess.sticks().energies_ev) + 1)
    start = _start_vectors(guess, orbitals, hybrid=dft.libxc.is_hybrid_xc(solver.xc))
    for cycles in (60, 200):
        while True:
            count = min(response.nstates, size)
            is_seeded = cycles == 60 and start is not None and count <= len(start)
            response.set(max_cycle=cycles).kernel(x0=start if is_seeded else None, nstates=count)
            energies_ev = np.asarray(response.e) * HARTREE2EV
            if not np.all(response.converged) or len(energies_ev) < count:
                break
            if energies_ev[-1] > guess.top_ev or count == size:
                strengths = np.asarray(response.oscillator_strength())
                kept = energies_ev <= guess.top_ev
                return Sticks(tuple(energies_ev[kept].tolist()), tuple(strengths[kept].tolist()))
            response.nstates = count + max(2, count // 2)
    raise ComputationError("TD-DFT did not converge, from either of two starting points.")


def _start_vectors(guess: Excitations, orbitals: Orbitals, *, hybrid: bool) -> Array | None:
    if not hybrid:
        return None  # PySCF solves another form of the equation for these.
    holes, particles = active_orbitals(orbitals)
    empty = len(orbitals.levels_ev) - orbitals.occupied
    vectors = np.zeros((len(guess.sums), 2, orbitals.occupied, empty))
    active = vectors[:, :, holes, : particles.stop - particles.start]
    both = np.stack([guess.sums + guess.differences, guess.sums - guess.differences], axis=1) / 2
    active[:] = both.reshape(active.shape)
    return vectors.reshape(len(vectors), -1)
