"""Fields of a binary file, each checked to lie within it."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insplearn.sheets import decoded
from insplearn_plugins.formats.building import damaged

__all__ = ["array_at", "check_within", "fields_at", "read_bytes", "text_of"]


def read_bytes(path: Path) -> bytes:
    """Unbuffered, which saves a tenth of the time that a small file takes."""
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        return stream.read()


def check_within(size: int, offset: int, length: int) -> None:
    if offset < 0 or length < 0 or offset + length > size:
        raise damaged(f"it needs {length:,} bytes at byte {offset:,}, and has only {size:,} in all")


def fields_at(data: bytes, offset: int, layout: str) -> tuple[Any, ...]:
    check_within(len(data), offset, struct.calcsize(layout))
    return struct.unpack_from(layout, data, offset)


def array_at(data: bytes, offset: int, dtype: str, count: int) -> NDArray[Any]:
    check_within(len(data), offset, count * np.dtype(dtype).itemsize)
    return np.frombuffer(data, dtype, count, offset)


def text_of(field: bytes) -> str:
    """A field of text that ends at its first NUL, on one line."""
    return " ".join(decoded(field.partition(b"\0")[0])[0].split())
