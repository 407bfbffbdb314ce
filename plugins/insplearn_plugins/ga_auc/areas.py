"""Running integrals of a channel, so that the area of any bin is one subtraction."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.signal import savgol_filter

from insplearn import InputError, Spectrum
from insplearn.data import Array, XUnit
from insplearn.features import Band
from insplearn.grid import Grid

# Default smoothing, as a share of the range: electronic bands are broad, vibrational ones sharp.
_BROAD_SHARE, _SHARP_SHARE = 0.02, 0.005
_MAX_POINTS = 2048


@dataclass(frozen=True)
class Integrator:
    """How one channel is scaled, smoothed and integrated. Widths are in the grid's unit."""

    grid: Grid
    smoothing: float
    derivative_smoothing: float
    min_max: bool
    absolute: bool

    @classmethod
    def for_spectra(
        cls,
        spectra: Sequence[Spectrum],
        x_unit: XUnit | None,
        window: Sequence[float] | None,
        smoothing: float | None,
        derivative_smoothing: float | None,
        min_max: bool,
        absolute: bool,
    ) -> "Integrator":
        if window is not None and len(window) != 2:
            raise InputError(f"window must be two positions, as in [1.4, 4.1], not {window}.")
        first = spectra[0]
        unit = x_unit or ("eV" if first.modality == "uvvis" else first.x_unit)
        limits = None if window is None else (window[0], window[1])
        grid = Grid.shared_by(spectra, x_unit=unit, window=limits, max_size=_MAX_POINTS)
        share = _BROAD_SHARE if unit in ("eV", "nm") else _SHARP_SHARE
        width = share * (grid.high - grid.low) if smoothing is None else smoothing
        wider = 2 * width if derivative_smoothing is None else derivative_smoothing
        return cls(grid, width, wider, min_max, absolute)

    def running_integrals(self, spectra: Sequence[Spectrum]) -> Array:
        """Indexed by grid point, then spectrum or second derivative, then sample."""
        values = self.grid.sample(spectra)
        if self.min_max:
            spans = np.ptp(values, axis=1, keepdims=True)
            values = (values - values.min(axis=1, keepdims=True)) / np.where(spans > 0, spans, 1)
        step = self.grid.step
        smooth = savgol_filter(values, self._points(self.smoothing), 3)
        curvature = savgol_filter(values, self._points(self.derivative_smoothing), 2, 2, step)
        running = cumulative_trapezoid(np.stack([smooth, curvature]), dx=step, initial=0)
        return np.ascontiguousarray(running.transpose(2, 0, 1))

    def areas(self, running: Array, edges: Array) -> Array:
        """One row a sample: the bins' areas, then their second-derivative areas."""
        position = (edges - self.grid.low) / self.grid.step
        left = np.clip(position.astype(int), 0, self.grid.size - 2)
        beyond = (position - left)[:, None, None]
        at_edges = running[left] * (1 - beyond) + running[left + 1] * beyond
        areas = np.diff(at_edges, axis=0).transpose(2, 1, 0).reshape(running.shape[2], -1)
        return np.abs(areas) if self.absolute else areas

    def bands(self, channel: str, edges: Array, prefix: str) -> dict[str, list[Band]]:
        """The name and band of each column of `areas`."""
        bins = [
            Band(channel, float(low), float(high), self.grid.x_unit)
            for low, high in pairwise(edges)
        ]
        names = area_names(len(bins))
        return {prefix + name: [band] for name, band in zip(names, bins + bins, strict=True)}

    def _points(self, width: float) -> int:
        largest_odd = (self.grid.size - 1) // 2 * 2 + 1
        return int(np.clip(round(width / self.grid.step) | 1, 5, largest_odd))


def area_names(n_bins: int) -> list[str]:
    return [f"{kind}_{number + 1}" for kind in ("AUC", "d2AUC") for number in range(n_bins)]
