"""The names of quantities, and the type of a unit of x. Importing this costs nothing."""

from typing import Literal

# "nm", "eV", "cm-1", or the name of an `Axis` that a plugin brings.
XUnit = str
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
# The quantities that convert to absorbance.
RATIOS: tuple[Quantity, ...] = (
    "absorbance",
    "transmittance",
    "transmittance-percent",
    "reflectance",
    "reflectance-percent",
)

HC_EV_NM = 1239.8419843320025  # Exact in the 2019 SI.
