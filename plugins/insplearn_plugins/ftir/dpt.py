"""OPUS's data point table: numbers without a header."""

from pathlib import Path

from insplearn import Spectrum
from insplearn_plugins.formats import delimited
from insplearn_plugins.formats.layouts import Stated


def read(path: Path) -> list[Spectrum]:
    return delimited.read(path, Stated("ftir"))
