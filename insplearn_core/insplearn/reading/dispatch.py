"""Reads a spectrum file, through whichever reader recognises its content."""

import os
import re
import stat
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

from insplearn.data.spectrum import Spectrum
from insplearn.data.units import RATIOS, Quantity
from insplearn.progress import track
from insplearn.reading.given_mark import decimal_given
from insplearn.registry.components import Reader
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError, choose, listing

_MAX_FILE_BYTES = 2**30
_SIGNATURE_BYTES = 4096
_CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x19]")
# The headings of the tables that the commands write, after a spreadsheet may have saved them again.
_RESULT_HEADINGS = re.compile(
    rb"(?:.*,)?predicted,lower,upper(?:,|$)"
    rb"|name,rmse,mae,r2,"
    rb"|solvent,.*,distance,red,soluble"
    rb"|sample,(?:cluster,set(?:,|$)|part,cause(?:,|$)|coupling_ev,lumo_coupling_ev,)"
    rb"|sample,(?:[^,:]+:[A-Za-z]|AUC_1,|E0[012](?:,|$)|fc_e00_ev,|(?:anion,)?polaron$|anion$)"
)
_AS_COMMAS = bytes.maketrans(b";\t", b",,")


FilePath = str | os.PathLike[str]


def read(
    path: FilePath,
    *,
    x_unit: str | None = None,
    modality: str | None = None,
    quantity: str | None = None,
    decimal: str | None = None,
) -> list[Spectrum]:
    """The spectra in a file, in the file's own unit and quantity.

    The options fill in what the file leaves unstated. They also correct what is known to mislead:
    software that writes a shift as absorbance against wavenumber, an instrument that serves
    several modalities, and a transmittance that is not marked as a fraction or a percentage.
    `decimal`, "point" or "comma", is the mark of a table whose numbers, such as 1.500, show none.

    Each `name` is the path, with the spectrum's own name after it if the file holds several.
    `metadata` has that own name as "title" ("" if none), and the "file" and "reader". Where
    the reader had to guess, "assumed" is a list of sentences. "auxiliary" marks what only
    accompanies a measurement, such as a column of errors.
    """
    options = _checked_options(x_unit, modality, quantity)
    with decimal_given(decimal):
        return _read(Path(path), options, installed().components("reader"))


def read_many(
    paths: Iterable[FilePath],
    *,
    x_unit: str | None = None,
    modality: str | None = None,
    quantity: str | None = None,
    decimal: str | None = None,
) -> list[list[Spectrum]]:
    """`read` for each file, with progress."""
    options = _checked_options(x_unit, modality, quantity)
    readers = installed().components("reader")
    files = [path if isinstance(path, Path) else Path(path) for path in paths]
    results: list[list[Spectrum]] = []
    with decimal_given(decimal), track("Reading spectra", len(files)) as advance:
        for path in files:
            spectra = _read(path, options, readers)
            # An instrument repeats its axis from file to file, so one copy serves.
            if results and results[-1][0].x.tobytes() == spectra[0].x.tobytes():
                vars(spectra[0])["x"] = results[-1][0].x
            results.append(spectra)
            advance()
    return results


def is_result_file(path: FilePath) -> bool:
    """Whether a text file's first line is that of a table that one of the commands writes."""
    try:
        return _heads_results(_start_of(os.fspath(path)))
    except InputError:
        return False


def check_not_result(start: bytes) -> None:
    """Refuse a table that starts as the commands' results do."""
    if _heads_results(start):
        raise InputError(
            "it is a table of results that insplearn wrote, and holds no spectrum. Keep results "
            "outside the folder of the spectra."
        )


def _heads_results(start: bytes) -> bool:
    line = start.partition(b"\n")[0].translate(_AS_COMMAS, b'"\r')
    return bool(_RESULT_HEADINGS.match(line))


def _checked_options(
    x_unit: str | None, modality: str | None, quantity: str | None
) -> dict[str, Any]:
    if modality is not None:
        modality = choose(modality, installed().modalities(), "modality")
    return {
        "x_unit": None if x_unit is None else choose(x_unit, installed().axes(), "unit"),
        "modality": modality,
        "quantity": None if quantity is None else choose(quantity, get_args(Quantity), "quantity"),
    }


def _read(path: Path, options: dict[str, Any], readers: Sequence[Reader]) -> list[Spectrum]:
    file = str(path)
    start = _start_of(file)
    reader = _reader_for(path, start, readers)
    try:
        if reader.fallback:
            check_not_result(start)
        spectra = _function_of(reader)(path)
    except InputError as error:
        cause = " ".join(str(error).split("\n"))
        separator = ", " if cause.startswith(("line ", "row ", "column ", "sheet ")) else ": "
        raise InputError(cause if cause.startswith(file) else file + separator + cause) from error
    except Exception as error:  # Vendors' libraries fail in many ways on a damaged file.
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(
            f"{file} cannot be read as {reader.name} ({cause}). Export or copy it again."
        ) from error
    if not spectra:
        raise InputError(f"{file} holds no spectrum.")
    completed = []
    for number, spectrum in enumerate(spectra, 1):
        origin = {"title": spectrum.name, "file": file, "reader": reader.name}
        # `replace` would check every point again, which costs as much as reading it.
        copy = object.__new__(Spectrum)
        vars(copy).update(
            vars(spectrum),
            name=file if len(spectra) == 1 else f"{file} [{spectrum.name or number}]",
            metadata={**spectrum.metadata, **origin},
            **_axes(spectrum, **options),
        )
        completed.append(copy)
    return completed


def _axes(
    spectrum: Spectrum, x_unit: str | None, modality: str | None, quantity: str | None
) -> dict[str, str | None]:
    """What the file states of its axes, completed by the options."""
    unit: str | None = spectrum.x_unit
    held: str | None = spectrum.quantity
    stated = spectrum.modality
    registry = installed()
    if wanted := modality or registry.modality_on(x_unit):
        described = registry.modality(wanted)
        shift_in = described.x_unit and registry.axis(described.x_unit).difference_in
        could_be_shift = unit is not None and unit == shift_in
        could_hold = held in (None, described.quantity) or described.quantity in RATIOS
        if could_be_shift and stated is None:
            unit = described.x_unit
            held = held if held in (described.quantity, "derivative") else None
        elif stated in described.relabels and could_hold and not could_be_shift:
            stated = wanted
    is_rescaled = held and quantity and held.split("-")[0] == quantity.split("-")[0]
    if is_rescaled and spectrum.metadata.get("scale_inferred"):
        held = quantity
    unit = unit or x_unit
    if stated is None and (own := registry.modality_on(unit)):
        stated = modality if registry.modality(modality).x_unit == unit else own
    return {
        "x_unit": unit,
        "quantity": held or quantity,
        "modality": stated or modality,
    }


def _start_of(file: str) -> bytes:
    try:
        status = os.stat(file)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{file} is not a file. Give the path of one spectrum file.")
        if status.st_size == 0:
            raise InputError(f"{file} is empty. Export or copy it again.")
        if status.st_size > _MAX_FILE_BYTES:
            raise InputError(f"{file} is larger than the limit of 1 GiB. Export it in parts.")
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
            start = stream.read(_SIGNATURE_BYTES).removeprefix(BOM_UTF8)
            return start if b"\n" in start else start.replace(b"\r", b"\n")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from error


def _reader_for(path: Path, start: bytes, readers: Sequence[Reader]) -> Reader:
    """Content decides. The suffix settles a tie, and chooses among readers without a signature."""
    suffix = path.suffix.lower()
    named = [reader for reader in readers if suffix in reader.suffixes]
    for reader in named:
        if reader.signature and _pattern(reader.signature).match(start):
            return reader
    for reader in named:
        if not reader.signature and not reader.fallback:
            return reader
    for reader in readers:
        if (
            reader.signature
            and suffix not in reader.suffixes
            and _pattern(reader.signature).match(start)
        ):
            return reader
    fallbacks = [reader for reader in readers if reader.fallback]
    if fallbacks and not _CONTROL_BYTES.search(start, 0, 256):
        return fallbacks[0]
    if named and not any(reader.fallback for reader in named):
        formats = listing(reader.name for reader in named)
        raise InputError(
            f"{path} is named like a file of {formats}, but does not start like one. "
            "Export or copy it again."
        )
    raise InputError(f"{path} is in no format that is known here. Export it as text or JCAMP-DX.")


@cache
def _pattern(signature: bytes) -> re.Pattern[bytes]:
    return re.compile(signature, re.DOTALL)


@cache
def _function_of(reader: Reader) -> Callable[[Path], list[Spectrum]]:
    return reader.load()
