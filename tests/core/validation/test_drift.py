import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn import Dataset
from insplearn.data.spectrum import Spectrum
from insplearn.tasks.ordering import carrying_order
from insplearn.tasks.task import make_task

SIZE = 80
X_NM = np.linspace(400, 800, 41)
BANDS = np.exp(-(((X_NM - np.array([[480], [600], [720]])) / 40) ** 2))
DRIFTS = {
    "walk": lambda rng: rng.normal(size=SIZE).cumsum(),
    "trend": lambda rng: np.linspace(0, 8, SIZE) + rng.normal(size=SIZE),
    "steps": lambda rng: np.repeat(rng.normal(0, 5, 5), SIZE // 5) + rng.normal(size=SIZE),
}


def samples(y, *heights, **columns):
    rng = np.random.default_rng(99)
    heights = np.array([*heights, *rng.normal(size=(3 - len(heights), len(y)))])
    values = (1 + 0.1 * heights.T / heights.std(axis=1)) @ BANDS
    spectra = [Spectrum(X_NM, row, x_unit="nm") for row in rng.normal(values, 0.002)]
    return Dataset({"spectrum": spectra, "y": y} | columns, index=[f"S{i}" for i in range(len(y))])


def unrelated(kind, seed, **columns):
    rng = np.random.default_rng(seed)
    return samples(*(DRIFTS[kind](rng) for _ in range(4)), **columns)


def evaluated(data, **options):
    return insplearn.fit(data, "y", recipe="pls", baselines=False, **options).targets["y"]


@pytest.mark.parametrize("kind", DRIFTS)
def test_unrelated_drifts_have_no_skill_whatever_shuffled_folds_say(kind):
    found = [evaluated(unrelated(kind, seed)) for seed in range(6)]
    assert sum(each.has_shuffled_skill for each in found) >= 4
    assert sum(each.has_skill for each in found) <= 1


def test_the_first_line_and_the_stored_model_say_so(tmp_path):
    result = insplearn.fit(unrelated("trend", 0), "y", recipe="pls")
    assert result.scores.r2 > 0.6
    assert result.verdicts[0].startswith("No usable model for y: it has no skill on later samples")
    assert result.summary()["drift"]["order"] == "the order of the rows"
    insplearn.save_model(result.model, tmp_path / "model.insplearn")
    stored = insplearn.load_model(tmp_path / "model.insplearn").part_for("y")
    assert (stored.has_skill, stored.verdict) == (False, result.verdicts[0])


@pytest.mark.parametrize(
    ("form", "by"),
    [("%Y-%m-%d", "y"), ("%d/%m/%Y", "chance"), ("%m/%d/%Y %H:%M", "y"), ("%d %b %Y", "chance")],
)
def test_dates_show_drift_in_a_sheet_sorted_another_way(form, by):
    dates = pd.date_range("2024-01-01", periods=SIZE, freq="2D").strftime(form)
    data = unrelated("trend", 0, made=list(dates), chance=np.random.default_rng(0).random(SIZE))
    found = evaluated(data.sort_values(by))
    assert (found.has_skill, found.drift.order) == (False, 'the order of "made"')


@pytest.mark.parametrize("seed", range(4))
def test_real_skill_survives_drift(seed):
    rng = np.random.default_rng(seed)
    walk, other, signal = DRIFTS["walk"](rng), DRIFTS["walk"](rng), rng.normal(size=SIZE)
    assert evaluated(samples(walk, walk + rng.normal(0, 0.5, SIZE), other)).has_skill
    found = evaluated(samples(signal + walk / walk.std(), signal, other))
    assert found.has_skill and found.drift.has_skill
    assert any("drifts with the order of the rows" in each.message for each in found.assumptions)


@pytest.mark.parametrize(
    "series",
    [
        lambda noise: np.sort(noise),
        lambda noise: np.append(np.sort(noise[:40]), np.sort(noise[40:])),
        lambda noise: 0.5 ** np.repeat(np.arange(5), 16) + 0.005 * noise,
        lambda noise: np.repeat([5, 8], [20, 60]) + 0.2 * noise,
    ],
)
def test_a_series_keeps_its_verdict_and_says_that_order_cannot_tell(series):
    rng = np.random.default_rng(0)
    y = series(rng.normal(size=SIZE))
    found = evaluated(samples(y, y + rng.normal(0, 0.6 * y.std(), SIZE)))
    assert found.has_skill and found.drift is None
    assert any("cannot tell that from drift" in each.message for each in found.assumptions)


def test_a_design_sorted_by_a_condition_keeps_its_verdict():
    y = np.repeat([0, 3, 1, -2], 20) + np.random.default_rng(0).normal(size=SIZE)
    data = samples(y, solvent=np.repeat(["CB", "DCB", "TOL", "THF"], 20))
    assert evaluated(data, conditions=["solvent"]).has_skill


def test_independent_rows_seldom_cost_a_refit():
    tasks = [make_task(samples(np.random.default_rng(s).normal(size=40)), "y") for s in range(40)]
    assert sum(carrying_order(task, task.y) is not None for task in tasks) <= 3


def test_the_pbttt_films_drift_and_keep_their_skill(pbttt):
    found = insplearn.fit(pbttt, recipe="conditions", baselines=False).targets["conductivity"]
    assert found.has_skill and found.drift.rmse > found.scores.rmse
