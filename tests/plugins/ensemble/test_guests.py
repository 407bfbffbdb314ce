"""A stranger's model in `auto`, found through a real entry point."""

import importlib
import json
import shutil
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn import InputError, Spectrum, load_model, load_recipe, save_model
from insplearn.registry import installed

PARTS = """
import sys
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from insplearn.registry import Abilities

class Wave(RegressorMixin, BaseEstimator):
    abilities = Abilities(inputs=("channel",))
    def fit(self, X, y):
        self.line_ = np.polyfit(self.wave(X), y, 1)
        return self
    def predict(self, X):
        if "secret" in X.index:
            raise KeyError("unlucky")
        return np.polyval(self.line_, self.wave(X))
    def wave(self, X):
        return np.sin(60 * np.array([s.y.max() for s in X["film"]]))

class Memory(RegressorMixin, BaseEstimator):
    abilities = Abilities(groups=True)
    def fit(self, X, y, groups):
        self.rows_, self.y_ = X.to_numpy(), y
        return self
    def predict(self, X):
        return self.y_[((X.to_numpy()[:, None] - self.rows_) ** 2).sum(axis=2).argmin(axis=1)]

class Nan(Wave):
    def predict(self, X):
        return np.full(len(X), np.nan)

class Leaving(Wave):
    def fit(self, X, y):
        sys.exit()

def made():
    return Wave()

def stock():
    return make_pipeline(Ridge())
"""
NM = np.arange(400.0, 800, 8)


def films_of(heights, names=None):
    """The target swings with the height, too quickly for any built-in member to follow."""
    spectra = [Spectrum(NM, h * np.exp(-(((NM - 600) / 90) ** 4)), "nm") for h in heights]
    table = pd.DataFrame({"film": spectra, "y": np.sin(60 * np.array(heights))}, index=names)
    return insplearn.Dataset(table, roles={"film": "channel", "y": "target"})


TRAINING = films_of(np.random.default_rng(0).uniform(0.2, 2, 24))
NEW = films_of([0.5, 0.81, 1.3])


def fitted(data=TRAINING):
    return load_recipe("auto").build().fit(data, data["y"])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """With no target, it uninstalls."""
    site = tmp_path / "site"

    def run(target=None, auto_for="*"):
        shutil.rmtree(site, ignore_errors=True)
        sys.modules.pop("wavy", None)
        if target:
            (info := site / "wavy_models-1.dist-info").mkdir(parents=True)
            (info / "METADATA").write_text("Name: wavy-models\nVersion: 1\n")
            (info / "entry_points.txt").write_text("[insplearn]\nwavy = wavy\n")
            (site / "wavy.py").write_text(
                f"{PARTS}\nfrom insplearn import Component, hookimpl\n@hookimpl\n"
                "def insplearn_models():\n"
                f"    return [Component('wave', 'wavy:{target}', '', auto_for=({auto_for!r},))]"
            )
            monkeypatch.syspath_prepend(site)
        importlib.invalidate_caches()
        installed.cache_clear()

    yield run
    run()


@pytest.mark.parametrize(("modality", "joins"), [("*", True), ("uvvis", True), ("raman", False)])
def test_a_better_model_takes_over_for_its_modalities(install, modality, joins):
    install("Wave", modality)
    model = fitted()
    assert np.allclose(model.predict(NEW), NEW["y"], atol=0.05) == joins
    weights = model.parts_[-1].summary().get("contributed_models", {"wave": 0})
    assert (weights["wave"] > 0.6) == joins


def test_a_model_that_only_remembers_replicates_earns_no_trust(install):
    install("Memory")
    rng = np.random.default_rng(0)
    twins = films_of(np.repeat(rng.uniform(0.2, 2, 30), 2))
    twins = twins.assign(y=np.repeat(rng.normal(size=30), 2), batch=np.arange(60) // 2)
    twins.roles["batch"] = "group"
    average = fitted(twins).parts_[-1]
    assert average.assumptions_ == []
    assert average.unexplained_ > 0.7


def test_a_stock_pipeline_joins_on_named_numbers(install):
    install("stock")
    assert list(fitted().parts_[-1].summary()["contributed_models"]) == ["wave"]


@pytest.mark.parametrize("target", ["Nan", "Leaving", "Absent"])
def test_a_broken_model_is_left_out_and_changes_nothing(install, target):
    expected = fitted().predict(NEW)
    install(target)
    model = fitted()
    np.testing.assert_array_equal(model.predict(NEW), expected)
    (said,) = model.assumptions_
    assert 'model "wave" of the plugin "wavy" was left out' in said.message


@pytest.mark.parametrize("target", ["Wave", "made"])
def test_the_file_needs_the_plugin_and_forgets_later_samples(install, tmp_path, target):
    install(target)
    model, path = insplearn.fit(TRAINING, n_folds=2, extras=False).model, tmp_path / "model"
    with pytest.warns(UserWarning, match="failed on secret"):
        assert "unlucky" in model.predict(films_of([0.5], ["secret"]))["notes"][0]
    save_model(model, path)
    with zipfile.ZipFile(path) as archive:
        assert b"secret" not in archive.read("0/parts.json")
        needed = json.loads(archive.read("manifest.json"))["plugins"]
    own = {"kind": "model", "name": "wave", "plugin": "wavy", "distribution": "wavy-models"}
    assert own in needed
    loaded = load_model(path)
    assert loaded.notes == []
    assert loaded.predict(NEW).equals(model.predict(NEW))
    explained = loaded.explain(NEW)
    total = explained.baseline + explained.contributions.sum(axis=1)
    np.testing.assert_allclose(total, loaded.predict(NEW)["predicted"], atol=1e-6)
    (band,) = explained.bands[explained.importance.index[0]]
    assert 530 < band.low < 660

    install()
    with pytest.raises(InputError, match='Install the package "wavy-models"'):
        load_model(path)
