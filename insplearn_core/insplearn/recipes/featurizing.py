"""A featurizer's numbers as a table, without a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from insplearn.channels.common_terms import assumed_terms
from insplearn.channels.screening import screened
from insplearn.data.assumptions import attached
from insplearn.data.dataset import has_all_spectra
from insplearn.loading import Data, dataset_of
from insplearn.recipes.input_columns import Inputs
from insplearn.recipes.recipe import build_part
from insplearn.recipes.steps import AddFeatures
from insplearn.runtime.errors import InputError
from insplearn.sheets.dataset_numbers import numbers_in


def featurize(
    data: Data,
    featurizer: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    target: str | None = None,
    conditions: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    group: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """`sample` and one column a feature, with NaN for what is missing, in the order of `data`.

    A featurizer that learns from `target` sees every labelled row, so a model cross-validated on
    this table would be flattered. Put such a featurizer in a recipe instead.
    """
    step = AddFeatures(build_part("featurizer", featurizer, parameters, seed))
    targets = None if target is None else [target]
    data = dataset_of(data, conditions=conditions, channels=channels)
    data = data.with_roles(targets=targets, conditions=conditions, channels=channels, group=group)
    data = screened(data)
    has_spectra = has_all_spectra(data)
    if not has_spectra.any():
        raise InputError("No sample has a spectrum in every channel. Name fewer with --channels.")
    usable, inputs = data[has_spectra], Inputs()
    if usable.having("target"):
        y = numbers_in(usable, usable.having("target")[0], empty_ok=True)
    if usable.having("target") and np.isfinite(y).any():
        step.measure_while_fitting(inputs.fit_transform(usable[np.isfinite(y)]), y[np.isfinite(y)])
        features = step.measure(inputs.transform(usable))
    else:
        features = step.measure_while_fitting(inputs.fit_transform(usable), None)
    table = features.set_axis(np.flatnonzero(has_spectra)).reindex(range(len(data)))
    table.insert(0, "sample", data.index.to_numpy())
    return attached(table, [*data.assumptions, *assumed_terms(usable)])
