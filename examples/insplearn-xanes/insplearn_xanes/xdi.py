"""Reads the energy and absorption columns of an XDI file."""

import re
from pathlib import Path

import numpy as np

from insplearn import InputError, Spectrum

_COLUMN = re.compile(r"^#\s*Column\.(\d+):\s*(\w+)[ \t]*(\w*)", re.MULTILINE | re.IGNORECASE)
_EV_PER_UNIT = {"ev": 1, "kev": 1000}


def read_xdi(path: Path) -> list[Spectrum]:
    text = path.read_text(encoding="utf-8", errors="replace")
    rows = [line.split() for line in text.splitlines() if line.strip() and line[0] != "#"]
    labels = _COLUMN.findall(text.lower())
    try:
        table = np.array(rows, dtype=float, ndmin=2).T
        columns = {name: table[int(number) - 1] for number, name, _ in labels}
        units = {name: unit for _, name, unit in labels}
        energy_ev = columns["energy"] * _EV_PER_UNIT[units["energy"]]
        has_ratio = "mutrans" in columns
        absorption = columns["mutrans"] if has_ratio else np.log(columns["i0"] / columns["itrans"])
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{path} needs a table with energy (eV or keV), and mutrans or both i0 and itrans."
        ) from error
    return [Spectrum(energy_ev, absorption / np.log(10), "eV", "absorbance", "xanes")]
