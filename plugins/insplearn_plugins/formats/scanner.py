"""Parses a rectangular block of plain numbers in compiled code, rounding exactly as `float`."""

from fractions import Fraction

import numpy as np
from numba import njit
from numpy.typing import NDArray

from insplearn.data import Array
from insplearn.runtime import compiled
from insplearn_plugins.formats.blocks import COMMA, POINT, PROVEN_COMMA

__all__ = ["scan_block"]

_LINE_END, _RETURN = b"\n\r"
_SPACE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _NINE, _E, _LOWER_E = b" +,-.09Ee"
_MAX_DIGITS = 18  # What a 64-bit integer holds.
_MAX_EXPONENT = 120
# Each power of ten as the sum of two floats, which holds it to 106 bits.
_EXACT_POWERS = [Fraction(10) ** n for n in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)]
_POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT_POWERS])

Bytes = NDArray[np.uint8]

# Nothing here allocates, and counting references to the arrays would double the time.
_compiled = compiled(error_model="numpy", _nrt=False)


@_compiled
def _halves(value: float) -> tuple[float, float]:
    """Dekker's split into two parts of 26 bits, whose products are exact."""
    scaled = 134217729.0 * value
    high = scaled - (scaled - value)
    return high, value - high


@_compiled
def _rounded(leading: int, last_digit: int, exponent: int) -> float:
    """(leading + last_digit / 10) × 10^exponent, or NaN if it is too close to a tie to be sure."""
    if abs(exponent) > _MAX_EXPONENT:
        return np.nan
    power, power_rest = _POWERS[_MAX_EXPONENT + exponent, 0], _POWERS[_MAX_EXPONENT + exponent, 1]
    high = float(leading)
    (a, b), (c, d) = _halves(high), _halves(power)
    product = high * power
    rest = ((a * c - product) + a * d + b * c) + b * d
    rest += high * power_rest + ((leading - int(high)) + last_digit * 0.1) * power
    doubt = product * 1e-28
    value = product + (rest - doubt)
    return value if value == product + (rest + doubt) else np.nan


@_compiled
def _digits(text: Bytes, at: int, value: int) -> tuple[int, int]:
    while True:
        digit = text[np.uint64(at)] - _ZERO  # An unsigned index spares the test for a negative one.
        if digit < 0 or digit > 9:
            return value, at
        value = 10 * value + digit
        at += 1


@_compiled
def _long_digits(text: Bytes, start: int, stop: int) -> tuple[int, int, int]:
    """The first 18 digits, the next one, and how many follow the 18: -1 if more than zeros do."""
    leading = last_digit = excess = 0
    for at in range(start, stop):
        digit = text[np.uint64(at)] - _ZERO
        if digit < 0:  # The decimal mark.
            continue
        if leading < 10 ** (_MAX_DIGITS - 1):
            leading = 10 * leading + digit
        elif excess and digit:
            return 0, 0, -1
        else:
            last_digit, excess = max(last_digit, digit), excess + 1
    return leading, last_digit, excess


@njit(inline="always")
def _scan_line(
    text: Bytes, at: int, separator: int, out: Array, first: int
) -> tuple[int, int, int]:
    """Put a line's cells in `out` from `first` on.

    Gives their count (0 if one is not a plain number), the position reached, and the marks.
    """
    count = marks = 0
    while True:
        while text[at] == _SPACE or text[at] == _RETURN:
            at += 1
        if separator == _SPACE and text[at] == _LINE_END:
            return count, at, marks
        value = np.nan
        if text[at] != separator and text[at] != _LINE_END:
            sign = -1.0 if text[at] == _MINUS else 1.0
            if text[at] == _MINUS or text[at] == _PLUS:
                at += 1
            start, mark_at = at, -1
            leading, at = _digits(text, at, 0)
            zeros = at - start if leading == 0 and at - start < _MAX_DIGITS else 0
            if text[at] == _POINT or (text[at] == _COMMA and separator != _COMMA):
                mark_at = at
                leading, at = _digits(text, at + 1, leading)
            last_digit = excess = 0
            if at - start - zeros > _MAX_DIGITS + (mark_at >= 0):
                leading, last_digit, excess = _long_digits(text, start, at)
                if excess < 0:
                    return 0, at, marks
            if at - start == (mark_at >= 0):
                return 0, at, marks
            decimals = at - mark_at - 1 if mark_at >= 0 else 0
            if mark_at >= 0 and text[mark_at] == _POINT:
                marks |= POINT
            elif mark_at >= 0:
                is_group = decimals == 3 and 0 < mark_at - start <= 3 and text[start] != _ZERO
                marks |= COMMA if is_group else COMMA | PROVEN_COMMA
            exponent = 0
            if text[at] == _E or text[at] == _LOWER_E:
                direction = -1 if text[at + 1] == _MINUS else 1
                at += 2 if text[at + 1] == _MINUS or text[at + 1] == _PLUS else 1
                start = at
                while _ZERO <= text[at] <= _NINE and at - start < 4:
                    exponent = 10 * exponent + direction * (text[at] - _ZERO)
                    at += 1
                if at == start:
                    return 0, at, marks
            exponent += excess - decimals
            if leading < 2**53 and -22 <= exponent <= 0:  # Both are exact, so one rounding follows.
                value = sign * leading / _POWERS[_MAX_EXPONENT - exponent, 0]
            else:
                value = sign * _rounded(leading, last_digit, exponent)
                if np.isnan(value):
                    return 0, at, marks
            while text[at] == _RETURN or (text[at] == _SPACE and separator != _SPACE):
                at += 1
        if first + count >= len(out) or (text[at] != separator and text[at] != _LINE_END):
            return 0, at, marks
        out[first + count] = value
        count += 1
        if text[at] == _LINE_END:
            return count, at, marks
        at += 1


@_compiled
def scan_block(text: Bytes, separator: int, out: Array) -> tuple[int, int, int, int, int]:
    """Fill `out` from the first run of lines with equally many numbers or empty cells.

    `text` must end with a line break. Gives the rows, columns, start, end and decimal marks.
    """
    at = start = rows = width = marks = 0
    while at < len(text):
        count, end, line_marks = _scan_line(text, at, separator, out, rows * width)
        numbers = 0
        for cell in range(rows * width, rows * width + count):
            numbers += not np.isnan(out[cell])
        if rows == 0 and numbers >= 2 and not np.isnan(out[0]):
            start, width = at, count
        elif rows and (count != width or numbers == 0):
            break
        if width:
            rows += 1
            marks |= line_marks
        while text[end] != _LINE_END:
            end += 1
        at = end + 1
    return rows, width, start, at, marks
