"""Finds the x positions in the titles of a wide table's columns: 400, 400 nm, X400 or uv_400."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from insplearn.data.labels import squashed
from insplearn.data.position_titles import split_positions
from insplearn.data.spectrum import Array
from insplearn.data.units import XUnit
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError

# The channel of spectra that came with no name for it.
UNNAMED = "spectrum"

_FEWEST_POINTS = 8
# Two detectors of one instrument overlap by less than this share of either's range.
_DETECTOR_OVERLAP = 0.25


class Positions(NamedTuple):
    """The columns of one channel, where each lies on x, and the unit if their titles give one."""

    columns: list[int]
    x: Array
    x_unit: XUnit | None

    def unit_given(self, x_unit: XUnit | None, modality: str | None) -> XUnit | None:
        """The titles' unit, or the axis that the user names, if that is written alike."""
        if self.x_unit is None:
            return x_unit
        named = filter(None, [x_unit, installed().modality(modality).x_unit])
        symbol = installed().axis(self.x_unit).symbol
        for axis in map(installed().axis, named):
            if axis.difference_in == self.x_unit or axis.symbol == symbol:
                return axis.name
        return self.x_unit

    def check_one_axis(self, titles: Sequence[str], where: object) -> None:
        """Positions that start again belong to a second measurement."""
        steps = np.sign(np.diff(self.x))
        turns = [0, *np.flatnonzero(steps[1:] != steps[:-1]) + 1, len(steps)]
        runs = [run for run in pairwise(turns) if run[1] - run[0] >= _FEWEST_POINTS - 1]
        for before, after in pairwise(runs):
            first, second = (np.sort(self.x[list(run)]) for run in (before, after))
            shared = min(first[1], second[1]) - max(first[0], second[0])
            if shared > _DETECTOR_OVERLAP * min(np.ptp(first), np.ptp(second)):
                raise InputError(
                    f"{where}: its header has two axes, {first[0]:g} to {first[1]:g} and, from "
                    f'the column "{titles[self.columns[after[0]]]}" on, {second[0]:g} to '
                    f"{second[1]:g}. Give each its own prefix, as in uv_400 and raman_400, to make "
                    "them channels, and then set --x-unit uv=nm,raman=raman-shift."
                )


def spectrum_in(channel: str) -> str:
    """How a sentence refers to one spectrum of a channel."""
    return "the spectrum" if channel == UNNAMED else f"the {channel} spectrum"


def positions_in(
    titles: Sequence[str],
    numbers: Callable[[list[str]], Sequence[float | None]],
    first_column: int = 0,
) -> dict[str, Positions]:
    """Each channel's run of positions, of those that start at `first_column` or later.

    `numbers` reads the texts of one run, since the table knows its decimal mark.
    """
    runs: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for column, parts in enumerate(split_positions(titles)):
        if parts:
            prefix, text, unit = parts
            runs[squashed(prefix), unit].append((column, text))
    found = {}
    for (prefix, unit), run in runs.items():
        if len(run) < _FEWEST_POINTS or run[0][0] < first_column:
            continue
        columns = [column for column, _ in run]
        x = np.array(numbers([text for _, text in run]), dtype=float)
        # Columns such as t1 to t12 are numbered, not placed on an axis.
        is_numbered = prefix and len(x) < 50 and np.array_equal(x, np.arange(1, len(x) + 1))
        turns = np.count_nonzero(np.diff(np.sign(np.diff(x))))
        is_ordered = abs(np.sign(np.diff(x)).sum()) >= 0.7 * (len(x) - 1) or 8 * turns < len(x) - 8
        if np.isfinite(x).all() and is_ordered and not is_numbered:
            has_twin = sum(own == prefix for own, _ in runs) > 1
            suffix = squashed(unit) if has_twin else ""
            kept = _without_loners(columns, x)
            name = "_".join(filter(None, [prefix, suffix])) or UNNAMED
            found[name] = Positions(columns[kept], x[kept], unit or None)
    return {UNNAMED: next(iter(found.values()))} if len(found) == 1 else found


def _without_loners(columns: list[int], x: Array) -> slice:
    """A column at either end that stands apart, or out of order, is only titled by a number."""
    direction = np.sign(np.median(np.diff(x)))
    breaks = (np.diff(columns) > 1) | (np.sign(np.diff(x)) == -direction)
    is_interleaved = breaks.mean() > 0.25
    return slice(None) if is_interleaved else slice(int(breaks[0]), len(x) - int(breaks[-1]))
