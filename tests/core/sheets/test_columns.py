import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from insplearn import Dataset, InputError
from insplearn.recipes.input_columns import Inputs
from insplearn.sheets.cells import Cells
from insplearn.sheets.dataset_numbers import numbers_in
from insplearn.sheets.measures import UnitError, convert, split_title
from insplearn.sheets.tables import Table, read_table

NAN = math.nan


def table_of(cells, title="a", separator=",", decimal=None, beside="x"):
    rows = [[cell, beside] for cell in cells.split("|")]
    numbers = list(range(2, len(rows) + 2))
    return Table(Cells("s.csv", rows, [], separator), [title, "b"], rows, numbers, decimal=decimal)


@pytest.mark.parametrize(
    ("cells", "options", "expected", "is_said"),
    [
        ("900|995|1.050|1.311|1.500", {"separator": ";"}, [900, 995, 1050, 1311, 1500], True),
        ("900|995|1,050|1,311|1,500", {}, [900, 995, 1050, 1311, 1500], True),
        ("995|1.500", {"separator": ";", "beside": "1,5"}, [995, 1500], True),
        ("995|1.500", {"decimal": ","}, [995, 1500], False),
        ("995|1.500", {"decimal": "."}, [995, 1.5], False),
        ("0.5|1.500", {"decimal": ","}, [0.5, 1.5], False),
        ("1.250|2.500|3.125", {}, [1.25, 2.5, 3.125], False),
        ("1|2|1.125", {"separator": ";"}, [1, 2, 1.125], False),
        ("1|10|100|3.162|31.623", {}, [1, 10, 100, 3.162, 31.623], False),
        ("67.327|21.480|1.234|50|33.102", {}, [67.327, 21.48, 1.234, 50, 33.102], True),
        ("1.500|2.000", {"separator": "\t"}, [1.5, 2], True),
        ("900 rpm|1.500 rpm|1,5 rpm", {}, [900, 1500, 1.5], True),
    ],
)
def test_a_column_has_one_decimal_mark(cells, options, expected, is_said):
    table = table_of(cells, **options)
    assert table.values(0) == expected
    assert bool(table.assumptions) == is_said


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        ("995|1.500", {}, "--decimal"),
        ("995|1.500", {"separator": "\t", "beside": "0.5"}, "--decimal"),
        ("900|995|1,050|1,311", {"separator": ";"}, "--decimal"),
        ("1|10|100|1.000|10.000", {"separator": ";"}, "--decimal"),
        ("1.000|2.000", {"separator": ";"}, "--decimal"),
        ("1,5|2,5|1.250", {"separator": ";"}, "--decimal"),
        ("5 min|3 g", {}, "g cannot be converted to min"),
        ("5 wt%|3 vol%", {}, "cannot be converted"),
        ("30 °C|40 °C", {"title": "t (min)"}, "cannot be converted"),
        ("30|60|90|2 h", {}, "30 has no unit"),
        ("5 min|2 h|10", {}, "10 has no unit"),
        ("0.5%|50%|0.6", {}, "0.6 has no unit"),
        ("67%|34%|0.14|0.92|68", {}, "0.14 has no unit"),
        ("10%|0.5|0.2|20%|30%", {"title": "dopant (%)"}, "0.2 has no unit"),
        ("2 mV|3 mV|4 MV", {}, "misprint"),
        ("2 L|3 L|4 ML", {}, "cannot be converted"),
    ],
)
def test_two_readings_stop_only_what_uses_the_column(cells, options, cause):
    values = table_of(cells, **options).values(0)
    data = Dataset({"a": pd.Series(values, dtype=object)})
    assert pd.to_numeric(data["a"], errors="coerce").isna().all()
    with pytest.raises(InputError, match=cause):
        numbers_in(data, "a")
    with pytest.raises(InputError, match=cause):
        Inputs().fit(data.with_roles(conditions=["a"]))


@pytest.mark.parametrize(
    ("cells", "title", "expected", "unit"),
    [
        ("5 min|10min|2 h|NA|30 sec", "a", [5, 10, 120, NAN, 0.5], "min"),
        ("5 mins|1 Hr|7", "t [h]", [5 / 60, 1, 7], "h"),
        ("30m|45m|2h", "a", [30, 45, 120], "m"),
        ("NA|0.23 S/cm|1 S/cm|50 mS cm⁻¹", "a", [NAN, 0.23, 1, 0.05], "S/cm"),
        ("1 mM|2 mM|0.1 M|500 µM|3 mmol/L", "a", [1, 2, 100, 0.5, 3], "mM"),
        ("30 °C|40 °C|50 C|300 K|212 °F|60 deg C", "a", [30, 40, 50, 26.85, 100, 60], "°C"),
        ("5 K/min|600 °C/h", "a", [5, 10], "K/min"),
        ("500 rpm|800 RPM|2 krpm", "a", [500, 800, 2000], "rpm"),
        ("5 wt%|6 wt.%|7 % w/w|8%", "a", [5, 6, 7, 8], "wt%"),
        ("2 kΩ/sq|500 ohm/sq", "a", [2, 0.5], "kΩ/sq"),
        ("1 cm2/Vs|0.001 m^2/(V s)", "a", [1, 10], "cm2/Vs"),
        ("20%|45%|0.6", "a", [20, 45, 60], "%"),
        ("20%|45%|60", "a", [20, 45, 60], "%"),
        ("1 layer|3 layers|NA", "a", [1, 3, NAN], "layer"),
        ("5 min|10 min|15", "a", [5, 10, 15], "min"),
        ("5 min|2 h|n.d.", "a", [5, 120, "n.d."], "min"),
        ("1e-3 M|2e-3 M", "a", [0.001, 0.002], "M"),
        ("1|2", "time / min", [1, 2], "min"),
        ("10 min|2 h|3 h|4", "anneal_time_min", [10, 120, 180, 4], "min"),
        ("1|2 um", "thickness_nm", [1, 2000], "nm"),
        ("20 °C|300 K", "T_C", [20, 26.85], "C"),
        *(("1|2", title, [1, 2], None) for title in ("T_g", "R_min", "sigma_S_cm", "mg_per_ml")),
        ("5 nm|6 nm", "thickness_Au", [5, 6], "nm"),
        ("0.1|0.5|1|2|5%", "dopant (%)", [0.1, 0.5, 1, 2, 5], "%"),
        ("1%|2%|0.5|10", "a", [1, 2, 0.5, 10], "%"),
        ("5 ML|2 mL|3 ml|1 L", "a (mL)", [5, 2, 3, 1000], "mL"),
        ("100 MG|50 mg|20 mg", "a", [100, 50, 20], "mg"),
        ("1|2", "yield (4-probe)", [1, 2], None),
    ],
)
def test_cells_with_units_are_numbers_in_one_unit(cells, title, expected, unit):
    table = table_of(cells, title)
    assert table.values(0) == pytest.approx(expected, nan_ok=True)
    assert table.unit(0) == unit


@pytest.mark.parametrize(
    "cells",
    [
        "1A|2B|3H",
        "1a|1b|2d|2h",
        "1st|2nd|3rd|4th",
        "1-butanol|2-propanol",
        "3M|Dow|BASF",
        "1/5/2024|2/5/2024",
        "1A1|2A1|3B2",
        "2B|4B|6B",
        "2PACz|4PACz",
        "2D|3D",
        "5% H2|10% H2|5% O2",
        "100% N2|100% N2|100% Ar",
        "1 bar N2|1 bar H2",
        "5 wt% C|5 wt% S",
        "1 Jan|2 Feb|3 Mar",
        "2024-01-05|2024-02-06",
    ],
)
def test_codes_are_labels(cells):
    table = table_of(cells)
    assert (table.values(0), table.unit(0), table.assumptions) == (cells.split("|"), None, [])


@given(st.lists(st.tuples(st.integers(1, 900), st.sampled_from([1, 60, 3600])), min_size=1))
def test_times_in_any_units_are_the_same_seconds(times):
    names = {1: "sec", 60: "mins", 3600: "hr"}
    table = table_of("|".join(f"{number} {names[size]}" for number, size in times), "t (s)")
    assert table.values(0) == [number * size for number, size in times]


@given(
    st.lists(st.integers(1, 99_999), min_size=1, max_size=12),
    st.sampled_from(".,"),
    st.sampled_from(";,\t"),
)
def test_grouped_thousands_beside_hundreds_are_right_or_refused(numbers, sign, separator):
    numbers = [*(n for n in numbers if n > 99), 995, 1500]
    cells = "|".join(f"{number:,}".replace(",", sign) for number in numbers)
    if max(numbers) < 30_000:
        values = table_of(cells, separator=separator).values(0)
        assert values == numbers or all(isinstance(value, str) for value in values)
    assert table_of(cells, separator=separator, decimal=".,".replace(sign, "")).values(0) == numbers


@given(st.text("mhsgC°/^*(). 9-%_e", max_size=20))
def test_any_text_as_a_unit_converts_or_is_refused(unit):
    try:
        minutes = convert([1.0], unit, "min")
    except UnitError as error:
        assert "cannot be converted" in str(error)
    else:
        assert minutes[0] > 0
    assert split_title(f"a ({unit})")[1] in (None, unit.strip())


def test_pint_is_imported_only_when_two_units_meet():
    code = (
        "import sys; from insplearn.sheets.measures import convert; convert([1], 'mins', 'min');"
        "print('pint' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


@pytest.mark.parametrize(
    "training",
    [
        pd.DataFrame({"time": ["5 min", "10 min", "1 h"]}),
        pd.DataFrame({"time (min)": [5, 10, 60]}),
        Dataset(
            {"time": [5, 60]}, roles={"time": "condition"}, provenance={"units": {"time": "min"}}
        ),
    ],
)
def test_a_condition_is_converted_to_the_unit_it_was_fitted_in(training):
    inputs = Inputs().fit(training)
    for new, said in [
        (pd.DataFrame({"time": ["2 h"]}), "converted from h to min"),
        (pd.DataFrame({"Time [h]": [2]}), "converted from h to min"),
        (Dataset({"time": [7200]}, provenance={"units": {"time": "s"}}), "from s to min"),
        (pd.DataFrame({"time": [120]}), "taken to be in min"),
    ]:
        assert inputs.transform(new).to_numpy().tolist() == [[120]]
        assert [said in each.message for each in inputs.assumptions_for(new)] == [True]
    assert inputs.assumptions_for(pd.DataFrame({"time": ["120 mins"]})) == []
    with pytest.raises(InputError, match="°C cannot be converted to min"):
        inputs.transform(pd.DataFrame({"time": ["30 °C"]}))


def test_a_category_is_recognised_in_a_sheet_where_it_looks_like_a_quantity():
    inputs = Inputs().fit(pd.DataFrame({"well": ["1B", "2A", "3H"]}))
    alone = Dataset({"well": [2.0]}, provenance={"units": {"well": "A"}})
    assert np.ravel(inputs.transform(alone)).tolist() == [0, 1, 0]


@given(st.lists(st.one_of(st.none(), st.floats(-1e30, 1e30)), min_size=1), st.sampled_from(".,"))
def test_plain_numbers_are_read_as_they_were_written(numbers, mark):
    numbers = [0.5, *(NAN if number is None else number for number in numbers)]
    cells = "|".join(map(repr, numbers)).replace("nan", "").replace(".", mark)
    column = table_of(cells).column(0)
    np.testing.assert_array_equal(column.values, numbers)
    assert (column.mark, column.assumptions) == (mark, [])


def sheet_of(tmp_path, cells, **options):
    """As a sheet is loaded: floats, with their unit and what was assumed beside them."""
    rows = "".join(f"S{n}\t{cell}\n" for n, cell in enumerate(cells.split("|")))
    (tmp_path / "s.csv").write_text("sample\tx\n" + rows, encoding="utf-8")
    table = read_table(tmp_path / "s.csv", **options)
    units = {"units": {"x": table.unit(1)}}
    return Dataset({"x": table.values(1)}, provenance=units, assumptions=table.assumptions)


@pytest.mark.parametrize("new", [{"time": ["2 h", "1 h"]}, {"time (h)": [2, 1]}])
def test_a_unit_that_training_never_stated_stops_a_prediction(new):
    inputs = Inputs().fit(pd.DataFrame({"time": [1, 2, 120]}))
    with pytest.raises(InputError, match="is in h, but the model knows no unit"):
        inputs.transform(pd.DataFrame(new))


def test_a_model_of_the_first_release_takes_a_shared_unit_within_its_range(tmp_path):
    training = Dataset({"x": [1, 2, 120]}, roles={"x": "condition"})
    inputs = Inputs().fit(training)
    inputs.units_ = {}
    for cells, expected in [("30 min|90 min", [30, 90]), ("2B|4B", [2, 4])]:
        new = sheet_of(tmp_path, cells)
        assert inputs.transform(new)["x"].tolist() == expected
        assert [each.kind for each in inputs.assumptions_for(new, training)] == ["unit"]
    for cells in ["30 min|600 min", "2 h|1 h|90 min"]:
        with pytest.raises(InputError, match="knows no unit"):
            inputs.assumptions_for(sheet_of(tmp_path, cells), training)


def test_thousands_are_tested_against_the_training_range(tmp_path):
    training = Dataset({"x": [500, 1000, 3000]}, roles={"x": "condition"})
    inputs = Inputs().fit(training)
    with pytest.raises(InputError, match=r"1\.5 may mean 1500.*--decimal"):
        inputs.assumptions_for(sheet_of(tmp_path, "1.500|2.000"), training)
    for decimal, expected in [("comma", [1500, 2000]), ("point", [1.5, 2])]:
        new = sheet_of(tmp_path, "1.500|2.000", decimal=decimal)
        assert inputs.assumptions_for(new, training) == []
        assert inputs.transform(new)["x"].tolist() == expected
