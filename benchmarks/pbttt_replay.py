"""Replays the pBTTT campaign with `triage`, and measures what skipping measurements costs.

    insplearn fetch pbttt
    python benchmarks/pbttt_replay.py pbttt/spring24_solvtemp_jpm.csv --cache replays.jsonl

A replay treats the 128 films as a pool whose post-anneal spectra are all known. It measures eight
at random, then four at a time, and counts the measurements after those eight up to the first
top-five film. Replays are kept in the cache, so a run resumes; delete it after changing the code.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

import insplearn
from insplearn_plugins.campaign import Space, Spectra, triage
from insplearn_plugins.campaign.goals import Goal
from insplearn_plugins.campaign.history import FrameColumns, read_history
from insplearn_plugins.campaign.response import Response

CONDITIONS = ["CB", "DCB", "TOL", "annealing_temperature"]
TARGET = "conductivity"
START, BATCH, TOP = 8, 4, 5
RULES = {
    "--top 1": {"top": 1},
    "default": {},
    "--top 10": {"top": 10},
    "--top 10 --coverage 0.95": {"top": 10, "coverage": 0.95},
}


def knowing(films, rows):
    hidden = films.copy()
    hidden.loc[films.index.delete(rows), TARGET] = np.nan
    return hidden


def at_random(films, done, order):
    return order[len(done) : len(done) + BATCH]


def by_triage(films, done, order):
    urgent = triage(knowing(films, done), limit=BATCH).table["sample"]
    return films.index.get_indexer(urgent[:BATCH])


def by_conditions(films, done, order):
    """UCB from the Gaussian process of `suggest`, without spectra."""
    limits = {name: {"min": films[name].min(), "max": films[name].max()} for name in CONDITIONS}
    space = Space.load({"conditions": limits})
    history = read_history(FrameColumns(films.iloc[done]), space, TARGET)
    posterior = Response(space, history, Goal(), "auto").posterior(spare=BATCH)
    points, picks = space.encoded(films[CONDITIONS].to_numpy()), []
    for _ in range(BATCH):
        mean, variance = posterior.predict(points)
        bounds = mean + 2 * np.sqrt(variance)
        bounds[done + picks] = -np.inf
        picks.append(bounds.argmax())
        posterior.expect(points[picks[-1]])
    return picks


def replay(films, method, seed):
    best = np.argsort(-films[TARGET].to_numpy())[:TOP]
    order = np.random.default_rng(seed).permutation(len(films))
    done = list(order[:START])
    while not np.isin(done, best).any():
        done += list(method(films, done, order))
    return max(0, int(np.isin(done, best).argmax()) + 1 - START)


def replays(films, count, cache):
    methods = {"random": at_random, "UCB on conditions": by_conditions, "triage": by_triage}
    found = list(map(json.loads, cache.read_text().splitlines())) if cache.exists() else []
    for seed in range(len(found), count):
        found.append({name: replay(films, method, seed) for name, method in methods.items()})
        with cache.open("a") as stream:
            print(json.dumps(found[-1]), file=stream)
    counts = pd.DataFrame(found[:count])
    summary = counts.agg(["size", "mean", "sem"]).T
    return summary.assign(in_whole_batches=(np.ceil(counts / BATCH) * BATCH).mean())


def trade(films, splits):
    """Some films are measured, and triage decides on all the rest at once."""
    y, records = films[TARGET], []
    best = y.nlargest(TOP).index
    for size in (32, 64):
        for seed in range(splits):
            known = knowing(films, np.random.default_rng(seed).permutation(len(films))[:size])
            spectra = Spectra(model=insplearn.fit(known, extras=False, baselines=False).model)
            for rule, options in RULES.items():
                table = triage(known, spectra=spectra, **options).table.set_index("sample")
                skipped = table[table["decision"] == "skip"]
                errors = skipped["predicted"] - y[skipped.index]
                record = {"measured first": size, "rule": rule, "squares": np.sum(errors**2)}
                record |= {"films": len(table), "skipped": len(skipped)}
                record |= {"top five missed": best.isin(skipped.index).sum()}
                records.append(record | {"best missed": best[0] in skipped.index})
    means = pd.DataFrame(records).groupby(["measured first", "rule"], sort=False).mean()
    means.insert(0, "RMSE of skipped", np.sqrt(means.pop("squares") / means["skipped"]))
    means.insert(0, "share skipped", means.pop("skipped") / means.pop("films"))
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("replays.jsonl"))
    parser.add_argument("--replays", type=int, default=300)
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    films = insplearn.load(arguments.sheet, channels=["postanneal"], x_unit="nm", modality="uvvis")
    films = films.with_roles(targets=[TARGET], conditions=CONDITIONS)
    if arguments.splits:
        print(trade(films, arguments.splits).round(2).to_string(), flush=True)
    if arguments.replays:
        print(replays(films, arguments.replays, arguments.cache).round(2).to_string())


if __name__ == "__main__":
    main()
