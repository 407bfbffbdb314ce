"""Absorption of a weakly coupled H-aggregate (Spano's modified Franck-Condon progression)."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import factorial

from insplearn.data import Array

_LEVELS = 6
_LEVELS_COUPLED = 20


def aggregate_absorbance(
    energy_ev: Array,
    e00_ev: ArrayLike,
    bandwidth_ev: ArrayLike,
    disorder_ev: ArrayLike,
    phonon_ev: float = 0.18,
    huang_rhys: float = 1.0,
) -> Array:
    """The line shape, with one row for each set of parameters.

    A(E) = Σ_m F_m (1 − W G_m / 2 E_p)² exp(−(E − E_m)² / 2σ²), where F_m = e^−S S^m / m!,
    G_m = Σ_{n≠m} F_n / (n − m) and E_m = E_00 + m E_p + W (F_m − F_0) / 2. W is the free-exciton
    bandwidth, σ the Gaussian disorder, E_p the phonon energy and S the Huang-Rhys factor. It is
    first order in W, so holds for W below about E_p.
    """
    e00, bandwidth, disorder = (
        np.asarray(value, dtype=float)[..., None] for value in (e00_ev, bandwidth_ev, disorder_ev)
    )
    factors, couplings = progression(huang_rhys)
    heights = factors * (1 - bandwidth * couplings / (2 * phonon_ev)) ** 2
    centres = e00 + phonon_ev * np.arange(_LEVELS) + bandwidth * (factors - factors[0]) / 2
    distances = (energy_ev - centres[..., None]) / disorder[..., None]
    return np.einsum("...m,...me->...e", heights, np.exp(-(distances**2) / 2))


@lru_cache
def progression(huang_rhys: float) -> tuple[Array, Array]:
    """F_m and G_m of `aggregate_absorbance`."""
    levels = np.arange(_LEVELS_COUPLED)
    factors = np.exp(-huang_rhys) * huang_rhys**levels / factorial(levels)
    gaps = levels - levels[:_LEVELS, None]
    couplings = np.divide(factors, gaps, out=np.zeros(gaps.shape), where=gaps != 0).sum(axis=1)
    return factors[:_LEVELS], couplings
