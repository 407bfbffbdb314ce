"""A molecule's GFN2-xTB Hamiltonian, in an orthogonal basis of one function per valence orbital."""

import ctypes
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf import lib
from scipy.spatial.distance import cdist

from insplearn import ComputationError, InputError
from insplearn.data import Array
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.orbitals import BOHR, HARTREE2EV, gaussian_molecule, shells_of

__all__ = ["Valence", "atom_types", "coulomb_kernel_ev", "environments", "valence_molecule"]

_ATTEMPTS: tuple[dict[str, float], ...] = (
    {"max-iter": 60},
    {"max-iter": 400, "mixer-damping": 0.1},
)
_ON_SITE_REPULSION_EV = 11.0
_POLARISATION_EXPONENT = 0.45
# Valence momenta in GFN2-xTB, by the last atomic number of a row.
_MOMENTA = {1: (0,), 9: (0, 1), 17: (0, 1, 2)}
_SUPPORTED = {1, 5, 6, 7, 8, 9, 14, 15, 16, 17}


@dataclass(frozen=True, eq=False)
class Valence:
    """Matrices are in Löwdin's basis, in PySCF's order of functions, except for `overlap`."""

    molecule: Molecule
    fock_ev: Array
    density: Array
    overlap: Array
    atom_of: NDArray[np.intp]
    momentum_of: NDArray[np.intp]
    core_charges: Array

    @classmethod
    def of(cls, molecule: Molecule) -> "Valence":
        calculator, result = _converged_xtb(molecule)
        shell_of = calculator.get("orbital-map")
        momentum_of = calculator.get("angular-momenta")[shell_of]
        atom_of = calculator.get("shell-map")[shell_of]
        order = np.arange(len(shell_of))
        p_functions = order[momentum_of == 1].reshape(-1, 3)
        order[p_functions] = p_functions[:, [2, 0, 1]]  # From y, z, x.
        overlap = result["overlap-matrix"][np.ix_(order, order)]
        values, vectors = np.linalg.eigh(overlap)
        orbitals = (vectors * np.sqrt(values)) @ vectors.T @ result["orbital-coefficients"][order]
        numbers = molecule.numbers
        return cls(
            molecule,
            # tblite's own "hamiltonian-matrix" lacks the self-consistent terms.
            (orbitals * result["orbital-energies"] * HARTREE2EV) @ orbitals.T,
            (orbitals * result["orbital-occupations"]) @ orbitals.T,
            overlap,
            atom_of,
            momentum_of,
            numbers - 2.0 * (numbers > 2) - 8 * (numbers > 10),
        )

    @property
    def occupied(self) -> int:
        return round(self.core_charges.sum() - self.molecule.charge) // 2

    def charges(self, density: Array) -> Array:
        return self.core_charges - np.bincount(self.atom_of, np.diag(density))


@cache
def _offer_openblas() -> None:
    """tblite's Linux wheel bundles an unoptimised BLAS, but takes one that was loaded before it."""
    for library in Path(lib.__file__).parent.glob("libopenblas*.so"):
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def _converged_xtb(molecule: Molecule) -> tuple[Any, Any]:
    _offer_openblas()
    from tblite.exceptions import TBLiteRuntimeError
    from tblite.interface import Calculator

    for options in _ATTEMPTS:
        calculator = Calculator(
            "GFN2-xTB", molecule.numbers, molecule.positions / BOHR, molecule.charge, uhf=0
        )
        for name, value in {"verbosity": 0, "save-integrals": 1, "accuracy": 30, **options}.items():
            calculator.set(name, value)
        try:
            return calculator, calculator.singlepoint()
        except TBLiteRuntimeError as error:
            cause = error
    raise ComputationError(f"GFN2-xTB did not converge, even with heavy damping: {cause}")


def valence_molecule(molecule: Molecule) -> Any:
    """Free-atom valence orbitals in PySCF, one for each function of GFN2-xTB."""
    pairs = set(zip(molecule.symbols, molecule.numbers.tolist(), strict=True))
    return gaussian_molecule(molecule, {symbol: _valence_shells(symbol, z) for symbol, z in pairs})


@cache
def _valence_shells(symbol: str, number: int) -> list[Any]:
    if number not in _SUPPORTED:
        raise InputError(f"The fast level cannot be calibrated for {symbol}. Use the dft level.")
    outermost = {
        momentum: [momentum, *([row[0], row[-1]] for row in rows)]
        for momentum, *rows in shells_of("minao", symbol)
    }
    outermost.setdefault(2, [2, [_POLARISATION_EXPONENT, 1.0]])
    momenta = next(momenta for last, momenta in _MOMENTA.items() if number <= last)
    return [outermost[momentum] for momentum in momenta]


def atom_types(molecule: Molecule) -> list[str]:
    """Each atom's element and, unless it is hydrogen, its neighbours': "C(CCS)"."""
    symbols = np.array(molecule.symbols)
    return [
        "H" if symbol == "H" else f"{symbol}({''.join(sorted(symbols[bonded]))})"
        for symbol, bonded in zip(symbols, molecule.bonds(), strict=True)
    ]


def environments(molecule: Molecule) -> set[str]:
    """Each atom's type with its neighbours' types, which tells one chemistry from another."""
    types, bonds = np.array(atom_types(molecule)), molecule.bonds().astype(float)
    five_rings = np.diag(np.linalg.matrix_power(bonds, 5)) > 0
    return {
        f"{kind}{' in a five-ring' * int(in_ring)} beside {', '.join(sorted(types[row > 0]))}"
        for kind, row, in_ring in zip(types, bonds, five_rings, strict=True)
    }


def coulomb_kernel_ev(positions: Array) -> Array:
    """Ohno's repulsion between unit charges on atoms."""
    point_charge = HARTREE2EV * BOHR
    reach = point_charge / _ON_SITE_REPULSION_EV
    return point_charge / np.sqrt(cdist(positions, positions, "sqeuclidean") + reach**2)
