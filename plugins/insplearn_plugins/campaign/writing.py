"""Changes cells of a user's sheet, and leaves all else in the file as it was."""

import codecs
import csv
import io
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from insplearn import ComputationError, InputError
from insplearn.runtime import as_cell_text, atomic_path, write_text
from insplearn.sheets import Table
from insplearn_plugins.campaign.changes import Changes

_LOCK_WAIT_S = 600
_BYTE_ORDERS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other insplearn processes from changing this sheet, from reading it to saving it."""
    from filelock import FileLock, Timeout

    real = path.resolve()
    for marker in (f"~${real.name}", f".~lock.{real.name}#"):
        if real.with_name(marker).exists():
            raise InputError(
                f"{path} is open in a spreadsheet program, which would save over the change. "
                f'Close it. If it is closed, delete the file "{marker}" beside it.'
            )
    if real.exists() and not os.access(real, os.W_OK):
        raise InputError(f"{path} is read-only. Allow writing to it, or work on a copy.")
    try:
        with FileLock(real.with_name(f".{real.name}.lock"), timeout=_LOCK_WAIT_S):
            yield
    except Timeout as error:
        raise ComputationError(
            f"Another process has held {path} for {_LOCK_WAIT_S} s. Try again when it has ended."
        ) from error


def create_sheet(path: Path, records: Sequence[Mapping[str, Any]], *, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")
    check_sheet_name(path)
    rows: list[list[Any]] = [list(records[0])]
    rows += [[v if v == v else None for v in record.values()] for record in records]
    if path.suffix.lower() == ".xlsx":
        from insplearn_plugins.campaign.workbooks import create_workbook

        create_workbook(path, rows)
    else:
        separator = "," if path.suffix.lower() == ".csv" else "\t"
        write_text(path, "".join(_line([*map(as_cell_text, r)], separator) + "\n" for r in rows))


def paths_among(*sources: object) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]


def check_sheet_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):
        raise InputError(f"{path}: a new sheet's name must end in .csv, .tsv, .txt or .xlsx.")


def change_cells(table: Table, changes: Changes) -> None:
    """Save the table's file with these cells set. Call it while the sheet is `locked`."""
    path = table.cells.path.resolve()
    with atomic_path(path) as scratch:
        if table.cells.worksheet is None:
            scratch.write_bytes(_changed_text(path.read_bytes(), table, changes))
        else:
            from insplearn_plugins.campaign.workbooks import write_changed_workbook

            write_changed_workbook(table, changes, scratch)
        shutil.copymode(path, scratch)


def _changed_text(content: bytes, table: Table, changes: Changes) -> bytes:
    mark = next((mark for mark in _BYTE_ORDERS if content.startswith(mark)), b"")
    encoding = _BYTE_ORDERS.get(mark) or str(table.cells.encoding)
    encoding = {"utf_16": "utf_16_le", "ascii": "utf_8"}.get(encoding, encoding)
    text, separator = content[len(mark) :].decode(encoding), str(table.cells.separator)
    records = list(_records(text.rstrip("\0\x1a"), separator))
    header_cells, header_line = records[table.header_row - 1]
    newline = _ending(header_line) or "\n"
    records += [([], "")] * (max(changes) - len(records))
    lines = [line for _, line in records]
    for number, changed in changes.items():
        cells = records[number - 1][0]
        cells += [""] * (max(len(header_cells), table.positions[-1] + 1) - len(cells))
        for column, value in changed.items():
            shown = as_cell_text(value) if isinstance(value, str) else table.written(column, value)
            cells[table.positions[column]] = str(shown)
        lines[number - 1] = _line(cells, separator) + _ending(lines[number - 1])
    try:
        return mark + "".join(s if _ending(s) else s + newline for s in lines).encode(encoding)
    except UnicodeEncodeError as error:
        raise InputError(
            f'{table.cells.path} is saved as {encoding}, which has no "{error.object[error.start]}"'
            ". Save it as CSV (UTF-8)."
        ) from error


def _records(text: str, separator: str) -> Iterator[tuple[list[str], str]]:
    """Each row's cells, and its text, which may span several lines."""
    lines, start = io.StringIO(text, newline="").readlines(), 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield cells, "".join(lines[start : reader.line_num])
        start = reader.line_num


def _line(cells: Sequence[object], separator: str) -> str:
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
