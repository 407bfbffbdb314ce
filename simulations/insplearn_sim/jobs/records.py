"""A dict of JSON values and arrays as one `.npz` file, which holds no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from insplearn import InputError
from insplearn.runtime import atomic_path

__all__ = ["read_record", "write_record"]

_FORMAT_VERSION = 1
_HEADER = "__header__"


def write_record(path: Path, record: Mapping[str, Any], *, compress: bool = False) -> None:
    """Write atomically. Arrays below the top level come back as lists."""
    arrays: dict[str, Any] = {k: v for k, v in record.items() if isinstance(v, np.ndarray)}
    values = {name: value for name, value in record.items() if name not in arrays}
    header = json.dumps({"format": _FORMAT_VERSION, "values": values}, default=lambda v: v.tolist())
    arrays[_HEADER] = np.array(header.encode())
    with atomic_path(path) as scratch:
        (np.savez_compressed if compress else np.savez)(scratch, allow_pickle=False, **arrays)


def read_record(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop(_HEADER).item())
        version, values = header["format"], header["values"]
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged. Delete it and run the simulation again.") from error
    if version > _FORMAT_VERSION:
        raise InputError(f"{path} is from a newer insplearn. Run: pip install -U insplearn")
    return values | arrays
