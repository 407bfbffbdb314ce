"""The costly calculations behind the parameters, each as a job."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ase import Atoms
from ase.units import Bohr, kJ, mol
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolTransforms
from scipy.spatial.distance import cdist

from insplearn import ComputationError, InputError
from insplearn_sim.forcefield.levels import XTB, calculator, converged_scf, job_version, optimise
from insplearn_sim.jobs.runner import Failure, Job, Runner
from insplearn_sim.materials.chains import Chain, Positions, straight_positions
from insplearn_sim.materials.chemistry import TorsionScan

__all__ = ["geometry_job", "potential_job", "results_of", "scan_job", "scanned_atoms"]

# Merz and Kollman's radii and shells.
_RADII_A = {1: 1.2, 6: 1.5, 7: 1.5, 8: 1.4, 9: 1.35, 15: 1.8, 16: 1.75, 17: 1.7}
_SHELLS = (1.4, 1.6, 1.8, 2.0)
_POINTS_PER_A2 = 1.0


def results_of(runner: Runner, jobs: Sequence[Job], description: str) -> list[dict[str, Any]]:
    """Every job's result. One failure fails them all."""
    results = []
    for outcome in runner.run(jobs, description):
        if isinstance(outcome, Failure):
            raise ComputationError(f"{description}: {outcome.cause}")
        results.append(outcome.load())
    return results


def geometry_job(chain: Chain, level: str) -> Job:
    return Job("geometry", _geometry, {"chain": chain, "level": level}, job_version(level))


def potential_job(numbers: NDArray, positions: Positions, charge: int, level: str) -> Job:
    arguments = {"numbers": numbers, "positions": positions, "charge": charge, "level": level}
    return Job("potential", _potential, arguments)


def scan_job(chain: Chain, start: Positions, scan: TorsionScan, levels: tuple[str, str]) -> Job:
    """A relaxed scan. `levels` are those of the geometries and of the energies."""
    arguments = {"chain": chain, "start": start, "atoms": scanned_atoms(chain, scan)}
    arguments |= {"angles_deg": scan.angles_deg, "levels": levels}
    return Job("scan", _scan, arguments, job_version(*levels))


def scanned_atoms(chain: Chain, scan: TorsionScan) -> tuple[int, ...]:
    matches = chain.matches(scan.dihedral)
    if not matches:
        raise InputError(f'The torsion "{scan.name}" matches nothing in {scan.units} units.')
    return matches[0]


def _geometry(chain: Chain, level: str) -> dict[str, Any]:
    atoms = optimise(chain.atoms(straight_positions(chain)), XTB, chain.charge)
    if level != XTB:
        atoms = optimise(atoms, level, chain.charge)
    return {"positions": atoms.positions}


def _potential(numbers: NDArray, positions: Positions, charge: int, level: str) -> dict[str, Any]:
    """The electrostatic potential around a molecule, in hartree/e, at points in Å."""
    atoms = Atoms(numbers, positions)
    points = _surface_points(atoms)
    inverse_distance = Bohr / cdist(points, positions)
    if level == XTB:
        potential = inverse_distance @ calculator(XTB, charge).get_charges(atoms)
    else:
        scf = converged_scf(atoms, level, charge)
        density = scf.make_rdm1().reshape(-1, scf.mol.nao, scf.mol.nao).sum(axis=0)
        electrons = [
            np.einsum("gij,ij->g", scf.mol.intor("int1e_grids", grids=part, hermi=1), density)
            for part in np.array_split(points / Bohr, 1 + len(points) * density.size // 10**7)
        ]
        potential = inverse_distance @ numbers - np.concatenate(electrons)
    return {"positions": positions, "points": points, "potential": potential}


def _surface_points(atoms: Atoms) -> Positions:
    points = []
    for shell in _SHELLS:
        radii = shell * np.array([_RADII_A.get(number, 2.0) for number in atoms.numbers])
        for centre, radius in zip(atoms.positions, radii, strict=True):
            sphere = centre + radius * _even_directions(int(4 * np.pi * radius**2 * _POINTS_PER_A2))
            points.append(sphere[(cdist(sphere, atoms.positions) > radii - 1e-6).all(axis=1)])
    return np.vstack(points)


def _even_directions(count: int) -> Positions:
    height = 1 - (2 * np.arange(count) + 1) / count
    azimuth = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    width = np.sqrt(1 - height**2)
    return np.column_stack([width * np.cos(azimuth), width * np.sin(azimuth), height])


def _scan(
    chain: Chain,
    start: Positions,
    atoms: tuple[int, ...],
    angles_deg: Sequence[float],
    levels: tuple[str, str],
) -> dict[str, Any]:
    energy = calculator(levels[1], chain.charge)
    is_rotatable = not chain.molecule.GetBondBetweenAtoms(*atoms[1:3]).IsInRing()
    geometries: list[Positions] = []
    energies = []
    for angle in angles_deg:
        conformer = Chem.Conformer(len(chain))
        conformer.SetPositions(geometries[-1] if geometries else start)
        molecule = Chem.Mol(chain.molecule)
        molecule.AddConformer(conformer)
        if is_rotatable:
            rdMolTransforms.SetDihedralDeg(molecule.GetConformer(), *atoms, angle)
        guess = chain.atoms(molecule.GetConformer().GetPositions())
        relaxed = optimise(guess, levels[0], chain.charge, dihedral=(atoms, angle))
        geometries.append(relaxed.positions)
        energies.append(energy.get_potential_energy(chain.atoms(relaxed.positions)))
    relative = (np.array(energies) - min(energies)) / (kJ / mol)
    return {"geometries": np.array(geometries), "energies_kj_mol": relative}
