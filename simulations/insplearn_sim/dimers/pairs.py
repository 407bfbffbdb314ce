"""Close pairs of molecules in a periodic box, and how each pair is stacked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

import ase.io
import numpy as np
from ase import Atoms
from MDAnalysis.lib.distances import minimize_vectors
from MDAnalysis.lib.mdamath import triclinic_vectors
from numpy.typing import NDArray
from pydantic import Field

from insplearn import InputError
from insplearn.runtime import atomic_path
from insplearn_sim.dimers.structure import Molecule, close_pairs, stacking_descriptors
from insplearn_sim.materials.chemistry import Table

_FORMAT_VERSION = 1
_LABELS = ("name", "box", "frame", "split", "charges", "molecules")


class Criterion(Table):
    """A dimer has at least `min_contacts` pairs of heavy atoms, one from each molecule, within
    `cutoff_a`. The default, one pair, is two heavy atoms within 4 Å."""

    cutoff_a: float = Field(default=4.0, gt=0, le=20)
    min_contacts: int = Field(default=1, ge=1)


@dataclass(frozen=True)
class Contact:
    """Two molecules, and the lattice vector that brings the second up to the first."""

    first: int
    second: int
    shift_a: NDArray[np.float64]
    contacts: int
    closest_a: float


@dataclass
class DimerSearch:
    """Finds the dimers among `molecules`, frame by frame. In a frame, each must be whole.

    `dimensions` is MDAnalysis's cell (three lengths in Å and three angles), or None for no cell.
    """

    molecules: Sequence[Molecule]
    criterion: Criterion = field(default_factory=Criterion)

    @cached_property
    def _heavy(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Every heavy atom's index, and its molecule's."""
        atoms = [molecule.atoms[molecule.numbers > 1] for molecule in self.molecules]
        return np.concatenate(atoms), np.repeat(np.arange(len(atoms)), [len(a) for a in atoms])

    def contacts(self, positions: NDArray, dimensions: NDArray | None) -> list[Contact]:
        """Each pair once. Of a pair that touches across two images, the closer-packed is taken."""
        atoms, owners = self._heavy
        points = positions[atoms]
        pairs, distances = close_pairs(points, self.criterion.cutoff_a, dimensions)
        is_between = np.flatnonzero(owners[pairs[:, 0]] != owners[pairs[:, 1]])
        pairs, distances = np.sort(pairs[is_between], axis=1), distances[is_between]
        if not len(pairs):
            return []
        cell, images = np.zeros((3, 3)), np.zeros((len(pairs), 3), int)
        if dimensions is not None:
            cell = triclinic_vectors(dimensions, dtype=np.float64)
            apart = (points[pairs[:, 1]] - points[pairs[:, 0]]).astype(float)
            moves = minimize_vectors(apart, np.asarray(dimensions, float)) - apart
            images = np.rint(moves @ np.linalg.inv(cell)).astype(int)
        keys = np.column_stack([owners[pairs], images])
        order = np.lexsort([distances, *keys.T[::-1]])
        keys, distances = keys[order], distances[order]
        starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)])
        keys, closest, counts = keys[starts], distances[starts], np.diff(starts, append=len(order))
        ranked = np.lexsort([closest, -counts])
        pair_ids = keys[ranked, 0] * len(self.molecules) + keys[ranked, 1]
        best = ranked[np.unique(pair_ids, return_index=True)[1]]
        best = best[counts[best] >= self.criterion.min_contacts]
        first, second = keys[best, :2].T.tolist()
        shifts = keys[best, 2:] @ cell
        return list(
            map(Contact, first, second, shifts, counts[best].tolist(), closest[best].tolist())
        )

    def dimers(
        self, positions: NDArray, dimensions: NDArray | None, box: str, frame: int
    ) -> list[Atoms]:
        """The first molecule's atoms come first. `info` holds the labels and `descriptors`."""
        dimers = []
        for contact in self.contacts(positions, dimensions):
            first, second = self.molecules[contact.first], self.molecules[contact.second]
            a = positions[first.atoms].astype(float)
            b = positions[second.atoms] + contact.shift_a
            descriptors = stacking_descriptors(first, a, second, b)
            descriptors |= {"contacts": contact.contacts, "closest_contact_a": contact.closest_a}
            info = {
                "name": f"{box}_frame-{frame}_{contact.first}-{contact.second}",
                "box": box,
                "frame": frame,
                "split": len(a),
                "charges": (first.charge, second.charge),
                "molecules": (contact.first, contact.second),
                "descriptors": descriptors,
            }
            dimer = Atoms([*first.numbers, *second.numbers], np.vstack([a, b]), info=info)
            dimer.set_initial_charges([*first.partial_charges, *second.partial_charges])
            dimers.append(dimer)
        return dimers


def write_dimers(path: Path, dimers: Sequence[Atoms]) -> None:
    """Extended XYZ, which ASE and most viewers open. A name that ends in .gz is compressed."""
    flat = [dimer.copy() for dimer in dimers]
    for dimer in flat:
        descriptors = {name: round(v, 4) for name, v in dimer.info["descriptors"].items()}
        labels = {label: dimer.info[label] for label in _LABELS}
        # ASE would read plain 007 back as a number, and cannot escape text within a list.
        labels |= {label: [quote(labels[label])] for label in ("name", "box")}
        dimer.info = {"format": _FORMAT_VERSION, **labels, **descriptors}
    with atomic_path(path) as scratch:
        ase.io.write(scratch, flat, format="extxyz")


def read_dimers(path: Path) -> list[Atoms]:
    """The dimers in a `dimers.extxyz`, each with its labels and descriptors in `info`."""
    dimers = ase.io.read(path, ":", format="extxyz", do_not_split_by_at_sign=True)
    for dimer in dimers:
        values = {k: np.asarray(v).tolist() for k, v in dimer.info.items()}
        if not {"format", *_LABELS} <= values.keys():
            raise InputError(f"{path} is not a file of dimers from insplearn.")
        if values.pop("format") != _FORMAT_VERSION:
            raise InputError(f"{path} is from a newer insplearn. Run: pip install -U insplearn")
        dimer.info = {label: values.pop(label) for label in _LABELS} | {"descriptors": values}
        dimer.info |= {label: tuple(dimer.info[label]) for label in ("charges", "molecules")}
        dimer.info |= {label: unquote("".join(dimer.info[label])) for label in ("name", "box")}
    return dimers
