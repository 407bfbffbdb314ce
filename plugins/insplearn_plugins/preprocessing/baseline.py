"""Baseline removal through pybaselines, with its stiffness given as a width in units of x."""

import warnings
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
from scipy.linalg import solveh_banded

from insplearn import InputError, Spectrum
from insplearn.data import Array
from insplearn.grid import Grid
from insplearn.runtime import choose
from insplearn_plugins.preprocessing.base import GridStep, check_number, grid_for
from insplearn_plugins.preprocessing.normalising import standardised

__all__ = ["Baseline", "Flatten"]

_WHITTAKER = ("asls", "iasls", "airpls", "arpls", "drpls", "iarpls", "aspls", "psalsa", "derpsalsa")
_WINDOWED = ("snip", "mor", "imor", "mormol", "rolling_ball", "tophat", "noise_median")
_OTHERS = ("poly", "modpoly", "imodpoly", "penalized_poly", "quant_reg", "rubberband")
_POINTS_PER_WIDTH = 40
_SHARE_OF_RANGE = 0.15
_PEAK_WEIGHT = 0.01
_MAX_ITERATIONS = 30


class Baseline(GridStep):
    """Subtracts what is broader than `width`, which defaults to 15% of the range.

    A Whittaker smoother halves a wave of that length: λ = (width / 2π Δx)⁴. It is fitted to block
    means, 40 or so to a width, which is quick and independent of the spacing of points. Windowed
    methods get a window of `width`. `options` go to the method of pybaselines as they are.
    """

    def __init__(
        self,
        method: str = "asls",
        width: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.width = width
        self.options = options

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        import pybaselines  # It loads Numba, which `Flatten` does without.

        check_number(self, "width", above=0)
        method = choose(str(self.method), _WHITTAKER + _WINDOWED + _OTHERS, "baseline method")
        accepted = list(signature(getattr(pybaselines.Baseline, method)).parameters)[2:]
        options = {
            choose(k, accepted, f"{method} option"): v for k, v in (self.options or {}).items()
        }
        grid = grid_for(spectra)
        block = 1
        if method in _WHITTAKER and "lam" not in options:
            block, options["lam"] = _whittaker_terms(grid, self.width, _POINTS_PER_WIDTH)
        elif method in _WINDOWED:
            key = "max_half_window" if method == "snip" else "half_window"
            options.setdefault(
                key, int(np.clip(round(_points_in(self.width, grid) / 2), 1, (grid.size - 1) // 2))
            )
        return {"grid": grid, "method": method, "options": options, "block": block}

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        import pybaselines

        x, coarse = _block_means(rows, grid, learned["block"])
        # A model file supplies this name, so it is checked again.
        method = choose(learned["method"], _WHITTAKER + _WINDOWED + _OTHERS, "baseline method")
        fit = getattr(pybaselines.Baseline(x, check_finite=False, assume_sorted=True), method)
        try:
            # A method warns when it stops early because no point is left below its baseline.
            with warnings.catch_warnings(action="ignore"):
                baselines = [fit(y, **learned["options"])[0] if np.ptp(y) else y for y in coarse]
        except (TypeError, ValueError) as error:
            raise InputError(f"Baseline: {method} fails with these settings: {error}") from error
        return rows - _interpolated(x, np.reshape(baselines, coarse.shape), grid)


class Flatten(GridStep):
    """From `low` up: the default `Baseline`, solved for all spectra at once, and then SNV."""

    def __init__(self, width: float | None = None, low: float | None = None) -> None:
        self.width = width
        self.low = low

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        window = None if self.low is None else (self.low, np.inf)
        grid = Grid.shared_by(spectra, window=window) if window else grid_for(spectra)
        block, stiffness = _whittaker_terms(grid, self.width, _POINTS_PER_WIDTH // 2)
        return {"grid": grid, "block": block, "stiffness": stiffness}

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        x, coarse = _block_means(rows, grid, learned["block"])
        flat = rows - _interpolated(
            x, _asymmetric_least_squares(coarse, learned["stiffness"]), grid
        )
        return standardised(flat, rows)


def _points_in(width: float | None, grid: Grid) -> float:
    return (width or _SHARE_OF_RANGE * (grid.high - grid.low)) / grid.step


def _whittaker_terms(grid: Grid, width: float | None, blocks_per_width: int) -> tuple[int, float]:
    """The points in a block, and λ for the blocks' means."""
    points = _points_in(width, grid)
    block = max(1, int(min(points, grid.size) / blocks_per_width))
    return block, (points / block / (2 * np.pi)) ** 4


def _block_means(rows: Array, grid: Grid, block: int) -> tuple[Array, Array]:
    edges = np.linspace(0, grid.size, grid.size // block + 1).round().astype(int)
    starts, sizes = edges[:-1], np.diff(edges)
    return np.add.reduceat(grid.x, starts) / sizes, np.add.reduceat(rows, starts, axis=1) / sizes


def _interpolated(x: Array, rows: Array, grid: Grid) -> Array:
    left = np.clip(np.searchsorted(x, grid.x) - 1, 0, len(x) - 2)
    slopes = np.diff(rows, axis=1) / np.diff(x)
    return rows.take(left, axis=1) + slopes.take(left, axis=1) * (grid.x - x[left])


def _asymmetric_least_squares(rows: Array, stiffness: float) -> Array:
    """Eilers and Boelens's baseline. End to end, the rows make one banded system."""
    size = rows.shape[1]
    second_difference = np.array([1.0, -2.0, 1.0])
    penalty = np.zeros((3, size))  # The lower bands of λ DᵀD.
    for band in range(3):
        products = second_difference[band:] * second_difference[: 3 - band]
        penalty[band, : size - band] = stiffness * np.convolve(np.ones(size - 2), products)
    offsets = rows[:, :1]  # Without them a flat row is exactly zero, and has no rounding error.
    rows, baselines, weights = rows - offsets, np.empty_like(rows), np.ones_like(rows)
    active = np.arange(len(rows))
    for _ in range(_MAX_ITERATIONS):
        if not len(active):
            break
        y, weight = rows[active], weights[active]
        bands = np.tile(penalty.T, (len(active), 1)).T
        bands[0] += weight.ravel()
        solved = solveh_banded(
            bands, (weight * y).ravel(), lower=True, overwrite_ab=True, check_finite=False
        )
        baselines[active] = solved.reshape(y.shape)
        weights[active] = np.where(y > baselines[active], _PEAK_WEIGHT, 1 - _PEAK_WEIGHT)
        active = active[(weights[active] != weight).any(axis=1)]
    return baselines + offsets
