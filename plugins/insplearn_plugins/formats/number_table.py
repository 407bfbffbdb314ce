"""Finds the tables of numbers among rows of cells, between whatever header and trailer."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from insplearn import InputError
from insplearn.data import Array, split_positions
from insplearn.sheets import Cells, decimal_marks, is_blank, parse_number
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.thousands import mark_by_continuity, open_mark, settle_marks

__all__ = [
    "NumberTable",
    "is_faulty_first_row",
    "number_in",
    "positions_in",
    "tables_in",
]

_MAX_CELLS = 100_000_000
_MISSING = frozenset({"-", "--", "#nan", "-nan", "none"})
_PLAIN = re.compile(r"-?\d+(?:[.,]\d+)?")
_SPLIT_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2},0\d\d(?!\d)")
_INTEGER = re.compile(r"[-+]?\d+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class NumberTable:
    """`values` is NaN where a cell is empty, and throughout the `text_columns`.

    `header` holds the rows above. `cells(row, count)` gives a row's first cells as written.
    `assumed` has a sentence for each guess in reading the numbers.
    """

    header: list[list[str]]
    values: Array
    cells: Callable[[int, int], list[str]]
    text_columns: tuple[int, ...] = ()
    assumed: Sequence[str] = ()


def number_in(text: str) -> float | None:
    """A cell's number, with either decimal mark."""
    number = parse_number(text, ",") if "." not in text else None
    if number is None:
        number = parse_number(text)
    return parse_number(text, ",") if number is None else number


def positions_in(heading: list[str]) -> Array:
    """The numbers that a row of headings ends with, such as 400, 401 nm or X402."""
    texts, numbers = [], []
    for found in split_positions(reversed(heading)):
        prefix, text, _ = found or ("", "", "")
        if prefix.lower() not in ("", "x", "wl", "nm") or (number := number_in(text)) is None:
            break
        texts.append(text)
        numbers.append(number)
    if (mark := open_mark(texts)) and (decimal := mark_by_continuity(texts, mark)):
        return np.array([parse_number(text, decimal) for text in texts[::-1]], dtype=float)
    return np.array(numbers[::-1])


def is_faulty_first_row(above: list[str], row: list[str]) -> bool:
    """A row of values under the headings, whose position is missing or mistyped."""
    is_position = _is_missing(row[0]) or re.search(r"\d|^#|^-?inf", row[0], re.IGNORECASE)
    is_heading = labels.is_x_label(above[0]) and not labels.is_x_label(row[0])
    return bool(is_position and is_heading and len(row) > 1 and _is_number(row[1]))


def tables_in(cells: Cells) -> list[NumberTable]:
    """The longest run of numeric rows, and any others that come near its length."""
    runs = _runs(cells.rows)
    longest = max(map(len, runs), default=0)
    tables, header_start = [], 0
    for run in runs:
        if len(run) >= 2 and (len(run) == longest or len(run) >= max(3, longest / 5)):
            tables.append(_table(cells, cells.rows[header_start : run[0]], run))
            header_start = run[-1] + 1
    return tables


def _is_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) or number_in(text) is not None


def _is_missing(text: str) -> bool:
    return is_blank(text) or text.lower() in _MISSING


def _is_data(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    if len(filled) <= 2:
        return _is_number(filled[0])
    if _PLAIN.fullmatch(filled[0]) and _PLAIN.fullmatch(filled[1]):
        return True
    ends = filled if len(filled) <= 8 else filled[:4] + filled[-4:]
    ends = [cell for cell in ends if cell[-1] != ","]  # As in the title "Run 12, 3 May".
    return sum(_is_number(cell) or _is_missing(cell) for cell in ends) >= 2


def _runs(rows: list[list[str]]) -> list[list[int]]:
    """Positions of consecutive rows of data. A run goes on past a note or a repeated header."""
    is_data = [_is_data(row) for row in rows]
    for at in range(1, len(rows) - 1):
        # A mistyped position is a bad cell of the table, and must not end it.
        if not is_data[at] and is_data[at - 1] and is_data[at + 1]:
            row = rows[at]
            is_mistyped = any(map(str.isdigit, row[0])) and _is_number(row[-1])
            is_data[at] = is_mistyped and len(row) == len(rows[at + 1])
    runs: list[list[int]] = []
    for found, positions in groupby(range(len(rows)), is_data.__getitem__):
        if found and (run := _trimmed(rows, list(positions))):
            if runs and _continues(rows, runs[-1], run):
                runs[-1] += run
            else:
                runs.append(run)
    return runs


def _trimmed(rows: list[list[str]], run: list[int]) -> list[int]:
    """Without the numeric headings, counts and totals that adjoin a table."""
    middle = rows[run[len(run) // 2]]
    full = [at for at in run if len(rows[at]) == len(middle)]
    for heading in (full[0] - 1, full[0]):
        if heading >= 0 and _heads_rows(rows[heading], len(run)):
            names = (rows[at][0] for at in run if at > heading)
            if not all(map(_is_number, names)):
                return [at for at in run if at > heading and len(rows[at]) > 3]
    starts_with_number = _is_number(middle[0])

    def is_foreign(at: int) -> bool:
        return starts_with_number and not _is_number(rows[at][0])

    start, stop = 0, len(run)
    while start < stop and (is_foreign(run[start]) or len(rows[run[start]]) == 1):
        start += 1
    while start < stop and is_foreign(run[stop - 1]) and rows[run[stop - 1]][0]:
        stop -= 1
    kept = run[start:stop]
    if kept and kept[0] >= 2 and is_faulty_first_row(*rows[kept[0] - 2 : kept[0]]):
        return [kept[0] - 1, *kept]
    return kept


def _heads_rows(row: list[str], height: int) -> bool:
    """Whether a row holds the positions for spectra below it, whose names may be of any kind."""
    if len(row) < 4 or _is_number(row[0]) or (labels.is_x_label(row[0]) and len(row) <= height):
        return False
    steps = np.diff(positions_in(row[-8:]))
    return len(steps) >= 2 and bool((steps > 0).all() or (steps < 0).all())


def _continues(rows: list[list[str]], earlier: list[int], later: list[int]) -> bool:
    before, after = earlier[-2:], later[:2]
    positions = [number_in(rows[at][0]) for at in before + after]
    if None in positions or len(positions) < 3 or len(rows[before[-1]]) != len(rows[after[0]]):
        return False
    steps = np.diff(np.array(positions))
    is_one_way = (steps > 0).all() or (steps < 0).all()
    return bool(
        is_one_way and (len(later) > 2 < len(earlier) or np.ptp(steps) < 9 * abs(steps).min())
    )


def _table(cells: Cells, header: list[list[str]], run: list[int]) -> NumberTable:
    rows = [cells.rows[at] for at in run]
    numbers = [cells.row_numbers[at] for at in run]
    word = "line" if cells.worksheet is None else "row"
    assumed = []
    if cells.separator == "," and (joined := _with_decimal_commas_joined(header, rows, numbers[0])):
        rows = joined
        assumed.append("Four columns of whole numbers are read as two, with decimal commas.")
    width = max(map(len, rows))
    if width * len(rows) > _MAX_CELLS:
        raise InputError(f"it has over {_MAX_CELLS:,} cells, which is the limit. Split it.")
    if cells.separator:
        _check_lengths(header, rows, numbers)
    rows = [row if len(row) == width else row + [""] * (width - len(row)) for row in rows]
    columns = list(zip(*rows, strict=True))
    marks, guesses = settle_marks(columns, header, cells.separator)
    has_commas = any("," in cell for row in rows[:: len(rows) // 50 + 1] for cell in row[:50])
    values = np.full((len(rows), width), np.nan)
    text_columns = []
    has_named_rows = any(_heads_rows(row, len(rows)) for row in [*header[-1:], rows[0]])
    for column, texts in enumerate(columns):
        if not has_commas and column not in marks and (plain := _plain_numbers(texts)) is not None:
            values[:, column] = plain
            continue
        parsed = _numbers(texts, marks.get(column), column)
        bad = [at for at, n in enumerate(parsed) if n is None and not _is_missing(texts[at])]
        count = len(parsed) - parsed.count(None)
        if len(bad) > count or (bad and column == 0 and has_named_rows):
            text_columns.append(column)
        elif bad:
            raise InputError(
                f'{word} {numbers[bad[0]]}, column {column + 1}: "{texts[bad[0]][:40]}" is not a '
                "number. Correct it, or leave the cell empty."
            )
        else:
            values[:, column] = np.array(parsed, dtype=float)
    return NumberTable(
        header, values, lambda row, count: rows[row][:count], tuple(text_columns), assumed + guesses
    )


def _numbers(texts: Sequence[str], mark: str | None, column: int) -> list[float | None]:
    """A column's numbers, with the decimal mark that was settled or that its cells prove."""
    marks = {mark} if mark else decimal_marks(texts)
    if len(marks) == 1:
        mark = marks.pop()
        # A workbook's own numbers are a subclass of str, and have a point whatever the others have.
        parsed = [parse_number(text, mark if type(text) is str else ".") for text in texts]
        return [number_in(t) if n is None else n for t, n in zip(texts, parsed, strict=True)]
    if doubtful := next((text for text in texts if open_mark([text])), None):
        raise InputError(
            f'column {column + 1} has both points and commas, so "{doubtful}" reads two ways. Use '
            "one decimal mark in the whole file, and no thousands separator."
        )
    return list(map(number_in, texts))


def _plain_numbers(texts: Sequence[str]) -> Array | None:
    try:
        numbers = np.array(texts, dtype=float)
    except ValueError:
        return None
    return None if np.isinf(numbers).any() or "_" in "".join(texts) else numbers


def _with_decimal_commas_joined(
    header: list[list[str]], rows: list[list[str]], first_line: int
) -> list[list[str]] | None:
    """Two columns such as 300,50,0,125, where one comma separates and two are decimal marks."""
    lengths = {len(row) for row in rows}
    if max(lengths) < 3:
        return None
    if not all(_INTEGER.fullmatch(cell) for row in rows for cell in row):
        if not header or len(header[-1]) < max(lengths):
            _check_thousands_are_whole(rows)
        return None
    has_fractions = any(re.match(r"0\d", cell) for row in rows for cell in row[1:])
    has_short_header = bool(header) and 2 <= len(header[-1]) < max(lengths) and all(header[-1])
    if not (has_fractions or has_short_header or len(lengths) > 1):
        return None
    if lengths == {4}:
        return [[f"{row[0]}.{row[1]}", f"{row[2]}.{row[3]}"] for row in rows]
    raise InputError(
        f'line {first_line}: in "{",".join(rows[0])[:40]}", commas seem to be both separators and '
        "decimal marks. Save it with semicolons or tabs between the columns."
    )


def _check_thousands_are_whole(rows: list[list[str]]) -> None:
    """In 500.5,1,036 an unquoted thousands separator has made two cells of one."""
    for row in rows if len(rows[0]) <= 4 else ():
        if _SPLIT_THOUSANDS.search(line := ",".join(row)):
            raise InputError(
                f'in "{line[:40]}", a comma seems to lie within a number. Save it without '
                "thousands separators, or with semicolons or tabs between the columns."
            )


def _check_lengths(header: list[list[str]], rows: list[list[str]], numbers: list[int]) -> None:
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    if header and len(header[-1]) > usual and all(header[-1]):
        return
    for above, row, number in zip([[], *rows], rows, numbers, strict=False):
        is_alone = len(row) > len(above or rows[1]) and (above or len(row) == usual + 1)
        if is_alone and any(map(_is_number, row[usual:])):
            raise InputError(
                f"line {number} has {len(row)} cells, where the others have {usual}. Look for a "
                "decimal comma or a missing line break."
            )
