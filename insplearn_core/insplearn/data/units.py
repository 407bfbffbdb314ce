"""The names of axis units, quantities and modalities. Importing this costs nothing."""

from typing import Literal

XUnit = Literal["nm", "eV", "cm-1", "raman-shift"]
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
# "uvvis", "nir", "raman" and "ftir" are built in; a plugin may bring another.
Modality = str

HC_EV_NM = 1239.8419843320025  # Exact in the 2019 SI.

AXIS_LABELS: dict[XUnit, str] = {
    "nm": "Wavelength (nm)",
    "eV": "Photon energy (eV)",
    "cm-1": "Wavenumber (cm⁻¹)",
    "raman-shift": "Raman shift (cm⁻¹)",
}
