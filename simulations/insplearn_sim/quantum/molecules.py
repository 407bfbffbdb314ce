"""Closed-shell molecules with explicit charges, and pairs of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols, covalent_radii
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from insplearn import InputError
from insplearn.data import Array

__all__ = ["Molecule", "distinct_molecules", "read_xyz", "rotation_onto", "split_molecules"]

MAX_ATOMS = 1000
_HEAVIEST_ELEMENT = 36  # Past krypton, def2 bases need core potentials.
_BOND_TOLERANCE = 1.25
_CLOSEST_ATOMS_ANGSTROM = 0.5
_SAME_SHAPE_ANGSTROM = 1e-3


@dataclass(frozen=True, eq=False)
class Molecule:
    """Atomic numbers, positions in Å, and the total charge."""

    numbers: NDArray[np.int64]
    positions: Array
    charge: int

    @classmethod
    def joining(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.positions for part in parts]),
            sum(part.charge for part in parts),
        )

    @property
    def electrons(self) -> int:
        return int(self.numbers.sum()) - self.charge

    @property
    def symbols(self) -> list[str]:
        return [chemical_symbols[number] for number in self.numbers]

    @property
    def formula(self) -> str:
        return str(Atoms(self.numbers).get_chemical_formula())

    def ionised(self) -> Self:
        return type(self)(self.numbers, self.positions, self.charge + 1)

    def bonds(self) -> NDArray[np.bool_]:
        """Which atoms are bonded, by their covalent radii."""
        radii = covalent_radii[self.numbers]
        near = cdist(self.positions, self.positions) < _BOND_TOLERANCE * (radii[:, None] + radii)
        np.fill_diagonal(near, False)
        return near


def read_xyz(path: Path) -> Atoms:
    """The one structure of an XYZ file. Its comment line is ignored."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").strip().splitlines()
    if not lines or not lines[0].strip().isdecimal():
        raise InputError(f"{path}, line 1: an XYZ file starts with its number of atoms.")
    rows = [(place, line) for place, line in enumerate(lines[2:], start=3) if line.strip()]
    if len(rows) != int(lines[0]):
        raise InputError(
            f"{path}: line 1 promises {int(lines[0])} atoms, but {len(rows)} lines follow the "
            "comment line. Give one whole structure."
        )
    numbers, positions = [], []
    for place, line in rows:
        element, *cells = line.split()
        try:
            x, y, z = map(float, cells[:3])
            symbol = chemical_symbols[int(element)] if element.isdecimal() else element.title()
            numbers.append(chemical_symbols.index(symbol))
        except (IndexError, ValueError):
            raise InputError(
                f'{path}, line {place}: "{line.strip()[:80]}" is not an element and three '
                "coordinates. Separate them by spaces, and use decimal points."
            ) from None
        positions.append((x, y, z))
    return Atoms(numbers=numbers, positions=np.reshape(positions, (-1, 3)))


def split_molecules(atoms: Any, split: int, charges: Sequence[int]) -> list[Molecule]:
    """The first `split` atoms and the rest. It is one molecule if `split` takes every atom."""
    if len(atoms) > MAX_ATOMS:
        raise InputError(f"There are {len(atoms)} atoms, and the limit is {MAX_ATOMS}.")
    if not 0 < split <= len(atoms):
        raise InputError(f"--split is {split}, but there are {len(atoms)} atoms.")
    spans = [slice(split), slice(split, None)][: 1 + (split < len(atoms))]
    if len(charges) < len(spans) or len(charges) > 2 or any(charges[len(spans) :]):
        raise InputError("--charges needs one whole number for each molecule, such as 2,2.")
    numbers, positions = atoms.numbers.astype(np.int64), np.array(atoms.positions, dtype=float)
    molecules = [
        Molecule(numbers[span], positions[span], int(charge))
        for span, charge in zip(spans, charges, strict=False)
    ]
    _check_geometry(Molecule.joining(molecules), split)
    for place, molecule in zip(("first", "second"), molecules, strict=False):
        if molecule.electrons % 2 or not 0 < molecule.electrons <= 2 * molecule.numbers.sum():
            raise InputError(
                f"The {place} molecule, {molecule.formula} with charge {molecule.charge:+d}, has "
                f"{molecule.electrons} electrons, and so no closed shell. Check --charges."
            )
    return molecules


def _check_geometry(whole: Molecule, split: int) -> None:
    unknown = (whole.numbers < 1) | (whole.numbers > _HEAVIEST_ELEMENT)
    if unknown.any():
        raise InputError(f"Atom {unknown.argmax() + 1} is not an element from H to Kr.")
    unplaced = ~np.isfinite(whole.positions).all(axis=1)
    if unplaced.any():
        raise InputError(f"Atom {unplaced.argmax() + 1} has a coordinate that is not a number.")
    distances = cdist(whole.positions, whole.positions)
    clashes = np.argwhere(np.triu(distances < _CLOSEST_ATOMS_ANGSTROM, 1)) + 1
    if len(clashes):
        raise InputError(
            f"Atoms {clashes[0, 0]} and {clashes[0, 1]} overlap. Are the coordinates in Å?"
        )
    bonds = whole.bonds()
    cut = np.argwhere(bonds[:split, split:]) + np.array([1, split + 1])
    if len(cut):
        raise InputError(
            f"--split {split} cuts the bond between atoms {cut[0, 0]} and {cut[0, 1]}. "
            "List one molecule's atoms first, and give their number."
        )
    loose = ~bonds.any(axis=1) & np.isin(whole.numbers, (1, 6))
    if loose.any():
        raise InputError(
            f"Atom {loose.argmax() + 1} is bonded to nothing. "
            "Give whole molecules, with coordinates in Å."
        )


def rotation_onto(source: Array, target: Array) -> Array:
    """The proper rotation R that best gives `target` as `source @ R.T`, apart from a shift."""
    left, _, right = np.linalg.svd((target - target.mean(0)).T @ (source - source.mean(0)))
    left[:, 2] *= np.linalg.det(left @ right)
    return left @ right


def distinct_molecules(molecules: Sequence[Molecule]) -> list[int]:
    """For each molecule, the index of the first one that it is a moved or turned copy of."""
    seen: dict[tuple[bytes, int, int], list[int]] = {}
    firsts = []
    for index, molecule in enumerate(molecules):
        kind = molecule.numbers.tobytes(), molecule.charge
        radius = np.sqrt(molecule.positions.var(axis=0).sum())
        size = round(radius / _SAME_SHAPE_ANGSTROM)
        alike = (i for near in (size - 1, size, size + 1) for i in seen.get((*kind, near), ()))
        first = next((i for i in alike if _same_shape(molecules[i], molecule)), index)
        if first == index:
            seen.setdefault((*kind, size), []).append(index)
        firsts.append(first)
    return firsts


def _same_shape(a: Molecule, b: Molecule) -> bool:
    offsets = a.positions @ rotation_onto(a.positions, b.positions).T - b.positions
    return bool(np.abs(offsets - offsets.mean(0)).max() < _SAME_SHAPE_ANGSTROM)
