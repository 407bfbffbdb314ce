"""The table in a CSV or Excel file as people save it: its header, its rows and its numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from insplearn.data.assumptions import Assumption
from insplearn.runtime.errors import InputError, choose, listing
from insplearn.sheets.cells import ROWS_SAMPLED, Cells, check_cell_count
from insplearn.sheets.columns import Column, read_column
from insplearn.sheets.measures import MAX_UNIT_LENGTH, is_unit, split_title
from insplearn.sheets.notation import (
    DoubtError,
    Notation,
    decimal_mark,
    decimal_marks,
    has_two_readings,
    is_blank,
    is_number,
    plain_block,
)
from insplearn.sheets.opening import read_cells
from insplearn.sheets.summaries import summary_rows

_WORD = re.compile(r"[\w%°]")
_NO_UNIT = re.compile(r"(?i)[-–—/]*|n/?a|none|text|id|name|#")
_UNITS_LABEL = re.compile(r"(?i)(units?|einheit(en)?|unités?|unidad(es)?):?")
_NO_SAMPLES = re.compile(
    r"(?i)(notes?|settings?|read ?me|info(rmation)?|legend|about|instructions?|parameters?|key"
    r"|config(uration)?|meta ?data|methods?|protocol|comments?|summary|notizen|einstellungen)"
)

_Body = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """A header, and the rows below it, each as long as the header.

    `header_row` and `positions` (of the columns, from 0) say where it lies in its file. `units`
    are those of a row of units, by column. `assumptions` grow as columns are read.
    """

    cells: Cells
    header: list[str]
    rows: list[list[str]]
    row_numbers: list[int]
    header_row: int = 0
    positions: Sequence[int] = ()
    decimal: str | None = None
    units: dict[int, str] = field(default_factory=dict)
    assumptions: list[Assumption] = field(default_factory=list)
    _columns: dict[int, Column] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def names(self) -> list[str]:
        """The header, with empty and repeated titles told apart by their column's number."""
        uses = Counter(self.header)
        return [
            title if title and uses[title] == 1 else f"{title} (column {number})".lstrip()
            for number, title in enumerate(self.header, 1)
        ]

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def column(self, column: int) -> Column:
        """The one reading of a column."""
        if column not in self._columns:
            unit = self.units.get(column) or split_title(self.header[column])[1]
            texts, name, where = self.texts(column), self.names[column], str(self.cells.path)
            self._columns[column] = read_column(texts, name, where, unit, self._notation)
            self.assumptions.extend(self._columns[column].assumptions)
        return self._columns[column]

    def values(self, column: int) -> list[float | str]:
        """A column's numbers as floats in one unit, its empty cells as NaN, and the rest as text.

        If it has two readings, its cells are `UnclearCell`s, which stop whatever uses them.
        """
        return list(self.column(column).values)

    def unit(self, column: int) -> str | None:
        """The unit of `values`: that of a row of units, the title, or else most of the cells."""
        return self.column(column).unit

    def state_unit(self, column: int, unit: str) -> None:
        """Read this column in `unit` from now on, as if its title said so."""
        self.units[column] = unit
        for outdated in self._columns.pop(column, Column([])).assumptions:
            self.assumptions.remove(outdated)

    def numbers(self, texts: Sequence[str], place: str) -> list[float | None]:
        """Cells that belong together as numbers, with `None` for those that are not.

        Whether "1,500" is 1.5 or 1500 is settled by these cells, or else by the whole table.
        """
        try:
            numbers, _, remark = self._notation.read(texts)
        except DoubtError as doubt:
            raise InputError(f"{self.cells.path}, {place}: {doubt}") from None
        if remark:
            self.assumptions.append(Assumption("number", f"In {place}, {remark}.", (), "--decimal"))
        return numbers

    def matrix(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """These columns of every row, under one reading, with NaN for empty cells."""
        shape, run = (len(self.rows), len(columns)), range(columns[0], columns[0] + len(columns))
        is_run = list(columns) == list(run)
        pick = itemgetter(slice(run.start, run.stop)) if is_run else itemgetter(*columns)
        rows = list(map(pick, self.rows))
        with suppress(ValueError):
            return plain_block(rows)[0].reshape(shape)
        texts = list(chain.from_iterable(rows))
        place = f'the columns "{self.header[columns[0]]}" to "{self.header[columns[-1]]}"'
        numbers = self.numbers(texts, place)
        for at, number in enumerate(numbers):
            if number is None and not is_blank(texts[at]):
                row, column = divmod(at, len(columns))
                raise InputError(
                    f"{self.cells.path}, row {self.row_numbers[row]}: the cell under "
                    f'"{self.header[columns[column]]}" is "{texts[at]}", which is not a number. '
                    "Correct it, or leave it empty."
                )
        return np.array(numbers, dtype=float).reshape(shape)

    def written(self, column: int, number: float) -> str:
        """A number in `unit` as this column would hold it: with its decimal mark, and any unit."""
        read = self.column(column)
        text = f"{number:.15g}".replace(".", read.mark or self._notation.usual_mark)
        if has_two_readings(text) and ("," in text or decimal_marks(self.texts(column)) != {"."}):
            text += "0"  # 1,234 could be taken for a thousand and more; 1,2340 cannot.
        return text + read.suffix

    @cached_property
    def _notation(self) -> Notation:
        cells = (text for row in self.rows[:1000] for text in row[:100])
        return Notation(self.decimal, cells, self.cells.separator)


def read_table(
    path: Path, *, empty_ok: bool = False, worksheet: str | None = None, decimal: str | None = None
) -> Table:
    """The table in a file, below any title, and without its row of units and its summary rows.

    `worksheet` names a workbook's tab. `decimal` is the mark of numbers that do not show theirs.
    """
    cells, assumptions = _chosen_sheet(read_cells(path), worksheet)
    start = _header_position(cells)
    header = cells.rows[start]
    body = [
        (number, row)
        for number, row in zip(cells.row_numbers[start:], cells.rows[start:], strict=True)
        if row != header and any(map(_WORD.search, row))  # Not a rule of dashes.
    ]
    if cells.separator:
        _check_row_lengths(cells, len(header), body)
    width = max([len(header), *(len(row) for _, row in body)])
    check_cell_count(path, width * len(body))
    rows = [header, *(row for _, row in body)]
    header, *rows = [row + [""] * (width - len(row)) if len(row) < width else row for row in rows]
    used = [i for i in range(width) if header[i] or any(row[i] for row in rows)]
    if len(used) < width:
        header, *rows = [[row[i] for i in used] for row in [header, *rows]]
    body = [(number, row) for (number, _), row in zip(body, rows, strict=True)]
    units = _units_in(header, rows[0], rows[1:ROWS_SAMPLED]) if rows else {}
    if units:
        assumptions.append(Assumption("unit", f"Row {body[0][0]} was read as the columns' units."))
        body = [(number, row) for number, row in body if row != rows[0]]
    if summaries := summary_rows(header, [row for _, row in body]):
        places = (f"row {body[at][0]} ({label or 'no label'})" for at, label in summaries.items())
        message = f"Left out, as a summary of other rows: {listing(places)}."
        assumptions.append(Assumption("left-out", message))
        body = [entry for at, entry in enumerate(body) if at not in summaries]
    if not body and not empty_ok:
        raise InputError(f"{path} has no rows below its header.")
    for remark, addresses in cells.formula_remarks.items():
        assumptions.append(Assumption("number", remark.format(listing(addresses, 6))))
    return Table(
        cells,
        [" ".join(title.split()) for title in header],
        [row for _, row in body],
        [number for number, _ in body],
        cells.row_numbers[start],
        used,
        decimal_mark(decimal),
        units,
        assumptions,
    )


def _chosen_sheet(sheets: list[Cells], wanted: str | None) -> tuple[Cells, list[Assumption]]:
    """The first tab with a table of samples. Among tabs with the same columns, the active one."""
    path, names = sheets[0].path, [sheet.worksheet or "" for sheet in sheets]
    if wanted is not None:
        if sheets[0].worksheet is None:
            raise InputError(f"{path} is not a workbook, so it has no tabs. Leave out --worksheet.")
        try:
            return sheets[names.index(choose(wanted, names, "worksheet"))], []
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    if len(sheets) == 1:
        return sheets[0], []
    tables = [s for s in sheets if sum(_filled(row) > 1 for row in s.rows) > 1] or sheets[:1]
    tables = [sheet for sheet in tables if not _holds_notes(sheet)] or tables[:1]
    if len(tables) == 1:
        return tables[0], []
    titles = [{title.casefold() for title in s.rows[_header_position(s)] if title} for s in tables]
    rivals = [
        sheet
        for sheet, own in zip(tables, titles, strict=True)
        if own == titles[0] or len(own & titles[0]) >= max(2, min(len(own), len(titles[0])) / 2)
    ]
    chosen = next((sheet for sheet in rivals if sheet.is_active or len(rivals) == 1), None)
    if chosen is None:
        tabs = listing(f'"{sheet.worksheet}"' for sheet in rivals)
        raise InputError(f"{path}: the tabs {tabs} hold like tables. Choose one with --worksheet.")
    others = listing(f'"{sheet.worksheet}"' for sheet in tables if sheet is not chosen)
    message = (
        f'The {"active" if chosen.is_active else "first"} tab, "{chosen.worksheet}", was read, '
        f"and not {others}. Choose another with --worksheet."
    )
    return chosen, [Assumption("reading", message, option="--worksheet")]


def _holds_notes(sheet: Cells) -> bool:
    """Whether a tab is named as notes or settings, or is a list of keys and assorted values."""
    if _NO_SAMPLES.fullmatch(sheet.worksheet or ""):
        return True
    header, *rows = sheet.rows[_header_position(sheet) : ROWS_SAMPLED]
    if any(title.casefold() in ("parameter", "setting", "key") for title in header[:2]):
        return True
    cells = [cell for row in rows for cell in row if cell]
    return _filled(header) <= 2 and sum(any(map(str.isdigit, c)) for c in cells) < len(cells) / 3


def _units_in(header: list[str], row: list[str], below: list[list[str]]) -> dict[int, str]:
    """The units by column, if `row` has units over numbers and nothing over names."""
    units, is_titled = {}, False
    for column, cell in enumerate(row):
        text = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]") else cell
        is_titled |= bool(_UNITS_LABEL.fullmatch(text))
        if cell == header[column] or _NO_UNIT.fullmatch(text) or _UNITS_LABEL.fullmatch(text):
            continue
        if is_number(cell) or len(text) > MAX_UNIT_LENGTH:
            return {}
        under = [other[column] for other in below if column < len(other) and other[column]]
        is_over_numbers = 2 * sum(bool(re.match(r"[+−<>.,-]?\d", c)) for c in under) >= len(under)
        if not (is_over_numbers and (is_unit(text) or not text[0].isdigit())):
            return {}
        is_titled |= text != cell
        units[column] = text
    known = sum(map(is_unit, units.values()))
    return units if is_titled or 2 * known >= len(units) else {}


def _filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def _header_position(cells: Cells) -> int:
    """The first row that spans most of the table, unless a better header follows it at once."""
    rows = cells.rows[:ROWS_SAMPLED]
    widths = [_filled(row) for row in rows]
    position = next(i for i, width in enumerate(widths) if 2 * width > max(widths))
    for below in range(position + 1, min(position + 12, len(rows) - 1)):
        if any(map(is_number, rows[below])):
            if widths[below] == max(widths):
                break
            continue
        if len(rows[below]) <= len(rows[position]) and _units_in(rows[position], rows[below], []):
            continue
        is_set_apart = cells.row_numbers[below] > cells.row_numbers[below - 1] + 1
        heads_numbers = any(map(is_number, rows[below + 1]))
        if widths[below] > widths[position] + (not rows[position][0]) or (
            widths[below] == widths[position] and is_set_apart and heads_numbers
        ):
            position = below
    return position


def _check_row_lengths(cells: Cells, width: int, body: _Body) -> None:
    """An unquoted separator within a cell moves the rest of its row into the wrong columns."""
    is_ragged = len({len(row) for _, row in body}) > 1
    for number, row in body:
        if len(row) <= width:
            continue
        may_be_split = cells.separator == "," and any(
            left.lstrip("-").isdigit() and right.isdigit() for left, right in pairwise(row)
        )
        if any(row[width:]) or (is_ragged and may_be_split):
            raise InputError(
                f"{cells.path}, row {number}: there are {len(row)} cells, but the header has "
                f'{width}. Put quotes around any cell with "{cells.separator}" in it, such as a '
                "number with a decimal comma, or give every column a title."
            )
