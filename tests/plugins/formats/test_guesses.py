"""What a text reader must settle from the data: separators, companion columns and quantities."""

import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from insplearn import InputError, load, read
from insplearn_plugins.formats import labels

X = np.arange(400, 700, 5)
BAND = np.exp(-(((X - 520) / 30) ** 2))
A = 0.05 + 0.8 * BAND


def written(folder, columns, heading="", separator=","):
    lines = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    (folder / "film.csv").write_text("\n".join([heading, *lines, ""]).lstrip("\n"), "utf-8")
    return folder / "film.csv"


def grouped(values, mark, decimals=0):
    texts = [f"{value:,.{decimals}f}" for value in values]
    return texts if mark == "," else [text.translate(str.maketrans(",.", ".,")) for text in texts]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    floor=st.sampled_from([0, 3, 75, 990, 1200]),
    height=st.sampled_from([500, 925, 1500, 60_000, 3_000_000]),
    start=st.sampled_from([400, 705, 900, 1100]),
    x_decimals=st.integers(0, 2),
    y_decimals=st.sampled_from([0, 0, 1, 3]),
    style=st.sampled_from([(".", ";"), (".", "\t"), (",", "\t"), (",", " ")]),
    heading=st.sampled_from([(), ("nm", "Counts")]),
)
def test_grouped_numbers_are_read_rightly_or_the_guess_is_named(
    tmp_path_factory, floor, height, start, x_decimals, y_decimals, style, heading
):
    mark, separator = style
    x, y = X - 400 + start, np.round(floor + height * BAND, y_decimals)
    columns = grouped(x, mark, x_decimals), grouped(y, mark, y_decimals)
    path = written(tmp_path_factory.mktemp("grouped"), columns, separator.join(heading), separator)
    has_evidence = (
        x_decimals
        or y_decimals == 1
        or (y_decimals and (y.min() < 1 or y.max() >= 1000))
        or any(v.min() < 1000 <= v.max() or v.max() >= 1e6 for v in (x, y))
        or (heading and start > 1000)
    )
    try:
        (spectrum,) = read(path)
    except InputError as error:
        assert not has_evidence and "--decimal" in str(error)
        return
    if has_evidence or not spectrum.metadata.get("assumed"):
        assert spectrum.x == pytest.approx(x) and spectrum.y == pytest.approx(y)
    else:
        assert "Nothing shows" in spectrum.metadata["assumed"][0]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["824", "995", "1.058", "990"], [824, 995, 1058, 990]),
        (["0.824", "0.995", "1.058", "0.990"], [0.824, 0.995, 1.058, 0.99]),
        (["1.012", "1", "1.058", "2"], [1.012, 1, 1.058, 2]),
        (["10", "10", "3.058", "2.125"], [10, 10, 3.058, 2.125]),
        (["20", "22", "19", "5.012", "21", "25"], [20, 22, 19, 5012, 21, 25]),
    ],
)
def test_a_spectrum_is_continuous(tmp_path, separator, cells, values):
    for x in (X, X + 0.5):
        (spectrum,) = read(written(tmp_path, [x[: len(cells)], cells], separator=separator))
        assert spectrum.y.tolist() == values
        assert ("assumed" in spectrum.metadata) == (max(values) > 1000)


def test_the_remedy_that_a_doubt_names_settles_it(tmp_path):
    path = written(tmp_path, [X[:2], ["1.036", "1.243"]], separator=";")
    with pytest.raises(InputError, match=r'column 2: "1.036" could be 1.036 or 1036.*--decimal'):
        read(path)
    assert [read(path, decimal=mark)[0].y[1] for mark in ("point", "comma")] == [1.243, 1243]
    with pytest.raises(InputError, match=r'could be 1.036 or 1036.*"1.0360"'):
        read(written(tmp_path, [["400,5", "401,5"], ["1.036", "1.243"]], "nm;Abs", ";"))
    for cells, heading in ((["1.0360", "1.243"], ""), (["1.036", "1.243"], "nm;Abs")):
        assert read(written(tmp_path, [X[:2], cells], heading, ";"))[0].y[1] == 1.243


def test_positions_across_a_table_may_be_grouped(tmp_path):
    x = np.arange(900, 1200, 5)
    rows = [["sample", *grouped(x, ".")], *([name, *A.round(4)] for name in "ab")]
    assert read(written(tmp_path, zip(*rows, strict=True), separator=";"))[0].x == pytest.approx(x)


def test_an_unquoted_thousands_comma_makes_no_second_spectrum(tmp_path):
    with pytest.raises(InputError, match="without thousands separators"):
        read(written(tmp_path, [X + 0.5, grouped(1020 + 900 * BAND, ",")]))


def measured(path):
    return [s for s in read(path) if not s.metadata.get("auxiliary")]


@pytest.mark.parametrize(
    "name",
    [
        *["SD", "s.d.", "StdDev", "Std. Dev.", "Standard deviation", "sigma", "σ", "2σ", "Error"],
        *["±", "+/-", "Uncertainty", "SEM", "SE", "95% CI", "CI_lower", "Abs SD", "AbsErr", "yerr"],
        *["Abs_err (a.u.)", "Baseline", "Background", "BG", "Blank", "Dark", "Reference", "Fit"],
        *["Residuals", "Baseline 100%T", "Blank 2", "1st derivative"],
    ],
)
def test_a_companion_column_is_marked_and_named(tmp_path, name):
    path = written(tmp_path, [X, A, 0.01 + A / 100], f"nm,Abs,{name}")
    (kept,) = measured(path)
    assert len(read(path)) == 2
    assert kept.quantity == "absorbance" and kept.y == pytest.approx(A)
    assert name in kept.metadata["assumed"][0]


@pytest.mark.parametrize(
    ("heading", "kept"),
    [
        ("film,film SD,glass,glass_err", ["film", "glass"]),
        ("Abs1,SD1,Abs2,SD2", ["Abs1", "Abs2"]),
        ("Std 1,Std 2,P3HT Sigma,Se", ["Std 1", "Std 2", "P3HT Sigma", "Se"]),
        ("dark red,SD card,Dark,film", ["dark red", "SD card", "film"]),
    ],
)
def test_a_sample_may_be_named_with_a_companions_word(tmp_path, heading, kept):
    path = written(tmp_path, [X, A, A, A, A], f"nm,{heading}")
    assert [s.metadata["title"] for s in measured(path)] == kept


@pytest.mark.parametrize(
    ("heading", "first", "kept"),
    [
        ("%T,Abs", 100 * 10**-A, ["absorbance"]),
        ("T,A", 10**-A, ["absorbance"]),
        ("F(R),Abs", (1 - 10**-A) ** 2 / (2 * 10**-A), ["absorbance"]),
        ("%T,Abs", 100 * 10 ** -(A / 2), ["transmittance-percent", "absorbance"]),
    ],
)
def test_another_quantity_is_a_companion_only_if_it_converts(tmp_path, heading, first, kept):
    path = written(tmp_path, [X, first.round(4), A.round(4)], f"nm,{heading}")
    assert [s.quantity for s in measured(path)] == kept


def test_raw_counts_keep_their_reference(tmp_path):
    counts = [X, 900 + 0 * A, 14000 + 0 * A, 900 + 13100 * 10**-A]
    path = written(tmp_path, counts, "nm,Dark,Reference,Sample")
    assert [s.metadata["title"] for s in measured(path)] == ["Reference", "Sample"]
    path = written(tmp_path, [*counts, A], "nm,Dark,Reference,Sample,Absorbance")
    assert [s.metadata["title"] for s in measured(path)] == ["Absorbance"]


@pytest.mark.parametrize(
    ("quantity", "headings"),
    [
        ("kubelka-munk", ["KUBELKA-MUNK", "K-M", "KM", "F(R)", "F(R∞)", "K/S"]),
        ("derivative", ["1st derivative", "dA/dλ", "d2A/dnm2", "Absorbance (2nd deriv.)", "D1"]),
        ("other", ["Molar absorptivity", "ε (M-1 cm-1)", "Absorptance (%)", "Abs (%)"]),
        ("other", ["Interferogram", "Absorption coefficient (cm-1)", "CD [mdeg]"]),
        ("intensity", ["Single Beam", "EGY", "PL (a.u.)", "Emission"]),
        (None, ["1 molar", "derived", "PL3", "Emission (nm)", "ARBITRARY UNITS"]),
    ],
)
def test_a_stated_quantity_never_reads_as_unstated(quantity, headings):
    assert {labels.ordinate(heading).quantity for heading in headings} == {quantity}


def test_the_read_command_shows_what_was_assumed(tmp_path, capsys):
    from insplearn.cli.main import main

    path = written(tmp_path, [[400, 401, 401, 402], [0.1, 0.2, 0.4, 0.5]], "nm,Abs")
    assert main(["read", str(path), "--json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert shown["notes"] == ["Values at one position are averaged."]
    assert shown["assumptions"][0]["kind"] == "reading"


def test_an_absorbance_shows_the_mark_of_its_axis(tmp_path):
    columns = [["1.500", "1.515"], ["1.100", "1.392"]]
    assert read(written(tmp_path, columns, "E;Abs", ";"))[0].x.tolist() == [1.5, 1.515]


def channel_of(folder, columns, separator, **options):
    for number, cells in enumerate(columns):
        written(folder, [X, cells], separator=separator).rename(folder / f"film{number}.csv")
    data = load(folder, x_unit="nm", quantity="intensity", **options)
    return [spectrum.y for spectrum in data["spectrum"]], [a.message for a in data.assumptions]


DIM, BRIGHT = ([f"{value:.3f}" for value in floor + A] for floor in (0, 1))
CROSSING, ABOVE = (np.round(floor + 900 * BAND) for floor in (500, 1200))


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("decimal", [None, "point", "comma"])
@pytest.mark.parametrize(
    ("columns", "values"),
    [([BRIGHT, DIM], 1 + A), ([grouped(ABOVE, "."), grouped(CROSSING, ".")], ABOVE)],
)
def test_other_files_of_a_channel_settle_a_doubt(tmp_path, columns, values, separator, decimal):
    found, assumed = channel_of(tmp_path, columns, separator, decimal=decimal)
    assert found[0] == pytest.approx(values, abs=1e-3)
    assert any("as in the other files of the channel" in sentence for sentence in assumed)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_channel_that_shows_both_readings_needs_the_option(tmp_path, separator):
    columns = [grouped(ABOVE, "."), grouped(CROSSING, "."), DIM]
    with pytest.raises(InputError, match="--decimal comma"):
        channel_of(tmp_path, columns, separator)
    assert channel_of(tmp_path, columns, separator, decimal="comma")[0][0] == pytest.approx(ABOVE)


@pytest.mark.parametrize(("separator", "cells"), [(",", BRIGHT), ("\t", DIM)])
def test_the_option_overrules_no_file_that_shows_its_mark(tmp_path, separator, cells):
    path = written(tmp_path, [[f"{x:.3f}" for x in X], cells], separator=separator)
    assert read(path, decimal="comma")[0].y.tolist() == list(map(float, cells))
