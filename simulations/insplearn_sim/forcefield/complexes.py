"""Charges from starting complexes: one polymer chain with short counterion chains around it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from ase import Atoms
from pydantic import Field

from insplearn import InputError
from insplearn_sim.forcefield.calculations import potential_job, results_of
from insplearn_sim.forcefield.charges import fit_charges
from insplearn_sim.forcefield.fitting import counterion_fragments
from insplearn_sim.forcefield.gaff import chain_terms
from insplearn_sim.forcefield.levels import XTB, check_level, job_version, optimise
from insplearn_sim.forcefield.parameters import Parameters
from insplearn_sim.forcefield.system import (
    build_system,
    gas_phase_context,
    minimised,
    potential_kj_mol,
)
from insplearn_sim.jobs.runner import Job, Runner
from insplearn_sim.materials.chains import (
    Chain,
    Positions,
    coiled_positions,
    counterion_chain,
    repeat_unit,
)
from insplearn_sim.materials.chemistry import Table
from insplearn_sim.materials.packing import Placement, pack

__all__ = ["ComplexSettings", "ranked_complexes", "starting_complex", "with_complex_charges"]

GAFF = "gaff"
# A charged group starts this near the polymer's axis, with its own backbone further out.
_CHARGE_WITHIN_A = 5.5


class ComplexSettings(Table):
    """`starts` complexes are ranked by GAFF, and the `best` refined and used for the charges.

    `refinement` is "gaff", "xtb" or a level of PySCF, such as the paper's "b97-d/6-31g(d,p)".
    """

    starts: int = Field(default=100, ge=1, le=10_000)
    best: int = Field(default=20, ge=1)
    counterion_units: int = Field(default=3, ge=1, le=20)
    refinement: str = XTB
    max_force_ev_a: float = Field(default=0.05, gt=0)
    charges: str = "hf/6-31g(d,p)"

    def check(self, numbers: Iterable[int] = ()) -> None:
        check_level(self.charges)
        check_level(XTB if self.refinement == GAFF else self.refinement, numbers)


def with_complex_charges(
    parameters: Parameters, polymer: Chain, settings: ComplexSettings, seed: int, runner: Runner
) -> Parameters:
    """The parameters, with charges fitted to the potentials of all the best complexes at once.

    Each chain keeps its whole-number charge, so that any box made of them is neutral.
    """
    best = ranked_complexes(parameters, polymer, settings, seed, runner)[: settings.best]
    chains = [[Chain(tuple(units), charge) for units, charge in found["chains"]] for found in best]
    numbers = [np.concatenate([chain.numbers for chain in members]) for members in chains]
    if settings.refinement != GAFF:
        level = {"level": settings.refinement, "max_force_ev_a": settings.max_force_ev_a}
        version = job_version(settings.refinement)
        jobs = [
            Job("refinement", _refine, {"atoms": Atoms(n, found["positions"]), **level}, version)
            for n, found in zip(numbers, best, strict=True)
        ]
        best = results_of(runner, jobs, "Refining complexes")
    jobs = [
        potential_job(elements, found["positions"], 0, settings.charges)
        for elements, found in zip(numbers, best, strict=True)
    ]
    samples = list(zip(chains, results_of(runner, jobs, "Charges of complexes"), strict=True))
    kinds = {unit for members in chains for chain in members for unit in chain.units}
    ions = [ion for ion in counterion_fragments(parameters.chemistry) if ion.units[0] in kinds]
    (own, *fitted), error = fit_charges([polymer, *ions], samples)
    unseen = [f for f in parameters.counterion_charges if f.chain not in ions]
    return parameters.model_copy(
        update={
            "levels": parameters.levels.model_copy(update={"charges": settings.charges}),
            "polymer_charges": (own,),
            "counterion_charges": (*fitted, *unseen),
            "potential_error_kcal_mol_e": {"complexes": round(error, 2)},
        }
    )


def ranked_complexes(
    parameters: Parameters, polymer: Chain, settings: ComplexSettings, seed: int, runner: Runner
) -> list[dict[str, Any]]:
    """Each start's `chains`, minimised `positions` and `energy_kj_mol`, lowest energy first."""
    shared = {"parameters": parameters, "polymer": polymer, "units": settings.counterion_units}
    jobs = [Job("complex", _minimise, shared | {"seed": (seed, i)}) for i in range(settings.starts)]
    return sorted(results_of(runner, jobs, "Starting complexes"), key=lambda c: c["energy_kj_mol"])


def starting_complex(
    parameters: Parameters, polymer: Chain, units: int, rng: np.random.Generator
) -> tuple[list[Chain], Positions]:
    """A neutral complex. Each counterion chain has one charged unit, which faces the polymer."""
    count = -polymer.charge / parameters.chemistry.counterion.unit_charge
    if count < 1 or not count.is_integer():
        raise InputError(f"[complexes]: no counterions balance a charge of {polymer.charge:+}.")
    geometry = polymer.atoms(parameters.geometry_of(polymer)).positions
    geometry -= geometry.mean(axis=0)
    axes = np.linalg.svd(geometry, full_matrices=False)[2]
    geometry = geometry @ axes.T * np.linalg.det(axes)
    start, length = geometry[:, 0].min(), np.ptp(geometry[:, 0])
    placements = [Placement(polymer.atoms(geometry), rules=["fixed 0 0 0 0 0 0"])]
    ions = [counterion_chain(parameters.chemistry, units, 1, rng) for _ in range(int(count))]
    for ion in ions:
        (charged,), *_ = ion.matches("[!+0]")
        head = ion.molecule.GetAtomWithIdx(charged).GetNeighbors()[0].GetIdx()
        place = ion.sites[head][0]
        backbone = ion.sites.index((place, repeat_unit(ion.units[place]).anchors[1]))
        coil = ion.atoms(coiled_positions(ion, rng, np.inf))
        beyond = _CHARGE_WITHIN_A + coil.get_distance(head, backbone) / 2
        rules = [
            f"inside sphere 0 0 0 {length + 10 * units + 20}",
            f"atoms {head + 1}",
            f"inside cylinder {start} 0 0 1 0 0 {_CHARGE_WITHIN_A} {length}",
            "end atoms",
            f"atoms {backbone + 1}",
            f"outside cylinder {start - 100} 0 0 1 0 0 {beyond} {length + 200}",
            "end atoms",
        ]
        placements.append(Placement(coil, rules=rules))
    return [polymer, *ions], pack(placements, int(rng.integers(1, 2**31 - 1)))


def _minimise(
    parameters: Parameters, polymer: Chain, units: int, seed: Sequence[int]
) -> dict[str, Any]:
    chains, positions = starting_complex(parameters, polymer, units, np.random.default_rng(seed))
    context = gas_phase_context(build_system([chain_terms(parameters, c) for c in chains]))
    positions = minimised(context, positions, tolerance=1)
    return {
        "chains": [(chain.units, chain.charge) for chain in chains],
        "positions": positions,
        "energy_kj_mol": potential_kj_mol(context, positions),
    }


def _refine(atoms: Atoms, level: str, max_force_ev_a: float) -> dict[str, Any]:
    """xTB goes first, so that the costly level starts near its minimum."""
    for step in dict.fromkeys([XTB, level]):
        atoms = optimise(atoms, step, 0, max_force_ev_a=max_force_ev_a)
    return {"positions": atoms.positions}
