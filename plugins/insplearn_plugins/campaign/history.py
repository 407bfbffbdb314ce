"""The experiments so far, from a sheet or a DataFrame."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from insplearn import Assumption, InputError
from insplearn.data import Array, AssumptionKind
from insplearn.runtime import choose, listing
from insplearn.sheets import (
    Column,
    Table,
    convert,
    is_blank,
    is_same_unit,
    read_series,
    read_table,
    split_title,
    summary_rows,
)
from insplearn_plugins.campaign.conditions import Condition, label_key
from insplearn_plugins.campaign.sampling import check_target_name
from insplearn_plugins.campaign.space import Space

if TYPE_CHECKING:
    import pandas as pd

SheetLike: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

MAX_ROWS = 5000
MIN_RESULTS = 3
_MAX_SIZE = 1e100
_SLACK = 1e-3
# Between hours and minutes, fractions and percents, and the two readings of 1.500.
_USUAL_FACTORS = (60, 1 / 60, 100, 1 / 100, 1000, 1 / 1000)


@dataclass
class History:
    """`y` is NaN without a result. `estimates` are predictions from spectra, with 90% bounds.

    `positions` count the rows of the sheet or DataFrame from 0, and `places` name them for people.
    """

    target: str
    rows: Array
    y: Array
    estimates: Array
    positions: NDArray[np.intp]
    places: list[str]
    assumptions: list[Assumption] = field(default_factory=list)

    @property
    def is_measured(self) -> NDArray[np.bool_]:
        return np.isfinite(self.y)

    @property
    def can_be_modelled(self) -> bool:
        results = self.y[self.is_measured]
        return len(results) >= MIN_RESULTS and bool(np.ptp(results) > 0)


class Columns(Protocol):
    where: str
    names: list[str]
    places: list[str]
    assumptions: list[Assumption]

    def texts(self, column: int) -> list[str]: ...
    def column(self, column: int) -> Column: ...
    def state_unit(self, column: int, unit: str) -> None: ...


class SheetColumns:
    def __init__(
        self, path: Path, worksheet: str | None = None, decimal: str | None = None
    ) -> None:
        self.table: Table = read_table(path, empty_ok=True, worksheet=worksheet, decimal=decimal)
        self.where, self.names = str(path), self.table.names
        self.places = [f"row {number}" for number in self.table.row_numbers]
        self.assumptions = self.table.assumptions

    def texts(self, column: int) -> list[str]:
        return self.table.texts(column)

    def column(self, column: int) -> Column:
        return self.table.column(column)

    def state_unit(self, column: int, unit: str) -> None:
        self.table.state_unit(column, unit)


class FrameColumns:
    def __init__(self, frame: "pd.DataFrame", where: str = "The table") -> None:
        self.frame, self.where, self.names = frame, where, [str(name) for name in frame.columns]
        self.places = [f'row "{label}"' for label in frame.index]
        self.assumptions: list[Assumption] = list(vars(frame).get("assumptions", ()))
        known = vars(frame).get("provenance", {}).get("units", {})
        self.stated_units = [known.get(name) or split_title(name)[1] for name in self.names]
        self._said: dict[int, list[Assumption]] = {}

    def texts(self, column: int) -> list[str]:
        cells = self.frame.iloc[:, column]
        return [
            "" if is_empty else f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()
            for cell, is_empty in zip(cells, cells.isna(), strict=True)
        ]

    def column(self, column: int) -> Column:
        read = read_series(self.frame.iloc[:, column], self.where, self.stated_units[column])
        outdated, self._said[column] = self._said.get(column, []), read.assumptions
        self.assumptions = [a for a in self.assumptions if a not in outdated] + read.assumptions
        return read

    def state_unit(self, column: int, unit: str) -> None:
        self.stated_units[column] = unit

    def summaries(self) -> list[int]:
        """The rows that sum up the others. A sheet has lost its own on being read."""
        from insplearn.data import channels_of

        spectral = set(map(str, channels_of(self.frame)))
        plain = [column for column, name in enumerate(self.names) if name not in spectral]
        rows = list(zip(*map(self.texts, plain), strict=True))
        return list(summary_rows([self.names[column] for column in plain], rows))


def columns_of(sheet: SheetLike, worksheet: str | None, decimal: str | None) -> Columns:
    if isinstance(sheet, str | os.PathLike):
        return SheetColumns(Path(sheet), worksheet, decimal)
    return FrameColumns(sheet)


def column_named(columns: Columns, name: str) -> int:
    """The column of that name, or else the one whose title only adds a unit to it."""
    titles = [title.removeprefix("'") for title in columns.names]
    try:
        return titles.index(choose(name, titles, "column"))
    except InputError as error:
        bare = [label_key(split_title(title)[0]) for title in titles]
        if bare.count(label_key(name)) == 1:
            return bare.index(label_key(name))
        raise InputError(f"{columns.where}: {error}") from None


def settle_units(columns: Columns, space: Space) -> None:
    """Where only its cells give a condition units, and several, the space's limits pick one."""
    for condition in (each for each in space.conditions if not each.labels):
        column = column_named(columns, condition.name)
        read = columns.column(column)
        if read.is_unit_stated or not read.unit or len(read.units) < 2:
            continue
        values, fits = numbers_of(columns, condition.name), {}
        for unit in sorted(read.units, key=lambda unit: unit != read.unit):
            numbers = convert(values, read.unit, unit)
            inside = numbers[(numbers >= condition.low) & (numbers <= condition.high)]
            fits[unit] = (len(inside), np.ptp(inside) if len(inside) else 0)
        if not is_same_unit(best := max(fits, key=lambda unit: fits[unit]), read.unit):
            columns.state_unit(column, best)


def read_history(columns: Columns, space: Space, target: str) -> History:
    """Rows outside the space's limits count too, unless a whole column seems on another scale."""
    check_target_name(space, target)
    if len(columns.places) > MAX_ROWS:
        raise InputError(f"{columns.where} has over {MAX_ROWS:,} rows, which is the limit.")
    settle_units(columns, space)
    rows = condition_rows(columns, space)
    y = numbers_of(columns, target, "Leave the cell empty if there is no result")
    if isinstance(columns, FrameColumns):
        rows[columns.summaries()] = np.nan
    is_empty, is_unknown = np.isnan(rows), np.isinf(rows).any(axis=1)
    for row, column in np.argwhere(is_empty & ~is_empty.all(axis=1, keepdims=True)):
        place = f"{columns.where}, {columns.places[row]}"
        raise InputError(f'{place}: the condition "{space.names[column]}" is empty. Fill it in.')
    kept = np.flatnonzero(np.isfinite(rows).all(axis=1))
    if is_unknown.any() and not len(kept):
        column = np.argwhere(np.isinf(rows))[0, 1]
        found = set(columns.texts(column_named(columns, space.names[column])))
        raise InputError(
            f'{columns.where}: "{space.names[column]}" holds {listing(sorted(found))}, but the '
            f"space allows {listing(space.conditions[column].labels)}. Spell them alike."
        )
    for condition, values in zip(space.conditions, rows[kept].T, strict=True):
        _check_scale(columns, condition, values)
    places = np.array(columns.places, dtype=object)
    remarks: list[tuple[AssumptionKind, str, Any]] = [
        ("left-out", "Left out, with a category that the space lacks", places[is_unknown]),
        (
            "left-out",
            "Left out, as a summary or a result without conditions",
            places[is_empty.all(axis=1) & ~np.isnan(y)],
        ),
        (
            "fault",
            "Outside the space, but learned from",
            places[kept][_is_outside(space, rows[kept])],
        ),
    ]
    assumptions = columns.assumptions + [
        Assumption(kind, f"{why}: {listing(which, 6)}.")
        for kind, why, which in remarks
        if len(which)
    ]
    estimates = np.full((3, len(kept)), np.nan)
    return History(target, rows[kept], y[kept], estimates, kept, list(places[kept]), assumptions)


def condition_rows(columns: Columns, space: Space) -> Array:
    """NaN stands for an empty cell, and infinity for a category that the space lacks."""
    return np.column_stack([_levels_of(columns, condition) for condition in space.conditions])


def numbers_of(columns: Columns, name: str, remedy: str = "Correct it") -> Array:
    read = columns.column(column_named(columns, name))
    read.check()
    values = read.values
    for place, value in zip(columns.places, values, strict=True):
        is_text = isinstance(value, str)
        if not is_blank(value) if isinstance(value, str) else abs(value) > _MAX_SIZE:
            cause = "not a number" if is_text else "too large"
            raise InputError(
                f'{columns.where}, {place}: "{name}" is "{value}", which is {cause}.\n{remedy}.'
            )
    return np.array([math.nan if isinstance(value, str) else value for value in values])


def _levels_of(columns: Columns, condition: Condition) -> Array:
    if condition.labels:
        known: dict[str, Any] = {label_key(label): k for k, label in enumerate(condition.labels)}
        texts = columns.texts(column_named(columns, condition.name))
        return np.array([known.get(label_key(t), np.inf) if t else np.nan for t in texts], float)
    values = numbers_of(columns, condition.name)
    # A spreadsheet's 0.30000000000000004 is the level 0.3.
    nearest = condition.nearest(values)
    return np.where(np.isclose(values, nearest, rtol=1e-12, atol=0), nearest, values)


def _check_scale(columns: Columns, condition: Condition, values: Array) -> None:
    """Stop if most rows miss the limits, and all would fit them in another unit."""
    if not len(values):
        return
    slack = _SLACK * (condition.high - condition.low)
    low, high = condition.low - slack, condition.high + slack
    inside, *rescaled = (
        np.mean((low <= factor * values) & (factor * values <= high))
        for factor in (1, *_USUAL_FACTORS)
    )
    if inside < 0.5 and max(rescaled) == 1:
        unit = columns.column(column_named(columns, condition.name)).unit
        raise InputError(
            f'{columns.where}: "{condition.name}" runs from {values.min():g} to {values.max():g}'
            f"{f' {unit}' if unit else ''}, but the space allows {condition.low:g} to "
            f"{condition.high:g}. Write both in one unit, or name the decimal mark with --decimal. "
            "If both are right, widen the limits to take in these rows."
        )


def _is_outside(space: Space, rows: Array) -> NDArray[np.bool_]:
    lows, highs = np.array([(each.low, each.high) for each in space.conditions]).T
    slack = _SLACK * (highs - lows)
    is_outside = ((rows < lows - slack) | (rows > highs + slack)).any(axis=1)
    for mixture in space.mixtures:
        is_outside |= np.abs(rows[:, mixture.columns].sum(axis=1) / mixture.total - 1) > 0.02
    return is_outside
