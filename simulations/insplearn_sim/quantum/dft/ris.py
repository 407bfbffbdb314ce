"""TDDFT-ris (Zhou, Della Sala and Parker, 2023): linear response with a minimal fitting basis.

The semilocal exchange-correlation kernel is left out, and each atom has one Gaussian exponent:
an s function for exchange, and s and p functions for the Coulomb term.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf import df, gto

from insplearn_sim.quantum.casida import Response
from insplearn_sim.quantum.dft.three_centre import PairIntegrals, metric_factor
from insplearn_sim.quantum.fitting_basis import exchange_terms
from insplearn_sim.quantum.orbitals import BOHR, HARTREE2EV, Orbitals

__all__ = ["active_orbitals", "ris_response"]

# Absolute radii of H to Kr in Å: Ghosh et al., J. Mol. Struct. THEOCHEM 865, 60 (2008).
_RADII = np.fromstring(
    """0.5292 0.3113 1.6283 1.0855 0.8141 0.6513 0.5428 0.4652 0.4071 0.3618 2.1650 1.6711
    1.3608 1.1477 0.9922 0.8739 0.7808 0.7056 3.2930 2.5419 2.4149 2.2998 2.1953 2.1000
    2.0124 1.9319 1.8575 1.7888 1.7250 1.6654 1.4489 1.2823 1.1450 1.0424 0.9532 0.8782""",
    sep=" ",
)
_THETA = 0.2
_LARGEST_GAP_EV = 30.0


def active_orbitals(orbitals: Orbitals) -> tuple[slice, slice]:
    """The occupied and the empty orbitals that low excitations involve."""
    levels, occupied = orbitals.levels_ev, orbitals.occupied
    first = np.searchsorted(levels, levels[occupied] - _LARGEST_GAP_EV)
    end = np.searchsorted(levels, levels[occupied - 1] + _LARGEST_GAP_EV)
    return slice(min(first, occupied - 1), occupied), slice(occupied, max(end, occupied + 1))


def ris_response(mol: Any, orbitals: Orbitals, functional: str) -> Response:
    holes, particles = active_orbitals(orbitals)
    filled, empty = orbitals.coefficients[:, holes], orbitals.coefficients[:, particles]
    gaps = (orbitals.levels_ev[particles] - orbitals.levels_ev[holes, None]) / HARTREE2EV
    dipoles = filled.T @ mol.intor_symmetric("int1e_r") @ empty
    filled, empty = filled.astype(np.float32), empty.astype(np.float32)
    transformed = [filled.T @ matrix @ empty for matrix in _fitted(mol, {0.0: 1.0}, 1)]
    coulomb = np.array(transformed, dtype=np.float32)
    shares = exchange_terms(functional)
    fits, (occupied, virtual) = mol.natm if shares else 0, gaps.shape
    mixed = np.empty((occupied, fits, virtual), dtype=np.float32)
    among_holes = np.empty((occupied, occupied, fits), dtype=np.float32)
    among_particles = np.empty((virtual, fits, virtual), dtype=np.float32)
    for fit, matrix in enumerate(_fitted(mol, shares, 0) if shares else ()):
        half = filled.T @ matrix
        mixed[:, fit], among_holes[:, :, fit] = half @ empty, half @ filled
        among_particles[:, fit] = empty.T @ matrix @ empty
    return Response(gaps, dipoles, coulomb, mixed, among_holes, among_particles, mol.nelectron)


def _fitted(
    mol: Any, shares: dict[float, float], highest_momentum: int
) -> Iterator[NDArray[np.float32]]:
    """B[P] for each P in turn, for a sum of Coulomb operators fitted in its own metric."""
    shells = {
        symbol: [
            [momentum, [_THETA / (_RADII[gto.charge(symbol) - 1] / BOHR) ** 2, 1.0]]
            for momentum in range(1 if symbol == "H" else highest_momentum + 1)
        ]
        for symbol in set(mol.elements)
    }
    auxiliary = df.make_auxmol(mol, shells)
    terms = [(share, PairIntegrals(mol, auxiliary, omega)) for omega, share in shares.items()]
    factor = metric_factor(np.sum([share * part.metric() for share, part in terms], axis=0))
    lower = np.tril(terms[0][1].close)
    packed = np.zeros((auxiliary.nao, lower.sum()), dtype=np.float32)
    for share, integrals in terms:
        start = 0
        for own, partners, block in integrals.by_atom():
            kept = block[lower[np.ix_(own, partners)]]
            packed[:, start : start + len(kept)] += share * factor @ kept.T
            start += len(kept)
    pairs, matrix = np.nonzero(lower), np.zeros(lower.shape, dtype=np.float32)
    for values in packed:
        matrix[pairs] = matrix.T[pairs] = values
        yield matrix
