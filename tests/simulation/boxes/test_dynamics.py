import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("openmm")

from insplearn.runtime.errors import InputError
from insplearn_sim.boxes.annealing import box_terms, chains_of, state_of
from insplearn_sim.boxes.dynamics import Engine, choose_platform
from insplearn_sim.boxes.protocol import BlowUpError, Dynamics, Stage


@pytest.fixture(scope="module")
def box(tiny_run):
    annealed = tiny_run[1].boxes[0]
    record = annealed.load()
    return box_terms(annealed.parameters, chains_of(record)), state_of(record)


@pytest.fixture
def gromacs():
    if shutil.which("gmx") is None:
        pytest.skip("GROMACS is not installed")


@pytest.fixture(params=["CPU", "GROMACS"])
def platform(request):
    if request.param == "GROMACS":
        request.getfixturevalue("gromacs")
    return request.param


def test_gromacs_gives_the_energy_of_openmm(box, gromacs):
    terms, state = box
    settings = Dynamics(cutoff_nm=0.65, ewald_tolerance=1e-5)
    stage = Stage(name="warm", ensemble="npt", ps=1)
    sample = Engine(terms, settings, "gromacs").run(state, stage, [300] * 2, 0.2, seed=1)[-1]
    still = Engine(terms, settings, "CPU").run(sample.state, stage, [300], 1e-6, seed=1)[0]
    tolerance = 0.01 * len(state.positions_a)
    assert sample.potential_kj_mol == pytest.approx(still.potential_kj_mol, abs=tolerance)


def test_molecules_stay_whole_and_unwrapped(box, platform):
    terms, state = box
    far = replace(state, positions_a=state.positions_a + 3 * state.edge_a)
    stage = Stage(name="warm", ensemble="nvt", ps=1)
    sample = Engine(terms, Dynamics(cutoff_nm=0.6), platform).run(far, stage, [300], 0.1, seed=1)[0]
    assert 0 < np.abs(sample.state.positions_a - far.positions_a).max() < 3


def test_gromacs_names_its_install_command_when_missing(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="conda-forge gromacs"):
        choose_platform("gromacs")


def test_the_box_is_neutral(box):
    assert sum(terms.charges.sum() for terms in box[0]) == pytest.approx(0, abs=1e-9)


def test_nve_conserves_energy(box, platform):
    terms, state = box
    engine = Engine(terms, Dynamics(step_fs=1, cutoff_nm=0.65, ewald_tolerance=1e-5), platform)
    samples = engine.run(state, Stage(name="nve", ensemble="NVE", ps=1), [300] * 20, 0.05, seed=1)
    kinetic = np.array([sample.kinetic_kj_mol for sample in samples])
    total = kinetic + [sample.potential_kj_mol for sample in samples]
    assert total.std() < 0.1 * kinetic.std()
    assert abs(total[-5:].mean() - total[:5].mean()) < 0.005 * kinetic.mean()


def test_the_thermostat_reaches_its_temperature(box, platform):
    terms, state = box
    engine = Engine(terms, Dynamics(cutoff_nm=0.6, friction_per_ps=20), platform)
    stage = Stage(name="warm", ensemble="nvt", ps=3, temperature_k=500)
    samples = engine.run(state, stage, [500] * 30, 0.1, seed=1)
    assert np.mean([s.temperature_k for s in samples[5:]]) == pytest.approx(500, rel=0.04)


def test_a_box_that_blows_up_says_so(box, platform):
    terms, state = box
    crushed = replace(state, positions_a=state.positions_a * 0.3)
    stage = Stage(name="melt", ensemble="nvt", ps=1)
    with pytest.raises(BlowUpError, match='blew up in the stage "melt"'):
        Engine(terms, Dynamics(cutoff_nm=0.6), platform).run(crushed, stage, [300], 0.1, seed=1)


def test_the_platform_is_the_fastest_that_works():
    assert choose_platform() in ("CUDA", "HIP", "OpenCL", "CPU")
    assert choose_platform("reference") == "Reference"
    with pytest.raises(InputError, match="no working OpenMM platform"):
        choose_platform("abacus")
