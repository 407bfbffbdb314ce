"""Thermo Nicolet OMNIC: a spectrum (SPA), or a group of them (SPG)."""

from pathlib import Path

from insplearn import InputError, Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.binary import array_at, check_within, fields_at, read_bytes, text_of
from insplearn_plugins.formats.building import build_spectra, damaged, even_axis
from insplearn_plugins.formats.labels import XAxis, YAxis

_DIRECTORY, _ENTRY_BYTES = 304, 16
_HEADER, _VALUES, _TITLE = 2, 3, 107
_INTERFEROGRAM = 2
_X_AXES = {1: XAxis("cm-1"), 3: XAxis("nm"), 4: labels.MICROMETRES, 32: XAxis("raman-shift")}
_Y_AXES = {
    11: YAxis("reflectance-percent"),
    12: YAxis("absorbance"),  # log(1/R)
    15: YAxis("intensity"),  # Single beam
    16: YAxis("transmittance-percent"),
    17: YAxis("absorbance"),
    20: YAxis("kubelka-munk"),
    21: YAxis("reflectance", scale_unknown=True),
    22: YAxis("other"),  # The detector's volts
    26: YAxis("other"),  # Photoacoustic
    31: YAxis("intensity"),
}


def read(path: Path) -> list[Spectrum]:
    data = read_bytes(path)
    file_title, entries = fields_at(data, 30, "<256s8xH")
    parts: dict[int, list[tuple[int, int]]] = {_HEADER: [], _VALUES: [], _TITLE: []}
    for index in range(entries):
        key, offset, length = fields_at(data, _DIRECTORY + _ENTRY_BYTES * index, "<BxII")
        if key > 1:
            check_within(len(data), offset, length)
        if key in parts:
            parts[key].append((offset, length))
    headers, tables = parts[_HEADER], parts[_VALUES]
    if not tables or len(headers) != len(tables):
        raise damaged(f"it lists {len(headers)} headers for {len(tables)} spectra")
    titles = [data[offset : offset + 256] for offset, _ in parts[_TITLE]]
    if len(titles) != len(tables):
        titles = [file_title if len(tables) == 1 else b""] * len(tables)
    spectra = []
    for (header, _), (offset, length), title in zip(headers, tables, titles, strict=True):
        points, x_code, y_code, first, last = fields_at(data, header, "<4xIB3xB3xff")
        if x_code == _INTERFEROGRAM:
            raise InputError("it holds an interferogram. Save the processed spectrum in OMNIC.")
        x = even_axis(first, last, points)
        x_axis = _X_AXES.get(x_code, labels.UNSTATED)
        spectra += build_spectra(
            x,
            array_at(data, offset, "<f4", length // 4),
            x_axis,
            _Y_AXES.get(y_code, YAxis(None)),
            "raman" if x_axis.unit == "raman-shift" else "ftir",
            names=[text_of(title)],
            assumed=[f"OMNIC's quantity {y_code} is unknown here, and is taken as unstated."]
            * (y_code not in _Y_AXES),
        )
    return spectra
