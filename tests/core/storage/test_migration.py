"""Each stored file here holds a model of twelve synthetic films. Never write one again."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from insplearn import load_model, save_model
from insplearn.storage.model_file import FORMAT_VERSION

FILES = sorted(Path(__file__).parent.glob("*.insplearn"))


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def test_every_format_has_a_stored_file():
    assert {manifest_of(f)["format_version"] for f in FILES} == {*range(1, FORMAT_VERSION + 1)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did_and_can_be_saved_again(path, tmp_path):
    model, stored = load_model(path), manifest_of(path)["targets"][0]["reference_predictions"]
    films = model.part_for(None).training
    found = model.predict(films, above=stored[0])
    assert model.notes == []
    np.testing.assert_allclose(found["predicted"], stored, rtol=1e-6)
    assert 0.1 < found["probability"][0] < 0.9

    save_model(model, tmp_path / "again")
    again = load_model(tmp_path / "again")
    assert manifest_of(tmp_path / "again")["format_version"] == FORMAT_VERSION
    assert again.predict(films, above=stored[0]).equals(found)
    assert again.explain(films[:2]).contributions.equals(model.explain(films[:2]).contributions)


def test_an_old_file_with_a_damaged_cache_is_refitted(tmp_path):
    with (
        zipfile.ZipFile(FILES[0].with_name("format-2.insplearn")) as old,
        zipfile.ZipFile(tmp_path / "model", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, b"rubbish" if name.endswith(".skops") else old.read(name))
    assert "refitted" in load_model(tmp_path / "model").notes[0]


def test_the_models_of_release_0_2_0_predict_as_they_did(shared):
    folder = shared / "released" / "0.2.0"
    if not folder.is_dir():
        pytest.skip("needs the files that release 0.2.0 stored")
    run = subprocess.run([sys.executable, "check.py"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
