"""Delimited text and Excel workbooks from any source."""

from pathlib import Path

from insplearn import InputError, Spectrum
from insplearn.reading import check_not_result
from insplearn.sheets import read_cells
from insplearn_plugins.formats.layouts import Stated, spectra_in_table
from insplearn_plugins.formats.number_table import tables_in
from insplearn_plugins.formats.text import read_text, tables_in_text

__all__ = ["read", "read_workbook"]

_NOTHING_STATED = Stated()


def read(path: Path, stated: Stated = _NOTHING_STATED) -> list[Spectrum]:
    tables = tables_in_text(path, read_text(path))
    return [spectrum for table in tables for spectrum in spectra_in_table(table, stated)]


def read_workbook(path: Path) -> list[Spectrum]:
    """The spectra on every visible sheet. Sheets of notes or settings are passed over."""
    by_sheet: dict[str | None, list[Spectrum]] = {}
    refusals = []
    for cells in read_cells(path):
        try:
            tables = tables_in(cells)
        except InputError as error:  # A bad cell within a table of numbers.
            raise InputError(f'sheet "{cells.worksheet}", {error}') from error
        try:
            check_not_result(",".join(cells.rows[0]).encode())
            found = [s for table in tables for s in spectra_in_table(table, _NOTHING_STATED)]
        except InputError as error:
            refusals.append(InputError(f'sheet "{cells.worksheet}", {error}'))
        else:
            by_sheet |= {cells.worksheet: found} if found else {}
    if not by_sheet:
        raise refusals[0] if refusals else InputError("no sheet holds a table of numbers.")
    if len(by_sheet) == 1:
        return by_sheet.popitem()[1]
    return [
        spectrum.replace(name=sheet if len(spectra) == 1 else f"{sheet}, {spectrum.name or number}")
        for sheet, spectra in by_sheet.items()
        for number, spectrum in enumerate(spectra, 1)
    ]
