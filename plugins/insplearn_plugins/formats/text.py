"""Splits an instrument's text export into tables of numbers, whatever its separator.

A block of nothing but numbers is parsed in one call. Any other goes cell by cell.
"""

import csv
import json
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from insplearn.errors import InputError
from insplearn.spectrum import Array
from insplearn.tables import Cells, decimal_marks
from insplearn_plugins.formats.building import damaged
from insplearn_plugins.formats.number_table import NumberTable, tables_in

__all__ = ["header_value", "read_text", "table_in_text", "tables_in_text"]

_SAMPLED_LINES = 7
_SPACES, _COMMA_AND_SPACE = " ", ", "
_NUMBER = r"[-+]?+[\d.]++(?:[eE][-+]?\d++)?+"
_ANY_MARK = r"[-+−]?+[\d.]++(?:,\d++)?+(?:[eE][-+]?\d++)?+"
# The first pattern that a line shows is its vote.
_SEPARATORS = {
    "\t": re.compile(r"\d *+\t[ \t]*+[-+−]?[.,]?\d"),
    ";": re.compile(r"\d *+;[ \t;]*+[-+−]?[.,]?\d"),
    "|": re.compile(r"\d *+\|[ |]*+[-+−]?[.,]?\d"),
    _COMMA_AND_SPACE: re.compile(rf"^(?=[^.]*\d,\d[^.]*$) *+{_ANY_MARK}(?:, ++{_ANY_MARK})++ *$"),
    _SPACES: re.compile(rf"^ *+{_ANY_MARK} ++{_ANY_MARK}(?: |$)"),
    ",": re.compile(r"\d *+,[ \t,]*+[-+−]?\.?\d"),
}
_LABELLED_WITH_SPACES = re.compile(rf" {_ANY_MARK} ++{_ANY_MARK} *$")
_WORD = re.compile(r'"[^"]*+"|\S++(?: ?[(\[][^)\]]{0,20}[)\]]| / ?\S++)?')
_STARTS_WITH_NUMBER = re.compile(r'\n[ \t",;|]*+[-+−]?\.?\d[\d.,eE+-]*+(?:[ \t",;|]|$)', re.M)
_NUMERALS = b"0123456789+-.eE"


def read_text(path: Path) -> str:
    """A file's text, with every line ending in "\\n". Only a header's letters can be lost."""
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), errors="replace").rstrip("\0\x1a")
    if "\r" in text:
        text = text.replace("\r", "") if "\n" in text else text.replace("\r", "\n")
    return text


def header_value(text: str, key: str) -> str:
    """The rest of the first line that starts with the pattern `key` and a separator, or ""."""
    found = re.search(rf"^{key} *[=:;,\t](.*)", text[:20_000], re.MULTILINE)
    return found[1].strip(' \t,;"') if found else ""


def table_in_text(path: Path, text: str, start: int = 0) -> NumberTable:
    """The one table of a vendor's format."""
    return max(tables_in_text(path, text, start), key=lambda table: table.values.size)


def tables_in_text(path: Path, text: str, start: int = 0) -> list[NumberTable]:
    """The tables from the position `start` on. There is at least one."""
    first_line = text.count("\n", 0, start) + 1
    text = text[start:]
    tables = []
    if separator := _separator_of(text):
        _check_last_line(text, separator)
        if plain := _plain_table(text, separator):
            return [plain]
        tables = tables_in(_cells(path, text, separator, first_line))
    if not tables:
        raise InputError(
            "it holds no table of numbers. A spectrum needs positions and values, at two points "
            "or more."
        )
    return tables


def _separator_of(text: str) -> str | None:
    sample = []
    for position in range(0, len(text), len(text) // _SAMPLED_LINES + 1):
        start = text.rfind("\n", 0, position) + 1
        sample.append(text[start : start + 200].partition("\n")[0])
    votes = [vote for line in sample if (vote := _vote(line))]
    if len(votes) < 4 or len(set(votes)) > 1:
        lines = text.split("\n")
        votes = [vote for line in lines[:: len(lines) // 500 + 1] if (vote := _vote(line[:200]))]
    return max(dict.fromkeys(votes[::-1]), key=Counter(votes).__getitem__, default=None)


def _vote(line: str) -> str | None:
    if '"' in line:
        line = re.sub(r'"[^"]*"', lambda cell: "0" if cell[0][-2].isdigit() else "t", line)
    for separator, pattern in _SEPARATORS.items():
        if separator[0] in line and pattern.search(line):
            return separator
    return _SPACES if " " in line and _LABELLED_WITH_SPACES.search(line) else None


def _check_last_line(text: str, separator: str) -> None:
    """A file that stops within a line leaves fewer cells or digits there than in any line above."""
    if text.endswith("\n"):
        return
    *above, last = (_split(line, separator) for line in text.rsplit("\n", 201)[-201:])
    above = [row for row in above[1:] if row and re.fullmatch(_ANY_MARK, row[0])]
    if not above or not last or not re.fullmatch(_ANY_MARK, last[0]):
        return
    has_fewer_digits = len(above) >= 30 and len(last[-1]) < min(len(row[-1]) for row in above)
    if len(last) < len(above[-1]) or has_fewer_digits:
        lines = text.count("\n") + 1
        raise damaged(f"line {lines} stops short and has no line break")


def _split(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        return [word.strip('"') for word in _WORD.findall(line.lstrip("#% "))]
    if '"' in line and len(separator) == 1 and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip(' \t"\u00a0') for cell in cells]


def _cells(path: Path, text: str, separator: str, first_line: int) -> Cells:
    rows = [_split(line, separator) for line in text.split("\n")]
    kept = [at for at, row in enumerate(rows) if any(row)]
    return Cells(path, [rows[at] for at in kept], [at + first_line for at in kept], separator)


@cache
def _numeric_line(separator: str) -> re.Pattern[str]:
    number = _NUMBER if separator == "," else _ANY_MARK
    between = " ++" if separator == _SPACES else rf" *+(?:{re.escape(separator)} *+)++"
    return re.compile(rf"^ *+{number}(?:{between}{number})++(?:{between})?$", re.MULTILINE)


def _plain_table(text: str, separator: str) -> NumberTable | None:
    """The file's table, if it is one rectangular block of unquoted numbers."""
    first = separator != _COMMA_AND_SPACE and _numeric_line(separator).search(text)
    if not first:
        return None
    header = text[: first.start()]
    rest = text[first.start() :].encode()
    skeleton = rest.translate(None, _NUMERALS)
    end = len(rest)
    if foreign := skeleton.translate(None, b" \n," + separator.encode())[:1]:
        end = rest.rfind(b"\n", 0, rest.find(foreign)) + 1
    if _STARTS_WITH_NUMBER.search(
        f"\n{header[: header.rstrip().rfind(chr(10)) + 1]}\n{rest[end:].decode()}"
    ):
        return None
    header_rows = [row for line in header.split("\n") if any(row := _split(line, separator))]
    if header_rows and re.fullmatch(_ANY_MARK, header_rows[-1][0]):
        return None
    block = rest[:end].rstrip(b"\n")
    while (last := block.rfind(b"\n")) > 0 and not block[last:].strip(b"\n ,;|\t"):
        block = block[:last]
    values = _numbers(block, separator.encode())
    if values is None:
        return None
    lines = cache(lambda: block.decode().split("\n"))
    return NumberTable(header_rows, values, lambda row: _split(lines()[row], separator))


def _numbers(block: bytes, separator: bytes) -> Array | None:
    if separator != b"," and b"," in block:
        if b"." in block or not decimal_marks(re.split(r"[\s;|]+", block[:400].decode())[:-1]):
            return None
        block = block.replace(b",", b".")
    if separator == b" ":
        block, separator = (
            b"\n".join([b",".join(line.split()) for line in block.split(b"\n")]),
            b",",
        )
    skeleton = block.translate(None, _NUMERALS + b" ") + b"\n"
    width = skeleton.index(b"\n") + 1
    rows = len(skeleton) // width
    if rows < 2 or skeleton != skeleton[:width] * rows:
        return None
    if separator == b"," and width > 2 and b"." not in block:
        return None  # Some of these commas may be decimal marks.
    listed = b"[" + block.translate(bytes.maketrans(b"\n" + separator, b",,")) + b"]"
    # This JSON parser rounds exactly as `float` does, at several times the speed.
    try:
        numbers = from_json(listed)
    except ValueError:
        try:  # Empty cells, and spellings that JSON forbids: +1, .5, 1. and 007.
            numbers = [float(cell.strip() or "nan") for cell in listed[1:-1].split(b",")]
        except ValueError:
            return None
    try:
        values = np.fromiter(numbers, float, rows * width).reshape(rows, width)
    except (OverflowError, ValueError):
        return None
    return None if np.isinf(values).any() else values
