"""Density-fitting integrals (μν|P), for only those pairs of basis functions that overlap."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from insplearn.data import Array
from insplearn_sim.jobs.resources import free_memory_bytes
from insplearn_sim.quantum.dft.hermite import fill_integrals, fitting_sets, shell_arrays, tables

__all__ = ["FittedPairs", "PairIntegrals", "metric_factor"]

_SMALLEST_OVERLAP = 1e-5
_WORKING_BYTES = 2**28
_ROWS_AT_ONCE = 2048


class PairIntegrals:
    """The integrals of 1/r, or with `omega` of erf(ωr)/r, an atom at a time.

    The fitting functions are uncontracted s, sp or spd sets, and come in the order `functions`.
    """

    def __init__(self, mol: Any, auxiliary: Any, omega: float = 0) -> None:
        self._mol, self._auxiliary, self._omega = mol, auxiliary, omega
        self._shells, self._sets = shell_arrays(mol), fitting_sets(auxiliary)
        self.functions = self._sets.functions
        shell_of = np.repeat(np.arange(mol.nbas), np.diff(mol.ao_loc))
        close_shells = mol.get_overlap_cond() < -np.log(_SMALLEST_OVERLAP)
        self.close = close_shells[np.ix_(shell_of, shell_of)]

    def core_hamiltonian(self) -> Array:
        """A pair that feels no electrons must feel no nuclei, or its error would be far larger."""
        mol = self._mol
        return mol.intor_symmetric("int1e_kin") + self.close * mol.intor_symmetric("int1e_nuc")

    def metric(self) -> Array:
        with self._auxiliary.with_range_coulomb(self._omega):
            return self._auxiliary.intor("int2c2e", hermi=1)[np.ix_(self.functions, self.functions)]

    def by_atom(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], Array]]:
        """An atom's functions μ, their partners ν, and (μν|P), which is zero where ν > μ.

        The next atom's integrals overwrite the last one's.
        """
        starts, columns = self._shells.first_function[:-1], len(self.functions)
        lower = np.tril(self.close)
        atoms = [np.arange(first, end) for first, end in self._mol.aoslice_by_atom()[:, 2:]]
        partners_of = [np.flatnonzero(lower[own].any(axis=0)) for own in atoms]
        space = np.empty(columns * max(map(len, atoms)) * max(map(len, partners_of)))
        for own, partners in zip(atoms, partners_of, strict=True):
            shells = np.flatnonzero(np.isin(starts, own))
            rows, seconds = np.nonzero(lower[np.ix_(starts[shells], starts)])
            places = starts[shells[rows]] - own[0], np.searchsorted(partners, starts[seconds])
            block = space[: len(own) * len(partners) * columns].reshape(len(own), -1, columns)
            pairs = np.column_stack([shells[rows], seconds, *places])
            blur = self._omega**-2 if self._omega else 0.0
            fill_integrals(block, pairs, self._shells, self._sets, tables(), blur)
            block[~lower[np.ix_(own, partners)]] = 0
            yield own, partners, block


def metric_factor(metric: Array) -> Array:
    """W with WᵀW = metric⁻¹, lower triangular. A slight shift keeps redundant functions tame."""
    lower = np.linalg.cholesky(metric + 1e-9 * np.diag(np.diag(metric)))
    return lapack.dtrtri(lower, lower=True)[0]


class FittedPairs:
    """B with (μν|λσ) ≈ Σ_P B[μν, P] B[λσ, P], in single precision, for μ ≥ ν.

    The fitting functions marked in `coarse` are orthogonalised first, so the first `coarse_count`
    columns of B are a fit by those alone. B goes to a temporary file if memory is short.
    """

    def __init__(self, integrals: PairIntegrals, coarse: NDArray[np.bool_]) -> None:
        order = np.argsort(~coarse[integrals.functions], kind="stable")
        self.coarse_count = int(coarse.sum())
        factor = metric_factor(integrals.metric()[np.ix_(order, order)])
        self._pairs = np.nonzero(np.tril(integrals.close))
        self._rows = _allocate(len(self._pairs[0]), len(factor))
        filled = 0
        for own, partners, block in integrals.by_atom():
            kept = block[integrals.close[np.ix_(own, partners)] & (partners <= own[:, None])]
            fitted = blas.dtrmm(1, factor, kept.take(order, 1).T, lower=True, overwrite_b=True).T
            self._rows[filled : filled + len(fitted)] = fitted
            filled += len(fitted)
        row_of = np.zeros(integrals.close.shape, dtype=np.intp)
        row_of[self._pairs] = row_of.T[self._pairs] = np.arange(filled)
        self._partners = [np.flatnonzero(close) for close in integrals.close]
        self._rows_of = [row_of[mu, nu] for mu, nu in enumerate(self._partners)]

    def coulomb(self, density: Array) -> Array:
        weights = (density[self._pairs] * (2 - np.equal(*self._pairs))).astype(np.float32)
        fitted = np.zeros(self._rows.shape[1])
        for start in range(0, len(weights), _ROWS_AT_ONCE):
            span = slice(start, start + _ROWS_AT_ONCE)
            fitted += weights[span] @ self._rows[span]
        matrix = np.zeros_like(density)
        matrix[self._pairs] = matrix.T[self._pairs] = self._rows @ fitted.astype(np.float32)
        return matrix

    def exchange(self, orbitals: Array, *, coarse: bool) -> Array:
        """For the density `orbitals @ orbitals.T`, the coarse fit of K, or else the rest of K."""
        size, count = orbitals.shape
        single = np.ascontiguousarray(orbitals, dtype=np.float32)
        single[np.abs(single) < 1e-9] = 0  # Their products would be slow, denormal numbers.
        matrix = np.zeros((size, size))
        part = self._rows[:, : self.coarse_count] if coarse else self._rows[:, self.coarse_count :]
        passes = 1 + 4 * size * count * part.shape[1] // _WORKING_BYTES
        space = np.empty(size * count * (part.shape[1] // passes + 1), dtype=np.float32)
        for columns in np.array_split(part, passes, axis=1):
            flat = space[: size * count * columns.shape[1]].reshape(size, -1)
            half = flat.reshape(size, count, columns.shape[1])
            for mu, (partners, rows) in enumerate(zip(self._partners, self._rows_of, strict=True)):
                np.matmul(single[partners].T, columns[rows], out=half[mu])
            matrix += flat @ flat.T
        return matrix


def _allocate(rows: int, columns: int) -> NDArray[np.float32]:
    if 4 * rows * columns < 0.6 * free_memory_bytes():
        return np.empty((rows, columns), dtype=np.float32)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype=np.float32, mode="w+", shape=(rows, columns))
