"""Settles whether the mark in "1.036" or "1,036" is a decimal mark or a thousands separator."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from insplearn.errors import InputError
from insplearn.spectrum import Array
from insplearn.tables import decimal_marks, parse_number
from insplearn.units import RATIOS
from insplearn_plugins.formats import labels

__all__ = ["mark_by_continuity", "may_be_grouped", "open_mark", "proves_mark", "settle_marks"]

_NAMES = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_GROUPED = r"[-+−]?+[1-9]\d{0,2}+[%s]\d{3}"
# A column of whole numbers, cells without digits, and numbers that may be grouped.
_OPEN = {m: re.compile(rf"(?:(?:{_GROUPED % m}|[-+−]?+\d++|[^\d\n]*+)\n)*+") for m in _NAMES}
# No optical axis reaches past 60,000 cm⁻¹, or lies below 100 nm or wholly below 10 cm⁻¹.
_HIGHEST_POSITION, _LOWEST_TOP = 60_000, 10
_SMOOTH_STEP = np.log(1.5)
_NARROW = 8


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
    return _OTHER[mark] if is_grouped else mark


def settle_marks(
    columns: Sequence[Sequence[str]], headings: Sequence[str], separator: str | None
) -> tuple[dict[int, str], list[str]]:
    """The decimal mark of each column that proves none itself, and what that assumes.

    A column's own continuity goes first, then the other columns, then the size that its heading
    allows, and last what is usual with this separator.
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
    by_size = {
        at: _mark_by_size(columns[at], mark, headings[at], is_first=at == 0)
        for at, mark in marks.items()
        if at not in settled
    }
    usual = {",": ".", ";": ","}.get(separator or "", ".")
    # Positions are known to within a factor far below 1,000, so show the mark of the whole file.
    shown = shown or set(filter(None, [by_size.get(0)]))
    notes = []
    for at, sized in by_size.items():
        readings = shown | ({sized} if sized else set())
        if not readings and marks[at] == usual:
            readings = {usual}
            if separator != ",":  # There, a point can hardly be anything else.
                notes.append(
                    f"Nothing shows whether the {_NAMES[usual]} before three digits separates "
                    "thousands; it is read as a decimal mark."
                )
        if len(readings) != 1:
            raise _doubt(columns[at], marks[at], at)
        settled[at] = readings.pop()
    notes += [
        f"The {_NAMES[mark]} in numbers such as 1{mark}500 is read as a thousands separator."
        for at, mark in marks.items()
        if settled[at] != mark
    ]
    return settled, list(dict.fromkeys(notes))


def proves_mark(block: bytes, mark: bytes) -> bool:
    """Whether any number in a block of plain ones shows its mark to be decimal."""
    return bool(_proof(mark, rb"(?<![\d.%s])" % mark).search(block))


def may_be_grouped(block: bytes, values: Array, separator: bytes, mark: bytes) -> bool:
    """Whether a column of a block of plain numbers mixes whole numbers with open ones.

    This is a quick look at the bytes, which spares ordinary files the reading cell by cell.
    """
    rows, width = values.shape
    count = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(mark))
    if count == rows * block.count(mark, 0, block.find(b"\n")):
        return False
    if not proves_mark(block, mark):
        return True
    return width <= _NARROW and any(
        (np.rint(column) != column).any()
        and not _proof(mark, rb"^ *+(?:[^%s\n]*+[%s] *+){%d}" % (separator, separator, at)).search(
            block
        )
        for at, column in enumerate(values.T)
    )


@cache
def _proof(mark: bytes, before: bytes) -> re.Pattern[bytes]:
    """Finds a number with this mark that cannot be a grouped one."""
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
    return _OTHER[mark] if axis.unit and top < _LOWEST_TOP else None


def _doubt(texts: Sequence[str], mark: str, column: int) -> InputError:
    text = next(text for text in texts if mark in text and text[-1].isdecimal())
    return InputError(
        f'column {column + 1}: "{text}" could be {parse_number(text, mark):g} or '
        f"{text.replace(mark, '')}. If the {_NAMES[mark]} separates thousands, save the file "
        f'without it. If it is a decimal mark, add a digit to any one value, as in "{text}0".'
    )
