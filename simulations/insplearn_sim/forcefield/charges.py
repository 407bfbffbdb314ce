"""Atomic charges: fitted to electrostatic potentials, and carried from fragments to chains."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ase.units import Bohr, Hartree, kcal, mol
from numpy.typing import NDArray
from rdkit import Chem
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from insplearn_sim.forcefield.parameters import FragmentCharges, Parameters
from insplearn_sim.materials.chains import Chain, repeat_unit

__all__ = ["chain_charges", "fit_charges"]

Matrix = NDArray[np.float64]

# The hyperbolic restraint of Bayly, Cieplak, Cornell and Kollman's RESP, in atomic units.
_RESTRAINT, _RESTRAINT_WIDTH = 0.0005, 0.1


def chain_charges(parameters: Parameters, chain: Chain) -> NDArray[np.float64]:
    """One charge an atom. They add up to the chain's charge exactly."""
    if parameters.is_polymer(chain):
        charges, *other = (
            _transfer(f.chain, chain) @ f.charges for f in parameters.polymer_charges
        )
        if other:
            hole = other[0] - charges
            charges = charges + hole * (chain.charge - charges.sum()) / hole.sum()
    else:
        kinds = parameters.counterion_charges
        charges = np.sum([_transfer(f.chain, chain) @ f.charges for f in kinds], axis=0)
    return charges + (chain.charge - charges.sum()) / len(chain)


def fit_charges(
    fragments: Sequence[Chain], samples: Sequence[tuple[Sequence[Chain], Mapping[str, Any]]]
) -> tuple[list[FragmentCharges], float]:
    """Restrained charges of `fragments`, and the potential's RMS error in kcal/mol/e.

    A sample is the chains of a molecule or complex, with the potential around it. Each fragment
    keeps its own total, and atoms that its bonds cannot tell apart get the same charge.
    """
    classes = [_symmetry_classes(fragment) for fragment in fragments]
    to_atoms = block_diag(*classes)
    design = np.vstack(
        [
            (Bohr / cdist(sample["points"], sample["positions"]))
            @ np.block([[_transfer(f, chain) for f in fragments] for chain in chains])
            @ to_atoms
            for chains, sample in samples
        ]
    )
    potential = np.concatenate([sample["potential"] for _, sample in samples])
    totals = block_diag(*(matrix.sum(axis=0) for matrix in classes))
    heavy_atoms = (np.concatenate([f.numbers for f in fragments]) > 1) @ to_atoms
    right = np.concatenate([design.T @ potential, [fragment.charge for fragment in fragments]])
    values = np.zeros(design.shape[1])
    for _ in range(50):
        restraint = len(samples) * _RESTRAINT * heavy_atoms / np.hypot(values, _RESTRAINT_WIDTH)
        normal = design.T @ design + np.diag(restraint)
        left = np.block([[normal, totals.T], [totals, np.zeros((len(totals),) * 2)]])
        values = np.linalg.lstsq(left, right)[0][: len(values)]
    parts = np.split(to_atoms @ values, np.cumsum([len(fragment) for fragment in fragments])[:-1])
    error = np.sqrt(np.mean((design @ values - potential) ** 2)) * Hartree / (kcal / mol)
    fitted = [
        FragmentCharges(chain=fragment, charges=part.round(5).tolist())
        for fragment, part in zip(fragments, parts, strict=True)
    ]
    return fitted, float(error)


def _symmetry_classes(chain: Chain) -> Matrix:
    """Atoms by classes. Bond orders are ignored, so a sulfonate's three oxygens are alike."""
    skeleton = Chem.RWMol(chain.molecule)
    for bond in skeleton.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
    for atom in skeleton.GetAtoms():
        atom.SetFormalCharge(0)
    ranks = np.array(Chem.CanonicalRankAtoms(skeleton, breakTies=False))
    return (ranks[:, None] == np.unique(ranks)).astype(float)


def _transfer(fragment: Chain, chain: Chain) -> Matrix:
    """The map from a fragment's charges to those of the chain's units of the same kind.

    End units take the fragment's ends and all others its middle. Where the chain goes on and the
    fragment ends, the cap's charge joins the atom that bore it.
    """
    if fragment.units == chain.units:
        return np.eye(len(chain))
    unit = repeat_unit(fragment.units[0])
    last, fragment_last = len(chain.units) - 1, len(fragment.units) - 1
    rows = {site: row for row, site in enumerate(chain.sites)}
    anchor_of = dict(zip(unit.links, unit.anchors, strict=True))
    matrix = np.zeros((len(chain), len(fragment)))
    for place in (p for p, smiles in enumerate(chain.units) if smiles == fragment.units[0]):
        ends = {0} if place == 0 else set()
        ends |= {fragment_last} if place == last else set()
        sources = ends or {fragment_last // 2}
        for column, (source, site) in enumerate(fragment.sites):
            if source in sources:
                row = rows[place, site if (place, site) in rows else anchor_of[site]]
                is_cap = site in anchor_of
                matrix[row, column] += 1 if is_cap else 1 / len(sources)
    return matrix
