import numpy as np
import pandas as pd
import pytest

from insplearn import InputError, load

X = np.arange(400.5, 410)


def wide(titles=X, rows=(("01", 1), ("02", 2))):
    lines = [["sample", "y", *titles], *([n, 0.5, *(k + X / 1000)] for n, k in rows)]
    return "\n".join(",".join(map(str, line)) for line in lines)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (wide(), None),
        (wide().replace(",", ";").replace(".", ","), None),
        (wide(rows=[("01", 1), ("02", 2), ("Total", 3)]), None),
        ("Spring run\n\n" + wide(), None),
        (wide(f"X{x}" for x in X), None),
        (wide(f"{x} nm" for x in X), "nm"),
    ],
)
def test_each_row_is_a_spectrum(lab, text, unit):
    data = load(lab.text("wide.csv", text))
    assert list(data.index) == ["01", "02"]
    assert list(data.columns) == ["sample", "y", "spectrum"]
    spectrum = data["spectrum"]["02"]
    np.testing.assert_allclose([spectrum.x, spectrum.y], [X, 2 + X / 1000])
    assert spectrum.x_unit == unit


def test_a_descending_header_is_put_in_order(lab):
    spectrum = load(lab.text("wide.csv", wide(X[::-1])))["spectrum"]["01"]
    np.testing.assert_allclose([spectrum.x, spectrum.y], [X, 1 + X[::-1] / 1000])


def test_prefixes_are_channels(lab):
    header = ["id", *(f"{c}_{x}" for c in ("uv", "raman") for x in X)]
    text = ",".join(header) + "\nA," + ",".join(["1"] * 10 + ["2"] * 10)
    data = load(lab.text("wide.csv", text), modality="raman=raman")
    assert lab.levels(data) == {"uv": [1], "raman": [2]}
    assert data["raman"]["A"].modality == "raman"


def test_repeated_rows_are_replicates(lab):
    path = lab.text("wide.csv", wide(rows=[("A", 1), ("B", 5), ("A", 1.0002)]))
    assert lab.levels(load(path)) == {"spectrum": [1.4006, 5.4005]}
    assert list(load(path, replicates="keep").index) == ["A", "B", "A"]


def test_a_bad_cell_is_named_and_an_empty_row_has_no_spectrum(lab):
    assert load(lab.text("wide.csv", wide() + "\n03,1"))["spectrum"]["03"] is None
    with pytest.raises(InputError, match=r'row 4: the cell under "401.5" is "over"'):
        load(lab.text("wide.csv", wide() + "\n03,1,1,over"))


def test_a_public_set_reads_as_pandas_reads_it(shared):
    path = shared / "data/public/raman_fishoil.csv"
    data, plain = load(path), pd.read_csv(path, dtype={"sample": str})
    assert list(data.index) == list(plain["sample"])
    np.testing.assert_allclose(data["target"], plain["target"])
    np.testing.assert_allclose([s.y for s in data["spectrum"]], plain.iloc[:, 4:])
    assert data["spectrum"].iloc[0].x[0] == -20
