"""The order in which samples were made, and whether it carries the target."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.isotonic import isotonic_regression
from sklearn.tree import DecisionTreeRegressor

from insplearn.data.folds import Codes
from insplearn.data.spectrum import Array
from insplearn.tasks.task import Task

_TIME_NAME = re.compile(
    r"(?<![a-z])(date|datetime|time|timestamp|day|week|run|order|batch|sequence)(?![a-z])"
)
_DATE_TEXT = r"\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3,9})[-/.]\d{1,4}|\d:\d\d|[A-Za-z]{3} .*\d{4}"
_FEWEST_GROUPS = 12
_SHUFFLES = 200
_CARRIES = 2.5
_MONOTONIC_SHARE = 0.99
_SORTED_STEPS = 0.85
_MOST_LEVELS = 6
_LEVELS_APART = 6


@dataclass(frozen=True)
class Order:
    """`rows` run from first to last, with each group together. `name` is for messages."""

    name: str
    rows: Codes


def carrying_order(task: Task, y: Array) -> Order | None:
    """The order in which neighbours' targets are most alike, if that is beyond chance.

    A column of dates or times counts before the order of the rows, or of the samples' numbers.
    """
    if len(np.unique(task.groups)) < _FEWEST_GROUPS:
        return None
    # Ties fall at random, since the rows of one day may be sorted by anything.
    shuffled = np.random.default_rng(0).permutation(len(y))
    timed = [
        _order(f'the order of "{name}"', shuffled[np.argsort(times[shuffled])], task.groups)
        for name, times in _time_columns(task)
        if (np.diff(times) < 0).any()
    ]
    listed = [_order("the order of the rows", np.arange(len(y)), task.groups)]
    if (numbers := _numbers_in(task.data.index)) is not None:
        by_name = np.argsort(numbers, kind="stable")
        listed.append(_order("the order of the samples' names", by_name, task.groups))
    for orders in (timed, listed):
        strengths = [_likeness_of_neighbours(y[o.rows], task.groups[o.rows]) for o in orders]
        if orders and max(strengths) > _CARRIES:
            return orders[int(np.argmax(strengths))]
    return None


def sorted_by(task: Task, y: Array, order: Order) -> str | None:
    """The target or condition that this order merely sorts, if there is one."""
    ordered, groups = y[order.rows], task.groups[order.rows]
    if _is_sorted(_means(ordered, groups)):
        return task.target
    for name in task.data.having("condition"):
        cells = task.data[name].iloc[order.rows]
        levels = pd.factorize(cells, use_na_sentinel=False)[0]
        has_runs = (np.diff(levels) >= 0).all() and 2 * levels.max() < len(y)
        if (has_runs or pd.Index(cells).is_monotonic_increasing) and not _is_time(name):
            within = ordered - _means(ordered, levels)[levels]
            if _likeness_of_neighbours(within, groups) <= _CARRIES:
                return name
    return None


def _is_time(name: str) -> bool:
    return bool(_TIME_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold()))


def _numbers_in(labels: pd.Index | pd.Series) -> Array | None:
    """The numbers of labels such as S1 and S2_a, if all start with the same letters."""
    parts = pd.Series(labels).astype(str).str.extract(r"^(\D*)(\d{1,15})(?:[\W_]|[a-zA-Z]?$)")
    return (
        parts[1].to_numpy(float)
        if parts.notna().all(axis=None) and parts[0].nunique() == 1
        else None
    )


def _time_columns(task: Task) -> Iterator[tuple[str, Array]]:
    """Each reading of each column that may tell the time. Empty cells follow the cell above."""
    for name in task.data.having("note", "group", "condition"):
        cells = task.data[name]
        if pd.api.types.is_numeric_dtype(cells):
            # As a condition, a time is how long something took.
            is_clock = _is_time(name) and task.data.roles.get(name) != "condition"
            is_date = (
                pd.to_datetime(
                    cells.dropna().head(20).map("{:.0f}".format), format="%Y%m%d", errors="coerce"
                )
                .notna()
                .all()
                and cells.min() > 19e6
            )
            readings = [cells] if is_clock or is_date else []
        elif cells.dropna().head(20).astype(str).str.contains(_DATE_TEXT).all():
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                readings = [
                    pd.to_datetime(cells, errors="coerce", format=form, dayfirst=first, utc=True)
                    for form, first in (("ISO8601", False), ("mixed", False), ("mixed", True))
                ]
        else:
            numbers = _numbers_in(cells) if _is_time(name) else None
            readings = [] if numbers is None else [pd.Series(numbers)]
        for times in readings:
            if times.count() > len(times) / 2:
                yield name, times.ffill().bfill().rank().to_numpy(float)


def _order(name: str, rows: Codes, groups: Codes) -> Order:
    return Order(name, rows[np.argsort(pd.factorize(groups[rows])[0], kind="stable")])


def _means(values: Array, labels: Codes) -> Array:
    """One for each label, in order of appearance."""
    codes = pd.factorize(labels)[0]
    return np.bincount(codes, values) / np.bincount(codes)


def _likeness_of_neighbours(y: Array, groups: Codes) -> float:
    """How far the ranks' sums over a window vary more than in shuffles, in standard deviations.

    Narrow windows see walks and short batches, and wide ones a slow trend beneath noise.
    """
    ranks = rankdata(_means(y, groups))
    if not np.ptp(ranks):
        return 0.0
    ranks -= ranks.mean()
    rng, widths = np.random.default_rng(0), {2, max(2, len(ranks) // 16), len(ranks) // 5}

    def swings(series: Array) -> list[float]:
        totals = np.append(0, np.cumsum(series))
        return [float(np.std(totals[width:] - totals[:-width])) for width in widths]

    by_chance = np.array([swings(rng.permutation(ranks)) for _ in range(_SHUFFLES)])
    return float(np.max((swings(ranks) - by_chance.mean(axis=0)) / by_chance.std(axis=0)))


def _is_sorted(y: Array) -> bool:
    """Whether y all but keeps one direction, throughout or within each of a few runs."""
    steps = np.sign(np.diff(y)[np.diff(y) != 0])
    if (
        len(steps) >= _FEWEST_GROUPS
        and max(np.mean(steps > 0), np.mean(steps < 0)) >= _SORTED_STEPS
    ):
        return True
    left = min(np.var(y - isotonic_regression(y, increasing=up)) for up in (True, False))
    return bool(left <= (1 - _MONOTONIC_SHARE) * np.var(y)) or _has_sorted_levels(y)


def _has_sorted_levels(y: Array) -> bool:
    """Whether y scatters about a few levels, far apart, that only rise or only fall."""
    position = np.arange(len(y))[:, None]
    for count in range(2, _MOST_LEVELS + 1):
        tree = DecisionTreeRegressor(max_leaf_nodes=count, min_samples_leaf=3)
        levels = tree.fit(position, y).predict(position)
        jumps = np.diff(pd.unique(levels))
        if len(jumps) and max(jumps.min(), -jumps.max()) > _LEVELS_APART * np.std(y - levels):
            return True
    return False
