"""`auto` against tuned PLS on ten public sets and on pBTTT: error, coverage and time.

Times are CPU seconds on one thread. The rival is scikit-learn's `GridSearchCV` over five
preprocessings and 1 to 20 components, on the same outer folds; `--no-rival` skips it.
"""

import argparse
import os
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from outside_data import REPEATS, pbttt, public_manifest, public_set
from scipy.signal import savgol_filter
from scipy.stats import gmean, zscore
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

import insplearn
from insplearn import Dataset
from insplearn.data import splits
from insplearn.model.domain import DomainCheck

NONLINEAR = ["uvvis_vanadium", "nir_tecator"]


def preprocess(X: np.ndarray, snv: bool = False, order: int = 0) -> np.ndarray:
    X = zscore(X, axis=1) if snv else X
    return savgol_filter(X, 15, 2, deriv=order) if order else X


def grid_search_seconds(data: Dataset) -> float:
    X = np.array([spectrum.y for spectrum in data["spectrum"]])
    y, groups = data["target"].to_numpy(), data.group_codes()
    choices = [{}, {"snv": True}, {"order": 1}, {"order": 2}, {"snv": True, "order": 1}]
    grid = {"functiontransformer__kw_args": choices, "plsregression__n_components": range(1, 21)}
    pipeline = make_pipeline(FunctionTransformer(preprocess), PLSRegression(scale=False))
    start = time.process_time()
    for train, test in splits(data["fold"].to_numpy()):
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(5), scoring="neg_mean_squared_error")
        search.fit(X[train], y[train], groups=groups[train]).predict(X[test])
    return time.process_time() - start


def share_in_domain(data: Dataset, folds: str) -> float:
    reasons = [
        row
        for train, test in splits(data[folds].to_numpy())
        for row in DomainCheck().fit(data.iloc[train]).reasons(data.iloc[test])
    ]
    return float(np.mean([not row for row in reasons]))


def measure(name: str, with_rival: bool) -> dict[str, object]:
    data, about = public_set(name), public_manifest().loc[name]
    start = time.process_time()
    found = insplearn.fit(data, folds="fold", extras=False).targets["target"]
    row = {
        "set": name,
        "rmse": found.scores.rmse,
        "over PLS": found.scores.rmse / about.rmse_pls_tuned,
        "over mean": found.scores.rmse / about.rmse_mean_predictor,
        "usable": found.has_skill,
        "coverage": found.coverage,
        "seconds": time.process_time() - start,
        "in domain": share_in_domain(data, "fold"),
    }
    if with_rival:
        start = time.process_time()
        with TemporaryDirectory() as folder:
            insplearn.fit(data, folds="fold").save(folder)
        row["with extras and report"] = time.process_time() - start
        row["GridSearchCV"] = grid_search_seconds(data)
    print(f"Measured {name}.", file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-rival", action="store_true")
    with_rival = not parser.parse_args().no_rival
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    films = pbttt()
    repeats = [
        insplearn.fit(films, folds=name, extras=False).targets["conductivity"] for name in REPEATS
    ]
    table = pd.DataFrame(measure(name, with_rival) for name in public_manifest().index).set_index(
        "set"
    )
    print(table.round(3).to_string(), end="\n\n")
    ratios = table["over PLS"]
    summary = [
        ("pBTTT, 5x4 folds: RMSE", np.mean([each.scores.rmse for each in repeats]), "7.0 or less"),
        ("pBTTT: coverage", np.mean([each.coverage for each in repeats]), ""),
        ("pBTTT: share in domain", share_in_domain(films, REPEATS[0]), "0.90 or more"),
        ("RMSE over tuned PLS: geometric mean", gmean(ratios), "0.62 or less"),
        ("RMSE over tuned PLS: median", ratios.median(), "0.92 or less"),
        ("RMSE over tuned PLS: worst", ratios.max(), "1.05 or less"),
        ("Without vanadium and tecator", gmean(ratios.drop(NONLINEAR)), "0.92 or less"),
        ("Coverage of 90% intervals", table["coverage"].mean(), "0.87 to 0.94"),
        ("Share of held-out samples in domain", table["in domain"].mean(), "0.90 or more"),
    ]
    for column in ("seconds", "with extras and report") if with_rival else ():
        speed_up = (table["GridSearchCV"] / table[column]).median()
        summary.append((f"Median speed-up over GridSearchCV ({column})", speed_up, "2 or more"))
    print(pd.DataFrame(summary, columns=["figure", "auto", "aim"]).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
