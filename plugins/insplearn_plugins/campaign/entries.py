"""Enters new experiments and results in a sheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from insplearn import Assumption, InputError
from insplearn.sheets import (
    Table,
    UnitError,
    convert,
    is_same_unit,
    parse_number,
    read_series,
    split_title,
)
from insplearn_plugins.campaign.conditions import label_key
from insplearn_plugins.campaign.history import (
    FrameColumns,
    SheetColumns,
    column_named,
    condition_rows,
    numbers_of,
    settle_units,
)
from insplearn_plugins.campaign.naming import next_names
from insplearn_plugins.campaign.space import RESULT_KEYS, Record, Space
from insplearn_plugins.campaign.writing import change_cells

if TYPE_CHECKING:
    import pandas as pd


def add_batch(
    sheet: SheetColumns, space: Space, target: str, batch: list[Record], folders: Sequence[Path]
) -> tuple[list[Record], list[Assumption]]:
    """Add rows of conditions. Returns their new names and batch numbers, where it has those.

    No name is that of a file in `folders`.
    """
    table, labels = sheet.table, [dict[str, Any]() for _ in batch]
    others, assumptions = _other_columns(sheet, space, target), list[Assumption]()
    if (column := _id_column(table, others)) is not None:
        names, assumptions = next_names(table.texts(column), len(batch), folders)
        for label, name in zip(labels, names, strict=True):
            label[sheet.names[column]] = name
    for column in others:
        texts = [text for text in table.texts(column) if text]
        if label_key(sheet.names[column]) == "batch" and all(map(str.isdecimal, texts)):
            for label in labels:
                label[sheet.names[column]] = max(map(int, texts), default=0) + 1
    changes = {
        number: {column_named(sheet, name): value for name, value in (label | record).items()}
        for number, (label, record) in enumerate(zip(labels, batch, strict=True), _free_row(table))
    }
    change_cells(table, changes)
    return labels, assumptions


def enter_results(
    sheet: SheetColumns,
    space: Space,
    target: str,
    results: "pd.DataFrame",
    folders: Sequence[Path],
    overwrite: bool,
) -> list[Assumption]:
    """Each result goes to the row with its name, else to a waiting one with its conditions."""
    table = sheet.table
    settle_units(sheet, space)
    spare = [key for key in RESULT_KEYS if key not in map(label_key, [*sheet.names])]
    given = FrameColumns(results.drop(columns=spare, errors="ignore"), "The results")
    destinations = [_destination(sheet, name) for name in given.names]
    remarks = _other_columns(sheet, space, target)
    id_column = _id_column(table, remarks)
    labelled = {id_column, *(column_named(sheet, c.name) for c in space.conditions if c.labels)}
    titles = [sheet.names[column].removeprefix("'") for column in destinations]
    frame = given.frame.set_axis(titles, axis=1)
    for source, column in enumerate(destinations):
        if column == column_named(sheet, target) or (column in remarks and column != id_column):
            _check_percents(sheet, column, given, source)
        if column not in labelled and (table.unit(column) or column not in remarks):
            frame.isetitem(source, _in_unit_of(sheet, column, given, source))
    told = FrameColumns(frame, given.where)
    numbers_of(told, target, "Give NaN if there is no result")
    ids = table.texts(id_column) if id_column is not None else []
    names = told.texts(destinations.index(id_column)) if id_column in destinations else None
    positions = _positions(sheet, space, target, told, ids, names or [""] * len(results))
    changes: dict[int, dict[int, str | float]] = {}
    for source, column in enumerate(destinations):
        is_text = column in labelled or bool(told.column(source).unit and not table.unit(column))
        old: Sequence[Any] = table.texts(column) if is_text else table.values(column)
        new: Sequence[Any] = told.texts(source) if is_text else told.column(source).values
        for position, value in zip(positions, new, strict=True):
            is_added = position >= len(old)
            before = "" if is_added else old[position]
            number = (
                _free_row(table) + position - len(old) if is_added else table.row_numbers[position]
            )
            if _is_missing(value) or _is_same(before, value):
                continue
            if not (_is_missing(before) or overwrite):
                raise InputError(
                    f'{sheet.where}, row {number}: "{sheet.names[column]}" is {before} already, '
                    f"not {value}. Nothing was changed. Pass overwrite=True to replace it."
                )
            changes.setdefault(number, {})[column] = value
    added = [changed for number, changed in changes.items() if number >= _free_row(table)]
    unnamed, assumptions = [row for row in added if id_column not in row], list[Assumption]()
    if id_column is not None and unnamed:
        fresh, assumptions = next_names(ids + (names or []), len(unnamed), folders)
        for changed, name in zip(unnamed, fresh, strict=True):
            changed[id_column] = name
    if changes:
        change_cells(table, changes)
    return sheet.assumptions + given.assumptions + assumptions


def _destination(sheet: SheetColumns, name: str) -> int:
    """The column for a key of the results, which may name another unit than the sheet does."""
    is_title = label_key(name) in map(label_key, sheet.names)
    return column_named(sheet, name if is_title else split_title(name)[0])


def _check_percents(sheet: SheetColumns, column: int, given: FrameColumns, source: int) -> None:
    """A plain 0.62 among cells such as 45% may well mean 62%."""
    import pandas as pd

    own = sheet.column(column)
    if not any(is_same_unit(unit, "%") for unit in own.units) or given.stated_units[source]:
        return
    known = [f"{value:.15g}%" for value in own.values if isinstance(value, float) and value > 0]
    for text in filter(parse_number, given.texts(source)):
        if known and isinstance(read_series(pd.Series([text, *known]), "", "%").values[0], str):
            raise InputError(
                f'{sheet.where}: "{sheet.names[column]}" is in percent, so {text} could be {text}% '
                f'or {100 * float(text):g}%. Nothing was changed. Give it with its sign, as "62%".'
            )


def _in_unit_of(
    sheet: SheetColumns, column: int, given: FrameColumns, source: int
) -> list[float | str]:
    """One column of the results, with its numbers in the unit of the sheet's `column`."""
    unit, name = sheet.table.unit(column), sheet.names[column].removeprefix("'")
    if unit and not given.stated_units[source]:
        given.state_unit(source, unit)
    read = given.column(source)
    read.check()
    if not read.unit or (unit and is_same_unit(read.unit, unit)):
        return read.values
    if unit:
        try:
            values = convert(numbers_of(given, given.names[source]), read.unit, unit)
        except UnitError as error:
            raise InputError(f'The results, "{name}": {error}. Give it in {unit}.') from error
        message = f'"{name}" was converted from {read.unit} to {unit}, as the sheet has it.'
        given.assumptions.append(Assumption("unit", message))
        return list(values.tolist())
    if any(isinstance(value, float) and value == value for value in sheet.table.values(column)):
        raise InputError(
            f'{sheet.where}: "{name}" states no unit, but the results are in {read.unit}. Give '
            f'plain numbers, or add its unit to the title, as in "{name} ({read.unit})".'
        )
    return [v if isinstance(v, str) or v != v else f"{v:.15g} {read.unit}" for v in read.values]


def _positions(
    sheet: SheetColumns,
    space: Space,
    target: str,
    told: FrameColumns,
    ids: list[str],
    names: list[str],
) -> list[int]:
    """The table's row for each result. Those past its end are new."""
    given = {label_key(name) for title in told.names for name in (title, split_title(title)[0])}
    has_conditions = all(label_key(name) in given for name in space.names)
    wanted = condition_rows(told, space) if has_conditions else np.full((len(names), 1), np.nan)
    present, is_waiting = condition_rows(sheet, space), np.isnan(numbers_of(sheet, target))
    keys = np.array([label_key(name) for name in ids], dtype=object)
    is_free, positions = np.ones(len(present), dtype=bool), [0] * len(names)
    end = len(present)
    for k in sorted(range(len(names)), key=lambda k: not names[k]):
        matches = np.flatnonzero(keys == label_key(names[k])) if names[k] else np.array([], int)
        if len(matches) > 1:
            matches = matches[np.argsort(~is_waiting[matches], kind="stable")]
        if (len(matches) and not is_free[matches].any()) or (
            names[k] and not len(matches) and names.count(names[k]) > 1
        ):
            raise InputError(f'The results name "{names[k]}" more often than the sheet does.')
        if not len(matches):
            if not np.isfinite(wanted[k]).all():
                who = f'has no sample "{names[k]}"' if names[k] else "has no row for a result"
                raise InputError(
                    f"{sheet.where} {who}. Give its name as the sheet has it, or else a value "
                    f"that the space knows for each of {', '.join(space.names)}."
                )
            is_unnamed = keys == "" if names[k] else True
            matches = np.flatnonzero((present == wanted[k]).all(axis=1) & is_waiting & is_unnamed)
        if len(matches := matches[is_free[matches]]):
            positions[k], is_free[matches[0]] = matches[0], False
        else:
            positions[k], end = end, end + 1
    return positions


def _other_columns(sheet: SheetColumns, space: Space, target: str) -> list[int]:
    used = {column_named(sheet, name) for name in [*space.names, target]}
    return [column for column in range(len(sheet.names)) if column not in used]


def _id_column(table: Table, candidates: list[int]) -> int | None:
    """Only a title marks it, so that no name is ever written into a column of remarks."""
    from insplearn_plugins.lab_data.samples import is_id_title

    titled = [column for column in candidates if is_id_title(table.header[column])]
    return max(titled, key=lambda column: len(set(table.texts(column))), default=None)


def _free_row(table: Table) -> int:
    return table.cells.row_numbers[-1] + 1


def _is_missing(value: object) -> bool:
    return value == "" or value != value


def _is_same(old: str | float, new: str | float) -> bool:
    if isinstance(old, str) or isinstance(new, str):
        return label_key(str(old)) == label_key(str(new))
    return bool(np.isclose(old, new, rtol=1e-12, atol=0))
