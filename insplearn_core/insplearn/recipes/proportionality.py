"""Whether a target over many decades is simply proportional to its spectra."""

import numpy as np
from sklearn.linear_model import RidgeCV

from insplearn.channels.likeness import heights
from insplearn.data.dataset import Dataset
from insplearn.data.folds import evenly_spaced_rows
from insplearn.data.spectrum import Array

_MOST_ROWS = 300
_CLEARLY = 2.0


def is_proportional(data: Dataset, y: Array) -> bool:
    """By ridge regression's relative errors, left out one by one, with and without a logarithm.

    Standards of a serial dilution follow Beer and Lambert's law, which a logarithm would bend.
    """
    rows = evenly_spaced_rows(len(y), _MOST_ROWS)
    channels = [heights(list(data[name].to_numpy()[rows])) for name in data.having("channel")]
    if not channels or len(rows) < 4:
        return False
    x, y = np.hstack([each / (each.std() or 1) for each in channels]), y[rows]
    linear, logarithm = (_left_out(x, target) for target in (y, np.log(y)))
    errors = np.log(np.maximum(linear, y.min() / 10)) - np.log(y), logarithm - np.log(y)
    return bool(_CLEARLY * np.median(np.abs(errors[0])) < np.median(np.abs(errors[1])))


def _left_out(x: Array, y: Array) -> Array:
    penalties = np.logspace(-6, 3, 10)
    ridge = RidgeCV(penalties, scoring="neg_mean_absolute_error", store_cv_results=True).fit(x, y)
    return ridge.cv_results_[:, np.abs(ridge.cv_results_ - y[:, None]).mean(axis=0).argmin()]
