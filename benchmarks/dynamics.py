"""Tuned dynamics against a stock OpenMM set-up, from the same annealed box, on one thread.

    insplearn simulate laptop --boxes 1 --until boxes --out run
    python benchmarks/dynamics.py run [--ps 40]

Both run at 300 K and 1 atm, in turns, and are timed as CPU time. The stock set-up is the one in
OpenMM's manual: 2 fs, rigid bonds to hydrogen, PME at 1 nm. The first quarter is not averaged.
"""

import argparse
import json
import os
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np

from insplearn_sim.boxes.annealing import box_terms, chains_of, state_of
from insplearn_sim.boxes.dynamics import Engine
from insplearn_sim.boxes.protocol import STOCK, Stage
from insplearn_sim.config import Config
from insplearn_sim.dimers.structure import ring_packing
from insplearn_sim.pipeline import CONFIGURATION, simulate

TURNS, SAMPLES = 4, 20


def cpu_seconds() -> float:
    """Of this process and its finished children."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a folder from insplearn simulate")
    parser.add_argument("--ps", type=float, default=40)
    options = parser.parse_args()
    config = Config(**json.loads((options.run / CONFIGURATION).read_text())["configuration"])
    box = simulate(config, options.run, until="boxes").boxes[0]
    record = box.load()
    terms = box_terms(box.parameters, chains_of(record))
    stage = Stage(name="production", ensemble="npt", ps=options.ps)
    engines = {"stock": Engine(terms, STOCK, "CPU"), "tuned": Engine(terms, config.dynamics, "CPU")}
    if shutil.which("gmx"):
        engines["gromacs"] = Engine(terms, config.dynamics, "GROMACS")
    samples, seconds = defaultdict(list), defaultdict(float)
    for turn in range(TURNS):
        for name, engine in engines.items():
            # Velocities are drawn afresh, since the two have different masses.
            state = samples[name][-1].state if turn else state_of(record | {"velocities": None})
            start = cpu_seconds()
            ps_each = options.ps / TURNS / SAMPLES
            samples[name] += engine.run(state, stage, [300] * SAMPLES, ps_each, seed=turn + 1)
            seconds[name] += cpu_seconds() - start
            print(f"{name}, turn {turn + 1}: {seconds[name]:.0f} s so far", flush=True)
    print(f"\n{len(record['positions_a']):,} atoms, {options.ps:g} ps each")
    print("set-up  ns/day  density (g/cm³) ± block error  stacking peak (Å)  mean height (Å)")
    for name, kept in ((name, taken[SAMPLES:]) for name, taken in samples.items()):
        blocks = np.reshape([sample.density_g_cm3 for sample in kept], (6, -1)).mean(axis=1)
        frames = [(sample.state.positions_a, sample.state.edge_a) for sample in kept]
        packing = ring_packing(box.molecules, frames)
        print(
            f"{name:7} {86.4 * options.ps / seconds[name]:6.1f}  {blocks.mean():15.4f} ± "
            f"{blocks.std(ddof=1) / np.sqrt(len(blocks)):<11.4f}  "
            f"{packing.stacking_peak_a:17.2f}  {packing.heights_a.mean():15.2f}"
        )
    for name in list(engines)[1:]:
        print(f"{name} is {seconds['stock'] / seconds[name]:.2f} times as fast as stock")


if __name__ == "__main__":
    main()
