"""The seven expert features of Mishra et al. (arXiv:2509.21330), computed from the spectra."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd
from scipy.signal import peak_prominences, savgol_coeffs, savgol_filter

from insplearn import InputError, Spectrum
from insplearn.data import HC_EV_NM, Array
from insplearn.features import Band, Featurizer
from insplearn.grid import Grid
from insplearn.registry import Abilities
from insplearn_plugins.vibronic.channels import (
    DOPED,
    measured,
    named_channel,
    shared_range_ev,
    undoped_channel,
)

__all__ = ["VibronicFeatures"]

_POINTS, _ORDER = 75, 4
_DOPED_POINTS, _DOPED_ORDER = 25, 2
# A peak curves downwards, and more than its surroundings do. In standard deviations of the noise:
_LEAST_CONCAVITY, _LEAST_DEPTH = 4.0, 2.0


class VibronicFeatures(Featurizer):
    """Peak energies and ratios of an undoped and a doped film. The defaults are for pBTTT:F4TCNQ.

    E00, E01 and E02 are the deepest valley of the undoped film's second derivative, against
    wavelength, in each window. With U the undoped absorbance, D the doped one and
    B = D(`bleach_ev`): A00/A01 = U(E00) / U(E01), bleaching = 1 − B / U(E01),
    anion = D(`anion_ev`) / B and polaron = D(`polaron_ev`) / B. Heights are taken as measured,
    with no Jacobian.

    A feature is left out if the training data lack its channel or its range. It is NaN for a film
    whose peak does not stand out of the noise.

    `undoped` and `doped` name the channels (postanneal and postdope; or a lone channel is the
    undoped one). The smoothing widths are those of Savitzky-Golay filters.
    """

    abilities = Abilities(bands=True)

    def __init__(
        self,
        undoped: str | None = None,
        doped: str | None = None,
        e00_window_ev: Sequence[float] = (2.03, 2.14),
        e01_window_ev: Sequence[float] = (2.20, 2.32),
        e02_window_ev: Sequence[float] = (2.39, 2.48),
        bleach_ev: float = 2.265,
        anion_ev: float = 1.42,
        polaron_ev: float = 0.52,
        smoothing_nm: float = 55.0,
        doped_smoothing_ev: float = 0.016,
    ) -> None:
        self.undoped = undoped
        self.doped = doped
        self.e00_window_ev = e00_window_ev
        self.e01_window_ev = e01_window_ev
        self.e02_window_ev = e02_window_ev
        self.bleach_ev = bleach_ev
        self.anion_ev = anion_ev
        self.polaron_ev = polaron_ev
        self.smoothing_nm = smoothing_nm
        self.doped_smoothing_ev = doped_smoothing_ev

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        if not (self.smoothing_nm > 0 and self.doped_smoothing_ev > 0):
            raise InputError("smoothing_nm and doped_smoothing_ev must be above 0.")
        doped = named_channel(X, self.doped, DOPED)
        undoped = undoped_channel(X, self.undoped, doped)
        self.peaks_: dict[str, Band] = {}
        self.probes_: dict[str, Band] = {}
        if undoped:
            self._fit_peaks(undoped, measured(X, undoped))
        if doped:
            self._fit_probes(doped, measured(X, doped))
        known = self.peaks_ | self.probes_
        sources = {
            **{name: [name] for name in ("E00", "E01", "E02")},
            "A00/A01": ["E00", "E01"],
            "bleaching": ["bleach", "E01"],
            "anion": ["anion", "bleach"],
            "polaron": ["polaron", "bleach"],
        }
        self.bands_ = {
            feature: [known[name] for name in names]
            for feature, names in sources.items()
            if all(name in known for name in names)
        }
        self.feature_names_ = list(self.bands_)
        if not self.feature_names_:
            raise InputError(
                "The spectra cover none of the vibronic windows, which start at "
                f"{min(self.e00_window_ev):g} eV. Check --x-unit, or set them for your material."
            )
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        values: dict[str, Array] = {}
        heights: dict[str, Array] = {}
        if self.peaks_:
            spectra = measured(X, next(iter(self.peaks_.values())).channel)
            values, heights = _peaks(spectra, self.grid_, self.peaks_)
        if self.probes_:
            doped = measured(X, self.probes_["bleach"].channel)
            spectra = [spectrum.to("eV", jacobian=False) for spectrum in doped]
            weights = savgol_coeffs(_DOPED_POINTS, _DOPED_ORDER)
            for name, band in self.probes_.items():
                heights[name] = (
                    Grid(band.low, band.high, len(weights), "eV").sample(spectra) @ weights
                )
        for name, above, below in (
            ("A00/A01", "E00", "E01"),
            ("bleaching", "bleach", "E01"),
            ("anion", "anion", "bleach"),
            ("polaron", "polaron", "bleach"),
        ):
            if name in self.bands_:
                ratio = heights[above] / np.where(heights[below] > 0, heights[below], np.nan)
                values[name] = 1 - ratio if name == "bleaching" else ratio
        return pd.DataFrame(values, index=X.index, columns=self.feature_names_)

    def _fit_peaks(self, channel: str, spectra: list[Spectrum]) -> None:
        low, high = shared_range_ev(spectra)
        shortest, longest = HC_EV_NM / high, HC_EV_NM / low
        reach = self.smoothing_nm / 2
        windows = {"E00": self.e00_window_ev, "E01": self.e01_window_ev, "E02": self.e02_window_ev}
        for name, window in windows.items():
            if np.shape(window) != (2,) or not 0 < min(window) < max(window):
                raise InputError(f"{name.lower()}_window_ev must be two energies, as [2.03, 2.14].")
            if (
                shortest <= HC_EV_NM / max(window) - reach
                and HC_EV_NM / min(window) + reach <= longest
            ):
                self.peaks_[name] = Band(channel, float(min(window)), float(max(window)), "eV")
        if self.peaks_:
            # Two filters in turn reach a whole width, and a valley's depth is judged beyond that.
            edges_nm = [
                HC_EV_NM / e for band in self.peaks_.values() for e in (band.low, band.high)
            ]
            start = max(shortest, min(edges_nm) - 3 * reach)
            stop = min(longest, max(edges_nm) + 3 * reach)
            step = self.smoothing_nm / _POINTS
            size = int((stop - start) / step) + 1
            self.grid_ = Grid(start, start + (size - 1) * step, size, "nm")

    def _fit_probes(self, channel: str, spectra: list[Spectrum]) -> None:
        low, high = shared_range_ev(spectra)
        reach = self.doped_smoothing_ev / 2
        energies = {"bleach": self.bleach_ev, "anion": self.anion_ev, "polaron": self.polaron_ev}
        probes = {
            name: Band(channel, energy - reach, energy + reach, "eV")
            for name, energy in energies.items()
            if low <= energy - reach and energy + reach <= high
        }
        self.probes_ = probes if "bleach" in probes else {}


def _peaks(
    spectra: Sequence[Spectrum], grid: Grid, windows: dict[str, Band]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """For each window, every spectrum's peak energy and smoothed absorbance there."""
    x = grid.x
    spectra = [grid.covered_by(spectrum.to("nm", jacobian=False)) for spectrum in spectra]
    smooth = savgol_filter(grid.sample(spectra), _POINTS, _ORDER)
    curvature = savgol_filter(smooth, _POINTS, _ORDER, deriv=2)
    energies = {name: np.full(len(spectra), np.nan) for name in windows}
    heights = {name: np.full(len(spectra), np.nan) for name in windows}
    for row, spectrum in enumerate(spectra):
        bend = curvature[row]
        valleys = np.flatnonzero((bend[1:-1] < bend[:-2]) & (bend[1:-1] < bend[2:])) + 1
        depths = peak_prominences(-bend, valleys)[0]
        noise = _noise(spectrum, x, smooth[row])
        is_concave = bend[valleys] < -_LEAST_CONCAVITY * noise
        is_peak = is_concave & (depths > _LEAST_DEPTH * noise)
        before, at, after = bend[valleys - 1], bend[valleys], bend[valleys + 1]
        positions_nm = x[valleys] + grid.step * (before - after) / (2 * (before - 2 * at + after))
        found_ev = HC_EV_NM / positions_nm
        for name, band in windows.items():
            inside = is_peak & (band.low <= found_ev) & (found_ev <= band.high)
            if inside.any():
                deepest = np.where(inside, at, np.inf).argmin()
                energies[name][row] = found_ev[deepest]
                heights[name][row] = np.interp(positions_nm[deepest], x, smooth[row])
    return energies, heights


def _noise(spectrum: Spectrum, x: Array, smooth: Array) -> float:
    """The standard deviation that the spectrum's own scatter gives to the second derivative."""
    inside = slice(*np.searchsorted(spectrum.x, x[[0, -1]]))
    residuals = spectrum.y[inside] - np.interp(spectrum.x[inside], x, smooth)
    if len(residuals) < 8:
        return np.inf
    scatter = max(float(np.sqrt(np.mean(residuals**2))), 1e-9 * float(np.abs(smooth).max()))
    return scatter * np.sqrt(len(x) / len(residuals)) * _noise_gain()


@lru_cache
def _noise_gain() -> float:
    both = np.convolve(savgol_coeffs(_POINTS, _ORDER), savgol_coeffs(_POINTS, _ORDER, deriv=2))
    return float(np.linalg.norm(both))
