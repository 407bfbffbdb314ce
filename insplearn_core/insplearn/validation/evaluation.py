"""The validation of one target, as numbers and as sentences."""

from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from insplearn.data.assumptions import Assumption, as_json
from insplearn.data.spectrum import Array
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import listing
from insplearn.targets.scores import Scores
from insplearn.tasks.task import Task
from insplearn.validation.drift import Drift
from insplearn.validation.refit_checks import BatchScore, LearningCurve
from insplearn.validation.thresholds import ThresholdCurve

BASELINE_NAMES = {
    "mean": "the mean",
    "conditions": "conditions alone",
    "pls": "PLS",
    "measured_alone": "measured samples alone",
}
_BEST_SHARE = 0.1


@dataclass(frozen=True)
class Evaluation:
    """The validation of one target. Every prediction and score here is out of fold."""

    task: Task
    predicted: Array
    bounds: Array
    coverage_asked: float
    thresholds: ThresholdCurve
    baseline_predictions: dict[str, Array]
    doubtful_labels: pd.DataFrame
    reference_features: pd.DataFrame
    batch: BatchScore | None
    learning_curve: LearningCurve | None
    compact_rmse: float | None
    assumptions: list[Assumption]
    drift: Drift | None = None

    @property
    def is_log(self) -> bool:
        return self.task.kind.is_log

    @cached_property
    def scores(self) -> Scores:
        return self.task.kind.scores(self.task.y, self.predicted)

    @cached_property
    def spread(self) -> Scores:
        return self.task.kind.score_spread(self.task.y, self.predicted, self.task.groups)

    @cached_property
    def baselines(self) -> dict[str, Scores]:
        return {
            name: self.task.kind.scores(self.task.y, v)
            for name, v in self.baseline_predictions.items()
        }

    @property
    def has_skill(self) -> bool:
        return self.has_shuffled_skill and (self.drift is None or self.drift.has_skill)

    @cached_property
    def has_shuffled_skill(self) -> bool:
        """Over many decades the RMSE hangs on the few largest values, so logarithms count too."""
        if self._beats_mean or not self.is_log:
            return self._beats_mean
        measured, predicted = self._logarithms
        of_mean = self.task.kind.naive_predictions(measured, self.task.folds)
        return self.task.kind.beats(measured, predicted, of_mean, self.task.groups)

    @property
    def verdict(self) -> str:
        """The first line of the result."""
        target, error = self.task.target, self.scores.rmse
        shortfall = (
            f"it does not beat the mean beyond chance (cross-validated RMSE {error:.3g}, "
            f"against {self.baselines['mean'].rmse:.3g})."
        )
        if self.drift and not self.drift.has_skill:
            return (
                f"No usable model for {target}: it has no skill on later samples. Its "
                f"cross-validated R² of {self.scores.r2:.2f} (RMSE {error:.3g}) can come from "
                f"drift with {self.drift.order} alone; on later samples the RMSE is "
                f"{self.drift.rmse:.3g}."
            )
        if not self.has_skill:
            return f"No usable model for {target}: {shortfall}"
        logs = self.task.kind.scores(*self._logarithms) if self.is_log else None
        as_log = (
            f"typically within a factor of {10**logs.mae:.3g}, R² {logs.r2:.2f}" if logs else ""
        )
        if not self._beats_mean:
            return f"Only the logarithm of {target} is predicted ({as_log}); as it is, {shortfall}"
        synthetic = " in synthetic data" if self.task.data.provenance.get("synthetic") else ""
        rivals = ", ".join(f"{BASELINE_NAMES[k]} {v.rmse:.3g}" for k, v in self.baselines.items())
        return (
            f"The model predicts {target}{synthetic} with a cross-validated RMSE of {error:.3g} ± "
            f"{self.spread.rmse:.2g}, R² {self.scores.r2:.2f} (RMSE of {rivals})."
        ) + (f" It was fitted as a logarithm: {as_log}." if logs else "")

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
        if self.compact_rmse and error > 0 and (compact := installed().recipe_in_role("compact")):
            lines.append(
                f"The compact model (--recipe {compact.name}) has an RMSE of "
                f"{self.compact_rmse:.3g}, {abs(self.compact_rmse / error - 1):.0%} "
                f"{'above' if self.compact_rmse > error else 'below'} this model's."
            )
        if len(self.doubtful_labels):
            lines.append(f"Labels to check: {listing(self.doubtful_labels['sample'])}.")
        return lines

    def summary(self) -> dict[str, Any]:
        best = self.best_samples
        return {
            "verdict": self.verdict,
            "target": self.task.target,
            "has_skill": self.has_skill,
            "samples": len(self.predicted),
            "scores": asdict(self.scores),
            "spread": asdict(self.spread),
            "log10_scores": asdict(self.task.kind.scores(*self._logarithms))
            if self.is_log
            else None,
            "baselines": {name: asdict(scores) for name, scores in self.baselines.items()},
            "coverage": self.coverage,
            "threshold_errors": self.thresholds.mean_errors,
            "best_samples_mae": float((best["measured"] - best["predicted"]).abs().mean()),
            "doubtful_labels": self.doubtful_labels.to_dict("records"),
            "batch": self.batch and asdict(self.batch),
            "drift": self.drift and asdict(self.drift),
            "learning_curve": self.learning_curve and asdict(self.learning_curve),
            "compact_rmse": self.compact_rmse,
            **as_json(self.assumptions),
        }

    @cached_property
    def _beats_mean(self) -> bool:
        return self.task.kind.beats(
            self.task.y, self.predicted, self.baseline_predictions["mean"], self.task.groups
        )

    @property
    def _logarithms(self) -> tuple[Array, Array]:
        return self.task.kind.on_scale(self.task.y), self.task.kind.on_scale(self.predicted)
