"""A recipe's accuracy at other resolutions, with fewer samples, and on other labels."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from insplearn import Assumption, InputError, load_recipe
from insplearn.data import as_json, splits
from insplearn.loading import Data, dataset_of
from insplearn.recipes import Recipe
from insplearn.runtime import choose
from insplearn.sheets import numbers_in
from insplearn.targets import score
from insplearn.tasks import MIN_SAMPLES, Task, assign_roles, make_task
from insplearn.validation import HeldOut, smaller_parts
from insplearn_plugins.study.refits import AS_GIVEN, Instrument, Part, Refits

BROADENINGS_EV = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1.0)
NOISES = (0.001, 0.01, 0.1)
SHARES = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Stress:
    """Each table has a row of held-out scores for each case. `labels` needs a second target."""

    recipe: str
    target: str
    instruments: pd.DataFrame
    learning_curve: pd.DataFrame
    labels: pd.DataFrame
    assumptions: list[Assumption]

    def summary(self) -> dict[str, Any]:
        tables = {k: v.to_dict("records") for k, v in vars(self).items() if hasattr(v, "to_dict")}
        return {"recipe": self.recipe, "target": self.target} | tables | as_json(self.assumptions)


def stress(
    data: Data,
    target: str | None = None,
    *,
    recipe: str | os.PathLike[str] | Recipe = "auto",
    broadenings_ev: Sequence[float] = BROADENINGS_EV,
    noises: Sequence[float] = NOISES,
    shares: Sequence[float] = SHARES,
    mix_with: str | None = None,
    conditions: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    group: str | None = None,
    n_folds: int = 5,
    seed: int = 0,
    workers: int | None = None,
    cache: Path | None = None,
) -> Stress:
    """Models are trained on the spectra as given. Only held-out ones are broadened or made noisy.

    `shares` of each fold's training groups make the learning curve. `mix_with` names a column of
    labels for the same property, by another method.
    """
    chosen, refits = load_recipe(recipe), Refits(seed, cache, workers)
    data = dataset_of(data, conditions=conditions, channels=channels)
    data = assign_roles(data, target, conditions, channels, group)
    task = make_task(data, data.having("target")[0], n_folds=n_folds, seed=seed)
    if not all(0 < share < 1 for share in shares):
        raise InputError("Each share of the samples must lie between 0 and 1, such as 0.25.")
    other = mix_with and choose(mix_with, map(str, data.columns), "column")
    instruments = instruments_for(broadenings_ev, noises)
    for instrument in instruments:  # A bad value is refused before the first fit.
        instrument.record(task.data.iloc[:1], seed)
    held = refits.hold_out(chosen, task, list(splits(task.folds)), instruments)
    return Stress(
        chosen.name,
        task.target,
        instrument_scores(task, instruments, held),
        learning_curve(refits, chosen, task, shares, held[0]),
        label_scores(refits, chosen, task, other) if other else pd.DataFrame(),
        task.assumptions,
    )


def instruments_for(broadenings_ev: Sequence[float], noises: Sequence[float]) -> list[Instrument]:
    widths = [Instrument(broadening_ev=float(width)) for width in sorted(broadenings_ev)]
    return [AS_GIVEN, *widths, *(Instrument(noise=float(level)) for level in sorted(noises))]


def instrument_scores(
    task: Task, instruments: Sequence[Instrument], held: Sequence[HeldOut]
) -> pd.DataFrame:
    """`r2_kept` is a share of the first row's R², where that is positive."""
    table = pd.DataFrame(
        asdict(instrument) | asdict(score(task.y, found.predicted))
        for instrument, found in zip(instruments, held, strict=True)
    )
    return table.assign(r2_kept=table["r2"] / table["r2"][0] if table["r2"][0] > 0 else np.nan)


def learning_curve(
    refits: Refits, recipe: Recipe, task: Task, shares: Sequence[float], full: HeldOut | None = None
) -> pd.DataFrame:
    """`full` spares the last point's fits, if they have been made."""

    def row(parts: Sequence[Part], held: HeldOut | None = None) -> dict[str, float]:
        held = held or refits.hold_out(recipe, task, parts)[0]
        samples = round(np.mean([len(train) for train, _ in parts]))
        return {"samples": samples} | asdict(score(task.y, held.predicted))

    smaller = filter(None, (smaller_parts(task, share, refits.seed) for share in sorted(shares)))
    return pd.DataFrame([*map(row, smaller), row(list(splits(task.folds)), full)])


def label_scores(refits: Refits, recipe: Recipe, task: Task, other: str) -> pd.DataFrame:
    """On the samples that have both labels: each alone, and a random half of each.

    For the mix, each kind is standardised by its own training rows (equation 3 of Roch et al.).
    """
    second = numbers_in(task.data, other, empty_ok=True)
    both = np.isfinite(second)
    task = task.only(both)
    if both.sum() < MIN_SAMPLES or np.ptp(second[both]) == 0 or np.ptp(task.folds) == 0:
        raise InputError(f'Too few samples have "{task.target}" and a varying "{other}" to mix.')
    labels, parts = np.array([task.y, second[both]]), list(splits(task.folds))
    rows = []
    for name, y in zip((task.target, other), labels, strict=True):
        (held,) = refits.hold_out(recipe, replace(task, target=name, y=y), parts)
        rows.append({"labels": name, "samples": len(y)} | asdict(score(y, held.predicted)))

    takes_first = np.random.default_rng(refits.seed).permutation(len(task.y)) % 2 == 0
    tasks, measured = [], np.empty(len(task.y))
    for train, test in parts:
        known = labels[:, train]
        standard = (labels - known.mean(axis=1)[:, None]) / known.std(axis=1)[:, None]
        tasks.append(replace(task, target="the mix", y=np.where(takes_first, *standard)))
        measured[test] = tasks[-1].y[test]
    (held,) = refits.hold_out(recipe.model_copy(update={"target_scale": "linear"}), tasks, parts)
    mixed = {"labels": "standardised mix", "samples": len(measured)}
    return pd.DataFrame([*rows, mixed | asdict(score(measured, held.predicted))])
