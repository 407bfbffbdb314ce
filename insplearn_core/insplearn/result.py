"""What `fit` found, as numbers, sentences and files."""

import os
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from insplearn.errors import listing
from insplearn.extras import BatchScore, LearningCurve
from insplearn.files import check_writable, write_csv, write_text
from insplearn.metrics import Scores
from insplearn.model import Model
from insplearn.spectrum import Array
from insplearn.task import Task

__all__ = ["Evaluation", "Result"]

RESULT_FILES = ("model.insplearn", "predictions.csv", "report.html")
BASELINE_NAMES = {"mean": "the mean", "conditions": "conditions alone", "pls": "PLS"}
_BEST_SHARE = 0.1


@dataclass(frozen=True)
class Evaluation:
    """The validation of one target. Every prediction and score here is out of fold."""

    task: Task
    predicted: Array
    bounds: Array
    coverage_asked: float
    scores: Scores
    spread: Scores
    baselines: dict[str, Scores]
    has_skill: bool
    doubtful_labels: pd.DataFrame
    reference_features: pd.DataFrame
    batch: BatchScore | None
    learning_curve: LearningCurve | None
    compact_rmse: float | None
    notes: list[str]

    @property
    def predictions(self) -> pd.DataFrame:
        lower, upper = self.bounds
        columns = {"sample": self.task.data.index, "measured": self.task.y}
        return pd.DataFrame(columns | {"predicted": self.predicted, "lower": lower, "upper": upper})

    @property
    def coverage(self) -> float:
        return float(np.mean((self.bounds[0] <= self.task.y) & (self.task.y <= self.bounds[1])))

    @property
    def best_samples(self) -> pd.DataFrame:
        """The tenth of the samples with the highest measured values."""
        count = max(3, round(_BEST_SHARE * len(self.predicted)))
        return self.predictions.nlargest(count, "measured")

    @property
    def score_table(self) -> pd.DataFrame:
        pairs = zip(astuple(self.scores), astuple(self.spread), strict=True)
        rows = [["This model", *(f"{value:.3g} ± {spread:.2g}" for value, spread in pairs)]]
        for name, scores in self.baselines.items():
            # A fold's mean is low where its held-out samples are high, which is no real trend.
            shown = astuple(scores)[: 3 if name == "mean" else None]
            rows.append([f"Baseline: {BASELINE_NAMES[name]}", *(f"{v:.3g}" for v in shown)])
        names = [self.task.target, "RMSE", "MAE", "R²", "Kendall τ", "Pearson r"]
        return pd.DataFrame([row + ["–"] * (6 - len(row)) for row in rows], columns=names)

    @property
    def findings(self) -> list[str]:
        """What the checks beyond the score say."""
        error = self.scores.rmse
        lines = [
            f"The {self.coverage_asked:.0%} intervals covered {self.coverage:.0%} of the held-out "
            "samples."
        ]
        if self.batch:
            lines.append(
                f"With whole batches held out ({self.batch.batches}), the RMSE is "
                f"{self.batch.rmse:.3g}; the mean's is then {self.batch.rmse_of_mean:.3g}."
            )
        if curve := self.learning_curve:
            helps = curve.more_would_help and self.has_skill
            lines.append(
                f"From {curve.samples[-2]:.0f} to {curve.samples[-1]:.0f} training samples, the "
                f"RMSE went from {curve.rmse[-2]:.3g} to {error:.3g}: more samples "
                f"{'should help' if helps else 'of the same kind may not help much'}."
            )
        if self.compact_rmse is not None and error > 0:
            lines.append(
                f"The compact model (--recipe compact, four bins a channel) has an RMSE of "
                f"{self.compact_rmse:.3g}, {abs(self.compact_rmse / error - 1):.0%} "
                f"{'above' if self.compact_rmse > error else 'below'} this model's."
            )
        if len(self.doubtful_labels):
            lines.append(f"Labels to check: {listing(self.doubtful_labels['sample'])}.")
        return lines


@dataclass(frozen=True)
class Result:
    """A model fitted on all samples, and its validation. `scores` are the first target's."""

    model: Model
    targets: dict[str, Evaluation]

    @property
    def scores(self) -> Scores:
        return next(iter(self.targets.values())).scores

    @property
    def verdicts(self) -> list[str]:
        """One sentence a target. Those without a usable model come first."""
        parts = sorted(self.model.targets.values(), key=lambda part: part.has_skill)
        return [part.verdict for part in parts]

    @property
    def predictions(self) -> pd.DataFrame:
        """Out-of-fold predictions. With several targets, a column says which."""
        if len(self.targets) == 1:
            return next(iter(self.targets.values())).predictions
        tables = [each.predictions.assign(target=name) for name, each in self.targets.items()]
        return pd.concat(tables, ignore_index=True)

    def summary(self) -> dict[str, Any]:
        """The first target's figures, and every target's under `targets`."""
        targets = {name: self._summary_of(name) for name in self.targets}
        return next(iter(targets.values())) | {"recipe": self.model.recipe.name, "targets": targets}

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write the model, the out-of-fold predictions and the report."""
        from insplearn.report.fit import fit_report
        from insplearn.storage import save_model

        model_path, table_path, report_path = paths = result_paths(folder, overwrite=overwrite)
        save_model(self.model, model_path, overwrite=overwrite)
        write_csv(table_path, self.predictions)
        write_text(report_path, fit_report(self))
        return paths

    def _summary_of(self, target: str) -> dict[str, Any]:
        found, part = self.targets[target], self.model.targets[target]
        best = found.best_samples
        summary = {
            "verdict": part.verdict,
            "target": target,
            "has_skill": found.has_skill,
            "samples": len(found.predicted),
            "scores": asdict(found.scores),
            "spread": asdict(found.spread),
            "baselines": {name: asdict(scores) for name, scores in found.baselines.items()},
            "coverage": found.coverage,
            "best_samples_mae": float((best["measured"] - best["predicted"]).abs().mean()),
            "doubtful_labels": found.doubtful_labels.to_dict("records"),
            "batch": found.batch and asdict(found.batch),
            "learning_curve": found.learning_curve and asdict(found.learning_curve),
            "compact_rmse": found.compact_rmse,
            "notes": found.notes,
        }
        for step in part.estimator.parts_:
            summary |= step.summary() if hasattr(step, "summary") else {}
        return summary


def result_paths(folder: str | os.PathLike[str], *, overwrite: bool) -> list[Path]:
    paths = [Path(folder) / name for name in RESULT_FILES]
    check_writable(paths, overwrite=overwrite)
    return paths


def verdict_for(found: Evaluation) -> str:
    error, of_mean = found.scores.rmse, found.baselines["mean"].rmse
    if not found.has_skill:
        return (
            f"No usable model for {found.task.target}: it does not beat the mean beyond chance "
            f"(cross-validated RMSE {error:.3g}, against {of_mean:.3g})."
        )
    synthetic = " in synthetic data" if found.task.data.provenance.get("synthetic") else ""
    rivals = ", ".join(f"{BASELINE_NAMES[k]} {v.rmse:.3g}" for k, v in found.baselines.items())
    return (
        f"The model predicts {found.task.target}{synthetic} with a cross-validated RMSE of "
        f"{error:.3g} ± {found.spread.rmse:.2g}, R² {found.scores.r2:.2f} (RMSE of {rivals})."
    )
