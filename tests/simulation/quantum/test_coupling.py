import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.linalg import block_diag, eigh

from insplearn_sim.quantum.coupling import (
    effective_couplings,
    orbitals_by_character,
    projected_couplings_ev,
    splitting_coupling_ev,
)

# Tables 1 to 3 of the supporting information of Roch et al.: the HOMO levels of A⁺², B⁺², A⁺³ and
# B⁺³ in eV, the +5 dimer's gap in meV, and the tabulated J in meV.
PUBLISHED = [
    (-9.134, -9.139, -11.850, -11.932, 873, 870),
    (-9.254, -9.263, -11.934, -12.017, 873, 870),
    (-9.144, -9.149, -11.863, -11.944, 489, 483),
    (-9.164, -9.171, -11.842, -11.921, 381, 374),
    (-9.126, -9.190, -12.031, -12.031, 961, 959),
    (-9.137, -9.200, -12.044, -12.044, 962, 960),
    (-9.156, -9.208, -11.653, -12.021, 947, 893),
]


@pytest.mark.parametrize(("a", "b", "a_ion", "b_ion", "gap_mev", "table_mev"), PUBLISHED)
def test_the_splitting_is_half_the_published_value(a, b, a_ion, b_ion, gap_mev, table_mev):
    coupling_ev = splitting_coupling_ev(gap_mev / 1000, (a, b), (a_ion, b_ion))
    assert 2000 * coupling_ev == pytest.approx(table_mev, abs=0.5)


def test_the_splitting_is_undefined_where_the_offset_exceeds_the_gap():
    assert np.isnan(splitting_coupling_ev(0.1, (-9, -9), (-12, -12.2)))


@given(st.floats(-12, -5), st.floats(-12, -5), st.floats(-0.5, 0.5), st.floats(-0.2, 0.2))
def test_projection_gives_the_gap_of_the_two_state_problem(a, b, fock_ab, overlap_ab):
    fock, overlap = (
        np.array([[a, fock_ab], [fock_ab, b]]),
        np.array([[1, overlap_ab], [overlap_ab, 1]]),
    )
    coupling = projected_couplings_ev(fock, overlap, 1).item()
    gap = np.diff(eigh(fock, overlap, eigvals_only=True)).item()
    assert gap == pytest.approx(
        np.hypot((a - b) / np.sqrt(1 - overlap_ab**2), 2 * coupling), abs=1e-9
    )


@given(st.floats(0, np.pi), st.floats(0, np.pi))
def test_a_coupling_does_not_depend_on_how_degenerate_orbitals_were_mixed(first, second):
    def mixing(angle):
        cos, sin = np.cos(angle), np.sin(angle)
        return block_diag(1, [[cos, -sin], [sin, cos]], np.eye(3))

    transfer = np.diag([0.5, 0.3, 0.1, 0.07, 0.9, 0.9])
    levels = np.array([-9, -7.001, -7, -1, 0, 1])
    couplings = effective_couplings(mixing(first).T @ transfer @ mixing(second), levels, levels)
    assert couplings.coupling_ev == pytest.approx(np.sqrt((0.3**2 + 0.1**2) / 4))
    assert couplings.lumo_coupling_ev == pytest.approx(0.07)
    assert couplings.homo_spacing_ev == pytest.approx(0.001)


def test_orbitals_are_picked_by_character_not_by_index():
    overlaps = np.array([[0.7, 0.7], [0.1, 0], [0, 0.1], [0.7, -0.7]])
    assert orbitals_by_character(np.array([-7.0, -6.8, -6.5, -6.2]), overlaps).tolist() == [
        -7,
        -6.2,
    ]
