"""CPU time to load a sample sheet and its two-column files, beside a pandas.read_csv loop.

Run: python benchmarks/sheet_loading.py [NUMBER_OF_FILES ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from insplearn import load
from insplearn.checking import check

POINTS = 650


def write_lab(folder: Path, count: int) -> list[Path]:
    random = np.random.default_rng(0)
    texts = [
        "".join(f"{300 + i:.2f},{y:.6f}\n" for i, y in enumerate(random.random(POINTS)))
        for _ in range(20)
    ]
    paths = [folder / f"film{i // 2}_{('pre', 'post')[i % 2]}.csv" for i in range(count)]
    for i, path in enumerate(paths):
        path.write_text(texts[i % len(texts)], encoding="utf-8")
    sheet = pd.DataFrame(random.random((count // 2, 5)), columns=list("abcde"))
    sheet.insert(0, "sample", [f"film{i}" for i in range(count // 2)])
    sheet.to_csv(folder / "sheet.csv", index=False)
    return paths


def main(counts: list[int]) -> None:
    print("files  load (s)  read_csv loop (s)  ratio  check (s)")
    for round_number, count in enumerate([max(counts), *counts]):
        with tempfile.TemporaryDirectory() as name:
            paths = write_lab(Path(name), count)
            start = time.process_time()
            data = load(Path(name) / "sheet.csv", x_unit="nm")
            loaded = time.process_time()
            for path in paths:
                pd.read_csv(path, header=None)
            looped = time.process_time()
            check(data)
            checked = time.process_time()
        ours, peer = loaded - start, looped - loaded
        if round_number:  # The first round pays for imports and compiled code.
            print(f"{count:5} {ours:9.2f} {peer:18.2f} {peer / ours:6.2f} {checked - looped:10.2f}")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1000, 10_000])
