"""Reads a spectrum file, through whichever reader recognises its content."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, get_args

from insplearn.components import Reader
from insplearn.errors import InputError, choose
from insplearn.progress import track
from insplearn.registry import Registry, installed
from insplearn.spectrum import Spectrum
from insplearn.units import Quantity, XUnit

__all__ = ["MAX_FILE_BYTES", "MAX_VALUES", "read", "read_many"]

MAX_FILE_BYTES = 2**30
MAX_VALUES = 100_000_000
_SIGNATURE_BYTES = 4096
_MODALITIES = ("uvvis", "nir", "raman", "ftir")

FilePath = str | os.PathLike[str]


def read(
    path: FilePath,
    *,
    x_unit: str | None = None,
    modality: str | None = None,
    quantity: str | None = None,
    registry: Registry | None = None,
) -> list[Spectrum]:
    """The spectra in a file, in the file's own unit and quantity.

    The options fill in what the file leaves unstated, with one exception: software writes a Raman
    shift as a wavenumber, and its counts as absorbance, so the modality "raman" corrects both.

    Each `name` is the path, with the spectrum's own name after it if the file holds several.
    `metadata` has that own name as "title" ("" if none), and the "file" and "reader".
    """
    options = _checked_options(x_unit, modality, quantity, registry or installed())
    return _read(Path(path), options, registry or installed())


def read_many(
    paths: Iterable[FilePath],
    *,
    x_unit: str | None = None,
    modality: str | None = None,
    quantity: str | None = None,
    registry: Registry | None = None,
) -> list[list[Spectrum]]:
    """`read` for each file, with progress."""
    registry = registry or installed()
    options = _checked_options(x_unit, modality, quantity, registry)
    files = [Path(path) for path in paths]
    results = []
    with track("Reading spectra", len(files)) as advance:
        for path in files:
            results.append(_read(path, options, registry))
            advance()
    return results


def _checked_options(
    x_unit: str | None, modality: str | None, quantity: str | None, registry: Registry
) -> dict[str, Any]:
    if modality is not None:
        added = (name for entry in registry.entries for name in entry.component.auto_for)
        modality = choose(modality, dict.fromkeys([*_MODALITIES, *added]), "modality")
    return {
        "x_unit": None if x_unit is None else choose(x_unit, get_args(XUnit), "unit"),
        "modality": modality,
        "quantity": None if quantity is None else choose(quantity, get_args(Quantity), "quantity"),
    }


def _read(path: Path, options: dict[str, Any], registry: Registry) -> list[Spectrum]:
    reader = _reader_for(path, registry)
    try:
        spectra = _function_of(reader)(path)
    except InputError as error:
        separator = ", " if str(error).startswith(("line ", "row ")) else ": "
        place = "" if str(error).startswith(str(path)) else f"{path}{separator}"
        raise InputError(f"{place}{error}") from error
    if not spectra:
        raise InputError(f"{path} holds no spectrum.")
    completed = []
    for number, spectrum in enumerate(spectra, 1):
        name = str(path) if len(spectra) == 1 else f"{path} [{spectrum.name or number}]"
        origin = {"title": spectrum.name, "file": str(path), "reader": reader.name}
        metadata = {**spectrum.metadata, **origin}
        completed.append(spectrum.replace(name=name, metadata=metadata, **_axes(spectrum, options)))
    return completed


def _axes(spectrum: Spectrum, options: dict[str, Any]) -> dict[str, Any]:
    return {name: getattr(spectrum, name) or value for name, value in options.items()}


def _reader_for(path: Path, registry: Registry) -> Reader:
    return registry.components("reader")[0]


@cache
def _function_of(reader: Reader) -> Callable[[Path], list[Spectrum]]:
    return reader.load()
