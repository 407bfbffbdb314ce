import errno
import os
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from pathlib import Path
from threading import Barrier

import pytest

import insplearn
from insplearn import InputError
from insplearn.runtime.files import all_or_none, check_writable, write_text

NAMES = ["a.csv", "b.csv", "c.csv"]


def save(folder, text, overwrite=True, meanwhile=lambda: None):
    with all_or_none():
        check_writable([folder / name for name in NAMES], overwrite=overwrite)
        for name in NAMES:
            write_text(folder / name, text)
        meanwhile()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("spelling", ["in.csv", "new/../in.csv", "soft.csv", "hard.csv"])
def test_an_input_is_never_replaced(tmp_path, spelling):
    source = tmp_path / "in.csv"
    source.write_text("data")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with pytest.raises(InputError, match="which this command reads"):
        check_writable([tmp_path / spelling], overwrite=True, inputs=[None, "a-preset", source])


@pytest.mark.parametrize("overwrite", [False, True])
def test_of_simultaneous_writers_one_result_stays_whole(tmp_path, overwrite):
    for attempt in range(5):
        folder, ready = tmp_path / str(attempt), Barrier(4, timeout=60)
        with ThreadPoolExecutor(4) as pool:
            runs = [pool.submit(save, folder, text, overwrite, ready.wait) for text in "wxyz"]
        errors = {text: run.exception() for text, run in zip("wxyz", runs, strict=True)}
        winners = [text for text, error in errors.items() if error is None]
        assert len(winners) == (4 if overwrite else 1)
        assert all("another process" in str(error) for error in errors.values() if error)
        assert contents(folder) in [dict.fromkeys(NAMES, text.encode()) for text in winners]


def test_a_command_keeps_a_file_that_appears_while_it_works(cli, tmp_path, monkeypatch):
    out, load = tmp_path / "features.csv", insplearn.loading.load

    def slow_load(*arguments, **options):
        Context().run(write_text, out, "theirs")
        return load(*arguments, **options)

    monkeypatch.setattr("insplearn.loading.load", slow_load)
    assert cli("features", "synthetic-films", "--featurizer", "auc", "--out", out).status == 2
    assert out.read_text() == "theirs"


@pytest.mark.parametrize("failing", range(5))
@pytest.mark.parametrize("error", [OSError(errno.EIO, "I/O error"), KeyboardInterrupt()])
def test_a_failed_move_undoes_the_others_and_never_shows_a_mix(
    tmp_path, monkeypatch, failing, error
):
    save(tmp_path, "old")
    (tmp_path / NAMES[0]).unlink()
    before, moves = contents(tmp_path), []

    def watched(move):
        def run(source, target):
            assert len({path.read_bytes() for path in tmp_path.glob("[!.]*")}) <= 1
            moves.append(source)
            if len(moves) == failing + 1:
                raise error
            return move(source, target)

        return run

    def sabotage():
        for name in ("rename", "replace"):
            monkeypatch.setattr(Path, name, watched(getattr(Path, name)))

    with pytest.raises(type(error)):
        save(tmp_path, "new", meanwhile=sabotage)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("opened", ["before", "meanwhile"])
def test_a_file_that_excel_holds_is_named_and_nothing_changes(tmp_path, monkeypatch, opened):
    save(tmp_path, "old")
    before = contents(tmp_path)

    def refusing(move):
        def run(source, target):
            if "b.csv" in (Path(source).name, Path(target).name):
                raise PermissionError(errno.EACCES, "Access is denied")
            return move(source, target)

        return run

    def hold():
        for name in ("rename", "replace"):
            monkeypatch.setattr(os, name, refusing(getattr(os, name)))

    with pytest.raises(InputError, match=r"b\.csv cannot be replaced.*Excel"):
        if opened == "before":
            hold()
            check_writable([tmp_path / "b.csv"], overwrite=True)
        else:
            save(tmp_path, "new", meanwhile=hold)
    assert contents(tmp_path) == before
