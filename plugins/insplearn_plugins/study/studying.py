"""Does a dimer's spectrum reveal its coupling? The study of Roch et al., on any simulated set."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from insplearn import Dataset, InputError, load_recipe
from insplearn.data import as_json, evenly_spaced_rows
from insplearn.loading import Data, dataset_of
from insplearn.model import Explanation, explain
from insplearn.recipes import Recipe
from insplearn.tasks import Task, assign_roles, make_task
from insplearn_plugins.study import stressing
from insplearn_plugins.study.protocols import Entry, parts_of, with_test_set
from insplearn_plugins.study.refits import AS_GIVEN, Refits

RECIPES = (
    "bayesian-linear",
    "bayesian-mlp",
    "bayesian-pca-mlp",
    "bayesian-cnn",
    "auto",
    "ga-auc",
    "bayesian-cnn-robust",
    "robust",
    "any-width",
)
TARGETS = ("coupling_ev", "splitting_coupling_ev")
RANDOM, BOXES = "random dimers", "whole boxes"

_BAND_RECIPE = "ga-auc"
_EXPLAINED_ROWS = 200
_CHECK_FOLDS = 5


@dataclass(frozen=True)
class Study:
    """The checks are on the first target, with whole boxes held out.

    `best` has the highest R² over the folds; the test set has no say in it.
    """

    data: Dataset
    entries: list[Entry]
    best: Entry
    instruments: pd.DataFrame
    learning_curve: pd.DataFrame
    labels: pd.DataFrame
    bands: Explanation | None

    @property
    def headline(self) -> str:
        row = self.best.row
        errors = row["threshold_errors"]
        return (
            f"With whole boxes held out, {row['recipe']} predicts the simulated {row['target']} "
            f"best, with R² {row['r2']:.2f} ± {row['r2_spread']:.2f}. Its mean threshold error is "
            f"{errors['model']:.1%}, against {errors['random_label']:.1%} for a random label and "
            f"{errors['commoner_side']:.1%} for always the commoner side."
        )

    def summary(self) -> dict[str, Any]:
        tables = {name: getattr(self, name) for name in ("instruments", "learning_curve", "labels")}
        return {
            "best": self.best.recipe.name,
            "scores": [entry.row for entry in self.entries],
            **{name: table.to_dict("records") for name, table in tables.items()},
            "bands": self.bands and self.bands.summary()["drivers"],
            **as_json(self.best.task.assumptions),
        }


def study(
    data: Data,
    *,
    targets: Sequence[str] | None = None,
    recipes: Sequence[str | os.PathLike[str] | Recipe] = RECIPES,
    trials: int = 0,
    n_folds: int = 10,
    seed: int = 0,
    workers: int | None = None,
    cache: Path | None = None,
) -> Study:
    """Score each recipe on each target, with random dimers and with whole boxes held out.

    Recipes that augment are there for the checks, so run on the first target and whole boxes
    alone. With `trials`, each fit of a Bayesian model first searches that many random settings.
    """
    data = dataset_of(data)
    if not data.having("group"):
        raise InputError("The study needs data grouped by box, such as a simulation's folder.")
    chosen = [_with_trials(load_recipe(recipe), trials) for recipe in recipes]
    for recipe in chosen:  # A missing extra is reported before the first fit.
        recipe.build()
    names = targets or [name for name in TARGETS if name in data.columns] or data.having("target")
    tasks = [_task(data, name, n_folds, seed) for name in names]
    refits = Refits(seed, cache, workers)
    instruments = stressing.instruments_for(stressing.BROADENINGS_EV, stressing.NOISES)
    checked, entries = [], []
    for task in tasks:
        for protocol in (BOXES, RANDOM):
            split = with_test_set(task, n_folds, seed, whole_groups=protocol == BOXES)
            is_checked = task is tasks[0] and protocol == BOXES
            for recipe in (recipe for recipe in chosen if is_checked or not recipe.augment):
                seen_by = instruments if is_checked else [AS_GIVEN]
                held = refits.hold_out(recipe, split, parts_of(split), seen_by)
                entries.append(Entry(protocol, recipe, split, held))
                checked += entries[-1:] if is_checked else []

    best = max(checked, key=lambda entry: entry.row["r2_folds"])
    by_recipe = {
        e.recipe.name: stressing.instrument_scores(e.task, instruments, e.held) for e in checked
    }
    task = _task(data, names[0], _CHECK_FOLDS, seed)
    banded = [recipe for recipe in chosen if recipe.name == _BAND_RECIPE]
    return Study(
        data,
        entries,
        best,
        pd.concat(by_recipe, names=["recipe"]).reset_index("recipe"),
        stressing.learning_curve(refits, best.recipe, task, stressing.SHARES),
        stressing.label_scores(refits, best.recipe, task, tasks[1].target)
        if len(tasks) > 1
        else pd.DataFrame(),
        _bands(banded[0], task, seed) if banded else None,
    )


def _task(data: Dataset, target: str, n_folds: int, seed: int) -> Task:
    named = assign_roles(data, target)
    return make_task(named, named.having("target")[0], n_folds=n_folds, seed=seed)


def _with_trials(recipe: Recipe, trials: int) -> Recipe:
    if trials and recipe.model["name"].startswith("bayesian-"):
        return recipe.model_copy(update={"model": recipe.model | {"trials": trials}})
    return recipe


def _bands(recipe: Recipe, task: Task, seed: int) -> Explanation:
    fitted = recipe.build(seed).fit(*task.training())
    rows = evenly_spaced_rows(len(task.y), _EXPLAINED_ROWS)
    return explain(fitted, task.data.iloc[rows], task.target)
