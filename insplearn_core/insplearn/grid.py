"""A common, even axis for spectra that each have their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from insplearn.data.spectrum import Array, Spectrum, convert_axis, density_factors
from insplearn.data.units import XUnit
from insplearn.runtime.errors import InputError

__all__ = ["Grid", "noise_levels"]

# Instruments start and stop a little differently from run to run.
_EDGE_MARGIN = 0.005
_BATCH = 16
_SIXTH_DIFFERENCE_OF_NOISE = 0.6745 * 924**0.5


@dataclass(frozen=True)
class Grid:
    """`size` evenly spaced positions from `low` to `high`, in `x_unit`."""

    low: float
    high: float
    size: int
    x_unit: XUnit

    # A stored grid is restored without `__post_init__`. Those of 0.2.0 lack this, and their models
    # learned from intensities that took no Jacobian.
    _jacobian = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "_jacobian", True)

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
        batches = list(_batches_on_one_axis(spectra))
        axes = [(spectra[first].to(unit).x, spectra[first].label) for first, *_ in batches]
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
        counts = [np.diff(np.searchsorted(x, [start, stop]))[0] for x, _ in axes]
        points = np.median(np.repeat(counts, [len(batch) for batch in batches]))
        return cls(float(start), float(stop), int(np.clip(points, 8, max_size)), unit)

    @property
    def x(self) -> Array:
        """The points, ascending."""
        return np.linspace(self.low, self.high, self.size)

    @property
    def step(self) -> float:
        """The distance between two points."""
        return (self.high - self.low) / (self.size - 1)

    def sample(self, spectra: Sequence[Spectrum]) -> Array:
        """One row a spectrum: its mean over each grid cell. This never extrapolates.

        Averaging, unlike picking points, keeps areas, and makes a finer scan less noisy.
        """
        edges = np.linspace(self.low - self.step / 2, self.high + self.step / 2, self.size + 1)
        edges[[0, -1]] = self.low, self.high
        rows = np.empty((len(spectra), self.size))
        for batch in _batches_on_one_axis(spectra):
            first = spectra[batch[0]]
            x, values = self.covered_by(first).x, np.array([spectra[row].y for row in batch])
            if self._jacobian and first.x_unit and first.x_unit != self.x_unit:
                densities = [spectra[row].is_density for row in batch]
                values[densities] *= density_factors(first.x, first.x_unit, self.x_unit)
            is_reversed = (first.x_unit == "nm") != (self.x_unit == "nm")
            rows[batch] = np.diff(_integral_to(edges, x, values[:, :: -1 if is_reversed else 1]))
        rows /= np.diff(edges)
        return rows

    def covered_by(self, spectrum: Spectrum) -> Spectrum:
        """The spectrum in this grid's unit, or an error with both ranges if it falls short."""
        converted = spectrum.to(self.x_unit, jacobian=self._jacobian)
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


def noise_levels(values: Array) -> Array:
    """The standard deviation of each row's white noise, from its median sixth difference.

    Bands more than a few points wide hardly show in that difference.
    """
    return np.median(np.abs(np.diff(values, 6, axis=1)), axis=1) / _SIXTH_DIFFERENCE_OF_NOISE


def _batches_on_one_axis(spectra: Sequence[Spectrum]) -> Iterator[list[int]]:
    """Runs of neighbours with equal axes, short enough to stay in the processor's cache."""
    batch: list[int] = []
    for row, spectrum in enumerate(spectra):
        first = spectra[batch[0]] if batch else spectrum
        is_same = first.x is spectrum.x or np.array_equal(first.x, spectrum.x)
        if batch and (len(batch) == _BATCH or first.x_unit != spectrum.x_unit or not is_same):
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def _integral_to(positions: Array, x: Array, y: Array) -> Array:
    """For each row of y, the exact integral of the line through its points, from x[0] on."""
    widths = np.diff(x)
    cumulative = np.zeros(y.shape)
    np.cumsum((y[:, 1:] + y[:, :-1]) * (widths / 2), axis=1, out=cumulative[:, 1:])
    left = np.clip(np.searchsorted(x, positions) - 1, 0, len(x) - 2)
    into = positions - x[left]
    of_right = into * into / widths[left] / 2
    return cumulative[:, left] + y[:, left] * (into - of_right) + y[:, left + 1] * of_right
