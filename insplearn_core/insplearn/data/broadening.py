"""Sticks to a continuous spectrum, and a spectrum at another resolution."""

from typing import Literal

import numpy as np

from insplearn.data.spectrum import Array, Spectrum, Sticks, convert_axis, density_factors
from insplearn.registry.discovery import installed
from insplearn.registry.modalities import PHOTON_AXES
from insplearn.runtime.errors import InputError

LineShape = Literal["lorentzian", "gaussian"]
"""The shape to which a stick is broadened."""

MAX_WIDTH_EV = 10.0


def broaden(
    sticks: Sticks, energies_ev: Array, width_ev: float, line_shape: LineShape = "lorentzian"
) -> Array:
    """Oscillator strength per eV. Each line has unit area, and `width_ev` is its full width at
    half maximum.
    """
    half_widths = (energies_ev[:, None] - np.array(sticks.energies_ev)) * (2 / width_ev)
    if line_shape == "lorentzian":
        lines = 1 / (np.pi * (1 + half_widths**2))
    else:
        lines = np.sqrt(np.log(2) / np.pi) * np.exp2(-(half_widths**2))
    return lines @ np.array(sticks.oscillator_strengths) * (2 / width_ev)


def rebroadened(spectrum: Spectrum, width_ev: float) -> Spectrum:
    """A simulated spectrum with lines of this full width, in its own line shape.

    A measured one cannot be sharpened, so is convolved with a Gaussian of that width, as by a
    wider slit.
    """
    if not 0 < width_ev <= MAX_WIDTH_EV:
        raise InputError(
            f"A broadening is above 0 and up to {MAX_WIDTH_EV:g} eV, not {width_ev:g}."
        )
    if spectrum.x_unit is None:
        raise InputError(f"{spectrum.label} does not state the unit of its axis. Give --x-unit.")
    unit = installed().axis(spectrum.x_unit).difference_in or spectrum.x_unit
    if unit not in PHOTON_AXES:
        raise InputError(
            f"{spectrum.label} lies along {unit}, where a width in eV has no meaning. "
            "Use a recipe that does not broaden."
        )
    energies_ev = convert_axis(spectrum.x, unit, "eV")
    if spectrum.sticks is None:
        is_density = spectrum.is_density and spectrum.x_unit == unit
        per_ev = density_factors(spectrum.x, unit, "eV") if is_density else 1.0
        return spectrum.replace(y=_blurred(energies_ev, spectrum.y * per_ev, width_ev) / per_ev)
    line_shape = spectrum.metadata.get("line_shape", "lorentzian")
    return spectrum.replace(
        y=broaden(spectrum.sticks, energies_ev, width_ev, line_shape),
        metadata={**spectrum.metadata, "broadening_ev": float(width_ev)},
    )


def _blurred(energies_ev: Array, values: Array, width_ev: float) -> Array:
    """Near each end, the line is cut off and scaled up again: nothing is made up beyond it."""
    from scipy.signal import fftconvolve  # Slow to import, and predicting never needs it.

    order = np.argsort(energies_ev)
    even, step = np.linspace(
        energies_ev.min(), energies_ev.max(), 4 * len(values) - 3, retstep=True
    )
    offsets = step * np.arange(1 - len(even), len(even))
    line = broaden(Sticks((0.0,), (1.0,)), offsets, width_ev, "gaussian")
    rows = np.array([np.interp(even, energies_ev[order], values[order]), np.ones(len(even))])
    blurred, weights = fftconvolve(rows, line[None], mode="same", axes=1)
    return np.interp(energies_ev, even, blurred / weights)
