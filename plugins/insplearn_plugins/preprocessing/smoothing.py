"""Savitzky-Golay smoothing and derivatives, over a width in units of x."""

from collections.abc import Sequence
from typing import Any

from scipy.signal import savgol_filter

from insplearn import InputError, Spectrum
from insplearn.data import Array
from insplearn.grid import Grid
from insplearn_plugins.preprocessing.base import GridStep, check_number, grid_for

__all__ = ["Derivative", "Smooth", "savitzky_golay"]

_VIBRATIONAL_WIDTH_PER_CM = 12.0
_BROAD_SHARE = 0.02
_SHARP_SHARE = 0.005


def savitzky_golay(rows: Array, step: float, width: float, degree: int, order: int = 0) -> Array:
    """Local polynomial fits over `width`, or over the fewest points that `degree` allows."""
    size = rows.shape[-1]
    points = min(max(2 * round(width / step / 2) + 1, degree + 1 + degree % 2), size - 1 + size % 2)
    return savgol_filter(rows, points, min(degree, points - 1), deriv=order, delta=step)


class Smooth(GridStep):
    """`width` defaults to 12 cm⁻¹, to 2% of a range in nm or eV, and to 0.5% of any other."""

    order = 0

    def __init__(self, width: float | None = None, degree: int = 2) -> None:
        self.width = width
        self.degree = degree

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        check_number(self, "width", above=0)
        check_number(self, "order", above=-1, whole=True)
        check_number(self, "degree", above=-1, whole=True)
        grid = grid_for(spectra)
        span = grid.high - grid.low
        share = _BROAD_SHARE if grid.x_unit in ("nm", "eV") else _SHARP_SHARE
        is_vibrational = grid.x_unit in ("cm-1", "raman-shift")
        usual = _VIBRATIONAL_WIDTH_PER_CM if is_vibrational else share * span
        if self.width is not None and self.width > span:
            raise InputError(
                f"{type(self).__name__}: a width of {self.width:g} is more than the whole range, "
                f"{grid.low:.5g} to {grid.high:.5g} {grid.x_unit}. Give it in {grid.x_unit}."
            )
        return {"grid": grid, "width": self.width or usual}

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        degree = int(max(self.degree, self.order))
        return savitzky_golay(rows, grid.step, learned["width"], degree, int(self.order))


class Derivative(Smooth):
    """dⁿy/dxⁿ for n = `order`, per unit of x and towards rising x."""

    def __init__(self, order: int = 1, width: float | None = None, degree: int = 2) -> None:
        self.order = order
        self.width = width
        self.degree = degree
