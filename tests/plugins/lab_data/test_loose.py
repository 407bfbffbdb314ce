import numpy as np
import pytest

from insplearn import InputError, load


@pytest.mark.parametrize("header", ["", "Wavelength (nm),Abs", "Sample name: x\nnm,A"])
@pytest.mark.parametrize("x", [np.arange(400, 701, 10), np.arange(400, 701)])
def test_one_spectrum_file_is_one_sample(lab, header, x):
    lab.spectrum("film 400.csv", 9)
    data = load(lab.spectrum("film 7.csv", 1, header=header, x=x), channels=["postanneal"])
    assert list(data.index) == ["film 7"]
    assert lab.levels(data) == {"postanneal": [1]}


def test_a_file_of_many_spectra_is_many_samples(lab):
    data = load(lab.spectrum("new.csv", 1, 2, header="Wavelength (nm),B,A"))
    assert list(data.index) == ["B", "A"]
    assert lab.levels(data) == {"spectrum": [1, 2]}


@pytest.mark.parametrize("layout", ["{s}_{c}.csv", "{s}/{c}.csv", "{c}/{s}.csv"])
def test_a_folder_without_a_sheet_is_sorted_into_samples_and_channels(lab, layout):
    for i, sample in enumerate(["S2", "S10"]):
        for n, channel in enumerate(["wet", "dry"]):
            lab.spectrum(layout.format(s=sample, c=channel), i + n / 2)
    data = load(lab.folder, channels=["wet", "dry"])
    assert list(data.index) == ["S2", "S10"]
    assert lab.levels(data) == {"wet": [0, 1], "dry": [0.5, 1.5]}
    assert lab.levels(load(lab.folder, channels=["dry"])) == {"dry": [0.5, 1.5]}
    patterned = load(lab.folder, pattern=layout.format(s="{sample}", c="{channel}"))
    assert lab.levels(patterned) == lab.levels(data)


def test_files_that_name_no_channel_are_each_a_sample(lab):
    for level, name in enumerate(["a_1", "a_2", "b"]):
        lab.spectrum(f"{name}.csv", level)
    data = load(lab.folder, channels=["postanneal"])
    assert list(data.index) == ["a_1", "a_2", "b"]
    assert lab.levels(data) == {"postanneal": [0, 1, 2]}


def test_a_technique_in_a_name_rules_out_only_another_technique(lab):
    path = lab.spectrum("uvvis_7.csv", 1)
    assert list(load(path, channels=["postanneal"]).index) == ["uvvis_7"]
    with pytest.raises(InputError, match="raman"):
        load(path, channels=["raman"])


def test_no_file_is_dropped_for_a_word_in_its_name(lab):
    for level, name in enumerate(["A_annealed", "B_cast", "C"]):
        lab.spectrum(f"{name}.csv", level)
    assert lab.levels(load(lab.folder, channels=["spectrum"])) == {"spectrum": [0, 1, 2]}


def test_titles_that_every_file_repeats_are_channels(lab):
    for level, name in enumerate("AB"):
        lab.spectrum(f"{name}.csv", level, level + 5, header="Wavelength (nm),wet,dry")
    assert lab.levels(load(lab.folder, channels=["dry"])) == {"dry": [5, 6]}


def test_a_folder_with_a_sheet_is_read_through_it(lab):
    lab.spectrum("S1.csv", 1)
    lab.sheet(["S1"])
    assert list(load(lab.folder)["yield"]) == [0.25]
