import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn_plugins.campaign import Spectra, suggest, triage
from insplearn_plugins.example_data.films import write_films


@pytest.fixture(scope="module")
def partly(films):
    hidden = films.copy()
    hidden.loc[films.index[30:], "conductivity"] = np.nan
    return hidden


@pytest.fixture(scope="module")
def spectra(partly, quick_recipe):
    return Spectra(model=insplearn.fit(partly, conditions=[], recipe=quick_recipe).model)


@pytest.mark.parametrize("goal", ["max", "min", 20])
def test_triage_measures_the_best_films_and_skips_others(films, partly, spectra, goal):
    y = films["conductivity"]
    merit = {"max": y, "min": -y, 20: -(y - 20).abs()}[goal]
    found = triage(partly, goal=goal, spectra=spectra, measure_minutes=10, other_minutes=20)
    skipped = found.samples("skip")
    assert sorted(found.table["sample"]) == list(films.index[30:])
    assert len(skipped) >= 5
    assert not set(skipped) & set(merit.nlargest(3).index)
    assert found.minutes_saved == 10 * len(skipped)
    assert found.share_saved == pytest.approx(len(skipped) / 90)


def test_each_reason_is_given(partly, spectra):
    odd, name = partly.copy(), triage(partly, spectra=spectra).samples("skip")[0]
    odd.at[name, "postanneal"] = odd.at[name, "postanneal"].replace(
        y=odd.at[name, "postanneal"].y * 9
    )
    reasons = triage(odd, spectra=spectra).table.set_index("sample")["reason"]
    assert "out of domain" in reasons[name]
    assert reasons.str.contains("best").any()
    assert triage(partly, spectra=spectra, max_width=0.1).table["reason"].str.contains("wide").all()


def test_films_past_the_limit_are_put_off_and_save_no_time(partly, spectra):
    found = triage(partly, spectra=spectra, max_width=0, limit=4, measure_minutes=10)
    assert found.table["decision"].tolist() == ["measure"] * 4 + ["later"] * 26
    assert found.minutes_saved == 0


def test_nothing_is_skipped_without_a_model_that_has_skill(partly, quick_recipe):
    assert len(triage(partly[25:]).samples("measure")) == 30
    noise = partly.copy()
    noise.loc[partly.index[:30], "conductivity"] = np.random.default_rng(0).normal(size=30)
    assert len(triage(noise, spectra=Spectra(recipe=quick_recipe)).samples("measure")) == 30


def test_spectra_tell_the_search_what_the_measurements_would(films, partly, spectra, space):
    def surface(data, used):
        found = suggest(data, space, "conductivity", 1, spectra=used)
        return found.response.predict(found.space.listed(1000))[0]

    whole = surface(films, None)
    with_spectra, without = (np.std(surface(partly, used) - whole) for used in (spectra, None))
    assert with_spectra < without / 2


def test_commands_find_the_spectra_beside_a_sheet(cli, partly, spectra, space, tmp_path):
    sheet, model = write_films(partly[20:40], tmp_path / "lab"), tmp_path / "m.insplearn"
    (tmp_path / "lab" / "spectra" / "film040_postanneal.csv").unlink()
    insplearn.save_model(spectra.model, model)
    options = ("--space", space, "--target", "conductivity", "--model", model)
    run = cli("triage", sheet, *options, "--measure-minutes", 12, "--out", tmp_path / "t.csv")
    assert sorted(run.data["measure"] + run.data["skip"]) == list(partly.index[30:39])
    assert run.data["minutes_saved"] == 12 * len(run.data["skip"])
    assert len(pd.read_csv(tmp_path / "t.csv")) == 9
    run = cli("suggest", sheet, *options, "--batch", 2)
    assert run.data["from_spectra"] >= 7
    assert run.data["from_spectra"] + run.data["pending"] == 10
    assert cli("suggest", sheet, *options, "--batch", 2, "--ignore-spectra").data["pending"] == 10


def test_the_robot_example_improves_and_skips_measurements(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "robot_loop.py"))
    table = pd.read_csv(example["run"](tmp_path, (24, 10)).sheet)
    means = table.groupby("batch")["conductivity"].mean()
    assert len(table) == 34
    assert means[2] > 1.3 * means[1]
    assert table["conductivity"].isna().any()
