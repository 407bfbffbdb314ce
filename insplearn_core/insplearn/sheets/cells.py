"""The cells of a CSV or Excel file, as text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from insplearn.runtime.errors import InputError
from insplearn.sheets.plain_text import SEPARATORS, decoded, separator_of

MAX_BYTES = 1_000_000_000
MAX_CELLS = 100_000_000
ROWS_SAMPLED = 60


@dataclass(frozen=True)
class Cells:
    """The rows of a text file or worksheet that are not empty, as text without outer spaces.

    `row_numbers` are those that a spreadsheet shows. A workbook has a `worksheet`, and a text
    file a `separator` and an `encoding`.
    `merged` are the rows and columns of merged ranges, from 1. `formula_remarks` say what became
    of formulas without a trusted result, each with their addresses.
    """

    path: Path
    rows: list[list[str]]
    row_numbers: list[int]
    separator: str | None = None
    encoding: str | None = None
    worksheet: str | None = None
    is_active: bool = False
    merged: Sequence[tuple[range, range]] = ()
    formula_remarks: Mapping[str, list[str]] = field(default_factory=dict)


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds {size:,} bytes; the limit is {MAX_BYTES:,}. Split it.")


def check_cell_count(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{path} has over {MAX_CELLS:,} cells, which is the limit. Split it.")


def delimited_cells(path: Path) -> Cells:
    text, encoding = decoded(path.read_bytes())
    if "\0" in text:
        raise InputError(f"{path} is not text. Save it as CSV (UTF-8) or as .xlsx.")
    text = normalize("NFC", text)
    declared = re.match(r'"?sep=(.)"?[,;]*(?=[\r\n])', text)
    text = text[declared.end() :] if declared else text
    sample = [line for line in text[:100_000].splitlines() if line.strip(" " + SEPARATORS)]
    separator = declared[1] if declared else separator_of("\n".join(sample[:ROWS_SAMPLED])) or ","
    if '"' in text:
        text = re.sub(rf'" +(?=[{re.escape(separator)}\r\n]|$)', '"', text)
    rows: list[list[str]] = []
    lines = io.StringIO(text, newline="")
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            rows.append(list(map(str.strip, row)))
    except csv.Error as error:
        raise InputError(
            f"{path}, row {len(rows) + 1}: {error}. Check that every quotation mark is closed."
        ) from error
    return Cells(path, *without_empty_rows(rows), separator, encoding)


def without_empty_rows(rows: list[list[str]]) -> tuple[list[list[str]], list[int]]:
    numbers = [number for number, row in enumerate(rows, 1) if any(row)]
    return [rows[number - 1] for number in numbers], numbers
