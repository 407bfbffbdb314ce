import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

import insplearn
from insplearn import InputError, load_model, save_model
from insplearn.registry.discovery import installed
from insplearn.storage.model_file import FORMAT_VERSION


@pytest.fixture
def saved(auto_result, tmp_path):
    save_model(auto_result.model, tmp_path / "model.insplearn")
    return tmp_path / "model.insplearn"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents[member] = change(contents[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def change_manifest(path, **changes):
    rewrite(path, "manifest.json", lambda text: json.dumps(json.loads(text) | changes))


def test_a_saved_model_predicts_the_same_from_its_cache(auto_result, saved, new_films):
    loaded = load_model(saved)
    assert loaded.notes == []
    assert loaded.predict(new_films).equals(auto_result.model.predict(new_films))


@pytest.mark.parametrize("name", [part.name for part in installed().components("model")])
def test_every_model_learns_and_survives_saving(films, new_films, name, tmp_path):
    settings = {
        "random-forest": {"n_estimators": 10, "max_features": 1.0, "min_samples_leaf": 1},
        "gradient-boosting": {"n_estimators": 30, "max_depth": 2, "min_samples_leaf": 1},
    }
    recipe = {"steps": [{"featurizer": "auc"}], "model": {"name": name, **settings.get(name, {})}}
    result = insplearn.fit(films, recipe=recipe, n_folds=2)
    assert result.scores.r2 > 0.4
    save_model(result.model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.notes == []
    assert loaded.predict(new_films[:5]).equals(result.model.predict(new_films[:5]))
    explained = loaded.explain(new_films[:5])
    total = explained.baseline + explained.contributions.sum(axis=1)
    np.testing.assert_allclose(total, loaded.predict(new_films[:5])["predicted"], atol=1e-5)


@pytest.mark.parametrize(
    ("cache", "cause"),
    [(b"rubbish", "unusable"), (skops.io.dumps(FunctionTransformer(print)), "builtins.print")],
    ids=["damaged", "outside the allow-list"],
)
def test_an_unusable_cache_is_replaced_by_a_refit(auto_result, saved, new_films, cache, cause):
    rewrite(saved, "0/fitted.skops", lambda _: cache)
    loaded = load_model(saved)
    assert "refitted" in loaded.notes[0]
    assert cause in loaded.notes[0]
    expected = auto_result.model.predict(new_films[:5])["predicted"]
    np.testing.assert_allclose(loaded.predict(new_films[:5])["predicted"], expected)


def test_a_cache_that_predicts_otherwise_is_not_trusted(auto_result, saved, films, quick_recipe):
    other = insplearn.load_recipe(quick_recipe).build().fit(films, films["conductivity"])
    cache = skops.io.dumps([other, auto_result.model.part_for(None).domain])
    rewrite(saved, "0/fitted.skops", lambda _: cache)
    assert "no longer gives the stored predictions" in load_model(saved).notes[0]


def test_a_newer_format_is_refused(saved):
    change_manifest(saved, format_version=99)
    with pytest.raises(InputError, match="Upgrade insplearn"):
        load_model(saved)


def test_a_missing_plugin_is_named(saved):
    change_manifest(saved, plugins=[{"kind": "featurizer", "name": "edge", "plugin": "xanes"}])
    with pytest.raises(InputError, match='plugin "xanes"'):
        load_model(saved)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_called_damaged(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        load_model(saved)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_in_each_format_still_opens(version):
    """Each file holds a linear model of twelve synthetic films. Never write one again."""
    path = Path(__file__).with_name(f"format-{version}.insplearn")
    model = load_model(path)
    with zipfile.ZipFile(path) as archive:
        stored = json.loads(archive.read("manifest.json"))["targets"][0]["reference_predictions"]
    found = model.predict(model.part_for(None).training, above=stored[0])
    np.testing.assert_allclose(found["predicted"], stored, rtol=1e-6)
    assert 0.2 < found["probability"][0] < 0.8
