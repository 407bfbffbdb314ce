import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin

import insplearn
from insplearn import Component, InputError, Modality, hookimpl
from insplearn.kit.conformance import check_component
from insplearn.kit.scaffold import new_plugin
from insplearn.registry.discovery import installed

SETTINGS = {
    "ga-auc": {"population": 8, "generations": 2},
    "crop": {"low": 400, "high": 800},
    "band-normalise": {"low": 500, "high": 600},
    "raman-shift": {"laser_nm": 290},
    "random-forest": {"n_estimators": 5},
    "gradient-boosting": {"n_estimators": 5},
}
ESTIMATORS = [
    (entry.kind, entry.component.name)
    for entry in installed().entries
    if entry.kind not in ("reader", "data-source") and entry.plugin != "xanes"
]


@pytest.mark.parametrize(("kind", "name"), ESTIMATORS)
def test_every_built_in_estimator_conforms(kind, name):
    data = insplearn.load("synthetic-films", size=18)
    if name.startswith(("raman-", "ftir-")) and name != "raman-shift":
        unit = "raman-shift" if name.startswith("raman") else "cm-1"
        spectra = [s.replace(x_unit=unit, modality=None) for s in data["postanneal"]]
        data = data.drop(columns="postdope").assign(postanneal=spectra)
    check_component(kind, name, SETTINGS.get(name), data=data)


@pytest.mark.parametrize("kind", ["modality", "axis"])
def test_every_built_in_modality_and_axis_conforms(kind):
    for row in installed().components(kind):
        check_component(kind, row.name)


def test_a_built_in_recipe_conforms():
    check_component("recipe", "pls")


class Peaks(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return self.spoil(np.array([[spectrum.y.max()] for spectrum in X.iloc[:, 0]]))


class LearnsLate(Peaks):
    def spoil(self, peaks):
        return peaks - peaks.mean()


class Unseeded(Peaks):
    def spoil(self, peaks):
        return peaks + np.random.default_rng().random()


@pytest.mark.parametrize(
    ("faulty", "message"), [(LearnsLate, "learns nothing"), (Unseeded, "one result")]
)
def test_the_kit_catches_a_faulty_featurizer(registry, faulty, message):
    described = type("Described", (Component,), {"load": lambda self: faulty})("bad", "", "Bad")
    hooks = {"insplearn_featurizers": hookimpl(lambda self: [described])}
    registry.add_plugin(type("Plugin", (), hooks)(), "bad")
    with pytest.raises(AssertionError, match=message):
        check_component("featurizer", "bad")


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"x_unit": "furlong"}, "known axes"), ({"quantity": "counts"}, "known quantity")],
)
def test_the_kit_catches_a_faulty_modality(registry, fields, message):
    hooks = {"insplearn_modalities": hookimpl(lambda self: [Modality("bad", "Bad", **fields)])}
    registry.add_plugin(type("Plugin", (), hooks)(), "bad")
    with pytest.raises(AssertionError, match=message):
        check_component("modality", "bad")


def test_a_decorated_function_is_a_featurizer_in_a_script(tmp_path):
    script = """
import insplearn
for _ in range(2):
    @insplearn.featurizer
    def shoulder(spectrum, nm=600):
        return spectrum.y[spectrum.x.searchsorted(nm)] / spectrum.y.max()
recipe = {"steps": [{"featurizer": "shoulder", "nm": 598}], "model": {"name": "linear"}}
result = insplearn.fit(insplearn.load("synthetic-films", size=30), recipe=recipe)
insplearn.save_model(result.model, "model")
print(result.scores.r2 > 0.8, insplearn.load_model("model").notes)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip()
        == "True []"
    )
    with pytest.raises(InputError, match='featurizer "shoulder"'):
        insplearn.load_model(tmp_path / "model")


def test_a_new_plugin_of_each_kind_builds_installs_and_passes_its_tests(tmp_path):
    import zipfile

    from hatchling.builders.wheel import WheelBuilder

    for kind in ("featurizer", "selector", "model", "data-source", "reader", "modality"):
        new_plugin(f"my-{kind}", kind, tmp_path / kind)
        (wheel,) = WheelBuilder(str(tmp_path / kind)).build(directory=str(tmp_path / "dist"))
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tmp_path / "site")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--ignore=site"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert "14 passed" in run.stdout, run.stdout


@pytest.mark.parametrize("name", ["../up", "1st", "my plugin", "ga-auc", "sim"])
def test_an_unusable_name_is_refused(cli, name, tmp_path):
    assert cli("new-plugin", name, "--kind", "featurizer", "--out", tmp_path / "new").status == 2
    assert not (tmp_path / "new").exists()


def test_the_doctor_finds_a_part_that_cannot_be_imported(cli, registry):
    from insplearn.doctor import diagnose

    assert cli("doctor").data["errors"] == []
    hooks = {"insplearn_models": hookimpl(lambda self: [Component("m", "gone:Model", "")])}
    registry.add_plugin(type("Plugin", (), hooks)(), "theirs")
    assert "gone" in diagnose()["errors"][0]["error"]
