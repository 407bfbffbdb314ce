import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from insplearn import Dataset, InputError, Spectrum, from_arrays, load

X = np.arange(400.0, 424.0, 2)
MATRIX = np.arange(36.0).reshape(3, 12) / 40


def rows_of(data, channel="spectrum"):
    return np.array([spectrum.y for spectrum in data[channel]])


def test_a_matrix_becomes_a_channel_beside_its_columns():
    amounts = pd.Series([1.0, 2.0, 3.0], index=[7, 8, 9])
    columns = {"amount": amounts, "lab": "A"}
    terms = {"modality": "uvvis", "quantity": "reflectance"}
    data = from_arrays(MATRIX, X, "nm", columns, names=["a", "b", "c"], channel="uv", **terms)
    assert data.drop(columns="uv").to_dict("list") == {"amount": [1, 2, 3], "lab": ["A"] * 3}
    assert (list(data.index), data.roles) == (["a", "b", "c"], {"uv": "channel"})
    assert {(s.x_unit, s.modality, s.quantity) for s in data["uv"]} == {("nm", *terms.values())}
    np.testing.assert_array_equal(rows_of(data, "uv"), MATRIX)


@given(st.permutations(range(12)))
def test_the_order_of_the_columns_does_not_matter(order):
    data = from_arrays(MATRIX[:, order], X[order], "nm")
    np.testing.assert_array_equal(rows_of(data), MATRIX)
    np.testing.assert_array_equal(data["spectrum"].iloc[0].x, X)


@pytest.mark.parametrize("holding", [np.asarray, np.ma.masked_invalid])
def test_missing_points_are_dropped_and_gaps_are_listed(holding):
    matrix = MATRIX.copy()
    matrix[0, 5] = matrix[1, 0] = matrix[2] = np.nan
    data = from_arrays(holding(matrix), X, "nm")
    assert [spectrum and len(spectrum.x) for spectrum in data["spectrum"]] == [11, 11, None]
    assert [assumption.samples for assumption in data.assumptions] == [("0",)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spectra": MATRIX.T}, "12 rows and 3 columns, but x has 12 points.*transposed"),
        ({"x": X[1:]}, "x has 11 points. Each column"),
        ({"spectra": X, "x": MATRIX}, r"The order is from_arrays\(spectra, x\)"),
        ({"spectra": MATRIX[None]}, r"shape \(1, 3, 12\)"),
        ({"spectra": [[1, 2], [3]]}, "rows of one length"),
        ({"spectra": MATRIX * np.nan}, "No row"),
        ({"columns": {"amount": [1, 2]}}, r'"amount" has the shape \(2,\), but there are 3'),
        ({"columns": [1, 2, 3]}, "Give each column a name"),
        ({"columns": {"spectrum": 1}}, "the name of the spectra"),
        ({"names": ["a"]}, "1 names for 3 spectra"),
        ({"x_unit": "furlong"}, "furlong"),
        ({"modality": "ramen"}, "raman"),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        from_arrays(**{"spectra": MATRIX, "x": X} | changes)


@pytest.mark.parametrize(
    ("labels", "options", "x_unit"),
    [
        (X, {}, None),
        (X, {"x_unit": "nm"}, "nm"),
        (pd.Index(X, name="eV"), {}, "eV"),
        ([f"{x:g} nm" for x in X], {}, "nm"),
        ([f"X{x:g}" for x in X], {"x_unit": "nm"}, "nm"),
        ([f"{x:g} cm-1" for x in X], {"modality": "raman"}, "raman-shift"),
    ],
)
def test_a_wide_frame_loads_as_its_file_does(labels, options, x_unit, tmp_path):
    frame = pd.DataFrame(MATRIX, columns=labels).assign(sample=["a", "b", "c"], amount=[1, 2, 3])
    frame.to_csv(tmp_path / "wide.csv", index=False)
    data, read = load(frame, id_column="sample", **options), load(tmp_path / "wide.csv", **options)
    assert list(data.index) == list(read.index) == ["a", "b", "c"]
    assert data.having("note") == ["sample", "amount"]
    assert {spectrum.x_unit for spectrum in data["spectrum"]} == {x_unit}
    np.testing.assert_array_equal(rows_of(data), rows_of(read))
    np.testing.assert_array_equal(data["spectrum"].iloc[0].x, X)


def test_prefixes_make_channels_with_their_own_units():
    labels = [f"{prefix}_{x:g}" for prefix in ("uv", "ir") for x in X]
    frame = pd.DataFrame(np.hstack([MATRIX, -MATRIX]), columns=labels)
    data = load(frame, x_unit={"uv": "nm", "ir": "cm-1"})
    assert [spectrum.x_unit for spectrum in data.iloc[0]] == ["nm", "cm-1"]
    np.testing.assert_array_equal(rows_of(data, "ir"), -MATRIX)


def test_numbered_features_are_no_axis():
    assert load(pd.DataFrame(MATRIX).add_prefix("x")).having("channel") == []


def test_spectra_load_by_their_names_and_keep_what_they_state():
    spectra = [Spectrum(X, MATRIX[0], name="a"), Spectrum(X, MATRIX[1], "eV", name="b")]
    data = load(spectra, x_unit="nm")
    assert isinstance(data, Dataset)
    assert {name: s.x_unit for name, s in data["spectrum"].items()} == {"a": "nm", "b": "eV"}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (MATRIX, {}, "from_arrays"),
        (pd.DataFrame(MATRIX), {}, "from_arrays"),
        (pd.DataFrame(MATRIX, columns=X), {"worksheet": "a"}, "worksheet"),
        (pd.DataFrame(MATRIX, columns=X), {"x_unit": {"uv": "nm"}}, 'no channel "uv"'),
        (pd.DataFrame(MATRIX, columns=[f"1,{x:g}" for x in X]), {}, "comma"),
        (pd.DataFrame(MATRIX[:, :2], columns=["a", "a"]), {}, "two columns named"),
    ],
)
def test_what_cannot_be_loaded_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        load(data, **options)
