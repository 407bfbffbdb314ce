"""Operations on a matrix with one evenly sampled spectrum a row."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from insplearn.data import Array, Codes

_MAX_PEAKS = 12
_MIN_PROMINENCE = 0.03
_CENTROID_POWER = 4


def smoothed(values: Array, sigma_points: float) -> Array:
    """Gaussian smoothing that continues the slope past each end, and so adds no false bend."""
    if sigma_points < 0.5:
        return values
    reach = int(4 * sigma_points) + 1
    padded = np.pad(values, ((0, 0), (reach, reach)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma_points, axis=1)[:, reach:-reach]


def derivative(values: Array, order: int, smoothing: float) -> Array:
    """Smoothed over this share of the range, differenced, and thinned to what is left to see."""
    sigma_points = max(smoothing * values.shape[1], 0.7 if order else 0)
    return np.diff(smoothed(values, sigma_points), order, axis=1)[:, :: max(1, int(sigma_points))]


def standard_normal_variate(values: Array) -> Array:
    centred = values - values.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    is_flat = spread <= 1e-12 * np.abs(values).max(axis=1, keepdims=True)
    return centred / np.where(is_flat, np.inf, spread)


def binned(values: Array, n_bins: int) -> Array:
    edges = np.linspace(0, values.shape[1], min(n_bins, values.shape[1]) + 1).astype(int)
    return np.add.reduceat(values, edges[:-1], axis=1) / np.diff(edges)


def sharpness(values: Array, smoothing: float) -> Array:
    """Minus the second derivative, which peaks at every band and shoulder."""
    smooth = smoothed(values, max(1, smoothing * values.shape[1]))
    return -np.gradient(np.gradient(smooth, axis=1), axis=1)


def peak_windows(sharp: Array) -> Codes:
    """Start, top and stop of the most prominent peaks of the median spectrum."""
    typical = np.median(sharp, axis=0)
    tops, found = find_peaks(typical, prominence=_MIN_PROMINENCE * np.ptp(typical), width=1)
    chosen = np.argsort(-found["prominences"], kind="stable")[:_MAX_PEAKS]
    tops, reach = tops[chosen], np.maximum(found["widths"][chosen], 2).astype(int)
    starts, stops = np.maximum(tops - reach, 0), np.minimum(tops + reach + 1, len(typical))
    return np.column_stack([starts, tops, stops])


def peak_features(values: Array, sharp: Array, windows: Codes) -> Array:
    """Position, sharpness and height for each window.

    The position is a centroid weighted towards the top, which noise moves less than a maximum.
    """
    features = np.empty((len(values), len(windows), 3))
    for peak, (start, top, stop) in enumerate(windows):
        inside = sharp[:, start:stop]
        rise = inside - inside.min(axis=1, keepdims=True)
        weights = (rise / np.maximum(rise.max(axis=1, keepdims=True), 1e-300)) ** _CENTROID_POWER
        position = weights @ np.arange(start - top, stop - top) / np.maximum(weights.sum(axis=1), 1)
        features[:, peak] = np.column_stack([position, inside.max(axis=1), values[:, top]])
    return features.reshape(len(values), 3 * len(windows))
