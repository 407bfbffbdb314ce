from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("openmm")

from insplearn.errors import InputError
from insplearn_sim.boxes import box_terms, chains_of, state_of
from insplearn_sim.dynamics import BlowUpError, Engine, choose_platform
from insplearn_sim.protocol import Dynamics, Stage


@pytest.fixture(scope="module")
def box(tiny_run):
    annealed = tiny_run[1].boxes[0]
    record = annealed.load()
    return box_terms(annealed.parameters, chains_of(record)), state_of(record)


def test_the_box_is_neutral(box):
    assert sum(terms.charges.sum() for terms in box[0]) == pytest.approx(0, abs=1e-9)


def test_nve_conserves_energy(box):
    terms, state = box
    engine = Engine(terms, Dynamics(step_fs=1, cutoff_nm=0.65, ewald_tolerance=1e-5), "CPU")
    samples = engine.run(state, Stage(name="nve", ensemble="NVE", ps=1), [300] * 20, 0.05, seed=1)
    kinetic = np.array([sample.kinetic_kj_mol for sample in samples])
    total = kinetic + [sample.potential_kj_mol for sample in samples]
    assert total.std() < 0.1 * kinetic.std()
    assert abs(total[-5:].mean() - total[:5].mean()) < 0.005 * kinetic.mean()


def test_the_thermostat_reaches_its_temperature(box):
    terms, state = box
    engine = Engine(terms, Dynamics(cutoff_nm=0.6, friction_per_ps=20), "CPU")
    stage = Stage(name="warm", ensemble="nvt", ps=3, temperature_k=500)
    samples = engine.run(state, stage, [500] * 30, 0.1, seed=1)
    assert np.mean([s.temperature_k for s in samples[5:]]) == pytest.approx(500, rel=0.04)


def test_a_box_that_blows_up_says_so(box):
    terms, state = box
    crushed = replace(state, positions_a=state.positions_a * 0.3)
    stage = Stage(name="melt", ensemble="nvt", ps=1)
    with pytest.raises(BlowUpError, match='blew up in the stage "melt"'):
        Engine(terms, Dynamics(cutoff_nm=0.6), "CPU").run(crushed, stage, [300], 0.1, seed=1)


def test_the_platform_is_the_fastest_that_works():
    assert choose_platform() in ("CUDA", "HIP", "OpenCL", "CPU")
    assert choose_platform("reference") == "Reference"
    with pytest.raises(InputError, match="no working OpenMM platform"):
        choose_platform("abacus")
