"""Opens a table's file as its suffix says."""

from pathlib import Path

from insplearn.runtime.errors import InputError
from insplearn.sheets.cells import Cells, check_size, delimited_cells

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_OLD_WORKBOOK_SUFFIXES = (".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES, *_OLD_WORKBOOK_SUFFIXES)
"""The suffixes of the files that may hold a sheet."""


def read_cells(path: Path) -> list[Cells]:
    """The cells of a text file, or of each visible worksheet that has any."""
    suffix = path.suffix.lower()
    if suffix in _OLD_WORKBOOK_SUFFIXES:
        raise InputError(f"{path}: {suffix} workbooks are not read. Save it as .xlsx or CSV.")
    check_size(path, path.stat().st_size)
    if suffix in _WORKBOOK_SUFFIXES:
        from insplearn.sheets.workbooks import worksheets

        found = worksheets(path)
    else:
        found = [delimited_cells(path)]
    filled = [cells for cells in found if cells.rows]
    if not filled:
        raise InputError(f"{path} is empty.")
    return filled
