"""PerkinElmer's ASC and CSV exports, which its UV-Vis and FTIR instruments share."""

import re
from pathlib import Path

from insplearn import Spectrum
from insplearn_plugins.formats import delimited, labels
from insplearn_plugins.formats.building import build_spectra, check_count, damaged
from insplearn_plugins.formats.text import read_text, table_in_text


def read_asc(path: Path) -> list[Spectrum]:
    text = read_text(path)
    sections = re.search(r"^#GR[ \r]*\n((?:.*\n){7,20}?)#DATA[ \r]*\n", text, re.MULTILINE)
    if sections is None:
        raise damaged("its section #GR or #DATA is missing")
    x_label, y_label, *_, points = sections[1].split("\n")[:7]
    table = table_in_text(path, text, sections.end())
    check_count(len(table.values), points)
    x_axis = labels.x_axis(x_label)
    # Its fluorescence spectrometers write the same format.
    modality = None if text.startswith("PE FL") else labels.usual_modality(x_axis)
    x, y = table.values.T[:2]
    return build_spectra(x, y, x_axis, labels.ordinate(y_label), modality, assumed=table.assumed)


def read_csv(path: Path) -> list[Spectrum]:
    return [
        spectrum.replace(modality=labels.usual_modality(labels.XAxis(spectrum.x_unit)))
        for spectrum in delimited.read(path)
    ]
