"""Kills and full disks, at the moments when a command touches its files."""

import multiprocessing
import os
import shutil
import signal
from itertools import count

import numpy as np
import pandas as pd
import pytest

import insplearn

pytest.importorskip("resource")

KILLED = -signal.SIGKILL
SPACE = "[conditions]\nspeed = { min = 0, max = 100 }\n"

KILL = """
import itertools, os, signal, sys
seen = itertools.count()
def hook(event, details):
    if event in {events} and {folder!r} in str(details[0]) and next(seen) == {moment}:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
"""
FILL = """
import os, resource, sys
sys.stdout = sys.stderr = open(os.devnull, "w")
resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))
"""
COMMAND = """
import os
from insplearn.cli.main import main
os._exit(main({arguments}))
"""

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["insplearn.report.fit", "insplearn.storage.model_file", "insplearn.cli.main"]
)


def forked(arguments, fault=""):
    """The exit status of a command in a process of its own, which is spared the slow imports."""
    code = fault + COMMAND.format(arguments=list(map(str, arguments)))
    process = processes.Process(target=exec, args=(code, {}))
    process.start()
    process.join()
    return process.exitcode


def killed_at(moment, folder, events=("open", "os.rename")):
    """A kill just before the command's nth opening or renaming of a file in this folder."""
    return KILL.format(moment=moment, folder=str(folder), events=events)


def disk_full_at(size):
    return FILL.format(size=size)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


@pytest.fixture
def fit(cli, tmp_path):
    """A quick fit, in a folder with spaces and accents. It has been run once."""
    lab, out = tmp_path / "données du labo", tmp_path / "mes résultats"
    assert cli("fetch", "synthetic-films", "--size", 12, "--out", lab).status == 0
    arguments = ["fit", lab / "samples.csv", "--target", "conductivity", "--n-folds", 2]
    arguments += ["--recipe", "pls", "--channels", "postanneal", "--out", out]
    assert cli(*arguments).status == 0
    return arguments, out


@pytest.mark.parametrize("moment", [0, 2, 5])
def test_a_killed_fit_keeps_earlier_results_and_leaves_nothing_in_the_way(cli, fit, moment):
    arguments, out = fit
    before = contents(out)
    kill = killed_at(moment, out, events=["open"])
    assert forked([*arguments, "--seed", 1, "--overwrite"], kill) == KILLED
    assert contents(out) == before
    shutil.rmtree(out)
    assert forked(arguments, kill) == KILLED
    assert cli(*arguments).status == 0
    assert contents(out)["predictions.csv"] == before["predictions.csv"]


def test_a_disk_that_fills_at_the_last_file_leaves_all_earlier_results(cli, fit):
    arguments, out = fit
    before = contents(out)
    for size in (100, max(map(len, before.values())) * 9 // 10):
        assert forked([*arguments, "--seed", 1, "--overwrite"], disk_full_at(size)) == 1
        assert contents(out) == before
        assert not list(out.glob(".*"))
    assert cli(*arguments, "--seed", 1, "--overwrite").status == 0
    assert contents(out) != before


def test_a_read_only_folder_is_refused_before_any_work(cli, fit, monkeypatch):
    arguments, out = fit
    out.chmod(0o555)
    if os.access(out, os.W_OK):  # Root may write anywhere.
        monkeypatch.setattr(os, "access", lambda path, mode: path != out)
    run = cli(*arguments, "--overwrite")
    assert run.status == 2
    assert "not a folder that you can write to" in run.text


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_sheet_is_whole_after_a_kill_at_any_moment_or_a_full_disk(cli, tmp_path, suffix):
    sheet, space = tmp_path / f"samples.{suffix}", tmp_path / "space.toml"
    space.write_text(SPACE)
    options = ["--space", space, "--target", "yield", "--batch", 4]
    assert cli("design", *options, "--out", sheet).status == 0
    before, append = sheet.read_bytes(), ["suggest", sheet, *options, "--append"]
    assert forked(append, disk_full_at(len(before) // 2)) == 1
    for moment in count():
        assert sheet.read_bytes() == before
        if (status := forked(append, killed_at(moment, tmp_path))) != KILLED:
            break
    assert status == 0
    assert moment > 3
    assert len(pd.read_csv(sheet) if suffix == "csv" else pd.read_excel(sheet)) == 8


def test_a_simulation_that_is_killed_and_runs_out_of_disk_ends_as_an_unbroken_one(
    tiny_toml, tiny_run, tmp_path
):
    out = tmp_path / "run"
    arguments = ["simulate", tiny_toml, "--out", out, "--until", "dimers", "--workers", 1]
    arguments += ["--platform", "CPU"]
    for moment in np.random.default_rng(0).integers(15, 45, size=3):
        assert forked(arguments, killed_at(moment, out)) == KILLED
    assert forked(arguments, disk_full_at(2000)) == 1
    assert forked(arguments) == 0
    assert (out / "dimers.extxyz").read_text() == (tiny_run[0] / "dimers.extxyz").read_text()


def test_names_that_look_like_code_stay_text(films, quick_recipe, tmp_path):
    names = ["<script>alert(1)</script>", "=1+1", *films.index[2:]]
    data = films.set_axis(names).rename(columns={"conductivity": "<b>y</b>"})
    data.iloc[:2, data.columns.get_loc("<b>y</b>")] = 1e4  # So that the report lists them.
    insplearn.fit(data, "<b>y</b>", recipe=quick_recipe).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>y" not in page
    assert "'=1+1" in pd.read_csv(tmp_path / "predictions.csv")["sample"].to_numpy()
