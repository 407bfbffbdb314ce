"""Ranks recipes, models, channels or levels of noise on the same folds."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from insplearn.checking.findings import faults_of
from insplearn.data.assumptions import attached
from insplearn.loading import Data, dataset_of
from insplearn.progress import track
from insplearn.recipes.augmentation import with_noise
from insplearn.recipes.recipe import DEFAULT_RECIPE, Recipe, load_recipe, recipe_for
from insplearn.tasks.task import Task, assign_roles, make_task
from insplearn.validation.cross_validation import baseline_predictions, hold_out
from insplearn.validation.stray_zeros import without_stray_zeros


def compare(
    data: Data,
    target: str | None = None,
    *,
    recipes: Sequence[str | os.PathLike[str] | Recipe] = (),
    models: Sequence[str] = (),
    each_channel: bool = False,
    noise: Sequence[float] = (),
    conditions: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    group: str | None = None,
    folds: str | None = None,
    n_folds: int = 5,
    seed: int = 0,
) -> pd.DataFrame:
    """Scores of each candidate and of the baselines, best first.

    `models` replace the last step of each recipe, which is then `compact` by default, not `auto`.
    `each_channel` adds each channel alone, and `noise` adds the spectra with that relative noise.
    `behind_best` says whether a candidate trails the first by more than chance.
    """
    recipes = recipes or [(recipe_for("compact") if models else None) or DEFAULT_RECIPE]
    chosen = [load_recipe(recipe) for recipe in recipes]
    if models:
        chosen = [recipe.with_model(name) for recipe in chosen for name in models]
    estimators = [(recipe.name, recipe.build(seed)) for recipe in chosen]
    data = dataset_of(data, conditions=conditions, channels=channels)
    data = assign_roles(data, target, conditions, channels, group)
    task = make_task(data, data.having("target")[0], folds=folds, n_folds=n_folds, seed=seed)
    if any(recipe.target_scale == "auto" for recipe in chosen):
        task = without_stray_zeros(task, "auto")
    variants = _variants(task, each_channel, noise, seed)
    candidates: list[tuple[str, Any]] = []
    with (
        TemporaryDirectory() as memory,
        track("Comparing", len(estimators) * len(variants)) as advance,
    ):
        for name, estimator in estimators:
            # Models that follow the same steps share one run of those steps in each fold.
            estimator.pipeline.memory = memory if models else None
            for suffix, variant in variants.items():
                candidates.append((name + suffix, hold_out(estimator, variant, name).predicted))
                advance()
    baselines = baseline_predictions(task, seed)
    candidates += [(f"baseline: {name}", values) for name, values in baselines.items()]
    candidates.sort(key=lambda candidate: task.error(candidate[1]))
    ranking = pd.DataFrame(
        {
            "name": name,
            **asdict(task.kind.scores(task.y, predicted)),
            "rmse_spread": task.kind.score_spread(task.y, predicted, task.groups).rmse,
            "behind_best": task.kind.beats(task.y, candidates[0][1], predicted, task.groups),
        }
        for name, predicted in candidates
    )
    return attached(ranking, [*faults_of(task), *task.assumptions])


def _variants(task: Task, each_channel: bool, noise: Sequence[float], seed: int) -> dict[str, Task]:
    variants = {"": task}
    channels = task.data.having("channel")
    for channel in channels if each_channel and len(channels) > 1 else ():
        variants[f" on {channel}"] = replace(task, data=task.data.with_roles(channels=[channel]))
    for level in noise:
        variants[f" with {level:.0%} noise"] = replace(
            task, data=with_noise(task.data, level, seed)
        )
    return variants
