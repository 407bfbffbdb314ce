"""What a text file leaves unsaid: its encoding, and the separator of its cells."""

import re
from functools import lru_cache
from itertools import pairwise
from math import inf

from insplearn.sheets.notation import is_number

SEPARATORS = "\t;,|"
_BETWEEN_NUMBERS = ("\t", ";", "|", ", ", " ", ",")  # Of equals, the first is taken.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_QUOTED = re.compile(r'(?<![^\s;,|])"(?:[^"]|"")*+"')
_SHAPE = bytes.maketrans(b"023456789", b"1" * 9)


def decoded(data: bytes) -> tuple[str, str]:
    """The text in these bytes, without its byte-order mark or padding, and its encoding."""
    if data.isascii():
        return data.decode().rstrip("\0\x1a"), "utf_8"
    from charset_normalizer import from_bytes

    readings = from_bytes(data, steps=1, chunk_size=64, threshold=inf, cp_isolation=_ENCODINGS)
    reading = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding))
    return str(reading).rstrip("\0\x1a"), reading.encoding


def separator_of(lines: str, *, of_numbers: bool = False) -> str | None:
    """The separator that best splits these lines. None if none does.

    Lines `of_numbers` may also be split by " ", which stands for any run of spaces, or by ", ".
    """
    if '"' in lines:
        lines = _QUOTED.sub(lambda cell: "0" if cell[0][-2].isdigit() else "t", lines)
    shapes = lines.encode().translate(_SHAPE).splitlines()
    fits = [_fits(shape[:1000], of_numbers=of_numbers) for shape in shapes]
    totals = {separator: sum(fit[separator] for fit in fits) for separator in (fits or [{}])[0]}
    best = max(totals, key=totals.__getitem__, default="")
    return best if best and totals[best] > -len(fits) else None


@lru_cache(maxsize=1024)
def _fits(shape: bytes, *, of_numbers: bool) -> dict[str, int]:
    """A good split leaves no separator within a cell. Setting two numbers apart counts for more."""
    line, fits = shape.decode(errors="ignore").rstrip(), {}
    for separator in _BETWEEN_NUMBERS if of_numbers else SEPARATORS:
        cells = [cell.strip(" ") for cell in line.split(separator, 50)[:50]]
        others = set(SEPARATORS) - {separator}
        is_whole = not any(others.intersection(cell) and not is_number(cell) for cell in cells)
        numbers = (is_number(cell) and cell[-1] != "," for cell in cells if cell)
        has_pair = of_numbers and any(map(all, pairwise(numbers)))
        fits[separator] = is_whole + 4 * has_pair if len(cells) > 1 else -1
    if of_numbers and fits[best := max(fits, key=fits.__getitem__)] >= 0:
        fits[best] += 4  # Or one line of a header would break a tie that holds for all the data.
    return fits
