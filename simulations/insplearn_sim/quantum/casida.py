"""Singlet excitations from Casida's full equation, with factorised integrals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyscf.data.nist import HARTREE2EV

from insplearn import ComputationError, InputError
from insplearn.data import Array, Sticks

__all__ = ["MARGIN_EV", "Excitations", "Response", "solve_window"]

# Lines this far above a window still reach into it once they are broadened.
MARGIN_EV = 0.5
_LOWEST_AUTOMATIC_TOP_EV = 1.5
# All oscillator strengths add up to the number of electrons. A band holds at least this share.
_BRIGHT_SHARE = 0.0015
_MOST_STATES = 400
_SPARE_STATES = 3
_RESIDUAL = 3e-4
_ITERATIONS = 60

Factors = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Response:
    """What the equation needs, in atomic units, for occupied orbitals i, j and empty ones a, b.

    (ia|jb) = Σ_P coulomb[P, i, a] coulomb[P, j, b]. The exchange integrals, their share included,
    factorise alike into `mixed` [i, P, a], `holes` [i, j, P] and `particles` [a, P, b].
    """

    gaps: Array
    dipoles: Array
    coulomb: Factors
    mixed: Factors
    holes: Factors
    particles: Factors
    electrons: int

    def diagonal(self) -> Array:
        """Each transition's energy if it mixed with no other, to first order."""
        attraction = np.einsum("iiP->iP", self.holes) @ np.einsum("aPa->Pa", self.particles)
        return (self.gaps - attraction).ravel()

    def apply(self, vectors: Array) -> tuple[Array, Array]:
        """(A + B) x and (A − B) x for each row x."""
        occupied, empty = self.gaps.shape
        fits = self.mixed.shape[1]
        singles = vectors.astype(np.float32)
        coulomb = self.coulomb.reshape(len(self.coulomb), -1)
        common, crossed = vectors * self.gaps.ravel(), np.zeros_like(vectors)
        holes = self.holes.reshape(occupied, occupied * fits)
        particles = self.particles.reshape(empty, fits * empty)
        mixed = self.mixed.reshape(occupied * fits, empty)
        for row, amplitudes in enumerate(singles.reshape(-1, occupied, empty)):
            common[row] -= (holes @ (amplitudes @ particles).reshape(-1, empty)).ravel()
            pairs = (mixed @ amplitudes.T).reshape(occupied, fits, occupied).transpose(0, 2, 1)
            crossed[row] = (pairs.reshape(occupied, -1) @ mixed).ravel()
        return common + 4 * (singles @ coulomb.T) @ coulomb - crossed, common + crossed


@dataclass(frozen=True, eq=False)
class Excitations:
    """The lowest states, a few more than lie below `top_ev`, with X + Y and X − Y as rows."""

    energies_ev: Array
    strengths: Array
    sums: Array
    differences: Array
    top_ev: float

    def sticks(self) -> Sticks:
        inside = self.energies_ev <= self.top_ev
        return Sticks(*(tuple(v[inside].tolist()) for v in (self.energies_ev, self.strengths)))


def solve_window(response: Response, top_ev: float | None) -> Excitations:
    """Every state up to `MARGIN_EV` above `top_ev`, or else above the first bright band.

    This is Davidson's method, in the form of Stratmann, Scuseria and Frisch (1998).
    """
    diagonal = response.diagonal()
    order, size = np.argsort(diagonal), len(diagonal)
    basis = plus = minus = corrections = np.empty((0, size))
    seeded, wanted = 0, 2 * _SPARE_STATES
    limit_ev = (top_ev or 0) + MARGIN_EV
    for _ in range(_ITERATIONS):
        # A state of another symmetry is found only if one of its transitions is a seed.
        reach = max(wanted + _SPARE_STATES, int(np.sum(diagonal * HARTREE2EV < limit_ev + 0.5)))
        if reach > _MOST_STATES:
            raise InputError(
                f"There are over {_MOST_STATES} excitations below {limit_ev:.1f} eV. "
                "Lower the top of the window."
            )
        seeds = (order[seeded:reach, None] == np.arange(size)).astype(float)
        added = _orthonormal(np.concatenate([seeds, corrections]), basis)
        seeded = max(seeded, reach)
        if len(added):
            basis, plus, minus = (
                np.concatenate(pair)
                for pair in zip((basis, plus, minus), (added, *response.apply(added)), strict=True)
            )
        energies, sums, differences = _subspace_states(basis @ plus.T, basis @ minus.T)
        moments = sums @ (basis @ response.dipoles.reshape(3, -1).T)
        strengths = 4 / 3 * energies * (moments**2).sum(axis=1)
        energies_ev = energies * HARTREE2EV
        previous_ev = limit_ev
        if top_ev is None:
            lowest = energies_ev[:seeded], strengths[:seeded]  # Higher ones are not yet states.
            limit_ev = _band_top_ev(*lowest, response.electrons) + MARGIN_EV
        wanted = min(int(np.sum(energies_ev <= limit_ev)) + _SPARE_STATES, size)
        sums, differences, energies = sums[:wanted], differences[:wanted], energies[:wanted, None]
        first = sums @ plus - energies * (differences @ basis)
        second = differences @ minus - energies * (sums @ basis)
        rough = np.linalg.norm(np.hstack([first, second]), axis=1) > _RESIDUAL
        if not rough.any() and wanted <= len(basis) and limit_ev < previous_ev + 0.1:
            found = energies_ev[:wanted], strengths[:wanted], sums @ basis, differences @ basis
            return Excitations(*found, limit_ev)
        detuning = diagonal - energies[rough]
        detuning[np.abs(detuning) < 1e-3] = 1e-3
        corrections = np.concatenate(
            [
                (first + second)[rough] / detuning,
                (first - second)[rough] / (detuning + 2 * energies[rough]),
            ]
        )
    raise ComputationError(f"The excitations did not converge in {_ITERATIONS} iterations.")


def _band_top_ev(energies_ev: Array, strengths: Array, electrons: int) -> float:
    bright = np.cumsum(strengths) >= _BRIGHT_SHARE * electrons
    return max(_LOWEST_AUTOMATIC_TOP_EV, energies_ev[bright.argmax() if bright.any() else -1])


def _subspace_states(plus: Array, minus: Array) -> tuple[Array, Array, Array]:
    """Energies, X + Y and X − Y, scaled so that (X + Y)·(X − Y) = 1."""
    values, vectors = np.linalg.eigh(minus)
    root = vectors * np.sqrt(np.abs(values))
    squares, states = np.linalg.eigh(root.T @ plus @ root)
    if min(values[0], squares[0]) <= 0:
        raise ComputationError("The ground state is unstable: an excitation energy is imaginary.")
    energies = np.sqrt(squares)
    sums = (root @ states / np.sqrt(energies)).T
    return energies, sums, sums @ plus / energies[:, None]


def _orthonormal(vectors: Array, basis: Array) -> Array:
    """Orthonormal rows that span what `vectors` add to `basis`."""
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    for _ in range(2):
        vectors = vectors - (vectors @ basis.T) @ basis
        values, mixtures = np.linalg.eigh(vectors @ vectors.T)
        vectors = (mixtures[:, values > 1e-6] / np.sqrt(values[values > 1e-6])).T @ vectors
    return vectors
