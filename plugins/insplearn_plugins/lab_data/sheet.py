"""A sample sheet and its spectrum files, or the files alone."""

import gc
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from insplearn import Assumption, Dataset, InputError
from insplearn.reading import is_result_file
from insplearn.runtime import choose, listing
from insplearn.sheets import TABLE_SUFFIXES, Table, parse_number, read_table
from insplearn_plugins.lab_data.averaging import Row
from insplearn_plugins.lab_data.folder import Opener, list_files
from insplearn_plugins.lab_data.join import Join, join_by_file_columns, join_by_names
from insplearn_plugins.lab_data.loose import name_samples
from insplearn_plugins.lab_data.names import Entry, Pattern
from insplearn_plugins.lab_data.namesakes import share_out
from insplearn_plugins.lab_data.options import LabSource
from insplearn_plugins.lab_data.samples import assemble, is_id_title
from insplearn_plugins.lab_data.wide import axes_in, wide_dataset

_AXIS_TITLE = re.compile(
    r"(?i)#wave|wave\s?(length|number)|raman.?shift|pixel|(energy|nm)\W*(ev\W*)?$"
)
_FEW_FILES = 20
_FEW_POINTS = 100


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects and no cycles, and the search for cycles took a third of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Sheet(LabSource):
    """Spectra lie beside or below the sheet, or under `spectra`.

    The identifying column and the channels are found from the names of the files and folders,
    unless `id_column` and `pattern` give them.
    """

    spectra: Path | None = None
    pattern: str | None = None

    @_collector_paused()
    def load(self) -> Dataset:
        try:
            table = self.table_at(self.path)
        except InputError:
            if not self.worksheet and self._is_spectrum_file():
                return self._without_sheet()
            raise
        if not (self.spectra or self.pattern) and (axes := axes_in(table)):
            return wide_dataset(self, table, axes)
        if self.id_column or not _is_axis_first(table) or not self._is_spectrum_file():
            return self._joined(table, *self._join(table))
        # A short run of rising numbers can also be samples, which then have files.
        if len(table.rows) < _FEW_POINTS:
            with suppress(InputError):
                join, opener = self._join(table)
                if 2 * join.sample_count > len(table.rows):
                    return self._joined(table, join, opener)
        return self._without_sheet()

    def _join(self, table: Table) -> tuple[Join, Opener]:
        folder = self.spectra or self.path.parent
        files = list_files(folder, skip=self.path)
        opener = Opener(self)
        id_column = None
        if self.id_column:
            id_column = table.names.index(choose(self.id_column, table.names, "column"))
        pattern = Pattern(self.pattern) if self.pattern else None
        join = None if pattern else join_by_file_columns(table, files, folder, id_column)
        join = join or join_by_names(table, files, opener, id_column, pattern)
        if not join.entries:
            raise InputError(self._nothing_matched(table, folder, files))
        return join, opener

    def _joined(self, table: Table, join: Join, opener: Opener) -> Dataset:
        ids = table.texts(join.id_column)
        rows = {position: Row(name, position) for position, name in enumerate(ids) if name}
        rows_of: dict[str | None, list[Row]] = defaultdict(list)
        for row in rows.values():
            rows_of[row.sample].append(row)
        assumptions = share_out(table, join)
        groups = opener.by_channel(join.entries)
        for channel, entries in groups.items():
            for entry in entries:
                for row in rows_of[entry.sample] if entry.row is None else [rows[entry.row]]:
                    row.add(channel, entry.spectrum)
        id_title = table.names[join.id_column]
        unmatched = [
            entry.label
            for entry in join.unmatched
            if not (entry.is_auxiliary or is_result_file(entry.path))
        ]
        assumptions += opener.assumptions
        if unmatched:
            message = f"Files without a sample ({len(unmatched)}): {listing(unmatched, 6)}."
            assumptions.append(Assumption("match", message, option="--pattern"))
        if nameless := [n for n, name in zip(table.row_numbers, ids, strict=True) if not name]:
            message = f'Rows with no "{id_title}" were left out: {listing(nameless)}.'
            assumptions.append(Assumption("left-out", message, option="--id-column"))
        provenance = {"source": "sheet", "id_column": id_title, "files_without_samples": unmatched}
        return assemble(
            self,
            list(rows.values()),
            list(groups),
            provenance,
            assumptions,
            table,
            range(len(table.header)),
            per_spectrum_columns=join.file_columns,
        )

    def _is_spectrum_file(self) -> bool:
        return isinstance(Opener(self).spectra_in(self.path), list)

    def _without_sheet(self) -> Dataset:
        return SpectrumFiles(**dict(self)).load()

    def _nothing_matched(self, table: Table, folder: Path, files: Sequence[Entry]) -> str:
        if not files:
            return f"{self.path}: there are no spectrum files in {folder}. Give --spectra DIR."
        where = f'the column "{self.id_column}"' if self.id_column else "any column"
        how = f' by the pattern "{self.pattern}"' if self.pattern else ""
        return (
            f"{self.path}: no file in {folder} is named{how} after a cell of {where}. The first "
            f"row is {listing(table.rows[0], 4)}, and the files are "
            f"{listing((f.name + f.path.suffix for f in files), 3)}. "
            "Check --spectra, --id-column and --pattern, or add a column of file names."
        )


class SpectrumFiles(LabSource):
    """Samples are named after their files. A folder that holds one sheet is read through it."""

    spectra: Path | None = None
    pattern: str | None = None

    @_collector_paused()
    def load(self) -> Dataset:
        is_folder = self.path.is_dir()
        files = list_files(self.path) if is_folder else [Entry(self.path, self.path.stem)]
        if is_folder:
            files = [file for file in files if not is_result_file(file.path)]
        if is_folder and (sheet := _sheet_among(files)):
            return Sheet.model_validate(dict(self) | {"path": sheet}).load()
        opener = Opener(self)
        pattern = Pattern(self.pattern) if self.pattern else None
        entries = files and name_samples(files, opener, pattern)
        if not entries:
            how = f' named like "{self.pattern}"' if pattern else ""
            raise InputError(f"{self.path} holds no spectrum files{how}.")
        rows = {entry.sample: Row(str(entry.sample)) for entry in entries}
        groups = opener.by_channel(entries)
        for channel, group in groups.items():
            for entry in group:
                rows[entry.sample].add(channel, entry.spectrum)
        filled = [row for row in rows.values() if row.spectra]
        provenance = {"source": "spectrum-files"}
        return assemble(self, filled, list(groups), provenance, opener.assumptions)


def _is_axis_first(table: Table) -> bool:
    """Whether the table's first column is a spectrum's axis, below any instrument's header."""
    cells = [row[0].split()[0] for row in table.cells.rows if row[0]]
    x = [n for n in (parse_number(c) or parse_number(c, ",") for c in cells) if n is not None]
    has_header = any(re.search(r"[^\d\s.,eE+-]", title) for title in table.header)
    is_axis_named = any(_AXIS_TITLE.match(row[0]) for row in table.cells.rows[:50])
    if len(x) >= 8 and (is_axis_named or not has_header):
        return True
    if len(x) < max(8, len(cells) / 3):
        return False
    is_numbered = min(x) < 100 and all(n.is_integer() for n in x) and max(x) < 3 * len(x)
    is_titled = any(map(is_id_title, table.header)) and len(x) >= len(table.rows) - 1
    if not is_titled and any(_AXIS_TITLE.match(title) for title in table.header):
        return True  # A map, whose coordinates come before the axis.
    rises = sum((b > a) - (b < a) for a, b in pairwise(x))
    return abs(rises) > 0.9 * (len(x) - 1) and not is_titled and not is_numbered


def _sheet_among(files: Sequence[Entry]) -> Path | None:
    tables = [
        f.path for f in files if "/" not in f.name and f.path.suffix.lower() in TABLE_SUFFIXES
    ]
    if len(tables) > _FEW_FILES:
        tables = [path for path in tables if re.search(r"(?i)samples|sheet|meta", path.stem)]
    sheets = []
    for path in tables[:_FEW_FILES]:
        with suppress(InputError):
            table = read_table(path)
            if any(map(is_id_title, table.header)) and not _is_axis_first(table):
                sheets.append(path)
    if len(sheets) > 1:
        raise InputError(f"There are several sheets: {listing(sheets)}. Give one of them as DATA.")
    return sheets[0] if sheets else None
