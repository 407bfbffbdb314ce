"""Which channel the vibronic featurizers read, and how much of its axis."""

from collections.abc import Sequence

import pandas as pd

from insplearn import InputError, Spectrum
from insplearn.data import RATIOS
from insplearn.features import channels_in, spectra_in
from insplearn.grid import Grid
from insplearn.runtime import choose, listing

UNDOPED, DOPED = "postanneal", "postdope"


def named_channel(X: pd.DataFrame, name: str | None, preset: str) -> str | None:
    """The channel of that name, which must exist, or else the preset's if it does."""
    channels = channels_in(X)
    if name is not None:
        return choose(name, channels, "channel")
    return next((channel for channel in channels if channel.casefold() == preset), None)


def undoped_channel(X: pd.DataFrame, name: str | None, doped: str | None) -> str | None:
    """Where no channel has the preset's name, the only one that is not the doped film's."""
    others = [channel for channel in channels_in(X) if channel != doped]
    channel = named_channel(X, name, UNDOPED)
    if channel is None and len(others) > 1:
        raise InputError(
            f"Any of {listing(others)} could be the undoped film. "
            "Pick one with --channels, or name it in the recipe."
        )
    return channel or next(iter(others), None)


def measured(X: pd.DataFrame, channel: str) -> list[Spectrum]:
    """The channel's spectra, with stated transmittance as absorbance."""
    spectra = spectra_in(X, channel)
    for sample, spectrum in zip(X.index, spectra, strict=True):
        if not isinstance(spectrum, Spectrum):
            raise InputError(f'Sample "{sample}" has no {channel} spectrum. Leave it out.')
    return [s.to_absorbance() if s.quantity in RATIOS else s for s in spectra]


def shared_range_ev(spectra: Sequence[Spectrum]) -> tuple[float, float]:
    """The energies that all the spectra cover, less the margin that `Grid` leaves."""
    grid = Grid.shared_by(spectra, x_unit=spectra[0].x_unit)
    low, high = Spectrum(grid.x[[0, -1]], grid.x[:2], grid.x_unit, name=spectra[0].name).to("eV").x
    return float(low), float(high)
