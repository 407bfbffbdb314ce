"""A matrix's columns stay where the caller said that they lie. The spectra are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import insplearn
from insplearn import InputError

NM = np.arange(400.0, 700, 10)
AMOUNTS = np.random.default_rng(0).uniform(0.2, 1, 16)
SPECTRA = np.outer(AMOUNTS, np.exp(-(((NM - 480) / 30) ** 2)))


def fitted(data):
    return insplearn.fit(data, "y", recipe="pls", baselines=False).model


def table(spectra=SPECTRA):
    return insplearn.from_arrays(spectra, NM, "nm", {"y": AMOUNTS})


@pytest.mark.parametrize(
    ("title", "x"),
    [
        ("v_{}", range(-6, 7)),
        ("X{}", range(-3, 9)),
        ("v_{}", range(-30, -10)),
        ("uv-{}", range(400, 410)),
    ],
)
def test_a_prefixed_position_keeps_its_sign(title, x):
    positions = np.array(x) * 2.0
    frame = pd.DataFrame([positions], columns=[title.format(f"{each:g}") for each in positions])
    spectrum = insplearn.load(frame)["spectrum"].iloc[0]
    np.testing.assert_array_equal([spectrum.x, spectrum.y], [positions, positions])


@pytest.mark.parametrize("order", [np.arange(30), np.random.default_rng(0).permutation(30)])
def test_a_stated_axis_survives_a_narrow_crop_and_any_order(order):
    steps = insplearn.transformer("crop", low=500, high=550), insplearn.transformer("derivative")
    slopes = make_pipeline(insplearn.on_axis(NM[order], "nm"), *steps).fit_transform(
        np.tile(NM[order], (3, 1))
    )
    np.testing.assert_allclose(slopes, 1, rtol=1e-6)


def test_a_matrix_is_refused_once_its_training_spectra_were_converted():
    data = table()
    model = fitted(data.assign(spectrum=[spectrum.to("eV") for spectrum in data["spectrum"]]))
    with pytest.raises(InputError, match="from_arrays"):
        model.predict(SPECTRA)


def test_a_model_takes_its_own_matrix_with_empty_cells():
    gapped = SPECTRA.copy()
    gapped[:, :2] = gapped[np.arange(16), 13 + np.arange(16)] = np.nan
    np.testing.assert_allclose(
        fitted(table(gapped)).predict(gapped)["predicted"], AMOUNTS, atol=0.01
    )


def test_predictions_go_back_to_the_rows_of_a_shuffled_frame():
    frame = pd.DataFrame(SPECTRA, columns=NM).assign(y=AMOUNTS).sample(frac=1, random_state=0)
    frame["found"] = fitted(table()).predict(frame)["predicted"]
    np.testing.assert_allclose(frame["found"], frame["y"], atol=0.01)


def test_a_number_names_a_sample_but_an_array_names_no_target():
    assert fitted(table()).explain(SPECTRA, 1).contributions.index.tolist() == ["1"]
    with pytest.raises(InputError, match="columns="):
        insplearn.fit(table(), AMOUNTS)
