"""Results kept on disk under a digest of their inputs, so that long work can resume."""

import json
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

from insplearn.runtime.files import write_text


def remembered(folder: Path | None, inputs: object, compute: Callable[[], Any]) -> Any:
    """The JSON value that `compute` gives, or once gave for these inputs in this release."""
    if folder is None:
        return compute()
    path = folder / f"{joblib.hash([version('insplearn'), inputs])}.json"
    with suppress(FileNotFoundError, json.JSONDecodeError):
        return json.loads(path.read_bytes())
    value = compute()
    write_text(path, json.dumps(value))
    return value
