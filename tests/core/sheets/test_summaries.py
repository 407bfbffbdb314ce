from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from insplearn.sheets.tables import read_table

STATISTICS = {
    "Mean": np.mean,
    "Mittelwert": np.mean,
    "Average (n=12)": np.mean,
    "all films": np.mean,
    "": np.mean,
    "Σ": np.sum,
    "together": np.sum,
    "SD": lambda values: np.std(values, ddof=1),
    "Std. Dev.": np.std,
    "min": np.min,
    "Max": np.max,
    "n": len,
}


def films(seed=0, width=2, count=12):
    values = np.random.default_rng(seed).uniform(1, 9, (count, width)).round(3)
    return pd.DataFrame(values, index=[f"S{n}" for n in range(count)]).add_prefix("v")


def read(tmp_path, frame, **options):
    frame.to_csv(tmp_path / "s.csv", **{"index_label": "sample"} | options)
    return read_table(tmp_path / "s.csv")


@given(
    st.integers(0, 999),
    st.sampled_from([2, 60]),
    st.sampled_from(list(STATISTICS)),
    st.sampled_from([0, 6, 12]),
    st.booleans(),
)
def test_a_summary_row_is_left_out_wherever_it_is(
    tmp_path_factory, seed, width, label, at, is_last
):
    data = films(seed, width)
    row = data[: at or None].apply(STATISTICS[label]).round(3).to_frame(label).T
    sheet = pd.concat([data[:at], row, data[at:]])
    sheet = sheet.assign(sample=sheet.index) if is_last else sheet
    table = read(tmp_path_factory.getbasetemp(), sheet, index=not is_last)
    assert table.texts(table.names.index("sample")) == list(data.index)
    assert [f"row {at + 2} " in each.message for each in table.assumptions] == [True]


@pytest.mark.parametrize("is_first", [True, False])
def test_all_that_pandas_describes_is_left_out(tmp_path, is_first):
    parts = [films(), films().describe()]
    assert read(tmp_path, pd.concat(parts[::-1] if is_first else parts)).texts(0) == [
        *films().index
    ]


@pytest.mark.parametrize(
    "rows",
    [
        "Mean ± SD,,3.0 ± 1.6",
        ",mean,3\n,SD,1.58",
        "Total,,99\nSD,,7",
        ",,3.000\n,,1.581",
        "S6,,\nAverage,,#DIV/0!",
        "SD,,0.9",
        "Mean,,9\nSD,,0.9\nS6,,",
        "MW,,3\nStabw.N,,1.41",
        "Mean,,3\n95% CI,,1.9\nCV (%),,52\nMean-2SD,,-0.2\nError,,0.7\nLOD,,0.1",
    ],
)
def test_summaries_as_people_type_them(tmp_path, rows):
    text = "sample,solvent,y\nS1,CB,1\nS2,CB,4\nS3,DCB,2\nS4,DCB,3\nS5,CB,5\n" + rows
    (tmp_path / "s.csv").write_text(text, encoding="utf-8")
    assert len(read_table(tmp_path / "s.csv").rows) == 5 + rows.count("S6")


@given(st.integers(0, 999), st.sampled_from(["Max", "SD", "Min", "N", "std 1", "blank", "50%"]))
def test_a_sample_may_bear_such_a_name(tmp_path_factory, seed, name):
    data = films(seed).rename({f"S{seed % 12}": name})
    table = read(tmp_path_factory.getbasetemp(), pd.concat([data, data.agg(["mean", "std"])]))
    assert table.texts(0) == list(data.index)


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize(
    "sheet",
    [
        pd.DataFrame({"c": [0, 25, 50, 75, 100]}, index=[f"{n}%" for n in (0, 25, 50, 75, 100)]),
        pd.DataFrame({"c": [1, 1, 2, 4, 8, 16], "y": [2, 2, 4, 8, 16, 32]}, index=[*"abcdef"]),
        pd.DataFrame([*product([10, 30], [100, 200]), (20, 150)], index=[*"abcd", "centre"]),
        films(count=4).assign(grade=["good", "average", "poor", "good"]),
        films(count=4).assign(mode=["min", "max", "min", "max"]),
        films(count=4).assign(remark=["", "mean", "", ""]),
    ],
)
def test_ordinary_rows_stay(tmp_path, sheet, has_names):
    sheet = sheet.rename(columns=lambda title: f"x{title}")
    if "xremark" in sheet and not has_names:
        sheet["xremark"] = ["", "mean of two scans", "", ""]
    table = read(tmp_path, sheet, index=has_names)
    assert (len(table.rows), table.assumptions) == (len(sheet), [])


@pytest.mark.parametrize("units", [",min,,S/cm", "units,(min),-,[S/cm]", "-,min,text,S/cm"])
def test_a_row_of_units_gives_the_columns_their_units(tmp_path, units):
    text = f"sample,time,solvent,y\n{units}\nS1,5,CB,1\nS2,2 h,CB,4\n"
    (tmp_path / "s.csv").write_text(text, encoding="utf-8")
    table = read_table(tmp_path / "s.csv")
    assert (table.row_numbers, table.values(1)) == ([3, 4], [5, 120])
    assert [table.unit(column) for column in range(4)] == [None, "min", None, "S/cm"]


@pytest.mark.parametrize("first", ["A,,", "A,K,", "M,C,n.d.", "(blank),,"])
def test_a_first_sample_without_numbers_is_no_row_of_units(tmp_path, first):
    (tmp_path / "s.csv").write_text(f"sample,metal,y\n{first}\nB,Na,1\nC,Li,4\n", encoding="utf-8")
    assert len(read_table(tmp_path / "s.csv").rows) == 3


@given(st.integers(0, 999), st.integers(3, 8), st.sampled_from("_ -"), st.booleans())
def test_each_groups_own_summaries_are_left_out(tmp_path_factory, seed, groups, joint, is_last):
    rng, scans, summaries = np.random.default_rng(seed), {}, {}
    for group in range(groups):
        ys = (rng.uniform(10, 90) + np.array([-1, 0, 1]) * rng.uniform(0.5, 2)).round(1)
        scans |= {f"F{group}{joint}{k}": (100 + group, y) for k, y in enumerate(ys)}
        for label, value in [("mean", ys.mean()), ("sd", ys.std(ddof=1))]:
            summaries[f"F{group}{joint}{label}"] = (100 + group, round(value, 1))
    sheet = pd.DataFrame(scans | summaries, index=["T", "y"]).T.astype({"T": int})
    table = read(tmp_path_factory.getbasetemp(), sheet if is_last else sheet.sort_index())
    assert table.texts(0) == list(scans)


@pytest.mark.parametrize(
    "text",
    [
        "sample,y|Shell,3.2|BP,4.4|Total,5.6|Esso,3.9|Aral,4.1",
        "element,x,y|C,1,3|N,2,5|Te,3,2|Se,2,1|O,1,4|P,2,3",
        "sample,T,t,y|low,100,5,3.2|median,150,10,4.4|high,200,15,5.1",
        "quality,T,y|good,100,3.2|average,120,4.4|poor,140,5.6|good,160,3.9|poor,180,4.1",
        "T,t,y,note|100,5,3.2,|200,15,5.6,maximum|200,5,3.9,|100,15,2.1,|150,10,9,average",
        "sample,y,note|S1,3.2,|S1,3.3,average|S2,5.6,|S2,5.5,|S3,4.1,|S3,4.2,average",
        "sample,y|Std 1,1|Std 2,2|Std 3,3|Std 4,4|Std 5,5|U1,3",
    ],
)
def test_a_label_without_the_numbers_to_match_is_no_summary(tmp_path, text):
    (tmp_path / "s.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
    assert len(read_table(tmp_path / "s.csv").rows) == text.count("|")


def test_a_label_among_numbers_needs_no_column_of_names(tmp_path):
    text = "solvent,T,y\nCB,100,1\nCB,120,4\n,Mean,9\nDCB,100,2\nDCB,120,3\n,Mean,9\n"
    (tmp_path / "s.csv").write_text(text, encoding="utf-8")
    assert read_table(tmp_path / "s.csv").values(2) == [1, 4, 2, 3]
