"""Steps that change the axis: cropping, resampling, and wavelength to Raman shift."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from insplearn import InputError, Spectrum
from insplearn.data import Array, XUnit
from insplearn.grid import Grid
from insplearn.registry import installed
from insplearn.runtime import choose
from insplearn_plugins.preprocessing.base import GridStep, Step, batches, check_number

__all__ = ["Crop", "RamanShift", "Resample", "known_unit"]

_MAX_GRID_POINTS = 100_000


class Crop(Step):
    """Keeps `low` to `high`, given in `x_unit` or else in the channel's own unit."""

    def __init__(
        self, low: float | None = None, high: float | None = None, x_unit: XUnit | None = None
    ) -> None:
        self.low = low
        self.high = high
        self.x_unit = x_unit

    def _learn(self, spectra: Sequence[Spectrum]) -> XUnit | None:
        check_number(self, "low")
        check_number(self, "high")
        return known_unit(self.x_unit) or spectra[0].x_unit

    def _apply(self, spectra: Sequence[Spectrum], unit: XUnit | None) -> list[Spectrum]:
        low, high = sorted(
            (-np.inf if self.low is None else self.low, np.inf if self.high is None else self.high)
        )
        cropped = [s.to(unit, jacobian=False) if unit else s for s in spectra]
        for places, x, rows in batches(cropped):
            start, stop = max(low, x[0]), min(high, x[-1])
            if start >= stop:
                raise InputError(
                    f"{cropped[places[0]].label} covers {x[0]:.5g} to {x[-1]:.5g} {unit}, but the "
                    f"recipe crops to {low:.5g} to {high:.5g} {unit}. Check the range and its unit."
                )
            # The ends are interpolated, so that every spacing of points gives the same range.
            kept = np.concatenate([[start], x[(x > start) & (x < stop)], [stop]])
            kept.flags.writeable = False
            for place, y in zip(places, rows, strict=True):
                inside = cropped[place].replace(x=kept, y=np.interp(kept, x, y))
                own_unit = spectra[place].x_unit
                cropped[place] = inside.to(own_unit, jacobian=False) if own_unit else inside
        return cropped


class Resample(GridStep):
    """An even axis in `x_unit` with spacing `step`. Each value is the mean over its cell."""

    def __init__(self, step: float | None = None, x_unit: XUnit | None = None) -> None:
        self.step = step
        self.x_unit = x_unit

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        check_number(self, "step", above=0)
        grid = Grid.shared_by(spectra, x_unit=known_unit(self.x_unit))
        if self.step is None:
            return {"grid": grid}
        first, last = np.ceil(grid.low / self.step), np.floor(grid.high / self.step)
        if not 3 <= last - first < _MAX_GRID_POINTS:
            raise InputError(
                f"Resample: a step of {self.step:g} does not suit {grid.low:.5g} to "
                f"{grid.high:.5g} {grid.x_unit}. It must give 4 to {_MAX_GRID_POINTS:,} points."
            )
        low, high = float(first * self.step), float(last * self.step)
        return {"grid": replace(grid, low=low, high=high, size=int(last - first) + 1)}

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        return rows


class RamanShift(Step):
    """shift (cm⁻¹) = 10⁷/laser − 10⁷/λ, both in nm. Counts stay as they are, pixel by pixel.

    Without `laser_nm`, each file must state its laser.
    """

    def __init__(self, laser_nm: float | None = None) -> None:
        self.laser_nm = laser_nm

    def _learn(self, spectra: Sequence[Spectrum]) -> None:
        check_number(self, "laser_nm", above=100)

    def _apply(self, spectra: Sequence[Spectrum], learned: None) -> list[Spectrum]:
        return [self.shifted(spectrum) for spectrum in spectra]

    def shifted(self, spectrum: Spectrum) -> Spectrum:
        if spectrum.x_unit == "raman-shift":
            return spectrum
        laser_nm = self.laser_nm or spectrum.metadata.get("laser_nm")
        if not laser_nm:
            raise InputError(
                f'{spectrum.label} does not state its laser. Set "laser_nm" in the recipe.'
            )
        absolute = spectrum.to("cm-1", jacobian=False)
        shift = 1e7 / laser_nm - absolute.x
        return absolute.replace(x=shift, x_unit="raman-shift", modality="raman")


def known_unit(name: str | None) -> Any:
    return None if name is None else choose(str(name), installed().axes(), "unit")
