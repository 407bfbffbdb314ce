"""Settles whether the mark in "1.036" or "1,036" is a decimal mark or a thousands separator."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from insplearn import InputError
from insplearn.data import RATIOS, Array
from insplearn.reading import given_decimal_mark
from insplearn.sheets import Notation, decimal_marks, parse_number
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.blocks import Block

__all__ = [
    "OTHER",
    "UNSHOWN",
    "MarkError",
    "assumed_of_block",
    "how_read",
    "mark_by_continuity",
    "open_mark",
    "settle_marks",
]

OTHER = {".": ",", ",": "."}
_GROUPED = r"[-+−]?+[1-9]\d{0,2}+[%s]\d{3}"
# A column of whole numbers, cells without digits, and numbers that may be grouped.
_OPEN = {m: re.compile(rf"(?:(?:{_GROUPED % m}|[-+−]?+\d++|[^\d\n]*+)\n)*+") for m in ".,"}
# No optical axis reaches past 60,000 cm⁻¹, or lies below 100 nm or wholly below 10 cm⁻¹.
_HIGHEST_POSITION, _LOWEST_TOP = 60_000, 10
_SMOOTH_STEP = np.log(1.5)
_NARROW = 8
_BYTES_SAMPLED = 40
# A whole number, or one that may be grouped; by whether commas separate the cells.
_OPEN_CELL = [
    re.compile(
        rb"(?<![^\s;|%s])[-+]?+(?:0|[1-9]\d*+(?:[%s]\d{3})?+)(?![^\s;|%s])"
        % (between, marks, between)
    )
    for between, marks in ((b"", b".,"), (b",", b"."))
]
_SPLIT_NUMBER = re.compile(rb"(?<![\d.])\d{1,3},\d{3}(?!\d)")
_GROUNDS = {
    "file": "Numbers such as {} are read as {}.",
    "channel": "Numbers such as {} are read as {}, as in the other files of the channel.",
    "option": "Numbers such as {} are read as {}, as --decimal says.",
    "usual": "Nothing shows whether numbers such as {} are thousands; they are read as {}.",
}


class MarkError(InputError):
    """Nothing in a file shows whether `mark` is decimal."""

    mark = ""


def how_read(mark: str, decimal: str, ground: str = "file") -> str:
    return _GROUNDS[ground].format(f"1{mark}500", 1.5 if mark == decimal else 1500)


# The sentences of a reading that other files may overrule, each with the mark in doubt.
UNSHOWN = {how_read(m, d, ground): m for m in ".," for d in ".," for ground in ("option", "usual")}


def open_mark(texts: Sequence[str]) -> str | None:
    """The mark of cells that read both ways. None if they have none, or if one settles it."""
    joined = "\n".join(texts) + "\n"
    for mark, pattern in _OPEN.items():
        if mark in joined and pattern.fullmatch(joined):
            # A workbook's own numbers are a subclass of str, and are certain.
            marked = [text for text in texts if mark in text and text[-1].isdecimal()]
            return mark if marked and all(type(text) is str for text in marked) else None
    return None


def mark_by_continuity(texts: Sequence[str], mark: str) -> str | None:
    """The decimal mark under which the whole numbers continue their marked neighbours.

    995 beside 1.058 goes on to 1058, and 1 beside 1.058 does not. None if no such pair exists.
    """
    cells = [text.lstrip("+-−") for text in texts if text[-1:].isdecimal() and text.strip("+-−0")]
    sizes = np.log([float(cell.replace(",", ".")) for cell in cells])
    is_marked = np.array([mark in cell for cell in cells], dtype=int)
    turns = np.diff(is_marked)
    if not turns.any():
        return None
    rises = (np.diff(sizes) * turns)[turns != 0]
    as_decimal, as_grouped = (np.median(np.abs(rises + shift)) for shift in (0, np.log(1000)))
    # Counts can leap by any factor at a spike, but measured decimals are hardly ever whole.
    are_counts = len(set(sizes[is_marked == 0])) >= 5 and is_marked.mean() < 0.5
    is_grouped = as_grouped < as_decimal or (are_counts and as_decimal > _SMOOTH_STEP)
    return OTHER[mark] if is_grouped else mark


def settle_marks(
    columns: Sequence[Sequence[str]], header: Sequence[Sequence[str]], separator: str | None
) -> tuple[dict[int, str], list[str]]:
    """The decimal mark of each column that proves none itself, and what that assumes.

    A column's own continuity goes first, then the other columns, then the size that its heading
    allows, then `--decimal`, and last what is usual with this separator.
    """
    marks = {at: mark for at, texts in enumerate(columns) if (mark := open_mark(texts))}
    if not marks:
        return {}, []
    others = (t for at, texts in enumerate(columns) if at not in marks for t in texts[:200])
    proven = decimal_marks(others)
    settled = {}
    for at, mark in marks.items():
        # Down a wide table lie different samples, of which one may well be a round number.
        is_overruled = len(columns) > _NARROW and proven == {mark}
        if found := mark if is_overruled else mark_by_continuity(columns[at], mark):
            settled[at] = found
    shown = proven | set(settled.values())
    last_row = [texts[-1] for texts in columns[1:]]
    if not shown and len(columns) > _NARROW and (across := open_mark(last_row)):
        shown = set(filter(None, [mark_by_continuity(last_row, across)]))
    headings = [row for row in header[-2:] if len(row) >= len(columns)]
    by_size = {
        at: _mark_by_size(
            columns[at], mark, " ".join(row[at] for row in headings), is_first=at == 0
        )
        for at, mark in marks.items()
        if at not in settled
    }
    # Positions are known to within a factor far below 1,000, so show the mark of the whole file.
    shown = shown or set(filter(None, [by_size[0]] if by_size.get(0) else by_size.values()))
    given, notes = given_decimal_mark(), {}
    for at, sized in by_size.items():
        mark, readings = marks[at], shown | ({sized} if sized else set())
        if len(readings) == 1:
            settled[at] = readings.pop()
        elif not readings and (mark, separator) == (".", ","):  # It can hardly be anything else.
            settled[at] = mark
        elif not readings and (given or mark == Notation(separator=separator).usual_mark):
            settled[at] = given or mark
            notes[at] = how_read(mark, settled[at], "option" if given else "usual")
        else:
            raise _doubt(columns[at], mark, at, is_contradicted=bool(readings))
    grouped = {at: how_read(m, settled[at]) for at, m in marks.items() if settled[at] != m}
    return settled, list(dict.fromkeys((grouped | notes).values()))


def assumed_of_block(
    data: bytes, block: Block, header: list[list[str]], separator: str
) -> Sequence[str] | None:
    """What it assumes to take a plain block's one mark as decimal. None to read it cell by cell.

    These are quick looks at the bytes, which are all that ordinary files need.
    """
    values, start, end, mark = block
    first_line = data[start : data.find(b"\n", start)]
    is_wide = values.shape[1] > _NARROW
    if not mark or (is_wide and mark in first_line and _proof(mark).search(first_line)):
        return ()
    if not _OPEN_CELL[separator == ","].search(first_line):
        return ()
    if separator == "," and 2 < values.shape[1] <= 4 and _SPLIT_NUMBER.search(first_line):
        return None
    count = np.count_nonzero(np.frombuffer(data, np.uint8, end - start, start) == mark[0])
    if count != len(values) * first_line.count(mark):
        return () if _columns_prove(data[start:end], values, separator.encode(), mark) else None
    sampled = data.find(b"\n", min(start + _BYTES_SAMPLED, end - 1))
    if separator == "," or _proof(mark).search(data, start, sampled):
        return ()
    # Every column is written alike from top to bottom, so its ends stand for it.
    ends = first_line, data[data.rfind(b"\n", start, end - 1) + 1 : end - 1]
    rows = [line.decode().split(separator.strip(" ") or None) for line in ends]
    columns = [[cell.strip() for cell in cells] for cells in zip(*rows, strict=True)]
    with suppress(InputError):  # A cell between the ends may yet settle a doubt.
        settled, assumed = settle_marks(columns, header, separator)
        if set(settled.values()) <= {mark.decode()}:
            # No grouped number is below 1.
            return () if assumed and (np.abs(np.abs(values) - 0.5) < 0.5).any() else assumed
    return None


def _columns_prove(block: bytes, values: Array, separator: bytes, mark: bytes) -> bool:
    """Whether each column that has fractions, or any column of a wide table, proves the mark."""
    if not _proof(mark).search(block, block.find(mark) - _BYTES_SAMPLED):
        return False
    return values.shape[1] > _NARROW or all(
        not np.count_nonzero(np.rint(column) != column)
        or _proof(mark, rb"^ *+(?:[^%s\n]*+[%s] *+){%d}" % (separator, separator, at)).search(block)
        for at, column in enumerate(values.T)
    )


@cache
def _proof(mark: bytes, before: bytes = b"") -> re.Pattern[bytes]:
    """Finds a number with this mark that cannot be a grouped one."""
    before = before or rb"(?<![\d.%s])" % mark
    grouped = rb"[1-9]\d{0,2}+[%s]\d{3}(?![\deE])" % mark
    return re.compile(rb"%s[-+]?+(?!%s)\d*+[%s]" % (before, grouped, mark), re.MULTILINE)


def _mark_by_size(texts: Sequence[str], mark: str, heading: str, *, is_first: bool) -> str | None:
    """The decimal mark, if the other reading gives values that the column cannot hold."""
    if not (labels.is_x_label(heading) or is_first):
        return mark if labels.y_axis(heading).quantity in (*RATIOS, "kubelka-munk") else None
    top = max(float(text.replace(mark, ".").lstrip("−")) for text in texts if text[-1:].isdecimal())
    axis = labels.x_axis(heading)
    if axis == labels.MICROMETRES or axis == labels.XAxis("eV") or top * 1000 > _HIGHEST_POSITION:
        return mark
    return OTHER[mark] if axis.unit and top < _LOWEST_TOP else None


def _doubt(texts: Sequence[str], mark: str, column: int, *, is_contradicted: bool) -> InputError:
    text = next(text for text in texts if mark in text and text[-1].isdecimal())
    doubt = (
        f'column {column + 1}: "{text}" could be {parse_number(text, mark):g} or '
        f"{text.replace(mark, '')}."
    )
    if is_contradicted:
        return InputError(
            f'{doubt} If "{mark}" separates thousands, save the file without it. If it is a '
            f'decimal mark, add a digit to any one value, as in "{text}0".'
        )
    error = MarkError(f"{doubt} Name the decimal mark with --decimal point or --decimal comma.")
    error.mark = mark
    return error
