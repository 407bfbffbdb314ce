"""A few elements of a dimer's Fock matrix, built once from its molecules' frozen orbitals."""

from typing import Any

import numpy as np
from scipy.linalg import blas

from insplearn.data import Array
from insplearn_sim.quantum.dft.three_centre import PairIntegrals, metric_factor
from insplearn_sim.quantum.dft.xc_grid import XcGrid
from insplearn_sim.quantum.fitting_basis import exchange_terms, fitting_functions

__all__ = ["frozen_fock"]


def frozen_fock(mol: Any, functional: str, occupied: Array, probes: Array) -> Array:
    """The Fock matrix of doubly `occupied` orbitals, between the few `probes` alone, in hartree.

    The three-centre integrals are contracted as they are made, so memory stays quadratic in size.
    """
    density = 2 * occupied @ occupied.T
    fock = probes.T @ XcGrid(mol, functional, keep=False).potential([density])[0] @ probes
    shares = exchange_terms(functional)
    for omega in sorted({0.0, *shares}):
        integrals = PairIntegrals(mol, fitting_functions(mol, omega, large=True), omega)
        coulomb, exchange = _two_electron(integrals, density, occupied, probes)
        fock -= shares.get(omega, 0) * exchange
        if not omega:
            fock += coulomb + probes.T @ integrals.core_hamiltonian() @ probes
    return fock


def _two_electron(
    integrals: PairIntegrals, density: Array, occupied: Array, probes: Array
) -> tuple[Array, Array]:
    factor = metric_factor(integrals.metric())
    size, count = probes.shape
    charges, half = np.zeros(len(factor)), np.zeros((size, count, len(factor)))
    for own, partners, block in integrals.by_atom():
        block[partners == own[:, None]] /= 2
        charges += 2 * np.tensordot(density[np.ix_(own, partners)], block)
        half[own] += probes[partners].T @ block
        # Only the probes of this atom's own molecule have any weight on it.
        present = np.flatnonzero(probes[own].any(axis=0))
        span = slice(present.min(initial=count - 1), present.max(initial=0) + 1)
        for position, partner in enumerate(partners if len(present) else ()):
            half[partner, span] += probes[own, span].T @ block[:, position]
    potential = factor.T @ (factor @ charges)
    mixed = np.tensordot(occupied, half, (0, 0)).reshape(-1, len(factor))
    mixed = blas.dtrmm(1, factor, mixed.T, lower=True, overwrite_b=True).T
    mixed = mixed.reshape(-1, count, len(factor))
    return probes.T @ (half @ potential), (mixed @ mixed.transpose(0, 2, 1)).sum(axis=0)
