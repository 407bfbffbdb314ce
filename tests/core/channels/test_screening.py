"""A channel has one reading, and one bad spectrum spoils no other. The data are synthetic."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn import Dataset, InputError, Spectrum
from insplearn.channels.screening import without_zero_ends

X = np.arange(400, 701, 5.0)
BAND = np.exp(-(((X - 520) / 30) ** 2))
AMOUNTS = np.linspace(0.2, 1, 20)
GUESSED = {"scale_inferred": True}


def absorbance(amount, seed=0):
    noise = np.random.default_rng([seed, round(1e4 * amount)]).normal(0, 0.002, len(X))
    return 0.05 + amount * BAND + noise


def table(spectra, y=None):
    names = [f"S{i}" for i in range(len(spectra))]
    return Dataset({"uv": spectra} | ({} if y is None else {"y": y}), index=names)


def fit(spectra, y=AMOUNTS):
    return insplearn.fit(table(spectra, y), "y", recipe="pls", baselines=False)


def clean():
    return [Spectrum(X, absorbance(amount), "nm", "absorbance") for amount in AMOUNTS]


@pytest.fixture(scope="module")
def reference():
    return fit(clean())


def held(values, quantity):
    return {"absorbance": values, "transmittance": 10**-values}.get(quantity, 100 * 10**-values)


@pytest.mark.parametrize("count", [1, 10, 19])
@pytest.mark.parametrize("stated", ["absorbance", "transmittance", "transmittance-percent"])
@pytest.mark.parametrize("unstated", ["absorbance", "transmittance", "transmittance-percent"])
def test_unstated_files_are_read_as_fits_the_stated_ones(reference, count, stated, unstated):
    is_stated = np.random.default_rng(count).permutation(20) < count
    spectra = [
        s.replace(y=held(s.y, stated), quantity=stated)
        if says
        else s.replace(y=held(s.y, unstated), quantity=None)
        for s, says in zip(clean(), is_stated, strict=True)
    ]
    result = fit(spectra)
    assert result.scores.rmse == pytest.approx(reference.scores.rmse, rel=1e-3)
    assert f"read as {unstated}," in result.assumptions[0].message


def test_one_file_does_not_set_the_unit(reference):
    first, *rest = clean()
    result = fit([first.to("eV"), *(s.replace(x_unit=None) for s in rest)])
    assert result.scores.rmse == pytest.approx(reference.scores.rmse, rel=1e-3)


def test_unstated_files_that_fit_no_reading_stop():
    first, *rest = clean()
    counts = first.replace(y=3e4 * first.y, quantity="intensity")
    with pytest.raises(InputError, match="--quantity"):
        fit([counts.replace(y=counts.y[::-1] + 1e6), *(s.replace(quantity=None) for s in rest)])


@pytest.mark.parametrize("quantity", ["transmittance", "transmittance-percent"])
def test_a_few_unheaded_files_of_another_quantity_are_left_out(quantity):
    spectra = [
        s.replace(y=held(s.y, "absorbance" if i % 7 else quantity), quantity=None)
        for i, s in enumerate(clean())
    ]
    result = fit(spectra)
    assert result.scores.r2 > 0.999
    assert ("S0", "S7", "S14") in [a.samples for a in result.assumptions if quantity in a.message]


def test_standards_over_decades_are_fitted_as_they_are():
    amounts = 0.5 ** np.arange(12)
    result = fit([Spectrum(X, absorbance(a), "nm", "absorbance") for a in amounts], amounts)
    assert result.scores.r2 > 0.99


def as_read(values):
    """As a reader gives a column headed "Transmittance"."""
    quantity = "transmittance-percent" if values.max() > 2 else "transmittance"
    return Spectrum(X, values, "nm", quantity, metadata=GUESSED)


def test_dark_samples_are_in_percent_too_in_training_and_later():
    percent = [100 * 10 ** -(3 * a + absorbance(a)) for a in AMOUNTS]
    result = fit(list(map(as_read, percent)))
    assert result.scores.r2 > 0.999
    [dark] = result.model.predict(table([as_read(percent[-2])]))["predicted"]
    assert dark == pytest.approx(AMOUNTS[-2], abs=0.01)


def test_a_true_fraction_stays_one_for_a_model_of_percentages():
    model = fit([as_read(100 * 10 ** -absorbance(a)) for a in AMOUNTS]).model
    [found] = model.predict(table([as_read(10 ** -absorbance(0.5))]))["predicted"]
    assert found == pytest.approx(0.5, abs=0.01)


FAULTS = {
    "cut": lambda s: s.replace(x=s.x[:10], y=s.y[:10]),
    "cut a little": lambda s: s.replace(x=s.x[:55], y=s.y[:55]),
    "zero-filled": lambda s: s.replace(y=s.y * (s.x < 500)),
    "derivative": lambda s: s.replace(y=np.gradient(s.y), quantity="derivative"),
    "zero": lambda s: s.replace(y=0 * s.y),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_bad_spectrum_is_left_out_and_named(fault):
    spectra = clean()
    without = fit(spectra[:7] + spectra[8:], np.delete(AMOUNTS, 7))
    spectra[7] = FAULTS[fault](spectra[7])
    result = fit(spectra)
    assert result.scores.rmse == pytest.approx(without.scores.rmse)
    assert ("S7",) in [each.samples for each in result.assumptions if each.kind == "left-out"]


@pytest.mark.parametrize("fault", ["cut", "zero-filled", "derivative"])
def test_one_bad_spectrum_gets_no_prediction_and_stops_no_other(reference, fault):
    good = Spectrum(X, absorbance(0.5), "nm", "absorbance")
    found = reference.model.predict(table([good, FAULTS[fault](good)]))
    np.testing.assert_allclose(found["predicted"], [0.5, np.nan], atol=0.01)
    assert [bool(notes) for notes in found["notes"]] == [False, True]
    with pytest.raises(InputError):
        reference.model.predict(table([FAULTS[fault](good)]))


def test_two_instruments_keep_all_their_rows():
    spectra = [
        s.replace(x=s.x[: 61 - 8 * (i % 2)], y=s.y[: 61 - 8 * (i % 2)])
        for i, s in enumerate(clean())
    ]
    assert len(fit(spectra).predictions) == 20


@pytest.mark.parametrize(
    "y", [BAND.round(3), np.maximum(BAND - 0.1, 0), np.maximum(absorbance(1) - 0.052, 0)]
)
def test_a_band_that_fades_to_zero_is_not_cut(y):
    spectrum = Spectrum(X, y)
    assert without_zero_ends(spectrum) is spectrum


def test_a_model_with_simulated_rows_still_reads_the_labs_transmittance(dimers):
    def measured(rows):
        peaks = [s.y / s.y.max() for s in rows["absorption"]]
        x = rows["absorption"].iloc[0].x
        return [Spectrum(x, 10**-y, "eV", "transmittance") for y in peaks]

    lab = Dataset(
        {"uv": measured(dimers[:15]), "coupling_ev": dimers["coupling_ev"].to_numpy()[:15]}
    )
    model = insplearn.fit(
        lab, "coupling_ev", simulated=dimers[100:160], recipe="pls", baselines=False
    ).model
    new = measured(dimers[20:25])
    stated, bare = (model.predict(table(s)) for s in (new, [s.replace(quantity=None) for s in new]))
    np.testing.assert_allclose(bare["predicted"], stated["predicted"])


@pytest.fixture
def folder(tmp_path):
    lab = tmp_path / "private-folder"
    lab.mkdir()
    for name, amount in [*enumerate(AMOUNTS), ("_unrelated-secret", 0.5)]:
        pd.DataFrame({"nm": X, "value": absorbance(amount)}).to_csv(
            lab / f"S{name}.csv", index=False
        )
    sheet = pd.DataFrame({"sample": [f"S{i}" for i in range(20)], "y": AMOUNTS})
    sheet.to_csv(lab / "sheet.csv", index=False)
    return lab


@pytest.mark.parametrize("recipe", ["pls", "compact", "auto"])
def test_a_model_file_names_no_folder_and_no_other_file(folder, tmp_path, recipe):
    result = insplearn.fit(
        insplearn.load(folder / "sheet.csv"), "y", recipe=recipe, extras=False, n_folds=2
    )
    insplearn.save_model(result.model, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"S7.csv" in content
    assert b"private-folder" not in content
    assert b"unrelated-secret" not in content


def test_what_was_assumed_reaches_every_output(cli, folder, tmp_path):
    sheet, out, said = folder / "sheet.csv", tmp_path / "out", "unrelated-secret"
    quick = ["--target", "y", "--recipe", "pls"]
    runs = {
        "report.html": cli("fit", sheet, *quick, "--out", out),
        "check.html": cli("check", sheet, "--out", out),
        "new.csv": cli("predict", out, sheet, "--out", out / "new.csv"),
        "why.html": cli("explain", out, sheet, "--out", out / "why.html"),
        "split.html": cli("split", sheet, "--target", "y", "--out", out),
        "f.assumptions.json": cli("features", sheet, "--featurizer", "auc", "--out", out / "f.csv"),
        "c.assumptions.json": cli(
            "compare", sheet, "--target", "y", "--recipes", "pls", "--out", out / "c.csv"
        ),
    }
    for file, run in runs.items():
        assert [a["kind"] for a in run.data["assumptions"] if said in a["message"]] == ["match"], (
            file
        )
        assert "absorbance is assumed" in json.dumps(run.data["notes"]), file
        assert said in run.text, file
        assert said in (out / file).read_text(encoding="utf-8"), file


@pytest.mark.parametrize(
    "victim", ["sheet.csv", "S3.csv", "../private-folder/sheet.csv", "m/model.insplearn"]
)
def test_a_prediction_never_replaces_what_it_read(cli, folder, reference, victim):
    insplearn.save_model(reference.model, folder / "m/model.insplearn")
    before = (folder / victim).read_bytes()
    run = cli("predict", folder / "m", folder, "--out", folder / victim, "--overwrite")
    assert run.status == 2
    assert "reads" in run.data["error"]
    assert (folder / victim).read_bytes() == before
