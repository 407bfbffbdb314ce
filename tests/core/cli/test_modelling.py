import os

import pandas as pd
import pytest

from insplearn_plugins.example_data.films import write_films

RECIPE = """
[[steps]]
featurizer = "ga-auc"
population = 10
generations = 3
[[steps]]
selector = "shap-forward"
[model]
name = "ridge"
alpha = 0.1
[reference]
name = "vibronic"
"""


@pytest.fixture
def lab(films, tmp_path, monkeypatch):
    folder = tmp_path / "my läb"
    write_films(films[:30], folder)
    (folder / "mine.toml").write_text(RECIPE)
    monkeypatch.chdir(folder)
    return folder


FIT = ("fit", "samples.csv", "--target", "conductivity", "--conditions", "CB,DCB", "--out", "out")


def test_a_folder_becomes_a_model_that_predicts_and_explains(cli, lab, new_films):
    run = cli(*FIT, "--recipe", "mine.toml")
    assert set(run.data["scores"]) == {"rmse", "mae", "r2", "kendall", "pearson"}
    assert set(run.data["baselines"]) == {"mean", "conditions", "pls"}
    assert 10 < run.data["search"]["evaluations"] <= 30
    table = pd.read_csv("out/predictions.csv")
    assert list(table.columns) == ["sample", "measured", "predicted", "lower", "upper"]
    error = ((table["measured"] - table["predicted"]) ** 2).mean() ** 0.5
    assert run.data["scores"]["rmse"] == pytest.approx(error)
    page = (lab / "out/report.html").read_text(encoding="utf-8")
    for figure in ["parity", "best-samples", "bands-postanneal", "shap-summary", "spearman-map"]:
        assert f'download="{figure}.svg"' in page
    for figure in ["search-progress", "band-stability-1", "selection-curve"]:
        assert f'download="{figure}.svg"' in page

    sheet = write_films(new_films[:6].iloc[::-1], lab.parent / "new")
    predictions = cli("predict", "out/model.insplearn", sheet).data["predictions"]
    assert [row["sample"] for row in predictions] == list(new_films.index[5::-1])
    assert all(row["lower"] < row["predicted"] < row["upper"] for row in predictions)
    explained = cli("explain", "out", sheet, "--sample", "film003", "--out", "why.html").data
    total = explained["baseline"] + sum(driver["contribution"] for driver in explained["drivers"])
    assert total == pytest.approx(predictions[3]["predicted"])
    assert (lab / "why.html").exists()

    before = (lab / "out/model.insplearn").read_bytes()
    assert cli(*FIT).status == 2
    assert (lab / "out/model.insplearn").read_bytes() == before


def test_names_stay_text_in_the_page_and_the_table(films, quick_recipe, tmp_path):
    import insplearn

    target = "<script>$a^$</script>"
    data = films.assign(**{target: films["conductivity"]}).rename(index={"film001": "=1+1"})
    insplearn.fit(data, target, recipe=quick_recipe).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;$a^$" in page and "<script>" not in page
    assert "\n'=1+1," in (tmp_path / "predictions.csv").read_text()


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--channels", "raman"), "postanneal"),
        (("--group", "day"), 'no column "day"'),
        (("--recipe", "papr"), 'Did you mean "paper"'),
        (("--coverage", "90"), "between 0 and 1"),
        (("--seed", "many"), "--seed"),
        (("--seed", "-1"), "--seed"),
        (("--colour", "red"), "--colour"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(cli, lab, extra, message):
    run = cli(*FIT, *extra)
    assert run.status == 2
    assert message in run.data["error"]
    assert not (lab / "out").exists()


def test_a_failed_write_keeps_the_earlier_file(cli, lab, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (lab / "areas.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    run = cli("features", "samples.csv", "--featurizer", "auc", "--out", "areas.csv", "--overwrite")
    assert run.status == 1
    assert (lab / "areas.csv").read_text() == "earlier"
    assert not list(lab.glob(".*partial*"))


def test_features_writes_a_row_for_each_sample(cli, lab):
    (lab / "spectra/film002_postanneal.csv").unlink()
    cli("features", "samples.csv", "--featurizer", "auc", "--set", "n_bins=2", "--out", "areas.csv")
    table = pd.read_csv("areas.csv")
    assert list(table.columns) == ["sample", "AUC_1", "AUC_2", "d2AUC_1", "d2AUC_2"]
    assert table["AUC_1"].isna().tolist() == [row == 1 for row in range(30)]
    run = cli("features", "samples.csv", "--featurizer", "ga-auc", "--out", "bins.csv")
    assert "--target" in run.data["error"]


def test_split_and_compare_run_on_a_folder(cli, lab):
    assert cli("split", *FIT[1:]).data["clusters"] > 1
    assert pd.read_csv("out/split.csv")["set"].value_counts().tolist() == [24, 3, 3]
    ranking = cli("compare", *FIT[1:-2], "--recipes", "pls,conditions").data["ranking"]
    assert ranking[0]["name"] == "pls"
