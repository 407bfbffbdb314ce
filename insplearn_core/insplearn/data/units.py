"""The names of quantities, and the type of a unit of x. Importing this costs nothing."""

from typing import Any, Literal

XUnit = str
""""nm", "eV", "cm-1", or the name of an `Axis` that a plugin brings."""
Quantity = Literal[
    "absorbance",
    "transmittance",
    "transmittance-percent",
    "reflectance",
    "reflectance-percent",
    "intensity",
    "kubelka-munk",
    "derivative",
    "other",  # Stated, but none of the above: molar absorptivity, absorptance, an interferogram.
]
"""What a spectrum's `y` measures."""
RATIOS: tuple[Quantity, ...] = (
    "absorbance",
    "transmittance",
    "transmittance-percent",
    "reflectance",
    "reflectance-percent",
)
"""The quantities that convert to absorbance."""
IN_PERCENT: dict[Any, Quantity] = {
    "transmittance": "transmittance-percent",
    "reflectance": "reflectance-percent",
}
"""Each fraction, and the same quantity from 0 to 100."""

HC_EV_NM = 1239.8419843320025  # Exact in the 2019 SI.
"""Planck's constant times the speed of light: eV = HC_EV_NM / nm."""
