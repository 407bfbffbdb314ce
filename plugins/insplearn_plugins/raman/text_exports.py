"""The text exports of Renishaw, Horiba LabSpec, WITec and B&W Tek, and the RRUFF database."""

import re
from pathlib import Path

import numpy as np

from insplearn import InputError, Spectrum
from insplearn_plugins.formats import delimited, labels
from insplearn_plugins.formats.building import build_spectra, damaged
from insplearn_plugins.formats.labels import XAxis, YAxis
from insplearn_plugins.formats.layouts import Stated, spectra_in_table
from insplearn_plugins.formats.number_table import number_in
from insplearn_plugins.formats.text import header_value, read_text, table_in_text

_COUNTS = YAxis("intensity")


def read_renishaw(path: Path) -> list[Spectrum]:
    """WiRE writes "#Wave" and "#Intensity" whatever the units are."""
    spectra = delimited.read(path, Stated("raman", labels.UNSTATED, YAxis(None)))
    return spectra if len(spectra) > 1 else [spectra[0].replace(name="")]


def read_labspec(path: Path) -> list[Spectrum]:
    text = read_text(path)
    spectral = re.search(r"^#AxisType\[(\d)\]=\s*Spectr", text[:20_000], re.MULTILINE)
    if spectral:
        unit = header_value(text, rf"#AxisUnit\[{spectral[1]}\]")
    else:
        unit = "".join(re.findall(r"^#Range \((.*?)\)", text[:20_000], re.MULTILINE)[:1])
    laser = _laser(header_value(text, r"#Laser(?: \(nm\))?"))
    start = re.match(r"(?:#.*\n)*+", text)
    table = table_in_text(path, text, start.end() if start else 0)
    return spectra_in_table(table, Stated("raman", _shift_or_other(unit), _COUNTS, laser))


def read_witec(path: Path) -> list[Spectrum]:
    text = read_text(path)
    unit = header_value(text, "XAxisUnit")
    table = table_in_text(path, text, max(text.find("[Data]"), 0))
    points = header_value(text, "SizeGraph")
    if points.isdigit() and len(table.values) < int(points):
        raise damaged(f"it has {len(table.values):,} of its {points} points")
    return spectra_in_table(table, Stated("raman", labels.x_axis(unit) if unit else None, _COUNTS))


def read_bwtek(path: Path) -> list[Spectrum]:
    """The dark-subtracted counts against the shift, which is blank outside the calibrated range."""
    text = read_text(path)
    start = text.find("\nPixel;") + 1 or text.find("\nPixel,") + 1
    if not start:
        raise damaged("its table is missing")
    table = table_in_text(path, text, start)
    values = table.values
    names = [name.replace(" ", "").lower() for name in table.header[0]] if table.header else []
    names = names[: values.shape[1]]
    last_pixels = [header_value(text, key) for key in ("pixel_end", "sel_pixel_end")]
    if values[-1, 0] < min((int(pixel) for pixel in last_pixels if pixel.isdecimal()), default=0):
        raise damaged(f"it ends at pixel {values[-1, 0]:g}")
    axes = [
        (values[:, names.index(name)], axis)
        for name, axis in (("ramanshift", XAxis("raman-shift")), ("wavelength", XAxis("nm")))
        if name in names and np.isfinite(values[:, names.index(name)]).any()
    ]
    signals = [at for at, name in enumerate(names) if name.startswith("darksubtracted")]
    signals = signals or [at for at, name in enumerate(names) if name.startswith("rawdata")]
    if not axes or not signals:
        raise InputError('it lacks the columns "Raman Shift" and "Dark Subtracted". Export both.')
    x, x_axis = axes[0]
    calibrated = np.isfinite(x)
    laser = _laser(header_value(text, "laser_wavelength"))
    counts = values[calibrated].T[signals]
    return build_spectra(
        x[calibrated], counts, x_axis, _COUNTS, "raman", metadata=laser, assumed=table.assumed
    )


def read_rruff(path: Path) -> list[Spectrum]:
    text = read_text(path)
    if "##END" not in text and not text.endswith("\n"):
        raise damaged("its ##END is missing")
    table = table_in_text(path, text)
    is_infrared = "infrared" in f"{path.name} {header_value(text, '##FILETYPE')}".lower()
    return build_spectra(
        table.values[:, 0],
        table.values[:, 1],
        labels.UNSTATED,
        YAxis(None),
        "ftir" if is_infrared else "raman",
        names=[header_value(text, "##NAMES")],
        metadata=_laser(header_value(text, "##RAMAN WAVELENGTH")),
        assumed=table.assumed,
    )


def _shift_or_other(unit: str) -> XAxis:
    axis = labels.x_axis(unit)
    return XAxis("raman-shift") if axis.unit == "cm-1" else axis


def _laser(text: str) -> dict[str, float]:
    found = re.search(r"\d{3,4}(?:[.,]\d+)?", text)
    wavelength_nm = number_in(found[0]) if found else None
    return {"laser_nm": wavelength_nm} if wavelength_nm else {}
