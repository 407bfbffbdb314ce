import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from insplearn import InputError, read
from insplearn.reading import dispatch as reading
from insplearn_plugins.formats.blocks import first_block

X = [400.5, 401.5, 402.5, 403.5, 404.5, 405.5]
A = [0.05, 0.25, 1.5, -0.125, 0.75, 0.5]
B = [0.3, 0.1, 0.2, 0.6, 0.4, 0.9]


@pytest.fixture(scope="module", params=["at once", "cell by cell"])
def spectra_of(tmp_path_factory, request):
    path = tmp_path_factory.mktemp("delimited") / "spectra.csv"

    def parse(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read(path)

    with pytest.MonkeyPatch.context() as patch:
        if request.param == "cell by cell":
            patch.setattr("insplearn_plugins.formats.text.first_block", lambda *_: None)
        yield parse


def table(template, columns=(X, A, B)):
    return "".join(template.format(*row) + "\n" for row in zip(*columns, strict=True))


def row(*cells, separator=","):
    return separator.join(map(str, cells)) + "\n"


HEADER = "Wavelength (nm),Absorbance\n"
CLEAN = HEADER + table("{},{}")
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": "#\n# " + CLEAN.replace(",", "    "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": HEADER + table('"{}","{}"').replace(".", ","),
    "comma and space": HEADER + table("{}, {}").replace(".", ","),
    "bare decimal commas": CLEAN.replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "title": "Run 12, 3 May\nRange,400,406\nScans,20\n\n" + CLEAN,
    "title with commas": "Range,400,406\n" + HEADER + table("{}, {}").replace(".", ","),
    "other separators in remarks": "nm,Abs,remark\n" + table("{},{},fine; a|b"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "upper case": CLEAN.upper(),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "footer": CLEAN + "\nMean,0.49\nEnd of data\n",
    "note within": CLEAN.replace("403.5", "# lamp change\n403.5"),
    "repeated header": CLEAN.replace("403.5", HEADER + "403.5"),
    "descending": HEADER + table("{},{}", (X[::-1], A[::-1])),
    "shuffled": HEADER + "".join(table("{},{}").splitlines(True)[i] for i in (3, 0, 5, 1, 4, 2)),
    "columns swapped": "Absorbance,Wavelength (nm)\n" + table("{1},{0}"),
    "pandas index": "," + HEADER + table("{},{},{}", (range(6), X, A)),
    "remarks column": "Wavelength (nm),Absorbance,remark\n" + table("{},{},fine"),
    "two axes": "nm,eV,Abs\n" + table("{},{},{}", (X, [1239.84 / x for x in X], A)),
    "units row": "Wavelength,Absorbance\nnm,a.u.\n" + table("{},{}"),
    "odd spellings": CLEAN.replace(",0.", ",+.").replace("-", "−"),
    "missing values": CLEAN + "406.5,\n407.5,NaN\n",
    "missing first position": CLEAN.replace("400.5", ",0.3\n400.5"),
    "heading over an empty column": "nm,Abs,Blank\n" + table("{},{}"),
    "micrometres": "Wavelength (µm),Abs\n" + table("{}e-3,{}"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_spectrum_as_people_save_it_gives_the_clean_result(spectra_of, form):
    (spectrum,) = spectra_of(SAVED[form])
    np.testing.assert_allclose([spectrum.x, spectrum.y], [X, A], rtol=1e-14)
    assert (spectrum.x_unit, spectrum.quantity) == ("nm", "absorbance")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings_keep_the_names(spectra_of, encoding):
    spectra = spectra_of("nm,Probe Ä,20 °C\n" + table("{},{},{}"), encoding)
    assert [spectrum.metadata["title"] for spectrum in spectra] == ["Probe Ä", "20 °C"]


LAYOUTS = {
    "columns": "nm,007,008\n" + table("{},{},{}"),
    "pairs": "007,,008,\nx,y,x,y\n" + table("{0},{1},{0},{2}"),
    "rows": row("sample", *X) + row("007", *A) + row("008", *B),
    "rows with a blank corner": row("", *X) + row("007", *A) + row("008", *B),
    "rows with units": row("id", *(f"{x} nm" for x in X)) + row("007", *A) + row("008", *B),
    "rows with notes": row("id", "batch", *X) + row("007", "p", *A) + row("008", "q", *B),
    "rows with targets": row("id", "target", *X) + row("007", 3.5, *A) + row("008", 4, *B),
    "long": "sample,nm,value\n" + table("007,{0},{1}") + table("008,{0},{2}"),
    "long by position": "sample,nm,value\n" + table("007,{0},{1}\n008,{0},{2}"),
    "stacked": "nm,007\n" + table("{0},{1}") + "\nnm,008\n" + table("{0},{2}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_many_spectra_keep_their_names(spectra_of, layout):
    spectra = spectra_of(LAYOUTS[layout])
    assert [(s.metadata["title"], list(s.x), list(s.y)) for s in spectra] == [
        ("007", X, A),
        ("008", X, B),
    ]


@pytest.mark.parametrize(
    "text",
    [
        table("{},{},{}"),
        table("{0},{1},{0},{2}"),
        table("{0},{1}") + table("{0},{2}"),
        row(*X) + row(*A) + row(*B),
        row("sample", *X) + row("a", *A) + row("b", *B),
        row("wavelength", *X) + row("a", *A) + row("2", *B),
        "sample,nm,value\n" + table("a,{0},{1}") + table("b,{0},{2}"),
        row("id", *X) + row("blank", *A) + row("2", *B),
        row("id", *(f"{x}nm" for x in X)) + row("1", *A) + row("blank", *B),
        row("id", "target", *X) + row("a", 3.5, *A) + row("b", 4, *B),
        "Wavelength,50 nm,100 nm\n" + table("{},{},{}"),
    ],
)
def test_the_layout_is_found_from_the_numbers(spectra_of, text):
    assert [(list(s.x), list(s.y)) for s in spectra_of(text)] == [(X, A), (X, B)]


def test_concentrations_as_headings_are_not_an_axis(spectra_of):
    spectra = spectra_of("Wavelength,0.1,0.2,0.5\n" + table("{0},{1},{2},{1}"))
    assert [s.metadata["title"] for s in spectra] == ["0.1", "0.2", "0.5"]


@pytest.mark.parametrize("place", [0, 5, 12])
def test_a_named_row_among_numbered_ones_is_kept(spectra_of, place):
    names = [*map(str, range(1, 13))]
    names.insert(place, "blank")
    spectra = spectra_of(row("sample", *X) + "".join(row(name, *A) for name in names))
    assert [(s.metadata["title"], list(s.y)) for s in spectra] == [(name, A) for name in names]


@pytest.mark.parametrize(
    ("header", "unit", "quantity"),
    [
        ("wavelength_nm,transmittance_percent", "nm", "transmittance-percent"),
        ("Energy [eV],T (%)", "eV", "transmittance-percent"),
        ("energy_ev,Transmittance", "eV", "transmittance"),
        ("Wavenumber,%R", "cm-1", "reflectance-percent"),
        ("cm^-1,log(1/R)", "cm-1", "absorbance"),
        ("Raman shift (cm⁻¹),Intensity (a.u.)", "raman-shift", "intensity"),
        ("Wavelength,Signal", None, None),
        ("Laser (nm),532", None, None),
        ("nm,Kubelka-Munk reflectance", "nm", "kubelka-munk"),
    ],
)
def test_headings_state_the_unit_and_quantity(spectra_of, header, unit, quantity):
    (spectrum,) = spectra_of(f"{header}\n{table('{},{}')}")
    assert (spectrum.x_unit, spectrum.quantity) == (unit, quantity)


def test_samples_named_by_letters_state_no_quantity(spectra_of):
    assert [s.quantity for s in spectra_of("nm,A,B\n" + table("{},{},{}"))] == [None, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1.5\n", "n.d.\n"), 'line 4, column 2: "n.d."'),
        (CLEAN.replace("0.05", "OVER"), 'line 2, column 2: "OVER"'),
        (CLEAN.replace("402.5", "4O2.5"), 'line 4, column 1: "4O2.5"'),
        (CLEAN.replace("0.75", "1e999"), "line 6, column 2"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 3 cells"),
        (CLEAN.replace("400.5", "about 400"), 'line 2, column 1: "about 400"'),
        (CLEAN.replace("405.5,0.5", "405.5,0.5?"), "line 7, column 2"),
        (row("id", 398, "3g9", *X) + row("a", 1, 1, *A) + row("b", 2, 2, *B), '"3g9" of column 3'),
        (CLEAN + "406", "line 8 stops short"),
        ("400,0,025\n401,0,125\n402,1,500\n", "both separators and decimal marks"),
        ("400\t1,250\n401\t2,500\n", "could be 1.25 or 1250"),
        (table("{}"), "no table of numbers"),
        (HEADER, "no table of numbers"),
        ("sample,temperature,conductivity\n" + table("film,{1},{2}"), "not the axis"),
        ("sample,conductivity\n" + table("{},{}", (range(6), A)), 'headed "sample"'),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(spectra_of, text, cause):
    with pytest.raises(InputError, match=cause):
        spectra_of(text)


@given(
    st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=20),
    st.sampled_from([",", ";", "\t", " ", "|"]),
    st.sampled_from(["{}", '"{}"', "{:.17e}", " {:+}"]),
    st.booleans(),
)
def test_every_float_comes_back_exactly(spectra_of, y, separator, form, has_decimal_commas):
    x = [200.25 + index for index in range(len(y))]
    text = table(form + separator + form, (x, y))
    (spectrum,) = spectra_of(
        text.replace(".", ",") if has_decimal_commas and separator != "," else text
    )
    assert (list(spectrum.x), list(spectrum.y)) == (x, y)


def test_a_long_block_rounds_exactly_as_float_does():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=4000) * 10.0 ** rng.integers(-80, 8, 4000)
    texts = [format(n, form) for n in numbers.tolist() for form in ("", ".18e", ".6e", ".9f")]
    data = table("{},{}", (texts[::2], texts[1::2])).encode()
    assert first_block(data, b",").values.ravel().tolist() == list(map(float, texts))


def test_a_workbook_gives_the_spectra_of_every_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"nm": X, "Abs": A}).to_excel(book, sheet_name="before", index=False)
        pd.DataFrame([A, B], index=["a", "b"], columns=X).to_excel(book, sheet_name="after")
    found = [(s.metadata["title"], list(s.x), list(s.y)) for s in read(tmp_path / "book.xlsx")]
    assert found == [("before", X, A), ("after, a", X, A), ("after, b", X, B)]


def test_published_films_are_read_as_numpy_reads_them(shared):
    paths = sorted((shared / "data" / "pbttt").glob("*/*.csv"))[::8]
    assert paths
    for path, (spectrum,) in zip(paths, reading.read_many(paths), strict=True):
        x, y = np.loadtxt(path, delimiter=",").T
        np.testing.assert_array_equal([spectrum.x, spectrum.y], [x, y])
