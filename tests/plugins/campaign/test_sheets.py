import math
import re
import zipfile

import openpyxl
import pandas as pd
import pytest

from insplearn import InputError
from insplearn.sheets.tables import read_table
from insplearn_plugins.campaign import Campaign, design, suggest

SPACE = {"conditions": {"time": [5, 10, 30, 60, 120]}}


def sheet(tmp_path, text):
    (tmp_path / "s.csv").write_text(text, encoding="utf-8")
    return tmp_path / "s.csv"


def workbook(tmp_path, rows, edit=lambda book: None):
    """Every formula has the stored result 7."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(tmp_path / "draft.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "draft.xlsx") as source,
        zipfile.ZipFile(tmp_path / "s.xlsx", "w") as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>7</v>", source.read(name)))
    return tmp_path / "s.xlsx"


def test_rows_of_units_and_summaries_do_not_shift_what_is_written(tmp_path):
    rows = "sample,time,y\n,min,S/cm\nS1,5,1\nS2,10,{}\nS3,30,3\nS4,1 h,2\nMean,,2\nSD,,1\n"
    campaign = Campaign(path := sheet(tmp_path, rows.format("")), SPACE, "y")
    assert campaign.ask(1)[["sample", "time"]].values.tolist() == [["S5", 120]]
    assert [each.kind for each in campaign.assumptions] == ["unit", "left-out", "unit"]
    campaign.tell([{"sample": "S2", "y": "500 mS/cm"}, {"time": "2 h", "y": 4}])
    assert path.read_text(encoding="utf-8") == rows.format(0.5) + "S5,120 min,4\n"


def test_the_space_picks_the_unit_of_a_mixed_column(tmp_path):
    path = sheet(tmp_path, "sample,time,y\nS1,1 h,1\nS2,2 h,2\nS3,0.5 h,3\nS4,5 min,4\n")
    for source in (pd.read_csv(path), path):
        found = suggest(source, SPACE, "y", 1, append=source is path)
        assert found.history.rows.ravel().tolist() == [60, 120, 30, 5]
        assert found.notes == ['In "time", values in h were converted to min.']
    assert path.read_text(encoding="utf-8").endswith("S5,10 min,\n")


def test_a_result_in_another_unit_is_converted_or_refused(tmp_path):
    path = sheet(tmp_path, "sample,time (min),y\nS1,5,1\nS2,120,\n")
    campaign = Campaign(path, SPACE, "y")
    with pytest.raises(InputError, match="°C cannot be converted to min"):
        campaign.tell({"time": "30 °C", "y": 2})
    with pytest.raises(InputError, match='"y" states no unit'):
        campaign.tell({"sample": "S2", "y": "2 mS/cm"})
    (said,) = campaign.tell({"time (h)": 2, "y": 2})
    assert "from h to min" in said.message
    assert path.read_text(encoding="utf-8").endswith("S1,5,1\nS2,120,2\n")


def test_appending_keeps_the_reading_of_grouped_thousands(tmp_path):
    path = sheet(tmp_path, "sample;conc;rpm;y\nS1;1;1.000;1\nS2;2;2.000;2\nS3;1;3.000;4\n")
    space = {"conditions": {"conc": [1.5], "rpm": [1000, 2000, 3000]}}
    with pytest.raises(InputError, match="--decimal"):
        suggest(path, space, "y", 1, append=True)
    rpm = suggest(path, space, "y", 1, append=True, decimal="comma").records[0]["rpm"]
    table = read_table(path)
    assert (table.texts(1)[-1], table.values(2)) == ("1,5", [1000, 2000, 3000, rpm])


def test_a_new_sample_never_gets_the_name_of_an_old_file(tmp_path):
    (tmp_path / "old" / "s5").mkdir(parents=True)
    for name in ("S3.csv", "old/uv_S04_1.txt", "S60.csv", "GS6.csv", "S001.csv"):
        (tmp_path / name).touch()
    found = suggest(sheet(tmp_path, "sample,time,y\nS1,5,1\nS2,10,\n"), SPACE, "y", 2, append=True)
    assert [record["sample"] for record in found.records] == ["S6", "S7"]
    assert found.notes[-1].endswith("S3, S4, S5.")
    assert design(SPACE, 2, out=tmp_path / "new.csv")["sample"].tolist() == ["S002", "S006"]


def test_tell_leaves_no_formula_with_an_outdated_result(tmp_path):
    rows = [["sample", "time", "R", "y", "z"]]
    rows += [[f"S{n}", 5, 3, f"=100/C{n}", f"=IF(D{n}>1,D{n},0)"] for n in (2, 3)]
    path = workbook(tmp_path, rows, lambda book: book.create_sheet("top").append(["=Sheet!E2"]))
    Campaign(path, SPACE, "R").tell({"sample": "S2", "R": 50}, overwrite=True)
    table = read_table(path)
    assert table.values(3)[0] == 2
    assert table.values(4) == pytest.approx([math.nan, 7], nan_ok=True)
    assert openpyxl.load_workbook(path, data_only=True)["top"]["A1"].value is None


def test_tell_writes_to_the_chosen_tab_in_its_columns_scale(tmp_path):
    rows = [["sample", "time", "y"], ["S1", "5 min", 0.2], ["S2", "10 min"], ["S3", "1 h"]]

    def edit(book):
        book.active["C2"].number_format = r"0\ %"
        book.active["C4"].number_format = "0.00"
        book.copy_worksheet(book.active).title = "new"

    campaign = Campaign(path := workbook(tmp_path, rows, edit), SPACE, "y", worksheet="new")
    campaign.tell([{"time": time, "y": y} for time, y in [(10, 45), (60, "0.3%"), (120, 50)]])
    table = read_table(path, worksheet="new")
    assert (table.values(1), table.values(2)) == ([5, 10, 60, 120], [20, 45, 0.3, 50])
    assert len(read_table(path).rows) == 3


def test_tell_refuses_a_merged_cell(tmp_path):
    rows = [["sample", "time", "y"], ["S1", 5], ["S2", 10]]
    path = workbook(tmp_path, rows, lambda book: book.active.merge_cells("C2:C3"))
    with pytest.raises(InputError, match="C2 is merged"):
        Campaign(path, SPACE, "y").tell({"sample": "S1", "y": 1})


def test_commands_say_what_they_assumed_and_spare_their_inputs(tmp_path, cli):
    path = sheet(tmp_path, "sample,time,y\nS1,5,1\nS2,10,2\nS3,30,3\nSD,13.2,1\n")
    (space := tmp_path / "space.txt").write_text("[conditions]\ntime = [5, 10, 30, 60]\n")
    options = [path, "--space", space, "--target", "y", "--batch", 1]
    run = cli("campaign", *options, "--out", tmp_path / "c.html")
    assert [each["kind"] for each in run.data["assumptions"]] == ["left-out"]
    assert run.data["notes"][0] in (tmp_path / "c.html").read_text(encoding="utf-8")
    for command in (["suggest", *options], ["design", space, "--batch", 2]):
        assert cli(*command, "--out", space, "--overwrite").status == 2
    assert space.read_text().startswith("[conditions]")


@pytest.mark.parametrize("kinds", [["2D", "3D"], ["2PACz", "4PACz"], ["2H", "4H"], ["1 M", "2 M"]])
def test_tell_takes_names_and_categories_as_text(tmp_path, kinds):
    rows = f"sample,kind,time,y\n1A,{kinds[0]},5,1\n2A,{kinds[0]},10,2\n3A,{kinds[1]},30,"
    space = {"conditions": {"kind": kinds, **SPACE["conditions"]}}
    campaign = Campaign(path := sheet(tmp_path, rows + "\n"), space, "y")
    result = {"kind": kinds[1], "time": 30, "y": 3}
    assert campaign.tell({"sample": "3A", **result}) == []
    campaign.tell({"sample": "4B", **result})
    assert path.read_text(encoding="utf-8") == f"{rows}3\n4B,{kinds[1]},30,3\n"


def test_tell_refuses_what_may_be_a_fraction_among_percents(tmp_path):
    rows = "sample,time,y\nS1,5,30%\nS2,10,45%\nS3,30,{}\nS4,60,{}\n"
    campaign = Campaign(path := sheet(tmp_path, rows.format("", "")), SPACE, "y")
    with pytest.raises(InputError, match=r"could be 0\.62% or 62%"):
        campaign.tell({"sample": "S3", "y": 0.62})
    campaign.tell([{"sample": "S3", "y": 62}, {"sample": "S4", "y": "0.62%"}])
    assert path.read_text(encoding="utf-8") == rows.format("62%", "0.62%")


def test_tell_stores_a_number_as_its_format_scales_it(tmp_path):
    def edit(book):
        book.active["C2"].number_format = '0.0, "kΩ"'

    path = workbook(tmp_path, [["sample", "time", "y"], ["S1", 5, 1500], ["S2", 10]], edit)
    Campaign(path, SPACE, "y").tell({"sample": "S2", "y": "2500 Ω"})
    assert openpyxl.load_workbook(path).active["C3"].value == 2500
    assert read_table(path).values(2) == [1.5, 2.5]


@pytest.mark.parametrize(
    ("cells", "low", "high"),
    [
        ("0.5 h|1 h|2 h|4 h", 5, 240),
        ("0.5 h|1 h|2 h|6 h", 5, 400),
        ("1.000|1.500|2.500", 1000, 3000),
    ],
)
def test_a_sheet_on_another_scale_than_the_space_stops(tmp_path, cells, low, high):
    text = "x\ty\n" + "".join(f"{cell}\t{y}\n" for y, cell in enumerate(cells.split("|")))
    space = {"conditions": {"x": {"min": low, "max": high}}}
    with pytest.raises(InputError, match=f"the space allows {low} to {high}"):
        suggest(path := sheet(tmp_path, text), space, "y", 1, append=True)
    assert path.read_text(encoding="utf-8") == text


def test_a_space_may_close_in_between_earlier_rows(tmp_path):
    path = sheet(tmp_path, "x,y\n30,1\n60,3\n90,2\n")
    assert 61 <= suggest(path, {"conditions": {"x": [61, 70, 80]}}, "y", 1).rows.item() <= 80


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_suggestions_are_those_of_the_first_release(shared, suffix):
    folder = shared / "released" / "0.2.0"
    if not folder.is_dir():
        pytest.skip("the files of release 0.2.0 are absent")
    path, space = folder / f"campaign.{suffix}", folder / "space.toml"
    found = suggest(path, space, "conductivity", 3, spectra=None).table
    stored = pd.read_csv(folder / f"campaign-{suffix}.suggested.csv")
    pd.testing.assert_frame_equal(found, stored, rtol=1e-4)
