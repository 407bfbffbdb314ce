"""Torsion terms that make the force field's relaxed scans match quantum-chemical ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import openmm as mm

from insplearn_sim.forcefield.calculations import scanned_atoms
from insplearn_sim.forcefield.gaff import chain_terms
from insplearn_sim.forcefield.parameters import Parameters, TorsionFit
from insplearn_sim.forcefield.system import (
    build_system,
    gas_phase_context,
    minimised,
    potential_kj_mol,
)
from insplearn_sim.materials.chains import Chain, polymer_chain
from insplearn_sim.materials.chemistry import TorsionScan

__all__ = ["fit_torsions"]

_PASSES = 4
_RESTRAINT_KJ_MOL = 1e5
# Points above this energy count for less, since dynamics seldom reaches them.
_THERMAL_KJ_MOL = 10.0


def fit_torsions(
    parameters: Parameters, scans: Mapping[tuple[str, int], Mapping[str, Any]]
) -> Parameters:
    """`scans` has the geometries and energies for each torsion's name and charge.

    The torsions share atoms, so each is fitted in turn, over and over, by Gauss-Newton steps.
    """
    chemistry = parameters.chemistry
    fits: dict[str, list[TorsionFit]] = {}
    for scan in chemistry.torsions:
        chains = [polymer_chain(chemistry, scan.units, charge) for charge in scan.charges]
        lengths = [
            chain.atoms(parameters.geometry_of(chain)).get_distance(
                *scanned_atoms(chain, scan)[1:3]
            )
            for chain in chains
        ]
        zeros = (0.0,) * len(scan.orders)
        fits[scan.name] = [TorsionFit(bond_length_a=length, k_kj_mol=zeros) for length in lengths]
    for is_last in [False] * _PASSES + [True]:
        for scan in chemistry.torsions:
            for index, charge in enumerate(scan.charges):
                current = parameters.model_copy(update={"torsions": fits})
                reference = scans[scan.name, charge]
                fits[scan.name][index] = _improved(current, scan, index, reference, is_last)
    return parameters.model_copy(update={"torsions": {n: tuple(f) for n, f in fits.items()}})


def _improved(
    parameters: Parameters,
    scan: TorsionScan,
    index: int,
    reference: Mapping[str, Any],
    only_measure: bool,
) -> TorsionFit:
    chain = polymer_chain(parameters.chemistry, scan.units, scan.charges[index])
    fit, wanted = parameters.torsions[scan.name][index], reference["energies_kj_mol"]
    geometries = _relaxed_scan(parameters, chain, scan, reference["geometries"])

    def energies(constants: np.ndarray) -> np.ndarray:
        trial = fit.model_copy(update={"k_kj_mol": constants})
        changed = parameters.model_copy(
            update={"torsions": parameters.torsions | {scan.name: (trial,)}}
        )
        context = gas_phase_context(build_system([chain_terms(changed, chain)]))
        return np.array([potential_kj_mol(context, positions) for positions in geometries])

    constants = np.array(fit.k_kj_mol)
    found = energies(constants)
    if only_measure:
        profiles = {"scan_kj_mol": wanted, "fitted_kj_mol": found - found.min()}
        return fit.model_copy(update={k: tuple(v.round(2).tolist()) for k, v in profiles.items()})
    slopes = [energies(constants + step) - found for step in np.eye(len(constants))]
    weights = 1 / np.sqrt(np.maximum(wanted, _THERMAL_KJ_MOL))
    design = np.column_stack([*slopes, np.ones(len(found))]) * weights[:, None]
    change = np.linalg.lstsq(design, (wanted - found) * weights)[0][:-1]
    return fit.model_copy(update={"k_kj_mol": tuple((constants + change).round(3).tolist())})


def _relaxed_scan(
    parameters: Parameters, chain: Chain, scan: TorsionScan, starts: np.ndarray
) -> list[np.ndarray]:
    system = build_system([chain_terms(parameters, chain)])
    restraint = mm.CustomTorsionForce(f"{_RESTRAINT_KJ_MOL} * (1 - cos(theta - target))")
    restraint.addGlobalParameter("target", 0)
    restraint.addTorsion(*scanned_atoms(chain, scan))
    system.addForce(restraint)
    context = gas_phase_context(system)
    geometries = []
    for angle_deg, start in zip(scan.angles_deg, starts, strict=True):
        context.setParameter("target", np.radians(angle_deg))
        geometries.append(minimised(context, start))
    return geometries
