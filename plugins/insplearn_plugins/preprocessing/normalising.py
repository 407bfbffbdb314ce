"""Steps that put each spectrum on a common scale. A blank spectrum stays finite."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from insplearn import InputError, Spectrum
from insplearn.data import Array, XUnit, convert_axis
from insplearn.grid import Grid
from insplearn.runtime import choose
from insplearn_plugins.preprocessing.axes import known_unit
from insplearn_plugins.preprocessing.base import GridStep, check_number, grid_for, on_grid

__all__ = ["EMSC", "MSC", "SNV", "AreaNormalise", "BandNormalise", "MinMax", "standardised"]


def _divided(rows: Array, scales: Array, original: Array) -> Array:
    """A scale that is only rounding error leaves its row unscaled."""
    is_zero = np.abs(scales) <= 1e-12 * np.abs(original).max(axis=1)
    return rows / np.where(is_zero, 1.0, scales)[:, None]


def standardised(rows: Array, original: Array) -> Array:
    """SNV of rows that were calculated from `original`."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / (rows.shape[1] - 1))
    return _divided(centred, spreads, original)


class MinMax(GridStep):
    """(y − min) / (max − min)."""

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        return _divided(rows - rows.min(axis=1, keepdims=True), np.ptp(rows, axis=1), rows)


class SNV(GridStep):
    """Standard normal variate: (y − mean) / standard deviation, with n − 1 degrees of freedom."""

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        return standardised(rows, rows)


class AreaNormalise(GridStep):
    """y / ∫|y| dx."""

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        return _divided(rows, np.trapezoid(np.abs(rows), dx=grid.step), rows)


class BandNormalise(GridStep):
    """y over the "height" or "area" of the band from `low` to `high`: an internal standard."""

    def __init__(
        self, low: float, high: float, by: str = "height", x_unit: XUnit | None = None
    ) -> None:
        self.low = low
        self.high = high
        self.by = by
        self.x_unit = x_unit

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        check_number(self, "low")
        check_number(self, "high")
        grid = grid_for(spectra)
        unit = known_unit(self.x_unit) or grid.x_unit
        low, high = sorted(convert_axis([self.low, self.high], unit, grid.x_unit))
        inside = np.flatnonzero((grid.x >= low) & (grid.x <= high))
        if len(inside) < 2:
            raise InputError(
                f"BandNormalise: {low:.5g} to {high:.5g} {grid.x_unit} holds fewer than two points "
                f"of the spectra, which share {grid.low:.5g} to {grid.high:.5g} {grid.x_unit}."
            )
        return {
            "grid": grid,
            "inside": inside,
            "by": choose(str(self.by), ["height", "area"], "measure"),
        }

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        band = np.abs(rows[:, learned["inside"]])
        sizes = band.max(axis=1) if learned["by"] == "height" else np.trapezoid(band, dx=grid.step)
        return _divided(rows, sizes, rows)


class EMSC(GridStep):
    """Extended multiplicative signal correction.

    Each spectrum is fitted as y = b m + p(x), where m is the mean training spectrum and p is a
    polynomial of `degree`. The result is (y − p) / b.
    """

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        check_number(self, "degree", above=-1, whole=True)
        grid = grid_for(spectra)
        if self.degree > min(20, grid.size - 3):
            raise InputError(f"EMSC: a degree of {self.degree} is too high. Try 2 to 6.")
        return {"grid": grid, "reference": on_grid(spectra, grid).mean(axis=0)}

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        size = np.abs(learned["reference"]).max() or 1.0
        basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, grid.size), int(self.degree))
        weights = rows @ np.linalg.pinv(np.column_stack([learned["reference"] / size, basis])).T
        return _divided(rows - weights[:, 1:] @ basis.T, weights[:, 0], rows) * size


class MSC(EMSC):
    """Multiplicative scatter correction: EMSC with an offset alone."""

    degree = 0

    def __init__(self) -> None:
        pass
