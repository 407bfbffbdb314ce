"""Plugins that exit or fail, found through real entry points."""

import sys

import numpy as np
import pytest

import insplearn
from insplearn.recipes.recipe import load_recipe
from insplearn.registry.discovery import installed

HOOKS = """
import sys
from insplearn import Component, DataSource, Preprocessor, Reader, hookimpl
@hookimpl
def insplearn_{hook}():
    return [{description}]
"""
PARTS = """
import sys
from dataclasses import replace
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from insplearn.loading import Source

def leave(*arguments):
    sys.exit()

def nan(spectrum):
    return float("nan")

def picky(spectrum):
    return leave() if spectrum.name.startswith("film003") else spectrum.y.max()

class Same(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self
    def transform(self, X):
        return X

class Unbuilt(Same):
    def __init__(self):
        leave()

class Unfitted(Same):
    def fit(self, X, y=None):
        raise KeyError("oops")

class OnlyOnce(Same):
    def fit_transform(self, X, y=None):
        return X
    transform = leave

class Blank(Same):
    def transform(self, X):
        return X.map(lambda s: replace(s, y=s.y * np.nan))

class Picky(Same):
    def transform(self, X):
        X.map(picky)
        return X

class Unsure(Source):
    recognises = leave

class Leaving(Source):
    load = leave
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def run(hook="models", description="", entry="odd_hooks", command="odd_parts:leave"):
        site = tmp_path / "site"
        (info := site / "odd-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: odd\nVersion: 1\n")
        (info / "entry_points.txt").write_text(
            f"[insplearn]\naa_odd = {entry}\n[insplearn.commands]\nodd = {command}\n"
        )
        (site / "odd_hooks.py").write_text(HOOKS.format(hook=hook, description=description))
        (site / "odd_parts.py").write_text(PARTS)
        (site / "odd_exit.py").write_text("import sys; print('Bye'); sys.exit()")
        monkeypatch.syspath_prepend(site)
        installed.cache_clear()

    yield run
    installed.cache_clear()
    for name in ("odd_hooks", "odd_parts"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "fault",
    [
        {"entry": "odd_exit"},
        {"description": "sys.exit(0)"},
        {"description": "Component('x', 'a:b', '', auto_for=None)"},
        {"hook": "readers", "description": "Reader('x', 'a:b', '', signature=b'(')"},
    ],
)
def test_a_plugin_that_cannot_register_is_listed_and_stops_nothing(install, cli, fault):
    install(**fault)
    run = cli("plugins")
    assert run.status == 0
    assert [error["plugin"] for error in run.data["errors"]] == ["aa_odd"]
    assert "ridge" in [part["name"] for part in run.data["components"]]


@pytest.mark.parametrize("command", ["odd_exit:run", "odd_parts:leave"])
def test_a_command_that_exits_has_failed_and_help_survives_it(install, cli, capsys, command):
    install(command=command)
    assert cli("odd").status == 1
    assert insplearn.cli.main.main(["--help"]) == 0
    assert "predict" in capsys.readouterr().out


@pytest.mark.parametrize("target", ["odd_exit:f", "odd_parts:leave", "odd_parts:Unbuilt"])
def test_a_part_that_exits_fails_the_command(install, cli, tmp_path, target):
    install("featurizers", f"Component('odd', '{target}', '')")
    run = cli("features", "synthetic-films", "--featurizer", "odd", "--out", tmp_path / "out.csv")
    assert run.status == 1
    assert "sys.exit()" in run.data["error"]


def test_doctor_reports_a_part_that_exits(install, cli):
    install("models", "Component('odd', 'odd_exit:f', '')")
    assert [error["plugin"] for error in cli("doctor").data["errors"]] == ["aa_odd"]


def test_a_reader_that_exits_is_named_with_its_file(install, tmp_path):
    install("readers", "Reader('odd', 'odd_parts:leave', '', suffixes=('.odd',))")
    (tmp_path / "a.odd").write_text("1 2")
    with pytest.raises(insplearn.InputError, match=r"a\.odd.*odd.*sys\.exit"):
        insplearn.read(tmp_path / "a.odd")


def test_a_data_source_that_exits_raises_an_error(install):
    install("data_sources", "DataSource('odd', 'odd_parts:Leaving', '')")
    with pytest.raises(insplearn.ComputationError, match=r"sys\.exit"):
        insplearn.load("odd")


@pytest.mark.parametrize("target", ["odd_exit:S", "odd_missing:S", "odd_parts:Unsure"])
def test_a_data_source_that_cannot_tell_is_passed_over(install, cli, tmp_path, target):
    install("data_sources", f"DataSource('odd', '{target}', '', suffixes=('.csv',))")
    assert cli("fetch", "synthetic-films", "--size", 3, "--out", tmp_path / "lab").status == 0
    data = insplearn.load(tmp_path / "lab" / "samples.csv")
    assert len(data) == 3
    assert sum('"odd" was passed over' in each.message for each in data.assumptions) == 1


def fitted_auto(films):
    return load_recipe("auto").build().fit(films, films["conductivity"].to_numpy())


@pytest.fixture(scope="module")
def few(films):
    return films.iloc[:12]


@pytest.fixture(scope="module")
def sound_predictions(few):
    return fitted_auto(few).predict(few)


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("Component", "odd_missing:f"),
        ("Component", "odd_exit:f"),
        ("Component", "odd_parts:Unbuilt"),
        ("Component", "odd_parts:Unfitted"),
        ("Component", "odd_parts:leave"),
        ("Component", "odd_parts:nan"),
        ("Preprocessor", "odd_parts:OnlyOnce"),
        ("Preprocessor", "odd_parts:Blank"),
    ],
)
def test_auto_leaves_out_a_broken_part_and_says_so(sound_predictions, install, few, kind, target):
    install("featurizers", f"{kind}('odd', '{target}', '', auto_for=('uvvis',))")
    model = fitted_auto(few)
    np.testing.assert_array_equal(model.predict(few), sound_predictions)
    (said,) = model.parts_[-1].assumptions_
    assert said.kind == "model"
    assert '"odd" of the plugin "aa_odd" was left out' in said.message


@pytest.mark.parametrize(("kind", "target"), [("Component", "picky"), ("Preprocessor", "Picky")])
def test_a_part_that_fails_on_one_new_sample_spoils_no_other(install, films, kind, target):
    install("featurizers", f"{kind}('odd', 'odd_parts:{target}', '', auto_for=('uvvis',))")
    model = fitted_auto(films.iloc[4:24])
    others = model.predict(films.iloc[[0, 1, 3]])
    with pytest.warns(UserWarning, match="failed on film003"):
        predicted = model.predict(films.iloc[:4])
    np.testing.assert_allclose(predicted[[0, 1, 3]], others)
    assert [each.samples for each in model.parts_[-1].assumptions_] == [("film003",)]
