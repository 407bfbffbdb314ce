"""Makes a chemistry's parameters from calculations on its fragments."""

from pathlib import Path
from typing import Any

import numpy as np

from insplearn.runtime import check_writable
from insplearn_sim.forcefield.calculations import geometry_job, potential_job, results_of, scan_job
from insplearn_sim.forcefield.charges import fit_charges
from insplearn_sim.forcefield.gaff import atom_types, chain_terms
from insplearn_sim.forcefield.levels import check_level
from insplearn_sim.forcefield.parameters import Levels, Parameters, parameters_path
from insplearn_sim.forcefield.system import build_system, gas_phase_context, minimised
from insplearn_sim.forcefield.torsions import fit_torsions
from insplearn_sim.jobs.runner import Job, Runner
from insplearn_sim.materials.chains import Chain, polymer_chain
from insplearn_sim.materials.chemistry import Chemistry, load_chemistry

__all__ = [
    "counterion_fragments",
    "fit_parameters",
    "parameterise",
    "with_matched_bonds",
    "with_optimised",
]


def parameterise(
    chemistry: str | Path,
    out: Path,
    levels: Levels | None = None,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> tuple[Parameters, Path]:
    """Fit a chemistry's parameters and save them in the folder `out`. It resumes after a kill."""
    loaded, path = load_chemistry(chemistry), Path(out) / parameters_path(chemistry).name
    check_writable([path], overwrite=overwrite, inputs=[chemistry, scheduler])
    with Runner(Path(out) / "jobs", workers=workers, scheduler=scheduler) as runner:
        parameters = fit_parameters(loaded, levels or Levels(), runner)
    parameters.save(path)
    return parameters, path


def counterion_fragments(chemistry: Chemistry) -> list[Chain]:
    ion = chemistry.counterion
    return [Chain((ion.unit,), 0), Chain((ion.charged_unit,), ion.unit_charge)]


def fit_parameters(chemistry: Chemistry, levels: Levels, runner: Runner) -> Parameters:
    polymer = [polymer_chain(chemistry, *size) for size in chemistry.polymer.charge_fragments]
    fragments = polymer + counterion_fragments(chemistry)
    for level in dict(levels).values():
        check_level(level, {number for fragment in fragments for number in fragment.numbers})
    for fragment in fragments:
        atom_types(chemistry, fragment)
    scans = [
        (scan, polymer_chain(chemistry, scan.units, charge))
        for scan in chemistry.torsions
        for charge in scan.charges
    ]
    stored = [polymer_chain(chemistry, *size) for size in chemistry.polymer.stored_chains]
    stored += [chain for _, chain in scans] + polymer
    chains = list(dict.fromkeys(stored + fragments))
    results = results_of(runner, [geometry_job(c, levels.geometry) for c in chains], "Geometries")
    geometry = {chain: result["positions"] for chain, result in zip(chains, results, strict=True)}

    jobs = [potential_job(f.numbers, geometry[f], f.charge, levels.charges) for f in fragments]
    samples = zip(fragments, results_of(runner, jobs, "Charges"), strict=True)
    fits = [fit_charges([fragment], [([fragment], sample)]) for fragment, sample in samples]
    names = [chemistry.polymer.name] * 2 + [chemistry.counterion.name] * 2
    parameters = Parameters(
        chemistry=chemistry,
        levels=levels,
        polymer_charges=tuple(charges for (charges,), _ in fits[:2]),
        counterion_charges=tuple(charges for (charges,), _ in fits[2:]),
        potential_error_kcal_mol_e={
            f"{name} {len(fragment.units)}-mer, charge {fragment.charge}": round(error, 2)
            for name, fragment, (_, error) in zip(names, fragments, fits, strict=True)
        },
        torsions={},
        geometries=(),
    )
    for chain in stored:
        parameters = parameters.with_geometry(chain, geometry[chain])

    scan_levels = levels.geometry, levels.torsions
    jobs = [scan_job(chain, geometry[chain], scan, scan_levels) for scan, chain in scans]
    keys = [(scan.name, chain.charge) for scan, chain in scans]
    profiles = dict(zip(keys, results_of(runner, jobs, "Torsion scans"), strict=True))
    parameters = fit_torsions(parameters, profiles)
    ion = chemistry.counterion
    for chain in (*polymer, Chain((ion.unit, ion.charged_unit, ion.unit), ion.unit_charge)):
        chain_terms(parameters, chain)  # A missing term is found now, not in the first box.
    return parameters


def with_optimised(parameters: Parameters, chain: Chain, runner: Runner) -> Parameters:
    """The parameters with the geometry of this polymer chain alone, optimised now if need be."""
    if any(geometry.chain == chain for geometry in parameters.geometries):
        positions = parameters.geometry_of(chain)
    else:
        job = geometry_job(chain, parameters.levels.geometry)
        positions = results_of(runner, [job], "Optimising the chain")[0]["positions"]
    return parameters.model_copy(update={"geometries": ()}).with_geometry(chain, positions)


def with_matched_bonds(parameters: Parameters, chain: Chain, runner: Runner) -> Parameters:
    """Rest lengths with which the relaxed backbone has the optimised chain's bond lengths.

    Repulsion between neighbouring units would otherwise stretch the bonds that join them, by
    enough to undo the quinoid pattern.
    """
    job = Job("rest-lengths", _rest_shifts, {"parameters": parameters, "chain": chain})
    shifts = results_of(runner, [job], "Matching bond lengths")[0]["shifts_a"]
    return parameters.with_geometry(chain, parameters.geometry_of(chain), shifts.tolist())


def _rest_shifts(parameters: Parameters, chain: Chain) -> dict[str, Any]:
    def lengths(positions: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.subtract(*positions[np.transpose(chain.bonds)]), axis=1)

    optimised, shifts = parameters.geometry_of(chain), np.zeros(len(chain.bonds))
    for _ in range(3):
        terms = chain_terms(parameters.with_geometry(chain, optimised, shifts.tolist()), chain)
        relaxed = minimised(gas_phase_context(build_system([terms])), optimised)
        shifts += lengths(optimised) - lengths(relaxed)
    return {"shifts_a": shifts.round(3)}
