"""Sticks to a continuous spectrum."""

from typing import Literal

import numpy as np

from insplearn.spectrum import Array, Sticks

__all__ = ["LineShape", "broaden"]

LineShape = Literal["lorentzian", "gaussian"]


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
