import numpy as np
import pytest

pytest.importorskip("pyscf")
from ase import Atoms
from ase.data import s22
from ase.units import kcal, kJ, mol

from insplearn.runtime.errors import InputError
from insplearn_sim.forcefield.charges import chain_charges
from insplearn_sim.forcefield.complexes import (
    ComplexSettings,
    ranked_complexes,
    starting_complex,
    with_complex_charges,
)
from insplearn_sim.forcefield.levels import calculator, check_level, d2_dispersion, optimise
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.materials.chains import polymer_chain


def test_sulfonates_start_facing_the_polymer(parameters):
    polymer = polymer_chain(parameters.chemistry, 8, 2)
    chains, positions = starting_complex(parameters, polymer, 3, np.random.default_rng(0))
    assert [chain.charge for chain in chains] == [2, -1, -1]
    parts = np.split(positions, np.cumsum([len(chain) for chain in chains])[:-1])
    axis = np.linalg.svd(parts[0] - parts[0].mean(axis=0))[2][0]
    for chain, part in zip(chains[1:], parts[1:], strict=True):
        from_axis = np.linalg.norm(np.cross(part - parts[0].mean(axis=0), axis), axis=1)
        _, sulfur, *_, backbone = chain.matches("[O-]Sc1ccc(cc1)C")[0]
        assert from_axis[sulfur] < 5.6 < 8.2 < from_axis[backbone]


def test_the_best_complexes_give_charges_that_keep_a_box_neutral(parameters, tmp_path):
    polymer = polymer_chain(parameters.chemistry, 2, 2)
    settings = ComplexSettings(
        starts=3, best=2, counterion_units=1, refinement="gaff", charges="xtb"
    )
    with Runner(tmp_path, workers=1) as runner:
        energies = [
            c["energy_kj_mol"] for c in ranked_complexes(parameters, polymer, settings, 0, runner)
        ]
        fitted = with_complex_charges(parameters, polymer, settings, 0, runner)
    assert energies == sorted(energies)
    charges = chain_charges(fitted, polymer)
    assert charges.sum() == pytest.approx(2)
    assert np.abs(charges - chain_charges(parameters, polymer)).max() > 0.02
    assert sorted(round(sum(f.charges), 3) for f in fitted.counterion_charges) == [-1, 0]


def test_b97d_refines_the_water_dimer_to_its_known_geometry():
    dimer = s22.create_s22_system("Water_dimer", dist=1.2)
    relaxed = optimise(dimer, "b97-d/6-31g(d,p)", 0, max_force_ev_a=0.03)
    assert dimer.get_distance(0, 3) > 3.25
    assert relaxed.get_distance(0, 3) == pytest.approx(2.91, abs=0.08)


def test_b97d_binds_the_methane_dimer_only_through_its_dispersion():
    near, far = s22.create_s22_system("Methane_dimer"), s22.create_s22_system("Methane_dimer")
    far.positions[5:] += 30
    level = calculator("b97-d/6-31g(d,p)", 0)
    binding = level.get_potential_energy(near) - level.get_potential_energy(far)
    assert binding / (kcal / mol) == pytest.approx(-0.53, abs=0.25)  # S22's CCSD(T) value.
    assert binding - (d2_dispersion(near)[0] - d2_dispersion(far)[0]) > 0


def test_dispersion_has_its_long_range_limit_and_its_own_gradient():
    energy, _ = d2_dispersion(Atoms("C2", [[0, 0, 0], [10, 0, 0]]))
    assert energy / (kJ / mol) == pytest.approx(-1.25 * 1.75e-3)
    atoms = s22.create_s22_system("Water_dimer")
    moved, step = atoms.copy(), np.random.default_rng(0).normal(0, 1e-6, (6, 3))
    moved.positions += step
    change = d2_dispersion(moved)[0] - d2_dispersion(atoms)[0]
    assert change == pytest.approx(-(d2_dispersion(atoms)[1] * step).sum(), rel=1e-3)


@pytest.mark.parametrize("level", ["b3lpy/6-31g", "hf/no-such-basis", "hf", "/sto-3g"])
def test_an_unknown_level_is_refused(level):
    with pytest.raises(InputError, match="is unknown"):
        check_level(level)
