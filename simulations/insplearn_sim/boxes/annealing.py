"""The two jobs of a box: build it, and anneal it from checkpoint to checkpoint."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from insplearn_sim.boxes.dynamics import Engine, Sample
from insplearn_sim.boxes.protocol import BlowUpError, Dynamics, Protocol, Stage, State
from insplearn_sim.forcefield.gaff import Terms, chain_terms
from insplearn_sim.forcefield.parameters import Parameters
from insplearn_sim.jobs.records import read_record, write_record
from insplearn_sim.jobs.runner import Job, Result, Workspace
from insplearn_sim.materials.chains import Chain, coiled_positions, counterion_chain
from insplearn_sim.materials.composition import IMAGE_GAP_A, BoxSettings, compose
from insplearn_sim.materials.packing import Placement, pack

__all__ = ["LOG_COLUMNS", "anneal_job", "box_job", "box_terms", "chains_of", "state_of"]

LOG_COLUMNS = ("stage", "ps", "target_k", "temperature_k", "potential_kj_mol", "density_g_cm3")

# Packmol takes seconds at this density, and minutes at twice it.
_LOOSE_DENSITY_G_CM3 = 0.18
_SAMPLE_PS = 1.0
_FEWEST_SAMPLES = 10


def box_job(
    parameters: Parameters, box: BoxSettings, dynamics: Dynamics, seed: int, platform: str
) -> Job:
    arguments = {"parameters": parameters, "box": box, "dynamics": dynamics, "seed": seed}
    return Job("box", _build, arguments, hints={"platform": platform}, workspace=True)


def anneal_job(
    parameters: Parameters,
    previous: Result,
    protocol: Protocol,
    anneal: int,
    dynamics: Dynamics,
    platform: str,
) -> Job:
    """Its key leaves out the number of anneals, so a run can be extended."""
    arguments = {"parameters": parameters, "previous": previous, "dynamics": dynamics}
    arguments |= {"stages": protocol.stages_of(anneal), "frames": protocol.frames}
    return Job("anneal", _anneal, arguments, hints={"platform": platform}, workspace=True)


def chains_of(record: Mapping[str, Any]) -> list[Chain]:
    """A box's molecules, in the order of its atoms. The polymer's come first."""
    chains: list[Chain] = []
    for units, charge, copies in record["chains"]:
        chains += [Chain(tuple(units), charge)] * copies
    return chains


def box_terms(parameters: Parameters, chains: Sequence[Chain]) -> list[Terms]:
    terms = {chain: chain_terms(parameters, chain) for chain in set(chains)}
    return [terms[chain] for chain in chains]


def state_of(record: Mapping[str, Any]) -> State:
    return State(record["positions_a"], record["edge_a"], record["velocities"])


def _build(
    parameters: Parameters,
    box: BoxSettings,
    dynamics: Dynamics,
    seed: int,
    platform: str,
    workspace: Workspace,
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    chemistry = parameters.chemistry
    composition = compose(chemistry, box, dynamics.cutoff_nm)
    polymer, edge = composition.polymer, composition.edge_a
    ions = [
        counterion_chain(chemistry, box.counterion_units, box.charged_units, rng)
        for _ in range(composition.counterion_chains)
    ]
    placements = [Placement(polymer.atoms(parameters.geometry_of(polymer)), box.polymer_chains)]
    placements += [Placement(i.atoms(coiled_positions(i, rng, edge - IMAGE_GAP_A))) for i in ions]
    loose_edge = edge * max(1, np.cbrt(composition.density_g_cm3 / _LOOSE_DENSITY_G_CM3))
    loose = State(pack(placements, _draw_seed(rng), loose_edge), loose_edge)
    workspace.report(0.4)
    listed = [(polymer, box.polymer_chains), *((ion, 1) for ion in ions)]
    record = {"chains": [(chain.units, chain.charge, copies) for chain, copies in listed]}
    terms = box_terms(parameters, chains_of(record))
    engine = Engine(terms, dynamics, platform, workspace.threads)
    state = engine.compress(loose, edge, _draw_seed(rng))
    return record | vars(state) | {"seed": _draw_seed(rng)}


@dataclass(frozen=True)
class _Stretch:
    """The part of a stage between two checkpoints: `samples` of its `total`."""

    stage_index: int
    stage: Stage
    samples: range
    total: int

    @property
    def ps_each(self) -> float:
        return self.stage.ps / self.total

    @property
    def temperatures_k(self) -> list[float]:
        return [self.stage.temperature_at((i + 0.5) / self.total) for i in self.samples]


def _stretches(stages: Sequence[Stage], frames: int, checkpoint_ps: float) -> Iterator[_Stretch]:
    for index, stage in enumerate(stages):
        total = max(round(stage.ps / _SAMPLE_PS), _FEWEST_SAMPLES)
        if index == len(stages) - 1:
            total = frames * -(-total // frames)
        size = max(1, round(checkpoint_ps * total / stage.ps)) if stage.ps else total
        for start in range(0, total, size):
            yield _Stretch(index, stage, range(start, min(start + size, total)), total)


def _anneal(
    parameters: Parameters,
    previous: Result,
    stages: Sequence[Stage],
    frames: int,
    dynamics: Dynamics,
    platform: str,
    workspace: Workspace,
) -> dict[str, Any]:
    """Each stretch has its own seed and context, so a resumed run repeats an unbroken one."""
    checkpoint = workspace.folder / "checkpoint.npz"
    if checkpoint.is_file():
        record = read_record(checkpoint)
    else:
        record = previous.load() | {"done": 0, "log": [], "retries": 0}
        record |= {"frames_a": np.empty((0, *record["positions_a"].shape), np.float32)}
        record |= {"frame_edges_a": []}
    terms = box_terms(parameters, chains_of(record))
    engine = Engine(terms, dynamics, platform, workspace.threads)
    stretches = list(_stretches(stages, frames, dynamics.checkpoint_ps))
    rng = np.random.default_rng(record["seed"])
    seeds = [_draw_seed(rng) for _ in stretches]
    total_ps = sum(stage.ps for stage in stages)
    for stretch, seed in list(zip(stretches, seeds, strict=True))[record["done"] :]:
        start_ps = record["log"][-1][1] if record["log"] else 0.0
        times_ps = start_ps + stretch.ps_each * np.arange(1, len(stretch.samples) + 1)
        if stretch.stage.ensemble == "minimise":
            record |= vars(engine.minimise(state_of(record)))
        else:
            run = partial(
                engine.run,
                state_of(record),
                stretch.stage,
                stretch.temperatures_k,
                stretch.ps_each,
                seed,
                on_sample=partial(_report, workspace, times_ps / total_ps),
            )
            try:
                samples = run()
            except BlowUpError:  # A rare hard collision in the melt need not cost hours.
                samples = run(step_fs=dynamics.step_fs / 2)
                record["retries"] += 1
            _log(record, stretch, times_ps, samples)
            if stretch.stage_index == len(stages) - 1:
                _keep_frames(record, stretch, samples, stretch.total // frames)
        record["done"] += 1
        write_record(checkpoint, record)
    strain = _worst_strain(terms, record["positions_a"])
    return record | {"seed": _draw_seed(rng), "platform": engine.platform, "strain": strain}


def _report(workspace: Workspace, shares_done: np.ndarray, sample: int) -> None:
    workspace.report(shares_done[sample])


def _log(
    record: dict[str, Any], stretch: _Stretch, times_ps: np.ndarray, samples: Sequence[Sample]
) -> None:
    record |= vars(samples[-1].state)
    record["log"] += [
        [stretch.stage.name, ps, target, s.temperature_k, s.potential_kj_mol, s.density_g_cm3]
        for ps, target, s in zip(times_ps, stretch.temperatures_k, samples, strict=True)
    ]


def _keep_frames(
    record: dict[str, Any], stretch: _Stretch, samples: Sequence[Sample], every: int
) -> None:
    kept = [s.state for i, s in zip(stretch.samples, samples, strict=True) if (i + 1) % every == 0]
    frames = [*record["frames_a"], *(state.positions_a for state in kept)]
    record["frames_a"] = np.array(frames, np.float32).reshape(-1, *record["positions_a"].shape)
    record["frame_edges_a"] += [state.edge_a for state in kept]


def _worst_strain(terms: Sequence[Terms], positions_a: np.ndarray) -> float:
    """The most that any bond exceeds its rest length, as a share of it."""
    worst, start = 0.0, 0
    for chain in terms:
        ends = positions_a[start + np.array(list(chain.bonds))]
        rest_a = 10 * np.array([length for length, _ in chain.bonds.values()])
        worst = max(worst, (np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / rest_a).max() - 1)
        start += len(chain.chain)
    return float(worst)


def _draw_seed(rng: np.random.Generator) -> int:
    """OpenMM takes 0 to mean unseeded."""
    return int(rng.integers(1, 2**31 - 1))
