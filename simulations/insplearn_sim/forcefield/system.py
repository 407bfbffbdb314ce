"""An OpenMM system from the terms of its chains."""

from collections.abc import Sequence

import numpy as np
import openmm as mm
from numpy.typing import NDArray

from insplearn_sim.forcefield.gaff import Terms
from insplearn_sim.materials.chains import Positions

__all__ = [
    "COULOMB_14",
    "LENNARD_JONES_14",
    "build_system",
    "gas_phase_context",
    "minimised",
    "potential_kj_mol",
]

COULOMB_14, LENNARD_JONES_14 = 1 / 1.2, 0.5


def build_system(chains: Sequence[Terms], *, rigid_hydrogens: bool = False) -> mm.System:
    """The chains in the gas phase. Its first force is the non-bonded one."""
    system, nonbonded = mm.System(), mm.NonbondedForce()
    bonds, angles = mm.HarmonicBondForce(), mm.HarmonicAngleForce()
    torsions = mm.PeriodicTorsionForce()
    pairs = []
    for terms in chains:
        start, chain = system.getNumParticles(), terms.chain
        for mass, charge, size in zip(
            chain.masses, terms.charges, terms.lennard_jones, strict=True
        ):
            system.addParticle(mass)
            nonbonded.addParticle(charge, *size)
        for (a, b), (length, stiffness) in terms.bonds.items():
            pairs.append((start + a, start + b))
            if rigid_hydrogens and 1 in (chain.numbers[a], chain.numbers[b]):
                system.addConstraint(*pairs[-1], length)
            else:
                bonds.addBond(*pairs[-1], length, stiffness)
        for atoms, values in terms.angles.items():
            angles.addAngle(*(start + atom for atom in atoms), *values)
        for atoms, cosines in terms.torsions.items():
            for cosine in cosines:
                torsions.addTorsion(*(start + atom for atom in atoms), *cosine)
    nonbonded.createExceptionsFromBonds(pairs, COULOMB_14, LENNARD_JONES_14)
    for force in (nonbonded, bonds, angles, torsions):
        system.addForce(force)
    return system


def gas_phase_context(system: mm.System) -> mm.Context:
    """For a few molecules, where double precision matters more than speed."""
    return mm.Context(
        system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference")
    )


def minimised(context: mm.Context, positions_a: Positions, tolerance: float = 0.1) -> Positions:
    context.setPositions(positions_a / 10)
    mm.LocalEnergyMinimizer.minimize(context, tolerance)
    return positions_of(context.getState(positions=True))


def potential_kj_mol(context: mm.Context, positions_a: Positions, groups: int = -1) -> float:
    context.setPositions(positions_a / 10)
    energy = context.getState(energy=True, groups=groups).getPotentialEnergy()
    return energy.value_in_unit(mm.unit.kilojoule_per_mole)


def positions_of(state: mm.State) -> NDArray[np.float64]:
    return state.getPositions(asNumpy=True).value_in_unit(mm.unit.angstrom)
