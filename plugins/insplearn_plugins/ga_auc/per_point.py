"""The areas of Mishra et al. (arXiv:2509.21330), for replicating their figures."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.integrate import simpson
from scipy.signal import savgol_filter

from insplearn import InputError, Spectrum
from insplearn_plugins.ga_auc.areas import area_names

_ROUNDED_HC_EV_NM = 1239.8


def per_point_areas(
    spectrum: Spectrum, edges_ev: Sequence[float] = (1.3776, 1.8284, 1.9825, 2.0952, 2.7003)
) -> dict[str, float]:
    """Absolute Simpson integrals over the points inside each bin, after min-max scaling.

    Smoothing and the derivative are taken per point, so two instruments give different numbers
    for one film. The `auc` featurizer does not have that fault.
    """
    scan = spectrum.to("nm")
    energy_ev = _ROUNDED_HC_EV_NM / scan.x
    bins = [(energy_ev >= low) & (energy_ev <= high) for low, high in pairwise(edges_ev)]
    covered = energy_ev[-1] <= edges_ev[0] and energy_ev[0] >= edges_ev[-1]
    if not covered or len(scan.x) < 51 or any(inside.sum() < 2 for inside in bins):
        raise InputError(
            f"{scan.label} has {len(scan.x)} points from {energy_ev[-1]:.4g} to "
            f"{energy_ev[0]:.4g} eV, which do not fill bins from {edges_ev[0]} to {edges_ev[-1]}."
        )
    scaled = (scan.y - scan.y.min()) / (np.ptp(scan.y) or 1)
    curves = [savgol_filter(scaled, 25, 3), savgol_filter(scaled, 51, 2, deriv=2)]
    areas = [
        abs(simpson(curve[inside], x=energy_ev[inside])) for curve in curves for inside in bins
    ]
    return dict(zip(area_names(len(bins)), areas, strict=True))
