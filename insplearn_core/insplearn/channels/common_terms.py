"""Settles what a channel's files leave unstated, and brings later spectra to the same terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from insplearn.channels.likeness import commonest
from insplearn.channels.unstated_terms import could_be, with_terms_stated
from insplearn.data.assumptions import Assumption, AssumptionKind
from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Spectrum
from insplearn.data.units import RATIOS, Quantity, XUnit
from insplearn.grid import Grid
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError, listing


@dataclass(frozen=True)
class Convention:
    """The unit, quantity and modality of a channel's training files."""

    x_unit: XUnit
    quantity: Quantity
    modality: str | None

    def apply(self, spectrum: Spectrum) -> Spectrum:
        """The spectrum in this unit, and as absorbance if its quantity converts to that."""
        quantity = spectrum.quantity or self.quantity
        if spectrum.quantity is None and quantity == "absorbance":
            _check_could_be_absorbance([spectrum])
        if quantity != self.quantity and not (quantity in RATIOS and self.quantity in RATIOS):
            raise InputError(
                f"{spectrum.label} holds {quantity}, but the rest of its channel holds "
                f"{self.quantity}, and neither converts to the other."
            )
        if quantity == "derivative" and spectrum.x_unit not in (None, self.x_unit):
            raise InputError(
                f"{spectrum.label} is a derivative along {spectrum.x_unit}, which does not convert "
                f"to one along {self.x_unit}. Export it in {self.x_unit}."
            )
        terms = {"x_unit": spectrum.x_unit or self.x_unit, "quantity": quantity}
        if (spectrum.x_unit, spectrum.quantity, spectrum.modality) != (
            *terms.values(),
            self.modality,
        ):
            spectrum = spectrum.replace(**terms, modality=self.modality)
        spectrum = spectrum.to(self.x_unit)
        return spectrum.to_absorbance() if quantity in RATIOS else spectrum

    def takes_as_it_is(self, spectrum: Spectrum, grid: Grid) -> bool:
        """A quick test that `apply` will succeed, and that the result covers the grid."""
        is_stated = (spectrum.x_unit, spectrum.quantity) == (self.x_unit, self.quantity)
        return is_stated and spectrum.x[0] <= grid.low and grid.high <= spectrum.x[-1]

    def assumed_of(self, spectra: Sequence[Spectrum], channel: str) -> list[Assumption]:
        """What `apply` takes for granted of these new spectra."""
        lacks: list[tuple[AssumptionKind, str, str]] = [
            ("unit", "x_unit", "unit for x"),
            ("quantity", "quantity", "quantity"),
        ]
        return [
            Assumption(
                kind,
                f'The "{channel}" files state no {what}; {getattr(self, term)} is assumed, as in '
                "training.",
                option=f"--{term.replace('_', '-')}",
            )
            for kind, term, what in lacks
            if any(getattr(spectrum, term) is None for spectrum in spectra)
        ]


def settle(spectra: Sequence[Spectrum], channel: str) -> tuple[Convention, list[Assumption]]:
    """A channel's convention, and a sentence for each thing that had to be assumed."""
    # Simulated spectra state their terms, and say nothing of how the lab's files are written.
    given = [spectrum for spectrum in spectra if not spectrum.is_simulated] or spectra
    spectra, assumptions = with_terms_stated(given, channel)
    modality = commonest(spectrum.modality for spectrum in spectra)
    x_unit, quantity = (_term(name, given, spectra) for name in ("x_unit", "quantity"))
    if x_unit is None:
        x_unit = _implied_unit(spectra[0], modality, channel)
        message = f'The "{channel}" files state no unit for x; {x_unit} is assumed.'
        assumptions.append(Assumption("unit", message, option="--x-unit"))
    modality = modality or _implied_modality(spectra, x_unit)
    if quantity is None:
        quantity = installed().modality(modality).quantity
        if quantity == "absorbance":
            _check_could_be_absorbance(spectra)
        message = f'The "{channel}" files state no quantity; {quantity} is assumed.'
        assumptions.append(Assumption("quantity", message, option="--quantity"))
    return Convention(x_unit, quantity, modality), assumptions


def assumed_terms(data: Dataset) -> list[Assumption]:
    """What `settle` assumes of each channel, in which every row has a spectrum."""
    return [each for name in data.having("channel") for each in settle([*data[name]], name)[1]]


def _term(name: str, given: Sequence[Spectrum], stated: Sequence[Spectrum]) -> Any:
    """How the files that lack this term were read, or else its commonest value."""
    lacking = [new for old, new in zip(given, stated, strict=True) if getattr(old, name) is None]
    return commonest(getattr(spectrum, name) for spectrum in lacking or stated)


def _implied_unit(spectrum: Spectrum, modality: str | None, channel: str) -> XUnit:
    low, high = spectrum.x[[0, -1]]
    if unit := installed().modality(modality).unit_for(low, high):
        return unit
    raise InputError(
        f'{spectrum.label}: the "{channel}" files do not say what x ({low:g} to {high:g}) is. '
        f"Give --x-unit, or x_unit to insplearn.load: {listing(installed().axes(), 24)}."
    )


def _implied_modality(spectra: Sequence[Spectrum], x_unit: XUnit) -> str | None:
    """That of the axis, or else the one with the innermost range that holds the spectra."""
    if own := installed().modality_on(x_unit):
        return own
    example = next((spectrum for spectrum in spectra if spectrum.x_unit == x_unit), spectra[0])
    low, high = example.x[[0, -1]]
    on_axis = [each for each in installed().components("modality") if x_unit in each.ranges]
    if not on_axis:
        return None
    fitting = [each for each in on_axis if each.covers(x_unit, low, high)]
    innermost = [
        each.name
        for each in fitting
        if all(other.covers(x_unit, *each.ranges[x_unit]) for other in fitting)
    ]
    if len(innermost) == 1:
        return innermost[0]
    names = " or ".join(each.name for each in fitting)
    cause = f"could be {names}." if fitting else "no known modality does. Check --x-unit."
    raise InputError(
        f"{example.label} runs from {low:g} to {high:g} {x_unit}, which {cause} "
        "Give --modality to say what it is."
    )


def _check_could_be_absorbance(spectra: Sequence[Spectrum]) -> None:
    impossible = [spectrum for spectrum in spectra if not could_be(spectrum, "absorbance")]
    if len(impossible) > len(spectra) / 2:
        example = impossible[0]
        others = listing(["transmittance-percent", "reflectance-percent", "intensity"])
        raise InputError(
            f"{example.label} states no quantity, and its values ({example.y.min():.4g} to "
            f"{example.y.max():.4g}) cannot be absorbance. Give --quantity: {others}."
        )
