"""CPU time of every preprocessing step and peak featurizer, on synthetic Raman spectra."""

import time

import numpy as np
import pandas as pd

from insplearn import Spectrum
from insplearn.registry import installed

POINTS = 3400
SETTINGS = {"crop": {"low": 300, "high": 3000}, "band-normalise": {"low": 950, "high": 1050}}


def synthetic(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = np.arange(float(POINTS))
    x.flags.writeable = False
    bands = 1 / (1 + ((x - np.array([[620], [1000], [1450], [1600], [2900]])) / 8) ** 2)
    counts = rng.poisson(rng.uniform(500, 5000, (count, 5)) @ bands + 3000 * np.exp(-x / 2000))
    return pd.DataFrame({"raman": [Spectrum(x, y, "raman-shift") for y in counts]})


def main() -> None:
    tables = [synthetic(count) for count in (5, 300, 3000)]
    print(f"ms a spectrum of {POINTS} points, for 300 and 3000 spectra")
    for entry in installed().entries:
        if entry.plugin in ("preprocessing", "uvvis", "raman", "ftir") and entry.kind != "reader":
            times = []
            for table in tables:
                part = entry.component.load()(**SETTINGS.get(entry.component.name, {}))
                start = time.process_time()
                part.fit_transform(table)
                times.append(1000 * (time.process_time() - start) / len(table))
            print(f"{entry.component.name:<16}{times[1]:6.2f}{times[2]:6.2f}")


if __name__ == "__main__":
    main()
