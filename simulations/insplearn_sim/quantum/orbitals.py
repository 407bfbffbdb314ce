"""Molecules in a Gaussian basis, and orbitals that can be moved with them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from pyscf import gto
from pyscf.data.nist import BOHR, HARTREE2EV
from pyscf.symm.sph import real_sph_vec
from scipy import sparse
from scipy.linalg import block_diag

from insplearn import InputError
from insplearn.data import Array
from insplearn_sim.quantum.coupling import frontier_indices
from insplearn_sim.quantum.molecules import Molecule, rotation_onto

__all__ = [
    "BOHR",
    "HARTREE2EV",
    "Orbitals",
    "frozen_occupied",
    "gaussian_molecule",
    "inverse_root",
    "shells_of",
]


@cache
def shells_of(basis: str, symbol: str) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(gto.basis.load(basis, symbol))
    except (KeyError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f'PySCF has no basis "{basis}" for {symbol}. Check its name.') from error


def gaussian_molecule(molecule: Molecule, basis: str | Mapping[str, Any]) -> Any:
    """A PySCF molecule of the lowest spin: a singlet, or a doublet if the electrons are odd."""
    symbols = molecule.symbols
    shells = {s: shells_of(basis, s) for s in set(symbols)} if isinstance(basis, str) else basis
    return gto.M(
        atom=list(zip(symbols, molecule.positions.tolist(), strict=True)),
        basis=shells,
        charge=molecule.charge,
        spin=molecule.electrons % 2,
        verbose=0,
        parse_arg=False,
        dump_input=False,
    )


@dataclass(frozen=True, eq=False)
class Orbitals:
    """A closed-shell molecule's orbitals, as columns in rising order, the first `occupied` full."""

    coefficients: Array
    levels_ev: Array
    occupied: int

    @classmethod
    def placed(cls, record: Mapping[str, Any], molecule: Molecule, basis: str) -> Self:
        """Stored orbitals, turned to fit another copy of their molecule."""
        coefficients = np.asarray(record["coefficients"], dtype=float)
        rotation = rotation_onto(record["positions"], molecule.positions)
        if not np.allclose(rotation, np.eye(3), atol=1e-6):
            mol = gaussian_molecule(molecule, basis)
            coefficients = _basis_rotation(mol, rotation) @ coefficients
        return cls(coefficients, record["levels_ev"], record["occupied"])

    def record(self, molecule: Molecule) -> dict[str, Any]:
        return vars(self) | {"positions": molecule.positions}

    @property
    def filled(self) -> Array:
        return self.coefficients[:, : self.occupied]

    @property
    def homo(self) -> Array:
        return self.coefficients[:, self.occupied - 1 : self.occupied]

    @property
    def frontier(self) -> Array:
        return self.coefficients[:, frontier_indices(self.occupied, len(self.levels_ev))]


def _basis_rotation(mol: Any, rotation: Array) -> Any:
    """Fitted to spherical harmonics at sample directions, as Euler angles have singular points."""
    momenta = [mol.bas_angular(s) for s in range(mol.nbas) for _ in range(mol.bas_nctr(s))]
    directions = np.random.default_rng(0).normal(size=(40, 3))
    before, after = (
        real_sph_vec(points, max(momenta), reorder_p=True)
        for points in (directions, directions @ rotation)
    )
    blocks = [np.linalg.lstsq(old.T, new.T)[0] for old, new in zip(before, after, strict=True)]
    return sparse.block_diag([blocks[momentum] for momentum in momenta], format="csr")


def frozen_occupied(parts: Sequence[Orbitals], overlap: Array) -> Array:
    """Every molecule's occupied orbitals, made orthogonal to each other by Löwdin's method.

    A plain sum of densities breaks the Pauli principle, and overstates HOMO couplings.
    """
    filled = block_diag(*(part.filled for part in parts))
    return filled @ inverse_root(filled.T @ overlap @ filled)


def inverse_root(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors / np.sqrt(values)) @ vectors.T
