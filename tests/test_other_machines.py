"""Narrow encodings and read-only installations."""

import io
import json
import os
import subprocess
import sys

import pytest

from insplearn.cli.main import commands, main

NAME = "σ→Δ試料"


@pytest.fixture(params=["cp1252", "ascii"])
def piped(request, monkeypatch):
    def run(*arguments):
        streams = [io.TextIOWrapper(io.BytesIO(), request.param) for _ in "oe"]
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", streams[0])
            patch.setattr(sys, "stderr", streams[1])
            status = main(list(map(str, arguments)))
        return status, *(stream.detach().getvalue().decode(request.param) for stream in streams)

    return run


def test_results_errors_and_json_survive_a_narrow_pipe(piped, tmp_path):
    path = tmp_path / f"{NAME}.csv"
    status, _, error = piped("read", path)
    assert status == 2
    assert "\\u03c3" in error
    path.write_text("nm,A\n" + "".join(f"{400 + i},0.{i + 1}\n" for i in range(9)))
    assert piped("read", path)[0] == 0
    assert NAME in json.loads(piped("read", path, "--json")[1])["spectra"][0]["name"]


def test_help_survives_a_narrow_pipe(piped):
    for command in [[], *([name] for name in commands())]:
        status, text, _ = piped(*command, "--help")
        assert (status, "Usage" in text) == (0, True)


def test_a_fit_opens_no_file_in_the_locale_encoding(tmp_path):
    strict = ["-X", "warn_default_encoding", "-W", "always::EncodingWarning", "-m", "insplearn"]
    fit = ["fit", "samples.csv", "--target", "conductivity", "--recipe", "pls", "--n-folds", "2"]
    for command in (
        ["fetch", "synthetic-films", "--size", "12", "--out", "."],
        [*fit, "--out", NAME],
    ):
        run = subprocess.run(
            [sys.executable, *strict, *command],
            cwd=tmp_path,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
            encoding="cp1252",
        )
        assert run.returncode == 0
        warned = [line for line in run.stderr.splitlines() if "EncodingWarning" in line]
        assert [line for line in warned if "insplearn" in line] == []
    assert "Kendall tau" in run.stdout


def test_code_compiles_where_no_cache_can_be_written(monkeypatch):
    from insplearn.runtime.compiling import compiled

    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert compiled(nogil=True)(lambda x: x + 1)(2) == 3


def test_other_libraries_get_a_cache_folder_on_a_read_only_system():
    program = (
        "import os, numba.core.caching as caching, insplearn.registry as registry;"
        "caching.CacheImpl._locator_classes = [caching.UserProvidedCacheLocator];"
        "access, os.access = os.access, lambda p, mode: mode != os.W_OK and access(p, mode);"
        "registry.installed(); import pybaselines; print(os.environ['NUMBA_CACHE_DIR'], end='')"
    )
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    folder = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert folder
    assert not os.access(folder, os.F_OK)
