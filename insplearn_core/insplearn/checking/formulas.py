"""Finds the columns from which another was computed, as a spreadsheet would compute it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from insplearn.data.folds import evenly_spaced_rows
from insplearn.data.spectrum import Array

# Inputs rounded to two digits leave about this share of the spread. Measurements leave more.
_MOST_UNEXPLAINED = 0.07
_COARSEST_ROUNDING = 0.15
_CHANCE = 1e-4
_MOST_TERMS = 12
_MOST_ROWS = 200
_FEWEST_ROWS = 8
_ROWS_PER_TYPO = 20
_WORSE_WITHOUT = 1.5
_ABOUT_AS_GOOD = 3

Terms = list[tuple[set[str], Array]]


@dataclass(frozen=True)
class Formula:
    """`unexplained` is the residuals' spread over the target's, on the formula's own scale."""

    names: tuple[str, ...]
    form: str
    unexplained: float


def find_formula(columns: dict[str, Array], y: Array) -> Formula | None:
    """The formula of fewest columns that gives y, among those that fit about as well as any."""
    table = pd.DataFrame(columns, index=range(len(y)))[np.isfinite(y)]
    while table.shape[1] and 2 * len(table.dropna()) < len(table):
        table = table.drop(columns=table.count().idxmin())
    # Repeated rows are no further evidence.
    table = table.dropna().drop_duplicates()
    if table.shape[1] < 2 or len(table) < _FEWEST_ROWS:
        return None
    table = table.iloc[evenly_spaced_rows(len(table), _MOST_ROWS)]
    y, found = y[table.index], []
    if not np.ptp(y):
        return None
    # Rounding to a step leaves errors of about 0.3 of that step.
    rounding = min(0.4 * np.diff(np.unique(y)).min() / y.std(), _COARSEST_ROUNDING)
    limit = np.hypot(_MOST_UNEXPLAINED, rounding)
    with np.errstate(all="ignore"):
        for form, target, terms in _forms({c: table[c].to_numpy() for c in table}, y):
            used, unexplained = _sparse_sum(target, terms, limit)
            if used:
                found.append(Formula(tuple(c for c in columns if c in used), form, unexplained))
    best = min((formula.unexplained for formula in found), default=0)
    close = [formula for formula in found if formula.unexplained <= _ABOUT_AS_GOOD * best]
    return min(close, key=lambda formula: len(formula.names), default=None)


def _forms(columns: dict[str, Array], y: Array) -> Iterator[tuple[str, Array, Terms]]:
    """Each kind of formula, as a function of y that is a weighted sum of some of the terms."""
    plain: Terms = [({name}, values) for name, values in columns.items()]
    logarithms = [(names, np.log(np.abs(values))) for names, values in plain]
    reciprocals = [(names, 1 / values) for names, values in plain]
    squares = [(names, values**2) for names, values in plain]
    yield "a product of their powers", np.log(np.abs(y)), logarithms
    yield "a weighted sum of them", y, plain
    yield "a sum of their squares", y**2, squares
    for target in (y, np.log(np.abs(y)), 1 / y):
        for terms in (plain, logarithms, reciprocals, plain + logarithms + reciprocals):
            yield "a formula of them", target, terms
    for factor_name, factor in plain + reciprocals:
        products = [(names | factor_name, values * factor) for names, values in plain]
        yield "a formula of them", y, [*plain, *products, (factor_name, factor)]


def _sparse_sum(target: Array, terms: Terms, limit: float) -> tuple[set[str], float]:
    """The columns in the few terms that add up to the target, if any do, and what they leave."""
    rows = np.isfinite(target)
    terms = [(n, v[rows]) for n, v in terms if np.isfinite(v[rows]).all() and len(set(v[rows])) > 1]
    target = target[rows]
    if not terms or len(target) < _FEWEST_ROWS or not _quartile_spread(target):
        return set(), np.inf
    design = np.transpose([values for _, values in terms])
    design = np.nan_to_num((design - design.mean(axis=0)) / design.std(axis=0))
    chosen = _greedy_terms(design, target, min(_MOST_TERMS, len(target) // 2))
    kept = _without_typos(design[:, chosen], target)
    design, target = design[kept], target[kept]
    # A few huge values would make any fit to them look exact.
    spread = min(target.std(), _quartile_spread(target))

    def left_by(some: list[int]) -> float:
        residuals = _residuals(design[:, some], target)[0]
        share = np.sqrt(residuals @ residuals / (len(target) - len(some) - 1)) / spread
        return max(float(share), 1e-9)

    if not left_by(chosen) <= limit:
        return set(), np.inf
    while len(chosen) > 1:
        fewer = min(([i for i in chosen if i != out] for out in chosen), key=left_by)
        by_chance = (len(terms) / _CHANCE) ** (1 / (len(target) - len(chosen) - 1))
        if left_by(fewer) > min(max(_WORSE_WITHOUT, by_chance) * left_by(chosen), limit):
            break
        chosen = fewer
    left = left_by(chosen)
    chance = len(terms) ** len(chosen) * left ** (len(target) - len(chosen) - 1)
    return {name for i in chosen for name in terms[i][0] if chance < _CHANCE}, left


def _greedy_terms(design: Array, target: Array, count: int) -> list[int]:
    """Forward selection: each term is the one that adds most to those before it."""
    chosen: list[int] = []
    while len(chosen) < count:
        norms = np.linalg.norm(design, axis=0)
        if norms.max() < 1e-6:
            break
        chosen.append(int(np.argmax(np.where(norms < 1e-6, -1, np.abs(target @ design) / norms))))
        direction = design[:, chosen[-1]] / norms[chosen[-1]]
        design = design - np.outer(direction, direction @ design)
    return chosen


def _without_typos(design: Array, target: Array) -> np.ndarray:
    """Rows are dropped one by one, while one stands far out from the fit to the rest."""
    rows = np.arange(len(target))
    for _ in range(len(target) // _ROWS_PER_TYPO):
        residuals, leverages = _residuals(design[rows], target[rows])
        gains = residuals**2 / np.maximum(1 - leverages, 1e-12)
        if gains.max() < 8 * gains.mean():
            break
        rows = np.delete(rows, gains.argmax())
    return rows


def _residuals(design: Array, target: Array) -> tuple[Array, Array]:
    """Those of least squares with an intercept, and each row's leverage."""
    basis = np.linalg.qr(np.column_stack([np.ones(len(target)), design]))[0]
    return target - basis @ (target @ basis), np.sum(basis**2, axis=1)


def _quartile_spread(values: Array) -> float:
    """The standard deviation of a normal law with these quartiles."""
    return float(np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349)
