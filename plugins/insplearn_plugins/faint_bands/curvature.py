"""Derivatives of a spectrum's logarithm, in which weak bands stand out as strong ones do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import convolve1d
from scipy.signal.windows import gaussian

from insplearn.data import Array
from insplearn.grid import noise_levels

# Derivative order, and smoothing in points.
_FILTERS = ((2, 0.5), (4, 1.2), (2, 2.5), (4, 3.0))
_FEWEST_POINTS = 48
# Shares of a spectrum's range: where its logarithm turns linear, and the least noise assumed.
_FLOOR, _LEAST_NOISE = 1e-3, 5e-5
_NOISE_SIGMAS = 3
_LEAST_SHARE_CLEAR = 0.05


@dataclass(frozen=True)
class Curvatures:
    """The filters whose output stands clear of the training spectra's noise, and their scales.

    Noise looks like faint bands. So three times each spectrum's own noise is taken off its
    curvatures, and a noisier spectrum shows fewer bands, not more.
    """

    filters: list[tuple[int, float, float]]

    @classmethod
    def learn(cls, values: Array) -> Self:
        """`values` has an evenly sampled spectrum in each row."""
        filters = _FILTERS if values.shape[1] >= _FEWEST_POINTS else ()
        return cls(
            [
                (order, sigma, float(np.median(np.abs(bends[bends != 0]))))
                for (order, sigma), bends in zip(filters, _bends(values, filters), strict=True)
                if np.mean(bends != 0) >= _LEAST_SHARE_CLEAR
            ]
        )

    def of(self, values: Array) -> list[Array]:
        """For each filter, curves that peak at every band, compressed to a few units."""
        found = _bends(values, [(order, sigma) for order, sigma, _ in self.filters])
        return [np.arcsinh(bends / f[2]) for bends, f in zip(found, self.filters, strict=True)]


def logarithm(values: Array) -> Array:
    """Of each row over its range. It is an inverse hyperbolic sine, so takes zero and below."""
    return np.arcsinh(values / _spans(values) / _FLOOR)


def _bends(values: Array, filters: Sequence[tuple[int, float]]) -> Iterator[Array]:
    relative, logs = values / _spans(values), logarithm(values)
    # A detector adds some noise, and a source multiplies by some.
    added = np.maximum(noise_levels(relative), _LEAST_NOISE)[:, None] / np.hypot(relative, _FLOOR)
    noise = np.maximum(added, noise_levels(logs)[:, None])
    for order, sigma in filters:
        kernel = _kernel(order, sigma)
        bends, limit = _filtered(logs, kernel), _NOISE_SIGMAS * np.linalg.norm(kernel) * noise
        yield bends - np.clip(bends, -limit, limit)


def _spans(values: Array) -> Array:
    spans = np.ptp(values, axis=1, keepdims=True)
    return np.where(spans > 0, spans, np.inf)


def _kernel(order: int, sigma: float) -> Array:
    bell = gaussian(2 * round(3 * sigma) + 1, sigma)
    return (-1) ** (order // 2) * np.diff(np.pad(bell / bell.sum(), order), order)


def _filtered(values: Array, kernel: Array) -> Array:
    """Zero where the kernel would reach past an end."""
    found, reach = convolve1d(values, kernel, axis=1), len(kernel) // 2
    found[:, :reach] = found[:, -reach:] = 0
    return found
