"""Electronic couplings between two molecules, as functions of arrays."""

from dataclasses import dataclass

import numpy as np

from insplearn.data import Array

__all__ = [
    "FRONTIER_DEPTH",
    "Couplings",
    "effective_couplings",
    "frontier_indices",
    "has_degenerate_homo",
    "orbitals_by_character",
    "projected_couplings_ev",
    "splitting_coupling_ev",
]

# This many occupied and this many empty orbitals of each molecule are coupled.
FRONTIER_DEPTH = 3
# An orbital this close to the frontier counts fully, and from the second gap on, not at all.
_DEGENERATE_GAPS_EV = (0.010, 0.030)


@dataclass(frozen=True)
class Couplings:
    """HOMO-HOMO and LUMO-LUMO couplings, and the smaller of the two molecules' gaps from the HOMO
    to the orbital below it and from the LUMO to the one above.
    """

    coupling_ev: float
    lumo_coupling_ev: float
    homo_spacing_ev: float
    lumo_spacing_ev: float


def frontier_indices(occupied: int, total: int) -> list[int]:
    """HOMO−2 to LUMO+2. In a molecule with fewer orbitals the outermost one repeats."""
    around = np.arange(occupied - FRONTIER_DEPTH, occupied + FRONTIER_DEPTH)
    return np.clip(around, 0, total - 1).tolist()


def projected_couplings_ev(fock_ev: Array, overlap: Array, split: int) -> Array:
    """Transfer integrals from each of the first `split` orbitals to each of the others.

    J = (F_ab − S_ab (F_aa + F_bb) / 2) / (1 − S_ab²), equation 2 of Roch et al. Both matrices are
    in the basis of the two molecules' own orbitals.
    """
    sites = np.diag(fock_ev)
    between = overlap[:split, split:]
    mean_site = (sites[:split, None] + sites[split:]) / 2
    return (fock_ev[:split, split:] - between * mean_site) / (1 - between**2)


def effective_couplings(transfer_ev: Array, levels_a_ev: Array, levels_b_ev: Array) -> Couplings:
    """Reduce the transfer integrals between frontier orbitals to one for HOMOs, one for LUMOs.

    An SCF returns an arbitrary mixture of degenerate orbitals. The root mean square over the whole
    set does not depend on that mixture, and is |J| itself for a set of one.
    """

    def reduce(outwards: slice) -> tuple[float, float]:
        gaps = [np.abs(e[outwards] - e[outwards][0]) for e in (levels_a_ev, levels_b_ev)]
        weights = np.outer(*(_degeneracy_weights(gap) for gap in gaps))
        mean_square = np.average(transfer_ev[outwards, outwards] ** 2, weights=weights)
        return float(np.sqrt(mean_square)), float(min(gap[1] for gap in gaps))

    homo, homo_spacing = reduce(slice(FRONTIER_DEPTH - 1, None, -1))
    lumo, lumo_spacing = reduce(slice(FRONTIER_DEPTH, None))
    return Couplings(homo, lumo, homo_spacing, lumo_spacing)


def _degeneracy_weights(gaps_ev: Array) -> Array:
    return np.interp(gaps_ev, _DEGENERATE_GAPS_EV, (1, 0))


def has_degenerate_homo(levels_ev: Array) -> bool:
    """Whether frontier levels leave it open which orbital is the HOMO."""
    return bool(
        levels_ev[FRONTIER_DEPTH - 1] - levels_ev[FRONTIER_DEPTH - 2] < _DEGENERATE_GAPS_EV[0]
    )


def orbitals_by_character(levels_ev: Array, overlaps: Array) -> Array:
    """The levels of the orbitals that most resemble some reference orbitals, in rising order.

    `overlaps` has a row for each level and a column for each reference. Orbitals cross as
    molecules approach or lose an electron, so an index does not identify one.
    """
    weights = (overlaps**2).sum(axis=1)
    return np.sort(levels_ev[np.argsort(weights)[-overlaps.shape[1] :]])


def splitting_coupling_ev(
    gap_ev: float, homos_ev: tuple[float, float], ionised_homos_ev: tuple[float, float]
) -> float:
    """J = ½ √(Δ² − δ²), from the gap Δ between the ionised dimer's two HOMO-like orbitals.

    δ = (ε_A⁺ + ε_B) − (ε_A + ε_B⁺), in the HOMO levels of the molecules before and after
    ionisation. Table 3 in the supporting information of Roch et al. lists twice this value.
    It is NaN where |δ| exceeds Δ, since the two-state model then has no solution.
    """
    offset_ev = (ionised_homos_ev[0] + homos_ev[1]) - (homos_ev[0] + ionised_homos_ev[1])
    square = gap_ev**2 - offset_ev**2
    return float(np.sqrt(square) / 2) if square >= 0 else float("nan")
