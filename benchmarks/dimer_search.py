"""The dimer search against all-pairs distances, as CPU time in one run.

    insplearn simulate laptop --boxes 1 --until boxes --out run
    python benchmarks/dimer_search.py run/boxes/box-01.pdb

The annealed box is tiled: four copies of a laptop box are the size of the paper's.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import product

import MDAnalysis as mda
import numpy as np
from ase.data import atomic_numbers
from MDAnalysis.lib.distances import self_distance_array

from insplearn_sim.dimers.pairs import DimerSearch
from insplearn_sim.dimers.structure import Molecule

TILINGS = [(1, 1, 1), (2, 2, 1), (2, 2, 4), (4, 4, 4), (8, 8, 4)]
MOST_FOR_ALL_PAIRS = 20_000


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def all_pairs(points: np.ndarray, owners: np.ndarray, cell: np.ndarray) -> set[tuple[int, int]]:
    """Every distance between the polymer's heavy atoms once, by MDAnalysis's compiled loop."""
    close = np.flatnonzero(self_distance_array(points, box=cell) <= 4)
    row_starts = np.r_[0, np.cumsum(np.arange(len(points) - 1, 0, -1))]
    first = np.searchsorted(row_starts, close, side="right") - 1
    pairs = owners[np.column_stack([first, close - row_starts[first] + first + 1])]
    return set(map(tuple, pairs[pairs[:, 0] != pairs[:, 1]].tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("box", help="a PDB file from a simulation's boxes folder")
    universe = mda.Universe(parser.parse_args().box)
    polymer = universe.select_atoms(f"resname {universe.residues[0].resname}")
    numbers = np.array([atomic_numbers[symbol] for symbol in polymer.residues[0].atoms.elements])
    edge = universe.dimensions[0]
    print("atoms in box  dimers  search (ms)  µs an atom  all pairs (ms)  ratio  same pairs")
    for tiling in TILINGS:
        shifts = edge * np.array(list(product(*map(range, tiling))), np.float32)
        positions = (polymer.positions + shifts[:, None]).reshape(-1, 3)
        cell = np.array([*(edge * np.array(tiling)), 90, 90, 90], np.float32)
        indices = np.arange(len(positions)).reshape(-1, len(numbers))
        search = DimerSearch([Molecule(i, numbers, [], 0.0 * numbers, 0) for i in indices])
        found = {(c.first, c.second) for c in search.contacts(positions, cell)}
        ours = best_seconds(partial(search.contacts, positions, cell), 5)
        atoms = len(universe.atoms) * len(shifts)
        line = f"{atoms:12,}  {len(found):6}  {1e3 * ours:11.1f}  {1e6 * ours / atoms:10.3f}"
        heavy = indices[:, numbers > 1].ravel()
        if len(heavy) <= MOST_FOR_ALL_PAIRS:
            plain = partial(all_pairs, positions[heavy], heavy // len(numbers), cell)
            theirs = best_seconds(plain, 3 if len(heavy) < 5000 else 1)
            line += f"  {1e3 * theirs:14.1f}  {theirs / ours:5.1f}  {plain() == found}"
        print(line)


if __name__ == "__main__":
    main()
