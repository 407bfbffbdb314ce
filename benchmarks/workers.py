"""Two workers against one, on real dimers at the fast level, locally and on Dask.

    OMP_NUM_THREADS=1 python benchmarks/workers.py [--units 4|8] [--dask-only]

This is wall time, so it needs two idle cores. Workers are started and warmed before the clock is.
Every run must give the same data set.
"""

import argparse
import os
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from insplearn import load
from insplearn_sim.dimers import read_dimers
from insplearn_sim.jobs import Runner
from insplearn_sim.jobs.workers import local_cluster
from insplearn_sim.quantum.labelling import label_dimers
from insplearn_sim.quantum.settings import QuantumSettings

CASES = {4: ("calibration-dimers.extxyz", 84, (1, 3)), 8: ("check-dimers.extxyz", 24, (0.5, 1.5))}


def run(
    dimers: list[Any], warm_up: list[Any], settings: QuantumSettings, workers: int, *, dask: bool
) -> tuple[float, Any]:
    with (
        TemporaryDirectory() as folder,
        local_cluster(workers) if dask else nullcontext() as cluster,
    ):
        out, address = Path(folder), cluster.scheduler_address if cluster else None
        with Runner(out / "jobs", workers=workers, scheduler=address) as runner:
            label_dimers(warm_up, settings, out, runner)
            start = time.perf_counter()
            label_dimers(dimers, settings, out, runner)
            return time.perf_counter() - start, load(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, choices=(4, 8), default=8)
    parser.add_argument("--dask-only", action="store_true")
    options = parser.parse_args()
    file, count, window_ev = CASES[options.units]
    settings = QuantumSettings(level="fast", window_ev=window_ev, splitting=True)
    known = read_dimers(Path(__file__).with_name(file))
    real = [dimer for dimer in known if options.units == 8 or dimer.info["box"] == "four-unit"]
    dimers = [real[number % len(real)].copy() for number in range(count)]
    for number, dimer in enumerate(dimers):
        dimer.rattle(0.005, seed=number)  # So that no job is another's duplicate.
        dimer.info["name"] = f"dimer-{number}"
    first = None
    for dask in (True,) if options.dask_only else (False, True):
        (one, data), (two, again) = (run(dimers, real[:2], settings, n, dask=dask) for n in (1, 2))
        first = data if first is None else first
        for other in (data, again):
            np.testing.assert_allclose(other["coupling_ev"], first["coupling_ev"], atol=1e-7)
            for a, b in zip(other["absorption"], first["absorption"], strict=True):
                np.testing.assert_allclose(a.y, b.y, atol=1e-3)
        print(
            f"{'Dask' if dask else 'Local':5} {count} dimers: one {one:.1f} s, two {two:.1f} s: "
            f"{one / two:.2f} times, same data set (load average {os.getloadavg()[0]:.1f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
