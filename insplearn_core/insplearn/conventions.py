"""Settles what a channel's files leave unstated, and brings later spectra to the same terms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from insplearn.assumptions import Assumption
from insplearn.errors import InputError, listing
from insplearn.spectrum import Spectrum
from insplearn.units import Modality, Quantity, XUnit

__all__ = ["Convention", "settle"]

_NEAR_INFRARED_NM = 750
# Wide of the 6 or 10 at which instruments clip, and well below percentages and counts.
_ABSORBANCE_RANGE = (-3.0, 12.0)


@dataclass(frozen=True)
class Convention:
    """The unit, quantity and modality of a channel's training files."""

    x_unit: XUnit
    quantity: Quantity
    modality: Modality

    def apply(self, spectrum: Spectrum) -> Spectrum:
        """The spectrum in this unit, as absorbance unless the channel holds intensities."""
        quantity = spectrum.quantity or self.quantity
        if spectrum.quantity is None and quantity == "absorbance":
            _check_could_be_absorbance([spectrum])
        if (quantity == "intensity") != (self.quantity == "intensity"):
            raise InputError(
                f"{spectrum.label} holds {quantity}, but the rest of its channel holds "
                f"{self.quantity}, and neither converts to the other."
            )
        terms = {"x_unit": spectrum.x_unit or self.x_unit, "quantity": quantity}
        if (spectrum.x_unit, spectrum.quantity, spectrum.modality) != (
            *terms.values(),
            self.modality,
        ):
            spectrum = spectrum.replace(**terms, modality=self.modality)
        spectrum = spectrum.to(self.x_unit)
        return spectrum if quantity == "intensity" else spectrum.to_absorbance()


def settle(spectra: Sequence[Spectrum], channel: str) -> tuple[Convention, list[Assumption]]:
    """A channel's convention, and a sentence for each thing that had to be assumed."""
    notes = []
    modality = _commonest(spectrum.modality for spectrum in spectra)
    x_unit = _commonest(spectrum.x_unit for spectrum in spectra)
    if x_unit is None:
        x_unit = _implied_unit(spectra[0], modality, channel)
        notes.append(
            Assumption("unit", f'The "{channel}" files state no unit for x; {x_unit} is assumed.')
        )
    modality = modality or _implied_modality(spectra, x_unit)
    quantity = _commonest(spectrum.quantity for spectrum in spectra)
    if quantity is None:
        quantity = "intensity" if modality == "raman" else "absorbance"
        if quantity == "absorbance":
            _check_could_be_absorbance(spectra)
        notes.append(
            Assumption(
                "quantity", f'The "{channel}" files state no quantity; {quantity} is assumed.'
            )
        )
    return Convention(x_unit, quantity, modality), notes


def _commonest(values: Any) -> Any:
    stated = Counter(value for value in values if value is not None)
    return stated.most_common(1)[0][0] if stated else None


def _implied_unit(spectrum: Spectrum, modality: Modality | None, channel: str) -> XUnit:
    low, high = spectrum.x[[0, -1]]
    could_be_nm = low >= 150 and high <= 3500
    # Raman spectra are saved against nm too, but then lie beyond the laser, and span little.
    if modality == "raman" and not (low >= 400 and high <= 1200):
        return "raman-shift"
    if modality == "ftir" and high > 100:
        return "cm-1"
    if modality in ("uvvis", "nir") and (could_be_nm or (low > 0 and high <= 12)):
        return "nm" if could_be_nm else "eV"
    raise InputError(
        f'{spectrum.label}: the "{channel}" files do not say what x ({low:g} to {high:g}) is. '
        "Give --x-unit: nm, eV, cm-1 or raman-shift."
    )


def _implied_modality(spectra: Sequence[Spectrum], x_unit: XUnit) -> Modality:
    if x_unit == "raman-shift":
        return "raman"
    if x_unit == "cm-1":
        return "ftir"
    stated = next((spectrum for spectrum in spectra if spectrum.x_unit == x_unit), spectra[0])
    shortest_nm = stated.replace(x_unit=x_unit).to("nm").x[0]
    return "nir" if shortest_nm >= _NEAR_INFRARED_NM else "uvvis"


def _check_could_be_absorbance(spectra: Sequence[Spectrum]) -> None:
    lowest, highest = _ABSORBANCE_RANGE
    # Most points must be out of range: a spike or a saturated edge rules nothing out.
    impossible = [s for s in spectra if np.mean((s.y < lowest) | (s.y > highest)) > 0.5]
    if len(impossible) > len(spectra) / 2:
        example = impossible[0]
        others = listing(["transmittance-percent", "reflectance-percent", "intensity"])
        raise InputError(
            f"{example.label} states no quantity, and its values ({example.y.min():.4g} to "
            f"{example.y.max():.4g}) cannot be absorbance. Give --quantity: {others}."
        )
