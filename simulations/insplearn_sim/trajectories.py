"""Trajectories in MDAnalysis's formats: a user's own in, and the annealed boxes out."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import MDAnalysis as mda
import numpy as np
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers, chemical_symbols, covalent_radii
from MDAnalysis.lib.distances import minimize_vectors
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from insplearn import InputError
from insplearn.progress import track
from insplearn.runtime import atomic_path
from insplearn_sim.boxes.annealing import chains_of
from insplearn_sim.dimers.annealed import AnnealedBox
from insplearn_sim.dimers.pairs import Criterion, DimerSearch
from insplearn_sim.dimers.structure import Molecule, close_pairs

__all__ = ["find_dimers", "write_trajectory"]

_BOND_TOLERANCE = 1.2
_MASS_TOLERANCE_DA = 0.05


def find_dimers(
    topology: Path,
    trajectory: Path | None = None,
    *,
    select: str | None = None,
    charge: int | None = None,
    frames: slice = slice(-1, None),
    criterion: Criterion | None = None,
    topology_format: str | None = None,
    trajectory_format: str | None = None,
) -> list[Atoms]:
    """The dimers of any trajectory that MDAnalysis reads, by default in its last frame.

    The molecules are those that `select` touches or, without it, those with a flat five-membered
    ring. Each has `charge`, or else the sum of its atoms' charges in the topology.
    """
    universe = _open(Path(topology), trajectory, topology_format, trajectory_format)
    numbers = _atomic_numbers(universe, topology)
    bonds = _bonds(universe, numbers)
    molecules = _molecules(universe, numbers, bonds, select, charge, topology)
    trees = [_spanning_tree(molecule) for molecule in molecules]
    search = DimerSearch(molecules, criterion or Criterion())
    steps = universe.trajectory[frames]
    if not len(steps):
        raise InputError(f"No frame is chosen, of the {len(universe.trajectory)} that there are.")
    dimers = []
    with track("Finding dimers", len(steps)) as advance, _reading(trajectory or topology):
        for step in steps:
            cell = step.dimensions
            if not np.isfinite(step.positions).all():
                raise InputError(f"Frame {step.frame} has coordinates that are not numbers.")
            positions = _whole(step.positions, trees, cell)
            dimers += search.dimers(positions, cell, Path(trajectory or topology).stem, step.frame)
            advance()
    return dimers


def write_trajectory(anneals: Sequence[AnnealedBox], folder: Path) -> None:
    """One box's last frame as PDB, with its bonds, and all its production frames as DCD."""
    chains = chains_of(anneals[0].load())
    chemistry, sizes = anneals[0].parameters.chemistry, [len(chain) for chain in chains]
    owners, starts = np.repeat(np.arange(len(chains)), sizes), np.cumsum([0, *sizes[:-1]])
    symbols = [chemical_symbols[number] for chain in chains for number in chain.numbers]
    kinds = [
        chemistry.polymer if anneals[0].parameters.is_polymer(chain) else chemistry.counterion
        for chain in chains
    ]
    bonds = np.vstack([np.add(c.bonds, start) for c, start in zip(chains, starts, strict=True)])
    with warnings.catch_warnings(action="ignore"):
        universe = mda.Universe.empty(sum(sizes), len(sizes), atom_resindex=owners, trajectory=True)
        for name, values in {
            "names": symbols,
            "elements": symbols,
            "resids": np.arange(len(chains)) + 1,
            "resnames": [kind.name[:3].upper() for kind in kinds],
            "bonds": bonds.tolist(),
        }.items():
            universe.add_TopologyAttr(name, values)
        with (
            atomic_path(folder / f"{anneals[0].box}.dcd") as scratch,
            mda.Writer(str(scratch), sum(sizes)) as writer,
        ):
            for record in (anneal.load() for anneal in anneals):
                for frame, edge in zip(record["frames_a"], record["frame_edges_a"], strict=True):
                    centres = np.add.reduceat(frame, starts) / np.array(sizes)[:, None]
                    universe.atoms.positions = frame - edge * np.floor(centres / edge)[owners]
                    universe.dimensions = [edge] * 3 + [90] * 3
                    writer.write(universe.atoms)
        with atomic_path(folder / f"{anneals[0].box}.pdb") as scratch:
            universe.atoms.write(str(scratch), bonds="all")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """MDAnalysis's parsers raise whatever a bad file leads them to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"{path} cannot be read by MDAnalysis: {cause}") from error


def _open(
    topology: Path, trajectory: Path | None, topology_format: str | None, format: str | None
) -> mda.Universe:
    for path in (topology, trajectory):
        if path and not Path(path).is_file():
            raise InputError(f"{path} is not a file.")
    with _reading(topology):
        universe = mda.Universe(str(topology), topology_format=topology_format, to_guess=())
    if trajectory:
        with _reading(trajectory):
            universe.load_new(str(trajectory), format=format)
    if not hasattr(universe, "trajectory"):
        raise InputError(f"{topology} has no coordinates. Name a trajectory after it.")
    return universe


def _atomic_numbers(universe: mda.Universe, path: Path) -> NDArray[np.int64]:
    """From the elements, else the masses, else the first letter of the atoms' names."""
    atoms = universe.atoms
    elements = getattr(atoms, "elements", [""] * len(atoms))
    numbers = np.array([atomic_numbers.get(element.capitalize(), 0) for element in elements])
    if hasattr(atoms, "masses"):
        masses, inverse = np.unique(atoms.masses, return_inverse=True)
        errors = np.abs(masses[:, None] - atomic_masses[1:])
        by_mass = np.where(errors.min(axis=1) < _MASS_TOLERANCE_DA, errors.argmin(axis=1) + 1, 0)
        # One odd mass means repartitioned or united atoms, and then none can be trusted.
        if by_mass.all():
            numbers = np.where(numbers, numbers, by_mass[inverse])
    for index in np.flatnonzero(numbers == 0) if hasattr(atoms, "names") else ():
        letters = atoms[index].name.lstrip("0123456789")
        is_ion = len(atoms[index].residue.atoms) == 1 or letters[1:2].islower()
        symbols = [letters[:2].capitalize()] * is_ion + [letters[:1].upper()]
        numbers[index] = next((atomic_numbers[s] for s in symbols if s in atomic_numbers), 0)
    if not numbers.all():
        raise InputError(
            f"{path}: the element of atom {numbers.argmin() + 1} is unknown. "
            "Use a topology with elements, true masses, or names that begin with the element."
        )
    return numbers


def _bonds(universe: mda.Universe, numbers: NDArray[np.int64]) -> NDArray[np.intp]:
    """The topology's bonds. Atoms that have none there are bonded by distance."""
    listed = np.empty((0, 2), np.intp)
    if hasattr(universe, "bonds"):
        listed = universe.bonds.to_indices().reshape(-1, 2)
    is_loose = np.bincount(listed.ravel(), minlength=len(numbers)) == 0
    is_covalent = np.isin(numbers, [1, 5, 6, 7, 8, 9, 14, 15, 16, 17, 34, 35, 53])
    if not (is_loose & is_covalent).any():
        return listed
    radii = _BOND_TOLERANCE * covalent_radii[numbers] * is_covalent
    pairs, distances = close_pairs(universe.atoms.positions, 2 * radii.max(), universe.dimensions)
    is_bond = (distances < radii[pairs].sum(axis=1)) & is_covalent[pairs].all(axis=1)
    return np.unique(np.sort(np.vstack([listed, pairs[is_bond]]), axis=1), axis=0)


def _molecules(
    universe: mda.Universe,
    numbers: NDArray[np.int64],
    bonds: NDArray[np.intp],
    select: str | None,
    charge: int | None,
    path: Path,
) -> list[Molecule]:
    graph = coo_array((np.ones(len(bonds)), bonds.T), shape=(len(numbers),) * 2).tocsr()
    _, owners = connected_components(graph, directed=False)
    members = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    if select:
        try:
            members = [members[i] for i in np.unique(owners[universe.select_atoms(select).ix])]
        except (mda.SelectionError, AttributeError, ValueError) as error:
            raise InputError(f'--select "{select}" fails on {path}: {error}') from error
    else:
        members = [atoms for atoms in members if len(atoms) >= 5]
    charges = getattr(universe.atoms, "charges", np.zeros(len(numbers))).astype(float)
    molecules = [
        Molecule(
            atoms,
            numbers[atoms],
            np.transpose(graph[atoms][:, atoms].nonzero()).tolist(),
            charges[atoms],
            round(charges[atoms].sum()) if charge is None else charge,
        )
        for atoms in members
    ]
    if not select:
        molecules = [m for m in molecules if any(len(ring) == 5 for ring in m.rings)]
    if len(molecules) < 2:
        which = f'match --select "{select}"' if select else "have a flat five-membered ring"
        raise InputError(
            f"{path}: fewer than two molecules {which}. Choose them with --select, "
            'in MDAnalysis\'s language, such as "resname PED".'
        )
    if charge is None and not charges.any():
        raise InputError(f"{path} holds no charges. Give each molecule's with --charge.")
    return molecules


def _spanning_tree(molecule: Molecule) -> NDArray[np.intp]:
    """Rows of an atom and the one that it hangs from, with every atom after its parent."""
    ends = np.reshape(molecule.bonds, (-1, 2)).astype(int).T
    graph = coo_array((np.ones(ends.shape[1]), ends), shape=(len(molecule.atoms),) * 2)
    order, parents = breadth_first_order(graph.tocsr(), 0, directed=False)
    return molecule.atoms[np.column_stack([order[1:], parents[order[1:]]])]


def _whole(positions: NDArray, trees: Sequence[NDArray], cell: NDArray | None) -> NDArray:
    """Positions with no molecule cut by the cell's faces."""
    whole = positions.astype(float)
    if cell is None:
        return whole
    atoms, parents = np.vstack(trees).T
    offsets = np.zeros_like(whole)
    offsets[atoms] = minimize_vectors(whole[atoms] - whole[parents], cell.astype(float))
    anchors = np.arange(len(whole))
    anchors[atoms] = parents
    # Each pass doubles how far up its tree an atom's offset reaches.
    while (anchors != anchors[anchors]).any():
        offsets, anchors = offsets + offsets[anchors], anchors[anchors]
    return whole[anchors] + offsets
