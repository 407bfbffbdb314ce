"""The cells of an Excel workbook, as the person who filled it in sees them."""

import datetime
import re
import warnings
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter, range_boundaries

from insplearn.cells import Cells, check_cell_count, check_size, without_empty_rows
from insplearn.errors import InputError
from insplearn.cell_formulas import Calculator
from insplearn.measures import is_unit
from insplearn.notation import StoredNumber

__all__ = ["shows_percent"]

_MERGED = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_FORMULA = re.compile(rb"[<:]f[ >]")
_NOT_CALCULATED = re.compile(rb"fullCalcOnLoad=[\"'](1|true)|calcMode=[\"']manual")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]')
_SAVE_IT = "Open the workbook in a spreadsheet program, and save it."
_WORKED_OUT = "Formulas with no stored result, or an outdated one, were worked out afresh: {}."
_MISSING = "Formulas that have not been calculated count as empty: {}. " + _SAVE_IT
_UNCHECKED = "The stored results of these formulas may be out of date: {}. " + _SAVE_IT


def worksheets(path: Path) -> list[Cells]:
    """The visible tabs."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
            parts = [name for name in archive.namelist() if name.endswith("workbook.xml")]
            is_stale = any(_NOT_CALCULATED.search(archive.read(name)) for name in parts)
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = load_workbook(stream, read_only=True, data_only=True)
            calculator = Calculator(book, lambda: load_workbook(stream, read_only=True))
            return [
                _worksheet(path, sheet, calculator if is_stale else None)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            ]
    except (InputError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{path} is not an Excel workbook that can be read ({error}). Save it again as .xlsx."
        ) from error


def shows_percent(number_format: str) -> bool:
    """Whether this format shows 0.45 as 45%. A quoted or escaped % does not."""
    return "%" in _LITERAL.sub("", number_format.partition(";")[0])


def _worksheet(path: Path, sheet: Any, calculator: Calculator | None) -> Cells:
    with sheet._get_source() as source:  # In read-only mode, openpyxl hides merged ranges.
        xml = source.read()
    if not _FORMULA.search(xml):
        calculator = None
    sheet.reset_dimensions()  # Some programs record the wrong size.
    rows, count = [], 0
    remarks: dict[str, list[str]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        count += len(row) + 1
        check_cell_count(path, count)
        values = [cell.value for cell in row]
        for column, stored in enumerate(values if calculator else (), 1):
            if calculator and (place := (sheet.title, number, column)) in calculator:
                values[column - 1], remark = _result(stored, calculator.value(place))
                remarks.setdefault(remark, []).append(f"{get_column_letter(column)}{number}")
        rows.append([_shown(v, cell.number_format) for v, cell in zip(values, row, strict=True)])
    for merged in _MERGED.findall(xml):
        _fill_down(rows, *range_boundaries(merged.decode()))
    remarks.pop("", None)
    return Cells(
        path,
        *without_empty_rows(rows),
        worksheet=sheet.title,
        is_active=sheet is sheet.parent.active,
        formula_remarks=remarks,
    )


def _result(stored: Any, fresh: float | None) -> tuple[Any, str]:
    """A formula's value and a remark on it. Programs that calculate nothing store a zero."""
    if fresh is None:
        return (stored, _UNCHECKED) if stored else (None, _MISSING)
    if isinstance(stored, datetime.date | datetime.time | datetime.timedelta):
        return stored, ""
    is_current = isinstance(stored, int | float) and abs(stored - fresh) <= 1e-9 * abs(fresh)
    return (stored, "") if is_current else (fresh, _WORKED_OUT)


def _fill_down(rows: list[list[str]], left: int, top: int, _right: int, bottom: int) -> None:
    """A merged range's value belongs to each of its rows. A title is not spread sideways."""
    if top <= len(rows) and left <= len(rows[top - 1]):
        for row in filter(any, rows[top:bottom]):
            row += [""] * (left - len(row))
            row[left - 1] = rows[top - 1][left - 1]


@lru_cache(maxsize=256)
def _shown_unit(number_format: str) -> str:
    literals = _LITERAL.findall(number_format.partition(";")[0])
    text = "%" if shows_percent(number_format) else "".join(map("".join, literals))
    return text if is_unit(text.strip()) else ""


def _shown(value: Any, number_format: str | None) -> str:
    """A cell as text. A number keeps all its digits, and the zeros that its format puts first."""
    if type(value) not in (int, float):
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        return "" if value is None else normalize("NFC", str(value).strip())
    unit = _shown_unit(number_format or "")
    if unit and shows_percent(number_format or ""):
        value = float(f"{100 * value:.15g}")  # As shown, and as its CSV export would have it.
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and number_format and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))
    number = StoredNumber(value)
    if unit:
        number.unit = unit
    return number
