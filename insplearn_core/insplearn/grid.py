"""A common, even axis for spectra that each have their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from insplearn.errors import InputError
from insplearn.spectrum import Array, Spectrum, convert_axis
from insplearn.units import XUnit

__all__ = ["Grid"]

# Instruments start and stop a little differently from run to run.
_EDGE_MARGIN = 0.005


@dataclass(frozen=True)
class Grid:
    """`size` evenly spaced positions from `low` to `high`, in `x_unit`."""

    low: float
    high: float
    size: int
    x_unit: XUnit

    @classmethod
    def shared_by(
        cls,
        spectra: Sequence[Spectrum],
        *,
        x_unit: XUnit | None = None,
        window: tuple[float, float] | None = None,
        max_size: int = 4096,
    ) -> "Grid":
        """The range that all the spectra cover, within `window`, at their usual point spacing.

        Half a percent is left off each end, so that a later spectrum which starts a pixel late is
        still covered.
        """
        unit = x_unit or spectra[0].x_unit
        if unit is None:
            raise InputError(f"{spectra[0].label} does not state its unit. Give --x-unit.")
        distinct = {id(spectrum.x): spectrum for spectrum in spectra}.values()
        axes = [(spectrum.to(unit).x, spectrum.label) for spectrum in distinct]
        starts_last = max(axes, key=lambda axis: axis[0][0])
        ends_first = min(axes, key=lambda axis: axis[0][-1])
        low, high = starts_last[0][0], ends_first[0][-1]
        if low >= high:
            raise InputError(
                f"{starts_last[1]} starts at {low:g} {unit}, and {ends_first[1]} ends at {high:g}: "
                "they share no range. Check that they belong to one channel."
            )
        margin = _EDGE_MARGIN * (high - low)
        start, stop = low + margin, high - margin
        if window is not None:
            start, stop = max(start, min(window)), min(stop, max(window))
            if start >= stop:
                raise InputError(
                    f"The window {min(window):g} to {max(window):g} {unit} lies outside "
                    f"the spectra, which share {low:g} to {high:g} {unit}."
                )
        points = np.median([np.diff(np.searchsorted(x, [start, stop]))[0] for x, _ in axes])
        return cls(float(start), float(stop), int(np.clip(points, 8, max_size)), unit)

    @property
    def x(self) -> Array:
        return np.linspace(self.low, self.high, self.size)

    @property
    def step(self) -> float:
        return (self.high - self.low) / (self.size - 1)

    def sample(self, spectra: Sequence[Spectrum]) -> Array:
        """One row a spectrum: its mean over each grid cell. This never extrapolates.

        Averaging, unlike picking points, keeps areas, and makes a finer scan less noisy.
        """
        edges = np.linspace(self.low - self.step / 2, self.high + self.step / 2, self.size + 1)
        edges[[0, -1]] = self.low, self.high
        rows = np.empty((len(spectra), self.size))
        for row, spectrum in zip(rows, spectra, strict=True):
            converted = self.covered_by(spectrum)
            row[:] = np.diff(_integral_to(edges, converted.x, converted.y))
        rows /= np.diff(edges)
        return rows

    def covered_by(self, spectrum: Spectrum) -> Spectrum:
        """The spectrum in this grid's unit, or an error with both ranges if it falls short."""
        converted = spectrum.to(self.x_unit)
        slack = 1e-9 * (self.high - self.low)
        if converted.x[0] > self.low + slack or converted.x[-1] < self.high - slack:
            unit = spectrum.x_unit or self.x_unit
            low, high = sorted(convert_axis([self.low, self.high], self.x_unit, unit))
            raise InputError(
                f"{spectrum.label} covers {spectrum.x[0]:.5g} to {spectrum.x[-1]:.5g} {unit}, but "
                f"the model needs {low:.5g} to {high:.5g} {unit}. Measure the whole range, or "
                "check --x-unit."
            )
        return converted


def _integral_to(positions: Array, x: Array, y: Array) -> Array:
    """The exact integral of the line through the points, from x[0] to each position."""
    widths = np.diff(x)
    cumulative = np.concatenate([[0.0], np.cumsum(widths * (y[1:] + y[:-1]) / 2)])
    left = np.clip(np.searchsorted(x, positions) - 1, 0, len(x) - 2)
    into = positions - x[left]
    return cumulative[left] + into * (y[left] + into * (y[left + 1] - y[left]) / widths[left] / 2)
