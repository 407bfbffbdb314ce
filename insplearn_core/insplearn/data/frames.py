"""A `Dataset` from what a Python user holds: a DataFrame, a `Spectrum`, or several."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from insplearn.data.dataset import Dataset, channels_of
from insplearn.data.matrices import as_matrix, checked_terms, spectra_from
from insplearn.data.positions import UNNAMED, Positions, positions_in
from insplearn.data.spectrum import Spectrum
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError, choose, listing

PerChannel = str | Mapping[str, str] | None


def is_bare_numbers(data: object) -> bool:
    """Whether it is a matrix or a row that says nothing of its axis."""
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    if isinstance(data, pd.DataFrame):
        return not channels_of(data) and list(data.columns) == list(range(data.shape[1]))
    return not isinstance(data, Spectrum) and not _are_spectra(data)


def from_objects(
    data: Any,
    plain: Collection[str] = (),
    *,
    id_column: str | None = None,
    channels: Sequence[str] | None = None,
    x_unit: PerChannel = None,
    modality: PerChannel = None,
    quantity: PerChannel = None,
) -> Dataset:
    """The keywords are those of `load`. No column in `plain` is taken for a position."""
    if is_bare_numbers(data):
        raise InputError(
            f"This {type(data).__name__} holds no spectra with an axis. Give a matrix its axis: "
            'insplearn.from_arrays(matrix, x, x_unit="nm", columns={"amount": y}).'
        )
    stated = {"x_unit": x_unit, "modality": modality, "quantity": quantity}
    table = data if isinstance(data, Dataset) else _with_names_as_text(_as_frame(data))
    if id_column is not None:
        names = table[choose(id_column, table.columns, "column")]
        table = table.set_axis([str(name) for name in names])
    if not isinstance(data, Dataset) and not channels_of(table):
        runs = positions_of(data if isinstance(data, pd.DataFrame) else table, plain)
        if channels and len(channels) == 1 and list(runs) == [UNNAMED]:
            runs = {channels[0]: runs[UNNAMED]}
        table = with_channels(table, runs, stated)
    return _with_terms(table, stated) if any(stated.values()) else table


def positions_of(frame: pd.DataFrame, plain: Collection[str] = ()) -> dict[str, Positions]:
    """The runs of positions among the column labels. `columns.name` may be their unit."""
    kept = {name.casefold() for name in plain}
    titles = ["" if (t := str(label).strip()).casefold() in kept else t for label in frame.columns]
    axis = installed().axis_headed(str(frame.columns.name))
    numbered = [i for i, label in enumerate(frame.columns) if isinstance(label, Real)]
    if axis and len(numbered) > 1:  # Stated outright, however few or unordered they are.
        return {UNNAMED: Positions(numbered, frame.columns[numbered].to_numpy(float), axis.name)}
    runs = {}
    for channel, run in positions_in(titles, _numbers).items():
        # scikit-learn and its users number their features: x0, x1, x2.
        has_prefix = titles[run.columns[0]][0].isalpha()
        if has_prefix and run.x[0] <= 1 and (np.diff(run.x) == 1).all():
            continue
        run.check_one_axis(titles, "The DataFrame")
        runs[channel] = run._replace(x_unit=run.x_unit or (axis.name if axis else None))
    return runs


def with_channels(
    table: pd.DataFrame, runs: Mapping[str, Positions], stated: Mapping[str, PerChannel]
) -> Dataset:
    """The table with one column of spectra in the place of each run."""
    spectral = {column for run in runs.values() for column in run.columns}
    data = Dataset(table.iloc[:, [i for i in range(table.shape[1]) if i not in spectral]])
    for channel, run in runs.items():
        if channel in data.columns:
            data = data.rename(columns={channel: f"{channel} (column)"})
        terms = _terms_of(channel, stated)
        terms["x_unit"] = run.unit_given(terms["x_unit"], terms["modality"])
        matrix, samples = as_matrix(table.iloc[:, run.columns]), list(map(str, table.index))
        spectra, assumptions = spectra_from(matrix, run.x, samples, **terms)
        data = data.assign(**{channel: spectra}).assuming(assumptions)
    return data


def _numbers(texts: list[str]) -> Sequence[float | None]:
    """A label such as "1,500" has two readings, and a DataFrame has no cells that settle it."""
    for text in texts:
        if "," in text:
            raise InputError(
                f'The DataFrame has the position "{text}", in which the comma could mark decimals '
                "or thousands. Label its columns with numbers, or load its file by the path."
            )
    return list(pd.to_numeric([text.replace("−", "-") for text in texts], errors="coerce"))


def _are_spectra(data: Any) -> bool:
    is_listed = isinstance(data, list | tuple | pd.Series) or (
        isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1
    )
    return is_listed and any(isinstance(each, Spectrum) for each in data)


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        is_column = all(isinstance(cell, Spectrum) for cell in data.dropna())
        return data.to_frame(UNNAMED) if is_column else data.to_frame().T.infer_objects()
    spectra = [data] if isinstance(data, Spectrum) else list(data)
    names = [getattr(spectrum, "name", "") for spectrum in spectra]
    is_named = all(names) and len(set(names)) == len(names)
    return pd.DataFrame({UNNAMED: spectra}, index=names if is_named else None)


def _with_names_as_text(frame: pd.DataFrame) -> Dataset:
    """Its columns are notes: only what the caller names is an input."""
    table = Dataset(frame).set_axis([str(name) for name in frame.index])
    table.columns = pd.Index([str(label) for label in frame.columns], name=frame.columns.name)
    twice = table.columns[table.columns.duplicated()]
    if len(twice) and not positions_of(frame):
        raise InputError(f"The DataFrame has two columns named {listing(twice)}. Rename one.")
    return table


def _terms_of(channel: str, stated: Mapping[str, PerChannel]) -> dict[str, Any]:
    own = {k: v.get(channel) if isinstance(v, Mapping) else v for k, v in stated.items()}
    return checked_terms(own.get("x_unit"), own.get("modality"), own.get("quantity"))


def _with_terms(data: Dataset, stated: Mapping[str, PerChannel]) -> Dataset:
    """What a spectrum states for itself is kept."""
    channels = channels_of(data)
    for name in (name for each in stated.values() if isinstance(each, Mapping) for name in each):
        if name not in channels:
            raise InputError(f'There is no channel "{name}". They are {listing(channels)}.')

    def completed(cell: Any, terms: dict[str, Any]) -> Any:
        lacking = {k: v for k, v in terms.items() if v and getattr(cell, k, v) is None}
        return cell.replace(**lacking) if lacking else cell

    for channel in channels:
        terms = _terms_of(channel, stated)
        data = data.assign(**{channel: [completed(cell, terms) for cell in data[channel]]})
    return data
