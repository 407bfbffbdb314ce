"""Gives a unit, quantity or scale to the files that lack one, by their likeness to the others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from insplearn.channels.likeness import commonest, heights, shapes
from insplearn.data.assumptions import Assumption
from insplearn.data.folds import evenly_spaced_rows
from insplearn.data.spectrum import Spectrum, convert_axis
from insplearn.data.units import IN_PERCENT, RATIOS, XUnit
from insplearn.runtime.errors import InputError, listing

# Wide of the 6 or 10 at which instruments clip, and of a ratio's noise about 0 and 1.
_PLAUSIBLE = {
    "absorbance": (-3.0, 12.0),
    "transmittance": (-0.2, 1.2),
    "reflectance": (-0.2, 1.5),
    "transmittance-percent": (-20.0, 120.0),
    "reflectance-percent": (-20.0, 150.0),
}
_FEWEST_COMPARED, _MOST_COMPARED = 8, 200
_CLEARLY = 2.5
_FARTHEST = 3.0


def could_be(spectrum: Spectrum, quantity: str) -> bool:
    """Most points must be out of range to rule it out: a spike or a saturated edge does not."""
    lowest, highest = _PLAUSIBLE.get(quantity, (-np.inf, np.inf))
    return bool(np.mean((spectrum.y < lowest) | (spectrum.y > highest)) <= 0.5)


def with_terms_stated(
    spectra: Sequence[Spectrum], channel: str, trained: Sequence[Spectrum] = ()
) -> tuple[list[Spectrum], list[Assumption]]:
    """The spectra of one channel, where some state what others do not, and what was assumed.

    What none of them states stays unstated, unless a model was `trained` on several quantities.
    """
    channel_terms = _Channel(list(spectra), channel, trained)
    channel_terms.state_units()
    channel_terms.state_scales()
    channel_terms.state_quantities()
    return channel_terms.spectra, channel_terms.assumptions


def misread(spectra: Sequence[Spectrum]) -> dict[int, str]:
    """The positions of the few outliers that would fit the rest as another quantity, and which."""
    usual = commonest(s.quantity for s in spectra) or "absorbance"
    if len(spectra) < _FEWEST_COMPARED or usual not in RATIOS or spectra[0].is_simulated:
        return {}
    unlike = _from_median(shapes(heights(spectra)), len(spectra))
    others = [
        (i, quantity)
        for i in np.flatnonzero(unlike > _CLEARLY * np.quantile(unlike, 0.7)).tolist()
        for quantity in ("absorbance", "transmittance", "transmittance-percent")
        if np.mean(spectra[i].y < 0) < 0.02 and could_be(spectra[i], quantity)
    ]
    if not others:
        return {}
    rows = heights([*spectra, *(spectra[i].replace(quantity=quantity) for i, quantity in others)])
    gaps, unlike = (_from_median(view, len(spectra)) for view in (rows, shapes(rows)))
    reach = 2 * _CLEARLY * np.quantile(gaps[: len(spectra)], 0.7)
    return {
        i: quantity
        for at, (i, quantity) in enumerate(others, len(spectra))
        if gaps[at] < reach and _CLEARLY * unlike[at] < unlike[i]
    }


def _from_median(rows: np.ndarray, of_first: int) -> np.ndarray:
    return np.linalg.norm(rows - np.median(rows[:of_first], axis=0), axis=1)


class _Channel:
    def __init__(self, spectra: list[Spectrum], name: str, trained: Sequence[Spectrum]) -> None:
        self.spectra, self.name, self.trained = spectra, name, trained
        self.assumptions: list[Assumption] = []

    def state_units(self) -> None:
        unit = commonest(s.x_unit for s in self.spectra)
        unstated = [i for i, s in enumerate(self.spectra) if s.x_unit is None]
        if unit is None or not unstated:
            return
        stated = next(s for s in self.spectra if s.x_unit == unit)
        ends = np.median([self.spectra[i].x[[0, -1]] for i in unstated], axis=0)
        units: list[XUnit] = [unit, "nm", "eV", "cm-1"]
        if not (fitting := [each for each in units if _overlaps(ends, each, stated)]):
            raise InputError(
                f"{self.spectra[unstated[0]].label} states no unit for x ({ends[0]:g} to "
                f"{ends[1]:g}), and in none does it cover the range of {stated.label}. "
                "Give --x-unit, or name their channels with --pattern."
            )
        self._state(unstated, "no unit for x", "x_unit", fitting[0])

    def state_scales(self) -> None:
        """A transmittance under 2 is a fraction, or the percentage of a dark sample."""
        for fraction, percent in IN_PERCENT.items():
            dark = [i for i, s in enumerate(self.spectra) if _has_open_scale(s, fraction)]
            if not dark:
                continue
            doubtful = [self.spectra[i] for i in dark]
            others = [s for s in self.spectra if not _has_open_scale(s, fraction)]
            sure = [s for s in [*others, *self.trained] if s.quantity in RATIOS]
            # Files that are headed alike have one scale, unless that sets them far apart.
            is_percent = any(_has_open_scale(s, percent) for s in sure)
            if not all(could_be(s, fraction) for s in doubtful):
                is_percent = True
            elif sure:
                usual, other = (percent, fraction) if is_percent else (fraction, percent)
                gaps = {q: _gap(doubtful, q, sure) for q in (usual, other)}
                is_percent ^= gaps[usual] > _CLEARLY * max(gaps[other], _spacing(sure))
            if is_percent:
                self._state(dark, f"no scale for their {fraction}", "quantity", percent)

    def state_quantities(self) -> None:
        unstated = [i for i, s in enumerate(self.spectra) if s.quantity is None]
        if not unstated:
            return
        stated = [s for s in self.spectra if s.quantity]
        sure = stated + [s for s in self.trained if s.quantity and not s.is_simulated]
        readings = {s.quantity for s in sure}
        if not stated and len(readings) < 2:
            return
        first = self.spectra[unstated[len(unstated) // 2]]
        if not (
            sure := [
                s for s in sure if _overlaps(first.x[[0, -1]], first.x_unit or s.x_unit or "nm", s)
            ]
        ):
            return
        usual = commonest(s.quantity for s in sure)
        if usual in RATIOS:
            sure = [s for s in sure if s.quantity in RATIOS]
            readings = (readings & set(RATIOS)) | {"absorbance", "transmittance-percent"}
            readings |= set() if "reflectance" in readings else {"transmittance"}
            readings -= {"transmittance-percent"} if "reflectance-percent" in readings else set()
        else:
            sure, readings = [s for s in sure if s.quantity == usual], {usual}
        is_small = {
            i: usual in RATIOS and could_be(self.spectra[i], "absorbance") for i in unstated
        }
        for size in set(is_small.values()):
            alike = [i for i in unstated if is_small[i] == size]
            doubtful = [self.spectra[i] for i in alike]
            quantity = _fitting_quantity(doubtful, usual, sorted(map(str, readings)), sure)
            self._state(alike, "no quantity", "quantity", quantity)

    def _state(self, positions: list[int], lacking: str, field: str, value: str) -> None:
        files = listing((self.spectra[i].label for i in positions), 3)
        message = (
            f'{len(positions)} of the "{self.name}" files state {lacking} ({files}). They are '
            f"read as {value}, which fits the other spectra."
        )
        kind: Any = "unit" if field == "x_unit" else "quantity"
        self.assumptions.append(Assumption(kind, message, option=f"--{field.replace('_', '-')}"))
        for i in positions:
            self.spectra[i] = self.spectra[i].replace(**{field: value})


def _has_open_scale(spectrum: Spectrum, quantity: str) -> bool:
    return spectrum.quantity == quantity and bool(spectrum.metadata.get("scale_inferred"))


def _overlaps(ends: np.ndarray, unit: XUnit, stated: Spectrum) -> bool:
    with suppress(InputError):
        low, high = sorted(convert_axis(ends, unit, stated.x_unit or unit))
        shared = min(high, stated.x[-1]) - max(low, stated.x[0])
        return bool(shared > 0.5 * min(high - low, stated.x[-1] - stated.x[0]))
    return False


def _fitting_quantity(
    doubtful: list[Spectrum], usual: str, readings: list[str], sure: list[Spectrum]
) -> str:
    possible = [q for q in readings if np.mean([could_be(s, q) for s in _some(doubtful)]) > 0.5]
    gaps = {quantity: _gap(doubtful, quantity, sure) for quantity in possible}
    reach = _FARTHEST * float(heights(_some(sure)).std(axis=1).max())
    fitting = sorted((q for q in gaps if gaps[q] <= reach), key=gaps.__getitem__)
    rivals = [q for q in fitting if gaps[q] <= _CLEARLY * gaps[fitting[0]]]
    if len(rivals) == 1 or rivals[:1] == [usual]:
        return rivals[0]
    cause = (
        f"they could be {' or '.join(rivals)}"
        if rivals
        else f"they are unlike the {usual} of {sure[0].label}"
    )
    raise InputError(
        f"{listing((s.label for s in doubtful), 3)}: no quantity is stated, and {cause}. "
        "Give --quantity, which applies to the files that state none."
    )


def _gap(doubtful: list[Spectrum], quantity: str, sure: list[Spectrum]) -> float:
    """How near the two sets come, where the doubtful ones are read as this quantity."""
    read = [spectrum.replace(quantity=quantity) for spectrum in _some(doubtful)]
    rows = heights([*read, *_some(sure)])
    return float(_distances(rows[: len(read)], rows[len(read) :]).min())


def _spacing(spectra: list[Spectrum]) -> float:
    """The widest gap between a spectrum and its nearest neighbour."""
    rows = heights(_some(spectra))
    nearest = np.sort(_distances(rows, rows), axis=1)[:, min(1, len(rows) - 1)]
    return float(nearest.max())


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist  # Slow to import, and most loading never needs it.

    return cdist(rows, others) / np.sqrt(rows.shape[1])


def _some(spectra: list[Spectrum]) -> list[Spectrum]:
    return [spectra[row] for row in evenly_spaced_rows(len(spectra), _MOST_COMPARED)]
