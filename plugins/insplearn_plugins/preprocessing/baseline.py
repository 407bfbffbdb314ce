"""Baseline removal through pybaselines, with its stiffness given as a width in units of x."""

import warnings
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
import pybaselines
from scipy.interpolate import make_interp_spline

from insplearn.errors import InputError, choose
from insplearn.grid import Grid
from insplearn.spectrum import Array, Spectrum
from insplearn_plugins.preprocessing.base import GridStep, check_number, grid_for

__all__ = ["Baseline"]

_WHITTAKER = ("asls", "iasls", "airpls", "arpls", "drpls", "iarpls", "aspls", "psalsa", "derpsalsa")
_WINDOWED = ("snip", "mor", "imor", "mormol", "rolling_ball", "tophat", "noise_median")
_OTHERS = ("poly", "modpoly", "imodpoly", "penalized_poly", "quant_reg", "rubberband")
_POINTS_PER_WIDTH = 40
_SHARE_OF_RANGE = 0.15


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
        check_number(self, "width", above=0)
        method = choose(str(self.method), _WHITTAKER + _WINDOWED + _OTHERS, "baseline method")
        accepted = list(signature(getattr(pybaselines.Baseline, method)).parameters)[2:]
        options = {
            choose(k, accepted, f"{method} option"): v for k, v in (self.options or {}).items()
        }
        grid = grid_for(spectra)
        points = (self.width or _SHARE_OF_RANGE * (grid.high - grid.low)) / grid.step
        block = 1
        if method in _WHITTAKER and "lam" not in options:
            block = max(1, int(min(points, grid.size) / _POINTS_PER_WIDTH))
            options["lam"] = (points / block / (2 * np.pi)) ** 4
        elif method in _WINDOWED:
            key = "max_half_window" if method == "snip" else "half_window"
            options.setdefault(key, int(np.clip(round(points / 2), 1, (grid.size - 1) // 2)))
        return {"grid": grid, "method": method, "options": options, "block": block}

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        starts = np.linspace(0, grid.size, grid.size // learned["block"] + 1).round().astype(int)
        x = np.add.reduceat(grid.x, starts[:-1]) / np.diff(starts)
        coarse = np.add.reduceat(rows, starts[:-1], axis=1) / np.diff(starts)
        # A model file supplies this name, so it is checked again.
        method = choose(learned["method"], _WHITTAKER + _WINDOWED + _OTHERS, "baseline method")
        fit = getattr(pybaselines.Baseline(x, check_finite=False, assume_sorted=True), method)
        try:
            # A method warns when it stops early because no point is left below its baseline.
            with warnings.catch_warnings(action="ignore"):
                baselines = [fit(y, **learned["options"])[0] if np.ptp(y) else y for y in coarse]
        except (TypeError, ValueError) as error:
            raise InputError(f"Baseline: {method} fails with these settings: {error}") from error
        return rows - make_interp_spline(x, np.reshape(baselines, coarse.shape), k=1, axis=1)(
            grid.x
        )
