"""Writing results safely, and reading the TOML files that configure them."""

import errno
import os
import tomllib
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from insplearn.runtime.errors import ComputationError, InputError

if TYPE_CHECKING:
    import pandas as pd


_LOCK_NAME, _LOCK_WAIT_S = ".insplearn.lock", 600
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_written: ContextVar[dict[Path, Path] | None] = ContextVar("written_together", default=None)
_must_be_new: ContextVar[set[Path] | None] = ContextVar("must_be_new", default=None)


@contextmanager
def holding_checks() -> Iterator[set[Path]]:
    """In this block, a path that `check_writable` found free must still be free when written."""
    outer = _must_be_new.get()
    paths = set() if outer is None else outer
    token = _must_be_new.set(paths)
    try:
        yield paths
    finally:
        _must_be_new.reset(token)


@contextmanager
def all_or_none() -> Iterator[dict[Path, Path]]:
    """The files written in this block take their places together, once all are complete.

    Call `check_writable` inside it, and no file that another process saves meanwhile is replaced.
    """
    if (outer := _written.get()) is not None:
        yield outer
        return
    scratches: dict[Path, Path] = {}
    token = _written.set(scratches)
    try:
        with holding_checks() as must_be_new:
            yield scratches
            _publish(scratches, must_be_new)
    finally:
        _written.reset(token)
        for scratch in scratches.values():
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path to write to. It replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _hidden_beside(path, "partial")
    with all_or_none() as written_together:
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        except BaseException as error:
            scratch.unlink(missing_ok=True)
            if isinstance(error, OSError) and error.errno in _OUT_OF_SPACE:
                raise OSError(
                    error.errno,
                    f"{path} could not be written: {error.strerror}. Earlier results are "
                    "unchanged. Free some space, and run the command again",
                ) from error
            raise
        written_together[path] = scratch


def check_writable(
    paths: Iterable[Path], *, overwrite: bool, inputs: Iterable[str | Path | None] = ()
) -> None:
    """Refuse before any work starts, if a result could not be saved or would replace another.

    `inputs` are the files that the command reads. They are never replaced, under any name or
    link. Those that are `None` or do not exist, such as a preset's name, are passed over.
    """
    read = [Path(source) for source in inputs if source and Path(source).is_file()]
    for path in paths:
        target = _real(path)  # "new/../sheet.csv" itself exists only once "new" is made.
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if target.exists():
            for source in filter(target.samefile, read):
                raise InputError(
                    f"{path} would replace {source}, which this command reads. "
                    "Choose another --out."
                )
            if not overwrite:
                raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")
        if not can_write_in(folder := path.absolute().parent):
            raise InputError(f"{folder} is not a folder that you can write to. Change --out.")
        if path.is_file():
            with _replacing(path):
                path.replace(path)  # It changes nothing, but Windows refuses it for an open file.
        if not overwrite and (must_be_new := _must_be_new.get()) is not None:
            must_be_new.add(target)


def can_write_in(folder: Path) -> bool:
    """Whether the folder takes new files, or could be made."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def _publish(scratches: dict[Path, Path], must_be_new: set[Path]) -> None:
    new = [path for path in scratches if must_be_new and _real(path) in must_be_new]
    with ExitStack() as locks:
        if new or len(scratches) > 1:  # One replacement is atomic by itself.
            for folder in sorted({_real(path.parent) for path in scratches}):
                locks.enter_context(_locked(folder))
        for path in filter(Path.exists, new):
            raise InputError(
                f"{path} was written by another process while this one worked, and is kept. "
                "Choose another --out, or add --overwrite."
            )
        must_be_new.difference_update(map(_real, new))
        _swap_in(scratches)


def _swap_in(scratches: dict[Path, Path]) -> None:
    """Every old file steps aside before a new one arrives, so not even a kill leaves a mix."""
    old = [path for path in scratches if len(scratches) > 1 and path.is_file()]
    aside = {path: _hidden_beside(path, "earlier") for path in old}
    with ExitStack() as undo:
        for path in old:
            with _replacing(path):
                path.rename(aside[path])
            undo.callback(aside[path].rename, path)
        for path, scratch in scratches.items():
            with _replacing(path):
                scratch.replace(path)
            undo.callback(path.unlink)
        undo.pop_all()
    for earlier in aside.values():
        with suppress(OSError):
            earlier.unlink()


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(
            f"{path} cannot be replaced: it is open in another program, such as Excel, or is "
            "protected. Your files are as they were. Close it, and run the command again."
        ) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(folder / _LOCK_NAME).acquire(timeout=_LOCK_WAIT_S)
    except Timeout as error:
        raise ComputationError(
            f"Another process has been saving into {folder} for {_LOCK_WAIT_S} s. "
            "Try again when it has ended."
        ) from error
    with lock:
        try:
            yield
        finally:
            # Safe while it is held: filelock tries again if it finds its file unlinked.
            with suppress(OSError):
                (folder / _LOCK_NAME).unlink()


def _hidden_beside(path: Path, state: str) -> Path:
    return path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.{state}{path.suffix}")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, it survives a loop of links.


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 atomically, with the line ends as they are given."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def as_cell_text(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Write a table, without its index, so that a spreadsheet shows its text as text."""
    safe = table.map(as_cell_text).rename(columns=as_cell_text)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's tables, or an `InputError` that names the file."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from error
