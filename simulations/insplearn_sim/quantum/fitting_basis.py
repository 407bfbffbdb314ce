"""The small auxiliary bases of the dft level, and the exact exchange that they fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf import df, dft

from insplearn_sim.quantum.orbitals import shells_of

__all__ = ["coarse_functions", "exchange_terms", "fitting_functions"]

# The fitting sets of Godbout, Salahub, Andzelm and Wimmer (1992), whose shells share exponents.
_SMALL, _LARGE = "dgaussa1cfit", "dgaussa2cfit"


def exchange_terms(functional: str) -> dict[float, float]:
    """The share of exact exchange for each ω of erf(ωr)/r. Zero stands for the whole of 1/r."""
    omega, long_range, short_range = dft.numint.NumInt().rsh_and_hybrid_coeff(functional)
    shares = {0.0: short_range} | ({omega: long_range - short_range} if omega else {})
    return {omega: share for omega, share in shares.items() if share}


def fitting_functions(mol: Any, omega: float = 0, *, large: bool = False) -> Any:
    """For 1/r, or with `omega` for erf(ωr)/r, which sees only each atom's lowest multipoles."""
    name = _LARGE if large else _SMALL
    shells = {s: _multipoles(s) if omega else shells_of(name, s) for s in set(mol.elements)}
    return df.make_auxmol(mol, shells)


def coarse_functions(auxiliary: Any) -> NDArray[np.bool_]:
    """The few functions that carry most of a change in the valence density."""
    ranges = {0: (0.15, 1.0), 1: (0.5, 1.0)}
    chosen = []
    for shell in range(auxiliary.nbas):
        low, high = ranges.get(auxiliary.bas_angular(shell), (0, 0))
        chosen.append(low < auxiliary.bas_exp(shell).item() < high)
    return np.repeat(chosen, np.diff(auxiliary.ao_loc))


def _multipoles(symbol: str) -> list[Any]:
    return [[momentum, [0.6, 1.0]] for momentum in range(1 if symbol == "H" else 3)]
