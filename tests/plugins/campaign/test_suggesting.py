import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from insplearn import InputError
from insplearn_plugins.campaign import Space, design, suggest

NAMES = ["CB", "DCB", "TOL", "annealing_temperature"]
SQUARE = {"conditions": {"a": {"min": 0, "max": 1}, "b": {"min": 0, "max": 1}}}


def test_suggest_gives_new_feasible_rows_and_leaves_the_folder_alone(cli, sheet, space, results):
    before = {path: path.read_bytes() for path in sheet.parent.iterdir()}
    arguments = ("suggest", sheet, "--space", space, "--target", "Y", "--batch", 6, "--seed", 1)
    run = cli(*arguments)
    table = pd.DataFrame(run.data["suggestions"])
    assert list(table) == [*NAMES, "predicted", "lower", "upper"]
    assert (table[NAMES[:3]].sum(axis=1) == 100).all()
    assert (table[NAMES] % [10, 10, 10, 30] == 0).all(axis=None)
    assert len(pd.concat([results, table])[NAMES].drop_duplicates()) == 30
    assert ((table["lower"] < table["predicted"]) & (table["predicted"] < table["upper"])).all()
    assert cli(*arguments).data == run.data
    assert {path: path.read_bytes() for path in sheet.parent.iterdir()} == before


@pytest.mark.parametrize("acquisition", ["ucb", "ei"])
@pytest.mark.parametrize(("goal", "sign", "wanted"), [("max", 1, 10), ("min", -1, -10), (6, 1, 6)])
def test_a_loop_reaches_its_goal(space, hill, acquisition, goal, sign, wanted):
    done = design(space, 8)[NAMES]
    for _ in range(4):
        known = done.assign(y=sign * hill(done))
        new = suggest(known, space, "y", 4, goal=goal, acquisition=acquisition).table
        done = pd.concat([done, new[NAMES]])
    assert np.abs(sign * hill(done)[8:] - wanted).min() < 0.35


def test_a_batch_keeps_apart_from_itself_and_from_pending_rows():
    done = design(SQUARE, 30)[["a", "b"]]
    done["y"] = -((done["a"] - 0.4) ** 2) - (done["b"] - 0.6) ** 2
    first = suggest(done, SQUARE, "y", 6).table[["a", "b"]]
    second = suggest(pd.concat([done, first]), SQUARE, "y", 6)
    assert cdist(first, [[0.4, 0.6]]).min() < 0.05
    assert pdist(np.vstack([first, second.rows])).min() > 0.049
    assert second.counts == {"measured": 30, "from_spectra": 0, "pending": 6}


def test_a_batch_shares_the_best_setting_and_finds_the_best_category():
    plate = {"min": 30, "max": 270, "step": 30, "shared": True}
    conditions = {"a": {"min": 0, "max": 1}, "plate": plate, "dopant": ["None", "Na", "=K"]}
    done = design({"conditions": conditions}, 5, batches=9)
    done["y"] = done["a"] - ((done["plate"] - 180) / 60) ** 2 + 3 * (done["dopant"] == "Na")
    table = suggest(done, {"conditions": conditions}, "y", 5).table
    assert set(table["plate"]) == {180}
    assert table["dopant"][0] == "Na"


def test_ten_conditions_need_little_memory():
    conditions = {f"c{k}": {"min": 0, "max": 100, "step": 1} for k in range(10)}
    parts = list(conditions)[:5]
    space = Space.load({"conditions": conditions, "mixtures": [{"parts": parts, "total": 100}]})
    done = design(space, 60)
    done["y"] = done["c0"] + done["c7"]
    tracemalloc.start()
    table = suggest(done, space, "y", 4).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert (table[parts].sum(axis=1) == 100).all()
    assert (table["c0"] + table["c7"]).max() > done["y"].max()


def test_intervals_cover_new_films(space, hill):
    rng, inside = np.random.default_rng(0), []
    for seed in range(15):
        done = design(space, 24, seed=seed)
        table = suggest(done.assign(y=hill(done) + rng.normal(0, 1, 24)), space, "y", 8).table
        measured = hill(table) + rng.normal(0, 1, 8)
        inside += list((table["lower"] < measured) & (measured < table["upper"]))
    assert 0.8 < np.mean(inside) < 0.99


def test_a_target_over_decades_keeps_positive_bounds(results, space):
    table = suggest(results.assign(y=10 ** -results["y"]), space, "y", 4, goal="min").table
    assert (table["lower"] > 0).all()
    assert table["predicted"].min() < 1e-8


def test_without_results_the_batch_fills_the_space(results, space):
    found = suggest(results.assign(y=np.nan), space, "y", 5)
    assert found.table["predicted"].isna().all()
    assert len(pd.concat([results, found.table])[NAMES].drop_duplicates()) == 29


def test_a_used_up_space_needs_repeats():
    space, done = (
        {"conditions": {"a": [1, 2, 3, 4]}},
        pd.DataFrame({"a": [1, 2, 3], "y": [1, 3, 2]}),
    )
    with pytest.raises(InputError, match=r"only 1 different.*--repeats"):
        suggest(done, space, "y", 2)
    assert sorted(suggest(done, space, "y", 4, repeats=True).table["a"]) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [("S9,2,10,20,70,30,n.d.", 'row 26: "y" is "n.d."'), ("S9,2,10,,70,30,1", '"DCB" is empty')],
)
def test_a_bad_cell_is_named(cli, sheet, space, row, message):
    sheet.write_text(sheet.read_text() + row)
    run = cli("suggest", sheet, "--space", space, "--target", "y", "--batch", 2)
    assert run.status == 2
    assert message in run.data["error"]


def test_no_output_replaces_the_sheet(cli, sheet, space):
    before = sheet.read_bytes()
    for command in ("suggest", "campaign"):
        options = ("--space", space, "--target", "y", "--batch", 2, "--out", sheet, "--overwrite")
        assert cli(command, sheet, *options).status == 2
    assert sheet.read_bytes() == before


def test_a_plain_sheet_needs_no_heavy_import(sheet, space):
    program = (
        "import sys; from insplearn.cli.main import main; status = main(sys.argv[1:]);"
        "print(status, sorted({'sklearn', 'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    sheet.write_text(sheet.read_text() + "S9,2,10,20,70,30,\n")
    arguments = ["suggest", sheet, "--space", space, "--target", "y", "--batch", "2"]
    run = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert run.stdout.splitlines()[-1] == b"0 []"


def test_the_report_shows_the_best_the_triangle_and_the_next_batch(cli, space, results, tmp_path):
    sheet, out = tmp_path / "s.csv", tmp_path / "report.html"
    results.rename(columns={"y": "<b>y"}).to_csv(sheet, index=False)
    options = ("--space", space, "--target", "<b>y", "--batch", 3)
    run, page = cli("campaign", sheet, *options, "--out", out), out.read_text(encoding="utf-8")
    assert run.data["best"]["<b>y"] == results["y"].max()
    assert run.data["suggestions"] == cli("suggest", sheet, *options).data["suggestions"]
    assert page.count("<img") == 6
    assert "over CB, DCB, TOL" in page
    assert "&lt;b&gt;y" in page and "<b>" not in page


def test_rows_that_are_no_experiment_in_this_space_are_left_out_with_a_note(tmp_path):
    rows = "id,a,kind,y\nS1,1,Red.,1\nS2,2,ＲＥＤ,3\nS3,9,blue,2\nS4,2,green,8\nMean,3.5,red,3.5\n"
    (tmp_path / "s.csv").write_text(rows, encoding="utf-8")
    space = {"conditions": {"a": [1, 2, 3], "kind": ["red", "blue"]}}
    found = suggest(tmp_path / "s.csv", space, "y", 1)
    assert found.history.y.tolist() == [1, 3, 2]
    assert [note.rpartition(": ")[2] for note in found.notes] == [
        "row 6 (Mean).",
        "row 5.",
        "row 4.",
    ]
