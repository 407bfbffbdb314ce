"""Splits an instrument's text export into tables of numbers, whatever its separator.

A block of nothing but numbers is parsed at once. Any other goes cell by cell.
"""

import csv
import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from insplearn import InputError
from insplearn.sheets import Cells, decoded, separator_of
from insplearn_plugins.formats.binary import read_bytes
from insplearn_plugins.formats.blocks import first_block
from insplearn_plugins.formats.building import damaged
from insplearn_plugins.formats.number_table import (
    NumberTable,
    is_faulty_first_row,
    positions_in,
    tables_in,
)
from insplearn_plugins.formats.thousands import assumed_of_block

__all__ = ["header_value", "read_text", "table_in_text", "tables_in_text"]

_SPACES, _COMMA_AND_SPACE = " ", ", "
_ANY_MARK = r"[-+−]?+[\d.]++(?:,\d++)?+(?:[eE][-+]?\d++)?+"
_ANY_GROUPING = rf"(?:-?[1-9]\d{{0,2}}(?:,\d{{3}})++(?:\.\d++)?+|{_ANY_MARK})"
_TWO_NUMBERS = re.compile(
    r'\d[ "]*+[\t;|,][ \t;|,"]*+[-+−]?[.,]?\d'
    rf'|^(?:"[^"]*+" )?[ "]*+{_ANY_GROUPING}"? ++"?{_ANY_GROUPING}"?(?:\s|$)'
    rf'| "?{_ANY_MARK}"? ++"?{_ANY_MARK}"?\s*$'
)
_WORD = re.compile(r'"[^"]*+"|\S++(?: ?[(\[][^)\]]{0,20}[)\]]| / ?\S++)?')
_STARTS_WITH_NUMBER = re.compile(r'\n[ "]*+[-+−]?\.?\d[\d.eE+-]*+(?:[\s",;|]|$)', re.M)
_STARTS_AFTER_EMPTY_CELLS = re.compile(r'\n[\t,;|][ \t",;|]*+[-+−]?\.?\d')


def read_text(path: Path) -> str:
    """A file's text, whose lines end in "\\n" or "\\r\\n"."""
    text, _ = decoded(read_bytes(path))
    return text if "\n" in text else text.replace("\r", "\n")


def header_value(text: str, key: str) -> str:
    """The rest of the first line that starts with the pattern `key` and a separator, or ""."""
    found = re.search(rf"^{key} *[=:;,\t](.*)", text[:20_000], re.MULTILINE)
    return found[1].strip(' \t\r,;"') if found else ""


def table_in_text(path: Path, text: str, start: int = 0) -> NumberTable:
    """The one table of a vendor's format."""
    return max(tables_in_text(path, text, start), key=lambda table: table.values.size)


def tables_in_text(path: Path, text: str, start: int = 0) -> list[NumberTable]:
    """The tables from the position `start` on. There is at least one."""
    above, text = text[:start], text[start:]
    middle = text.rfind("\n", 0, len(text) // 2) + 1
    separator = _separator_in([text[middle : middle + 200].partition("\n")[0]])
    plain = _plain_table(text, separator)
    if plain is None:
        lines = text.split("\n")
        if (commonest := _separator_in(lines[:: len(lines) // 100 + 1])) != separator:
            separator, plain = commonest, _plain_table(text, commonest)
    tables = []
    if separator:
        first_line = above.count("\n") + 1
        _check_last_line(text, separator, first_line)
        tables = [plain] if plain else tables_in(_cells(path, text, separator, first_line))
    if not tables:
        raise InputError(
            "it holds no table of numbers. A spectrum needs positions and values, at two points "
            "or more."
        )
    return tables


def _separator_in(lines: list[str]) -> str | None:
    """Only lines of numbers count, since a vendor's header may be longer than its table."""
    sample = "\n".join(filter(_TWO_NUMBERS.search, (line[:200] for line in lines)))
    separator = separator_of(sample, of_numbers=True)
    if separator == _COMMA_AND_SPACE and not re.search(r"(?m)^[^.\n]*\d,\d[^.\n]*$", sample):
        return ","
    return separator


def _check_last_line(text: str, separator: str, first_line: int) -> None:
    """A file that stops within a line leaves fewer cells or digits there than in any line above."""
    if text.endswith(("\n", "\r")):
        return
    if text[text.rfind("\n") + 1] in "#;<>[":
        return
    is_wide = len(text) - text.rfind("\n") > 200
    lines = text.rsplit("\n", 2 if is_wide else 200)[1:]
    rows = [_split(line, separator) for line in lines]
    if len(rows) < 2 or not (is_wide or (rows[-1] and re.fullmatch(_ANY_MARK, rows[-1][0]))):
        return
    *above, last = [row for row in rows if is_wide or (row and re.fullmatch(_ANY_MARK, row[0]))]
    if not above or not last:
        return
    peers = last[len(last) // 4 : -1] if is_wide else [row[-1] for row in above]
    *decimals, last_decimals = (cell.lstrip("+-0123456789") for cell in [*peers, last[-1]])
    is_fixed = len(set(map(len, decimals))) == 1 and any(cell.endswith("0") for cell in decimals)
    if (
        len(last) < len(above[-1])
        or (len(peers) >= 30 and not is_wide and len(last[-1]) < min(map(len, peers)))
        or (len(peers) >= 8 and is_fixed and len(last_decimals) < len(decimals[0]))
    ):
        number = text.count("\n") + first_line
        raise damaged(f"line {number} stops short and has no line break")


def _split(line: str, separator: str) -> list[str]:
    line = line.replace("\r", "")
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


def _plain_table(text: str, separator: str | None) -> NumberTable | None:
    """The file's table, if it is one rectangular block of unquoted numbers."""
    if separator is None or len(separator) > 1:
        return None
    data = (text if text.endswith("\n") else text + "\n").encode()
    block = first_block(data, separator.encode())
    if block is None or len(block.values) < 2:
        return None
    values, start, end, mark = block
    if separator == "," and values.shape[1] > 2 and not mark:
        return None  # Some of these commas may be decimal marks.
    header = _header_rows(data[:start].decode(), separator)
    if header is None or (end < len(data) and _has_more_data(data[end:].decode(), separator)):
        return None
    assumed = assumed_of_block(data, block, header, separator)
    if assumed is None:
        return None
    line_starts: list[int] = []

    def cells(row: int, count: int) -> list[str]:
        if not line_starts:
            breaks = np.flatnonzero(np.frombuffer(data, np.uint8)[start:end] == ord("\n"))
            line_starts.extend([start, *(breaks + start + 1).tolist()])
        line = data[line_starts[row] : line_starts[row + 1] - 1].decode()
        return [cell.strip() for cell in line.split(separator.strip(" ") or None, count)[:count]]

    return NumberTable(header, values, cells, assumed=assumed)


@lru_cache(maxsize=16)
def _header_rows(header: str, separator: str) -> list[list[str]] | None:
    """The last rows above a block, unless data may begin there: a bad cell, or rows with names."""
    lines = [line for line in header.split("\n") if line.strip(' \t\r",;|')]
    rows = [row for line in lines[-4:] if (row := _split(line, separator))]
    if _STARTS_WITH_NUMBER.search(f"\n{header}") or any(map(_ends_with_numbers, rows[:-1])):
        return None
    if rows and len(rows[-1]) < 8 and re.fullmatch(_ANY_MARK, next(filter(None, rows[-1]), "")):
        return None
    return None if len(rows) > 1 and is_faulty_first_row(*rows[-2:]) else rows


def _has_more_data(trailer: str, separator: str) -> bool:
    return bool(
        re.match(r"[^\n\d]{0,3}\d", trailer)
        or _STARTS_WITH_NUMBER.search(f"\n{trailer}")
        or _STARTS_AFTER_EMPTY_CELLS.search(f"\n{trailer}")
        or _ends_with_numbers(_split(trailer.lstrip().partition("\n")[0], separator))
    )


def _ends_with_numbers(row: list[str]) -> bool:
    return len(row) > 3 and len(positions_in(row[-3:])) == 3
