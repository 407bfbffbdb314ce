"""From a matrix with one row a sample to spectra, and from spectra back to that matrix's axis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset
from insplearn.data.positions import UNNAMED
from insplearn.data.spectrum import Array, Spectrum
from insplearn.data.units import Quantity, XUnit
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError, choose, listing

# In a spectrum's metadata: the first and last x of the matrix that it came from, and its width, so
# that a model can take another. The width is 0 if the columns were in no order.
_COLUMNS = "columns"


def from_arrays(
    spectra: ArrayLike,
    x: ArrayLike,
    x_unit: XUnit | None = None,
    columns: Mapping[str, Any] | pd.DataFrame | None = None,
    *,
    names: Sequence[object] | None = None,
    modality: str | None = None,
    quantity: Quantity | None = None,
    channel: str = UNNAMED,
) -> Dataset:
    """A `Dataset` from a matrix with one row a sample, and one column for each position in `x`.

    Parameters
    ----------
    spectra
        NaN marks a missing point, which a line bridges. A row of NaN is a missing spectrum.
    x
        The position of each column, rising or falling.
    x_unit
        "nm", "eV", "cm-1", "raman-shift", or an axis that a plugin brings.
    columns
        Targets, conditions or groups by name: one value for each row, or one for all.
    names
        The samples' names; by default 0, 1, 2 and so on. Rows that share one stay in one fold.
    modality, quantity
        What was measured. `fit` says what it assumes if they are left out.
    channel
        The name of the column of spectra.
    """
    matrix, positions = as_matrix(spectra), _floats(x, "x")
    if positions.ndim != 1 or len(positions) < 2 or not np.isfinite(positions).all():
        raise InputError(
            f"x has the shape {positions.shape}, but must be one finite number for each column of "
            "the spectra, and two at least. The order is from_arrays(spectra, x)."
        )
    check_width(matrix, len(positions), "x")
    samples = [str(name) for name in (range(len(matrix)) if names is None else names)]
    if len(samples) != len(matrix):
        raise InputError(f"There are {len(samples)} names for {len(matrix)} spectra.")
    terms = checked_terms(x_unit, modality, quantity)
    rows, assumptions = spectra_from(matrix, positions, samples, **terms)
    if not any(rows):
        raise InputError("No row of the spectra holds two finite numbers.")
    data = Dataset(
        {channel: rows}, index=samples, roles={channel: "channel"}, assumptions=assumptions
    )
    return with_columns(data, {} if columns is None else columns)


def checked_terms(x_unit: Any, modality: Any, quantity: Any) -> dict[str, Any]:
    """Keywords of `Spectrum`, from names in any letter case."""
    return {
        "x_unit": x_unit and choose(str(x_unit), installed().axes(), "unit"),
        "modality": modality and choose(str(modality), installed().modalities(), "modality"),
        "quantity": quantity,
    }


def spectra_from(
    matrix: Array, x: Array, samples: Sequence[str], labels: Sequence[str] = (), **terms: Any
) -> tuple[list[Spectrum | None], list[Assumption]]:
    """A spectrum for each row, or `None` for an empty one. Messages call them by `labels`."""
    steps = np.diff(x)
    is_ordered = (steps > 0).all() or (steps < 0).all()
    metadata = {_COLUMNS: [float(x[0]), float(x[-1]), len(x) if is_ordered else 0]}
    if not (steps > 0).all():
        order = np.argsort(x, kind="stable")
        x, matrix = x[order], matrix[:, order]
    x = x.copy()
    x.flags.writeable = False  # Every spectrum then shares this one array.
    spectra: list[Spectrum | None] = []
    gapped = []
    for sample, label, y in zip(samples, labels or samples, matrix, strict=True):
        name, present = label if labels else f'Sample "{sample}"', np.isfinite(y)
        if present.all():
            spectra.append(Spectrum(x, y, name=name, metadata=metadata, **terms))
        elif present.sum() < 2:
            spectra.append(None)
        else:
            spectra.append(Spectrum(x[present], y[present], name=name, metadata=metadata, **terms))
            if np.count_nonzero(np.diff(present, prepend=False, append=False)) > 2:
                gapped.append(sample)
    message = f"Empty cells within a spectrum are bridged by a line, for: {listing(gapped)}."
    return spectra, [Assumption("reading", message, tuple(gapped))] if gapped else []


def columns_axis(spectra: Sequence[Spectrum]) -> Array | None:
    """The x that they share, in the order of the columns that they came from, if there is one."""
    first = spectra[0]
    columns = first.metadata.get(_COLUMNS)
    if any((s.x_unit, s.metadata.get(_COLUMNS)) != (first.x_unit, columns) for s in spectra):
        return None
    axes = [s.x for s in spectra if s.x is not first.x and not np.array_equal(s.x, first.x)]
    if columns is None:
        return None if axes else first.x
    # Empty cells leave points out. A spectrum that was cut or converted since fits no more.
    start, stop, width = columns
    x = np.unique(np.concatenate([first.x, *axes])) if axes else first.x
    if len(x) == width and sorted([start, stop]) == [x[0], x[-1]]:
        return x if start < stop else x[::-1]
    even = np.linspace(start, stop, width)
    places = (x - start) / (stop - start) * (width - 1) if width else x
    is_on_even = width and np.allclose(places, places.round().clip(0, width - 1), atol=1e-6, rtol=0)
    return even if is_on_even else None


def as_matrix(spectra: Any) -> Array:
    """Rows of floats. One spectrum is one row."""
    matrix = _floats(spectra, "The spectra")
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise InputError(
            f"The spectra have the shape {matrix.shape}. Give a matrix with one row a sample."
        )
    return np.atleast_2d(matrix)


def check_width(matrix: Array, points: int, axis: str) -> None:
    rows, width = matrix.shape
    if width != points:
        remedy = (
            "The matrix is probably transposed: each row must be one spectrum, so pass its .T"
            if rows == points
            else "Each column must be one position on it"
        )
        raise InputError(
            f"The spectra have {rows} rows and {width} columns, but {axis} has {points} points. "
            f"{remedy}."
        )


def with_columns(data: Dataset, columns: Mapping[str, Any] | pd.DataFrame) -> Dataset:
    """A copy with these columns too. They are matched by position, never by a pandas index."""
    if not hasattr(columns, "items") or isinstance(columns, pd.Series):
        raise InputError('Give each column a name, as in {"amount": values}.')
    added = {}
    for name, given in columns.items():
        if name in data.having("channel"):
            raise InputError(f'"{name}" is the name of the spectra. Give the column another.')
        shape = np.shape(given)
        if shape not in ((), (len(data),), (len(data), 1)):
            raise InputError(
                f'The column "{name}" has the shape {shape}, but there are {len(data)} spectra. '
                "Give one value for each, in the same order."
            )
        cells = np.broadcast_to(np.array(given, dtype=object).ravel(), len(data))
        added[str(name)] = cells.tolist()
    return data.assign(**added)


def _floats(values: Any, what: str) -> Array:
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            return values.to_numpy(dtype=float, na_value=np.nan)
        return np.ma.asarray(values, dtype=float).filled(np.nan).view(np.ndarray)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{what} must be numbers, in rows of one length: {error}. "
            "For spectra with different axes, give a list of insplearn.Spectrum."
        ) from None
