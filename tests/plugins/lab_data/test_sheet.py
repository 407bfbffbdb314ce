import numpy as np
import pytest
from openpyxl import Workbook

from insplearn import InputError, load

LETTERED = ["S10", "S1", "S2"]
NUMBERED = ["10", "1", "2"]


@pytest.mark.parametrize("samples", [LETTERED, NUMBERED, ["A_1", "A_1_b", "B-2.5"]])
@pytest.mark.parametrize(
    "layout",
    [
        "{s}_{c}.csv",
        "{c}-{s}.txt",
        "{s}/{c}.csv",
        "data/{c}/{s}.csv",
        "{s}/film {s} {c} (1).CSV",
        "2024-01-02_sample_{s}_{c}.csv",
        "batch1/{s}_{c}_scan2.csv",
        "{s}/5789009c-0001-4abd-9867-9458f7306d9{n}_Spring24_{c}.csv",
    ],
)
def test_samples_and_channels_are_found_from_the_names(lab, layout, samples):
    for i, sample in enumerate(samples):
        for n, channel in enumerate(["Pre", "Post"]):
            lab.spectrum(layout.format(s=sample, c=channel, n=n), i + n / 2)
    data = load(lab.sheet(samples))
    assert list(data.index) == samples
    assert lab.levels(data) == {"pre": [0, 1, 2], "post": [0.5, 1.5, 2.5]}
    assert data.assumptions == []


@pytest.mark.parametrize("samples", [LETTERED, NUMBERED])
@pytest.mark.parametrize(
    "names",
    [
        ("{s}_1", "{s}_2"),
        ("{s}_rep1", "{s}_rep2"),
        ("{s}", "{s} (2)"),
        ("{s}", "{s} - Copy"),
        ("{s}a", "{s}b"),
        ("{s}/spot 1", "{s}/spot 7"),
        ("{s}_20240301", "{s}_20240420"),
    ],
)
def test_replicates_are_averaged_or_kept(lab, names, samples):
    for i, sample in enumerate(samples):
        for n, name in enumerate(names):
            lab.spectrum(name.format(s=sample) + ".csv", i + n / 10)
    sheet = lab.sheet(samples)
    assert lab.levels(load(sheet)) == {"spectrum": [0.05, 1.05, 2.05]}
    kept = load(sheet, replicates="keep")
    assert list(kept.index) == [sample for sample in samples for _ in names]
    assert sorted(lab.levels(kept)["spectrum"][2:4]) == [1, 1.1]


@pytest.mark.parametrize(
    ("names", "channels"),
    [
        (("raman532", "raman785"), ["raman_532", "raman_785"]),
        (("day1", "day2"), ["day1", "day2"]),
        (("pre_anneal", "post_dope"), ["pre_anneal", "post_dope"]),
    ],
)
def test_different_measurements_are_never_averaged(lab, names, channels):
    for sample in LETTERED:
        for n, name in enumerate(names):
            lab.spectrum(f"{sample}_{name}.csv", n)
    levels = lab.levels(load(lab.sheet(LETTERED), channels=channels))
    assert levels == {channels[0]: [0] * 3, channels[1]: [1] * 3}


def test_transmittance_replicates_average_as_their_absorbances_do(lab):
    for name, level in (("S1_1", 10), ("S1_2", 40)):
        lab.spectrum(f"{name}.csv", level)
    data = load(lab.sheet(["S1"]), quantity="transmittance-percent", replicates="mean")
    assert lab.levels(data) == {"spectrum": [20]}


def test_replicates_of_different_ranges_are_refused(lab):
    lab.spectrum("S1_1.csv", 1)
    lab.spectrum("S1_2.csv", 1, x=np.arange(600, 2000, 10))
    with pytest.raises(InputError, match="different ranges"):
        load(lab.sheet(["S1"]))


def test_samples_without_files_and_files_without_samples_are_listed(lab):
    for name, level in (("film1_1", 1), ("film2_1", 2), ("film4_1", 4), ("film99_2", 9)):
        lab.spectrum(f"{name}.csv", level)
    data = load(lab.sheet(["1", "2", "3", "4"]))
    assert lab.levels(data) == {"spectrum": [1, 2, None, 4]}
    assert data.provenance["samples_without_files"] == {"spectrum": ["3"]}
    assert data.provenance["files_without_samples"] == [str(lab.folder / "film99_2.csv")]


def test_leading_zeros_stay_in_the_name_and_are_not_needed_to_match(lab):
    for name, level in (("007", 1), ("8", 2), ("09", 3), ("9", 4)):
        lab.spectrum(f"{name}.csv", level)
    data = load(lab.sheet(["007", "008", "09", "9"]))
    assert list(data.index) == ["007", "008", "09", "9"]
    assert lab.levels(data) == {"spectrum": [1, 2, 3, 4]}


def test_a_row_counter_is_not_taken_for_the_identifier(lab):
    for level in (1, 2, 3):
        lab.spectrum(f"S{level}.csv", level)
    data = load(lab.text("sheet.csv", "no,label on vial\n1,S3\n2,S1\n3,S2\n4,S4\n"))
    assert lab.levels(data) == {"spectrum": [3, 1, 2, None]}


def test_a_condition_is_not_taken_for_the_identifier(lab):
    for level in (30, 60):
        lab.spectrum(f"film{level}.csv", level)
    with pytest.raises(InputError, match="no file in"):
        load(lab.text("sheet.csv", "temperature,y\n30,1.5\n60,2.5\n30,3.5\n"))


def test_an_accent_matches_however_the_file_system_stores_it(lab):
    lab.spectrum("Ze\u0301a.csv", 1)
    assert lab.levels(load(lab.sheet(["Z\u00e9a"]))) == {"spectrum": [1]}


def test_two_columns_that_match_differently_must_be_told_apart(lab):
    for level in (1, 2, 3):
        lab.spectrum(f"{level}.csv", level)
    sheet = lab.text("sheet.csv", "order,vial\n1,3\n2,1\n3,2\n")
    with pytest.raises(InputError, match="--id-column"):
        load(sheet)
    assert lab.levels(load(sheet, id_column="Vial")) == {"spectrum": [3, 1, 2]}


def test_unclear_names_ask_for_a_pattern_and_obey_it(lab):
    for a in (1, 2):
        for b in (1, 2):
            lab.spectrum(f"{a}_{b}.csv", a)
    sheet = lab.sheet(["1", "2"])
    with pytest.raises(InputError, match="--pattern"):
        load(sheet)
    assert lab.levels(load(sheet, pattern="{sample}_{replicate}.csv")) == {"spectrum": [1, 2]}
    by_channel = load(sheet, pattern="{channel}_{sample}.csv")
    assert lab.levels(by_channel) == {"1": [1, 1], "2": [2, 2]}


def test_earlier_results_and_stray_files_change_nothing(lab):
    samples = [f"S{i}" for i in range(5)]
    for i, sample in enumerate(samples):
        lab.spectrum(f"{sample}.csv", i)
        lab.text(f"{sample}.png", "picture")
        lab.text(f"{sample}_notes.txt", "looked cloudy")
    lab.spectrum("S1_old.csv", 9)
    lab.text("results/predictions.csv", "sample,measured,predicted\nS1,1,2\nS2,2,3\n")
    lab.text("results/report.html", "<p>S1</p>")
    lab.text("._S1.csv", "\0")
    data = load(lab.sheet(samples))
    assert lab.levels(data) == {"spectrum": [0, 1, 2, 3, 4]}
    assert data.provenance["files_without_samples"] == []
    assert "S1_old.csv" in " ".join(each.message for each in data.assumptions)


def test_an_unreadable_spectrum_is_an_error_that_names_it(lab):
    lab.spectrum("S1.csv", 1)
    lab.text("S2.csv", "")
    with pytest.raises(InputError, match=r"S2\.csv"):
        load(lab.sheet(["S1", "S2"]))


@pytest.mark.parametrize("samples", [LETTERED, NUMBERED])
def test_samples_are_found_inside_a_file_of_many_spectra(lab, samples):
    titles = [f"{sample} {channel}" for channel in ("pre", "post") for sample in samples]
    lab.spectrum("batch1.csv", *range(6), header=",".join(["Wavelength (nm)", *titles]))
    assert lab.levels(load(lab.sheet(samples))) == {"pre": [0, 1, 2], "post": [3, 4, 5]}


def test_a_file_of_many_spectra_adds_a_channel_but_no_copy(lab):
    for i, sample in enumerate(LETTERED):
        lab.spectrum(f"uv/{sample}.csv", i)
    header = ",".join(["x", *LETTERED])
    lab.spectrum("raman.csv", 5, 6, 7, header=header)
    lab.spectrum("combined.csv", 0, 1, 2, header=header)
    assert lab.levels(load(lab.sheet(LETTERED))) == {"uv": [0, 1, 2], "raman": [5, 6, 7]}


def test_a_sheet_with_one_row_a_file_names_their_channels(lab):
    for level, name in enumerate(["red.csv", "blue.csv"]):
        lab.spectrum(name, level)
    sheet = lab.text("sheet.csv", "sample,stage,file,y\nA,Wet,red.csv,5\nA,dry,blue.csv,5\n")
    assert lab.levels(load(sheet)) == {"wet": [0], "dry": [1]}


def test_the_columns_of_each_file_can_be_the_channels(lab):
    for i, sample in enumerate(LETTERED):
        lab.spectrum(f"{sample}.csv", i, i + 5, header="Wavelength (nm),wet,dry")
    sheet = lab.sheet(LETTERED)
    assert lab.levels(load(sheet)) == {"wet": [0, 1, 2], "dry": [5, 6, 7]}
    assert lab.levels(load(sheet, channels=["dry"])) == {"dry": [5, 6, 7]}


def test_columns_of_file_names_are_channels_with_their_own_units(lab):
    for level, name in enumerate(["uv/x.csv", "uv/y.csv", "r/x.csv"]):
        lab.spectrum(name, level)
    text = "name,UV file,raman_file\nA,uv/y.csv,C:\\lab\\r\\X.csv\nB,uv\\x.csv,\n"
    data = load(lab.text("sheet.csv", text), x_unit="uv=nm,raman=raman-shift")
    assert lab.levels(data) == {"uv": [1, 0], "raman": [2, None]}
    assert [data[c]["A"].x_unit for c in ("uv", "raman")] == ["nm", "raman-shift"]


def test_rows_that_differ_only_in_their_file_are_one_sample(lab):
    for level, name in [(0, "red.csv"), (0.01, "green.csv"), (2, "blue.csv")]:
        lab.spectrum(name, level)
    sheet = lab.text("sheet.csv", "sample,file,y\nA,red.csv,5\nB,blue.csv,6\nA,green.csv,5\n")
    assert lab.levels(load(sheet)) == {"spectrum": [0.005, 2]}


def test_cells_become_numbers_where_they_are_and_keep_their_row(lab):
    lab.spectrum("files/S1.csv", 1)
    lab.spectrum("files/S2.csv", 2)
    book = Workbook()
    for row in (["Films"], [], ["Sample", "T", "yield"], ["S1", 30, "n.d."], [], ["S2", None, 2.5]):
        book.active.append(row)
    (lab.folder / "elsewhere").mkdir()
    book.save(lab.folder / "elsewhere/sheet.xlsx")
    data = load(lab.folder / "elsewhere/sheet.xlsx", spectra=lab.folder / "files")
    np.testing.assert_array_equal(data["T"].to_numpy(), [30, np.nan])
    assert list(data["yield"]) == ["n.d.", 2.5]
    assert data.place_of("S2").endswith('row 6 (sample "S2")')


def test_a_sheet_of_rising_numbers_is_not_taken_for_a_spectrum(lab):
    samples = [str(n) for n in range(401, 421)]
    for sample in samples:
        lab.spectrum(f"{sample}.csv", 1)
    assert list(load(lab.sheet(samples, title="probe")).index) == samples


def test_a_wanted_channel_matches_files_that_name_none_but_not_another(lab):
    lab.spectrum("S1.csv", 1)
    sheet = lab.sheet(["S1"])
    assert lab.levels(load(sheet, channels=["PostAnneal"])) == {"postanneal": [1]}
    (lab.folder / "S1.csv").rename(lab.folder / "S1_postdope.csv")
    with pytest.raises(InputError, match=r'"postanneal".*postdope'):
        load(sheet, channels=["postanneal"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x_unit": "furlong"}, 'no unit "furlong"'),
        ({"x_unit": "ir=cm-1"}, "names the channel ir"),
        ({"replicates": "median"}, "'first' or 'keep'"),
        ({"pattern": "*.csv"}, "needs {sample}"),
        ({"pattern": "x{sample}.csv"}, "no file in"),
        ({"id_column": "smaple"}, 'Did you mean "sample"'),
        ({"spectra": "absent"}, "not a folder"),
    ],
)
def test_a_bad_option_is_named(lab, options, cause):
    lab.spectrum("S1.csv", 1)
    with pytest.raises(InputError, match=cause):
        load(lab.sheet(["S1"]), **options)


def test_the_published_pbttt_folder_loads_as_it_is(shared):
    data = load(shared / "data/pbttt/spring24_solvtemp_jpm.csv")
    assert data.provenance["id_column"] == "exp_id"
    assert data.having("channel") == ["postanneal", "postdope", "preanneal"]
    for number, (name, spectrum) in enumerate(data["postdope"].items(), 1):
        assert name in spectrum.name and f"Postdope_Sample{number}" in spectrum.name
    assert number == 128


def test_a_blank_is_a_sample_only_if_the_sheet_names_it(lab):
    path = lab.spectrum("all.csv", 0, 1, 2, header="Wavelength (nm),Blank,S1,S2")
    assert lab.levels(load(path)) == {"spectrum": [1, 2]}
    assert lab.levels(load(lab.sheet(["Blank", "S1", "S2"]))) == {"spectrum": [0, 1, 2]}
