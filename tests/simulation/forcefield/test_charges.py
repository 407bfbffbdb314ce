import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist

pytest.importorskip("pyscf")
from ase.build import molecule
from ase.units import Bohr, Debye

from insplearn_sim.forcefield.calculations import potential_job
from insplearn_sim.forcefield.charges import chain_charges, fit_charges
from insplearn_sim.materials.chains import counterion_chain, polymer_chain, straight_positions


def potential_around(numbers, positions, charge, level):
    job = potential_job(numbers, positions, charge, level)
    return job.function(**job.arguments)


@given(units=st.integers(1, 12), charge=st.integers(0, 4))
def test_pedot_has_its_charge_and_reads_the_same_from_both_ends(parameters, units, charge):
    chain = polymer_chain(parameters.chemistry, units, charge)
    charges = chain_charges(parameters, chain)
    assert charges.sum() == pytest.approx(charge, abs=1e-9)
    by_unit = np.bincount([place for place, _ in chain.sites], charges)
    assert by_unit == pytest.approx(by_unit[::-1], abs=1e-4)


@given(units=st.integers(1, 20), seed=st.integers(0, 100))
def test_each_pss_unit_keeps_its_own_charge(parameters, units, seed):
    chain = counterion_chain(parameters.chemistry, units, units // 3, np.random.default_rng(seed))
    by_unit = np.bincount([place for place, _ in chain.sites], chain_charges(parameters, chain))
    assert by_unit == pytest.approx([-("[O-]" in unit) for unit in chain.units], abs=1e-3)


def test_the_fit_recovers_the_charges_behind_a_synthetic_potential(parameters):
    chain = polymer_chain(parameters.chemistry, 2, 2)
    positions, true = straight_positions(chain), chain_charges(parameters, chain)
    sample = potential_around(chain.numbers, positions, 2, "xtb")
    sample["potential"] = Bohr / cdist(sample["points"], positions) @ true
    (fitted,), error = fit_charges([chain], [([chain], sample)])
    errors = np.abs(fitted.charges - true)
    assert errors[chain.numbers != 6].max() < 0.05  # The restraint shrinks buried carbons' more.
    assert error < 0.2


def test_the_hartree_fock_potential_of_water_gives_its_published_charges():
    water = molecule("H2O")
    sample = potential_around(water.numbers, water.positions, 0, "hf/6-31g(d,p)")
    design = Bohr / cdist(sample["points"], water.positions) @ [-2, 1, 1]
    hydrogen = design @ sample["potential"] / (design @ design)
    dipole = np.linalg.norm(hydrogen * np.array([-2, 1, 1]) @ water.positions) / Debye
    assert hydrogen == pytest.approx(0.40, abs=0.015)
    assert dipole == pytest.approx(2.2, abs=0.1)
