"""Whatever a model is asked about, as a `Dataset`. A bare matrix lies on the training axis."""

import os
from collections.abc import Mapping
from typing import Any

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset
from insplearn.data.frames import is_bare_numbers
from insplearn.data.matrices import as_matrix, check_width, columns_axis, from_arrays, with_columns
from insplearn.loading import dataset_of
from insplearn.runtime.errors import InputError, listing

_GIVE_THE_AXIS = 'Give it its own axis: insplearn.from_arrays(matrix, x, x_unit="nm").'


def new_samples(
    data: Any,
    training: Dataset,
    channels: list[str] | None,
    conditions: Mapping[str, Any] | None,
) -> Dataset:
    if isinstance(data, Dataset):
        samples = data
    elif isinstance(data, str | os.PathLike) or not is_bare_numbers(data):
        samples = dataset_of(data, conditions=training.having("condition"), channels=channels)
    else:
        samples = _on_training_axis(data, training)
    return samples if conditions is None else with_columns(samples, conditions)


def _on_training_axis(data: Any, training: Dataset) -> Dataset:
    channels = training.having("channel")
    if len(channels) != 1:
        needed = listing([*channels, *training.having("condition")])
        raise InputError(
            f"A matrix is one channel, but this model needs {needed}. "
            "Give a Dataset or a DataFrame with those columns."
        )
    spectra = list(training[channels[0]])
    x, first = columns_axis(spectra), spectra[0]
    if x is None:
        raise InputError(
            "The training spectra do not share one ordered axis, so the model cannot tell where "
            f"the columns of a matrix lie. {_GIVE_THE_AXIS}"
        )
    matrix, span = as_matrix(data), f"{x[0]:g} to {x[-1]:g} {first.x_unit or ''}".strip()
    try:
        check_width(matrix, len(x), f"the training axis ({span})")
    except InputError as error:
        raise InputError(f"{error}\nIs it on another axis? {_GIVE_THE_AXIS}") from None
    quantity = first.quantity if all(s.quantity == first.quantity for s in spectra) else None
    names = data.index if getattr(data, "ndim", 1) == 2 and hasattr(data, "index") else None
    samples = from_arrays(
        matrix, x, first.x_unit, names=names, quantity=quantity, channel=channels[0]
    )
    message = f"The columns are taken to run from {span}, as in training."
    return samples.assuming([Assumption("reading", message)])
