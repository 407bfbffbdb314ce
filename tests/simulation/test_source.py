import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from insplearn import InputError, load
from insplearn.data.broadening import broaden
from insplearn.data.spectrum import Sticks
from insplearn_sim.jobs.records import read_record, write_record
from insplearn_sim.plugin import MARKER
from insplearn_sim.source import write_simulated

STICKS = [Sticks((0.8, 1.0), (0.5, 3.0)), Sticks((), ()), Sticks((1.7,), (1.0,))]

WITHOUT_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["ase", "pyscf", "tblite", "openmm", "psutil", "rdkit"]))
from insplearn import load
from insplearn.cli.main import main
print(len(load(sys.argv[1])))
print(main(["dimer", "pair.xyz", "--split", "1", "--charges", "0,0"]))
print(main(["calibrate", "dimers.extxyz", "--out", "unused.json"]))
"""


@pytest.fixture
def run(tmp_path):
    """A synthetic simulation folder."""
    columns = {"coupling_ev": [0.1, 0.2, 0.3], "box": ["a", "a", "b"], "slip_a": [1.0, 2.0, np.nan]}
    settings = {
        "level": "fast",
        "window_ev": [0.5, 1.5],
        "line_shape": "lorentzian",
        "broadening_ev": 0.05,
    }
    write_simulated(tmp_path, pd.DataFrame(columns, index=["x", "y", "z"]), STICKS, settings, {})
    return tmp_path


def test_stored_sentences_become_assumptions(run):
    stored = read_record(run / "simulated-dimers.npz")
    stored["provenance"]["notes"] = ["Simulated.", "2 dimers failed."]
    write_record(run / "simulated-dimers.npz", stored)
    data = load(run)
    said = [(each.kind, each.message) for each in data.assumptions]
    assert said == [("origin", "Simulated."), ("left-out", "2 dimers failed.")]
    assert "notes" not in data.provenance


def test_a_folder_loads_grouped_by_box_with_descriptors_as_notes(run):
    data = load(run)
    assert data.index.tolist() == ["x", "y", "z"]
    assert data.having("channel", "condition", "feature") == ["absorption"]
    assert (data.having("target"), data.having("note")) == (["coupling_ev"], ["slip_a"])
    assert data.group_codes().tolist() == [0, 0, 1]
    assert [spectrum.sticks for spectrum in data["absorption"]] == STICKS
    spectrum = data["absorption"]["x"]
    assert (len(spectrum.x), spectrum.x[0], spectrum.x[-1], spectrum.x_unit) == (
        1001,
        0.5,
        1.5,
        "eV",
    )
    assert spectrum.metadata["level"] == "fast"


def test_sticks_can_be_broadened_again_on_loading(run):
    spectrum = load(run, broadening_ev=0.01, line_shape="gaussian")["absorption"]["x"]
    assert spectrum.y.max() == pytest.approx(3.0 * 0.939437 / 0.01)
    with pytest.raises(InputError, match="top of the computed window"):
        load(run, window_ev=(0.5, 3))


@given(st.floats(0.005, 1), st.sampled_from(["lorentzian", "gaussian"]))
def test_a_line_has_its_strength_as_area_and_the_width_at_half_height(width_ev, shape):
    energies_ev = 1 + width_ev * np.linspace(-500, 500, 10_001)
    heights = broaden(Sticks((1.0,), (2.0,)), energies_ev, width_ev, shape)
    assert np.trapezoid(heights, energies_ev) == pytest.approx(2, rel=1e-3)
    assert heights[5005] == pytest.approx(heights.max() / 2)


def test_a_newer_or_damaged_file_is_refused(run):
    write_record(run / MARKER, read_record(run / MARKER) | {"dataset_format": 2})
    with pytest.raises(InputError, match="pip install -U"):
        load(run)
    (run / MARKER).write_bytes((run / MARKER).read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        load(run)


def test_without_the_sim_extra_data_loads_and_commands_say_what_to_install(run):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRA, run], capture_output=True, text=True
    )
    assert done.stdout.split() == ["3", "2", "2"]
    assert done.stderr.count('pip install "insplearn[sim]"') == 2
