"""Numbers as people write them, and the one decimal mark of cells that belong together."""

import math
import re
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from insplearn.runtime.errors import InputError

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_NUMBER_WITH = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in (".,", ",.")
}
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]*)?")
_TWO_READINGS = re.compile(r"[+−–-]?[1-9]\d{0,2}[.,]\d{3}")
_TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’．－０１２３４５６７８９", "--   '.-0123456789")
_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
_HALFWAY = math.sqrt(1000)  # Between the two readings of 1.000, on a log scale.
_SEVERAL = 3
NEAR = 5  # Under the root of 100, so that one value cannot be near both a fraction and a percent.


class StoredNumber(str):
    """The text of a number whose point is certain. `unit` is one that its cell's format shows."""

    unit = ""


class DoubtError(InputError):
    """Two readings fit the cells. The message lacks their place."""


class Numbers(NamedTuple):
    """`mark` is the decimal mark, where the cells show one. `remark` says what was assumed."""

    values: list[float | None]
    mark: str | None
    remark: str = ""


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or holds what a program writes for a missing number."""
    return text.casefold() in _BLANKS


def is_number(text: str) -> bool:
    return parse_number(text) is not None or parse_number(text, ",") is not None


def has_two_readings(text: str) -> bool:
    return type(text) is not StoredNumber and bool(_TWO_READINGS.fullmatch(text))


def decimal_mark(option: str | None) -> str | None:
    """The mark that a value of `--decimal` names."""
    if option is not None and option.casefold() not in _MARKS:
        raise InputError(f'--decimal takes "point" or "comma", not "{option}".')
    return None if option is None else _MARKS[option.casefold()]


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


def plain_block(rows: Sequence[Sequence[str]]) -> tuple[NDArray[np.float64], str | None]:
    """Numbers with one mark, which is sure to be the decimal one. Any others raise `ValueError`."""
    lines = ["\n".join(row) for row in rows]
    point, comma, underscore = (any(sign in line for line in lines) for sign in ".,_")
    mark = "," if comma else "." if point else ""
    proofs = (mark in text and not has_two_readings(text) for row in rows for text in row)
    if underscore or (point and comma) or (mark and not any(proofs)):
        raise ValueError
    if comma:
        rows = [line.replace(",", ".").split("\n") for line in lines]
    try:
        block = np.array(rows, dtype=float)
    except ValueError:
        block = np.array([[text or "nan" for text in row] for row in rows], dtype=float)
    if np.isinf(block).any():
        raise ValueError
    return block, mark or None


class Notation:
    """What a file says about its decimal mark: by an option, its other cells, and its separator."""

    def __init__(
        self, decimal: str | None = None, cells: Iterable[str] = (), separator: str | None = None
    ) -> None:
        self.decimal, self.separator = decimal, separator
        self._cells = cells
        self._proven: set[str] | None = None

    @property
    def proven(self) -> set[str]:
        if self._proven is None:
            self._proven = decimal_marks(self._cells)
        return self._proven

    @property
    def usual_mark(self) -> str:
        if self.decimal or len(self.proven) == 1:
            return self.decimal or min(self.proven)
        return "," if self.separator == ";" else "."

    def read(self, texts: Sequence[str]) -> Numbers:
        """Cells that belong together as numbers, with `None` for those that are not."""
        values = [parse_number(text) for text in texts]
        own = decimal_marks(texts)
        mark = min(own) if len(own) == 1 else None
        if own == {"."} and not any("," in text for text in texts):
            return Numbers(values, mark)
        open_cells: dict[str, list[int]] = {}
        for at, text in enumerate(texts):
            if has_two_readings(text):
                open_cells.setdefault(text[-4], []).append(at)
                values[at] = None
            elif values[at] is None:
                values[at] = parse_number(text, ",")
        sizes = [abs(value) for value in values if value] if open_cells else []
        remark = ""
        for sign, places in open_cells.items():
            cells = [texts[at] for at in places]
            is_decimal = self._is_decimal(sign, cells, sizes, own)
            mark = sign if is_decimal else ".,".replace(sign, "")
            for at in places:
                values[at] = parse_number(texts[at], mark)
            number = values[places[0]] or 0
            # Thousands are mostly round, and lie above the whole numbers beside them.
            is_round = (any if sizes else all)(cell.endswith("0") for cell in cells)
            least = min(abs(values[at] or 0) for at in places)
            is_suspect = sign == "," or (
                is_round and max(sizes, default=math.inf) > _HALFWAY * least
            )
            if not (self.decimal or (is_decimal and (not is_suspect or sign in own | self.proven))):
                other = f", not as {1000 * number:g}" if is_decimal else ""
                remark = f'"{cells[0]}" was read as {number:g}{other}'
        return Numbers(values, mark, remark)

    def _is_decimal(self, sign: str, cells: list[str], sizes: list[float], own: set[str]) -> bool:
        """Whether `sign` is the decimal mark of cells such as 1.500, beside numbers of these sizes.

        Grouped thousands show by their size, and by zeros that the whole numbers beside them lack.
        """
        if own == {sign}:
            return True
        if self.decimal:
            return sign == self.decimal
        small = [abs(parse_number(cell, sign) or 0) for cell in cells]
        may_group = max(sizes, default=0) > _HALFWAY * min(small)
        must_group = bool(sizes) and median(sizes) > _HALFWAY * median(small)
        is_many = len(cells) >= _SEVERAL
        zeros = sum(cell.endswith("0") for cell in cells)
        # One in ten measured numbers ends in a zero, and a whole one may be typed among them.
        is_among = is_many and 0 < max(sizes, default=0) <= NEAR * max(small)
        is_padded = zeros > (len(cells) / 2 if is_among else 0)
        proven = own or self.proven
        is_usual = sign == ("," if self.separator == ";" else ".")
        if proven and sign not in proven:
            if may_group:
                return False
        elif sign in proven:
            if not (may_group and is_padded) and not (must_group and is_many):
                return True
        elif must_group or (may_group and is_padded):
            # Whole numbers that run up to 995 go on at 1,058.
            runs_on = 1000 * min(small) < 2 * max(sizes) and all(s.is_integer() for s in sizes)
            if must_group and is_many and (runs_on or not is_usual):
                return False
        elif is_usual or (sizes and not may_group and not is_padded):
            return True
        number = parse_number(cells[0], sign) or 0
        raise DoubtError(
            f'"{cells[0]}" could be {number:g} or {1000 * number:g}. Name the decimal mark with '
            "--decimal point or --decimal comma, or save the file without thousands separators."
        )
