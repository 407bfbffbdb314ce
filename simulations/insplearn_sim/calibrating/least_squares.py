"""Least-squares problems that tie the fast level's terms to the dft level's results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf import gto
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from insplearn.data import Array
from insplearn_sim.quantum.coupling import FRONTIER_DEPTH
from insplearn_sim.quantum.fast.terms import Hamiltonian, Term, expansion_terms
from insplearn_sim.quantum.fast.valence import Valence, valence_molecule
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.orbitals import BOHR, Orbitals, gaussian_molecule, inverse_root

__all__ = ["Equations", "Example", "solve_equations", "transfer_equations"]

# Orbitals count for less the further they lie from the HOMO and the LUMO.
_HAMILTONIAN_WIDTH_EV, _EXPANSION_WIDTH_EV = 1.0, 0.3
_EXPANDED_ORBITALS = 12
_DEEPEST_EV = 4.0
_SMALLEST_GAP_EV = 0.4
_TYPICAL_FAR_GAP_EV = 4.0
_LEAST_VALENCE_SHARE = 0.85
_CONTACT_ANGSTROM = {"H": 2.6, "other": 3.3}
_PROBE_EXPONENT = 0.25
_BULK_WEIGHT = 0.02
_COUPLING_SCALE_EV = 0.005


@dataclass(frozen=True, eq=False)
class Equations:
    """Normal equations for named weights. Those of several molecules simply add up."""

    names: list[str]
    gram: Array
    moments: Array


def solve_equations(parts: Sequence[Equations], ridge: float) -> dict[str, float]:
    """The weights that best satisfy all the parts, by ridge regression."""
    names = sorted({name for part in parts for name in part.names})
    gram, moments = ridge * np.eye(len(names)), np.zeros(len(names))
    for part in parts:
        places = np.searchsorted(names, part.names)
        gram[np.ix_(places, places)] += part.gram
        moments[places] += part.moments
    return dict(zip(names, cho_solve(cho_factor(gram), moments).tolist(), strict=True))


class _Design:
    """The effect of each weight on a matrix's product with a vector."""

    def __init__(self, terms: Sequence[Term], height: int) -> None:
        self.names = sorted({t.names[used] for t in terms for used in np.unique(t.classes)})
        weights = np.concatenate([np.searchsorted(self.names, t.names)[t.classes] for t in terms])
        self._places = np.concatenate([t.rows for t in terms]) * len(self.names) + weights
        self._columns = np.concatenate([t.columns for t in terms])
        self._values = np.concatenate([t.values for t in terms])
        self._shape = height, len(self.names)

    def times(self, vector: Array) -> Array:
        products = self._values * vector[self._columns]
        sums = np.bincount(self._places, products, np.prod(self._shape))
        return sums.astype(float, copy=False).reshape(self._shape)

    def equations(self, blocks: Iterable[tuple[Array, Array]]) -> Equations:
        gram, moments = np.zeros((len(self.names),) * 2), np.zeros(len(self.names))
        for design, target in blocks:
            gram += design.T @ design
            moments += target @ design
        return Equations(self.names, gram, moments)


class Example:
    """One molecule with its dft orbitals, which are projected onto the valence basis."""

    def __init__(self, molecule: Molecule, dft: Orbitals, basis: str) -> None:
        minimal, full = valence_molecule(molecule), gaussian_molecule(molecule, basis)
        valence = Valence.of(molecule)
        self.hamiltonian = Hamiltonian(valence)
        root = inverse_root(minimal.intor_symmetric("int1e_ovlp"))
        projected = root @ gto.intor_cross("int1e_ovlp", minimal, full) @ dft.coefficients
        shares = (projected**2).sum(axis=0)
        homo_ev, lumo_ev = dft.levels_ev[dft.occupied - 1 : dft.occupied + 1]
        depths = np.maximum(homo_ev - dft.levels_ev, dft.levels_ev - lumo_ev)
        used = (depths < _DEEPEST_EV) & (shares > _LEAST_VALENCE_SHARE)
        self._lowdin = projected[:, used] / np.sqrt(shares[used])
        self._levels_ev, self._depths_ev = dft.levels_ev[used], depths[used]

        design = _Design(expansion_terms(valence, minimal, full), full.nao)
        metric = _contact_metric(molecule, full)
        sources, targets = (root @ self._lowdin).T, dft.coefficients[:, used].T
        weights = 1 / (1 + self._depths_ev / _EXPANSION_WIDTH_EV)
        self.expansion_equations = design.equations(
            (weights[i] * (metric @ design.times(sources[i])), weights[i] * (metric @ targets[i]))
            for i in np.argsort(-weights)[:_EXPANDED_ORBITALS]
        )

    def hamiltonian_equations(self, stages: Sequence[Mapping[str, float]]) -> Equations:
        """For the next stage: (F − ε) c should vanish for every dft orbital c.

        Each part of it is weighed by how far it would turn c, in first-order perturbation theory.
        """
        fock_ev, lowdin, levels = self.hamiltonian.valence.fock_ev, self._lowdin, self._levels_ev
        design = _Design(self.hamiltonian.terms(stages), len(fock_ev))

        def residual(index: int) -> tuple[Array, Array]:
            orbital, level = lowdin[:, index], levels[index]
            both = np.column_stack([design.times(orbital), level * orbital - fock_ev @ orbital])
            near = (lowdin / np.hypot(levels - level, _SMALLEST_GAP_EV)).T @ both
            both = np.vstack([near, both / _TYPICAL_FAR_GAP_EV])
            both /= 1 + self._depths_ev[index] / _HAMILTONIAN_WIDTH_EV
            return both[:, :-1], both[:, -1]

        return design.equations(map(residual, range(len(levels))))


def _contact_metric(molecule: Molecule, full: Any) -> Array:
    """Weighs an orbital's error mostly where a neighbour's atoms could be: in its tails."""
    radii = np.where(molecule.numbers == 1, *_CONTACT_ANGSTROM.values())
    directions = np.random.default_rng(0).normal(size=(len(radii), 60, 3))
    directions *= radii[:, None, None] / np.linalg.norm(directions, axis=2, keepdims=True)
    points = (molecule.positions[:, None] + directions).reshape(-1, 3)
    points = points[(cdist(points, molecule.positions) > 0.97 * radii).all(axis=1)]
    probes = gto.fakemol_for_charges(points / BOHR, _PROBE_EXPONENT)
    seen = gto.intor_cross("int1e_ovlp", probes, full)
    overlap = full.intor_symmetric("int1e_ovlp")
    metric = seen.T @ seen
    return np.linalg.cholesky(
        metric * (len(overlap) / np.trace(metric) / 10) + _BULK_WEIGHT * overlap
    ).T


def transfer_equations(
    terms: Sequence[Term], first: Orbitals, second: Orbitals, transfer_ev: Array
) -> Equations:
    """From HOMO−2 to LUMO+1. Errors count in proportion to the dimer's typical coupling."""
    near = slice(FRONTIER_DEPTH + 2)
    design = _Design(terms, len(first.coefficients))
    targets = transfer_ev[near, near].T
    weight = 1 / np.hypot(np.sqrt(np.mean(targets**2)), _COUPLING_SCALE_EV)
    return design.equations(
        (weight * first.frontier[:, near].T @ design.times(orbital), weight * target)
        for orbital, target in zip(second.frontier[:, near].T, targets, strict=True)
    )
