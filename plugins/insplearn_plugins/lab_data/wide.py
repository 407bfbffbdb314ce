"""A table with one row a sample and one column per x position."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from insplearn import Assumption, Dataset, InputError, Spectrum
from insplearn.data import Array
from insplearn.reading import is_result_file
from insplearn.registry import installed
from insplearn.runtime import choose, listing
from insplearn.sheets import Table
from insplearn_plugins.lab_data.averaging import Row
from insplearn_plugins.lab_data.channels import UNNAMED
from insplearn_plugins.lab_data.options import LabSource, squashed
from insplearn_plugins.lab_data.samples import assemble, likely_id_column

_FEWEST_POINTS = 8
# Two detectors of one instrument overlap by less than this share of either's range.
_DETECTOR_OVERLAP = 0.25

# For each channel: its columns, their positions, and the unit if the header gives one.
Axes = dict[str, tuple[list[int], Array, str | None]]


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
        columns, x, unit = axes[found]
        _check_one_axis(table, columns, x)
        options = source.axis_options(channel)
        if unit:
            options["x_unit"] = _meant_by(unit, options)
        assumptions += _fill(rows, channel, table, columns, x, options)
    provenance = {
        "source": "wide-table",
        "id_column": None if id_column is None else table.names[id_column],
    }
    return assemble(source, rows, list(channels), provenance, assumptions, table, plain)


def _meant_by(unit: str, options: dict[str, Any]) -> str:
    """A header's unit, or the axis that the options name, if that is written alike."""
    named = filter(None, [options["x_unit"], installed().modality(options["modality"]).x_unit])
    symbol = installed().axis(unit).symbol
    for axis in map(installed().axis, named):
        if axis.difference_in == unit or axis.symbol == symbol:
            return axis.name
    return unit


def axes_in(table: Table) -> Axes:
    """The runs of positions in a header. None, if the samples are in the columns."""
    runs: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    units = {w: axis.name for axis in installed().components("axis")[::-1] for w in axis.words}
    words = "|".join(map(re.escape, sorted(units, key=len, reverse=True)))
    position = re.compile(
        rf"(?P<prefix>(?:{words})(?!(?<=\d)[\d.])|[^\W\d_]*)(?:(?<=\w)[\s_:.-]*)?"
        rf"(?P<x>[+−-]?\d[\d.,]*(?:e[+-]?\d+)?)[\s_]*[(\[]?(?P<unit>{words})?[)\]]?",
        re.IGNORECASE,
    )
    for column, title in enumerate(table.header):
        if match := position.fullmatch(title):
            unit = units.get((match["unit"] or match["prefix"]).casefold(), "")
            runs[squashed(match["prefix"]), unit].append((column, match["x"]))
    axes: Axes = {}
    for (prefix, unit), run in runs.items():
        if len(run) < _FEWEST_POINTS or _is_below_samples(table, run[0][0]):
            continue
        columns = [column for column, _ in run]
        x = np.array(table.numbers([text for _, text in run], "the header"), dtype=float)
        # Columns such as t1 to t12 are numbered, not placed on an axis.
        is_numbered = prefix and len(x) < 50 and np.array_equal(x, np.arange(1, len(x) + 1))
        turns = np.count_nonzero(np.diff(np.sign(np.diff(x))))
        is_ordered = abs(np.sign(np.diff(x)).sum()) >= 0.7 * (len(x) - 1) or 8 * turns < len(x) - 8
        if np.isfinite(x).all() and is_ordered and not is_numbered:
            has_twin = sum(own == prefix for own, _ in runs) > 1
            name = "_".join(filter(None, [prefix, squashed(unit) if has_twin else ""]))
            kept = _without_loners(columns, x)
            axes[name or UNNAMED] = (columns[kept], x[kept], unit or None)
    if axes and is_result_file(table.cells.path):
        return {}
    return {UNNAMED: next(iter(axes.values()))} if len(axes) == 1 else axes


def _is_below_samples(table: Table, first_column: int) -> bool:
    """Whether the header numbers the samples, and it is the first column that is an axis."""
    title = table.header[0].casefold()
    is_axis = re.match(r"wave|raman|shift|energy|x$", title) or installed().axis_headed(title)
    return first_column <= 1 and bool(is_axis)


def _without_loners(columns: list[int], x: Array) -> slice:
    """A column at either end that stands apart, or out of order, is only titled by a number."""
    direction = np.sign(np.median(np.diff(x)))
    breaks = (np.diff(columns) > 1) | (np.sign(np.diff(x)) == -direction)
    is_interleaved = breaks.mean() > 0.25
    return slice(None) if is_interleaved else slice(int(breaks[0]), len(x) - int(breaks[-1]))


def _check_one_axis(table: Table, columns: list[int], x: Array) -> None:
    """Positions that start again belong to a second measurement."""
    steps = np.sign(np.diff(x))
    turns = [0, *np.flatnonzero(steps[1:] != steps[:-1]) + 1, len(steps)]
    runs = [(start, stop) for start, stop in pairwise(turns) if stop - start >= _FEWEST_POINTS - 1]
    for before, after in pairwise(runs):
        first, second = (np.sort(x[list(run)]) for run in (before, after))
        shared = min(first[1], second[1]) - max(first[0], second[0])
        if shared > _DETECTOR_OVERLAP * min(np.ptp(first), np.ptp(second)):
            raise InputError(
                f"{table.cells.path}: its header has two axes, {first[0]:g} to {first[1]:g} and, "
                f'from the column "{table.header[columns[after[0]]]}" on, {second[0]:g} to '
                f"{second[1]:g}. Give each its own prefix, as in uv_400 and raman_400, to make "
                "them channels, and then set --x-unit uv=nm,raman=raman-shift."
            )


def _fill(
    rows: list[Row],
    channel: str,
    table: Table,
    columns: list[int],
    x: Array,
    options: dict[str, Any],
) -> list[Assumption]:
    order = np.argsort(x, kind="stable")
    x, values = x[order], table.matrix([columns[i] for i in order])
    x.flags.writeable = False  # Every spectrum then shares this one array.
    gapped = []
    for row, y in zip(rows, values, strict=True):
        present = np.isfinite(y)
        if present.sum() < 2:
            continue
        if np.count_nonzero(np.diff(present, prepend=False, append=False)) > 2:
            gapped.append(row.sample)
        axis, kept = (x, y) if present.all() else (x[present], y[present])
        name = f"{table.cells.path}, row {table.row_numbers[row.position]} [{row.sample}]"
        row.spectra[channel] = [Spectrum(axis, kept, name=name, **options)]
    if not any(channel in row.spectra for row in rows):
        raise InputError(f"{table.cells.path}: the cells below the x positions are all empty.")
    message = f"Empty cells within a spectrum are bridged by a line, for: {listing(gapped)}."
    return [Assumption("reading", message, tuple(gapped))] if gapped else []
