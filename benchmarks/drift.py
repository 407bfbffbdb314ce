"""How often `fit` sees through drift, and how often it wrongly denies real skill.

python benchmarks/drift.py [RECIPE] [SEEDS] [SIZES...]
"""

import sys

import numpy as np
import pandas as pd

import insplearn
from insplearn import Dataset, Spectrum
from insplearn.data import Array

X_NM = np.linspace(400, 800, 41)
BANDS = np.exp(-(((X_NM - np.array([[480], [600], [720]])) / 40) ** 2))
UNRELATED = ["walk", "noisy walk", "trend", "wave", "steps"]
REAL = [
    "weak",
    "sorted",
    "dilution",
    "replicates",
    "design",
    "walk seen",
    "wave seen",
    "skill and drift",
]


def drifting(kind: str, size: int, rng: np.random.Generator) -> Array:
    time, noise = np.linspace(0, 1, size), rng.normal(size=size)
    series = {
        "walk": noise.cumsum(),
        "noisy walk": rng.normal(size=size).cumsum() + noise * np.sqrt(size) / 5,
        "trend": time + 0.12 * noise,
        "wave": np.sin(rng.uniform(4, 12) * time + rng.uniform(0, 7)) + 0.2 * noise,
        "steps": rng.normal(size=6)[np.arange(size) * 6 // size] + 0.2 * noise,
    }[kind]
    return (series - series.mean()) / series.std()


def samples(kind: str, size: int, seed: int) -> Dataset:
    """Three bands and a target. For the `REAL` kinds, the first band gives the target."""
    rng = np.random.default_rng(seed)
    heights, noise = rng.normal(size=(3, size)), rng.normal(size=size)
    if kind in UNRELATED:
        y, *drifts = (drifting(kind, size, rng) for _ in range(4))
        heights = np.array(drifts)
    elif kind == "skill and drift":
        heights[1] = drifting("walk", size, rng)
        y = heights[0] + drifting("walk", size, rng) + 0.5 * noise
    elif kind == "weak":
        y = heights[0] + noise
    elif kind == "sorted":
        rows = np.argsort(y := heights[0] + noise)
        y, heights = y[rows], heights[:, rows]
    else:
        y = {
            "dilution": 4 * 0.5 ** (np.arange(size) * 6 // size),
            "replicates": np.repeat(noise, 3)[:size],
            "design": np.array([0, 2, 1, -1.5])[np.arange(size) * 4 // size] + 0.5 * noise,
            "walk seen": drifting("walk", size, rng),
            "wave seen": drifting("wave", size, rng),
        }[kind]
        heights[0] = y + 0.25 * rng.normal(size=size)
    spectra = (1 + 0.1 * heights.T) @ BANDS + rng.normal(0, 0.002, (size, len(X_NM)))
    channel = [Spectrum(X_NM, row, x_unit="nm") for row in spectra]
    return Dataset({"spectrum": channel, "y": 50 + 5 * y}, index=[f"S{i}" for i in range(size)])


def main(recipe: str = "pls", seeds: str = "20", *sizes: str) -> None:
    rows = []
    for size in map(int, sizes or (30, 80, 200)):
        for kind in UNRELATED + REAL:
            for seed in range(int(seeds)):
                data = samples(kind, size, seed)
                result = insplearn.fit(data, "y", recipe=recipe, extras=False, baselines=False)
                found = result.targets["y"]
                rows.append((kind, size, found.has_shuffled_skill, found.has_skill))
    table = pd.DataFrame(rows, columns=["kind", "size", "shuffled", "usable"])
    print(table.groupby(["kind", "size"], sort=False).sum().unstack(sort=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
