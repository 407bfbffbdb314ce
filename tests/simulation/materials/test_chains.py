import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import pdist

pytest.importorskip("rdkit")
from rdkit import Chem

from insplearn.runtime.errors import InputError
from insplearn_sim.materials.chains import (
    coiled_positions,
    counterion_chain,
    polymer_chain,
    straight_positions,
)
from insplearn_sim.materials.chemistry import CHEMISTRIES, load_chemistry
from insplearn_sim.materials.composition import BoxSettings, compose

CHEMISTRY = load_chemistry()


def test_a_pedot_dimer_is_biedot():
    built = Chem.MolToSmiles(Chem.RemoveHs(polymer_chain(CHEMISTRY, 2, 0).molecule))
    assert built == Chem.CanonSmiles("C1COC2=C(SC=C2O1)C3=C4C(=CS3)OCCO4")


@given(st.integers(1, 12))
def test_pedot_of_any_length_has_its_formula(units):
    counts = np.bincount(polymer_chain(CHEMISTRY, units, 0).numbers)
    assert counts[[6, 1, 8, 16]].tolist() == [6 * units, 4 * units + 2, 2 * units, units]


def test_a_straight_chain_has_its_sulfurs_anti():
    chain = polymer_chain(CHEMISTRY, 5, 2)
    atoms = chain.atoms(straight_positions(chain))
    angles = atoms.get_dihedrals(chain.matches("s:c-c:s"))
    assert angles == pytest.approx(np.full(8, 180), abs=10)


def test_pss_is_an_atactic_coil_with_sulfonates_at_random_places():
    rng = np.random.default_rng(0)
    chains = [counterion_chain(CHEMISTRY, 20, 4, rng) for _ in range(6)]
    assert len({chain.units for chain in chains}) == 6
    meso = []
    for chain in chains:
        assert len(chain.matches("[O-]")) == 4 == -chain.charge
        positions = coiled_positions(chain, rng, 33)
        lengths = np.linalg.norm(np.subtract(*positions[np.transpose(chain.bonds)]), axis=1)
        assert 0.9 < lengths.min() < lengths.max() < 1.9
        assert 0.9 < pdist(positions).min() < pdist(positions).max() < 33.5
        centres = sorted(m for m in chain.matches("[CX4](c)([CX4])[CX4]") if m[2] < m[3])
        hands = [np.linalg.det(positions[list(m[1:])] - positions[m[0]]) > 0 for m in centres]
        meso += list(np.diff(hands) == 0)
    assert 0.35 < np.mean(meso) < 0.65


def test_the_papers_box_has_its_density():
    box = compose(CHEMISTRY, BoxSettings(polymer_chains=66, edge_a=61.32), 0.8)
    assert (box.counterion_chains, box.atoms) == (33, 20_130)
    grams = (66 * 1123.2 + 33 * 3682.4) / 6.02214e23  # C48H34O16S8 and C160H158O60S20.
    assert box.density_g_cm3 == pytest.approx(grams / 61.32e-8**3, rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "cutoff_nm", "message"),
    [
        ({"polymer_chains": 8}, 0.8, "too small for a chain"),
        ({}, 1.9, "too small for a cutoff"),
        ({"polymer_chains": 17}, 0.8, "cannot be made neutral"),
        ({"polymer_charge": -2}, 0.8, "cannot be made neutral"),
        ({"charged_units": 21}, 0.8, "more than counterion_units"),
        ({"edge_a": 20}, 0.8, "edge_a gives"),
        ({"polymer_chains": 10**9}, 0.8, "atoms is over"),
    ],
)
def test_an_impossible_box_is_refused(settings, cutoff_nm, message):
    with pytest.raises(InputError, match=message):
        compose(CHEMISTRY, BoxSettings(**settings), cutoff_nm)


def test_a_unit_without_its_links_is_refused(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text((CHEMISTRIES / "pedot-pss.toml").read_text().replace('"[*:1]c1', '"c1'))
    with pytest.raises(InputError, match=r"polymer\.unit.*one \[\*:1\]"):
        load_chemistry(path)
