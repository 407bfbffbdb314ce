"""Sets aside the spectra that would spoil the rest of their channel, and names them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from insplearn.channels.likeness import commonest, on_one_axis
from insplearn.channels.unstated_terms import misread, with_terms_stated
from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Array, Spectrum
from insplearn.data.units import RATIOS
from insplearn.runtime.errors import listing

_FEWEST_ZEROS = 3
_EDGE_POINTS = 12
_JUMP = 5.0
_LEAST_GAIN = 0.02


def cleaned(
    data: Dataset,
    channel: str,
    trained: Sequence[Spectrum] = (),
    *,
    spare_shared_zeros: bool = False,
) -> Dataset:
    """The data with this channel's terms stated, and its zero-filled ends cut off.

    A model that was `trained` on such ends needs them. So until it is known what the data are
    for, `spare_shared_zeros` keeps those that every spectrum has.
    """
    cells = data[channel].to_numpy(dtype=object, copy=True)
    rows = np.flatnonzero([isinstance(cell, Spectrum) for cell in cells])
    spectra, assumptions = with_terms_stated(list(cells[rows]), channel, trained)
    cut = list(map(without_zero_ends, spectra))
    is_cut = np.array([new is not old for new, old in zip(cut, spectra, strict=True)])
    is_spared = (
        spare_shared_zeros and is_cut.all() and len({s.x[[0, -1]].tobytes() for s in cut}) == 1
    )
    if is_cut.any() and not is_spared and all(without_zero_ends(s) is s for s in trained):
        spectra, samples = cut, tuple(map(str, data.index[rows[is_cut]]))
        message = (
            f'Zeros that fill the end of a "{channel}" spectrum are no measurement, and were cut '
            f"off for {listing(samples, 8)}."
        )
        assumptions.append(Assumption("left-out", message, samples))
    if not assumptions:
        return data
    cells[rows] = spectra
    return _with_channel(data, channel, cells, assumptions)


def screened(data: Dataset) -> Dataset:
    """The data `cleaned`, and without the spectra that are `unfit`."""
    for channel in data.having("channel"):
        data = cleaned(data, channel)
        cells = data[channel].to_numpy(dtype=object, copy=True)
        rows = np.flatnonzero([isinstance(cell, Spectrum) for cell in cells])
        alike: dict[str, list[int]] = defaultdict(list)
        causes = unfit(list(cells[rows]))
        for position, cause in causes.items():
            alike[cause].append(rows[position])
        rows = np.delete(rows, list(causes))
        for position, quantity in misread(list(cells[rows])).items():
            alike[f"looks like {quantity}, which its heading must then state"].append(
                rows[position]
            )
        if len({s.x_unit for s in cells[rows] if s.is_density}) > 1:
            message = (
                f'The "{channel}" intensities have several units of x. Each is taken to be per '
                "unit of its own axis, and keeps its areas when converted."
            )
            data = data.assuming([Assumption("unit", message)])
        for cause, faulty in alike.items():
            samples = tuple(map(str, data.index[faulty]))
            files = listing((spectrum.label for spectrum in cells[faulty]), 3)
            message = (
                f'Left out, as the "{channel}" spectrum {cause}: {listing(samples)} ({files}).'
            )
            cells[faulty] = None
            data = _with_channel(data, channel, cells, [Assumption("left-out", message, samples)])
    return data


def unfit(spectra: Sequence[Spectrum]) -> dict[int, str]:
    """The positions of the few that are flat, of another quantity or short, each with its cause."""
    causes = {i: "has one value at every point" for i, s in enumerate(spectra) if np.ptp(s.y) == 0}
    kinds = [s.quantity and ("absorbance" if s.quantity in RATIOS else s.quantity) for s in spectra]
    usual = commonest(kinds)
    foreign = {i: kind for i, kind in enumerate(kinds) if kind not in (None, usual)}
    if 4 * len(foreign) <= len(spectra):
        causes |= {i: f"holds {kind}, which is not {usual}" for i, kind in foreign.items()}
    rest = [i for i in range(len(spectra)) if i not in causes]
    if not rest:
        return {}
    measured = [spectra[i] for i in rest]
    if len({s.x_unit for s in measured}) > 1:
        measured = on_one_axis(measured)
    ends = np.array([(s.x[0], s.x[-1]) for s in measured])
    low, high = np.median(ends, axis=0)
    cause = f"covers too little of the usual {low:g} to {high:g}"
    return causes | {rest[i]: cause for i in _short(ends, low, high)}


def without_zero_ends(spectrum: Spectrum) -> Spectrum:
    """Programs pad a scan with zeros. A band that fades to zero stays whole."""
    y = spectrum.y
    if (y[0] and y[-1]) or spectrum.is_simulated:
        return spectrum
    filled = np.flatnonzero(y)
    if len(filled) < _FEWEST_ZEROS:
        return spectrum
    first, last = filled[0], filled[-1] + 1
    start = first if _is_padded(first, y[first:last]) else 0
    stop = last if _is_padded(len(y) - last, y[first:last][::-1]) else len(y)
    if stop - start == len(y):
        return spectrum
    return spectrum.replace(x=spectrum.x[start:stop], y=y[start:stop])


def _is_padded(zeros: int, inward: Array) -> bool:
    """Whether the values leap from the zeros, or are noise that would never rest at zero."""
    edge, steps = inward[:_EDGE_POINTS], np.abs(np.diff(inward))
    if zeros < _FEWEST_ZEROS or not edge.all() or not steps.any():
        return False
    rounding = steps[steps > 0].min()
    leaps = abs(edge[0]) > _JUMP * max(float(np.median(steps[:_EDGE_POINTS])), rounding)
    is_noise = edge.min() < 0 < edge.max() and np.median(np.abs(edge)) > _JUMP * rounding
    return bool(leaps or is_noise)


def _short(ends: Array, low: float, high: float) -> list[int]:
    """The shortest, as far as the range that all then share is worth the rows that are lost.

    An error falls as the root of the number of rows, so that root is weighed against the range.
    """
    starts, stops = np.maximum(ends[:, 0], low), np.minimum(ends[:, 1], high)
    order = np.argsort(stops - starts, kind="stable")
    shared = np.minimum.accumulate(stops[order][::-1]) - np.maximum.accumulate(starts[order][::-1])
    worth = (shared * np.sqrt(np.arange(1, len(order) + 1)))[::-1][: (len(order) + 1) // 2]
    is_whole = (stops - starts)[order] >= (1 - _LEAST_GAIN) * (high - low)
    return [int(i) for i in order[: worth.argmax()][~is_whole[: worth.argmax()]]]


def _with_channel(
    data: Dataset, channel: str, cells: np.ndarray, assumptions: list[Assumption]
) -> Dataset:
    changed = data.assign(**{channel: cells.copy()}).assuming(assumptions)
    changed.roles.setdefault(channel, "channel")
    return changed
