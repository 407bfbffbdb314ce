"""The fast level, as a `Method`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from insplearn import InputError
from insplearn.data import Array, Sticks
from insplearn_sim.quantum.casida import MARGIN_EV, solve_window
from insplearn_sim.quantum.coupling import frontier_indices, orbitals_by_character
from insplearn_sim.quantum.fast.calibration import BUNDLED, Calibration
from insplearn_sim.quantum.fast.model import ActiveSpace
from insplearn_sim.quantum.fast.terms import (
    Hamiltonian,
    combine,
    expansion_terms,
    transfer_terms,
)
from insplearn_sim.quantum.fast.valence import Valence, valence_molecule
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.orbitals import HARTREE2EV, Orbitals, gaussian_molecule, inverse_root
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["Fast"]

Record = Mapping[str, Any]

# Orbitals are kept to this far below the HOMO and above the LUMO.
_ACTIVE_EV = (4.5, 7.0)


@dataclass(frozen=True)
class Fast:
    calibration: Calibration

    @classmethod
    def from_settings(cls, settings: QuantumSettings) -> Self:
        calibration = Calibration.read(settings.calibration or BUNDLED)
        for name in ("functional", "spectrum_functional", "basis"):
            wanted, calibrated = getattr(settings, name), getattr(calibration, name)
            if wanted.lower() != calibrated:
                raise InputError(
                    f'The fast level is calibrated for the {name} "{calibrated}", not "{wanted}". '
                    "Use --level dft, or run `insplearn calibrate`."
                )
        return cls(calibration)

    def check(self, molecule: Molecule) -> None:
        self.calibration.check(molecule)

    def memory_gb(self, molecules: Sequence[Molecule], part: str) -> float:
        return 0.5

    def monomer(self, molecule: Molecule) -> dict[str, Any]:
        return self.corrected(Hamiltonian(Valence.of(molecule)))

    def corrected(self, hamiltonian: Hamiltonian) -> dict[str, Any]:
        """A monomer's record: its orbitals near the gap, in Löwdin's basis and in the full one."""
        valence, weights = hamiltonian.valence, self.calibration
        molecule, occupied = valence.molecule, valence.occupied
        levels_ev, lowdin = hamiltonian.orbitals(weights.hamiltonian)
        density = 2 * lowdin[:, :occupied] @ lowdin[:, :occupied].T
        limits = levels_ev[occupied - 1] - _ACTIVE_EV[0], levels_ev[occupied] + _ACTIVE_EV[1]
        active = slice(*np.searchsorted(levels_ev, limits))
        minimal, full = valence_molecule(molecule), gaussian_molecule(molecule, weights.basis)
        terms = expansion_terms(valence, minimal, full)
        expansion = combine(terms, weights.expansion, (full.nao, minimal.nao))
        expanded = (
            expansion @ inverse_root(minimal.intor_symmetric("int1e_ovlp")) @ lowdin[:, active]
        )
        orbitals = Orbitals(expanded.astype(np.float32), levels_ev[active], occupied - active.start)
        return orbitals.record(molecule) | {
            "lowdin": lowdin[:, active].astype(np.float32),
            "density": density.astype(np.float32),
            "atom_of": valence.atom_of,
            "charges": valence.charges(density),
        }

    def transfer_integrals_ev(self, pair: Sequence[Molecule], records: Sequence[Record]) -> Array:
        frontier = [frontier_indices(r["occupied"], len(r["levels_ev"])) for r in records]
        return self._transfer_ev(pair, records)[np.ix_(*frontier)]

    def ionised_levels_ev(self, molecules: Sequence[Molecule], records: Sequence[Record]) -> Array:
        space = self._active_space(molecules, records, self.calibration.functional)
        filled = space.overlap[:, space.filled]
        homos = np.cumsum([record["occupied"] for record in records]) - 1
        emptied = filled.copy()
        emptied[:, homos] *= np.sqrt(1 - 1 / len(records))
        count = filled.shape[1]
        levels, vectors = space.solve([filled, emptied], [count, count - 1])
        return orbitals_by_character(levels[0], vectors[0].T @ filled[:, homos]) * HARTREE2EV

    def excitations(
        self,
        molecules: Sequence[Molecule],
        records: Sequence[Record],
        functional: str,
        top_ev: float | None,
    ) -> Sticks:
        sizes, factors = zip(*sorted(self.calibration.energy_factors.items()), strict=True)
        factor = np.interp([len(one.numbers) for one in molecules], sizes, factors).mean()
        unscaled_top_ev = None if top_ev is None else (top_ev + MARGIN_EV) / factor - MARGIN_EV
        response = self._active_space(molecules, records, functional).response()
        sticks = solve_window(response, unscaled_top_ev).sticks()
        # At a given transition dipole, an oscillator strength is proportional to its energy.
        scaled = factor * np.array([sticks.energies_ev, sticks.oscillator_strengths])
        return Sticks(*map(tuple, scaled.tolist()))

    def _transfer_ev(self, pair: Sequence[Molecule], records: Sequence[Record]) -> Array:
        first, second = (
            Orbitals.placed(record, molecule, self.calibration.basis).coefficients
            for record, molecule in zip(records, pair, strict=True)
        )
        terms = transfer_terms(*(gaussian_molecule(m, self.calibration.basis) for m in pair))
        return (
            first.T @ combine(terms, self.calibration.transfer, (len(first), len(second))) @ second
        )

    def _active_space(
        self, molecules: Sequence[Molecule], records: Sequence[Record], functional: str
    ) -> ActiveSpace:
        transfer_ev = self._transfer_ev(molecules, records) if len(molecules) == 2 else None
        return ActiveSpace(molecules, records, transfer_ev, self.calibration.functional, functional)
