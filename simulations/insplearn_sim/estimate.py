"""An estimate of a run's time and memory, from timing its forces on this machine."""

from dataclasses import dataclass

import numpy as np
import psutil
from scipy.spatial.transform import Rotation

from insplearn import InputError
from insplearn.runtime import choose
from insplearn_sim.boxes.annealing import box_terms
from insplearn_sim.boxes.dynamics import Engine
from insplearn_sim.boxes.gromacs import GROMACS
from insplearn_sim.boxes.protocol import State
from insplearn_sim.config import Config
from insplearn_sim.forcefield.parameters import Parameters
from insplearn_sim.jobs.resources import usable_cores
from insplearn_sim.materials.chains import coiled_positions, counterion_chain, straight_positions
from insplearn_sim.materials.composition import IMAGE_GAP_A, Composition
from insplearn_sim.pipeline import STAGES, prepare

__all__ = ["Estimate", "estimate"]

# Measured on annealed PEDOT:PSS. A step also integrates, and updates lists of neighbours.
_FORCES_PER_STEP = 1.25
_GROMACS_SPEED_UP = 6
_PACKING_STEPS = 2500
_DIMERS_PER_CHAIN = 3.0
_MOST_ATOMS_TIMED = 25_000


@dataclass(frozen=True)
class Estimate:
    """For a run from its start, without any starting complexes."""

    boxes: int
    atoms: int
    edge_a: float
    ns_per_box: float
    dimers: int
    platform: str
    ns_per_day: float
    cores: int
    core_seconds: dict[str, float]
    seconds: float
    memory_gb: float


def estimate(
    config: Config, *, until: str = "dataset", workers: int | None = None, platform: str = "auto"
) -> Estimate:
    until = choose(until, STAGES, "stage")
    if workers is not None and workers < 1:
        raise InputError(f"--workers is {workers}. Give 1 or more.")
    parameters, composition = prepare(config, until)
    platform, step_s, box_gb = _time_a_step(config, parameters, composition, platform)
    cores, protocol = workers or usable_cores(), config.protocol
    side_by_side = min(cores, config.boxes) if platform in ("CPU", GROMACS) else 1
    # GROMACS cannot run chains that overlap, so its speed is inferred from OpenMM's.
    speed_up = _GROMACS_SPEED_UP if platform == GROMACS else 1
    steps = {"packing": float(_PACKING_STEPS)}
    if until != "packing":
        steps["boxes"] = 1e3 * protocol.total_ps / config.dynamics.step_fs / speed_up
    core_seconds = {stage: config.boxes * count * step_s for stage, count in steps.items()}
    seconds = np.ceil(config.boxes / side_by_side) * sum(steps.values()) * step_s
    memory_gb = side_by_side * box_gb
    molecules = protocol.anneals * config.dimers.frames * composition.polymer_chains
    per_box = min(round(_DIMERS_PER_CHAIN * molecules), config.dimers.max_per_box or np.inf)
    dimers = int(config.boxes * per_box)
    if until == "dataset":
        from insplearn_sim.quantum.labelling import estimate_cost

        distinct = min(config.boxes * molecules, 2 * dimers)
        cost = estimate_cost(config.quantum, len(composition.polymer), distinct, dimers)
        core_seconds["dataset"] = cost[0]
        seconds, memory_gb = seconds + cost[0] / cores, max(memory_gb, cores * cost[1])
    return Estimate(
        config.boxes,
        composition.atoms,
        composition.edge_a,
        protocol.total_ps / 1e3,
        dimers,
        platform,
        config.dynamics.step_fs * 1e-6 * 86_400 * speed_up / step_s,
        cores,
        core_seconds,
        float(seconds),
        memory_gb,
    )


def _time_a_step(
    config: Config, parameters: Parameters, composition: Composition, platform: str
) -> tuple[str, float, float]:
    """The platform, a step's seconds and a box's GB. Overlapping chains cost as much as packed."""
    rng, box, polymer = np.random.default_rng(0), config.box, composition.polymer
    share = min(1, _MOST_ATOMS_TIMED / composition.atoms)
    edge = composition.edge_a * np.cbrt(share)
    ion = counterion_chain(parameters.chemistry, box.counterion_units, box.charged_units, rng)
    shapes = {polymer: straight_positions(polymer)}
    if composition.counterion_chains:
        shapes[ion] = coiled_positions(ion, rng, composition.edge_a - IMAGE_GAP_A)
    chains = [polymer] * round(share * composition.polymer_chains)
    chains += [ion] * round(share * composition.counterion_chains)
    placed = [Rotation.random(rng=rng).apply(shapes[c]) + edge * rng.random(3) for c in chains]
    process = psutil.Process()
    before = process.memory_info().rss
    terms = box_terms(parameters.with_geometry(polymer, shapes[polymer]), chains)
    engine = Engine(terms, config.dynamics, platform)
    force_s = engine.seconds_per_force(State(np.vstack(placed), edge))
    frames = 4 * 12 * config.protocol.frames * composition.atoms
    memory = before + (process.memory_info().rss - before) / share + frames
    return engine.platform, _FORCES_PER_STEP * force_s / share, memory / 1e9
