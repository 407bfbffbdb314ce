"""The matrices whose weights a calibration fits. Every one turns with the molecule.

A term is a matrix of integrals whose elements are sorted into named classes, by the types of
their two atoms and so on. Each class has one weight.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf import gto

from insplearn.data import Array
from insplearn_sim.quantum.fast.valence import Valence, atom_types, coulomb_kernel_ev
from insplearn_sim.quantum.molecules import Molecule

__all__ = ["Hamiltonian", "Term", "combine", "expansion_terms", "transfer_terms"]

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Term:
    """The non-zero elements of a matrix, each with the index of its class's name."""

    rows: Indices
    columns: Indices
    values: Array
    classes: Indices
    names: list[str]


def combine(terms: Sequence[Term], weights: Mapping[str, float], shape: tuple[int, int]) -> Array:
    matrix = np.zeros(shape)
    for term in terms:
        scales = np.array([weights.get(name, 0.0) for name in term.names])
        matrix[term.rows, term.columns] += scales[term.classes] * term.values
    return matrix


def _term(
    name: str, matrix: Array, where: Any, left: Sequence[str], right: Sequence[str] | None = None
) -> Term:
    """Class the elements `where` by their row's and column's labels. Without `right`, the matrix
    is symmetric, and so are the classes.
    """
    rows, columns = np.nonzero(where)
    values = matrix[rows, columns]
    kept = np.abs(values) > 1e-7
    elements = rows[kept], columns[kept], values[kept]
    return _classed(name, elements, left, right or left, list if right else sorted)


def _classed(
    name: str,
    elements: tuple[Indices, Indices, Array],
    left: Sequence[str],
    right: Sequence[str],
    arrange: Callable[[Any], Any],
) -> Term:
    rows, columns, values = elements
    row_labels, row_codes = np.unique(left, return_inverse=True)
    column_labels, column_codes = np.unique(right, return_inverse=True)
    pairs = product(row_labels, column_labels)
    names = [" ".join([name, *filter(None, arrange(pair))]) for pair in pairs]
    classes = row_codes[rows] * len(column_labels) + column_codes[columns]
    return Term(rows, columns, values, classes, names)


def _bonds_apart(molecule: Molecule) -> Indices:
    """0, 1 or 2 bonds between two atoms, and 3 for any more."""
    bonds = molecule.bonds().astype(float)
    return np.select([np.eye(len(bonds), dtype=bool), bonds > 0, bonds @ bonds > 0], [0, 1, 2], 3)


def _pi_projector(valence: Valence) -> Array:
    """Onto the p orbital normal to each atom's bonds, for atoms with two or three of them."""
    molecule = valence.molecule
    projector = np.zeros_like(valence.overlap)
    for atom, bonded in enumerate(molecule.bonds()):
        p = np.flatnonzero((valence.atom_of == atom) & (valence.momentum_of == 1))
        if len(p) and bonded.sum() in (2, 3):
            arms = molecule.positions[bonded] - molecule.positions[atom]
            normal = np.linalg.svd(arms / np.linalg.norm(arms, axis=1, keepdims=True))[2][2]
            projector[np.ix_(p, p)] = np.outer(normal, normal)
    return projector


def _labels(atoms: Sequence[str], atom_of: Indices, momentum_of: Indices) -> list[str]:
    return [f"{atoms[a]}:{'spd'[m]}" for a, m in zip(atom_of, momentum_of, strict=True)]


class Hamiltonian:
    """Corrections to a molecule's xTB Fock matrix, in eV.

    They are applied in stages. Each stage adds terms in the density that the last one gave, which
    brings the charges towards self-consistency without an iteration that could diverge.
    """

    def __init__(self, valence: Valence) -> None:
        self.valence = valence
        molecule, atom_of = valence.molecule, valence.atom_of
        self._atoms_apart = _bonds_apart(molecule)
        self._apart = apart = self._atoms_apart[np.ix_(atom_of, atom_of)]
        self._pi = pi = _pi_projector(valence)
        self._by_element = by_element = _labels(molecule.symbols, atom_of, valence.momentum_of)
        by_type = _labels(atom_types(molecule), atom_of, valence.momentum_of)
        fock, overlap = valence.fock_ev, valence.overlap
        unit, bonded_overlap = np.eye(len(atom_of)), overlap * (apart == 1)
        self._first_terms = [
            _term("offset", 10 * unit, apart == 0, [""] * len(unit)),
            _term("level", unit, apart == 0, by_type),
            _term("pi level", pi, apart == 0, by_type),
            _term("crowding", bonded_overlap @ bonded_overlap, apart == 0, by_type),
            _term("bond", fock / 5, apart == 1, by_type),
            _term("pi bond", pi @ fock @ pi / 3, apart == 1, by_type),
            _term("bond overlap", 3 * overlap, apart == 1, by_element),
            *(_term(f"fock {n}", fock, apart == n, by_element) for n in (0, 2, 3)),
            *(_term(f"overlap {n}", 10 * overlap, apart == n, by_element) for n in (2, 3)),
            *self._density_terms(valence.density, "xtb"),
        ]

    def terms(self, stages: Sequence[Mapping[str, float]]) -> list[Term]:
        """The terms of the stage that follows those with these weights."""
        terms = list(self._first_terms)
        for number, weights in enumerate(stages, start=1):
            filled = self._solve(terms, weights)[1][:, : self.valence.occupied]
            terms += self._density_terms(2 * filled @ filled.T, f"stage {number}")
        return terms

    def orbitals(self, stages: Sequence[Mapping[str, float]]) -> tuple[Array, Array]:
        """Levels in eV, and orbitals in Löwdin's basis, after the last stage."""
        return self._solve(self.terms(stages[:-1]), stages[-1])

    def _solve(self, terms: Sequence[Term], weights: Mapping[str, float]) -> tuple[Array, Array]:
        fock = self.valence.fock_ev
        return np.linalg.eigh(fock + combine(terms, weights, fock.shape))

    def _density_terms(self, density: Array, source: str) -> list[Term]:
        atom_of, apart, by_element = self.valence.atom_of, self._apart, self._by_element
        alike, own = [""] * len(atom_of), apart == 0
        kernel = coulomb_kernel_ev(self.valence.molecule.positions)
        charges = self.valence.charges(density)
        far_potential = (kernel * (self._atoms_apart == 3)) @ charges
        exchange = density * kernel[np.ix_(atom_of, atom_of)] / 10
        pi_exchange = 3 * self._pi @ exchange @ self._pi
        return [
            _term(f"{source} charge", np.diag(charges[atom_of]), own, by_element),
            _term(f"{source} potential", np.diag((kernel @ charges)[atom_of]) / 3, own, by_element),
            _term(f"{source} far potential", np.diag(far_potential[atom_of]) / 3, own, alike),
            *(_term(f"{source} exchange {n}", exchange, apart == n, by_element) for n in (0, 1)),
            *(_term(f"{source} exchange {n}", 3 * exchange, apart == n, alike) for n in (2, 3)),
            *(_term(f"{source} pi exchange {n}", pi_exchange, apart == n, alike) for n in range(4)),
        ]


def expansion_terms(valence: Valence, minimal: Any, full: Any) -> list[Term]:
    """From an orbital's coefficients in the `minimal` basis to those in the `full` one."""
    molecule, types = valence.molecule, atom_types(valence.molecule)
    functions = full.ao_labels(fmt=False)
    atom_of = np.array([atom for atom, *_ in functions])
    by_type = [f"{types[atom]}:{shell}" for atom, _, shell, _ in functions]
    by_element = [f"{symbol}:{shell}" for _, symbol, shell, _ in functions]
    source_types = _labels(types, valence.atom_of, valence.momentum_of)
    sources = _labels(molecule.symbols, valence.atom_of, valence.momentum_of)
    apart = _bonds_apart(molecule)[np.ix_(atom_of, valence.atom_of)]
    overlap = gto.intor_cross("int1e_ovlp", full, minimal)
    own = overlap * (apart == 0)
    potential = coulomb_kernel_ev(molecule.positions) @ valence.charges(valence.density)
    pi = _pi_projector(valence)
    return [
        _term("own", own, apart == 0, by_type, source_types),
        _term("own pi", own @ pi, apart == 0, by_type, source_types),
        _term("potential", own * potential[valence.atom_of] / 10, apart == 0, by_element, sources),
        _term("bond", overlap, apart == 1, by_type, source_types),
        _term("pi bond", overlap @ pi, apart == 1, by_type, source_types),
        _term(
            "polarised",
            (overlap * (apart == 1)) @ (valence.overlap - np.eye(len(pi))),
            apart == 0,
            by_element,
            sources,
        ),
        *(_term(f"overlap {n}", overlap, apart == n, by_element, sources) for n in (2, 3)),
    ]


def transfer_terms(first: Any, second: Any) -> list[Term]:
    """The transfer integral between two molecules' functions, in eV.

    Its weights are a common one, with ever finer corrections for elements and their shells.
    """
    functions = [mol.ao_labels(fmt=False) for mol in (first, second)]
    alike = [[""] * len(side) for side in functions]
    elements = [[symbol for _, symbol, _, _ in side] for side in functions]
    shells = [[f"{symbol}:{shell}" for _, symbol, shell, _ in side] for side in functions]
    classings: list[Any] = [alike, elements, shells, (shells[0], alike[1]), (alike[0], shells[1])]
    terms = []
    for name, integral in (("overlap", "int1e_ovlp"), ("kinetic", "int1e_kin")):
        matrix = gto.intor_cross(integral, first, second)
        rows, columns = np.nonzero(np.abs(matrix) > 1e-6)
        values = matrix[rows, columns]
        for scale, (left, right) in zip((10, 2, 1, 1, 1), classings, strict=True):
            terms.append(_classed(name, (rows, columns, scale * values), left, right, sorted))
    return terms
