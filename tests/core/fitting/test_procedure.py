import numpy as np
import pytest

import insplearn
from insplearn import InputError, load_recipe
from insplearn.cluster_split import cluster_split, elbow, ks_tests
from insplearn.tasks.task import make_task
from insplearn.validation.cross_validation import hold_out


def shortened(name):
    """A built-in recipe with a search short enough for a test."""
    recipe = load_recipe(name).model_dump()
    for step in recipe["steps"]:
        if step.get("featurizer") == "ga-auc":
            step.update(population=12, generations=3)
    return recipe | {"extras": False}


def test_auto_beats_every_baseline_and_its_intervals_hold_on_new_films(auto_result, new_films):
    found = auto_result.targets["conductivity"]
    assert found.has_skill
    assert found.scores.rmse < min(scores.rmse for scores in found.baselines.values())
    table, truth = auto_result.model.predict(new_films), new_films["conductivity"].to_numpy()
    assert 0.83 <= np.mean((table["lower"] <= truth) & (truth <= table["upper"])) <= 0.98
    assert (table["upper"] - table["lower"]).std() > 0


@pytest.mark.parametrize("name", ["auto", "paper", "paper-expert", "compact", "pls", "conditions"])
def test_with_shuffled_targets_no_recipe_reports_skill(films, name):
    data = films.assign(conductivity=np.random.default_rng(0).permutation(films["conductivity"]))
    result = insplearn.fit(data, recipe=shortened(name), n_folds=3)
    assert result.verdicts[0].startswith("No usable model")
    assert [each.message for each in result.model.assumptions] == result.verdicts


@pytest.mark.parametrize("name", ["auto", "paper"])
def test_a_held_out_label_never_reaches_its_own_prediction(films, name):
    task, estimator = make_task(films, "conductivity"), load_recipe(shortened(name)).build()
    part = [(np.arange(45), np.arange(45, 60))]
    before = hold_out(estimator, task, parts=part).predicted[45:]
    changed = make_task(films.assign(conductivity=np.r_[task.y[:45], -task.y[45:]]), "conductivity")
    assert (hold_out(estimator, changed, parts=part).predicted[45:] == before).all()


@pytest.mark.parametrize("name", ["auto", "paper"])
def test_one_seed_gives_one_result_with_any_number_of_threads(films, name, monkeypatch):
    predictions = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        estimator = load_recipe(shortened(name)).build(seed=5)
        predictions.append(estimator.fit(films, films["conductivity"]).predict(films).tolist())
    assert predictions[0] == predictions[1]


def test_one_short_spectrum_narrows_the_range_and_is_still_scored(films, quick_recipe):
    spectra = list(films["postanneal"])
    spectra[7] = spectra[7].replace(x=spectra[7].x[20:], y=spectra[7].y[20:])
    result = insplearn.fit(films.assign(postanneal=spectra), recipe=quick_recipe)
    assert result.predictions["predicted"].notna().all()
    assert result.scores.r2 > 0.8


def test_a_target_over_many_decades_is_judged_by_its_logarithm_too(films, quick_recipe, tmp_path):
    result = insplearn.fit(
        films.assign(conductivity=10 ** (films["conductivity"] / 3)), recipe=quick_recipe
    )
    assert "logarithm" in result.verdicts[0]
    assert result.summary()["has_skill"]
    assert result.summary()["log10_scores"]["r2"] > 0.9
    assert (result.predictions["lower"] > 0).all()
    result.save(tmp_path)


def test_each_target_keeps_its_own_rows(films, quick_recipe):
    data = films.assign(resistivity=np.r_[np.nan, 1 / films["conductivity"].to_numpy()[1:]])
    result = insplearn.fit(data, ["resistivity", "conductivity"], recipe=quick_recipe)
    assert [len(found.predicted) for found in result.targets.values()] == [59, 60]
    assert result.model.predict(films[:2])["target"].tolist() == ["resistivity", "conductivity"] * 2


def test_the_extras_find_a_wrong_label_and_a_batch_effect(films, quick_recipe):
    batch = np.arange(60) // 15
    shifted = [
        s.replace(y=s.y + 0.02 * (b % 2) * np.sin(s.x / (20 + 9 * b)))
        for s, b in zip(films["postanneal"], batch, strict=True)
    ]
    y = films["conductivity"].to_numpy() + 8 * (batch % 2)
    y[4] += 30
    data = films.assign(conductivity=y, day=batch, postanneal=shifted)
    found = insplearn.fit(data, recipe=quick_recipe, batch="day", extras=True).targets[
        "conductivity"
    ]
    assert found.doubtful_labels["sample"].iloc[0] == "film005"
    assert found.batch.rmse > 1.2 * found.scores.rmse
    assert found.learning_curve.samples == [12, 24, 48]
    assert found.compact_rmse > 0


def test_sample_17_of_pbttt_is_doubted(pbttt):
    result = insplearn.fit(pbttt, channels=["postanneal"], recipe="pls")
    assert pbttt.index[16] in set(result.targets["conductivity"].doubtful_labels["sample"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:5], "5 samples"),
        (lambda data: data.assign(conductivity=1.0), "nothing to learn"),
        (lambda data: data.assign(CB=np.nan), "is empty"),
        (lambda data: data.assign(day=1).with_roles(group="day"), "one group"),
    ],
)
def test_hopeless_data_is_refused_before_any_fit(films, change, message):
    with pytest.raises(InputError, match=message):
        insplearn.fit(change(films))


def test_compare_ranks_models_channels_and_noise_on_the_same_folds(quick_recipe):
    data = insplearn.load("synthetic-films", size=40)
    ranking = insplearn.compare(
        data, recipes=[quick_recipe], models=["linear", "knn"], each_channel=True, noise=[0.3]
    ).set_index("name")
    assert len(ranking) == 2 * 4 + 3
    assert ranking["rmse"].is_monotonic_increasing
    assert ranking.loc["recipe+knn with 30% noise", "rmse"] > ranking.loc["recipe+knn", "rmse"]
    assert ranking.loc["baseline: mean", "behind_best"]
    alone = insplearn.fit(data, recipe=load_recipe(quick_recipe).with_model("knn"))
    assert ranking.loc["recipe+knn", "rmse"] == pytest.approx(alone.scores.rmse)


def test_the_cluster_split_has_the_papers_sizes(pbttt):
    made = cluster_split(pbttt, n_clusters=5, held_out=25 / 128)
    assert made.assignment["set"].value_counts().tolist() == [103, 13, 12]


def test_ks_tests_give_the_papers_table_5(pbttt, shared):
    import pandas as pd

    sets = pd.read_csv(shared / "data/pbttt-reference/samples.csv")["paper_set"]
    sets = sets.replace({"val": "validation"}).to_numpy()
    found = ks_tests(pbttt[["CB", "conductivity"]], sets)
    assert found["statistic"].tolist() == pytest.approx([0.23, 0.18, 0.24, 0.17], abs=0.01)


def test_the_elbow_counts_well_separated_clusters():
    assert elbow(np.array([100.0, 65, 33, 4, 3.5, 3, 2.7, 2.5])) == 4
