"""Every bonded and non-bonded term of a chain, from GAFF 1.81 and the fitted parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from insplearn import InputError
from insplearn.runtime import listing, needs_extra
from insplearn_sim.forcefield.charges import chain_charges
from insplearn_sim.forcefield.parameters import Parameters
from insplearn_sim.materials.chains import Chain
from insplearn_sim.materials.chemistry import Chemistry

__all__ = ["Terms", "atom_types", "chain_terms", "gaff_xml"]

Indices = tuple[int, ...]
Cosine = tuple[int, float, float]  # Order n, phase in radians and k: k (1 + cos(nφ − phase)).

# GAFF's usual improper term, 1.1 kcal/mol, keeps each aromatic centre flat.
_FLAT: Cosine = (2, np.pi, 4.6024)


@dataclass(frozen=True)
class Terms:
    """One chain's force field in OpenMM's units: nm, radians, kJ/mol and e."""

    chain: Chain
    charges: NDArray[np.float64]
    lennard_jones: list[tuple[float, float]]
    bonds: dict[Indices, tuple[float, float]]
    angles: dict[Indices, tuple[float, float]]
    torsions: dict[Indices, list[Cosine]]


def gaff_xml() -> str:
    with needs_extra("sim", "GAFF"):
        return (files("openmmforcefields") / "ffxml/amber/gaff/ffxml/gaff-1.81.xml").read_text(
            encoding="utf-8"
        )


def atom_types(chemistry: Chemistry, chain: Chain) -> list[str]:
    types = [""] * len(chain)
    for smarts, name in chemistry.types:
        if (name,) not in _gaff()["Atom"]:
            raise InputError(f'{chemistry.name}: "{name}" is not a type of GAFF 1.81.')
        for match in chain.matches(smarts):
            types[match[0]] = name
    if "" in types:
        atom = chain.molecule.GetAtomWithIdx(types.index(""))
        neighbours = listing(neighbour.GetSymbol() for neighbour in atom.GetNeighbors())
        raise InputError(
            f"{chemistry.name}: no pattern types the {atom.GetSymbol()} atom that is bonded to "
            f"{neighbours}. Add one to types."
        )
    return types


def chain_terms(parameters: Parameters, chain: Chain) -> Terms:
    """The chain's terms. Any bond, angle or torsion without one is an error."""
    chemistry, types = parameters.chemistry, atom_types(parameters.chemistry, chain)
    neighbours = [[n.GetIdx() for n in atom.GetNeighbors()] for atom in chain.molecule.GetAtoms()]
    missing: set[str] = set()

    def look_up(kind: str, atoms: Indices) -> dict[str, float]:
        names = tuple(types[atom] for atom in atoms)
        generic = ("", *names[1:3], "")
        found = _gaff()[kind].get(names) or _gaff()[kind].get(generic)
        if found is None:
            missing.add("-".join(min(names, names[::-1])))
        return found or {"length": 0, "angle": 0, "k": 0}

    def harmonic(kind: str, atoms: Indices, rest: str) -> tuple[float, float]:
        found = look_up(kind, atoms)
        return found[rest], found["k"]

    bonds: dict[Indices, tuple[float, float]] = {
        pair: harmonic("Bond", pair, "length") for pair in chain.bonds
    }
    angles: dict[Indices, tuple[float, float]] = {
        (a, centre, b): harmonic("Angle", (a, centre, b), "angle")
        for centre, around in enumerate(neighbours)
        for a, b in combinations(around, 2)
    }
    torsions: dict[Indices, list[Cosine]] = {}
    if parameters.is_polymer(chain):
        torsions = _fitted_torsions(parameters, chain, neighbours)
        _take_backbone_geometry(parameters, chain, bonds, angles)
    for pair in chain.bonds:
        for atoms in _dihedrals_about(pair, neighbours):
            if atoms not in torsions:
                torsions[atoms] = _cosines(look_up("Proper", atoms))
    if missing:
        raise InputError(
            f"{chemistry.name}: GAFF has no term for {listing(sorted(missing))}. Choose other "
            "types or, for a torsion of the polymer, add a [[torsions]] scan."
        )
    for (centre,) in chain.matches("[a;X3]"):
        a, b, c = sorted(neighbours[centre], key=lambda atom: (chain.numbers[atom] == 1, atom))
        torsions[a, b, centre, c] = [_FLAT]
    sizes = {name: (atom["sigma"], atom["epsilon"]) for (name,), atom in _gaff()["Atom"].items()}
    sizes |= {
        name: (lj.sigma_nm, lj.epsilon_kj_mol) for name, lj in chemistry.lennard_jones.items()
    }
    charges = chain_charges(parameters, chain)
    return Terms(chain, charges, [sizes[name] for name in types], bonds, angles, torsions)


@cache
def _gaff() -> dict[str, dict[tuple[str, ...], dict[str, float]]]:
    """Each kind of term by its atom types, in both directions. "" is any type."""
    root = ElementTree.fromstring(gaff_xml())
    tables: dict[str, dict[tuple[str, ...], dict[str, float]]] = {}
    for kind in ("Atom", "Bond", "Angle", "Proper"):
        table = tables[kind] = {}
        for term in root.iter(kind):
            names = tuple(v for key, v in term.items() if key.startswith("class"))
            values = {key: float(v) for key, v in term.items() if not key.startswith("class")}
            table[names] = table[names[::-1]] = values
    return tables


def _cosines(term: dict[str, float]) -> list[Cosine]:
    return [
        (int(term[f"periodicity{i}"]), term[f"phase{i}"], term[f"k{i}"])
        for i in range(1, len(term) // 3 + 1)
        if term.get(f"k{i}")
    ]


def _dihedrals_about(bond: Indices, neighbours: Sequence[Sequence[int]]) -> Iterator[Indices]:
    b, c = sorted(bond)
    return ((a, b, c, d) for a in neighbours[b] for d in neighbours[c] if len({a, b, c, d}) == 4)


def _fitted_torsions(
    parameters: Parameters, chain: Chain, neighbours: Sequence[Sequence[int]]
) -> dict[Indices, list[Cosine]]:
    """Even orders are shared by all dihedrals about a bond. Odd ones would cancel if they were."""
    geometry = chain.atoms(parameters.geometry_of(chain))
    torsions: dict[Indices, list[Cosine]] = {}
    for scan in parameters.chemistry.torsions:
        fits = sorted(parameters.torsions[scan.name], key=lambda fit: fit.bond_length_a)
        lengths = [fit.bond_length_a for fit in fits]
        for match in chain.matches(scan.dihedral):
            named = match if match[1] < match[2] else match[::-1]
            length = geometry.get_distance(*named[1:3])
            constants = [
                np.interp(length, lengths, k) for k in np.array([f.k_kj_mol for f in fits]).T
            ]
            dihedrals = list(_dihedrals_about(named[1:3], neighbours))
            for atoms in dihedrals:
                torsions[atoms] = [
                    (order, 0.0, k if order % 2 else k / len(dihedrals))
                    for order, k in zip(scan.orders, constants, strict=True)
                    if order % 2 == 0 or atoms == named
                ]
    return torsions


def _take_backbone_geometry(
    parameters: Parameters,
    chain: Chain,
    bonds: dict[Indices, tuple[float, float]],
    angles: dict[Indices, tuple[float, float]],
) -> None:
    """Charge makes the backbone quinoid, so it rests at the optimised chain's own geometry."""
    geometry = chain.atoms(parameters.geometry_of(chain))
    backbone = {atom for (atom,) in chain.matches("[a,$([#6;X3,X2])]")}
    shifts = next(g.rest_shifts_a for g in parameters.geometries if g.chain == chain)
    for pair, shift in zip(chain.bonds, shifts or [0.0] * len(bonds), strict=True):
        if backbone & set(pair) and chain.numbers[list(pair)].min() > 1:
            bonds[pair] = (geometry.get_distance(*pair) + shift) / 10, bonds[pair][1]
    for triple, (_, stiffness) in angles.items():
        if triple[1] in backbone:
            angles[triple] = np.radians(geometry.get_angle(*triple)), stiffness
