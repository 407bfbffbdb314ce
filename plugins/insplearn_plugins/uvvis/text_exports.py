"""The text exports of Cary, Shimadzu, Ocean Optics and Avantes spectrometers."""

import re
from pathlib import Path

from insplearn import Spectrum
from insplearn.data import RATIOS
from insplearn_plugins.formats import delimited, labels
from insplearn_plugins.formats.building import build_spectra, damaged
from insplearn_plugins.formats.labels import XAxis, YAxis
from insplearn_plugins.formats.layouts import Stated, heading_rows, spectra_in_table
from insplearn_plugins.formats.text import header_value, read_text, table_in_text

_JAZ_COLUMNS = ["W", "D", "R", "S", "P"]  # Wavelength, dark, reference, sample, processed.


def read_headed(path: Path) -> list[Spectrum]:
    """Cary and Shimadzu head their columns with all that there is to know."""
    return delimited.read(path, Stated("uvvis"))


def read_ocean_optics(path: Path) -> list[Spectrum]:
    text = read_text(path)
    start = text.find("\n", text.find(">>>>>")) + 1
    header = text[:start]
    table = table_in_text(path, text, start)
    mode = header_value(header, "XAxis mode")
    x_axis = XAxis("nm") if not mode or "wavelength" in mode.lower() else labels.x_axis(mode)
    if table.header[-1:] == [_JAZ_COLUMNS]:
        x, y = table.values.T[[0, 4]]
        spectra = build_spectra(x, y, x_axis, YAxis(None), "uvvis", assumed=table.assumed)
    else:
        spectra = spectra_in_table(table, Stated(labels.usual_modality(x_axis) or "uvvis", x_axis))
    # OceanView has no closing marker, and counts too few pixels in a spliced spectrum.
    pixels = re.search(r"pixel\D*: *(\d+)", header, re.IGNORECASE)
    if ">>>>>" not in text[start:] and pixels and max(table.values.shape) < int(pixels[1]):
        raise damaged(f"it has {len(spectra[0].x):,} of its {pixels[1]} pixels")
    return spectra


def read_avantes(path: Path) -> list[Spectrum]:
    """The result is the last column, after the dark, reference and sample counts."""
    text = read_text(path)
    table = table_in_text(path, text)
    rows = heading_rows(table.header, table.values.shape[1])[:2]
    headings = [" ".join(cells[::-1]) for cells in zip(*rows, strict=True)]
    results = [
        at
        for at, name in enumerate(headings)
        if at and name.strip() and not name.lower().startswith(("dark", "ref ", "reference"))
    ]
    if not results:
        raise damaged("its headings do not match its columns")
    x_axis, y_axis = labels.x_axis(headings[0]), labels.y_axis(headings[results[-1]])
    if y_axis.quantity not in RATIOS and any(name.lower().startswith("ref") for name in headings):
        return spectra_in_table(table, Stated("uvvis", x_axis))  # Raw counts, with their reference.
    x, y = table.values.T[[0, results[-1]]]
    return build_spectra(x, y, x_axis, y_axis, "uvvis", assumed=table.assumed)
