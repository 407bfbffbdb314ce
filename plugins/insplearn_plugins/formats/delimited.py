"""Delimited text."""

from pathlib import Path

import numpy as np

from insplearn import InputError, Spectrum


def read(path: Path) -> list[Spectrum]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    rows = [line for line in lines if line[:1].isdigit()]
    try:
        table = np.loadtxt(rows, delimiter=",", ndmin=2)
    except ValueError as error:
        raise InputError(str(error)) from error
    return [Spectrum(table[:, 0], y) for y in table.T[1:]]
