"""JCAMP-DX: plain and compressed tables (AFFN, PAC, SQZ, DIF, DUP), point lists, linked blocks."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from insplearn import InputError, Spectrum
from insplearn.data import Array
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.building import (
    build_spectra,
    check_count,
    damaged,
    even_axis,
)
from insplearn_plugins.formats.labels import XAxis
from insplearn_plugins.formats.text import read_text

__all__ = ["modality_and_axis", "read"]

Block = dict[str, str]

_MAX_POINTS = 20_000_000  # In all its blocks: a few repeat counts can stand for any number.
_LABEL_FILLER = str.maketrans("", "", " \t-/_")
_SEPARATORS = str.maketrans(",;()", "    ")
# In a compressed table, a letter stands for a sign and first digit, and says what the number is.
_VALUE, _DIFFERENCE, _REPEAT = "=", "~", "*"
_EXPANDED = str.maketrans(
    {letter: f" {_VALUE}{digit}" for digit, letter in enumerate("@ABCDEFGHI")}
    | {letter: f" {_VALUE}-{digit}" for digit, letter in enumerate("abcdefghi", 1)}
    | {letter: f" {_DIFFERENCE}{digit}" for digit, letter in enumerate("%JKLMNOPQR")}
    | {letter: f" {_DIFFERENCE}-{digit}" for digit, letter in enumerate("jklmnopqr", 1)}
    | {letter: f" {_REPEAT}{digit}" for digit, letter in enumerate("STUVWXYZs", 1)}
    | {"+": " +", "-": " -", "?": " nan", ",": " ", ";": " "}
)
_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]")
_AUXILIARY = re.compile(r"SPECTRASUITE.*: *(DARK|REFERENCE) SPECTRUM", re.IGNORECASE)
_MODALITIES = {
    "RAMAN": "raman",
    "UV": "uvvis",
    "ULTRAVIOLET": "uvvis",
    "NEAR": "nir",
    "NIR": "nir",
    "INFRARED": "ftir",
}


def read(path: Path) -> list[Spectrum]:
    blocks = list(_blocks(read_text(path).replace("\r\n", "\n")))
    tables = [block for block in blocks if "XYDATA" in block or "XYPOINTS" in block]
    if not tables:
        raise InputError(
            "it has no ##XYDATA or ##XYPOINTS. Peak tables, structures and NTUPLES are not read: "
            "export the spectrum itself."
        )
    points = sum(abs(_number(block, "NPOINTS", 0)) for block in tables)
    if points > _MAX_POINTS:
        raise InputError(f"it claims {points:,.0f} points, and the limit is {_MAX_POINTS:,}.")
    return [_spectrum(block) for block in tables]


def modality_and_axis(data_type: str, x_label: str) -> tuple[str | None, XAxis]:
    """What a header's DATA TYPE and XUNITS mean together: a Raman shift is written as 1/CM."""
    if not labels.is_optical(x_label):
        raise InputError(f'its axis is in "{x_label}", which is not that of an optical spectrum.')
    modality = next((name for word, name in _MODALITIES.items() if word in data_type.upper()), None)
    axis = labels.x_axis(x_label)
    return modality, XAxis("raman-shift") if (modality, axis.unit) == ("raman", "cm-1") else axis


def _blocks(text: str) -> Iterator[Block]:
    """Each block's records by label. A block runs from ##TITLE to ##END, and blocks may nest."""
    open_blocks: list[Block] = []
    finished, expected = 0, 0.0
    for record in re.split(r"\n[ \t]*##", "\n" + re.sub(r"\$\$.*", "", text))[1:]:
        name, _, value = record.partition("=")
        label = name.translate(_LABEL_FILLER).upper().strip()
        if label == "TITLE" or (not open_blocks and label not in ("END", "")):
            open_blocks.append({})
        if label == "END" and open_blocks:
            finished += 1
            yield open_blocks.pop()
        elif open_blocks:
            open_blocks[-1][label] = value.strip()
            if label == "BLOCKS":
                expected = _number(open_blocks[-1], label, 0)
    # Some writers leave out the link block's own ##END.
    if any("BLOCKS" not in block for block in open_blocks) or finished < expected:
        raise damaged("its last ##END is missing")


def _spectrum(block: Block) -> Spectrum:
    modality, x_axis = modality_and_axis(block.get("DATATYPE", ""), block.get("XUNITS", ""))
    label = "XYDATA" if "XYDATA" in block else "XYPOINTS"
    form, _, table = block[label].partition("\n")
    if any("," in block.get(name, "") for name in ("FIRSTX", "LASTX", "FIRSTY", "YFACTOR")):
        table = re.sub(r"(?<=\d),(?=\d)", ".", table)
    with np.errstate(over="ignore", invalid="ignore"):
        if "++" in form:
            points = int(_number(block, "NPOINTS"))
            x = even_axis(_number(block, "FIRSTX"), _number(block, "LASTX"), points)
            y = _ordinates(table, points)
        else:
            numbers = _floats(table.translate(_SEPARATORS).replace("?", "nan").split())
            check_count(len(numbers) / 2, block.get("NPOINTS", ""))
            x, y = numbers[::2] * _number(block, "XFACTOR", 1), numbers[1::2]
        y = y * _number(block, "YFACTOR", 1)
    title = " ".join(block.get("TITLE", "").split())
    metadata = {"auxiliary": True} if _AUXILIARY.match(title) else {}
    y_axis = labels.ordinate(block.get("YUNITS", ""), block.get("DATATYPE", ""))
    return build_spectra(x, y, x_axis, y_axis, modality, names=[title], metadata=metadata)[0]


def _ordinates(table: str, points: int) -> Array:
    """The Y of an (X++(Y..Y)) table, whose lines each start with an X."""
    if not _COMPRESSED.search(table):
        # Any E is either an exponent or a squeezed 5. The number of points tells which.
        spaced = table.translate(_SEPARATORS).lower().replace("+", " +").replace("-", " -")
        lines = spaced.replace("e ", "e").replace("?", " nan").split("\n")
        words = [word for line in lines for word in line.split()[1:]]
        if len(words) == points:
            return _floats(words)
    try:
        return _decompressed(table, points)
    except (ValueError, IndexError) as error:
        raise error if isinstance(error, InputError) else damaged("its table is garbled") from None


def _decompressed(table: str, points: int) -> Array:
    lines = table.translate(_EXPANDED).split("\n")
    values: list[float] = []
    # After a line that ends in a difference, the next one repeats its last value as a check.
    checks: list[int] = []
    step = None
    for line in lines:
        words = line.split()[1:]
        if words and step is not None:
            checks.append(len(values))
        for word in words:
            kind = word[0]
            if kind == _DIFFERENCE:
                step = float(word[1:])
                values.append(values[-1] + step)
            elif kind == _REPEAT:
                count, last = int(word[1:]), values[-1]
                if len(values) + count > points + len(lines) + 1:
                    raise damaged(f"its table repeats a value past its {points:,} points")
                values.extend(last + (step or 0) * times for times in range(1, count))
            else:
                step = None
                values.append(float(word[1:] if kind == _VALUE else word))
    if len(values) == points and not any(values[at] == values[at - 1] for at in checks[:1]):
        return np.array(values)  # Written without check values.
    check_count(len(values) - len(checks), str(points))
    for at in checks:
        # Writers round the check value on its own, and some put a dummy on the closing line.
        if abs(values[at] - values[at - 1]) > 1 and at < len(values) - 1:
            raise damaged(f"its table fails a check: {values[at]:g} follows {values[at - 1]:g}")
    return np.delete(values, checks)


def _floats(words: list[str]) -> Array:
    try:
        return np.array(words, dtype=float)
    except ValueError:
        raise damaged("its table holds something that is not a number") from None


def _number(block: Block, label: str, default: float | None = None) -> float:
    text = block.get(label, "")
    if not text and default is not None:
        return default
    try:
        value = float(text.replace(",", ".").split()[0])
    except (ValueError, IndexError):
        value = np.nan
    if not np.isfinite(value):
        raise damaged(f"##{label} is missing or not a number")
    return value
