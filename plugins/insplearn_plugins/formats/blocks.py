"""Finds the first rectangular block of plain numbers in a text, and parses it all at once.

Its cells are listed as JSON for pydantic's parser, which rounds exactly as `float` does, and takes
a third of the time of `numpy.loadtxt` on numbers with many digits.
"""

import re
import struct
from functools import cache
from io import BytesIO
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from insplearn.data import Array

__all__ = ["Block", "first_block"]

_NUMERALS = b"0123456789+-.eE \r"
_PROOF_OF_COMMA = re.compile(rb",(?!\d{3}(?!\d))|(?<!\d)0?,|\d{4},")
_EMPTY_CELL = re.compile(rb",[ \r]*+(?=,)")
_BYTES_AT_ONCE = 2**18


class Block(NamedTuple):
    """`values` is NaN for an empty cell. `start` and `end` count bytes. `mark` may be empty."""

    values: Array
    start: int
    end: int
    mark: bytes


def first_block(data: bytes, separator: bytes) -> Block | None:
    """`data` must end with a line break. None, if the rows differ or a comma may not be decimal."""
    first = _numeric_line(separator).search(data)
    if first is None:
        return None
    start, end = first.start(), len(data)
    skeleton = data[start:].translate(None, _NUMERALS)
    if foreign := skeleton.translate(None, b",\n" + separator)[:1]:
        end = data.rfind(b"\n", start, data.find(foreign, start)) + 1
    end = data.find(b"\n", len(data[:end].rstrip(b"\r\n " + separator))) + 1
    block = data[start:end]
    mark = b"." * (b"." in block)
    if separator != b"," and b"," in block:
        if mark or not _PROOF_OF_COMMA.search(block):
            return None
        mark, block = b",", block.replace(b",", b".")
    if separator == b" ":
        block = b"".join([b",".join(line.split()) + b"\n" for line in block[:-1].split(b"\n")])
    elif separator != b",":
        block = block.replace(separator, b",")
    if separator != b"," or end < len(data):
        skeleton = block.translate(None, _NUMERALS)
    width = skeleton.find(b"\n") + 1
    if not width or skeleton != skeleton[:width] * (len(skeleton) // width):
        return None
    stream = BytesIO(block)
    pieces = iter(lambda: stream.read(_BYTES_AT_ONCE) + stream.readline(), b"")
    try:
        values = np.frombuffer(b"".join(map(_packed, pieces))).reshape(-1, width)
    except (ValueError, struct.error):
        return None
    is_sound = np.isfinite(values).all() or not (
        np.isinf(values).any() or np.isnan(values).all(axis=1).any()
    )
    return Block(values, start, end, mark) if is_sound else None


@cache
def _numeric_line(separator: bytes) -> re.Pattern[bytes]:
    number = rb"[-+]?+[\d.%s]++(?:[eE][-+]?\d++)?+" % (b"" if separator == b"," else b",")
    between = b" ++" if separator == b" " else b" *+(?:%s *+)++" % re.escape(separator)
    return re.compile(rb"^ *+%s(?:%s%s)++(?:%s)?\s*?$" % (number, between, number, between), re.M)


def _packed(lines: bytes) -> bytes:
    listed = lines[:-1].replace(b"\n", b",")
    try:
        numbers = from_json(b"[%s]" % listed)
    except ValueError:
        listed = _EMPTY_CELL.sub(b",NaN", b",%s," % listed)[1:-1]
        try:
            numbers = from_json(b"[%s]" % listed)
        except ValueError:  # Spellings that JSON forbids: +1, .5, 1. and 007.
            numbers = list(map(float, listed.split(b",")))
    return struct.Struct(f"{len(numbers)}d").pack(*numbers)
