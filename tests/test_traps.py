"""Small outside inputs, each of which invites a wrong number with an exit status of 0."""

import shutil

import numpy as np
import pandas as pd
import pytest

import insplearn


@pytest.fixture(scope="module")
def traps(shared):
    return shared / "traps"


@pytest.fixture(scope="module")
def model(traps, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.insplearn"
    data = insplearn.load(traps / "training/samples.csv")
    insplearn.save_model(insplearn.fit(data, "y", recipe="pls").model, path)
    return path


@pytest.fixture
def fit(traps):
    def run(data, target="y", **options):
        loaded = insplearn.load(traps / data, x_unit="nm")
        return insplearn.fit(loaded, target, **{"recipe": "pls", "baselines": False} | options)

    return run


def predicted(run):
    return [row["predicted"] for row in run.data["predictions"]]


@pytest.mark.parametrize("name", ["replicate-leak", "drift"])
def test_noise_gives_no_usable_model(fit, name):
    assert fit(f"{name}/wide.csv").verdicts[0].startswith("No usable model")


@pytest.mark.parametrize("name", ["merged.xlsx", "blank.csv", "case.csv"])
def test_untidy_groups_score_as_tidy_ones(fit, name):
    tidy, untidy = (
        fit(f"group-blank-or-merged/{n}", group="specimen") for n in ("filled.xlsx", name)
    )
    assert untidy.scores.rmse == pytest.approx(tidy.scores.rmse)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("same-id-two-batches/samples.csv", [30] * 6 + [90] * 6),
        ("wide-run-column/new.csv", [30, 60, 90]),
        *((f"third-column-averaged/{name}/samples.csv", [80, 80]) for name in ("sd", "base", "T")),
    ],
)
def test_different_things_are_predicted_apart(cli, traps, model, data, expected):
    assert predicted(cli("predict", model, traps / data)) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(
    ("data", "option"),
    [
        ("child-ids-averaged/samples.csv", "--replicates"),
        ("time-series-averaged/samples.csv", "--pattern"),
        ("third-column-averaged/none/samples.csv", "--replicates"),
        ("numbered-series/samples.csv", "--pattern"),
        ("wide-two-axes/wide.csv", "prefix"),
    ],
)
def test_a_doubt_stops_and_names_its_remedy(cli, traps, model, data, option):
    run = cli("predict", model, traps / data)
    assert run.status == 2
    assert option in run.data["error"]


def test_a_file_of_another_folder_is_not_taken(cli, traps, model):
    run = cli("predict", model, traps / "file-column-wrong-folder/samples.csv")
    assert [value is None for value in predicted(run)] == [False, False, True]


def test_another_samples_scan_is_found(cli, traps):
    findings = cli("check", traps / "wrong-replicate/samples.csv").data["findings"]
    assert [f["samples"] for f in findings if f["kind"] == "mismatched"] == [["S03"]]


@pytest.mark.parametrize("name", ["one-file-sets-quantity", "dark-transmittance", "one-cut-file"])
def test_one_odd_file_spoils_no_score(fit, name):
    result = fit(f"{name}/samples.csv")
    assert result.scores.r2 > 0.999
    assert {"quantity", "left-out"} & {each.kind for each in result.assumptions}


def test_summary_rows_are_no_samples(fit):
    assert len(fit("wide-summary-rows/wide.csv").predictions) == 30


@pytest.mark.parametrize(
    "name", ["samples", "samples-comma", "samples-proof", "samples-semi-comma"]
)
def test_thousands_are_thousands(traps, name):
    assert insplearn.load(traps / f"thousands-dot-sheet/{name}.csv")["conductivity"].max() == 1500


def test_thousands_in_a_wide_table_are_thousands(traps):
    spectra = insplearn.load(traps / "thousands-dot-wide/wide.csv")["spectrum"]
    assert (np.diff([np.interp(520, s.x, s.y) for s in spectra]) > 0).all()


def test_hours_are_converted_to_the_models_minutes(fit, traps, tmp_path):
    insplearn.save_model(
        fit("units-dropped/samples.csv", conditions=["time"]).model, tmp_path / "m"
    )
    stored = insplearn.load_model(tmp_path / "m").part_for(None)
    new = insplearn.load(traps / "units-dropped/new/samples.csv")
    assert list(stored.inputs.transform(new)["time"]) == pytest.approx([120, 300])


def test_an_offset_is_covered_or_flagged(cli, traps, model):
    rows = cli("predict", model, traps / "offset-in-domain/new").data["predictions"]
    assert len(rows) > 1 and "triple" in [row["sample"] for row in rows]
    for row in rows:
        truth = 150 if row["sample"] == "triple" else 50
        assert row["lower"] - 0.5 <= truth <= row["upper"] + 0.5 or not row["in_domain"]


def test_one_zero_keeps_the_logarithm(fit, traps):
    new = insplearn.load(traps / "dye/dye_new.csv")
    found = fit("dye/dye_onezero.csv", "sigma").model.predict(new)["predicted"].to_numpy()
    assert np.abs(np.log2(found / new["sigma"])).max() < 1


def test_a_new_row_takes_no_name_of_an_old_file(cli, traps, tmp_path):
    folder = shutil.copytree(
        traps / "append-name-reuse", tmp_path / "lab", copy_function=shutil.copyfile
    )
    folder.chmod(0o755)
    sheet = folder / "samples.csv"
    sheet.write_text("".join(sheet.read_text().splitlines(keepends=True)[:-1]))
    cli(
        "suggest",
        sheet,
        "--space",
        folder / "space.toml",
        "--target",
        "y",
        "--batch",
        1,
        "--append",
    )
    assert not (folder / f"{pd.read_csv(sheet)['sample'].iloc[-1]}.csv").exists()
