"""Reading speed against the libraries that users would otherwise call, as CPU time in one run.

    python benchmarks/reading.py [--files 10000] [--instrument-files ../shared/instrument-files]

Peers that are not installed are skipped: pip install jcamp spc-io specio-py310
"""

import argparse
import contextlib
import io
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from insplearn.reading import read, read_many

POINTS = 1000
BATCH = 250


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def folder_of_files(folder: Path, count: int, header: str, digits: str) -> None:
    rng = np.random.default_rng(0)
    x = np.round(300 + 0.74 * np.arange(POINTS), 2)
    rows = (zip(x, rng.random(POINTS).tolist(), strict=True) for _ in range(50))
    texts = [header + "".join(f"{a},{b:{digits}}\n" for a, b in pairs) for pairs in rows]
    paths = [folder / f"{number}.csv" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_text(texts[number % len(texts)])
    with_pandas = partial(pd.read_csv, header=0 if header else None)
    ours = theirs = 0.0
    for start in range(0, count, BATCH):  # In turns, so that both meet the same load.
        batch = paths[start : start + BATCH]
        for path in batch:  # Whoever came first would pay for the disk.
            path.read_bytes()
        ours += cpu_seconds(partial(read_many, batch))
        theirs += cpu_seconds(partial(list, map(with_pandas, batch)))
    form = f"{'headed' if header else 'bare'}, {digits or 'every digit'}"
    print(f"{count} files ({form}): {ours:.2f} s, pandas {theirs:.2f} s, {theirs / ours:.2f}×")


def with_wdf(path: Path) -> Any:
    with import_module("wdf").Wdf(str(path)) as file:
        return np.array(file.xlist()), np.array(list(file))


def with_olefile(path: Path) -> Any:
    with import_module("olefile").OleFileIO(str(path)) as file:
        names = [name for name in file.listdir() if name[-1].endswith(" Data.1")]
        return [np.frombuffer(file.openstream(name).read()) for name in names]


def with_spc_io(path: Path) -> Any:
    with path.open("rb") as stream:
        return [(s.xarray, s.yarray) for s in import_module("spc_io").SPC.from_bytes_io(stream)]


def with_groupby(path: Path) -> Any:
    return [rows.to_numpy() for _, rows in pd.read_csv(path, sep="\t", header=None).groupby(0)]


def calling(module: str, function: str) -> tuple[str, Callable[[Path], Any]]:
    return module, lambda path: getattr(import_module(module), function)(str(path))


def told(**layout: Any) -> tuple[str, Callable[[Path], Any]]:
    """pandas, told the layout that our reader has to find."""
    return "pandas", partial(pd.read_csv, **{"header": None, "encoding": "latin-1"} | layout)


PEERS = {
    "uvvis/filters.csv": told(skiprows=2, nrows=302),
    "uvvis/uv.txt": told(sep="\t", skiprows=2, nrows=551),
    "uvvis/sa281-02-280K.txt": told(sep="\t", skiprows=2, decimal=","),
    "uvvis/UV-2600_labeled_DNA.spc": ("olefile", with_olefile),
    "uvvis/KTF-D.Probe.Raw.asc": told(sep="\t", skiprows=90),
    "uvvis/Acrylic.Sample.csv": told(skiprows=2),
    "uvvis/OOusb4000.txt": told(sep="\t", skiprows=17, nrows=3648),
    "uvvis/J_MUR_MARS_17_0001.ttt": told(sep=";", skiprows=7, decimal=","),
    "uvvis/HOLMIUM.SPC": ("spc-io", with_spc_io),
    "ftir/isopropanol_ASDF.jdx": calling("jcamp", "readfile"),
    "ftir/PE1800.DX": calling("jcamp", "readfile"),
    "ftir/example_compound_file.jdx": calling("jcamp", "readfile"),
    "ftir/BF_lo_01_soil_cal.1": calling("brukeropus", "read_opus"),
    "ftir/sample1.spa": calling("spectrochempy_omnic", "OMNICReader"),
    "ftir/spectra.sp": calling("specio_py310", "specread"),
    "ftir/peach_juice.dpt": told(sep="\t", nrows=1816),
    "ftir/ftir_test.csv": told(skiprows=19, nrows=12447),
    "ftir/ftir_pva_without_header.csv": told(),
    "raman/nCal_Qontor785_z005H12_100_1x3s.wdf": ("renishaw-wdf", with_wdf),
    "raman/6x6.wdf": ("renishaw-wdf", with_wdf),
    "raman/laser.txt": ("pandas", with_groupby),
    "raman/labspec_raman_example.txt": told(sep="\t", comment="#"),
    "raman/ts.txt": told(sep="\t"),
    "raman/Witec-Map_full.txt": told(sep="\t", skiprows=2),
    "raman/PST10_iR532_Probe_100_3000msx7.txt": told(
        sep=";", skiprows=89, decimal=",", skipinitialspace=True
    ),
    "raman/Anatase__R060277__Broad_Scan____0__unoriented__Raman_Data_RAW__21346.txt": told(
        comment="#"
    ),
}


def compare(path: Path, peer: str, with_peer: Callable[[Path], Any]) -> None:
    works = [partial(read, path), partial(with_peer, path)]
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            rounds = [[cpu_seconds(work, 5) for work in works] for _ in range(9)]
    except ImportError as error:
        print(f"{path.name[:28]:<29} skipped: {error}")
        return
    ours, theirs = 1000 * np.median(rounds, axis=0)
    reader = read(path)[0].metadata["reader"]
    print(
        f"{path.name[:28]:<29}{reader:<16}{ours:7.2f} ms  "
        f"{peer:<20}{theirs:7.2f} ms {theirs / ours:6.2f}×"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--instrument-files", type=Path, default=Path("../shared/instrument-files"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for header, digits in (("", ""), ("", ".5f"), ("Wavelength (nm),Absorbance\n", ".5f")):
            if arguments.files:
                folder_of_files(Path(scratch), arguments.files, header, digits)
        book = Path(scratch) / "book.xlsx"
        columns = {"nm": np.arange(300, 800)} | {
            f"film {n}": np.sin(np.arange(500) + n) for n in range(4)
        }
        pd.DataFrame(columns).to_excel(book, index=False)
        compare(book, "pandas", pd.read_excel)
    for name, peer in PEERS.items():
        if (arguments.instrument_files / name).exists():
            compare(arguments.instrument_files / name, *peer)


if __name__ == "__main__":
    main()
