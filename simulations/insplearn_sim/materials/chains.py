"""Chains of any length from repeat units: their bonds, and coordinates to start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from ase import Atoms
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from insplearn import InputError
from insplearn_sim.materials.chemistry import Chemistry

__all__ = ["Chain", "coiled_positions", "counterion_chain", "polymer_chain", "straight_positions"]

Positions = NDArray[np.float64]

_CAP_BOND_A = 1.09
_CLASH_A = 1.6
_ROUNDS_PER_UNIT, _TRIES_PER_ROUND = 50, 15


@dataclass(frozen=True)
class Unit:
    """A repeat unit with its hydrogens. The two links are atoms too: they end a chain as caps."""

    molecule: Chem.Mol
    links: tuple[int, int]
    anchors: tuple[int, int]


@cache
def repeat_unit(smiles: str) -> Unit:
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    dummies = [atom for atom in molecule.GetAtoms() if not atom.GetAtomicNum()]
    head, tail = sorted(dummies, key=Chem.Atom.GetAtomMapNum)
    anchors = head.GetNeighbors()[0].GetIdx(), tail.GetNeighbors()[0].GetIdx()
    return Unit(molecule, (head.GetIdx(), tail.GetIdx()), anchors)


@dataclass(frozen=True)
class Chain:
    """A sequence of repeat units, each as SMILES, and the charge of the whole."""

    units: tuple[str, ...]
    charge: int

    @cached_property
    def sites(self) -> list[tuple[int, int]]:
        """For each atom: its unit's place in the chain, and its index in that unit."""
        sites = []
        for place, smiles in enumerate(self.units):
            unit = repeat_unit(smiles)
            is_joined = place > 0, place < len(self.units) - 1
            joined = [link for link, used in zip(unit.links, is_joined, strict=True) if used]
            sites += [(place, i) for i in range(unit.molecule.GetNumAtoms()) if i not in joined]
        return sites

    @cached_property
    def molecule(self) -> Chem.Mol:
        index = {site: position for position, site in enumerate(self.sites)}
        units = [repeat_unit(smiles) for smiles in self.units]
        chain = Chem.RWMol()
        for place, site in self.sites:
            atom = units[place].molecule.GetAtomWithIdx(site)
            chain.AddAtom(atom if atom.GetAtomicNum() else Chem.Atom(1))
        for place, unit in enumerate(units):
            for bond in unit.molecule.GetBonds():
                first, second = (place, bond.GetBeginAtomIdx()), (place, bond.GetEndAtomIdx())
                if first in index and second in index:
                    chain.AddBond(index[first], index[second], bond.GetBondType())
            if place:
                before = index[place - 1, units[place - 1].anchors[1]]
                chain.AddBond(before, index[place, unit.anchors[0]], Chem.BondType.SINGLE)
        Chem.SanitizeMol(chain)
        return chain.GetMol()

    @cached_property
    def numbers(self) -> NDArray[np.int64]:
        return np.array([atom.GetAtomicNum() for atom in self.molecule.GetAtoms()])

    @cached_property
    def masses(self) -> NDArray[np.float64]:
        return np.array([atom.GetMass() for atom in self.molecule.GetAtoms()])

    @cached_property
    def bonds(self) -> list[tuple[int, int]]:
        return [(b.GetBeginAtomIdx(), b.GetEndAtomIdx()) for b in self.molecule.GetBonds()]

    def __len__(self) -> int:
        return len(self.sites)

    def matches(self, smarts: str) -> tuple[tuple[int, ...], ...]:
        pattern = Chem.MolFromSmarts(smarts)
        return self.molecule.GetSubstructMatches(pattern, uniquify=False, maxMatches=10**7)

    def atoms(self, positions: Positions) -> Atoms:
        return Atoms(self.numbers, positions, info={"charge": self.charge})


def polymer_chain(chemistry: Chemistry, units: int, charge: int) -> Chain:
    return Chain((chemistry.polymer.unit,) * units, charge)


def counterion_chain(
    chemistry: Chemistry, units: int, charged_units: int, rng: np.random.Generator
) -> Chain:
    """A chain whose charged units lie at random places."""
    ion = chemistry.counterion
    is_charged = rng.permutation(units) < charged_units
    sequence = tuple(ion.charged_unit if charged else ion.unit for charged in is_charged)
    return Chain(sequence, charged_units * ion.unit_charge)


def straight_positions(chain: Chain) -> Positions:
    """Coordinates in Å with each unit anti to the last, as in a flat conjugated backbone."""
    placed = [_conformers(chain.units[0])[0]]
    for before, smiles in zip(chain.units, chain.units[1:], strict=False):
        placed.append(_attach(placed[-1], before, _conformers(smiles)[0], smiles, 180))
    return _assemble(chain, placed)


def coiled_positions(chain: Chain, rng: np.random.Generator, max_span_a: float) -> Positions:
    """An atactic, self-avoiding random coil, in Å. Each unit is mirrored or not by chance."""
    # Drawn first, so that clashes cannot favour one tacticity.
    hands = rng.choice([-1, 1], len(chain.units))
    placed = [hands[0] * _conformers(chain.units[0])[0]]
    for _ in range(_ROUNDS_PER_UNIT * len(chain.units)):
        if len(placed) == len(chain.units):
            return _assemble(chain, placed)
        grown = _next_unit(chain, placed, hands[len(placed)], rng, max_span_a)
        placed = placed[: -rng.integers(1, 5)] or placed[:1] if grown is None else [*placed, grown]
    raise InputError(
        f"A counterion chain of {len(chain.units)} units does not coil within {max_span_a:.0f} Å. "
        "Use more chains, for a larger box, or shorter ones."
    )


def _next_unit(
    chain: Chain, placed: list[Positions], hand: int, rng: np.random.Generator, max_span_a: float
) -> Positions | None:
    """A place for one more unit, or None at a dead end."""
    before, smiles = chain.units[len(placed) - 1 : len(placed) + 1]
    unit, shapes = repeat_unit(smiles), _conformers(smiles)
    bodies = zip(chain.units, placed, strict=False)
    grown = np.vstack([np.delete(body, repeat_unit(name).links, axis=0) for name, body in bodies])
    for _ in range(_TRIES_PER_ROUND):
        shape = hand * (shapes[0] if rng.random() < 0.5 else rng.choice(shapes))
        torsion_deg = rng.choice([180, 180, 60, -60]) + rng.normal(0, 10)
        candidate = _attach(placed[-1], before, shape, smiles, torsion_deg)
        distances = cdist(np.delete(candidate, [unit.links[0], unit.anchors[0]], axis=0), grown)
        if distances.min() > _CLASH_A and distances.max() < max_span_a:
            return candidate
    return None


@cache
def _conformers(smiles: str) -> NDArray[np.float64]:
    """Shapes of a unit of one handedness, lowest energy first. Methyls stand in for neighbours."""
    unit = repeat_unit(smiles)
    capped = Chem.RWMol(unit.molecule)
    for link in unit.links:
        capped.ReplaceAtom(link, Chem.Atom(6))
    Chem.SanitizeMol(capped)
    capped = Chem.AddHs(capped)
    for centre, _ in Chem.FindMolChiralCenters(capped, includeUnassigned=True):
        capped.GetAtomWithIdx(centre).SetChiralTag(Chem.ChiralType.CHI_TETRAHEDRAL_CW)
    AllChem.EmbedMultipleConfs(capped, 12, randomSeed=1)
    energies = [energy for _, energy in AllChem.MMFFOptimizeMoleculeConfs(capped, maxIters=1000)]
    shapes = np.array([conformer.GetPositions() for conformer in capped.GetConformers()])
    return shapes[np.argsort(energies, kind="stable"), : unit.molecule.GetNumAtoms()]


def _attach(
    last: Positions, last_smiles: str, shape: Positions, smiles: str, torsion_deg: float
) -> Positions:
    """`shape`, moved onto the open link of `last`. The torsion runs over both units' anchors."""
    before, unit = repeat_unit(last_smiles), repeat_unit(smiles)
    bond = last[before.links[1]] - last[before.anchors[1]]
    turn = Rotation.from_rotvec(np.radians(torsion_deg) * bond / np.linalg.norm(bond))
    shape = shape - shape[unit.anchors[0]]
    rotation, _ = Rotation.align_vectors(
        [bond, turn.apply(last[before.anchors[0]] - last[before.anchors[1]])],
        [-shape[unit.links[0]], shape[unit.anchors[1]]],
        weights=[np.inf, 1],
    )
    return rotation.apply(shape) + last[before.links[1]]


def _assemble(chain: Chain, placed: Sequence[Positions]) -> Positions:
    shapes = [shape.copy() for shape in placed]
    for end in (0, -1):
        unit, shape = repeat_unit(chain.units[end]), shapes[end]
        bond = shape[unit.links[end]] - shape[unit.anchors[end]]
        shape[unit.links[end]] += (_CAP_BOND_A / np.linalg.norm(bond) - 1) * bond
    return np.array([shapes[place][site] for place, site in chain.sites])
