"""Galactic (GRAMS) SPC: the old format and the new one in either byte order."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insplearn import InputError, Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.binary import array_at, check_within, fields_at, read_bytes, text_of
from insplearn_plugins.formats.building import build_spectra, check_size, damaged, even_axis
from insplearn_plugins.formats.labels import XAxis, YAxis

_SHORT_VALUES, _MULTIPLE, _OWN_LABELS, _OWN_AXES, _LISTED_X = 0x01, 0x04, 0x20, 0x40, 0x80
_OLD, _BIG_ENDIAN = 0x4D, 0x4C
_FLOAT_EXPONENT = -128
_HEADER_BYTES, _OLD_HEADER_BYTES, _SUBHEADER_BYTES = 512, 224, 32
_LOG_HEADER_BYTES = 64

_X_AXES = {
    0: labels.UNSTATED,
    1: XAxis("cm-1"),
    2: labels.MICROMETRES,
    3: XAxis("nm"),
    13: XAxis("raman-shift"),
    14: XAxis("eV"),
    15: labels.UNSTATED,
    16: labels.UNSTATED,
    17: labels.UNSTATED,
}
_Y_AXES = {
    **dict.fromkeys((2, 10), YAxis("absorbance")),
    **dict.fromkeys((4, 5, 7, 9, 12, 13, 14, 130, 131), YAxis("intensity")),
    3: YAxis("kubelka-munk"),
    # An interferogram, angles, lengths, decibels, temperatures, optical constants and masses.
    **dict.fromkeys((1, 6, 8, *range(16, 31)), YAxis("other")),
    128: YAxis("transmittance", scale_unknown=True),
    129: YAxis("reflectance", scale_unknown=True),
}
# Code 4 stands for FT-IR, FT-NIR and FT-Raman alike.
_MODALITIES = {5: "nir", 7: "uvvis", 11: "raman"}


def read(path: Path) -> list[Spectrum]:
    data = read_bytes(path)
    (version,) = fields_at(data, 1, "B")
    if version == _OLD:
        return _read_old(data)
    return _read_new(data, ">" if version == _BIG_ENDIAN else "<")


def _read_new(data: bytes, order: str) -> list[Spectrum]:
    header = fields_at(data, 0, f"{order}BxBbIddIBB188x30sI260x")
    flags, technique, exponent, points, first, last, count, x_code, y_code, own_labels, log = header
    x_axis, y_axis = _axes(x_code, y_code, own_labels if flags & _OWN_LABELS else b"")
    modality = _MODALITIES.get(technique)
    if modality == "raman" and x_axis.unit == "cm-1":
        x_axis, y_axis = XAxis("raman-shift"), YAxis("intensity")
    count = count if flags & _MULTIPLE else 1
    check_size(2 if flags & _OWN_AXES else points, count)
    if log:
        check_within(len(data), log, _LOG_HEADER_BYTES)
    offset = _HEADER_BYTES
    if flags & _OWN_AXES:
        x = np.empty(0)
    elif flags & _LISTED_X:
        x = array_at(data, offset, f"{order}f4", points)
        offset += x.nbytes
    else:
        x = even_axis(first, last, points)
    # With their own axes, subfiles may lie anywhere: `points` is then where their directory is.
    directory = points if flags & _OWN_AXES else 0
    axes, rows = [], []
    for index in range(count):
        if directory:
            (offset,) = fields_at(data, directory + 12 * index, f"{order}I")
        own_exponent, own_points = fields_at(data, offset, f"{order}xb14xI12x")
        offset += _SUBHEADER_BYTES
        if flags & _OWN_AXES:
            check_size(own_points, count)
            x = array_at(data, offset, f"{order}f4", own_points)
            offset += x.nbytes
        is_shared = exponent == _FLOAT_EXPONENT or not flags & _MULTIPLE
        power = exponent if is_shared else own_exponent
        dtype = "f4" if power == _FLOAT_EXPONENT else "i2" if flags & _SHORT_VALUES else "i4"
        stored = array_at(data, offset, order + dtype, len(x))
        offset += stored.nbytes
        axes.append(x)
        rows.append(stored if power == _FLOAT_EXPONENT else _scaled(stored, power))
    if not flags & _OWN_AXES:
        with np.errstate(invalid="ignore"):
            return build_spectra(x, np.array(rows), x_axis, y_axis, modality)
    pairs = zip(axes, rows, strict=True)
    return [build_spectra(x, y, x_axis, y_axis, modality)[0] for x, y in pairs]


def _read_old(data: bytes) -> list[Spectrum]:
    header = fields_at(data, 0, "<BxhfffBB176x30s")
    flags, exponent, points, first, last, x_code, y_code, own_labels = header
    x_axis, y_axis = _axes(x_code, y_code, own_labels if flags & _OWN_LABELS else b"")
    check_size(points)
    x = even_axis(first, last, int(points))
    size = _SUBHEADER_BYTES + len(x) * (2 if flags & _SHORT_VALUES else 4)
    # The old header does not count its subfiles.
    count, rest = divmod(len(data) - _OLD_HEADER_BYTES, size) if flags & _MULTIPLE else (1, 0)
    if rest or not count:
        raise damaged(f"it ends within spectrum {count + 1}")
    if not -128 < exponent < 128:
        raise damaged(f"it scales its values by 2^{exponent}")
    rows = []
    for offset in range(_OLD_HEADER_BYTES, _OLD_HEADER_BYTES + count * size, size):
        power = fields_at(data, offset, "xb")[0] if flags & _MULTIPLE else exponent
        if flags & _SHORT_VALUES:
            stored = array_at(data, offset + _SUBHEADER_BYTES, "<i2", len(x))
        else:  # The high word comes first.
            swapped = array_at(data, offset + _SUBHEADER_BYTES, "<u4", len(x))
            stored = (swapped << 16 | swapped >> 16).view(np.int32)
        rows.append(_scaled(stored, power))
    return build_spectra(x, np.array(rows), x_axis, y_axis)


def _scaled(integers: NDArray[Any], exponent: int) -> NDArray[Any]:
    """Fixed-point values: y = 2^exponent × integer / 2^bits."""
    return integers * 2.0 ** (exponent - 8 * integers.itemsize)


def _axes(x_code: int, y_code: int, own_labels: bytes) -> tuple[XAxis, YAxis]:
    if x_code not in _X_AXES:
        raise InputError(f"its axis (SPC type {x_code}) is not that of an optical spectrum.")
    x_label, y_label = map(text_of, (own_labels + b"\0").split(b"\0")[:2])
    x_axis = labels.x_axis(x_label) if labels.x_axis(x_label).unit else _X_AXES[x_code]
    return x_axis, labels.ordinate(y_label) if y_label else _Y_AXES.get(y_code, YAxis(None))
