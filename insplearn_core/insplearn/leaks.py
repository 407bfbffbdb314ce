"""Finds conditions that give the target away."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from insplearn.dataset import Dataset
from insplearn.spectrum import Array

_LEAK_ALONE, _LEAK_IN_PAIRS = 0.85, 0.98
_FEWEST_FOR_STATISTICS = 8
_MOST_PAIRED_CONDITIONS = 30


def find_leaks(data: Dataset, numbers: dict[str, Array]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A sentence and its columns for each leak. Conditions not in `numbers` are categories."""
    conditions = data.having("condition")
    for target in data.having("target"):
        for names, how in _leaks(data, numbers, conditions, numbers[target]):
            quoted = " and ".join(f'"{name}"' for name in names)
            subject = (
                f"conditions {quoted} all but give"
                if names[1:]
                else f"condition {quoted} all but gives"
            )
            yield (
                f'The {subject} "{target}" away ({how}). If the target was computed from that, or '
                "it is known only after the costly measurement, take it out of --conditions.",
                (*names, target),
            )


def _leaks(
    data: Dataset, numbers: dict[str, Array], conditions: list[str], y: Array
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Conditions that rank the samples as the target does: alone, or as a product or ratio."""
    alone = {}
    for name in conditions:
        values = numbers[name] if name in numbers else _means_of_the_rest(data[name], y)
        correlation = _rank_correlation(values, y)
        if name in numbers:
            alone[name] = abs(correlation)
        if alone.get(name, correlation) >= _LEAK_ALONE:
            yield (name,), f"rank correlation {correlation:.2f}"
    for a, b in combinations(list(alone)[:_MOST_PAIRED_CONDITIONS], 2):
        with np.errstate(all="ignore"):
            combined = {"product": numbers[a] * numbers[b], "ratio": numbers[a] / numbers[b]}
        # The pair must leave much less unexplained than the better of the two does alone.
        least = max(_LEAK_IN_PAIRS, 1 - (1 - max(alone[a], alone[b])) / 4)
        for how, values in combined.items():
            if abs(correlation := _rank_correlation(values, y)) > least:
                yield (a, b), f"their {how} has a rank correlation of {correlation:.2f}"
                break


def _means_of_the_rest(labels: pd.Series, y: Array) -> Array:
    """For each row, the mean target of the other rows in its category."""
    groups = pd.Series(y).groupby(labels.astype(str).str.casefold().to_numpy())
    return ((groups.transform("sum") - y) / (groups.transform("count") - 1)).to_numpy()


def _rank_correlation(a: Array, b: Array) -> float:
    """Spearman's, without the one row in 30 that agrees least: a typo must not hide a leak."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < max(_FEWEST_FOR_STATISTICS, np.isfinite(b).sum() / 2):
        return 0.0
    ranks = np.array([pd.Series(values[both]).rank() for values in (a, b)])
    ranks -= ranks.mean(axis=1, keepdims=True)
    disagreement = np.abs(ranks[0] - np.sign(ranks[0] @ ranks[1]) * ranks[1])
    kept = ranks[:, np.argsort(disagreement)[: both.sum() - both.sum() // 30]]
    return float(np.corrcoef(kept)[0, 1]) if np.ptp(kept, axis=1).all() else 0.0
