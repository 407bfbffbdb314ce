"""The forest bin search against the same search on scikit-learn's forest, on pBTTT.

Times are CPU seconds on one thread. scikit-learn's search would take half an hour, so 50
of its evaluations are timed, and its full cost is multiplied out from those.
"""

import os
import resource
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
from outside_data import CONDITIONS, PBTTT_SHEET, pbttt
from sklearn.ensemble import RandomForestRegressor

from insplearn.recipes import build_part
from insplearn.recipes.input_columns import Inputs
from insplearn.search import make_scorer

PAPER_EDGES_EV = [1.3776, 1.8284, 1.9825, 2.0952, 2.7003]
TEN_TIMES_THE_FILMS = """
import resource, insplearn
recipe = insplearn.load_recipe("paper").model_dump()
recipe["steps"][0]["generations"] = 2
films = insplearn.load("synthetic-films", size=1280)
insplearn.fit(films, channels=["postanneal"], recipe=recipe)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def stock_forest(seed: int) -> RandomForestRegressor:
    return RandomForestRegressor(50, min_samples_split=10, random_state=seed)


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    films = pbttt().with_roles(channels=["postanneal"])
    films = films[films["paper_set"] == "train"]
    X, y = Inputs().fit(films).transform(films), films["conductivity"].to_numpy()

    def search(seed: int, **settings: object) -> tuple[float, int, object]:
        part = build_part("featurizer", "ga-auc", {"absolute": True, **settings}, seed)
        start = time.process_time()
        part.fit(X, y)
        return time.process_time() - start, part.evaluations_, part

    def stock_rmse(part: object) -> float:
        table = part.transform(X).join(X[CONDITIONS]).to_numpy()
        return np.mean(
            [make_scorer(stock_forest(s), y, None, s).rmse([table]) for s in range(100, 105)]
        )

    search(0, fitness="forest", generations=1)  # Compile.
    runs = [search(seed, fitness="forest") for seed in range(5)]
    ours = np.mean([seconds / count for seconds, count, _ in runs])
    count = np.mean([count for _, count, _ in runs])
    candidates = [part.transform(X).join(X[CONDITIONS]).to_numpy() for *_, part in runs] * 10
    start = time.process_time()
    make_scorer(stock_forest(0), y, None, 0).rmse(candidates)
    theirs = (time.process_time() - start) / len(candidates)
    seconds, quick_count, _ = search(0, fitness="closed-form")
    print(
        f"{count:.0f} evaluations a search. Each: scikit-learn {theirs * 1e3:.0f} ms, "
        f"ours {ours * 1e3:.2f} ms ({theirs / ours:.0f}x), "
        f"closed form {seconds / quick_count * 1e3:.2f} ms."
    )

    paper = build_part("featurizer", "auc", {"edges": PAPER_EDGES_EV, "absolute": True}).fit(X)
    errors = [stock_rmse(part) for *_, part in runs]
    print(
        f"RMSE under scikit-learn's forest, on other folds: "
        f"the paper's bins {stock_rmse(paper):.2f}, "
        f"ours {np.mean(errors):.2f} {np.round(errors, 2)}."
    )

    with TemporaryDirectory() as folder:
        options = (
            f"--target conductivity --conditions {','.join(CONDITIONS)} --channels postanneal "
            "--x-unit nm --modality uvvis --recipe paper"
        )
        command = [
            sys.executable,
            "-m",
            "insplearn",
            "fit",
            PBTTT_SHEET,
            *options.split(),
            "--out",
            folder,
        ]
        subprocess.run(command, check=True, capture_output=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(
        f"The whole command: {seconds:.0f} s, {6 * count * theirs / seconds:.0f}x as fast "
        "as six searches on scikit-learn's forest."
    )
    peak = subprocess.check_output([sys.executable, "-c", TEN_TIMES_THE_FILMS], text=True).strip()
    print(f"Peak memory for 1,280 synthetic films, over two generations: {peak} MB.")


if __name__ == "__main__":
    main()
