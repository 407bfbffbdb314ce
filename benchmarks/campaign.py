"""Regret and CPU time of `suggest`, random picking and BayBE's default, on analytic landscapes.

    python benchmarks/campaign.py --baybe VENV/bin/python --cache baybe.jsonl

BayBE needs an environment of its own, and its campaigns are kept in the cache, so a run resumes.
Every method gets the same random start, and the same noise on its n-th film. Regret is the best
true value in the space less the best true value among the films made, as a share of the range.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

START, BATCH, ROUNDS = 8, 4, 5
NOISE = 0.05


def bump(x, centre, width):
    return np.exp(-np.sum(((np.atleast_2d(x.T).T - centre) / width) ** 2, axis=1) / 2)


def one_peak(f):
    return bump(f[["A", "B", "C", "T"]].to_numpy(), [20, 60, 20, 180], [35, 35, 35, 55])


def two_peaks(f):
    x = f[["A", "B", "C", "T"]].to_numpy()
    narrow = bump(x, [70, 10, 20, 210], [25, 25, 25, 45])
    return narrow + 0.7 * bump(x, [10, 30, 60, 90], [35, 35, 35, 60])


def hartmann(f):
    """Hartmann's three-dimensional function, of two parts' shares and the temperature."""
    x = np.column_stack([f["A"] / 100, f["B"] / 100, (f["T"] - 30) / 240])
    a = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    p = np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    return np.exp(-np.sum(a * (x[:, None] - p / 1e4) ** 2, axis=2)) @ [1, 1.2, 3, 3.2]


def blend(f):
    """A Scheffé polynomial in four parts. The dopant decides which part helps."""
    a, b, c, d = (f[name].to_numpy() / 100 for name in "ABCD")
    dopant = f["dopant"].to_numpy()
    extra = np.select([dopant == "p", dopant == "q"], [0.5 * a, 0.2 + 0.7 * c], 0.3)
    return 0.5 * a + 0.3 * b + 0.2 * c + 3 * b * c + 1.5 * a * d - 2 * a * b + extra


@dataclass
class Landscape:
    function: object
    parts: str
    others: dict

    @cached_property
    def space(self):
        conditions = {name: {"min": 0, "max": 100, "step": 10} for name in self.parts}
        conditions |= {name: {"values": values} for name, values in self.others.items()}
        return {"conditions": conditions, "mixtures": [{"parts": [*self.parts], "total": 100}]}

    @cached_property
    def grid(self):
        mixtures = [m for m in product(range(0, 101, 10), repeat=len(self.parts)) if sum(m) == 100]
        rows = [(*m, *rest) for m in mixtures for rest in product(*self.others.values())]
        return pd.DataFrame(rows, columns=[*self.parts, *self.others])

    def truth(self, films):
        everywhere = self.function(self.grid)
        return (self.function(films) - everywhere.min()) / np.ptp(everywhere)


TEMPERATURES = {"T": list(range(30, 271, 30))}
LANDSCAPES = {
    "one peak": Landscape(one_peak, "ABC", TEMPERATURES),
    "two peaks": Landscape(two_peaks, "ABC", TEMPERATURES),
    "Hartmann": Landscape(hartmann, "ABC", {"T": list(range(30, 271, 20))}),
    "blend": Landscape(blend, "ABCD", {"dopant": ["p", "q", "r"]}),
}
LARGE = Landscape(one_peak, "ABC", {"T": list(range(30, 271, 10))})
WIDE = {
    "conditions": {name: {"min": 0, "max": 100} for name in "ABCDEFGHIJ"},
    "mixtures": [{"parts": [*"ABCDE"], "total": 100}],
}


def at_random(landscape, seed):
    def ask(done, size):
        tried = landscape.grid.reset_index().merge(done)["index"]
        return landscape.grid.drop(tried).sample(size, random_state=1000 * seed + len(done))

    return ask


def with_insplearn(landscape, seed, **options):
    from insplearn_plugins.campaign import Space, suggest

    space = Space.load(landscape.space)
    return lambda done, size: suggest(done, space, "y", size, seed=seed, **options).table


def with_baybe(landscape, seed):
    from baybe import Campaign
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from baybe.utils.random import set_random_seed

    set_random_seed(seed)
    parameters = [
        (CategoricalParameter if name == "dopant" else NumericalDiscreteParameter)(
            name, column.unique().tolist()
        )
        for name, column in landscape.grid.items()
    ]
    space = SearchSpace.from_dataframe(landscape.grid, parameters)
    campaign = Campaign(space, NumericalTarget("y").to_objective())

    def ask(done, size):
        campaign.add_measurements(done.iloc[len(campaign.measurements) :])
        return campaign.recommend(size)

    return ask


def run(landscape, method, seed, start=START, batch=BATCH, rounds=ROUNDS, **options):
    """The final regret, and the CPU seconds of one batch, without imports and set-up."""
    noise = np.random.default_rng(seed).normal(0, NOISE, start + batch * rounds)
    films = landscape.grid.sample(start, random_state=seed)
    ask, seconds, covered = method(landscape, seed, **options), 0.0, []
    for _ in range(rounds):
        done = films.assign(y=landscape.truth(films) + noise[: len(films)]).reset_index(drop=True)
        began = time.process_time()
        new = ask(done, batch)
        seconds += time.process_time() - began
        if "lower" in new:
            measured = landscape.truth(new) + noise[len(films) :][:batch]
            covered += list((new["lower"] < measured) & (measured < new["upper"]))
        films = pd.concat([films, new[films.columns]])
    found = {"regret": float(1 - landscape.truth(films).max()), "seconds": seconds / rounds}
    return found | ({"coverage": np.mean(covered)} if covered else {})


def cached(path):
    records = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return {(record["landscape"], record["seed"]): record for record in records}


def fill_cache(path, seeds):
    warnings.simplefilter("ignore")
    run(LANDSCAPES["one peak"], with_baybe, 0, rounds=1)  # BayBE imports PyTorch on first use.
    for seed, name in product(seeds, LANDSCAPES):
        if (name, seed) not in cached(path):
            record = {"landscape": name, "seed": seed} | run(LANDSCAPES[name], with_baybe, seed)
            with path.open("a") as stream:
                print(json.dumps(record), file=stream)


def time_batches(method):
    warnings.simplefilter("ignore")
    run(LANDSCAPES["one peak"], method, 0, rounds=1)
    small = run(LANDSCAPES["one peak"], method, 0, rounds=2)["seconds"]
    return [small, run(LARGE, method, 0, start=32, batch=32, rounds=1)["seconds"]]


def ten_conditions():
    """Regret, time and peak memory in a space that is far too large to list."""
    from insplearn_plugins.campaign import design, suggest

    def truth(films):
        return bump(films[[*"ABCDEFGHIJ"]].to_numpy(), [40, 30, 20, 10, 0, 20, 40, 60, 80, 50], 45)

    def noisy(films):
        return films.assign(y=truth(films) + np.random.default_rng(0).normal(0, NOISE, len(films)))

    regrets = []
    for seed in range(5):
        films = design(WIDE, 32, seed=seed)
        for _ in range(4):
            films = pd.concat([films, suggest(noisy(films), WIDE, "y", 8, seed=seed).table])
        regrets.append([1 - truth(each).max() for each in (films, design(WIDE, 64, seed=seed))])
    print("Ten conditions: regret {:.3f}, hypercube {:.3f}".format(*np.mean(regrets, axis=0)))
    for size in (100, 1000):
        done, began = noisy(design(WIDE, size)), time.process_time()
        suggest(done, WIDE, "y", 32)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"32 after {size} rows: {time.process_time() - began:.2f} s, {peak_mb:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baybe", help="the Python of an environment with BayBE")
    parser.add_argument("--cache", type=Path, default=Path("baybe.jsonl"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--as-baybe", choices=["regret", "speed"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    if arguments.as_baybe == "regret":
        return fill_cache(arguments.cache, seeds)
    if arguments.as_baybe == "speed":
        return print(json.dumps(time_batches(with_baybe)))

    peer = [arguments.baybe, *sys.argv, "--as-baybe"]
    if arguments.baybe and not set(product(LANDSCAPES, seeds)) <= set(cached(arguments.cache)):
        subprocess.run([*peer, "regret"], check=True)
    records = [{"method": "BayBE"} | r for r in cached(arguments.cache).values()]
    for name, seed in product(LANDSCAPES, seeds):
        for label, method, options in [
            ("random", at_random, {}),
            ("ucb", with_insplearn, {"acquisition": "ucb"}),
            ("ei", with_insplearn, {"acquisition": "ei"}),
        ]:
            found = run(LANDSCAPES[name], method, seed, **options)
            records.append({"landscape": name, "seed": seed, "method": label} | found)
    table = pd.DataFrame(records).query("seed in @seeds")
    table = pd.concat([table, table.assign(landscape="all")])
    summary = table.groupby(["landscape", "method"], sort=False).agg(
        runs=("seed", "size"),
        regret=("regret", "mean"),
        standard_error=("regret", "sem"),
        seconds_a_batch=("seconds", "mean"),
        coverage=("coverage", "mean"),
    )
    print(summary.sort_index().round(4).to_string())
    ten_conditions()
    if arguments.baybe:
        output = subprocess.run([*peer, "speed"], check=True, capture_output=True).stdout
        cases = [f"4 of {len(LANDSCAPES['one peak'].grid)}", f"32 of {len(LARGE.grid)}"]
        timings = zip(cases, json.loads(output), time_batches(with_insplearn), strict=True)
        for case, theirs, ours in timings:
            print(
                f"{case}: BayBE {theirs:.2f} s, insplearn {ours:.4f} s, {theirs / ours:.0f} times"
            )
    return None


if __name__ == "__main__":
    main()
