"""Finds conditions that give the target away: by rank, by a formula, or as its cut into classes."""

from collections.abc import Iterator
from itertools import combinations
from math import lgamma

import numpy as np
import pandas as pd

from insplearn.checking.formulas import find_formula
from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Array

_LEAK_ALONE, _LEAK_IN_PAIRS = 0.85, 0.98
_FEWEST_FOR_STATISTICS = 8
_MOST_COMBINED_CONDITIONS = 30
_ROWS_PER_TYPO = 30
_MOST_CLASSES = 10
_CHANCE_OF_A_CUT = 1e-3
_VALLEY = 2

Leak = tuple[tuple[str, ...], str]


def find_leaks(data: Dataset, numbers: dict[str, Array]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A sentence and its columns for each leak. Conditions not in `numbers` are categories."""
    conditions = data.having("condition")
    numeric = [name for name in conditions if name in numbers][:_MOST_COMBINED_CONDITIONS]
    for target in data.having("target"):
        y = numbers[target]
        leaks = [
            ((name,), how)
            for name in conditions
            if (how := _alone(data[name], numbers.get(name), y))
        ]
        for names, how in [*leaks, *_together({name: numbers[name] for name in numeric}, y)]:
            *others, last = (f'"{name}"' for name in names)
            subject = (
                f"conditions {', '.join(others)} and {last} all but give"
                if others
                else f"condition {last} all but gives"
            )
            yield (
                f'The {subject} "{target}" away ({how}). If the target was computed from that, or '
                "it is known only after the costly measurement, take it out of --conditions.",
                (*names, target),
            )


def _alone(cells: pd.Series, values: Array | None, y: Array) -> str | None:
    if values is None:
        labels = cells.astype(str).str.strip().str.casefold().where(cells.notna()).to_numpy()
        correlation = _rank_correlation(_means_of_the_rest(labels, y), y)
        is_ranked = correlation >= _LEAK_ALONE
    else:
        labels, correlation = values, _rank_correlation(values, y)
        is_ranked = abs(correlation) >= _LEAK_ALONE
    classes = pd.DataFrame({"label": labels, "y": y}).dropna()
    count = classes["label"].nunique()
    if 2 <= count <= _MOST_CLASSES and _is_cut(classes):
        return f"it is the target cut into {count} ranges"
    # Two levels reach that correlation whenever one is simply higher, as a strong cause makes it.
    return f"rank correlation {correlation:.2f}" if is_ranked and count > 2 else None


def _together(conditions: dict[str, Array], y: Array) -> Iterator[Leak]:
    """Formulas, and then products or ratios of the remaining conditions that rank as y does."""
    rest = dict(conditions)
    while formula := find_formula(rest, y):
        rest = {name: values for name, values in rest.items() if name not in formula.names}
        if len(formula.names) > 1:
            yield formula.names, f"{formula.form} leaves {formula.unexplained:.1%} of its spread"
    alone = {name: abs(_rank_correlation(values, y)) for name, values in rest.items()}
    for a, b in combinations(rest, 2):
        with np.errstate(all="ignore"):
            combined = {"product": rest[a] * rest[b], "ratio": rest[a] / rest[b]}
        # The pair must leave much less unexplained than the better of the two does alone.
        least = max(_LEAK_IN_PAIRS, 1 - (1 - max(alone[a], alone[b])) / 4)
        for how, values in combined.items():
            if abs(correlation := _rank_correlation(values, y)) > least:
                yield (a, b), f"their {how} has a rank correlation of {correlation:.2f}"
                break


def _is_cut(classes: pd.DataFrame) -> bool:
    """Whether the labels' ranges of y meet without overlapping, beyond chance and a typo or two.

    A cut runs through the thick of the values. A strong cause leaves a valley between its levels.
    """
    y, medians = classes["y"].to_numpy(), classes.groupby("label")["y"].median().sort_values()
    level = medians.index.get_indexer(classes["label"])
    bounds = np.concatenate([[-np.inf], medians, [np.inf]])
    is_typo = (y < bounds[level]) | (y > bounds[level + 2])
    if is_typo.sum() > len(y) // _ROWS_PER_TYPO or np.ptp(y) == 0:
        return False
    ranges = [y[~is_typo & (level == each)] for each in range(len(medians))]
    sizes = np.array([len(each) for each in ranges])
    if not sizes.all():
        return False
    log_chance = lgamma(len(sizes) + 1) + sum(map(lgamma, sizes + 1)) - lgamma(sizes.sum() + 1)
    log_chance += is_typo.sum() * np.log(len(y))
    low, first, third, high = np.transpose([np.quantile(r, [0, 0.25, 0.75, 1]) for r in ranges])
    widths = np.maximum(third - first, np.diff(np.unique(y)).min())
    valleys = (first[1:] - third[:-1]) / np.maximum(widths[1:], widths[:-1])
    return bool(
        log_chance < np.log(_CHANCE_OF_A_CUT)
        and (high[:-1] <= low[1:]).all()
        and (first[:-1] < first[1:]).all()
        and valleys.min() < _VALLEY
    )


def _means_of_the_rest(labels: np.ndarray, y: Array) -> Array:
    """For each row, the mean target of the other rows in its category."""
    groups = pd.Series(y).groupby(labels, dropna=False)
    return ((groups.transform("sum") - y) / (groups.transform("count") - 1)).to_numpy()


def _rank_correlation(a: Array, b: Array) -> float:
    """Spearman's, without the one row in 30 that agrees least: a typo must not hide a leak."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < max(_FEWEST_FOR_STATISTICS, np.isfinite(b).sum() / 2):
        return 0.0
    ranks = np.array([pd.Series(values[both]).rank() for values in (a, b)])
    ranks -= ranks.mean(axis=1, keepdims=True)
    disagreement = np.abs(ranks[0] - np.sign(ranks[0] @ ranks[1]) * ranks[1])
    kept = ranks[:, np.argsort(disagreement)[: both.sum() - both.sum() // _ROWS_PER_TYPO]]
    return float(np.corrcoef(kept)[0, 1]) if np.ptp(kept, axis=1).all() else 0.0
