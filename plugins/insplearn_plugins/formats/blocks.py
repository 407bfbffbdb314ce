"""Parses the first rectangular block of plain numbers in a text, all at once.

Loading the compiled scanner takes as long as reading thousands of files, so a job starts on
library calls, and changes over when it proves to be large. Both round exactly as `float` does.
"""

import re
import sys
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from insplearn.data import Array

__all__ = ["COMMA", "POINT", "PROVEN_COMMA", "Block", "first_block"]

# The decimal marks in a block. "1,500" has a comma, but does not prove it to be one.
POINT, COMMA, PROVEN_COMMA = 1, 2, 4

_LARGE_JOB_BYTES = 8_000_000
_NUMERALS = b"0123456789+-.eE \r"
_PROOF_OF_COMMA = re.compile(rb",(?!\d{3}(?!\d))|(?<!\d)0?,|\d{4},")
_bytes_parsed = 0


class Block(NamedTuple):
    """`values` is NaN for an empty cell. `start` and `end` count bytes."""

    values: Array
    start: int
    end: int
    marks: int


def first_block(data: bytes, separator: bytes) -> Block | None:
    """`data` must end with a line break."""
    if not _is_large_job(data):
        return _by_library(data, separator)
    out = np.empty(len(data))  # Memory is taken only as far as it is written.
    rows, width, *rest = _scanner()(np.frombuffer(data, np.uint8), ord(separator), out)
    return Block(out[: rows * width].reshape(rows, width), *rest)


def _is_large_job(data: bytes) -> bool:
    global _bytes_parsed
    _bytes_parsed += len(data)
    return _bytes_parsed > _LARGE_JOB_BYTES or "numba" in sys.modules


@cache
def _scanner() -> Any:
    return import_module(f"{__package__}.scanner").scan_block


@cache
def _numeric_line(separator: bytes) -> re.Pattern[bytes]:
    number = rb"[-+]?+[\d.%s]++(?:[eE][-+]?\d++)?+" % (b"" if separator == b"," else b",")
    between = b" ++" if separator == b" " else b" *+(?:%s *+)++" % re.escape(separator)
    return re.compile(rb"^ *+%s(?:%s%s)++(?:%s)?\s*?$" % (number, between, number, between), re.M)


def _by_library(data: bytes, separator: bytes) -> Block | None:
    first = _numeric_line(separator).search(data)
    if first is None:
        return None
    start, end = first.start(), len(data)
    if foreign := data[start:].translate(None, _NUMERALS + b",\n" + separator)[:1]:
        end = data.rfind(b"\n", start, data.find(foreign, start)) + 1
    end = data.find(b"\n", len(data[:end].rstrip(b"\r\n " + separator))) + 1
    block = data[start:end]
    marks = POINT if b"." in block else 0
    if separator != b"," and b"," in block:
        marks |= COMMA | (PROVEN_COMMA if _PROOF_OF_COMMA.search(block) else 0)
        block = block.replace(b",", b".")
    if separator == b" ":
        block = b"".join([b",".join(line.split()) + b"\n" for line in block[:-1].split(b"\n")])
        separator = b","
    skeleton = block.translate(None, _NUMERALS)
    width = skeleton.find(b"\n") + 1
    if not width or skeleton != skeleton[:width] * (len(skeleton) // width):
        return None
    listed = block.translate(bytes.maketrans(b"\n" + separator, b",,"), b"\r")[:-1]
    if b",," in listed:
        listed = listed.replace(b",,", b",NaN,").replace(b",,", b",NaN,")
    try:
        try:
            numbers = from_json(b"[%s%s]" % (listed, b"NaN" * listed.endswith(b",")))
        except ValueError:  # Cells of spaces, and spellings that JSON forbids: +1, .5, 1. and 007.
            numbers = [float(cell.strip() or "nan") for cell in listed.split(b",")]
        values = np.fromiter(numbers, float, len(skeleton)).reshape(-1, width)
    except (ValueError, OverflowError):
        return None
    has_empty_rows = np.isnan(values[:, 0]).any() and np.isnan(values).all(axis=1).any()
    return None if has_empty_rows or np.isinf(values).any() else Block(values, start, end, marks)
