import numpy as np
import pytest

import insplearn
from insplearn import Dataset
from insplearn.data.spectrum import Spectrum

X_NM = np.linspace(400, 800, 81)
SLOPE = np.linspace(-1, 1, 81)


def samples(y, baseline=0.05, seed=0):
    values = baseline + np.outer(y, np.exp(-(((X_NM - 520) / 35) ** 2))) / 100
    rows = np.random.default_rng(seed).normal(values, 0.002)
    spectra = [Spectrum(X_NM, row, x_unit="nm") for row in rows]
    return Dataset({"spectrum": spectra, "y": y}, index=[f"S{i}" for i in range(len(y))])


def model_of(data, recipe):
    return insplearn.fit(data, "y", recipe=recipe, extras=False, baselines=False).model


@pytest.fixture(scope="module", params=["pls", "compact", "auto"])
def model(request):
    return model_of(samples(np.linspace(20, 100, 30)), request.param)


@pytest.mark.parametrize(
    ("y", "baseline"),
    [
        (50, 0.06),
        (50, 0),
        (50, 1.05),
        (50, 0.05 + 0.02 * SLOPE),
        (50, 0.05 + 0.03 * SLOPE**2),
        (150, 0.05),
        (130, 0.05),
        (75, 0.075),
    ],
)
def test_a_changed_spectrum_is_covered_or_out_of_domain(model, y, baseline):
    table = model.predict(samples(np.full(20, y), baseline, seed=1))
    is_covered = (table["lower"] <= y) & (y <= table["upper"])
    assert (is_covered | ~table["in_domain"]).mean() >= 0.75


def test_ordinary_new_samples_stay_in_domain(model):
    assert model.predict(samples(np.linspace(20, 100, 100), seed=1))["in_domain"].mean() >= 0.93


def test_a_stored_model_names_the_change(tmp_path):
    insplearn.save_model(model_of(samples(np.linspace(20, 100, 30)), "pls"), tmp_path / "m")
    table = insplearn.load_model(tmp_path / "m").predict(samples([50], baseline=0.25))
    assert "has an offset beyond those in training" in table["reason"][0]


def test_an_offset_that_the_model_has_learned_to_ignore_is_no_reason():
    offsets = np.random.default_rng(0).uniform(0, 0.2, (60, 1))
    model = model_of(samples(np.linspace(20, 100, 60), offsets), "pls")
    table = model.predict(samples(np.full(20, 50), baseline=0.3, seed=1))
    np.testing.assert_allclose(table["predicted"], 50, atol=0.5)
    assert table["in_domain"].mean() >= 0.9


def test_a_prediction_far_outside_the_training_targets_is_out_of_domain():
    a = np.random.default_rng(0).uniform(0, 1, 40)
    b = a + np.random.default_rng(1).normal(0, 0.05, 40)
    data = Dataset({"a": a, "b": b, "y": a - b}).with_roles(conditions=["a", "b"])
    model = model_of(data, {"steps": [], "model": {"name": "ridge", "alpha": 1e-6}})
    table = model.predict(Dataset({"a": [0.5, 0.9], "b": [0.5, 0.1]}))
    assert table["in_domain"].tolist() == [True, False]
    assert "far outside the training targets" in table["reason"][1]
