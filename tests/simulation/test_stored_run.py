"""The archive holds a tiny run in format 1, without its report. Never write it again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import insplearn


@pytest.fixture
def run(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("run-format-1.zip"), tmp_path)
    return tmp_path


def test_its_data_set_still_opens(run):
    data = insplearn.load(run)
    assert data["coupling_ev"].tolist() == [0.03371348639078624, 0.0001238189102688671]
    assert data["absorption"].iloc[0].y.sum() == pytest.approx(189.412382349)
    assert data.having("group") == ["box"]


def test_it_resumes_without_repeating_a_job(run):
    pytest.importorskip("openmm")
    from insplearn_sim.config import Config
    from insplearn_sim.dimers.pairs import read_dimers
    from insplearn_sim.pipeline import simulate

    jobs, stored = set(run.glob("jobs/*/*.npz")), read_dimers(run / "dimers.extxyz")
    config = Config(**json.loads((run / "simulation.json").read_text())["configuration"])
    found = simulate(config, run, until="dimers", workers=1).dimers
    assert set(run.glob("jobs/*/*.npz")) == jobs
    np.testing.assert_allclose(
        [d.positions for d in found], [d.positions for d in stored], atol=1e-4
    )
