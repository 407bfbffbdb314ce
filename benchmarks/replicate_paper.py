"""Table 2 of Mishra et al. (arXiv:2509.21330), rebuilt from insplearn's parts.

As in the paper, the bins and the chosen features are fixed, which flatters every score here. The
authors do not standardise, so their trees cannot split on differences below 1e-7, which is most of
the range of their second-derivative areas and products. The "standardised" rows show the effect.
"""

import numpy as np
import pandas as pd
from outside_data import CONDITIONS, DATA, REPEATS, pbttt

import insplearn
from insplearn.data import splits
from insplearn.recipes import build_part
from insplearn.targets import score
from insplearn.targets.scores import rmse

SHEET_NAMES = {
    "E00": "E 00",
    "E01": "E 01",
    "E02": "E 02",
    "A00/A01": "00/01",
    "anion": "Relative Anion Signal",
    "bleaching": "Bleaching %",
    "polaron": "polaron ratio",
}
AREAS = [f"{kind}_{number}" for kind in ("AUC", "d2AUC") for number in range(1, 5)]
SELECTED = """d2AUC_2 AUC_4*d2AUC_4 AUC_4 d2AUC_1 d2AUC_3 AUC_3 DCB AUC_4*d2AUC_3 d2AUC_4
    annealing_temperature CB AUC_4*d2AUC_2 AUC_2*AUC_4""".split()  # noqa: SIM905
COMBINED = """E00 d2AUC_2 A00/A01 bleaching anion AUC_3 DCB CB d2AUC_3 E01 polaron
    annealing_temperature d2AUC_4 d2AUC_1 E02 AUC_2*AUC_4 AUC_4""".split()  # noqa: SIM905
FOREST = {"max_features": 1.0, "min_samples_leaf": 1, "n_estimators": 50}
BOOSTING = {"max_depth": 3, "min_samples_leaf": 1, "n_estimators": 100}

# The model, its settings, its columns (None for all 40), and the paper's test scores.
MODELS = {
    "I-QSPR 1": (
        "random-forest",
        FOREST | {"n_estimators": 70, "min_samples_split": 5},
        AREAS + CONDITIONS,
        (0.7317, 6.25, 4.56, 0.7879, 0.8820),
    ),
    "I-QSPR 2": ("random-forest", FOREST, None, (0.7318, 6.25, 4.39, 0.7576, 0.8874)),
    "I-QSPR 3": ("random-forest", FOREST, SELECTED, (0.7609, 5.90, 4.42, 0.7879, 0.8952)),
    "E-QSPR": (
        "gradient-boosting",
        BOOSTING,
        list(SHEET_NAMES),
        (0.8149, 5.19, 3.49, 0.8485, 0.9453),
    ),
    "QSPR": (
        "gradient-boosting",
        BOOSTING | {"n_estimators": 150, "min_samples_leaf": 5},
        COMBINED,
        (0.8504, 4.67, 3.13, 0.8485, 0.9372),
    ),
}
METRICS = ["r2", "rmse", "mae", "kendall", "pearson"]
SEEDS = range(20)


def predict(
    model: str, table: pd.DataFrame, y: np.ndarray, train: np.ndarray, seed: int, standardise: bool
) -> np.ndarray:
    name, settings, _, _ = MODELS[model]
    settings = settings | {"standardise": standardise}
    filled = table.fillna(table.iloc[train].median())
    return (
        build_part("model", name, settings, seed).fit(filled.iloc[train], y[train]).predict(filled)
    )


def main() -> None:
    films = pbttt()
    y = films["conductivity"].to_numpy()
    areas = insplearn.featurize(films, "auc-per-point", channels=["postanneal"]).set_index("sample")
    areas.columns = AREAS
    expert = insplearn.featurize(films, "vibronic").set_index("sample")[list(SHEET_NAMES)]
    reference = pd.read_csv(DATA / "pbttt-reference" / "auc.csv", index_col=0)
    worst = ((areas - reference).abs() / reference.std()).max(axis=None)
    print(f"Areas: the largest error is {worst:.2%} of its column's standard deviation.")
    reference = pd.read_csv(DATA / "pbttt-reference" / "expert.csv", index_col=0)
    agreement = {k: round(float(expert[k].corr(reference[v])), 3) for k, v in SHEET_NAMES.items()}
    print(f"Expert features, Pearson r with the reference: {agreement}\n")

    found = areas.join(build_part("featurizer", "products").fit_transform(areas)).join(
        films[CONDITIONS]
    )
    from_sheet = pd.DataFrame({ours: films[theirs] for ours, theirs in SHEET_NAMES.items()})
    train = np.flatnonzero(films["paper_set"] == "train")
    test = np.flatnonzero(films["paper_set"] == "test")
    rows = []
    for model, (_, _, columns, printed) in MODELS.items():
        rows.append({"model": model, "source": "paper", **dict(zip(METRICS, printed, strict=True))})
        sources = {"ours": (from_sheet, False), "ours, standardised": (from_sheet, True)}
        if "E00" in (columns or []):
            sources["ours, recomputed features"] = (expert, False)
        for source, (features, standardise) in sources.items():
            table = found.join(features)[columns or found.columns]
            scores = pd.DataFrame(
                vars(score(y[test], predict(model, table, y, train, seed, standardise)[test]))
                for seed in SEEDS
            )
            errors = []
            for repeat in REPEATS:
                predicted = np.empty_like(y)
                for inside, held in splits(films[repeat].to_numpy()):
                    predicted[held] = predict(model, table, y, inside, 42, standardise)[held]
                errors.append(rmse(y, predicted))
            rows.append(
                {"model": model, "source": source, **scores[METRICS].mean()}
                | {"r2 seed sd": scores["r2"].std(), "5x4 rmse": np.mean(errors)}
                | {"5x4 r2": 1 - np.mean(np.square(errors)) / y.var()}
            )
    print(f"The paper's 12 test films (ours: mean of {len(SEEDS)} seeds), then 5x4 folds:")
    print(pd.DataFrame(rows).round(3).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()
