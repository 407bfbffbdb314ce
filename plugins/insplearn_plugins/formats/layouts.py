"""How spectra lie in a table: in columns, in column pairs, in rows, or one below another."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from insplearn import InputError, Spectrum
from insplearn.data import Array
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.auxiliary import companions, with_auxiliary_marked
from insplearn_plugins.formats.building import build_spectra, damaged
from insplearn_plugins.formats.labels import XAxis, YAxis
from insplearn_plugins.formats.number_table import NumberTable, positions_in

__all__ = ["Stated", "heading_rows", "spectra_in_table"]

_MAX_HEADING_ROWS = 3
_NAMES_SAMPLES = re.compile(r"(?:sample|specimen|film|run)?[ _]?(?:id|name|no\.?|number)?", re.I)
_COUNTER = re.compile(r"pixels?|index|point|row|unnamed: 0", re.I)


@dataclass(frozen=True)
class Stated:
    """What a vendor's header says. It goes before the headings of the columns."""

    modality: str | None = None
    x_axis: XAxis | None = None
    y_axis: YAxis | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


def spectra_in_table(table: NumberTable, stated: Stated) -> list[Spectrum]:
    values = table.values
    if values.shape[1] == 2 and not table.text_columns and _share_in_order(values[:, 0]) == 1:
        header = tuple(map(tuple, table.header[-_MAX_HEADING_ROWS:]))
        if terms := _terms_of_two_columns(header, stated.modality):
            x_axis, y_axis, name = terms
            return build_spectra(
                values[:, 0],
                values[:, 1],
                stated.x_axis or x_axis,
                stated.y_axis or y_axis,
                stated.modality,
                names=[name],
                metadata=stated.metadata,
                assumed=table.assumed,
            )
    return _in_rows(table, stated) or _in_columns(table, stated)


@lru_cache(maxsize=64)
def _terms_of_two_columns(
    header: tuple[tuple[str, ...], ...], modality: str | None
) -> tuple[XAxis, YAxis, str] | None:
    """The commonest file is worked out once for a folder, unless its columns may be swapped."""
    rows = heading_rows(header, 2)
    x_heading, y_heading = ([row[column] for row in rows] for column in (0, 1))
    if (header and not rows) or any(map(labels.is_x_label, y_heading)):
        return None
    if not any(map(labels.is_x_label, x_heading[:2])):
        _check_could_be_axis(x_heading)
    return _x_axis(x_heading, modality), _y_axes([y_heading], [False])[0], _names(rows, {1: 0})[0]


def heading_rows(header: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """The rows just above the table that have a cell for each column, nearest first."""
    rows = []
    for row in header[: -_MAX_HEADING_ROWS - 1 : -1]:
        cells = [cell.lstrip("# ") for cell in row]
        if any(cells[width:]):
            cells = [cell for cell in cells if cell]
        is_too_long = any(cells[width:]) and not labels.is_x_label(cells[0])
        if is_too_long or len(cells) < max(2, width - 1):
            break
        rows.append((cells + [""] * width)[:width])
    return rows


def _share_in_order(x: Array) -> float:
    """The share of steps that go the prevailing way."""
    if np.count_nonzero(x[1:] > x[:-1] if x[-1] > x[0] else x[1:] < x[:-1]) == len(x) - 1 > 0:
        return 1.0
    steps = x[1:] - x[:-1]
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    counted = np.count_nonzero(np.isfinite(steps))
    return max(up, down) / counted if counted else 0.0


def _is_axis(x: Array) -> bool:
    """In order, but for the few steps back where two detectors overlap."""
    return _share_in_order(x) >= 0.9


def _is_counter(x: Array) -> bool:
    return bool(x[0] in (0, 1) and (np.diff(x) == 1).all())


def _in_rows(table: NumberTable, stated: Stated) -> list[Spectrum] | None:
    """Spectra in rows, if a row holds their positions."""
    values = table.values
    height, width = values.shape
    if width < 4:
        return None
    while width > 1 and np.isnan(values[:, width - 1]).all():
        width -= 1
    down = values[:, 0]
    is_text = 0 in table.text_columns
    heading = table.header[-1][:width] if table.header else []
    across = positions_in(heading) if len(heading) == width else np.empty(0)
    if len(across) >= 3 and _share_in_order(across) >= 0.98:
        first_row, start = 0, width - len(across)
        if not is_text and not _headings_are_axis(heading[0], across, down):
            return None
        before = heading[start - 1] if start > 1 else ""
        if re.search(r"\b\d{3}\b|^#", before) or (
            start > 2 and len(positions_in([heading[start - 2]]))
        ):
            raise InputError(
                f'the heading "{before[:40]}" of column {start} is not a position. Correct it.'
            )
    else:
        heading = table.cells(0, width)
        first_row, start = 1, max((c + 1 for c in table.text_columns if c < width), default=0)
        start += int(np.argmax(np.isfinite(values[0, start:])))
        across = values[0, start:width]
        if len(across) < 3 or not _share_in_order(across) >= 0.98:
            return None
        steps = np.abs(np.diff(across))
        is_regular = steps[0] <= 10 * np.median(steps[1:])
        if not is_regular or not (start or width > height or (width >= 8 and not _is_axis(down))):
            return None
        if any(
            labels.is_x_label(cell)
            for row in heading_rows(table.header, values.shape[1])[:1]
            for cell in row[start:]
        ):
            return None
    rows = range(first_row, height)
    leading = [table.cells(row, start) for row in rows]
    named_by = [0] if is_text or (start and heading[0]) else range(start)
    names = [", ".join(cells[column] for column in named_by) for cells in leading]
    corner = " ".join(filter(labels.is_x_label, heading[:start]))
    x_label = heading[start] if labels.x_axis(heading[start]).unit else corner
    y_labels = {labels.y_axis(name) if len(name) > 3 else YAxis(None) for name in names}
    is_guessed = not (corner or is_text or stated.modality or labels.x_axis(x_label).unit)
    guess = ["Each row is read as a spectrum, with the positions in the top row."] * is_guessed
    spectra = build_spectra(
        across,
        values[first_row:, start:width],
        stated.x_axis or labels.x_axis(x_label),
        stated.y_axis or (y_labels.pop() if len(y_labels) == 1 else YAxis(None)),
        stated.modality,
        names=names,
        metadata=stated.metadata,
        assumed=[*table.assumed, *guess],
    )
    return with_auxiliary_marked(spectra, tuple((name,) for name in names))


def _headings_are_axis(corner: str, across: Array, down: Array) -> bool:
    """With numbers both ways, which are positions? Times and sample numbers start at 0 or 1."""
    if _is_counter(across) or across[0] == 0:
        return False
    if _is_counter(down) or down[0] == 0:
        return True
    if labels.is_x_label(corner):
        return False
    return (
        not _is_axis(down)
        or len(across) > len(down)
        or bool(corner and _NAMES_SAMPLES.fullmatch(corner))
    )


def _in_columns(table: NumberTable, stated: Stated) -> list[Spectrum]:
    values = table.values
    rows = heading_rows(table.header, values.shape[1])
    headings = [[row[column] for row in rows] for column in range(values.shape[1])]
    is_filled = np.isfinite(values[0])
    numeric = [c for c, full in enumerate(is_filled) if full or np.isfinite(values[:, c]).any()]
    if len(numeric) < 2:
        raise InputError("it has one column of numbers. A spectrum needs positions and values.")
    x_columns, is_labelled = _x_columns(table, headings, numeric)
    first = x_columns[0]
    is_ordered = _share_in_order(values[:, first]) == 1
    keys = [c for c in numeric if c < first and not _is_counter(values[:, c])]
    y_columns = [
        column
        for column in numeric
        if column not in x_columns
        and (column > first or (first == numeric[-1] and column in keys))
        and not any(map(_COUNTER.fullmatch, headings[column]))
    ]
    if not y_columns:
        raise InputError("it has columns of positions, but none of values.")
    keys = [column for column in keys if column not in y_columns] + list(table.text_columns)
    groups = {"": slice(None)} if is_ordered else _groups(table, first, keys, is_labelled)
    if (
        is_ordered
        and not is_labelled
        and 0 in table.text_columns
        and rows
        and _NAMES_SAMPLES.fullmatch(rows[0][0] or "-")
    ):
        raise InputError("it is a table of samples, with no column headed as a spectral axis.")
    # Of neighbouring axes, such as nm and eV, the first serves.
    leaders = [column for column in x_columns if column - 1 not in x_columns]
    axis_of = {c: max((x for x in leaders if x < c), default=first) for c in y_columns}
    names = _names(rows, axis_of)
    own_headings = tuple(
        tuple(dict.fromkeys([*headings[column][:2], name]))
        for column, name in zip(y_columns, names, strict=True)
    )
    y_axes = _y_axes([headings[column] for column in y_columns], companions(own_headings))
    is_cut = len(groups) > 1 and not keys
    assumed = [*table.assumed, *_layout_guesses(x_columns, numeric, is_labelled, is_cut)]
    # A header that is not split as the table is can still name both axes.
    title = " ".join(table.header[-1]) if table.header and not rows else ""
    if title and labels.x_axis(title).unit and labels.y_axis(title).quantity:
        headings[first], y_axes = [title], [labels.y_axis(title)] * len(y_axes)
    batches = defaultdict(list)
    for column, y_axis, name in zip(y_columns, y_axes, names, strict=True):
        batches[axis_of[column], stated.y_axis or y_axis].append((column, name))
    x_axes = {c: stated.x_axis or _x_axis(headings[c], stated.modality) for c, _ in batches}
    found = []
    for group, part in groups.items():
        by_column: dict[int, Spectrum] = {}
        for (x_column, y_axis), batch in batches.items():
            columns, own_names = zip(*batch, strict=True)
            if group:
                own_names = tuple(
                    f"{group}, {n}" if len(y_columns) > 1 else group for n in own_names
                )
            x, ys = values[part, x_column], values[part].T[list(columns)]
            if np.isnan(x[-1]) or np.isnan(x[0]):
                x, ys = x[np.isfinite(x)], ys[:, np.isfinite(x)]
            spectra = build_spectra(
                x,
                ys,
                x_axes[x_column],
                y_axis,
                stated.modality,
                names=own_names,
                metadata=stated.metadata,
                assumed=assumed,
            )
            by_column.update(zip(columns, spectra, strict=True))
        found += with_auxiliary_marked([by_column[column] for column in y_columns], own_headings)
    return found


def _layout_guesses(
    x_columns: list[int], numeric: list[int], is_labelled: bool, is_cut: bool
) -> list[str]:
    guesses = []
    if not is_labelled and x_columns != numeric[:1]:
        numbers = ", ".join(str(column + 1) for column in x_columns[:3])
        which = f"columns {numbers} and so on" if len(x_columns) > 1 else f"column {numbers}"
        guesses.append(f"No heading names the axis; the positions are taken from {which}.")
    if is_cut:
        guesses.append("The positions start again, and each run of them is read as a spectrum.")
    return guesses


def _x_columns(
    table: NumberTable, headings: list[list[str]], numeric: list[int]
) -> tuple[list[int], bool]:
    """The columns of positions, and whether their headings say so."""
    values = table.values
    labelled = [c for c in numeric if any(map(labels.is_x_label, headings[c][:2]))]
    if len(numeric) == 2 and labelled != numeric[1:]:
        labelled = labelled[:1]
    if labelled and (
        labelled[0] == numeric[0]
        or not _is_axis(values[:, numeric[0]])
        or _is_axis(values[:, labelled[0]])
    ):
        return [labelled[0], *(c for c in labelled[1:] if _is_axis(values[:, c]))], True
    candidates = list(numeric)
    while len(candidates) > 2:
        column = values[:, candidates[0]]
        is_key = np.count_nonzero(np.diff(column)) < len(column) / 3
        if not (is_key or (_is_counter(column) and _is_axis(values[:, candidates[1]]))):
            break
        candidates.pop(0)
    first = candidates[0]
    _check_could_be_axis(headings[first])
    others = candidates[2::2] if len(candidates) % 2 == 0 else []
    is_paired = all(_is_like(values[:, column], values[:, first]) for column in others)
    return [first, *others] if is_paired else [first], False


def _check_could_be_axis(heading: list[str]) -> None:
    label = next(iter(heading), "")
    if label and (_NAMES_SAMPLES.fullmatch(label) or not labels.is_optical(label)):
        raise InputError(f'its first numbers are headed "{label}", which is not a spectral axis.')


def _is_like(x: Array, axis: Array) -> bool:
    if not _is_axis(x):
        return False
    lows, highs = (np.nanmin(x), np.nanmin(axis)), (np.nanmax(x), np.nanmax(axis))
    return bool(min(highs) - max(lows) > 0.2 * (max(highs) - min(lows)))


def _groups(
    table: NumberTable, x_column: int, keys: list[int], is_labelled: bool
) -> dict[str, Any]:
    """The rows of each spectrum by its name, where the positions do not simply run one way."""
    x = table.values[:, x_column]
    distinct = np.unique(x[np.isfinite(x)])
    repeats = np.count_nonzero(np.isfinite(x)) / len(distinct)
    groups: dict[str, Any] = {}
    if keys and table.text_columns:
        for row in range(len(x)):
            cells = table.cells(row, max(keys) + 1)
            groups.setdefault(", ".join(cells[column] for column in sorted(keys)), []).append(row)
    elif keys:
        coordinates = np.nan_to_num(table.values[:, keys])
        order = np.lexsort(coordinates.T)
        changes = np.flatnonzero(np.diff(coordinates[order], axis=0).any(axis=1)) + 1
        for part in sorted(np.split(order, changes), key=lambda rows: rows[0]):
            cells = table.cells(part[0], max(keys) + 1)
            groups[", ".join(cells[column] for column in keys)] = part
    if len(groups) < 2 and repeats > 1.5 and x[0] != x[1]:
        parts = np.split(np.arange(len(x)), np.flatnonzero(x == x[0])[1:])
        groups = {str(number): part for number, part in enumerate(parts, 1)}
    if len(groups) > 1 and all(_is_axis(x[part]) for part in groups.values()):
        *whole, last = sizes = [len(part) for part in groups.values()]
        if not table.text_columns and len(sizes) > 2 and last < min(whole) == max(whole):
            raise damaged(f"its last spectrum has {last} points, and the others {whole[0]}")
        return groups
    steps = np.diff(distinct)
    is_shuffled_axis = len(steps) >= 4 and np.median(np.abs(np.diff(np.log(steps)))) < 0.25
    is_plausible = _is_axis(x) or (is_shuffled_axis and not table.text_columns)
    if repeats <= 1.5 and (is_labelled or is_plausible):
        return {"": slice(None)}
    raise InputError(
        f"column {x_column + 1} neither rises nor falls, so it is not the axis of a spectrum. Put "
        'the positions first, or head them as "Wavelength (nm)" or the like.'
    )


def _x_axis(heading: list[str], modality: str | None) -> XAxis:
    joined = (" ".join(heading[:count][::-1]) for count in range(len(heading), 0, -1))
    axes = [labels.x_axis(label) for label in (*heading[:1], *joined)]
    if XAxis("raman-shift") in axes or (modality == "raman" and XAxis("cm-1") in axes):
        return axes[0] if axes[0].unit in ("nm", "eV") else XAxis("raman-shift")
    return next((axis for axis in axes if axis.unit), labels.UNSTATED)


def _y_axes(headings: list[list[str]], are_companions: Sequence[bool]) -> list[YAxis]:
    axes = []
    for heading in headings:
        # A name and a unit can be in two rows: "Transmittance" over "%".
        candidates = map(labels.y_axis, [*heading[:1], " ".join(heading[1::-1])])
        axes.append(next((axis for axis in candidates if axis.quantity), YAxis(None)))
    if all(
        axis.quantity or is_companion
        for axis, is_companion in zip(axes, are_companions, strict=True)
    ):
        return axes
    # Among other names, "A" and "ABS" are samples.
    return [
        YAxis(None) if axis.quantity and len(heading[0]) <= 3 and heading[0].isalpha() else axis
        for axis, heading in zip(axes, headings, strict=True)
    ]


def _names(rows: list[list[str]], axis_of: dict[int, int]) -> list[str]:
    """The row of headings that best tells the spectra apart. A pair's name can be over its x."""
    candidates = [
        [row[y] or (row[x] if at and y == x + 1 else "") for y, x in axis_of.items()]
        for at, row in enumerate(rows)
    ]
    if len(axis_of) == 1:
        candidates = [names for names in candidates[:2] if not labels.y_axis(names[0]).quantity]
    return max(
        candidates,
        key=lambda names: (
            all(names),
            not all(labels.y_axis(n).quantity for n in names),
            len(set(names)),
        ),
        default=[""] * len(axis_of),
    )
