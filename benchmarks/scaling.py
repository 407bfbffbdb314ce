"""CPU time and peak memory of a default `fit`, report included, on synthetic spectra."""

import resource
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np

import insplearn
from insplearn import Dataset, Spectrum


def measure(n_spectra: int) -> None:
    rng = np.random.default_rng(0)
    nm = np.linspace(300, 1100, 2000)
    heights = rng.uniform(0.2, 1, (n_spectra, 12))
    bands = np.exp(-(((nm - rng.uniform(350, 1050, (12, 1))) / rng.uniform(15, 60, (12, 1))) ** 2))
    spectra = [Spectrum(nm, row @ bands + rng.normal(0, 0.01, len(nm)), "nm") for row in heights]
    y = heights[:, 0] / heights[:, 1] + np.sin(5 * heights[:, 2]) + rng.normal(0, 0.05, n_spectra)
    data = Dataset({"spectrum": spectra, "y": y}, index=[f"s{i}" for i in range(n_spectra)])
    start = time.process_time()
    with TemporaryDirectory() as folder:
        result = insplearn.fit(data, "y")
        result.save(folder)
    seconds = time.process_time() - start
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{n_spectra} spectra of 2,000 points: {seconds:.0f} s, "
        f"{peak_mb:.0f} MB, RMSE {result.scores.rmse:.3f}"
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(int(sys.argv[1]))
    else:
        for size in ("500", "5000"):  # A process each, so that each has its own peak.
            subprocess.run([sys.executable, __file__, size], check=True)
