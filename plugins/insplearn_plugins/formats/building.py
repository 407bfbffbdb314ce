"""The last step of every reader: decoded numbers become spectra."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insplearn import InputError, Spectrum
from insplearn.data import IN_PERCENT, Array
from insplearn_plugins.formats.labels import XAxis, YAxis

__all__ = ["build_spectra", "check_count", "check_size", "damaged", "even_axis"]

_MAX_POINTS = 2_000_000
_MAX_SPECTRA = 1_000_000
_MAX_VALUES = 250_000_000


def damaged(cause: str) -> InputError:
    return InputError(f"{cause}, so the file is cut short or damaged. Export or copy it again.")


def check_size(points: float, spectra: int = 1) -> None:
    """Refuse a header's claim before any memory is taken for it."""
    if not (2 <= points <= _MAX_POINTS and 1 <= spectra <= _MAX_SPECTRA):
        raise InputError(
            f"it claims {spectra:,} × {points:,.0f} points. A file holds 1 to {_MAX_SPECTRA:,} "
            f"spectra of 2 to {_MAX_POINTS:,} points. Export it again."
        )
    if points * spectra > _MAX_VALUES:
        raise InputError(f"it claims more than {_MAX_VALUES:,} values. Export it in parts.")


def check_count(found: float, claimed: str) -> None:
    """Compare a table's length with what its header says, if it says."""
    if claimed.strip().isdecimal() and found != float(claimed):
        raise damaged(f"it has {found:,.0f} points where its header says {claimed.strip()[:20]}")


def even_axis(first: float, last: float, points: int) -> Array:
    check_size(points)
    if not (abs(first) < 1e12 and abs(last) < 1e12 and first != last):
        raise damaged(f"its axis runs from {first:g} to {last:g}")
    x = np.arange(points) * ((last - first) / (points - 1)) + first
    x[-1] = last
    return x


def build_spectra(
    x: NDArray[Any],
    rows: NDArray[Any],
    x_axis: XAxis,
    y_axis: YAxis,
    modality: str | None = None,
    *,
    names: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    own_metadata: Sequence[Mapping[str, Any]] | None = None,
    assumed: Sequence[str] = (),
) -> list[Spectrum]:
    """One spectrum for each of `rows`, all sharing `x`. Points that are NaN are left out.

    `assumed` has a sentence for each guess that could change a number. None names the file.
    """
    rows = rows.reshape(1, -1) if rows.ndim == 1 else rows
    check_size(len(x), len(rows))
    if rows.shape[1] != len(x):
        raise damaged(f"it has {len(x):,} positions for {rows.shape[1]:,} values")
    if x[0] > x[-1]:
        x, rows = x[::-1], rows[:, ::-1]
    shared = dict(metadata or {})
    if assumed:
        shared["assumed"] = list(assumed)
    quantity = y_axis.quantity
    if y_axis.scale_unknown:
        # Noise takes few points of a fraction past 2, and only a black sample stays under 2%.
        if np.count_nonzero(rows > 2) > 0.01 * rows.size:
            quantity = IN_PERCENT[quantity]
        shared["scale_inferred"] = True
    spectra = []
    with np.errstate(invalid="ignore", over="ignore"):  # Damaged bytes can be signalling NaNs.
        axis = np.multiply(x, x_axis.factor, dtype=np.float64)
        axis.flags.writeable = False
        for index, y in enumerate(rows):
            name = names[index] if names else ""
            notes = {**shared, **own_metadata[index]} if own_metadata else shared
            try:
                spectrum = Spectrum(axis, y, x_axis.unit, quantity, modality, name, notes)
            except InputError:
                kept = np.isfinite(axis) & np.isfinite(y)
                if kept.sum() < 2:
                    which = f'the spectrum "{name}"' if name else f"spectrum {index + 1}"
                    raise InputError(f"{which} has no values. Export it again.") from None
                notes = {**notes, "missing_points": int((~kept).sum())}
                if np.ptp(np.flatnonzero(kept)) >= kept.sum():
                    notes["assumed"] = [*assumed, "A gap of empty points is bridged by a line."]
                spectrum = Spectrum(
                    axis[kept], y[kept], x_axis.unit, quantity, modality, name, notes
                )
            if len(spectrum.x) < len(axis) - notes.get("missing_points", 0):
                sentences = [*notes.get("assumed", ()), "Values at one position are averaged."]
                spectrum = spectrum.replace(metadata={**notes, "assumed": sentences})
            spectra.append(spectrum)
    return spectra
