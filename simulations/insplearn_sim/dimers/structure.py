"""Conjugated rings, and what they say about packing: stacking, planarity and their distribution."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from MDAnalysis.lib.distances import minimize_vectors, self_capped_distance
from MDAnalysis.lib.mdamath import triclinic_vectors
from numpy.typing import NDArray
from rdkit import Chem
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from scipy.spatial.distance import cdist

__all__ = ["Molecule", "RingPacking", "close_pairs", "ring_packing", "stacking_descriptors"]

Array = NDArray[np.float64]

_BIN_A, _SMOOTHING_A = 0.05, 0.1
_REACH_A = 10.0
# Two rings are stacked if their centres are this near and their planes this close to parallel.
_STACKED_A, _STACKED_DEG = 5.0, 30.0


@dataclass(frozen=True)
class Molecule:
    """`atoms` index a frame's positions. `bonds` index the molecule's own atoms."""

    atoms: NDArray[np.intp]
    numbers: NDArray[np.int64]
    bonds: Sequence[Sequence[int]]
    partial_charges: Array
    charge: int

    @cached_property
    def rings(self) -> list[list[int]]:
        """Five- and six-membered rings in which no atom has four neighbours."""
        graph = Chem.RWMol()
        for _ in self.numbers:
            graph.AddAtom(Chem.Atom(0))
        for a, b in self.bonds:
            graph.AddBond(int(a), int(b))
        rings = [
            list(ring)
            for ring in Chem.GetSymmSSSR(graph)
            if len(ring) in (5, 6) and all(graph.GetAtomWithIdx(i).GetDegree() < 4 for i in ring)
        ]
        if 1 in self.numbers:
            return rings
        # Without hydrogens, a saturated six-membered ring looks just like a flat one.
        return [ring for ring in rings if len(ring) == 5] or rings

    @cached_property
    def joined_rings(self) -> NDArray[np.intp]:
        """Pairs of rings with a bond between them."""
        ring_of = {atom: index for index, ring in enumerate(self.rings) for atom in ring}
        pairs = {(ring_of[a], ring_of[b]) for a, b in self.bonds if a in ring_of and b in ring_of}
        return np.array(sorted((a, b) for a, b in pairs if a != b), int).reshape(-1, 2)

    def ring_planes(self, positions: Array) -> tuple[Array, Array]:
        """Each ring's centre and normal. A molecule without rings is taken as one."""
        rings = [positions[ring] for ring in self.rings] or [positions]
        normals = [_principal_axes(ring)[2] for ring in rings]
        return np.array([ring.mean(axis=0) for ring in rings]), np.array(normals)

    def backbone(self, positions: Array) -> Array:
        return positions[np.concatenate(self.rings)] if self.rings else positions


def close_pairs(points: NDArray, cutoff_a: float, dimensions: NDArray | None) -> tuple[Any, Any]:
    """Index pairs within the cutoff under the minimum image, and their distances.

    Left to choose, MDAnalysis takes a tree for large cells, which is ten times slower than a grid.
    """
    if dimensions is None:
        return self_capped_distance(points, cutoff_a)
    cell = triclinic_vectors(dimensions, dtype=np.float64)
    thickness = 1 / np.linalg.norm(np.linalg.inv(cell), axis=0).max()
    method = "nsgrid" if cutoff_a < thickness / 2.01 else "bruteforce"
    return self_capped_distance(points, cutoff_a, box=dimensions, method=method)


def stacking_descriptors(first: Molecule, a: Array, second: Molecule, b: Array) -> dict[str, float]:
    """How two molecules lie. Chains bend, so the planes are those of the two nearest rings.

    `stacking_distance_a` is the mean height of each ring's centre above the other's plane, and
    `ring_offset_a` the rest of their distance. `slip_a` is the shift of one backbone's centre
    along the two long axes. None depends on which molecule is first.
    """
    (centres_a, normals_a), (centres_b, normals_b) = first.ring_planes(a), second.ring_planes(b)
    distances = cdist(centres_a, centres_b)
    i, j = np.unravel_index(distances.argmin(), distances.shape)
    height = np.abs(np.array([normals_a[i], normals_b[j]]) @ (centres_b[j] - centres_a[i])).mean()
    backbones = first.backbone(a), second.backbone(b)
    axes = np.array([_principal_axes(backbone)[0] for backbone in backbones])
    apart = backbones[1].mean(axis=0) - backbones[0].mean(axis=0)
    descriptors = {
        "stacking_distance_a": height,
        "ring_offset_a": np.sqrt(max(distances[i, j] ** 2 - height**2, 0)),
        "slip_a": np.abs(axes @ apart).mean(),
        "centre_distance_a": np.linalg.norm(apart),
        "plane_angle_deg": _acute_deg(normals_a[i], normals_b[j]),
        "axis_angle_deg": _acute_deg(*axes),
    }
    return {name: float(value) for name, value in descriptors.items()}


@dataclass(frozen=True)
class RingPacking:
    """Over rings of different molecules: `rdf` is g(r) of their centres at `radii_a`, and
    `heights_a` the plane-to-plane distances of stacked ones. `twists_deg` is between joined rings.
    """

    radii_a: Array
    rdf: Array
    heights_a: Array
    twists_deg: Array

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        return cls(
            parts[0].radii_a,
            np.mean([part.rdf for part in parts], axis=0),
            np.concatenate([part.heights_a for part in parts]),
            np.concatenate([part.twists_deg for part in parts]),
        )

    @property
    def rdf_peak_a(self) -> float:
        """The first peak of g(r)."""
        peaks, _ = find_peaks(self.rdf, prominence=0.1 * self.rdf.max())
        return float(self.radii_a[peaks[0]]) if len(peaks) else np.nan

    @property
    def stacking_peak_a(self) -> float:
        """The commonest distance between the planes of stacked rings."""
        density = _smooth_counts(self.heights_a)
        return float(self.radii_a[density.argmax()]) if len(self.heights_a) else np.nan


def ring_packing(
    molecules: Sequence[Molecule], frames: Iterable[tuple[Array, float]]
) -> RingPacking:
    """From frames of a cubic box, each its positions and its edge in Å."""
    radii = np.arange(0.5, _REACH_A / _BIN_A) * _BIN_A
    rdfs, heights, twists = [], [], []
    for positions, edge in frames:
        planes = [molecule.ring_planes(positions[molecule.atoms]) for molecule in molecules]
        for molecule, (_, own) in zip(molecules, planes, strict=True):
            twists.append(_acute_deg(*own[molecule.joined_rings.T]))
        centres, normals = (np.vstack(part).astype(float) for part in zip(*planes, strict=True))
        owners = np.repeat(np.arange(len(planes)), [len(own) for own, _ in planes])
        cell = np.array([edge] * 3 + [90.0] * 3)
        pairs, distances = close_pairs(centres, min(_REACH_A, edge / 2), cell)
        is_between = owners[pairs[:, 0]] != owners[pairs[:, 1]]
        (i, j), distances = pairs[is_between].T, distances[is_between]
        possible = (len(owners) ** 2 - (np.bincount(owners) ** 2).sum()) / 2
        rdfs.append(
            _smooth_counts(distances) * edge**3 / (possible * 4 * np.pi * radii**2 * _BIN_A)
        )
        is_stacked = (distances < _STACKED_A) & (_acute_deg(normals[i], normals[j]) < _STACKED_DEG)
        i, j = i[is_stacked], j[is_stacked]
        apart = minimize_vectors(centres[j] - centres[i], cell)
        heights.append(np.abs(np.einsum("spx,px->sp", normals[[i, j]], apart)).mean(axis=0))
    return RingPacking(
        radii, np.mean(rdfs, axis=0), np.concatenate(heights), np.concatenate(twists)
    )


def _smooth_counts(distances: Array) -> Array:
    counts, _ = np.histogram(distances, round(_REACH_A / _BIN_A), (0, _REACH_A))
    return gaussian_filter1d(counts.astype(float), _SMOOTHING_A / _BIN_A)


def _principal_axes(points: Array) -> Array:
    """As rows, the longest first."""
    centred = points - points.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred)[1].T[::-1]


def _acute_deg(a: Array, b: Array) -> Array:
    return np.degrees(np.arccos(np.clip(np.abs((a * b).sum(axis=-1)), 0, 1)))
