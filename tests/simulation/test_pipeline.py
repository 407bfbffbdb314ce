import json
import shutil
import sys

import numpy as np
import pytest

pytest.importorskip("openmm")

from insplearn.runtime.errors import ComputationError, InputError
from insplearn_sim.boxes.checks import Checks, faults_of
from insplearn_sim.boxes.dynamics import Engine
from insplearn_sim.boxes.protocol import BlowUpError, Stage
from insplearn_sim.config import PRESETS, Config, load_config
from insplearn_sim.dimers.pairs import read_dimers
from insplearn_sim.jobs.runner import key_of
from insplearn_sim.pipeline import prepare, simulate
from insplearn_sim.report import recurring_pairs

LOCAL = {"until": "dimers", "workers": 1, "platform": "CPU"}


@pytest.fixture
def finished(tiny_run, tmp_path):
    return shutil.copytree(tiny_run[0], tmp_path / "run")


@pytest.fixture
def packed(finished):
    shutil.rmtree(finished / "jobs" / "anneal")
    return finished


def interfere(monkeypatch, error, when):
    """Raise `error` in the calls of `Engine.run` whose numbers, from 1, are in `when`."""
    real, stages = Engine.run, []

    def run(self, state, stage, *arguments, **options):
        stages.append(stage.name)
        if len(stages) in when:
            raise error
        return real(self, state, stage, *arguments, **options)

    monkeypatch.setattr(Engine, "run", run)
    return stages


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.glob("*.toml")))
def test_every_preset_is_a_neutral_box_that_holds_its_chains(preset):
    config = load_config(preset)
    _, box = prepare(config, "dimers")
    assert box.polymer_chains * 2 == box.counterion_chains * config.box.charged_units


def test_a_stored_configuration_has_the_same_job_keys():
    config = load_config("laptop", complexes={})
    stored = Config(**json.loads(config.model_dump_json()))
    assert key_of(stored) == key_of(config)


def test_the_paper_preset_is_the_papers():
    config = load_config("paper")
    assert (config.boxes, prepare(config, "dimers")[1].edge_a) == (10, 61.32)
    assert [stage.ps for stage in config.protocol.stages] == [0, 1e3, 2e3, 1e3, 1e3, 1e4, 1e3]
    assert config.protocol.total_ps == 16_000


def test_a_run_leaves_its_dimers_and_its_evidence(tiny_run):
    out, run = tiny_run
    assert [d.info["name"] for d in read_dimers(out / "dimers.extxyz")] == [
        d.info["name"] for d in run.dimers
    ]
    page = (out / "boxes.html").read_text()
    for picture in ("history", "ring-rdf", "stacking", "planarity", "box", "dimers"):
        assert f'download="{picture}.svg"' in page
    log = run.boxes[0].load()["log"]
    assert log[-1][1] == pytest.approx(0.2 * 17.2)
    assert max(row[3] for row in log) > 800


def test_an_interrupted_run_resumes_to_the_same_box(tiny_run, tiny_toml, packed, monkeypatch):
    stages = interfere(monkeypatch, KeyboardInterrupt, {7})
    with pytest.raises(KeyboardInterrupt):
        simulate(tiny_toml, packed, **LOCAL)
    resumed = simulate(tiny_toml, packed, **LOCAL).boxes[0].load()
    assert stages[6:8] == ["cool", "cool"]
    assert stages.count("nvt") == 1
    assert np.array_equal(resumed["frames_a"], tiny_run[1].boxes[0].load()["frames_a"])


def test_a_blow_up_is_retried_once_then_fails_the_run(tiny_toml, packed, monkeypatch):
    stages = interfere(monkeypatch, BlowUpError("The box blew up."), {1, 3, 4})
    with pytest.raises(ComputationError, match="box-01: The box blew up"):
        simulate(tiny_toml, packed, **LOCAL)
    assert stages == ["nvt", "nvt", "npt", "npt"]


def test_a_box_that_has_not_settled_fails_and_gives_no_dimers(tiny_toml, finished):
    strict = load_config(tiny_toml, checks={"max_density_drift": 1e-9, "skip_failed": True})
    with pytest.raises(ComputationError, match=r"has not settled: its density still drifts"):
        simulate(strict, finished, overwrite=True, **LOCAL)
    assert "has not settled" in (finished / "boxes.html").read_text()
    assert not (finished / "dimers.extxyz").exists()


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, ""),
        ({"density": 0.6}, "its density is 0.60"),
        ({"density": np.linspace(1.2, 1.4, 20)}, "density still drifts"),
        ({"energy": np.linspace(0, -200, 20)}, "energy still drifts"),
        ({"temperature": 350}, "it is at 350 K"),
        ({"strain": 0.3}, "threads a ring"),
    ],
)
def test_each_check_catches_its_own_fault(changes, fault):
    values = {"density": 1.4, "energy": 0, "temperature": 300, "strain": 0.1} | changes
    columns = np.broadcast_arrays(
        np.arange(20), 300, values["temperature"], values["energy"], values["density"]
    )
    log = [["production", *row] for row in np.transpose(columns)]
    record = {"log": log, "positions_a": np.zeros((100, 3)), "strain": values["strain"]}
    faults = faults_of(record, Stage(name="production", ensemble="npt", ps=20), Checks())
    assert [fault in found for found in faults] == ([True] if fault else [])


def test_a_changed_configuration_replaces_nothing_unasked(tiny_run, tiny_toml, finished):
    hotter = load_config(tiny_toml, dynamics={"friction_per_ps": 8})
    before = (finished / "dimers.extxyz").read_bytes()
    with pytest.raises(InputError, match="other settings for dynamics"):
        simulate(hotter, finished, **LOCAL)
    assert (finished / "dimers.extxyz").read_bytes() == before
    (finished / "simulated-dimers.npz").write_text("labels of the old dimers")
    simulate(hotter, finished, overwrite=True, **LOCAL)
    assert (finished / "dimers.extxyz").read_bytes() != before
    assert not (finished / "simulated-dimers.npz").exists()


def test_more_anneals_extend_a_run_and_move_its_chains(tiny_toml, finished, monkeypatch):
    stages = interfere(monkeypatch, None, ())
    longer = load_config(tiny_toml, protocol={"anneals": 2})
    run = simulate(longer, finished, overwrite=True, **LOCAL)
    assert list(dict.fromkeys(stages)) == ["heat", "hold", "cool", "production"]
    assert stages.count("heat") == 1
    assert {dimer.info["frame"] for dimer in run.dimers} == {1, 3}
    assert min(recurring_pairs(run.dimers)) > 0.2
    assert max(recurring_pairs(run.dimers[:1] * 2)) < 1e-4


def test_a_dry_run_estimates_and_writes_nothing(cli, tmp_path):
    run = cli("simulate", "smoke", "--out", tmp_path / "run", "--dry-run", "--boxes", 3)
    assert (run.data["boxes"], run.data["atoms"]) == (3, 12 * 54 + 6 * 118)
    assert min(run.data["core_seconds"].values()) > 0 < run.data["memory_gb"]
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('based_on = "smoke"\nboxs = 2', '"boxs": Extra inputs'),
        ('based_on = "smoek"', 'Did you mean "smoke"'),
        ('based_on = "bad.toml"', "in a circle"),
        ('based_on = "smoke"\n[box]\npolymer_units = 12', "too small for a chain"),
        ('based_on = "smoke"\n[dynamics]\nstep_fs = nan', "dynamics.step_fs"),
        ('based_on = "smoke"\n[complexes]\ncharges = "hf/nothing"', "is unknown"),
        ('[protocol]\nstages = [{ name = "a", ensemble = "nvt" }]', "give ps"),
        ("boxes = 2", "has no [protocol]"),
        ("format = 2", "newer insplearn"),
        ("boxes = ", "cannot be read as TOML"),
    ],
)
def test_a_bad_configuration_is_refused_before_any_work(cli, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    run = cli("simulate", tmp_path / "bad.toml", "--out", tmp_path / "run")
    assert run.status == 2
    assert message in run.data["error"]
    assert not (tmp_path / "run").exists()


def test_without_the_extra_the_command_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    for name in ("insplearn_sim.config", "insplearn_sim.materials.chemistry"):
        monkeypatch.delitem(sys.modules, name)
    run = cli("simulate", "smoke", "--dry-run")
    assert (run.status, 'pip install "insplearn[sim]"' in run.data["error"]) == (2, True)
