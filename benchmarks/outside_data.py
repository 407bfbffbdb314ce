"""The published data that the benchmarks use. It lies beside the project, never in it."""

import sys
from pathlib import Path

import pandas as pd

import insplearn
from insplearn import Dataset

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CONDITIONS = ["CB", "DCB", "TOL", "annealing_temperature"]
PBTTT_SHEET = DATA / "pbttt" / "spring24_solvtemp_jpm.csv"
REPEATS = [f"repeat{number}" for number in range(4)]


def _require(path: Path) -> Path:
    if not path.exists():
        sys.exit(f"This benchmark needs {path}.")
    return path


def pbttt() -> Dataset:
    """The 128 films, with the paper's split in `paper_set` and the reference folds."""
    films = insplearn.load(_require(PBTTT_SHEET), x_unit="nm", modality="uvvis")
    reference = pd.read_csv(DATA / "pbttt-reference" / "samples.csv", index_col="exp_id")
    films = films.assign(**{name: reference[name] for name in ["paper_set", "batch", *REPEATS]})
    return films.with_roles(targets=["conductivity"], conditions=CONDITIONS)


def public_manifest() -> pd.DataFrame:
    return pd.read_csv(_require(DATA / "public" / "manifest.csv"), index_col="name")


def public_set(name: str) -> Dataset:
    about = public_manifest().loc[name]
    data = insplearn.load(
        DATA / "public" / f"{name}.csv", x_unit=about.x_unit, modality=about.modality
    )
    return data.with_roles(targets=["target"], group="group")
