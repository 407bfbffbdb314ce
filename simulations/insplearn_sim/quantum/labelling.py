"""The last stage of a simulation: from dimers to a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from insplearn import ComputationError, InputError
from insplearn.runtime import all_or_none, write_csv
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.plugin import MARKER
from insplearn_sim.quantum.dimers import DimerResult, Part, compute_dimers, method_for
from insplearn_sim.quantum.molecules import split_molecules
from insplearn_sim.quantum.settings import QuantumSettings
from insplearn_sim.source import write_simulated

__all__ = ["Labels", "check_settings", "estimate_cost", "label_dimers"]

# CPU seconds for 4-unit PEDOT, and the power of the atom count that they are taken to grow with.
_ATOMS_TIMED = 54
_COSTS: dict[str, dict[str, tuple[float, float]]] = {
    "fast": {
        "monomer": (0.25, 2),
        "coupling": (0.08, 2),
        "spectrum": (0.25, 2),
        "splitting": (0.2, 2),
    },
    "dft": {"monomer": (13, 2.8), "coupling": (11, 2), "spectrum": (110, 3), "splitting": (700, 3)},
    "reference": {
        "monomer": (400, 3.3),
        "coupling": (3000, 3.3),
        "spectrum": (60000, 3.3),
        "splitting": (9000, 3.3),
    },
}


@dataclass(frozen=True)
class Labels:
    """How many dimers, from how many boxes, became data, and each failure's dimer and cause."""

    level: str
    dimers: int
    boxes: int
    failures: list[tuple[str, str]]


def check_settings(settings: QuantumSettings, chain: Any = None) -> None:
    """Refuse a bad functional, basis or calibration before hours go into the boxes.

    So is a `chain` that the level cannot describe: ASE `Atoms`, with its `info["charge"]`.
    """
    method = method_for(settings)
    if chain is not None:
        method.check(*split_molecules(chain, len(chain), [chain.info["charge"]]))


def estimate_cost(
    settings: QuantumSettings, atoms_per_molecule: int, molecules: int, dimers: int
) -> tuple[float, float]:
    """A rough extrapolation to core-seconds in all, and to gigabytes for one job."""
    ratio = atoms_per_molecule / _ATOMS_TIMED
    counts = {"monomer": molecules * (1 + settings.splitting), "coupling": dimers}
    counts |= {"spectrum": dimers, "splitting": dimers * settings.splitting}
    costs = _COSTS[settings.level].items()
    seconds = sum(counts[part] * each * ratio**power for part, (each, power) in costs)
    return seconds, 0.5 if settings.level == "fast" else 0.5 + 3.5 * ratio**2


def label_dimers(
    dimers: Sequence[Any],
    settings: QuantumSettings,
    out: Path,
    runner: Runner,
    *,
    provenance: Mapping[str, Any] | None = None,
) -> Labels:
    """Compute each dimer's couplings and spectrum, and make `out` a data set.

    The dimers are ASE `Atoms`, as `insplearn_sim.dimers` gives them. One whose coupling or
    spectrum fails is left out. One whose splitting alone fails is kept, with that cell empty.
    """
    failures, pairs, infos = [], [], {}
    for number, dimer in enumerate(dimers, start=1):
        name = str(dimer.info.get("name", f"dimer-{number}"))
        if name in infos:
            raise InputError(f'Two dimers are named "{name}". Give each its own name.')
        try:
            pairs.append(split_molecules(dimer, dimer.info["split"], dimer.info["charges"]))
            infos[name] = dimer.info
        except InputError as error:
            failures.append((name, "geometry", str(error)))
    parts: list[Part] = ["coupling", "spectrum"]
    if settings.splitting:
        parts.append("splitting")
    results = compute_dimers(pairs, settings, runner, parts, top_ev=settings.window_ev[1])

    rows, sticks = {}, []
    for (name, info), result in zip(infos.items(), results, strict=True):
        failures += [(name, part, cause) for part, cause in result.failures.items()]
        if result.couplings is not None and result.sticks is not None:
            rows[name] = _row(info, result, with_splitting=settings.splitting)
            sticks.append(result.sticks)
    write_csv(out / "failures.csv", pd.DataFrame(failures, columns=["sample", "part", "cause"]))
    if not rows:
        for stale in (MARKER, "couplings.csv"):
            (out / stale).unlink(missing_ok=True)
        first = f" The first failure: {failures[0][2]}" if failures else ""
        raise ComputationError(f"No dimer could be computed; see {out / 'failures.csv'}.{first}")

    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("sample")
    notes = [f"These are simulated spectra and couplings, at the {settings.level} level."]
    if len(rows) < len(dimers):
        notes.append(f"{len(dimers) - len(rows)} dimers failed, and are listed in failures.csv.")
    libraries = {name: version(name) for name in ("insplearn", "pyscf", "tblite")}
    recorded = {**(provenance or {}), "synthetic": True, "notes": notes, "versions": libraries}
    with all_or_none():
        write_csv(out / "couplings.csv", table.reset_index())
        write_simulated(out, table, sticks, settings.model_dump(mode="json"), recorded)
    causes = [(name, f"{part}: {cause}") for name, part, cause in failures]
    return Labels(settings.level, len(table), table["box"].nunique(), causes)


def _row(info: Mapping[str, Any], result: DimerResult, *, with_splitting: bool) -> dict[str, Any]:
    row = dict(vars(result.couplings))
    if with_splitting:
        for name in ("splitting_coupling_ev", "splitting_gap_ev"):
            value = getattr(result, name)
            row[name] = float("nan") if value is None else value
    row |= {"level": result.level, "box": str(info["box"]), "frame": int(info["frame"])}
    row |= dict(zip(("molecule_a", "molecule_b"), map(int, info["molecules"]), strict=True))
    return row | info.get("descriptors", {})
