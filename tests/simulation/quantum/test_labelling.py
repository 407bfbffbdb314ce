import numpy as np
import pandas as pd
import pytest

from insplearn import load
from insplearn.runtime.errors import ComputationError
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.quantum.fast.level import Fast
from insplearn_sim.quantum.labelling import label_dimers
from insplearn_sim.quantum.settings import QuantumSettings

FAST = QuantumSettings(level="fast", window_ev=(1, 4), splitting=True)


def label(dimers, settings, out, **options):
    with Runner(out / "jobs", **{"workers": 1} | options) as runner:
        return label_dimers(dimers, settings, out, runner)


@pytest.fixture
def stacks(pedot, stack):
    return [
        stack(pedot(2), (slip, 0.5, 3.9), 2, name=f"slip-{slip}", box=f"box-{slip % 2}")
        for slip in range(4)
    ]


def test_pyscf_labels_go_all_the_way_into_a_fit(cli, tmp_path, ethylene, stack):
    gaps = np.linspace(3.0, 4.4, 15)
    dimers = [stack(ethylene, (gap, 0, 0), box=f"box-{i % 3}") for i, gap in enumerate(gaps)]
    settings = QuantumSettings(level="dft", basis="sto-3g", window_ev=(7, 12), broadening_ev=0.5)
    labels = label(dimers, settings, tmp_path)
    assert (labels.dimers, labels.boxes, labels.failures) == (15, 3, [])
    assert len(list((tmp_path / "jobs" / "dft-monomer").glob("*.npz"))) == 1
    data = load(tmp_path)
    assert data["coupling_ev"].is_monotonic_decreasing
    assert set(data["level"]) == {"dft"}
    run = cli(
        "fit", tmp_path, "--target", "coupling_ev", "--recipe", "pls", "--out", tmp_path / "fit"
    )
    assert run.data["scores"]["r2"] > 0.5


def test_a_dimer_that_fails_is_listed_and_the_rest_become_data(tmp_path, stacks, monkeypatch):
    def failing(method, slip):
        def call(self, molecules, *arguments):
            if np.isclose(np.ptp([one.positions[0, 0] for one in molecules]), slip):
                raise ComputationError("It did not converge.")
            return method(self, molecules, *arguments)

        return call

    monkeypatch.setattr(Fast, "excitations", failing(Fast.excitations, 1))
    monkeypatch.setattr(Fast, "ionised_levels_ev", failing(Fast.ionised_levels_ev, 2))
    stacks[3].positions[0] = stacks[3].positions[1]
    label(stacks, FAST, tmp_path)
    failures = pd.read_csv(tmp_path / "failures.csv", index_col="sample")
    assert failures.part.to_dict() == {
        "slip-1": "spectrum",
        "slip-2": "splitting",
        "slip-3": "geometry",
    }
    assert failures.cause["slip-1"] == "It did not converge."
    splitting = load(tmp_path)["splitting_coupling_ev"]
    assert splitting.isna().to_dict() == {"slip-0": False, "slip-2": True}

    with pytest.raises(ComputationError, match="No dimer could be computed"):
        label(stacks[1:2], FAST, tmp_path)
    assert not (tmp_path / "simulated-dimers.npz").exists()


def test_a_new_window_repeats_only_the_spectra(tmp_path, stacks):
    label(stacks, FAST, tmp_path)
    label(stacks, FAST.model_copy(update={"window_ev": (1, 3)}), tmp_path)
    counts = {kind.name: len(list(kind.glob("*.npz"))) for kind in (tmp_path / "jobs").iterdir()}
    assert (counts["fast-monomer"], counts["fast-coupling"], counts["fast-spectrum"]) == (1, 4, 8)
    assert load(tmp_path)["absorption"].iloc[0].x[-1] == 3


def test_dask_gives_the_same_data_set_as_a_local_run(tmp_path, stacks):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    label(stacks, FAST, tmp_path / "local")
    label(stacks, FAST, tmp_path / "dask", workers=2, scheduler="local")
    local, dask = load(tmp_path / "local"), load(tmp_path / "dask")
    pd.testing.assert_frame_equal(
        *(one.drop(columns="absorption") for one in (local, dask)), atol=1e-6
    )
    for a, b in zip(local["absorption"], dask["absorption"], strict=True):
        np.testing.assert_allclose(a.y, b.y, atol=1e-3)
