"""Roch et al.'s protocol: a test set, and ten folds over the rest."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from insplearn import InputError
from insplearn.data import random_folds, splits
from insplearn.model import DEFAULT_COVERAGE
from insplearn.recipes import Recipe, takes_logarithm
from insplearn.targets import score, score_spread
from insplearn.tasks import Task
from insplearn.validation import HeldOut, ThresholdCurve, held_out_bounds, threshold_curve
from insplearn_plugins.study.refits import Part

TEST_FOLD = -1
_TEST_SAMPLES, _LARGEST_TEST_SHARE = 170, 0.2
_PERCENTILES = np.arange(5, 100, 5)


def with_test_set(task: Task, n_folds: int, seed: int, *, whole_groups: bool) -> Task:
    """170 random samples, or as near that as whole groups come. Small data give a fifth."""
    if not whole_groups:
        ungrouped = task.data.drop(columns=task.data.having("group"))
        task = replace(task, data=ungrouped, groups=ungrouped.group_codes())
    if task.groups.max() < 2:
        raise InputError("The study needs three boxes or more: one to test on, and two for folds.")
    order = np.random.default_rng(seed).permutation(task.groups.max() + 1)
    sizes = np.cumsum(np.bincount(task.groups)[order])[:-2]
    wanted = min(_TEST_SAMPLES, _LARGEST_TEST_SHARE * len(task.y))
    is_rest = np.isin(task.groups, order[np.abs(sizes - wanted).argmin() + 1 :])
    folds = np.full(len(task.y), TEST_FOLD)
    folds[is_rest] = random_folds(task.groups[is_rest], n_folds, seed)
    return replace(task, folds=folds)


def parts_of(task: Task) -> list[Part]:
    """No model is ever trained on the test set."""
    return [(train[task.folds[train] != TEST_FOLD], test) for train, test in splits(task.folds)]


@dataclass(frozen=True)
class Entry:
    """One recipe under one protocol. `held` has predictions for each of the study's instruments."""

    protocol: str
    recipe: Recipe
    task: Task
    held: Sequence[HeldOut]

    @property
    def is_test(self) -> np.ndarray:
        return self.task.folds == TEST_FOLD

    @cached_property
    def _as_fitted(self) -> Task:
        is_log = takes_logarithm(self.recipe.target_scale, self.task.data, self.task.y)
        return self.task.as_fitted(is_log)

    @cached_property
    def thresholds(self) -> ThresholdCurve:
        return threshold_curve(self._as_fitted, self.held[0])

    @cached_property
    def row(self) -> dict[str, Any]:
        """Scores pool the folds and the test set, so that every sample counts once."""
        y, (held, *_), is_test = self.task.y, self.held, self.is_test
        lower, upper = held_out_bounds(self._as_fitted, held, DEFAULT_COVERAGE)
        at_percentiles = threshold_curve(self._as_fitted, held, np.percentile(y, _PERCENTILES))
        return {
            "target": self.task.target,
            "protocol": self.protocol,
            "recipe": self.recipe.name,
            "samples": len(y),
            **asdict(score(y, held.predicted)),
            "r2_spread": score_spread(y, held.predicted, self.task.groups).r2,
            "r2_folds": score(y[~is_test], held.predicted[~is_test]).r2,
            "r2_test": score(y[is_test], held.predicted[is_test]).r2,
            "test_samples": int(is_test.sum()),
            "coverage": float(np.mean((lower <= y) & (y <= upper))),
            "threshold_errors": self.thresholds.mean_errors,
            "percentile_threshold_errors": at_percentiles.mean_errors,
        }
