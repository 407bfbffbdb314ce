import codecs
import multiprocessing
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table as ExcelTable

from insplearn import InputError
from insplearn.sheets.tables import Cells, Table, read_table
from insplearn_plugins.campaign import Campaign

SPACE = {"conditions": {"x": {"min": 0.25, "max": 1.25, "step": 0.25}, "kind": ["é"]}}
ROWS = ["Run log", "", "Sample;;note;x;kind;y", 'f08;;"a;\nb";0,25;é;1,5', "f09;;=1+1;0,5;é;2,5"]
ROWS += ["f10;;007;0,75;É;3,25", "f11;;;1;é;4"]


def column(path, name):
    table = read_table(path)
    return table.values(table.names.index(name))


@pytest.mark.parametrize(
    ("encoding", "mark", "newline"),
    [
        ("utf-8", b"", "\n"),
        ("utf-8", codecs.BOM_UTF8, "\r\n"),
        ("cp1252", b"", "\r\n"),
        ("utf-16-le", codecs.BOM_UTF16_LE, "\r\n"),
        ("utf-16-be", codecs.BOM_UTF16_BE, "\r"),
    ],
)
@pytest.mark.parametrize("first", [[], ["sep=;"]])
def test_ask_and_tell_keep_every_other_byte(tmp_path, encoding, mark, newline, first):
    path, text = tmp_path / "s.csv", newline.join(first + ROWS)
    path.write_bytes(mark + text.encode(encoding))
    path.chmod(0o664)
    campaign = Campaign(path, SPACE, "y")
    assert campaign.ask(1)["Sample"].tolist() == ["f12"]
    campaign.tell({"sample": "f12", "y": 4.125, "note": "=cmd"})
    added = f"{newline}f12;;'=cmd;1,25;é;4,1250{newline}"
    assert path.read_bytes() == mark + (text + added).encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o664


@given(
    st.floats(-1e9, 1e9) | st.integers(-99_999, 99_999).map(lambda n: n / 1000),
    st.sampled_from([(";", "3"), (";", "1,5"), (";", "1.5"), (",", "3"), ("\t", "1,5 °C")]),
)
def test_a_written_number_reads_back(number, form):
    def table(texts):
        rows = [[text] for text in texts]
        return Table(Cells("s.csv", rows, [], form[0]), ["a"], rows, [])

    written = table([form[1]]).written(0, number)
    assert table([form[1], written]).values(0)[1] == pytest.approx(number, rel=1e-14)


def test_a_workbook_keeps_its_formulas_their_results_and_its_charts(tmp_path):
    book, draft, path = openpyxl.Workbook(), tmp_path / "draft.xlsx", tmp_path / "s.xlsx"
    page = book.active
    for row in [["Run log"], [], ["sample", "x", "y"], [1, 0.1, "=2*3"], [2, 0.2, 7], [3, 0.3, 9]]:
        page.append(row)
    for number in (4, 5, 6):
        page[f"B{number}"].number_format = "0%"
    chart = BarChart()
    chart.add_data(Reference(page, 3, 4, 3, 6))
    page.add_chart(chart, "F2")
    page.add_table(ExcelTable(displayName="Runs", ref="A3:C6"))
    book.create_sheet("Notes")["A1"] = "keep"
    book.save(draft)
    with zipfile.ZipFile(draft) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():  # Excel stores each formula's result, and openpyxl cannot.
            content = source.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>")
            copy.writestr(name, content.replace(b"</f><v/>", b"</f><v>6</v>"))
    campaign = Campaign(path, {"conditions": {"x": [10, 20, 30, 40]}}, "y")
    campaign.tell(campaign.ask(1).assign(y=8.5))
    assert [column(path, name) for name in ("x", "y")] == [[10, 20, 30, 40], [6, 7, 9, 8.5]]
    saved = openpyxl.load_workbook(path)
    assert [saved.active[cell].value for cell in ("C4", "A7", "B7")] == ["=2*3", 4, 0.4]
    assert saved.active.tables["Runs"].ref == "A3:C7"
    assert saved["Notes"]["A1"].value == "keep"
    assert "xl/charts/chart1.xml" in zipfile.ZipFile(path).namelist()
    with pytest.raises(InputError, match="C4 holds a formula"):
        campaign.tell({"sample": 1, "y": 2}, overwrite=True)


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
def test_a_campaign_starts_its_sheet_and_matches_results_by_conditions(tmp_path, space, hill, name):
    campaign = Campaign(tmp_path / name, space, "y")
    first = campaign.ask(5).drop(columns=["sample", "batch"])
    campaign.tell(first.assign(y=hill(first))[::-1])
    campaign.tell(first[:1].assign(y=1.5))
    assert column(tmp_path / name, "y") == pytest.approx([*hill(first), 1.5])
    assert campaign.ask(1)[["sample", "batch"]].values.tolist() == [["S007", 2]]


def test_a_sheet_may_be_just_a_header(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("kind,x,y\n")
    asked = Campaign(path, SPACE, "y").ask(3)
    assert column(path, "x") == asked["x"].tolist()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"sample": "S001", "y": -1}, "already"),
        ({"sample": "S999", "y": 1}, 'no sample "S999"'),
        ({"sample": "S025", "y": 2}, "more often"),
        ({"sample": "S026", "y": "high"}, "not a number"),
        ({"sample": "S026", "y": 1, "colour": 2}, 'no column "colour"'),
    ],
)
def test_one_bad_result_changes_nothing(sheet, space, bad, message):
    campaign = Campaign(sheet, space, "y")
    campaign.ask(2)
    before = sheet.read_bytes()
    with pytest.raises(InputError, match=message):
        campaign.tell([{"sample": "S025", "y": 1}, bad])
    assert sheet.read_bytes() == before


def test_a_sheet_that_is_open_in_excel_is_not_changed(sheet, space):
    sheet.with_name("~$sheet.csv").touch()
    with pytest.raises(InputError, match="open in a spreadsheet"):
        Campaign(sheet, space, "y").ask(1)


def test_a_link_to_the_sheet_stays_a_link(sheet, space):
    link = sheet.with_name("link.csv")
    link.symlink_to(sheet)
    Campaign(link, space, "y").ask(1)
    assert link.is_symlink()
    assert len(pd.read_csv(sheet)) == 25


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_that_share_a_sheet_lose_and_repeat_nothing(tmp_path, space, hill):
    path, context = tmp_path / "shared.csv", multiprocessing.get_context("fork")
    start = context.Barrier(3)

    def work():
        campaign = Campaign(path, space, "y", spectra=None)
        start.wait()
        for _ in range(3):
            batch = campaign.ask(3)
            campaign.tell(batch.assign(y=hill(batch)))

    workers = [context.Process(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    table = pd.read_csv(path)
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    assert table["sample"].nunique() == len(table.iloc[:, 2:6].drop_duplicates()) == 27
    assert table["y"].to_numpy() == pytest.approx(hill(table))
