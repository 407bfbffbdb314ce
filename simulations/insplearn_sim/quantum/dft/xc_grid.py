"""The exchange-correlation potential on a coarse grid, in blocks that see only nearby functions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscf import dft, gto
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from insplearn.data import Array

__all__ = ["XcGrid"]

# Radial and angular points of an atom, before pruning.
_ATOM_GRIDS = {"H": (20, 86), "default": (30, 146)}
_BLOCK_POINTS = 512
_NEIGHBOURS = 12
_SMALLEST_VALUE = 3e-5

Block = tuple[Array, NDArray[np.intp], NDArray[np.float32]]


class XcGrid:
    """For LDA and GGA functionals. With `keep`, basis function values are computed once."""

    def __init__(self, mol: Any, functional: str, *, keep: bool) -> None:
        self._mol, self._functional = mol, functional
        self._points, self._weights = _becke_grid(mol)
        self._kept = list(self._blocks()) if keep else None

    def potential(self, densities: Sequence[Array]) -> Array:
        """A matrix for each density: one total density, or one for each spin."""
        numint, spins = dft.numint.NumInt(), len(densities)
        kind = dft.libxc.xc_type(self._functional)
        halves = np.zeros((spins, self._mol.nao, self._mol.nao))
        if kind == "HF":
            return halves
        singles = [np.asarray(density, dtype=np.float32) for density in densities]
        for weights, functions, values in self._kept or self._blocks():
            square = np.ix_(functions, functions)
            values = values[:1] if kind == "LDA" else values
            rho = np.array(
                [np.einsum("xfg,fg->xg", values, one[square] @ values[0]) for one in singles],
                dtype=float,
            )
            rho[:, 1:] *= 2
            slopes = numint.eval_xc_eff(
                self._functional, rho if spins == 2 else rho[0], xctype=kind, spin=spins - 1
            )[1]
            weighted = (slopes.reshape(rho.shape) * weights).astype(np.float32)
            weighted[:, 0] /= 2
            for half, factors in zip(halves, weighted, strict=True):
                half[square] += values[0] @ np.einsum("xfg,xg->fg", values, factors).T
        return halves + halves.transpose(0, 2, 1)

    def _blocks(self) -> Iterator[Block]:
        """Weights, the functions that reach the points, and their values and gradients there."""
        mol, near = self._mol, self._mol.copy(deep=False)
        reach, centres, sizes = _shell_reach(mol), mol.atom_coords(), np.diff(mol.ao_loc)
        atom_of_shell = [mol.bas_atom(shell) for shell in range(mol.nbas)]
        for members in _compact_groups(self._points, np.arange(len(self._points))):
            points = self._points[members]
            shells = cdist(centres, points).min(axis=1)[atom_of_shell] < reach
            if shells.any():
                near._bas = mol._bas[shells]
                values = dft.numint.eval_ao(near, points, deriv=1).transpose(0, 2, 1)
                functions = np.flatnonzero(np.repeat(shells, sizes))
                # Denormal numbers would slow single-precision products many times over.
                single = values.astype(np.float32, order="C")
                single += np.float32(1e-9)
                yield self._weights[members], functions, single


def _shell_reach(mol: Any) -> Array:
    """The distance beyond which each shell is negligible."""
    radii = np.linspace(15, 0.1, 150)
    reach = []
    for shell in range(mol.nbas):
        exponents, momentum = mol.bas_exp(shell), mol.bas_angular(shell)
        sizes = np.abs(mol.bas_ctr_coeff(shell)).max(axis=1) * gto.gto_norm(momentum, exponents)
        radial = radii**momentum * (np.exp(-np.outer(radii**2, exponents)) @ sizes)
        reach.append(radii[np.argmax(radial > _SMALLEST_VALUE * np.sqrt(4 * np.pi))])
    return np.array(reach)


def _compact_groups(points: Array, members: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    if len(members) <= _BLOCK_POINTS:
        yield members
        return
    order = members[np.argsort(points[members, np.ptp(points[members], axis=0).argmax()])]
    middle = _BLOCK_POINTS * ((len(order) - 1) // _BLOCK_POINTS + 1 >> 1)
    yield from _compact_groups(points, order[:middle])
    yield from _compact_groups(points, order[middle:])


def _becke_grid(mol: Any) -> tuple[Array, Array]:
    """Becke's partition among each point's nearest atoms, which makes its cost linear in size."""
    atom_grids = dft.gen_grid.gen_atomic_grids(mol, _ATOM_GRIDS, dft.radi.treutler_ahlrichs)
    centres = mol.atom_coords()
    tree, count = KDTree(centres), min(_NEIGHBOURS, mol.natm)
    inverse_gaps = (1 / (cdist(centres, centres) + np.eye(mol.natm))).astype(np.float32)
    sizes = np.sqrt(dft.radi.BRAGG_RADII[mol.atom_charges()])
    bias = np.clip((sizes / sizes[:, None] - sizes[:, None] / sizes) / 4, -0.5, 0.5)
    bias = bias.astype(np.float32)
    all_points, all_weights = [], []
    for atom, centre in enumerate(centres):
        offsets, volumes = atom_grids[mol.atom_symbol(atom)]
        distances, nearest = tree.query(centre + offsets, range(1, count + 1))
        pairs = nearest[:, :, None] * mol.natm + nearest[:, None, :]
        distances = distances.astype(np.float32)
        step = (distances[:, :, None] - distances[:, None, :]) * inverse_gaps.take(pairs)
        step += bias.take(pairs) * (1 - step * step)
        for _ in range(3):
            step *= 1.5 - 0.5 * step * step
        cells = (1 - step).prod(axis=2, dtype=float)
        weights = volumes * (cells * (nearest == atom)).sum(axis=1) / cells.sum(axis=1)
        kept = np.abs(weights) > 1e-9
        all_points.append(centre + offsets[kept])
        all_weights.append(weights[kept])
    return np.concatenate(all_points), np.concatenate(all_weights)
