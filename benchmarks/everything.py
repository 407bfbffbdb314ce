"""Times every command, at the usual size and at ten times that.

    python benchmarks/everything.py [COMMAND ...] [--usual-only]

"Command" is a new process, imports included. "Python" is the same library call made again in that
process, with its reading and writing. Both are CPU seconds on one thread, and the peak memory is
the command's. `calibrate`, `parameterise` and `study` take many minutes, and are left out.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import insplearn
from insplearn.cli.main import commands

HERE = Path(__file__).resolve().parent
FILMS, POINTS = 128, 2_000
LAB = "lab/samples.csv --target conductivity"
CONDITIONS = "--conditions CB,DCB,TOL,annealing_temperature"
LOOP = "half/samples.csv --space space.toml --target conductivity"

# In the order in which they need each other's files.
CASES = {
    "fetch": "synthetic-films --size {films} --out {new}",
    "read": "spectrum.csv",
    "check": "lab/samples.csv",
    "features": "lab/samples.csv --featurizer auc --out {new}.csv",
    "split": f"{LAB} {CONDITIONS} --out {{new}}",
    "fit": f"{LAB} {CONDITIONS} --channels postanneal --out results --overwrite",
    "predict": "results lab/samples.csv --above 20",
    "explain": "results --out {new}.html",
    "compare": f"{LAB} --channels postanneal --models ridge,knn",
    "stress": f"{LAB} --channels postanneal --recipe pls",
    "design": "--space space.toml --batch {batch} --target conductivity --out {new}.csv",
    "suggest": f"{LOOP} --batch 8 --channels postanneal",
    "triage": f"{LOOP} --channels postanneal",
    "campaign": f"{LOOP} --channels postanneal --out {{new}}.html",
    "solvents": "pBTTT",
    "plugins": "",
    "new-plugin": "edge --kind featurizer --out {new}",
    "doctor": "",
    "simulate": "smoke --out {new} --workers 1",
    "find-dimers": "simulate-0/boxes/box-01.pdb --charge 2 --out {new}.extxyz",
    "dimer": "pair.xyz --split 106 --charges 2,2 --level fast",
}
ONE_SIZE = ("solvents", "plugins", "new-plugin", "doctor", "simulate", "find-dimers", "dimer")
TOO_LONG = {"calibrate", "parameterise", "study"}

SPACE = """
[conditions]
CB = { min = 0, max = 100, step = 10 }
DCB = { min = 0, max = 100, step = 10 }
TOL = { min = 0, max = 100, step = 10 }
annealing_temperature = { min = 30, max = 270 }

[[mixtures]]
parts = ["CB", "DCB", "TOL"]
total = 100
"""

TIMER = """
import contextlib, json, resource, sys, time
from insplearn.cli.main import main
found = []
for arguments in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(sys.stderr):
        if main(arguments):
            sys.exit(1)
    found += [time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]
print(found[0], found[2] - found[0], found[1])
"""


def timed(folder: Path, name: str, scale: int) -> list[float]:
    sizes = {"films": FILMS * scale, "batch": 16 * scale}
    runs = [[name, *shlex.split(CASES[name].format(new=f"{name}-{n}", **sizes))] for n in (0, 1)]
    done = subprocess.run(
        [sys.executable, "-c", TIMER, json.dumps(runs)],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(f"{name}: {done.stderr[-500:]}")
    return list(map(float, done.stdout.split()[-3:]))


def prepare(folder: Path, scale: int) -> None:
    for name in ("lab", "half"):
        fetch = ["fetch", "synthetic-films", "--size", str(FILMS * scale), "--out", name]
        subprocess.run([sys.executable, "-m", "insplearn", *fetch], cwd=folder, capture_output=True)
    sheet = pd.read_csv(folder / "half" / "samples.csv")
    sheet.loc[len(sheet) // 2 :, "conductivity"] = None
    sheet.to_csv(folder / "half" / "samples.csv", index=False)
    (folder / "space.toml").write_text(SPACE)
    nm = np.linspace(300, 900, POINTS * scale)
    np.savetxt(folder / "spectrum.csv", np.c_[nm, np.sin(nm / 90) ** 2], "%.5f", ",")
    lines = (HERE / "calibration-dimers.extxyz").read_text().splitlines()
    start = lines.index("212")
    atoms = [" ".join(line.split()[:4]) for line in lines[start + 2 : start + 214]]
    (folder / "pair.xyz").write_text("\n".join(["212", "", *atoms]) + "\n")


def one_prediction() -> None:
    """`Model.predict`, with its interval and domain check, against the fitted estimator alone."""
    films = insplearn.load("synthetic-films", size=FILMS)
    new = insplearn.load("synthetic-films", size=8, seed=1).iloc[:1]
    for recipe in ("auto", "compact", "pls"):
        model = insplearn.fit(films, recipe=recipe, n_folds=2, extras=False, baselines=False).model
        seconds = np.zeros(2)
        for _ in range(100):
            for turn, predictor in enumerate((model, model.part_for(None).estimator)):
                start = time.process_time()
                predictor.predict(new)
                seconds[turn] += time.process_time() - start
        whole, bare = 10 * seconds
        print(f"One spectrum, {recipe}: {whole:.1f} ms, {whole / bare:.1f} times the estimator's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=", ".join(CASES))
    parser.add_argument("--usual-only", action="store_true")
    options = parser.parse_args()
    if untimed := commands().keys() - CASES.keys() - TOO_LONG:
        print(f"Not timed: {', '.join(untimed)}")
    print("Command      Size  Command (s)  Python (s)  Peak (MB)")
    for scale in (1,) if options.usual_only else (1, 10):
        with TemporaryDirectory() as folder:
            prepare(Path(folder), scale)
            for name in options.commands or CASES:
                if scale == 1 or name not in ONE_SIZE:
                    cold, warm, peak = timed(Path(folder), name, scale)
                    print(
                        f"{name:12} {scale:3}× {cold:12.2f} {warm:11.2f} {peak:10.0f}", flush=True
                    )
    if not options.commands or "predict" in options.commands:
        one_prediction()


if __name__ == "__main__":
    main()
