"""CSV and Excel files as people save them: their cells, their header, and their numbers."""

import csv
import datetime
import io
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any
from unicodedata import normalize

from insplearn.errors import InputError

__all__ = [
    "TABLE_SUFFIXES",
    "Cells",
    "Table",
    "decimal_marks",
    "is_blank",
    "is_summary_label",
    "parse_number",
    "read_cells",
    "read_table",
]

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_OLD_WORKBOOK_SUFFIXES = (".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES, *_OLD_WORKBOOK_SUFFIXES)

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
_SEPARATORS = "\t;,|"
_ROWS_SAMPLED = 60
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_SUMMARY_LABELS = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "median"})
_NUMBER_WITH = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in (".,", ",.")
}
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]*)?")
_UNIT = re.compile(r"(?<=\d )[^\d\s.,+-][^\s]*$|(?<=\d)[^\d\s.,+-]+$")
_TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’．－０１２３４５６７８９", "--   '.-0123456789")


class _StoredNumber(str):
    """The text of a number that a workbook holds as a number, so that its point is certain."""


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or holds what a program writes for a missing number."""
    return text.casefold() in _BLANKS


def is_summary_label(text: str) -> bool:
    """Whether a row that starts with this cell sums up the others."""
    return text.casefold().rstrip(":. ") in _SUMMARY_LABELS


def parse_number(text: str, decimal: str = ".") -> float | None:
    """A finite number with this decimal mark, and perhaps thousands separators. Else `None`."""
    if decimal == "." and _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    plain = text if text.isascii() else text.translate(_TYPOGRAPHY)
    if not _NUMBER_WITH[decimal].fullmatch(plain):
        return None
    digits = plain.replace("," if decimal == "." else ".", "").replace(" ", "").replace("'", "")
    value = float(digits.replace(",", "."))
    return value if math.isfinite(value) else None


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove. "1,5" proves the comma; "1,500" proves nothing."""
    marks: set[str] = set()
    for text in texts:
        if "," in text or ("." in text and "." not in marks and type(text) is str):
            valid = [mark for mark in ".," if parse_number(text, mark) is not None]
            if len(valid) == 1:
                marks.update(valid)
    return marks


@dataclass(frozen=True)
class Cells:
    """The rows of a text file or worksheet that are not empty, as text without outer spaces.

    `row_numbers` are those that a spreadsheet shows. A workbook has a `worksheet`, and a text
    file a `separator` and an `encoding`.
    """

    path: Path
    rows: list[list[str]]
    row_numbers: list[int]
    separator: str | None = None
    encoding: str | None = None
    worksheet: str | None = None


@dataclass(frozen=True)
class Table:
    """A header, and the rows below it, each as long as the header.

    `header_row` and `positions` (of the columns, from 0) say where it lies in its file.
    """

    cells: Cells
    header: list[str]
    rows: list[list[str]]
    row_numbers: list[int]
    header_row: int = 0
    positions: Sequence[int] = ()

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

    def values(self, column: int) -> list[float | str]:
        """A column's numbers as floats, its empty cells as NaN, and its other cells as text.

        A unit that follows every number, as in "30 °C" or "45%", is dropped.
        """
        texts = _without_shared_unit(self.texts(column))
        numbers = self.numbers(texts, f'column "{self.names[column]}"')
        cells = list(zip(texts, numbers, strict=True))
        # "Na" and "null" can be categories, so they count as empty only among numbers.
        is_numeric = all(number is not None or is_blank(text) for text, number in cells)
        return [
            number if number is not None else math.nan if is_numeric or not text else text
            for text, number in cells
        ]

    def numbers(self, texts: Sequence[str], place: str) -> list[float | None]:
        """Cells that belong together as numbers, with `None` for those that are not.

        Whether "1,500" is 1.5 or 1500 is settled by these cells, or else by the whole table.
        """
        marks = decimal_marks(texts) or self._likely_marks(texts)
        numbers = []
        for text in texts:
            number = parse_number(text)
            if "," in text or ("." in text and "." not in marks and type(text) is str):
                with_comma = parse_number(text, ",")
                if number is not None and with_comma is not None and not marks:
                    low, high = sorted([number, with_comma], key=abs)
                    raise InputError(
                        f'{self.cells.path}, {place}: "{text}" could be {low:g} or {high:g}. Use '
                        "one decimal mark in the whole file, and no thousands separator."
                    )
                if number is None or (with_comma is not None and "," in marks):
                    number = with_comma
            numbers.append(number)
        return numbers

    def written(self, column: int, number: float) -> str:
        """A number as this column would hold it: with its decimal mark, and any unit."""
        texts = self.texts(column)
        bare = _without_shared_unit(texts)
        marks = decimal_marks(bare) or self._decimal_marks or self._likely_marks(bare)
        is_comma = marks == {","} or (not marks and self.cells.separator == ";")
        text = f"{number:.15g}".replace(".", "," if is_comma else ".")
        if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text) and (is_comma or len(marks) > 1):
            text += "0"  # 1,234 could be taken for a thousand and more; 1,2340 cannot.
        return text + next((t[len(b) :] for t, b in zip(texts, bare, strict=True) if t), "")

    def _likely_marks(self, texts: Sequence[str]) -> set[str]:
        """The decimal marks of cells that prove none themselves; none if that is in doubt."""
        typed = [text for text in texts if type(text) is str and _is_number(text)]
        used = {mark for mark in ".," if any(mark in text for text in typed)}
        if not self._decimal_marks:
            return used if self.cells.separator == ";" else set() if "," in used else {"."}
        # Grouped thousands come with smaller numbers. Without any, the marks may just be mixed.
        has_small = any(text.lstrip("-").isdigit() and len(text) <= 3 for text in texts)
        return self._decimal_marks if has_small or used <= self._decimal_marks else set()

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(text for row in self.rows[:1000] for text in row[:100])


def read_cells(path: Path) -> list[Cells]:
    """The cells of a text file, or of each visible worksheet that has any."""
    suffix = path.suffix.lower()
    if suffix in _OLD_WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: {suffix} workbooks are not read. Save it as .xlsx or CSV.")
    _check_size(path, path.stat().st_size)
    found = _worksheets(path) if suffix in _WORKBOOK_SUFFIXES else [_delimited(path)]
    filled = [cells for cells in found if cells.rows]
    if not filled:
        raise InputError(f"{path} is empty.")
    return filled


def read_table(path: Path, *, empty_ok: bool = False) -> Table:
    """The table in a file, below any title. In a workbook it is on the first sheet with one."""
    sheets = read_cells(path)
    cells = next((s for s in sheets if sum(_filled(row) > 1 for row in s.rows) > 1), sheets[0])
    start = _header_position(cells)
    header = cells.rows[start]
    body = [
        (number, row)
        for number, row in zip(cells.row_numbers[start:], cells.rows[start:], strict=True)
        if row != header
    ]
    if not body and not empty_ok:
        raise InputError(f"{path} has no rows below its header.")
    if cells.separator:
        _check_row_lengths(cells, len(header), body)
    width = max([len(header), *(len(row) for _, row in body)])
    _check_cell_count(path, width * len(body))
    header, *rows = [row + [""] * (width - len(row)) for row in [header, *(r for _, r in body)]]
    used = [i for i in range(width) if header[i] or any(row[i] for row in rows)]
    if len(used) < width:
        header, *rows = [[row[i] for i in used] for row in [header, *rows]]
    titles = [" ".join(title.split()) for title in header]
    return Table(
        cells, titles, rows, [number for number, _ in body], cells.row_numbers[start], used
    )


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds {size:,} bytes; the limit is {MAX_BYTES:,}. Split it.")


def _check_cell_count(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{path} has over {MAX_CELLS:,} cells, which is the limit. Split it.")


def _filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def _is_number(text: str) -> bool:
    return parse_number(text) is not None or parse_number(text, ",") is not None


def _without_shared_unit(texts: list[str]) -> list[str]:
    first = _UNIT.search(next(filter(None, texts), ""))
    if not first:
        return texts
    bare = [text.removesuffix(first[0]).rstrip() for text in texts]
    pairs = zip(texts, bare, strict=True)
    return (
        bare
        if all(not text or (rest != text and _is_number(rest)) for text, rest in pairs)
        else texts
    )


def _header_position(cells: Cells) -> int:
    """The first row that spans most of the table, unless a better header follows it at once."""
    rows = cells.rows[:_ROWS_SAMPLED]
    widths = [_filled(row) for row in rows]
    position = next(i for i, width in enumerate(widths) if 2 * width > max(widths))
    for below in range(position + 1, min(position + 12, len(rows) - 1)):
        if any(map(_is_number, rows[below])):
            if widths[below] == max(widths):
                break
            continue
        is_set_apart = cells.row_numbers[below] > cells.row_numbers[below - 1] + 1
        heads_numbers = any(map(_is_number, rows[below + 1]))
        if widths[below] > widths[position] + (not rows[position][0]) or (
            widths[below] == widths[position] and is_set_apart and heads_numbers
        ):
            position = below
    return position


def _check_row_lengths(cells: Cells, width: int, body: list[tuple[int, list[str]]]) -> None:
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


def _delimited(path: Path) -> Cells:
    from charset_normalizer import from_path

    readings = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    decoded = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if decoded is None or "\0" in (text := str(decoded).rstrip("\0\x1a")):
        raise InputError(f"{path} is not text. Save it as CSV (UTF-8) or as .xlsx.")
    text = normalize("NFC", text)
    declared = re.match(r'"?sep=(.)"?[,;]*(?=[\r\n])', text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _fit_of(s, text))
    if '"' in text:
        text = re.sub(rf'" +(?=[{re.escape(separator)}\r\n]|$)', '"', text)
    rows: list[list[str]] = []
    try:
        rows.extend(_split(text, separator, strict=True))
    except csv.Error as error:
        raise InputError(
            f"{path}, row {len(rows) + 1}: {error}. Check that every quotation mark is closed."
        ) from error
    return _without_empty_rows(path, rows, separator=separator, encoding=decoded.encoding)


def _split(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
        yield list(map(str.strip, row))


def _fit_of(separator: str, text: str) -> int:
    """Lines that the separator splits, less those that still seem to need splitting."""
    others = re.compile(f"[{_SEPARATORS.replace(separator, '')}]")
    lines = islice(filter(any, _split(text[:100_000], separator, strict=False)), _ROWS_SAMPLED)
    rows = list(lines)
    if all(len(row) == 1 for row in rows):
        return -2 * _ROWS_SAMPLED + (separator == ",")
    return sum(
        (len(row) > 1) - any(others.search(cell) and not _is_number(cell) for cell in row[:50])
        for row in rows
    )


def _without_empty_rows(path: Path, rows: list[list[str]], **form: str) -> Cells:
    numbers = [number for number, row in enumerate(rows, 1) if any(row)]
    return Cells(path, [rows[number - 1] for number in numbers], numbers, **form)


def _worksheets(path: Path) -> list[Cells]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = load_workbook(stream, read_only=True, data_only=True)
            return [_worksheet(path, s) for s in book.worksheets if s.sheet_state == "visible"]
    except (InputError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{path} is not an Excel workbook that can be read ({error}). Save it again as .xlsx."
        ) from error


def _worksheet(path: Path, sheet: Any) -> Cells:
    sheet.reset_dimensions()  # Some programs record the wrong size.
    rows, count = [], 0
    for row in sheet.iter_rows():
        count += len(row) + 1
        _check_cell_count(path, count)
        rows.append([_shown(cell) for cell in row])
    return _without_empty_rows(path, rows, worksheet=sheet.title)


def _shown(cell: Any) -> str:
    """A cell as text. A number keeps all its digits, and the zeros that its format puts first."""
    value = cell.value
    if type(value) in (int, float) and (cell.number_format or "").endswith("0%"):
        value = float(f"{100 * value:.15g}")  # As shown, and as its CSV export would have it.
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and set(cell.number_format or "") == {"0"}:
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, float):
        return _StoredNumber(value)
    return "" if value is None else normalize("NFC", str(value).strip())
