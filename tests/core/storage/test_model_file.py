import json
import subprocess
import sys
import zipfile
from dataclasses import is_dataclass

import numpy as np
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import insplearn
from insplearn import InputError, load_model, save_model
from insplearn.registry.discovery import installed
from insplearn.storage.parts import catalogue, target_of
from insplearn.storage.skops_cache import _nodes_in
from insplearn_plugins.ensemble.kernels import Kernel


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


def names_our_modules(path):
    with zipfile.ZipFile(path) as archive:
        texts = [archive.read("0/parts.json")]
        if "0/others.skops" in archive.namelist():
            texts.append(zipfile.ZipFile(archive.open("0/others.skops")).read("schema.json"))
    return any(b"insplearn" in text for text in texts)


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
    assert not names_our_modules(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.notes == []
    assert loaded.predict(new_films[:5]).equals(result.model.predict(new_films[:5]))
    explained = loaded.explain(new_films[:5])
    total = explained.baseline + explained.contributions.sum(axis=1)
    np.testing.assert_allclose(total, loaded.predict(new_films[:5])["predicted"], atol=1e-5)


def step_using(kind, name):
    settings = {
        "crop": {"low": 400, "high": 800},
        "band-normalise": {"low": 500, "high": 560},
        "raman-shift": {"laser_nm": 532},
        "ga-auc": {"population": 10, "generations": 2, "elite_share": 0.1},
        "auc-per-point": {"edges_ev": [1.6, 2, 3]},
    }
    step, areas = {kind: name, **settings.get(name, {})}, {"featurizer": "auc", "n_bins": 2}
    return [areas, step] if kind == "selector" or name in ("products", "ratios") else [step]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (entry.kind, entry.component.name)
        for entry in installed().entries
        if entry.kind in ("preprocessor", "featurizer", "selector")
        and entry.component.target.startswith("insplearn_plugins.")
    ],
)
def test_no_built_in_step_is_named_by_its_module(films, kind, name, tmp_path):
    data = films[:12]
    if name == "raman-shift":
        scans = [s.replace(quantity="intensity", modality="raman") for s in data["postanneal"]]
        data = data.assign(postanneal=scans)
    recipe = {"steps": step_using(kind, name), "model": {"name": "spectral-pls"}}
    model = insplearn.fit(data, recipe=recipe, n_folds=2, extras=False).model
    save_model(model, tmp_path / "model")
    assert not names_our_modules(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.notes == []
    assert loaded.predict(data).equals(model.predict(data))


def test_a_part_without_a_stable_name_is_noticed_and_still_opens(
    auto_result, monkeypatch, tmp_path
):
    monkeypatch.delitem(catalogue()._by_target, target_of(Kernel))
    save_model(auto_result.model, tmp_path / "model")
    assert names_our_modules(tmp_path / "model")
    assert load_model(tmp_path / "model").notes == []


def test_a_part_that_only_predicts_has_all_its_fitted_attributes_stored(auto_result):
    part, parts = auto_result.model.part_for(None), catalogue()
    found = [
        (each, parts.layout_of(each)) for each in _nodes_in([part.estimator, part.domain], set())
    ]
    unlisted = [
        (layout.name, name)
        for each, layout in found
        if layout and len(layout.targets) == 1
        for name in vars(each)
        if name not in layout.fields and (name.endswith("_") or is_dataclass(each))
    ]
    assert sum(layout is not None for _, layout in found) > 50
    assert unlisted == []


@pytest.fixture
def ridge(films, quick_recipe, tmp_path):
    model = insplearn.fit(films[:20], recipe=quick_recipe, n_folds=2, extras=False).model
    save_model(model, tmp_path / "ridge")
    return model, tmp_path / "ridge"


def replacing(old, new):
    return lambda content: content.replace(old.encode(), new.encode())


def damaged_tree():
    tree = DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    tree.tree_.children_left[0] = 99
    return skops.io.dumps([tree])


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("others.skops", lambda _: b"rubbish", "unusable"),
        ("others.skops", lambda _: skops.io.dumps([FunctionTransformer(print)]), "builtins.print"),
        ("others.skops", lambda _: damaged_tree(), "tree in it is damaged"),
        ("parts.json", replacing('"band"', '"collections:Counter"'), '"collections:Counter"'),
        ("parts.json", replacing('"band"', '"model:ridge"'), '"model:ridge" cannot be made'),
        ("parts.json", replacing('"smoothing"', '"width"'), "smoothing"),
        ("parts.json", replacing('"eV"', '{"function": "print"}'), 'function "print"'),
        ("parts.json", replacing('"min_max": true', '"min_max": false'), "no longer gives"),
    ],
)
def test_an_unusable_part_is_replaced_by_a_refit(ridge, new_films, member, change, cause):
    model, path = ridge
    rewrite(path, f"0/{member}", change)
    loaded = load_model(path)
    assert "refitted" in loaded.notes[0]
    assert cause in loaded.notes[0]
    expected = model.predict(new_films[:5])["predicted"]
    np.testing.assert_allclose(loaded.predict(new_films[:5])["predicted"], expected)


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        ("parts.json", lambda text: text[:-9], "damaged"),
        ("parts.json", lambda _: b"[" * 100_000, "damaged"),
        ("parts.json", replacing('"<f8"', '"|O"'), "damaged.*has the type"),
        ("parts.json", replacing('"shape": [', '"shape": [99999999999999999999, '), "damaged"),
        ("parts.json", replacing('"tuple"', '"set"'), "damaged.*unknown node"),
        ("parts.json", replacing('"version": 1', '"version": 7'), "version 7.*Upgrade"),
        ("arrays.bin", lambda content: content[:100], "damaged"),
    ],
)
def test_a_malformed_part_is_an_error_that_names_the_file(saved, member, change, cause):
    rewrite(saved, f"0/{member}", change)
    with pytest.raises(InputError, match=f"model.insplearn.*{cause}"):
        load_model(saved)


def test_a_file_over_the_size_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr("insplearn.storage.skops_cache.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load_model(saved)


def test_auto_opens_without_skops_or_the_code_that_trained_it(saved):
    program = "import sys, insplearn; insplearn.load_model(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", program, saved], capture_output=True, text=True)
    loaded = {name.removeprefix("insplearn_plugins.ensemble.") for name in run.stdout.split()}
    assert "predictors" in loaded
    assert not loaded & {"skops", "average", "library", "weights", "growing"}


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
