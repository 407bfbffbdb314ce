"""Jasco's text export, which its UV-Vis, FTIR and Raman instruments share."""

import re
from pathlib import Path

from insplearn import Spectrum
from insplearn_plugins.formats import labels
from insplearn_plugins.formats.building import build_spectra, check_count, damaged
from insplearn_plugins.formats.jcamp import modality_and_axis
from insplearn_plugins.formats.text import header_value, read_text, table_in_text


def read(path: Path) -> list[Spectrum]:
    text = read_text(path)
    marker = re.search(r'^"?XYDATA.*\n', text, re.MULTILINE)
    if marker is None:
        raise damaged("its line XYDATA is missing")
    header = text[: marker.start()]
    table = table_in_text(path, text, marker.end())
    values = table.values
    check_count(len(values), header_value(header, "NPOINTS"))
    modality, x_axis = modality_and_axis(
        header_value(header, "DATA TYPE"), header_value(header, "XUNITS")
    )
    # Further columns are instrument readings, such as the detector's voltage.
    return build_spectra(
        values[:, 0],
        values[:, 1],
        x_axis,
        labels.ordinate(header_value(header, "YUNITS"), header_value(header, "DATA TYPE")),
        modality or labels.usual_modality(x_axis),
        names=[header_value(header, "TITLE")],
        assumed=table.assumed,
    )
