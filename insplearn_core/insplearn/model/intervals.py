"""Cross-conformal prediction intervals, scaled by the model's own doubt."""

from dataclasses import dataclass

import numpy as np

from insplearn.data.folds import Codes
from insplearn.data.spectrum import Array
from insplearn.runtime.errors import InputError
from insplearn.targets.numeric import made_positive

DEFAULT_COVERAGE = 0.9
"""The share of samples that an interval holds, unless another is asked for."""


@dataclass(frozen=True)
class Calibration:
    """Held-out errors, each divided by its prediction's spread plus the typical spread.

    Each group has the same total weight. The quantile takes conformal prediction's (n + 1) / n
    correction, where n counts rows only as far as their errors are independent of their group.
    With `smallest_target`, errors are taken between logarithms, and intervals stay positive.
    Without their `signs`, which format 1 did not store, errors count as symmetric.
    """

    errors: Array
    weights: Array
    effective_size: float
    typical_spread: float
    smallest_target: float | None
    signs: Array | None = None

    @classmethod
    def learn(
        cls, measured: Array, predicted: Array, spread: Array, groups: Codes, is_log: bool
    ) -> "Calibration":
        smallest = float(measured.min()) if is_log else None
        signed, typical = scaled_errors(measured, predicted, spread, smallest)
        errors = np.abs(signed)
        _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.argsort(errors, kind="stable")
        weights = 1 / (sizes[codes] * len(sizes))
        size = _effective_size(errors, codes)
        return cls(errors[order], weights[order], size, typical, smallest, np.sign(signed[order]))

    def bounds(self, predicted: Array, spread: Array, coverage: float) -> tuple[Array, Array]:
        check_coverage(coverage)
        level = coverage * (self.effective_size + 1) / self.effective_size
        rank = int(np.searchsorted(np.cumsum(self.weights), level - 1e-9))
        centre, scaled_spread = _on_scale(predicted, spread, self.smallest_target)
        reach = self.errors[min(rank, len(self.errors) - 1)] * (scaled_spread + self.typical_spread)
        if self.smallest_target is None:
            return centre - reach, centre + reach
        reach = np.minimum(reach, 100)
        return np.minimum(np.exp(centre - reach), predicted), np.exp(centre + reach)

    def chance_above(self, predicted: Array, spread: Array, threshold: float | Array) -> Array:
        """The share of the held-out errors that would take each prediction past the threshold.

        Half a sample is added on each side, since a few errors never show that one is impossible.
        """
        if self.signs is None:
            signed, weights = np.append(-self.errors, self.errors), np.tile(self.weights / 2, 2)
        else:
            signed, weights = self.signs * self.errors, self.weights
        order = np.argsort(signed)
        share_above = 1 - np.append(0, np.cumsum(weights[order]))
        centre, scaled_spread = _on_scale(predicted, spread, self.smallest_target)
        if self.smallest_target is not None:
            threshold = np.log(np.maximum(threshold, np.finfo(float).tiny))
        needed = (threshold - centre) / (scaled_spread + self.typical_spread)
        share = share_above[np.searchsorted(signed[order], needed, side="right")]
        return (share * self.effective_size + 0.5) / (self.effective_size + 1)

    def supports(self, coverage: float) -> bool:
        """Whether there are enough errors for this coverage. If not, the largest is used."""
        return coverage * (self.effective_size + 1) <= self.effective_size + 1e-9


def check_coverage(coverage: float) -> None:
    """Raise `InputError` unless the coverage lies strictly between 0 and 1."""
    if not 0 < coverage < 1:
        raise InputError(f"The coverage is a share between 0 and 1, such as 0.9, not {coverage:g}.")


def scaled_errors(
    measured: Array, predicted: Array, spread: Array, smallest: float | None
) -> tuple[Array, float]:
    """Each error over its spread plus the typical spread, and that typical spread.

    With `smallest`, the smallest target, errors are taken between logarithms.
    """
    centre, scaled_spread = _on_scale(predicted, spread, smallest)
    typical = float(np.median(scaled_spread)) or 1.0
    errors = (measured if smallest is None else np.log(measured)) - centre
    return errors / (scaled_spread + typical), typical


def _on_scale(predicted: Array, spread: Array, smallest: float | None) -> tuple[Array, Array]:
    if smallest is None:
        return predicted, spread
    positive = made_positive(predicted, smallest)
    return np.log(positive), spread / positive


def _effective_size(errors: Array, codes: Codes) -> float:
    """Kish's n / (1 + (m − 1) ρ), with ρ the intraclass correlation of the errors."""
    sizes = np.bincount(codes)
    if len(sizes) == len(errors) or np.ptp(errors) == 0:
        return float(len(sizes))
    group_means = np.bincount(codes, errors) / sizes
    within = np.sum((errors - group_means[codes]) ** 2) / (len(errors) - len(sizes))
    correlation = np.clip(1 - within / np.var(errors, ddof=1), 0, 1)
    return float(len(errors) / (1 + (sizes.mean() - 1) * correlation))
