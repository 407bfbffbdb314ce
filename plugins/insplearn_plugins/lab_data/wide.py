"""A table with one row a sample and one column per x position."""

import re
from pathlib import Path
from typing import Any

from insplearn import Assumption, Dataset, InputError
from insplearn.data import Positions, positions_in, spectra_from
from insplearn.reading import is_result_file
from insplearn.registry import installed
from insplearn.runtime import choose
from insplearn.sheets import Table
from insplearn_plugins.lab_data.averaging import Row
from insplearn_plugins.lab_data.channels import UNNAMED
from insplearn_plugins.lab_data.options import LabSource
from insplearn_plugins.lab_data.samples import assemble, likely_id_column

Axes = dict[str, Positions]


class WideTable(LabSource):
    """The header gives the positions: 400, 400 nm or X400. With several prefixes, such as uv_400
    and raman_400, each is a channel.
    """

    @classmethod
    def recognises(cls, path: Path) -> bool:
        """That takes reading the table, so `Sheet` does it once for both, and hands it on."""
        return False

    def load(self) -> Dataset:
        table = self.table_at(self.path)
        if not (axes := axes_in(table)):
            raise InputError(
                f"{self.path}: its header has no run of x positions, such as 400, 402."
            )
        return wide_dataset(self, table, axes)


def wide_dataset(source: LabSource, table: Table, axes: Axes) -> Dataset:
    spectral = {column for columns, _, _ in axes.values() for column in columns}
    plain = [i for i in range(len(table.header)) if i not in spectral]
    if source.id_column:
        names = [table.names[i] for i in plain]
        id_column: int | None = table.names.index(choose(source.id_column, names, "column"))
    else:
        id_column = likely_id_column(table, plain)
    ids = [""] * len(table.rows) if id_column is None else table.texts(id_column)
    rows = [Row(name or f"row {table.row_numbers[i]}", i) for i, name in enumerate(ids)]
    if source.channels and len(source.channels) == 1 and list(axes) == [UNNAMED]:
        channels = {source.channels[0]: UNNAMED}
    else:
        channels = {name: choose(name, axes, "channel") for name in source.channels or axes}
    assumptions = []
    for channel, found in channels.items():
        run, options = axes[found], source.axis_options(channel)
        run.check_one_axis(table.header, table.cells.path)
        options["x_unit"] = run.unit_given(options["x_unit"], options["modality"])
        assumptions += _fill(rows, channel, table, run, options)
    provenance = {
        "source": "wide-table",
        "id_column": None if id_column is None else table.names[id_column],
    }
    return assemble(source, rows, list(channels), provenance, assumptions, table, plain)


def axes_in(table: Table) -> Axes:
    """The runs of positions in a header. None, if the samples are in the columns."""
    title = "".join(table.header[:1]).casefold()
    # Where the first column is an axis, the numbers that follow its title are the samples'.
    is_axis = re.match(r"wave|raman|shift|energy|x$", title) or installed().axis_headed(title)
    axes = positions_in(
        table.header, lambda texts: table.numbers(texts, "the header"), 2 if is_axis else 0
    )
    return {} if axes and is_result_file(table.cells.path) else axes


def _fill(
    rows: list[Row], channel: str, table: Table, run: Positions, options: dict[str, Any]
) -> list[Assumption]:
    path, samples = table.cells.path, [row.sample for row in rows]
    labels = [f"{path}, row {table.row_numbers[row.position]} [{row.sample}]" for row in rows]
    matrix = table.matrix(run.columns)
    spectra, assumptions = spectra_from(matrix, run.x, samples, labels, **options)
    if not any(spectra):
        raise InputError(f"{path}: the cells below the x positions are all empty.")
    for row, spectrum in zip(rows, spectra, strict=True):
        if spectrum:
            row.spectra[channel] = [spectrum]
    return assumptions
