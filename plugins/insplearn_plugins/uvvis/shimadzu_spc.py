"""Shimadzu UVProbe's SPC: an OLE container, which has nothing in common with Galactic SPC."""

import re
from pathlib import Path

import numpy as np
import olefile

from insplearn import InputError, Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.binary import text_of
from insplearn_plugins.formats.building import build_spectra, damaged
from insplearn_plugins.formats.labels import XAxis, YAxis

_MODE = re.compile(rb"(?:Measuring Mode|Photometric Value):(.)", re.DOTALL)


def read(path: Path) -> list[Spectrum]:
    try:
        with olefile.OleFileIO(str(path), raise_defects=olefile.DEFECT_INCORRECT) as container:
            streams = container.listdir()
            data_sets = [stream[:-3] for stream in streams if stream[-1] == "X Data.1"]
            spectra = [_spectrum(container, streams, data_set) for data_set in data_sets]
    except OSError as error:
        raise damaged(f"its container does not open ({error})") from error
    if not spectra:
        raise InputError(
            "it is an Office container without a UVProbe spectrum. Save a workbook as .xlsx or CSV."
        )
    return spectra


def _spectrum(container: olefile.OleFileIO, streams: list[list[str]], at: list[str]) -> Spectrum:
    def content(*names: str) -> bytes:
        return container.openstream([*at, *names]).read()

    x, y = (content("DataSpectrumStorage", "Data", f"{axis} Data.1") for axis in "XY")
    if len(x) % 8 or len(y) % 8:
        raise damaged("its values end within a number")
    header = content("DataSetHeaderInfo") if [*at, "DataSetHeaderInfo"] in streams else b"\0"
    # Data sets after the first are calculated from it: derivatives, smoothed copies and the like.
    is_measured = at[-1] == "DataSet1"
    y_axis = YAxis(None)
    for *parents, name in streams:
        if is_measured and parents == [*at, "MethodStorage"] and name.startswith("PageTexts"):
            page = content("MethodStorage", name)
            if mode := _MODE.search(page):
                y_axis = _y_axis(_counted_text(page[mode.start(1) :]))
                break
    return build_spectra(
        np.frombuffer(x, "<f8"),
        np.frombuffer(y, "<f8"),
        XAxis("nm"),
        y_axis,
        "uvvis",
        names=[_counted_text(header)],
        metadata={} if is_measured else {"auxiliary": True},
    )[0]


def _y_axis(mode: str) -> YAxis:
    axis = labels.y_axis(mode)
    return labels.y_axis(f"{mode} %") if axis.scale_unknown else axis


def _counted_text(field: bytes) -> str:
    return text_of(field[1 : 1 + field[0]])
