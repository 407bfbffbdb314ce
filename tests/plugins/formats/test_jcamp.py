from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, strategies as st

from insplearn import InputError, read


def block(table, points, y_units="ABSORBANCE"):
    return (
        f"##TITLE=t\n##XUNITS=1/CM\n##YUNITS={y_units}\n##FIRSTX=1\n##LASTX={points}\n"
        f"##NPOINTS={points}\n##XYDATA=(X++(Y..Y))\n{table}\n##END=\n"
    )


@pytest.fixture(scope="module")
def spectra_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("jcamp") / "spectrum.jdx"

    def parse(text):
        path.write_text(text)
        return read(path)

    return parse


@pytest.mark.parametrize(
    "table",
    [
        "1 10 20 30 30 30\n6 0 -10 -55",
        "1 1.0E+01, 2E1, 30, 30, 30 $$ remark\n6 0 -1.0e+1 -55",
        "1+10+20+30+30+30\n6+0-10-55",
        "1A0B0C0C0C0\n6@a0e5",
        "1A0B0C0U\n6@a0e5",
        "1A0J0J0%%\n5C0l0j0m5\n8e5",
        "1A0J0T%T\n5C0l0j0m5\n8e5",
        "1A0J0T%T\n6@j0m5",
    ],
    ids=["plain", "exponents", "packed", "squeezed", "repeats", "differences", "both", "unchecked"],
)
def test_every_form_gives_the_same_values(spectra_of, table):
    assert spectra_of(block(table, 8))[0].y.tolist() == [10, 20, 30, 30, 30, 0, -10, -55]


def lettered(number, positive, negative):
    digits = str(abs(number))
    return (negative if number < 0 else positive)[int(digits[0])] + digits[1:]


@given(st.lists(st.tuples(st.integers(-3000, 3000), st.integers(1, 130)), min_size=1, max_size=12))
def test_differences_with_long_repeats_decode(spectra_of, runs):
    steps = [step for step, count in runs for _ in range(count)]
    y = np.cumsum([7, *steps])
    lines = []
    for start in range(0, len(y), 150):
        line = f"{start + 1}{lettered(y[start], '@ABCDEFGHI', ' abcdefghi')}"
        for step, run in groupby(steps[start : start + 150]):
            count = len(list(run))
            line += lettered(step, "%JKLMNOPQR", " jklmnopqr")
            line += lettered(count, " STUVWXYZs", "") if count > 1 else ""
        lines.append(line)
    np.testing.assert_array_equal(spectra_of(block("\n".join(lines), len(y)))[0].y, y)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("1A0J0J0%%\n5D0l0j0m5\n8d5", "fails a check"),
        ("1A0s99999999", "repeats"),
        ("1 1 2", "2 points"),
    ],
)
def test_a_table_that_contradicts_itself_is_refused(spectra_of, table, cause):
    with pytest.raises(InputError, match=cause):
        spectra_of(block(table, 8))


def test_unknown_values_are_left_out(spectra_of):
    assert spectra_of(block("1 5 ? 7", 3))[0].x.tolist() == [1, 3]


def test_linked_blocks_each_settle_their_own_scale(spectra_of):
    blocks = block("1 0.2 1.1", 2, "TRANSMITTANCE") + block("1 20 99", 2, "TRANSMITTANCE")
    spectra = spectra_of(f"##TITLE=all\n##BLOCKS=2\n{blocks}##END=\n")
    assert [s.quantity for s in spectra] == ["transmittance", "transmittance-percent"]
    with pytest.raises(InputError, match="cut short"):
        spectra_of(f"##TITLE=all\n##BLOCKS=3\n{blocks}")


def test_an_nmr_spectrum_is_refused(spectra_of):
    with pytest.raises(InputError, match="not that of an optical spectrum"):
        spectra_of(block("1 1 2", 2).replace("1/CM", "HZ"))
