"""Molecular dynamics: one stretch of one stage at a time."""

import copy
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import openmm as mm
from numpy.typing import NDArray
from openmm import unit

from insplearn import InputError
from insplearn.runtime import choose
from insplearn_sim.boxes.gromacs import GROMACS, find_gromacs, run_gromacs, topology
from insplearn_sim.boxes.protocol import BlowUpError, Dynamics, Stage, State
from insplearn_sim.forcefield.gaff import Terms
from insplearn_sim.forcefield.system import build_system, positions_of
from insplearn_sim.materials.composition import density_g_cm3

__all__ = ["Engine", "Sample", "choose_platform"]

_BAROSTAT_INTERVAL_STEPS = 25
_MINIMISER_STEPS = 200
_GAS_CONSTANT = unit.MOLAR_GAS_CONSTANT_R.value_in_unit(unit.kilojoule_per_mole / unit.kelvin)


@dataclass(frozen=True)
class Sample:
    state: State
    temperature_k: float
    potential_kj_mol: float
    kinetic_kj_mol: float
    density_g_cm3: float


def choose_platform(wanted: str = "auto") -> str:
    """The fastest of OpenMM's platforms that works on this machine, or the one named."""
    if wanted.upper() == GROMACS:
        find_gromacs()
        return GROMACS
    platforms = [mm.Platform.getPlatform(i) for i in range(mm.Platform.getNumPlatforms())]
    probe = mm.System()
    probe.addParticle(1)
    working = []
    for platform in sorted(platforms, key=mm.Platform.getSpeed, reverse=True):
        with suppress(mm.OpenMMException):  # Its plugin loads even where there is no device.
            mm.Context(probe, mm.VerletIntegrator(0.001), platform)
            working.append(platform.getName())
    return working[0] if wanted == "auto" else choose(wanted, working, "working OpenMM platform")


@dataclass
class Engine:
    """A periodic system. Each call starts afresh from a state and a seed, so it can be repeated.

    On the GROMACS platform, OpenMM still compresses and minimises.
    """

    chains: Sequence[Terms]
    settings: Dynamics
    platform: str = "auto"
    threads: int = 1
    _system: mm.System = field(init=False)

    def __post_init__(self) -> None:
        self.platform = choose_platform(self.platform)
        self._system = build_system(self.chains, rigid_hydrogens=True)
        nonbonded = self._system.getForce(0)
        nonbonded.setNonbondedMethod(mm.NonbondedForce.PME)
        nonbonded.setCutoffDistance(self.settings.cutoff_nm)
        nonbonded.setEwaldErrorTolerance(self.settings.ewald_tolerance)
        masses = np.concatenate([self._repartitioned(terms) for terms in self.chains])
        for atom, mass in enumerate(masses):
            self._system.setParticleMass(atom, mass)
        self._mass_da = masses.sum()
        self._freedoms = 3 * len(masses) - self._system.getNumConstraints()

    def compress(self, state: State, edge_a: float, seed: int) -> State:
        """Shrink a loose packing a little at a time, hot enough for chains to give way."""
        system = copy.deepcopy(self._system)
        # Only a starting point is made here, so a reaction field will do in place of PME.
        system.getForce(0).setNonbondedMethod(mm.NonbondedForce.CutoffPeriodic)
        system.getForce(0).setCutoffDistance(0.7)
        integrator = mm.LangevinMiddleIntegrator(600, 20, 0.002)
        integrator.setRandomNumberSeed(seed)
        context = self._context(system, integrator, state)
        mm.LocalEnergyMinimizer.minimize(context, 100, _MINIMISER_STEPS)
        edges = np.geomspace(state.edge_a, edge_a, 200)
        sizes = np.array([len(terms.chain) for terms in self.chains])
        try:
            for before, after in zip(edges, [*edges[1:], edge_a], strict=True):
                # Each chain moves as a whole: scaling its atoms would buckle it.
                positions = positions_of(context.getState(positions=True))
                centres = np.add.reduceat(positions, sizes.cumsum() - sizes) / sizes[:, None]
                positions = positions + (after / before - 1) * np.repeat(centres, sizes, axis=0)
                context.setPeriodicBoxVectors(*np.eye(3) * after / 10)
                context.setPositions(positions / 10)
                integrator.step(10)
        except mm.OpenMMException as error:
            raise BlowUpError(f"The box blew up while it was compressed: {error}") from error
        return State(positions_of(context.getState(positions=True)), edge_a)

    def minimise(self, state: State) -> State:
        context = self._context(copy.deepcopy(self._system), mm.VerletIntegrator(0.001), state)
        mm.LocalEnergyMinimizer.minimize(context, 10, _MINIMISER_STEPS)
        return State(positions_of(context.getState(positions=True)), state.edge_a)

    def run(
        self,
        state: State,
        stage: Stage,
        temperatures_k: Sequence[float],
        ps_each: float,
        seed: int,
        *,
        step_fs: float | None = None,
        on_sample: Callable[[int], None] = lambda index: None,
    ) -> list[Sample]:
        """Run for `ps_each` at each temperature in turn, and take a sample after each."""
        steps = int(np.ceil(1e3 * ps_each / (step_fs or self.settings.step_fs) - 1e-6))
        integrate: Callable[..., Iterator[tuple[State, float, float]]] = self._in_openmm
        if self.platform == GROMACS:
            top = topology(self.chains, [self._repartitioned(terms) for terms in self.chains])
            integrate = partial(run_gromacs, top, self.settings, self.threads)
        samples = []
        try:
            for now, potential, kinetic in integrate(
                state, stage, temperatures_k, ps_each, steps, seed
            ):
                temperature = 2 * kinetic / (self._freedoms * _GAS_CONSTANT)
                if not temperature < 2 * max(stage.temperature_k, *temperatures_k) + 1000:
                    raise BlowUpError(f"it reached {temperature:.3g} K.")
                density = density_g_cm3(self._mass_da, now.edge_a)
                samples.append(Sample(now, temperature, potential, kinetic, density))
                on_sample(len(samples) - 1)
        except (mm.OpenMMException, BlowUpError) as error:
            cause = str(error).partition("  ")[0]
            raise BlowUpError(f'The box blew up in the stage "{stage.name}": {cause}') from error
        return samples

    def _in_openmm(
        self,
        state: State,
        stage: Stage,
        temperatures_k: Sequence[float],
        ps_each: float,
        steps: int,
        seed: int,
    ) -> Iterator[tuple[State, float, float]]:
        system = copy.deepcopy(self._system)
        if stage.ensemble == "nve":
            integrator = mm.VerletIntegrator(ps_each / steps)
        else:
            friction = self.settings.friction_per_ps
            integrator = mm.LangevinMiddleIntegrator(temperatures_k[0], friction, ps_each / steps)
            integrator.setRandomNumberSeed(seed)
        if stage.ensemble == "npt":
            barostat = mm.MonteCarloBarostat(
                stage.pressure_bar, temperatures_k[0], _BAROSTAT_INTERVAL_STEPS
            )
            barostat.setRandomNumberSeed(seed)
            system.addForce(barostat)
        context = self._context(system, integrator, state)
        if state.velocities is None:
            context.setVelocitiesToTemperature(temperatures_k[0], seed)
        else:
            context.setVelocities(state.velocities)
        for temperature in temperatures_k:
            if stage.ensemble != "nve":
                integrator.setTemperature(temperature)
            if stage.ensemble == "npt":
                context.setParameter(mm.MonteCarloBarostat.Temperature(), temperature)
            integrator.step(steps)
            yield _snapshot(context)

    def seconds_per_force(self, state: State, seconds: float = 1.0) -> float:
        """The time that one evaluation of the forces takes."""
        context = self._context(copy.deepcopy(self._system), mm.VerletIntegrator(0.001), state)
        context.getState(forces=True)
        # CPU time is not lengthened by other programs, but it misses a GPU's work.
        clock = time.process_time if self.platform in ("CPU", GROMACS) else time.perf_counter
        start, count = clock(), 0
        while clock() - start < seconds:
            context.getState(forces=True)
            count += 1
        return (clock() - start) / count

    def _repartitioned(self, terms: Terms) -> NDArray[np.float64]:
        masses, numbers = terms.chain.masses.copy(), terms.chain.numbers
        for pair in terms.chain.bonds:
            hydrogen, bearer = sorted(pair, key=lambda atom: numbers[atom])
            if numbers[hydrogen] == 1:
                masses[bearer] -= self.settings.hydrogen_mass_da - masses[hydrogen]
                masses[hydrogen] = self.settings.hydrogen_mass_da
        if masses.min() < 1:
            raise InputError("hydrogen_mass_da leaves another atom with no mass. Lower it.")
        return masses

    def _context(self, system: mm.System, integrator: mm.Integrator, state: State) -> mm.Context:
        # OpenMM's PME on a CPU takes its number of threads from here alone.
        os.environ.setdefault("OPENMM_CPU_THREADS", str(self.threads))
        name = "CPU" if self.platform == GROMACS else self.platform
        options = {
            "CPU": {"Threads": str(self.threads), "DeterministicForces": "true"},
            "Reference": {},
        }.get(name, {"Precision": "mixed"})
        system.setDefaultPeriodicBoxVectors(*np.eye(3) * state.edge_a / 10)
        platform = mm.Platform.getPlatformByName(name)
        context = mm.Context(system, integrator, platform, options)
        context.setPositions(state.positions_a / 10)
        return context


def _snapshot(context: mm.Context) -> tuple[State, float, float]:
    now = context.getState(positions=True, velocities=True, energy=True)
    edge = now.getPeriodicBoxVectors()[0][0].value_in_unit(unit.angstrom)
    velocities = now.getVelocities(asNumpy=True).value_in_unit(unit.nanometer / unit.picosecond)
    potential, kinetic = (
        energy.value_in_unit(unit.kilojoule_per_mole)
        for energy in (now.getPotentialEnergy(), now.getKineticEnergy())
    )
    return State(positions_of(now), edge, velocities), potential, kinetic
