import json

import numpy as np
import pytest

from insplearn.tasks.task import assign_roles, make_task
from insplearn_plugins.study import refits
from insplearn_plugins.study.protocols import TEST_FOLD, parts_of, with_test_set
from insplearn_plugins.study.stressing import stress
from insplearn_sim.source import write_simulated


@pytest.fixture(scope="module")
def task(dimers):
    return make_task(assign_roles(dimers, "coupling_ev"), "coupling_ev")


@pytest.mark.parametrize("whole_boxes", [False, True])
def test_the_test_set_is_never_trained_on_and_each_dimer_is_predicted_once(task, whole_boxes):
    split = with_test_set(task, 10, 0, whole_groups=whole_boxes)
    parts, boxes = parts_of(split), task.data["box"].to_numpy()
    assert len(parts) == 11
    assert np.sum(split.folds == TEST_FOLD) == pytest.approx(170, abs=30 * whole_boxes)
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(len(boxes)))
    for train, test in parts:
        assert TEST_FOLD not in split.folds[train]
        assert set(boxes[train]).isdisjoint(boxes[test]) == whole_boxes


def test_stress_finds_what_blur_noise_and_fewer_samples_cost(films):
    data = films.assign(
        twin=3 * films["conductivity"] + 5, dice=np.random.default_rng(0).random(60)
    )
    options = {"recipe": "bayesian-linear", "conditions": [], "workers": 1}
    found = stress(data, broadenings_ev=[0.001, 1], noises=[0.5], mix_with="twin", **options)
    as_given, sharp, blurred, noisy = found.instruments["r2"]
    assert sharp == pytest.approx(as_given, abs=0.02)
    assert max(blurred, noisy) < as_given - 0.1
    assert found.learning_curve["r2"].iloc[0] < found.learning_curve["r2"].iloc[-1] == as_given
    # Standardising undoes the twin's other unit.
    np.testing.assert_allclose(found.labels["r2"], as_given, atol=0.02)
    assert stress(data, mix_with="dice", shares=[], **options).labels["r2"][2] < as_given / 2


@pytest.mark.parametrize(
    "option", [("--broadening-ev", "50"), ("--noise", "5%"), ("--shares", "2"), ("--mix-with", "x")]
)
def test_a_bad_option_is_refused(cli, option):
    assert cli("stress", "synthetic-films", "--recipe", "pls", *option).status == 2


def test_the_study_writes_its_report_and_resumes(dimers, cli, tmp_path, monkeypatch):
    some = dimers[:250]
    sticks, about = [s.sticks for s in some["absorption"]], some.provenance
    write_simulated(tmp_path, some.drop(columns="absorption"), sticks, about["settings"], {})
    arguments = ["study", tmp_path, "--out", tmp_path / "study", "--n-folds", 2, "--workers", 1]
    arguments += ["--recipes", "bayesian-linear"]
    run = cli(*arguments)
    assert run.status == 0, run.text
    assert len(run.data["scores"]) == 4
    assert len(run.data["labels"]) == 3
    assert "Roch et al." in (tmp_path / "study" / "study.html").read_text(encoding="utf-8")
    assert cli(*arguments).status == 2
    monkeypatch.setattr(refits, "fit_part", None)
    assert cli(*arguments, "--overwrite").data == run.data
    assert (
        json.loads((tmp_path / "study" / "study.json").read_text())["scores"] == run.data["scores"]
    )
