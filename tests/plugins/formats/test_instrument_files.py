"""Every reader against real files and their independently decoded values."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from insplearn import InputError, read

MANIFEST = Path(__file__).resolve().parents[4] / "shared" / "instrument-files" / "manifest.csv"
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="there is no ../shared folder"))
ROWS = list(csv.DictReader(MANIFEST.read_text().splitlines())) if MANIFEST.exists() else [ABSENT]
QUANTITIES = {"counts": "intensity", "": None}

every_file = pytest.mark.parametrize("row", ROWS, ids=lambda row: row and row["file"][:40])


@every_file
def test_first_spectrum_matches_the_manifest(row):
    spectra = read(MANIFEST.parent / row["file"])
    first = spectra[0]
    assert (len(spectra), len(first.x)) == (int(row["n_spectra"]), int(row["n_points"]))
    found = [first.x[0], first.x[-1], first.y[0], first.y[-1], first.y.max()]
    columns = ["x_min", "x_max", "y_at_x_min", "y_at_x_max", "y_max"]
    assert found == pytest.approx([float(row[column]) for column in columns], rel=2e-7)
    assert first.x_unit == (row["x_unit"] or None)
    assert first.modality in (row["modality"], None)


@every_file
def test_quantity_and_modality_match_the_manifest(row):
    first = read(MANIFEST.parent / row["file"], modality=row["modality"])[0]
    quantity = row["y_quantity"].removesuffix("_fraction").replace("_", "-")
    assert first.quantity == QUANTITIES.get(quantity, quantity)
    assert first.modality == row["modality"]
    if row["modality"] == "raman" and row["x_unit"]:
        assert first.x_unit == "raman-shift"


@every_file
def test_content_chooses_the_reader_whatever_the_name(row, tmp_path):
    original = MANIFEST.parent / row["file"]
    renamed = shutil.copy(original, tmp_path / "renamed.bin")
    for found, expected in zip(read(renamed), read(original), strict=True):
        np.testing.assert_array_equal(found.y, expected.y)


@every_file
def test_a_cut_file_is_refused_or_gives_only_true_points(row, tmp_path):
    original = MANIFEST.parent / row["file"]
    data, whole = original.read_bytes(), read(original)
    cut = tmp_path / original.name
    for length in np.random.default_rng(0).integers(1, len(data), 5):
        cut.write_bytes(data[:length])
        try:
            spectra = read(cut)
        except InputError as error:
            assert "\n" not in str(error) and cut.name in str(error)
            continue
        for found, expected in zip(spectra, whole, strict=False):
            is_true = np.isclose(found.y, np.interp(found.x, expected.x, expected.y), rtol=1e-3)
            assert is_true.all()
