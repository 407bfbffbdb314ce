"""Self-consistent orbitals for a mean field whose costly part is rebuilt only now and then."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from insplearn.data import Array

__all__ = ["Field", "iterate"]

_HISTORY = 12
# The remainder is rebuilt once the gradient has fallen below each of these many tolerances.
_REBUILD_AT = (100, 8)


class Field(Protocol):
    """Two parts of the Fock matrix of densities C Cᵀ: one for a closed shell, or one a spin."""

    overlap: Array

    def quick_part(self, spins: Sequence[Array]) -> Array: ...

    def remainder(self, spins: Sequence[Array]) -> Array: ...


def iterate(
    field: Field,
    start: Sequence[Array],
    electrons: Sequence[int],
    tolerance: float,
    *,
    cycles: int,
    shift: float = 0,
) -> tuple[Array, Array] | None:
    """Each spin's levels (hartree) and orbitals by Pulay's DIIS, or None if they do not settle.

    `tolerance` bounds the largest element of the orbital gradient. `shift` raises the empty
    levels while iterating, which stops charge from sloshing across a small gap.
    """
    values, vectors = np.linalg.eigh(field.overlap)
    basis = vectors[:, values > 1e-7] / np.sqrt(values[values > 1e-7])
    remainder = basis.T @ field.remainder(start) @ basis
    fock = basis.T @ field.quick_part(start) @ basis + remainder
    rebuild_at = [multiple * tolerance for multiple in _REBUILD_AT]
    past: deque[tuple[Array, list[Array], Array]] = deque(maxlen=_HISTORY)
    gradient = np.inf
    for _ in range(cycles):
        vectors = np.linalg.eigh(fock)[1]
        filled = [spin[:, :count].copy() for spin, count in zip(vectors, electrons, strict=True)]
        spins = [basis @ orbitals for orbitals in filled]
        quick = basis.T @ field.quick_part(spins) @ basis
        gradient = max(
            np.abs(spin[:, count:].T @ (matrix @ spin[:, :count])).max(initial=0)
            for spin, count, matrix in zip(vectors, electrons, quick + remainder, strict=True)
        )
        if rebuild_at and gradient < rebuild_at[0]:
            rebuild_at = [limit for limit in rebuild_at if limit <= gradient]
            remainder = basis.T @ field.remainder(spins) @ basis
            for old_quick, old_filled, error in past:
                error[:] = _commutators(old_quick + remainder, old_filled)
        elif gradient < tolerance:
            levels, vectors = np.linalg.eigh(quick + remainder)
            # With a shift, the iteration can settle on a state that is not the lowest filling.
            if not all(map(_is_lowest_filling, vectors, filled)):
                return None
            return levels, basis @ vectors
        past.append((quick, filled, _commutators(quick + remainder, filled)))
        weights = _diis_weights([error for *_, error in past])
        fock = remainder + sum(w * matrix for w, (matrix, *_) in zip(weights, past, strict=True))
        if shift:
            fock -= shift * np.array([orbitals @ orbitals.T for orbitals in filled])
    return None


def _is_lowest_filling(vectors: Array, filled: Array) -> bool:
    return bool(np.sum((vectors[:, filled.shape[1] :].T @ filled) ** 2) < 0.1)


def _commutators(focks: Array, filled: Sequence[Array]) -> Array:
    products = np.array([f @ c @ c.T for f, c in zip(focks, filled, strict=True)])
    return products - products.transpose(0, 2, 1)


def _diis_weights(errors: Sequence[Array]) -> Array:
    """The weights, summing to one, of the mixture with the least error."""
    gram = np.array([[np.vdot(a, b) for a in errors] for b in errors])
    scale = 1 / np.sqrt(np.diag(gram) + 1e-30)
    weights = scale * np.linalg.solve(
        gram * np.outer(scale, scale) + 1e-9 * np.eye(len(gram)), scale
    )
    return weights / weights.sum()
