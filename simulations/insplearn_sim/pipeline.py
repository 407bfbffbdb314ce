"""From a configuration to a data set: pack boxes, anneal them, find their dimers, label them."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms
from filelock import FileLock, Timeout

from insplearn import ComputationError, InputError
from insplearn.runtime import check_writable, choose, write_text
from insplearn_sim.boxes.annealing import anneal_job, box_job
from insplearn_sim.boxes.checks import faults_of
from insplearn_sim.boxes.dynamics import choose_platform
from insplearn_sim.config import Config, load_config
from insplearn_sim.dimers.annealed import AnnealedBox
from insplearn_sim.dimers.pairs import write_dimers
from insplearn_sim.forcefield.complexes import with_complex_charges
from insplearn_sim.forcefield.fitting import (
    counterion_fragments,
    with_matched_bonds,
    with_optimised,
)
from insplearn_sim.forcefield.parameters import Parameters, load_parameters
from insplearn_sim.jobs.runner import Failure, Result, Runner, key_of
from insplearn_sim.materials.chains import straight_positions
from insplearn_sim.materials.composition import Composition, compose
from insplearn_sim.report import render_report
from insplearn_sim.trajectories import write_trajectory

__all__ = ["STAGES", "Simulated", "prepare", "simulate"]

STAGES = ("packing", "boxes", "dimers", "dataset")
CONFIGURATION, REPORT, DIMERS = "simulation.json", "boxes.html", "dimers.extxyz"

_FORMAT_VERSION = 1
_BOX_FILES = (REPORT, DIMERS, "boxes/box-[0-9]*.pdb", "boxes/box-[0-9]*.dcd")
_DATASET_FILES = ("simulated-dimers.npz", "couplings.csv", "failures.csv")


@dataclass
class Simulated:
    """What a run has made, up to the stage `until`. `labels` sums up the data set."""

    until: str
    composition: Composition
    boxes: list[AnnealedBox] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    dimers: list[Atoms] = field(default_factory=list)
    labels: Any = None


def prepare(config: Config, until: str) -> tuple[Parameters, Composition]:
    """Refuse now whatever would fail hours later."""
    parameters = load_parameters(config.chemistry)
    composition = compose(parameters.chemistry, config.box, config.dynamics.cutoff_nm)
    if config.complexes:
        chains = [composition.polymer, *counterion_fragments(parameters.chemistry)]
        config.complexes.check(np.concatenate([chain.numbers for chain in chains]))
    if until == "dataset":
        from insplearn_sim.quantum.labelling import check_settings

        polymer = composition.polymer
        check_settings(config.quantum, polymer.atoms(straight_positions(polymer)))
    return parameters, composition


def simulate(
    config: Config | str | Path,
    out: Path | str,
    *,
    until: str = "dataset",
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    platform: str = "auto",
) -> Simulated:
    """Run a configuration, preset or TOML file into the folder `out`, or resume it there."""
    config, out = config if isinstance(config, Config) else load_config(config), Path(out)
    until = choose(until, STAGES, "stage")
    parameters, composition = prepare(config, until)
    if scheduler is None:
        platform = choose_platform(platform)
        print(f"Dynamics run on the {platform} platform.", file=sys.stderr)
    run = Simulated(until, composition)
    runner = Runner(out / "jobs", workers=workers, scheduler=scheduler)
    with _claimed(out, config, parameters, overwrite) as recorded, runner:
        parameters = with_optimised(parameters, composition.polymer, runner)
        if config.complexes:
            parameters = with_complex_charges(
                parameters, composition.polymer, config.complexes, config.seed, runner
            )
        parameters = with_matched_bonds(parameters, composition.polymer, runner)
        packed = _pack(config, parameters, runner, platform, run.failures)
        if until != "packing":
            run.boxes = _anneal(config, parameters, packed, runner, platform, run.failures)
            run.dimers = _dimers(config, run.boxes)
            _write_boxes(out, config, run)
        _stop_on_failures(out, config, run, has_boxes=bool(packed))
        if until in ("dimers", "dataset"):
            if not run.dimers:
                raise ComputationError("No two chains touch. Use more boxes, or fewer counterions.")
            write_dimers(out / DIMERS, run.dimers)
        if until == "dataset":
            from insplearn_sim.quantum.labelling import label_dimers

            run.labels = label_dimers(run.dimers, config.quantum, out, runner, provenance=recorded)
    return run


@contextmanager
def _claimed(
    out: Path, config: Config, parameters: Parameters, overwrite: bool
) -> Iterator[dict[str, Any]]:
    """Lock the folder, and leave no result in it that another configuration made."""
    path = out / CONFIGURATION
    check_writable([path], overwrite=True)
    (out / "jobs").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / "jobs" / "simulate.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another simulation is running in {out}.") from None
    with lock:
        settings = config.model_dump(mode="json")
        now = {"configuration": settings, "parameters": key_of(parameters)}
        before = _read_configuration(path)
        old = before.get("configuration", {}) | {"parameters": before.get("parameters")}
        new = settings | {"parameters": now["parameters"]}
        changed = [key for key in new if old.get(key) != new[key]]
        patterns = _DATASET_FILES + (() if changed == ["quantum"] else _BOX_FILES)
        stale = [file for pattern in patterns for file in out.glob(pattern)] if changed else []
        if stale and not overwrite:
            cause = f"with other settings for {', '.join(changed)}" if before else "of another run"
            raise InputError(
                f"{out} holds results {cause}. Choose another --out, or add --overwrite: "
                "finished work that the change does not touch is kept."
            )
        for file in stale:
            file.unlink()
        write_text(path, json.dumps({"format": _FORMAT_VERSION, **now}, indent=1) + "\n")
        yield now


def _read_configuration(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format"] > _FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not insplearn's. Move it, or change --out.") from error
    if is_newer:
        raise InputError(f"{path} is from a newer insplearn. Run: pip install -U insplearn")
    return content


def _pack(
    config: Config, parameters: Parameters, runner: Runner, platform: str, failures: list[str]
) -> dict[str, Result]:
    jobs = {}
    for index in range(config.boxes):
        seed = int(np.random.SeedSequence([config.seed, index]).generate_state(1)[0])
        jobs[f"box-{index + 1:02}"] = box_job(
            parameters, config.box, config.dynamics, seed, platform
        )
    return _survivors(jobs, runner, "Packing", failures)


def _anneal(
    config: Config,
    parameters: Parameters,
    latest: dict[str, Result],
    runner: Runner,
    platform: str,
    failures: list[str],
) -> list[AnnealedBox]:
    protocol, boxes = config.protocol, []
    for anneal in range(protocol.anneals):
        jobs = {
            name: anneal_job(parameters, result, protocol, anneal, config.dynamics, platform)
            for name, result in latest.items()
        }
        description = f"Anneal {anneal + 1} of {protocol.anneals}"
        latest = _survivors(jobs, runner, description, failures)
        for name, result in latest.items():
            faults = faults_of(result.load(), protocol.stages[-1], config.checks)
            boxes.append(AnnealedBox(name, anneal, result, parameters, faults))
            if faults:
                failures.append(
                    f"{name}, anneal {anneal + 1}, has not settled: {'; '.join(faults)}."
                )
    return sorted(boxes, key=lambda box: box.box)


def _survivors(
    jobs: dict[str, Any], runner: Runner, description: str, failures: list[str]
) -> dict[str, Result]:
    results = {}
    for name, outcome in zip(jobs, runner.run(list(jobs.values()), description), strict=True):
        if isinstance(outcome, Failure):
            failures.append(f"{name}: {outcome.cause}")
        else:
            results[name] = outcome
    return results


def _dimers(config: Config, boxes: Sequence[AnnealedBox]) -> list[Atoms]:
    settings, rng, dimers = config.dimers, np.random.default_rng(config.seed), []
    for _, anneals in groupby(boxes, key=lambda box: box.box):
        found = [d for a in anneals if not a.faults for d in a.dimers(settings, settings.frames)]
        dimers += [found[i] for i in sorted(rng.permutation(len(found))[: settings.max_per_box])]
    return dimers


def _write_boxes(out: Path, config: Config, run: Simulated) -> None:
    for _, anneals in groupby(run.boxes, key=lambda box: box.box):
        write_trajectory(list(anneals), out / "boxes")
    if run.boxes:
        page = render_report(config, run.composition, run.boxes, run.dimers, run.failures)
        write_text(out / REPORT, page)


def _stop_on_failures(out: Path, config: Config, run: Simulated, has_boxes: bool) -> None:
    if run.until != "packing":
        has_boxes = any(not box.faults for box in run.boxes)
    if not run.failures or (config.checks.skip_failed and has_boxes):
        return
    advice = (
        "Lengthen the stages of a box that has not settled, and lower dynamics.step_fs for one "
        "that blew up. To go on with the other boxes, set skip_failed = true under [checks]. "
        "Then run again with --overwrite."
    )
    where = f" See {out / REPORT}." if run.boxes else ""
    raise ComputationError("\n".join([*run.failures, advice + where]))
