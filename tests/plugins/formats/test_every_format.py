"""One suite for every reader, on small synthetic files written here from each format's layout."""

import io
import struct
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from openpyxl import Workbook

from insplearn import InputError, read
from insplearn.reading import dispatch as reading
from insplearn.registry.discovery import installed

POINTS = 48
X = 400.0 + 2 * np.arange(POINTS)
Y = np.round(64 * (1.5 + np.sin(np.arange(POINTS) / 3))) / 64  # Exact in every encoding.
BILLION = 1_000_000_000


def lines(template, columns=(X, Y)):
    return "".join(template.format(*row) + "\r\n" for row in zip(*columns, strict=True))


def text(*parts):
    return "".join(parts).encode("cp1252")


def commas(template):
    return lines(template).replace(".", ",")


def jcamp(points=POINTS):
    header = "##TITLE= t\n##DATA TYPE= RAMAN SPECTRUM\n##XUNITS= 1/CM\n##YUNITS= COUNTS\n"
    axis = f"##FIRSTX= 400\n##LASTX= {X[-1]}\n##NPOINTS= {points}\n##YFACTOR= 0.015625\n"
    return text(
        header, axis, "##XYDATA= (X++(Y..Y))\n", lines("{} {:.0f}", (X, Y * 64)), "##END=\n"
    )


def jasco(points=POINTS):
    header = "TITLE\tt\nDATA TYPE\t\nXUNITS\tNANOMETERS\nYUNITS\tREFLECTANCE [%]\n"
    return text(
        header, f"NPOINTS\t{points}\nXYDATA\n", lines("{}\t{}"), "\n[Comments]\nSlit\t2 nm\n"
    )


def perkinelmer_asc(points=POINTS):
    header = "PE IR  SUBTECH  SPECTRUM  ASCII  PEDS  1.60\n-1\n1 2\n#HDR\n-1\n"
    graph = f"#GR\nCM-1\nA\n1.0\n0.0\n400.0\n2.0\n{points}\n8\n2.5\n0.5\n#DATA\n"
    return text(header, graph, lines("{:.6f}\t{:.6f}"))


def galactic(points=POINTS, order="<", flags=0, exponent=3, copies=1):
    version = 0x4B if order == "<" else 0x4C
    count = 0 if flags & 0x40 else points
    header = struct.pack(
        f"{order}BBBbIddIBB", flags, version, 0, exponent, count, *X[[0, -1]], copies, 3, 2
    )
    axis = X.astype(f"{order}f4").tobytes()
    bits = 16 if flags & 1 else 32
    values = (
        Y.astype(f"{order}f4")
        if exponent == -128
        else (Y * 2.0 ** (bits - exponent)).astype(f"{order}i{bits // 8}")
    )
    part = (
        struct.pack(f"{order}xb14xI12x", exponent, points)
        + axis * bool(flags & 0x40)
        + values.tobytes()
    )
    return header.ljust(512, b"\0") + axis * (flags & 0xC0 == 0x80) + part * copies


def old_galactic(points=POINTS):
    header = struct.pack("<BBhfffBB", 0, 0x4D, 3, points, *X[[0, -1]], 1, 2).ljust(256, b"\0")
    words = (Y * 2**29).astype("<i4").view("<u2").reshape(-1, 2)
    return header + words[:, ::-1].tobytes()


def omnic(points=POINTS, copies=1, y_code=16):
    start = struct.pack("<30s264sH8x", b"Spectral Data File\r\n", b"t" * (copies == 1), 2 * copies)
    at = len(start) + 32 * copies
    directory = struct.pack("<BxII6xBxII6x", 2, at, 24, 3, at + 24, 4 * POINTS) * copies
    header = struct.pack("<4Iff", 3, points, 1, y_code, *X[[-1, 0]])
    return start + directory + header + Y[::-1].astype("<f4").tobytes()


def perkinelmer_sp(points=POINTS):
    members = {
        35698: struct.pack("<dd", *X[[0, -1]]),
        35701: struct.pack("<i", points),
        35703: b"\4\0cm-1",
        35704: b"\2\0%T",
        35708: struct.pack("<i", 8 * POINTS) + Y.tobytes(),
    }
    body = b"".join(struct.pack("<Hi2x", key, len(v) + 2) + v for key, v in members.items())
    return b"PEPE2D constant interval".ljust(44, b"\0") + struct.pack("<Hi", 120, len(body)) + body


def opus(points=POINTS, copies=0):
    def status(y):
        numbers = {"FXV": X[0], "LXV": X[-1], "CSF": 1, "MNY": y.min(), "MXY": y.max()}
        doubles = [struct.pack("<4shhd", key.encode(), 1, 4, v) for key, v in numbers.items()]
        rest = struct.pack("<4shhi4shh4s8s", b"NPT", 0, 2, points, b"DXU", 3, 2, b"WN", b"END")
        return b"".join(doubles) + rest

    blocks = []
    if copies:
        spectrum = Y.astype("<f4").tobytes() + bytes(160)
        series = struct.pack("<6i", 0, copies, 24, 4 * POINTS, 160, 0) + spectrum * copies
        blocks = [(0x10141F, status(Y)), (0x10140F, series)]
    else:  # A single channel, a superseded transmittance, and the final one.
        for kind, y in [(0x407, Y * 9), (0x4000140F, Y / 2), (0x140F, Y)]:
            blocks += [(kind | 0x10, status(y)), (kind, y.astype("<f4").tobytes())]
    offsets = 24 + 12 * len(blocks) + np.cumsum([0, *(len(block) for _, block in blocks)])
    directory = [
        struct.pack("<3i", k, len(b) // 4, at) for (k, b), at in zip(blocks, offsets, strict=False)
    ]
    header = b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, len(blocks), len(blocks))
    return b"".join([header, *directory, *(block for _, block in blocks)])


def renishaw_wdf(points=POINTS):
    """A map that was interrupted after two of three spectra."""
    header = bytearray(struct.pack("<4sIQ", b"WDF1", 1, 512).ljust(512, b"\0"))
    struct.pack_into("<IQQIII", header, 60, points, 3, 2, 1, 1, points)
    struct.pack_into("<f", header, 156, 1e7 / 785)
    blocks = {
        b"DATA": np.array([Y[::-1], Y[::-1], 0 * Y], "<f4").tobytes(),
        b"XLST": struct.pack("<II", 1, 1) + X[::-1].astype("<f4").tobytes(),
    }
    return bytes(header) + b"".join(
        struct.pack("<4sIQ", k, 0, len(v) + 16) + v for k, v in blocks.items()
    )


def shimadzu_spc():
    """An OLE container: its two tables of sectors, a directory, and small streams."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    page = b"\x0fMeasuring Mode:\x0dTransmittance".ljust(64, b"\0")
    tree = [  # Name, type, next sibling, first child, first small sector, size.
        ("Root Entry", 5, free, 1, 5, 1024),
        ("DataSet1", 1, free, 2, 0, 0),
        ("MethodStorage", 1, 4, 3, 0, 0),
        ("PageTexts0", 2, free, free, 12, 64),
        ("DataSpectrumStorage", 1, free, 5, 0, 0),
        ("Data", 1, free, 6, 0, 0),
        ("X Data.1", 2, 7, free, 0, 384),
        ("Y Data.1", 2, free, free, 6, 384),
    ]
    directory = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, *rest
        )
        for name, kind, *rest in tree
    )
    header = struct.pack(
        "<8s16x5H10x9I",
        bytes.fromhex("d0cf11e0a1b11ae1"),
        0x3E,
        3,
        0xFFFE,
        9,
        6,
        1,
        1,
        0,
        4096,
        4,
        1,
        end,
        0,
        0,
    )
    sectors = np.array([0xFFFFFFFD, 2, end, free, end, 6, end], "<u4").tobytes()
    small = np.array([1, 2, 3, 4, 5, end, 7, 8, 9, 10, 11, end, end], "<u4").tobytes()
    tables = [part.ljust(512, b"\xff") for part in (header, sectors, directory, b"", small)]
    return b"".join(tables) + (X.tobytes() + Y.tobytes() + page).ljust(1024, b"\0")


def excel():
    book = Workbook()
    book.active.append(["Notes on the measurement"])
    sheet = book.create_sheet("Data")
    for row in [["Title"], [], ["Energy (eV)", "Absorbance"], *zip(X, Y, strict=True)]:
        sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@dataclass
class Sample:
    reader: str
    content: bytes
    terms: tuple
    count: int = 1
    knows_its_length: bool = True
    with_a_billion_points: bytes | None = None


def counted(reader, write, terms, count=1, **options):
    return Sample(reader, write(**options), terms, count, True, write(BILLION, **options))


def uncounted(reader, content, terms, count=1):
    return Sample(reader, content, terms, count, knows_its_length=False)


SHIFT = ("raman-shift", "intensity", "raman")
UV = ("nm", "absorbance", "uvvis")
SPC = ("nm", "absorbance", None)
SAMPLES = {
    "plain.csv": uncounted("delimited-text", text(lines("{},{:.6f}")), (None, None, None)),
    "table.dpt": uncounted("dpt", text(lines("{}\t{:.6f}")), (None, None, "ftir")),
    "book.xlsx": Sample("excel", excel(), ("eV", "absorbance", None)),
    "raman.jdx": counted("jcamp-dx", jcamp, SHIFT),
    "jasco.txt": counted("jasco", jasco, ("nm", "reflectance-percent", "uvvis")),
    "lambda.asc": counted("perkinelmer-asc", perkinelmer_asc, ("cm-1", "absorbance", "ftir")),
    "lambda.csv": uncounted("perkinelmer-csv", text("nm, A\r\n", lines("{}, {:.6f}")), UV),
    "integers.spc": counted("galactic-spc", galactic, SPC),
    "big-endian.spc": counted("galactic-spc", galactic, SPC, order=">"),
    "short.spc": counted("galactic-spc", galactic, SPC, 3, flags=0x05, copies=3),
    "listed.spc": counted("galactic-spc", galactic, SPC, flags=0x80, exponent=-128),
    "own-axes.spc": counted("galactic-spc", galactic, SPC, 2, flags=0xC4, copies=2),
    "old.spc": counted("galactic-spc", old_galactic, ("cm-1", "absorbance", None)),
    "nicolet.spa": counted("omnic", omnic, ("cm-1", "transmittance-percent", "ftir")),
    "spectrum.sp": counted(
        "perkinelmer-sp", perkinelmer_sp, ("cm-1", "transmittance-percent", "ftir")
    ),
    "bruker.12": counted("opus", opus, ("cm-1", "transmittance", "ftir")),
    "series.0": counted("opus", opus, ("cm-1", "transmittance", "ftir"), 3, copies=3),
    "map.wdf": counted("renishaw-wdf", renishaw_wdf, SHIFT, 2),
    "uvprobe.spc": Sample("shimadzu-spc", shimadzu_spc(), ("nm", "transmittance-percent", "uvvis")),
    "uvprobe.txt": uncounted(
        "shimadzu-text", text('"t"\n"Wavelength nm."\t"Abs."\n', commas("{}\t{:.6f}")), UV
    ),
    "cary.csv": uncounted(
        "cary",
        text(
            "a,,b,,\n",
            "Wavelength (nm),Abs," * 2,
            "\n",
            lines("{0},{1},{0},{1},"),
            "\na,\nStart (nm) 400\n",
        ),
        UV,
        2,
    ),
    "ocean.txt": Sample(
        "ocean-optics",
        text(
            "Data from t\nNumber of Pixels in Spectrum: 48\n>>>>>Begin Spectral Data<<<<<\n",
            lines("{}\t{:.6f}"),
        ),
        ("nm", None, "uvvis"),
    ),
    "field.jaz": uncounted(
        "ocean-optics",
        text(
            "Jaz Data File\n>>>>>Begin Processed Spectral Data<<<<<\nW\tD\tR\tS\tP\n",
            lines("{}\t1\t2\t3\t{:.6f}"),
        ),
        ("nm", None, "uvvis"),
    ),
    "group.spg": counted("omnic", omnic, ("cm-1", "transmittance-percent", "ftir"), 2, copies=2),
    "avasoft.tat": uncounted(
        "avantes",
        text(
            "t\nWave   ;Dark ;Ref ;Sample ;Absorbance\n",
            "[nm]   ;[counts];[counts];[counts];[A.U.]\n",
            commas("{};1;2;3;{:.6f}"),
        ),
        UV,
    ),
    "wire.txt": uncounted(
        "renishaw-text",
        text(
            "#X\t\t#Y\t\t#Wave\t\t#Intensity\n",
            *(lines(f"1.5\t{y}\t{{}}\t{{:.6f}}") for y in range(3)),
        ),
        (None, None, "raman"),
        3,
    ),
    "labspec.txt": uncounted(
        "labspec",
        text(
            "#Acq. time (s)=\t1\n#Range (cm-¹)=\t400...500\n#Laser=\t532nm\n\t\t",
            "\t".join(map(str, X)),
            *(f"\n0\t{y}\t" + "\t".join(f"{value:.6f}" for value in Y) for y in range(3)),
            "\n",
        ),
        SHIFT,
        3,
    ),
    "witec.txt": Sample(
        "witec",
        text(
            "//Exported ASCII-File\n[Header]\nSizeGraph = 48\nXAxisUnit = rel. 1/cm\n\n[Data]\n",
            lines("{:.5E}\t{:.6E}"),
        ),
        SHIFT,
    ),
    "bwram.txt": Sample(
        "bwtek",
        text(
            "File Version;BWRam4\npixel_end;48\n",
            "Pixel;Raman Shift;Dark;Dark Subtracted #1;\n0;  ;1,0;2,0;\n",
            lines("{};{};7.5;{};", (range(1, 49), X, Y)).replace(".", ","),
        ),
        SHIFT,
    ),
    "mineral.txt": uncounted(
        "rruff", text("##NAMES=t\n", lines("{}, {}"), "##END=\n"), (None, None, "raman")
    ),
}

every_sample = pytest.mark.parametrize("name", SAMPLES)
reusing_the_folder = settings(
    max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def written(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def refusal(path):
    with pytest.raises(InputError) as caught:
        read(path)
    message = str(caught.value)
    assert message.startswith(str(path)) and "\n" not in message
    return message


def test_every_built_in_reader_has_a_sample():
    readers = installed().components("reader")
    built_in = {r.name for r in readers if r.target.startswith("insplearn_plugins.")}
    assert built_in == {sample.reader for sample in SAMPLES.values()}


@every_sample
def test_what_was_written_is_read(name, tmp_path):
    sample = SAMPLES[name]
    spectra = read(written(tmp_path, name, sample.content))
    assert len({spectrum.name for spectrum in spectra}) == len(spectra) == sample.count
    for spectrum in spectra:
        assert spectrum.metadata["reader"] == sample.reader
        assert (spectrum.x_unit, spectrum.quantity, spectrum.modality) == sample.terms
        np.testing.assert_array_equal([spectrum.x, spectrum.y], [X, Y])


@every_sample
def test_empty_and_wrong_files_are_refused_in_one_line(name, tmp_path):
    noise = np.random.default_rng(0).bytes(3000)
    for content in (b"", b" \r\n", bytes(3000), noise, b"Dear all,\nthe lab shuts at 5.\n"):
        refusal(written(tmp_path, name, content))


@pytest.mark.parametrize("name", [n for n, s in SAMPLES.items() if s.with_a_billion_points])
def test_a_claim_of_a_billion_points_is_refused(name, tmp_path):
    message = refusal(written(tmp_path, name, SAMPLES[name].with_a_billion_points))
    assert "1000000000" in message.replace(",", "")


@every_sample
@reusing_the_folder
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_cut_file_is_refused_or_gives_only_true_points(name, tmp_path, share):
    sample = SAMPLES[name]
    path = written(tmp_path, name, sample.content[: int(share * len(sample.content))])
    try:
        spectra = read(path)
    except InputError as error:
        assert "\n" not in str(error)
        return
    for spectrum in spectra:
        count = len(spectrum.x)
        assert count == POINTS or not sample.knows_its_length
        count -= count < 10  # So few lines do not show how many digits the last one lacks.
        np.testing.assert_array_equal(spectrum.x[:count], X[:count])
        np.testing.assert_array_equal(spectrum.y[:count], Y[:count])


WRITTEN_HERE = [
    name for name, sample in SAMPLES.items() if sample.reader not in ("excel", "shimadzu-spc")
]
PATCHES = st.binary(max_size=4) | st.sampled_from(
    [
        b"\xff\xff\xff\x7f",
        b"\xfc\xff",
        b"\0\0\0\0",
        b"\n",
        b",",
        b"\t",
        b'"',
        b"1e999",
        b"s99999999",
        b"nan",
    ]
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", WRITTEN_HERE)
@reusing_the_folder
@given(
    edits=st.lists(st.tuples(st.integers(0, 3000), st.booleans(), PATCHES), min_size=1, max_size=4)
)
def test_a_parser_raises_only_input_errors_on_damaged_bytes(name, tmp_path, edits):
    content = bytearray(SAMPLES[name].content)
    for position, inserts, patch in edits:
        at = position % len(content)
        content[at : at + (0 if inserts else len(patch))] = patch
    parse = installed().find("reader", SAMPLES[name].reader).component.load()
    try:
        spectra = parse(written(tmp_path, name, content))
    except InputError:
        return
    assert spectra and all(np.isfinite(spectrum.y).all() for spectrum in spectra)


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [
        ("map.wdf", "wdf", "raman"),
        ("bruker.12", "brukeropus", "ftir"),
        ("uvprobe.spc", "olefile", "uvvis"),
    ],
)
def test_a_missing_extra_gives_the_install_command(name, package, extra, tmp_path, monkeypatch):
    target = installed().find("reader", SAMPLES[name].reader).component.target.partition(":")[0]
    for module in [m for m in sys.modules if m == target or m.startswith(f"{package}.")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, package, None)
    reading._function_of.cache_clear()
    assert f'pip install "insplearn[{extra}]"' in refusal(
        written(tmp_path, name, SAMPLES[name].content)
    )


def test_files_that_state_their_laser_pass_it_on(tmp_path):
    for name, laser_nm in (("map.wdf", 785), ("labspec.txt", 532)):
        spectrum = read(written(tmp_path, name, SAMPLES[name].content))[0]
        assert spectrum.metadata["laser_nm"] == pytest.approx(laser_nm)


@pytest.mark.parametrize(
    ("content", "quantity"),
    [
        (omnic(y_code=15), "intensity"),
        (omnic(y_code=20), "kubelka-munk"),
        (omnic(y_code=21), "reflectance-percent"),
        (omnic(y_code=26), "other"),
        (galactic()[:29] + b"\3" + galactic()[30:], "kubelka-munk"),
        (galactic()[:29] + b"\1" + galactic()[30:], "other"),
        (perkinelmer_sp().replace(b"%T", b"KM"), "kubelka-munk"),
        (perkinelmer_sp().replace(b"%T", b"D2"), "derivative"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_quantity_that_is_not_absorbance_is_stated(tmp_path, content, quantity):
    (tmp_path / "scan").write_bytes(content)
    assert read(tmp_path / "scan")[0].quantity == quantity
