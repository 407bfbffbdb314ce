"""Sets cells in an Excel file by editing one worksheet's XML.

Saving through openpyxl would drop charts, and the stored result of every formula: a target that
the sheet computes would then read as empty.
"""

import posixpath
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.dom.minidom import parseString
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string, get_column_letter

from insplearn import InputError
from insplearn.runtime import atomic_path
from insplearn.sheets import Place, Table, dependents, shown_scale
from insplearn_plugins.campaign.changes import Changes


def create_workbook(path: Path, rows: Sequence[Sequence[Any]]) -> None:
    book = Workbook()
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = book.active.cell(number, column, _storable(value))
            if isinstance(value, str):
                cell.data_type = "s"  # Not a formula, even if it starts with "=".
    with atomic_path(path) as scratch:
        book.save(scratch)


def write_changed_workbook(table: Table, changes: Changes, destination: Path) -> None:
    with ZipFile(table.cells.path) as source:
        book_name = _related(source, "", "officeDocument").popitem()[1]
        book = parseString(source.read(book_name))
        members = _related(source, book_name, "worksheet")
        tabs = {
            tab.getAttribute("name"): members.get(_link(tab), "") for tab in _all(book, "sheet")
        }
        sheet_name = tabs[table.cells.worksheet]
        parts = {sheet_name: parseString(source.read(sheet_name))}
        for name in _related(source, sheet_name, "table").values():
            parts[name] = parseString(source.read(name))
        _set_cells(parts[sheet_name], table, changes, _style_scales(source, book_name))
        for part in parts.values():
            _extend_ranges(part, table, max(changes))
        outdated = _outdated(table, changes)
        for tab in {tab for tab, _, _ in outdated}:
            if tabs[tab] not in parts:
                parts[tabs[tab]] = parseString(source.read(tabs[tab]))
            _drop_results(parts[tabs[tab]], [place[1:] for place in outdated if place[0] == tab])
        for settings in _all(book, "calcPr"):
            settings.setAttribute("fullCalcOnLoad", "1")  # Formulas may use the new values.
        parts[book_name] = book
        with ZipFile(destination, "w") as copy:
            for member in source.infolist():
                edited = parts.get(member.filename)
                copy.writestr(member, edited.toxml("utf-8") if edited else source.read(member))


def _link(element: Any) -> str:
    return str(next(value for (_, name), value in element.attributes.itemsNS() if name == "id"))


def _outdated(table: Table, changes: Changes) -> set[Place]:
    tab = str(table.cells.worksheet)
    changed = [(tab, row, table.positions[c] + 1) for row, cells in changes.items() for c in cells]
    with table.cells.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        return dependents(load_workbook(stream, read_only=True), changed)


def _drop_results(sheet: Any, places: list[tuple[int, int]]) -> None:
    """A formula without a stored result reads as missing, where an old result would mislead."""
    rows = _numbered(_all(sheet, "row"))
    for number, column in places:
        cell = _numbered(_all(rows[number], "c"))[column]
        for result in _all(cell, "v"):
            cell.removeChild(result)
        cell.setAttribute("t", "n")


def _set_cells(sheet: Any, table: Table, changes: Changes, scales: dict[str, float]) -> None:
    """A new cell looks like its column's last filled one."""
    data = _all(sheet, "sheetData")[0]
    rows, styles = _numbered(_all(data, "row")), {}
    for column in {column for changed in changes.values() for column in changed}:
        filled = [n for n, text in zip(table.row_numbers, table.texts(column), strict=True) if text]
        for number in (filled or table.row_numbers)[-1:]:
            above = _numbered(_all(rows[number], "c")).get(table.positions[column] + 1)
            styles[column] = above.getAttribute("s") if above else ""
    for number, changed in changes.items():
        row = _child(data, rows, "row", number, str(number))
        if row.hasAttribute("spans"):
            row.removeAttribute("spans")
        cells = _numbered(_all(row, "c"))
        for column, value in changed.items():
            place = table.positions[column] + 1
            cell = _child(row, cells, "c", place, f"{get_column_letter(place)}{number}")
            if _all(cell, "f"):
                raise InputError(
                    f"{table.cells.path}, cell {cell.getAttribute('r')} holds a formula, which "
                    "insplearn does not replace. Clear it, or fill in the cells that it uses."
                )
            if any(number in down and place in across for down, across in table.cells.merged):
                raise InputError(
                    f"{table.cells.path}, cell {cell.getAttribute('r')} is merged with others, "
                    "which would all get its value. Unmerge them."
                )
            if style := cell.getAttribute("s") or styles.get(column):
                cell.setAttribute("s", style)
            if isinstance(value, str):
                _store(cell, value)
                continue
            read = table.column(column)
            if (scale := scales.get(style or "", 1)) != 1:
                _store(cell, value / scale)
            elif read.suffix or (read.units and style != styles.get(column)):
                _store(
                    cell, table.written(column, value) + ("" if read.suffix else f" {read.unit}")
                )
            else:
                _store(cell, value)


def _store(cell: Any, value: str | float) -> None:
    for old in list(cell.childNodes):
        cell.removeChild(old)
    holder = cell
    cell.setAttribute("t", "inlineStr" if isinstance(value, str) else "n")
    for name in ("is", "t") if isinstance(value, str) else ("v",):
        holder = holder.appendChild(_element(holder, name))
    text = _storable(value) if isinstance(value, str) else f"{value:.15g}"
    holder.appendChild(cell.ownerDocument.createTextNode(text))


def _extend_ranges(part: Any, table: Table, new_last: int) -> None:
    """The sheet's size, and any Excel table or filter that reached the last row, grow with it."""
    for name in ("dimension", "table", "autoFilter"):
        for element in _all(part, name):
            found = re.fullmatch(r"(.+:[A-Z]+)(\d+)", element.getAttribute("ref"))
            has_totals = element.getAttribute("totalsRowCount") not in ("", "0")
            if has_totals:
                return
            if found and table.cells.row_numbers[-1] <= int(found[2]) < new_last:
                element.setAttribute("ref", f"{found[1]}{new_last}")


def _style_scales(archive: ZipFile, book_name: str) -> dict[str, float]:
    """What each style multiplies by. One that shows 0.45 as 45% is read as 45."""
    found: dict[str, float] = {}
    for name in _related(archive, book_name, "styles").values():
        styles = parseString(archive.read(name))
        codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        for group in _all(styles, "numFmts"):
            for each in _all(group, "numFmt"):
                codes[each.getAttribute("numFmtId")] = each.getAttribute("formatCode")
        for group in _all(styles, "cellXfs"):
            used = [codes.get(each.getAttribute("numFmtId"), "") for each in _all(group, "xf")]
            found |= {str(number): shown_scale(code) for number, code in enumerate(used)}
    return found


def _related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of this kind that `part` links to, by the link's id."""
    folder, name = posixpath.split(part)
    index = posixpath.join(folder, "_rels", f"{name}.rels")
    if index not in archive.namelist():
        return {}
    return {
        link.getAttribute("Id"): posixpath.normpath(
            posixpath.join(folder, link.getAttribute("Target"))
        ).lstrip("/")
        for link in _all(parseString(archive.read(index)), "Relationship")
        if link.getAttribute("Type").endswith(f"/{kind}")
    }


def _numbered(elements: Sequence[Any]) -> dict[int, Any]:
    """Rows by their number, or cells by their column's. One without an address follows the last."""
    found, number = {}, 0
    for element in elements:
        address = element.getAttribute("r")
        letters = address.rstrip("0123456789")
        number = column_index_from_string(letters) if letters else int(address or number + 1)
        found[number] = element
    return found


def _child(parent: Any, children: dict[int, Any], name: str, number: int, address: str) -> Any:
    if number not in children:
        following = children.get(min((k for k in children if k > number), default=0))
        children[number] = parent.insertBefore(_element(parent, name), following)
    children[number].setAttribute("r", address)
    return children[number]


def _element(parent: Any, name: str) -> Any:
    full_name = f"{parent.prefix}:{name}" if parent.prefix else name
    return parent.ownerDocument.createElementNS(parent.namespaceURI, full_name)


def _all(parent: Any, name: str) -> list[Any]:
    return list(parent.getElementsByTagNameNS("*", name))


def _storable(value: Any) -> Any:
    return ILLEGAL_CHARACTERS_RE.sub(" ", value) if isinstance(value, str) else value
