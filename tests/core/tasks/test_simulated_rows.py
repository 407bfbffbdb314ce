"""Simulated spectra beside measured ones. The "measured" files here are simulated too."""

import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn import InputError
from insplearn.data.broadening import broaden
from insplearn.tasks.simulated_rows import with_simulated
from insplearn.tasks.task import make_task

NM = np.arange(800, 2600, 2.0)


def absorbance(dimer, scale=0.02):
    return scale * broaden(dimer.sticks, 1239.841984 / NM, 0.05)


def write_lab(folder, spectra, **columns):
    folder.mkdir()
    names = [f"film{number:02}" for number in range(len(spectra))]
    for name, y in zip(names, spectra, strict=True):
        table = pd.DataFrame({"Wavelength (nm)": NM, "Absorbance": y})
        table.to_csv(folder / f"{name}_annealed.csv", index=False, float_format="%.6f")
    pd.DataFrame({"sample": names, **columns}).to_csv(folder / "samples.csv", index=False)
    return folder / "samples.csv"


def test_a_simulated_model_takes_files_of_any_height_and_flags_strange_ones(
    dimers, band_recipe, cli, tmp_path
):
    model = insplearn.fit(dimers[:600], "coupling_ev", recipe=band_recipe, baselines=False).model
    insplearn.save_model(model, tmp_path / "model")
    new = dimers[-30:]
    scales = np.geomspace(0.005, 0.05, 30)
    alike = list(map(absorbance, new["absorption"], scales))
    noisy = alike[-1] + np.random.default_rng(0).normal(0, 0.003, len(NM))
    blurred = broaden(new["absorption"].iloc[0].sticks, 1239.841984 / NM, 0.15) / 50
    sheet = write_lab(tmp_path / "lab", [*alike, noisy, blurred, NM / 2000, 0 * NM])
    run = cli("predict", tmp_path / "model", sheet, "--above", 0.01)
    found = pd.DataFrame(run.data["predictions"])
    direct = model.predict(new)["predicted"]
    assert np.median(np.abs(found["predicted"][:30] / direct - 1)) < 0.1
    assert found["in_domain"][:30].mean() > 0.8
    assert not found["in_domain"][30:].any()
    assert "noise" in found["reason"][30]
    assert "broader" in found["reason"][31]


def test_simulated_samples_help_and_are_never_scored(dimers, band_recipe, tmp_path):
    measured = dimers[-40:]
    spectra = list(map(absorbance, measured["absorption"]))
    sheet = write_lab(tmp_path / "lab", spectra, coupling_ev=measured["coupling_ev"].to_numpy())
    lab = insplearn.load(sheet)
    result = insplearn.fit(
        lab, "coupling_ev", simulated=dimers[:600], recipe=band_recipe, n_folds=2
    )
    assert list(result.predictions["sample"]) == list(lab.index)
    assert result.scores.kendall > result.targets["coupling_ev"].baselines["measured_alone"].kendall
    result.save(tmp_path / "results")
    loaded = insplearn.load_model(tmp_path / "results")
    assert loaded.notes == []
    assert len(loaded.part_for(None).y) == 640
    assert loaded.predict(lab).equals(result.model.predict(lab))


def test_no_held_out_row_is_trained_on_and_boxes_stay_whole(dimers):
    measured = dimers[-20:].drop(columns="box").with_roles(targets=["coupling_ev"])
    task = with_simulated(make_task(measured, "coupling_ev"), dimers[:100])
    training, y = task.training(np.arange(15))
    assert len(y) == 115
    assert not set(measured.index[15:]) & set(training.index)
    assert training.group_codes().max() + 1 == 15 + dimers[:100]["box"].nunique()


def test_simulated_data_that_cannot_join_is_refused_with_the_cause(films, dimers):
    with pytest.raises(InputError, match='no column "conductivity"'):
        insplearn.fit(films, simulated=dimers)
    renamed = films.rename(columns={"conductivity": "coupling_ev"})
    far = renamed.assign(postanneal=[s.replace(x=s.x / 2) for s in films["postanneal"]])
    with pytest.raises(InputError, match="share no range"):
        insplearn.fit(far, "coupling_ev", conditions=[], simulated=dimers)


@pytest.mark.parametrize("is_simulated", [True, False])
def test_a_row_is_simulated_as_stated_whatever_its_sticks(dimers, is_simulated):
    changes = {"sticks": None} if is_simulated else {"is_simulated": False}
    rows = dimers[:12].assign(absorption=[s.replace(**changes) for s in dimers["absorption"][:12]])
    model = insplearn.fit(rows, "coupling_ev", group="none", recipe="pls", baselines=False).model
    assert (model.channels_to_read is None) == is_simulated
