"""Writing results safely, and reading the TOML files that configure them."""

import errno
import os
import tomllib
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from insplearn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "all_or_none",
    "as_cell_text",
    "atomic_path",
    "check_writable",
    "read_toml",
    "write_csv",
    "write_text",
]

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_written: ContextVar[dict[Path, Path] | None] = ContextVar("written_together", default=None)


@contextmanager
def all_or_none() -> Iterator[dict[Path, Path]]:
    """The files written in this block take their places only once all of them are complete."""
    if (outer := _written.get()) is not None:
        yield outer
        return
    scratches: dict[Path, Path] = {}
    token = _written.set(scratches)
    try:
        yield scratches
        for path, scratch in scratches.items():
            scratch.replace(path)
    finally:
        _written.reset(token)
        for scratch in scratches.values():
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path to write to. It replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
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
    read = [Path(source) for source in inputs if source and os.path.isfile(source)]
    for path in paths:
        # Resolved first, since "new/../sheet.csv" exists only once "new" is made.
        if os.path.isfile(target := os.path.realpath(path)):
            for source in read:
                if source.samefile(target):
                    raise InputError(
                        f"{path} would replace {source}, which this command reads. "
                        "Choose another --out."
                    )
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{folder} is not a folder that you can write to. Change --out.")


def write_text(path: Path, text: str) -> None:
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
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from error
