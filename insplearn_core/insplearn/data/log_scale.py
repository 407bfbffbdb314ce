"""Whether a target is better modelled by its logarithm."""

import numpy as np

from insplearn.data.spectrum import Array

_LOG_SPAN = 100


def suits_logarithm(target: Array) -> bool:
    """Whether it is positive, its middle 90% spans a factor of 100, and its log is less skewed."""
    low, high = np.quantile(target, [0.05, 0.95])
    spans_decades = target.min() > 0 and high >= _LOG_SPAN * low
    return bool(spans_decades and _skewness(np.log(target)) < _skewness(target))


def _skewness(values: Array) -> float:
    # By hand, since `suggest` starts without scipy.stats.
    return abs(float(np.mean(((values - values.mean()) / values.std()) ** 3)))
