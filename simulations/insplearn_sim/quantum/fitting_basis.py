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
    chosen = np.zeros(auxiliary.nbas, dtype=bool)
    for atom in range(auxiliary.natm):
        shells = sorted(auxiliary.atom_shell_ids(atom), key=lambda s: auxiliary.bas_exp(s).item())
        s, p = ([i for i in shells if auxiliary.bas_angular(i) == momentum] for momentum in (0, 1))
        chosen[s[:1] if auxiliary.atom_charge(atom) == 1 else s[:2] + p[1:2]] = True
    return np.repeat(chosen, np.diff(auxiliary.ao_loc))


def _multipoles(symbol: str) -> list[Any]:
    return [[momentum, [0.6, 1.0]] for momentum in range(1 if symbol == "H" else 3)]
