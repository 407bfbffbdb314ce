"""A table with one row a sample and one column per x position."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from insplearn import Dataset, InputError, Spectrum
from insplearn.errors import choose, listing
from insplearn.spectrum import Array
from insplearn.tables import Table, is_blank, read_table
from insplearn_plugins.lab_data.channels import UNNAMED
from insplearn_plugins.lab_data.options import LabSource, squashed
from insplearn_plugins.lab_data.samples import Row, assemble, likely_id_column

_POSITION = re.compile(
    r"(?P<prefix>[^\W\d_]*)(?:(?<=\w)[\s_:.-]*)?(?P<x>[+−-]?\d[\d.,]*(?:e[+-]?\d+)?)"
    r"[\s_]*[(\[]?(?P<unit>nm|ev|cm-1|cm⁻¹)?[)\]]?",
    re.IGNORECASE,
)
_UNITS = {"nm": "nm", "ev": "eV", "cm-1": "cm-1", "cm⁻¹": "cm-1"}
_SUMMARY_ROWS = ("total", "sum", "mean", "average", "median", "sd", "std", "stdev")
_FEWEST_POINTS = 8


class WideTable(LabSource):
    """The header gives the positions: 400, 400 nm or X400. With several prefixes, such as uv_400
    and raman_400, each is a channel.
    """

    @classmethod
    def recognises(cls, path: Path) -> bool:
        try:
            table = read_table(path)
            axes = _axes(table)
        except InputError:
            return False
        return bool(axes) and not _holds_spectra_in_columns(table, axes)

    def load(self) -> Dataset:
        table = read_table(self.path)
        axes = _axes(table)
        if not axes:
            raise InputError(
                f"{self.path}: its header has no run of x positions, such as 400, 402."
            )
        spectral = {column for columns, _, _ in axes.values() for column in columns}
        plain = [i for i in range(len(table.header)) if i not in spectral]
        if self.id_column:
            names = [table.names[i] for i in plain]
            id_column: int | None = table.names.index(choose(self.id_column, names, "column"))
        else:
            id_column = likely_id_column(table, plain)
        ids = [""] * len(table.rows) if id_column is None else table.texts(id_column)
        rows = [Row(name or f"row {table.row_numbers[i]}", i) for i, name in enumerate(ids)]
        channels = self._picked(list(axes))
        notes: list[str] = []
        while len(rows) > 1 and rows[-1].sample.casefold().rstrip(":") in _SUMMARY_ROWS:
            notes.append(f'The closing row "{rows.pop().sample}" is no sample, and was left out.')
        for channel, found in channels.items():
            columns, x, unit = axes[found]
            options = self.axis_options(channel)
            if unit and (unit, options["x_unit"]) != ("cm-1", "raman-shift"):
                is_shift = unit == "cm-1" and options["modality"] == "raman"
                options["x_unit"] = "raman-shift" if is_shift else unit
            notes += self._fill(rows, channel, table, columns, x, options)
        provenance = {
            "source": "wide-table",
            "id_column": None if id_column is None else table.names[id_column],
            "notes": notes,
        }
        return assemble(self, rows, list(channels), provenance, table, plain)

    def _picked(self, found: list[str]) -> dict[str, str]:
        """The channels to give, each with the name that it has in the table."""
        if self.channels and len(self.channels) == 1 and found == [UNNAMED]:
            return {self.channels[0]: UNNAMED}
        return {name: choose(name, found, "channel") for name in self.channels or found}

    def _fill(
        self,
        rows: list[Row],
        channel: str,
        table: Table,
        columns: list[int],
        x: Array,
        options: dict[str, Any],
    ) -> list[str]:
        order = np.argsort(x, kind="stable")
        x, columns = x[order], [columns[i] for i in order]
        x.flags.writeable = False  # Every spectrum then shares this one array.
        gapped = []
        for row in rows:
            y = _values(table, row.position, columns)
            present = np.isfinite(y)
            if present.sum() < 2:
                continue
            if np.count_nonzero(np.diff(present, prepend=False, append=False)) > 2:
                gapped.append(row.sample)
            points = (x, y) if present.all() else (x[present], y[present])
            name = f"{self.path}, row {table.row_numbers[row.position]} [{row.sample}]"
            row.spectra[channel] = [Spectrum(*points, name=name, **options)]
        if not any(channel in row.spectra for row in rows):
            raise InputError(f"{self.path}: the cells below the x positions are all empty.")
        note = f"Empty cells within a spectrum are bridged by a line, for: {listing(gapped)}."
        return [note] if gapped else []


def _axes(table: Table) -> dict[str, tuple[list[int], Array, str | None]]:
    """For each channel: its columns, their positions, and the unit if the header gives one."""
    runs: dict[str, list[tuple[int, re.Match[str]]]] = defaultdict(list)
    for column, title in enumerate(table.header):
        if match := _POSITION.fullmatch(title):
            runs[squashed(match["prefix"])].append((column, match))
    axes = {}
    for prefix, run in runs.items():
        if len(run) < _FEWEST_POINTS:
            continue
        x = np.array(table.numbers([match["x"] for _, match in run], "the header"), dtype=float)
        # Columns such as t1 to t12 are numbered, not placed on an axis.
        is_numbered = prefix and len(x) < 50 and np.array_equal(x, np.arange(1, len(x) + 1))
        steps = np.sign(np.diff(x))
        if np.isfinite(x).all() and abs(steps.sum()) >= 0.7 * len(steps) and not is_numbered:
            unit = _UNITS.get((run[0][1]["unit"] or prefix).casefold())
            axes[prefix or UNNAMED] = ([column for column, _ in run], x, unit)
    return {UNNAMED: next(iter(axes.values()))} if len(axes) == 1 else axes


def _holds_spectra_in_columns(table: Table, axes: dict[str, Any]) -> bool:
    """Whether the header numbers the samples, and it is the first column that is an axis."""
    columns = next(iter(axes.values()))[0]
    title = table.header[0].casefold()
    return columns[0] <= 1 and bool(re.match(r"wave|raman|shift|energy|nm$|ev$|cm-1$|x$", title))


def _values(table: Table, position: int, columns: list[int]) -> Array:
    row = table.rows[position]
    texts = [row[column] for column in columns]
    with suppress(ValueError):
        y = np.array(texts, dtype=float)
        if not np.isinf(y).any():
            return y
    place = f"row {table.row_numbers[position]}"
    numbers = table.numbers(texts, place)
    for column, text, number in zip(columns, texts, numbers, strict=True):
        if number is None and not is_blank(text):
            raise InputError(
                f'{table.cells.path}, {place}: the cell under "{table.header[column]}" is '
                f'"{text}", which is not a number. Correct it, or leave it empty.'
            )
    return np.array(numbers, dtype=float)
