"""Spectra as points, so that the distance between two of them says how unlike they are."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from insplearn.data.spectrum import Array, Spectrum
from insplearn.data.units import RATIOS, XUnit
from insplearn.grid import Grid

_POINTS = 128
_WEAK_SHARE = 0.3


def commonest(values: Iterable[Any]) -> Any:
    """The commonest value other than `None`, if there is one."""
    stated = Counter(value for value in values if value is not None)
    return stated.most_common(1)[0][0] if stated else None


def on_one_axis(spectra: Sequence[Spectrum]) -> list[Spectrum]:
    """In their commonest unit. Any unit will do for comparing spectra that state none."""
    unit: XUnit = commonest(spectrum.x_unit for spectrum in spectra) or "nm"
    return [s.to(unit) if s.x_unit else s.replace(x_unit=unit) for s in spectra]


def heights(spectra: Sequence[Spectrum]) -> Array:
    """One row a spectrum, over the range that they share, as absorbance where it converts."""
    alike = [s.to_absorbance() if s.quantity in RATIOS else s for s in on_one_axis(spectra)]
    return Grid.shared_by(alike, max_size=_POINTS).sample(alike)


def shapes(rows: Array) -> Array:
    """Slopes of one size, which show no offset, tilt or gain. A blank's noise stays small."""
    slopes = np.gradient(rows, axis=1)
    slopes -= slopes.mean(axis=1, keepdims=True)
    sizes = slopes.std(axis=1, keepdims=True)
    return slopes / np.maximum(sizes, _WEAK_SHARE * np.median(sizes) or 1)
