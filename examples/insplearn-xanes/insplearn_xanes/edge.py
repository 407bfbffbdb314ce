"""A featurizer that is only a function."""

import numpy as np

from insplearn import Spectrum


def edge_features(spectrum: Spectrum, flank_share: float = 0.1) -> dict[str, float]:
    """The edge, where absorption first reaches half its step, and the white line's height."""
    energy_ev, absorption = spectrum.to("eV").x, spectrum.to("eV").y
    flank = max(1, int(flank_share * len(energy_ev)))
    before, after = absorption[:flank].mean(), absorption[-flank:].mean()
    if after <= before:
        return {"edge_ev": np.nan, "white_line": np.nan}
    normalised = (absorption - before) / (after - before)
    edge_ev = np.interp(0.5, np.maximum.accumulate(normalised), energy_ev)
    return {"edge_ev": float(edge_ev), "white_line": float(normalised.max())}
