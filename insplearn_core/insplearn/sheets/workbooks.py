"""The cells of an Excel workbook, as the person who filled it in sees them."""

import datetime
import math
import re
import warnings
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from insplearn.runtime.errors import InputError
from insplearn.sheets.cell_formulas import Calculator
from insplearn.sheets.cells import Cells, check_cell_count, check_size, without_empty_rows
from insplearn.sheets.measures import is_unit
from insplearn.sheets.notation import StoredNumber

_MERGED = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")
_FORMULA = re.compile(rb"[<:]f[ >]")
_NO_RESULT = re.compile(rb"</(\w+:)?f>\s*<(/|(\w+:)?v\s*(/>|></))")
_NOT_CALCULATED = re.compile(rb"fullCalcOnLoad=[\"'](1|true)|calcMode=[\"']manual")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]')
_SCALING_COMMAS = re.compile(r"(?<=[0#?.]),+(?![,0#?])")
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
                _worksheet(path, sheet, calculator, is_stale=is_stale)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            ]
    except (InputError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{path} is not an Excel workbook that can be read ({error}). Save it again as .xlsx."
        ) from error


@lru_cache(maxsize=256)
def shown_scale(number_format: str) -> float:
    """What a format multiplies a number by to show it with a unit: 100 in 0%, 0.001 in 0, "kΩ"."""
    code = _LITERAL.sub("", number_format.partition(";")[0])
    commas = _SCALING_COMMAS.search(code) if _shown_unit(number_format) else None
    return (100 if "%" in code else 1) / 1000 ** len(commas[0] if commas else "")


def _worksheet(path: Path, sheet: Any, calculator: Calculator, *, is_stale: bool) -> Cells:
    with sheet._get_source() as source:  # In read-only mode, openpyxl hides merged ranges.
        xml = source.read()
    sheet.reset_dimensions()  # Some programs record the wrong size.
    rows, count = [], 0
    for row in sheet.iter_rows():
        count += len(row) + 1
        check_cell_count(path, count)
        rows.append([_shown(cell.value, cell.number_format) for cell in row])
    has_doubts = (_FORMULA if is_stale else _NO_RESULT).search(xml)
    remarks = _recalculate(rows, sheet.title, calculator) if has_doubts else {}
    corners = [range_boundaries(text.decode()) for text in _MERGED.findall(xml)]
    for left, top, _, bottom in corners:
        _fill_down(rows, left, top, bottom)
    return Cells(
        path,
        *without_empty_rows(rows),
        worksheet=sheet.title,
        is_active=sheet is sheet.parent.active,
        merged=[(range(top, end + 1), range(left, right + 1)) for left, top, right, end in corners],
        formula_remarks=remarks,
    )


def _recalculate(rows: list[list[str]], tab: str, calculator: Calculator) -> dict[str, list[str]]:
    """Put fresh results in `rows`. Returns remarks, each with the cells that it concerns."""
    cells = {place: calculator.stored[place] for place in calculator.formulas if place[0] == tab}
    # Programs that calculate nothing store a zero for every formula.
    was_calculated = any(cell.value for cell in cells.values())
    remarks: dict[str, list[str]] = {}
    for place, cell in cells.items():
        fresh, stored = calculator.value(place), cell.value
        if fresh is None and was_calculated and (stored is not None or cell.data_type == "str"):
            remark = _UNCHECKED
        elif fresh is None or not ((cell.is_date and stored) or _is_close(stored, fresh)):
            remark = _MISSING if fresh is None else _WORKED_OUT
            rows[cell.row - 1][cell.column - 1] = _shown(fresh, cell.number_format)
        else:
            continue
        remarks.setdefault(remark, []).append(cell.coordinate)
    return remarks


def _is_close(stored: object, fresh: float) -> bool:
    return isinstance(stored, int | float) and math.isclose(stored, fresh)


def _fill_down(rows: list[list[str]], left: int, top: int, bottom: int) -> None:
    """A merged range's value belongs to each of its rows. A title is not spread sideways."""
    if top <= len(rows) and left <= len(rows[top - 1]):
        for row in filter(any, rows[top:bottom]):
            row += [""] * (left - len(row))
            row[left - 1] = rows[top - 1][left - 1]


@lru_cache(maxsize=256)
def _shown_unit(number_format: str) -> str:
    code = number_format.partition(";")[0]
    text = "%" if "%" in _LITERAL.sub("", code) else "".join(map("".join, _LITERAL.findall(code)))
    return text if is_unit(text.strip()) else ""


def _shown(value: Any, number_format: str | None) -> str:
    """A cell as text. A number keeps all its digits, and the zeros that its format puts first."""
    if type(value) not in (int, float):
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        return "" if value is None else normalize("NFC", str(value).strip())
    unit = _shown_unit(number_format or "")
    if (scale := shown_scale(number_format or "")) != 1:
        value = float(f"{scale * value:.15g}")  # As shown, and as its CSV export would have it.
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and number_format and set(number_format) == {"0"}:
        return str(value).zfill(len(number_format))
    number = StoredNumber(value)
    if unit:
        number.unit = unit
    return number
