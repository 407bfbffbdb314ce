"""Says why a sample is unlike the training set."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from insplearn.checking.findings import is_clipped
from insplearn.data.dataset import Dataset, numbers_of
from insplearn.data.folds import Codes, random_folds, splits
from insplearn.data.positions import spectrum_in
from insplearn.data.spectrum import Array, Spectrum
from insplearn.features.contract import spectra_in
from insplearn.grid import Grid, noise_levels
from insplearn.recipes.input_columns import GROUP_COLUMN, Inputs

_GRID_POINTS = 400
_MAX_ROWS = 500
_MAX_COMPONENTS = 15
# A held-out training sample sets each limit: its 95th percentile, widened by this factor.
_TOLERANCE = 1.6
_STRENGTH_TOLERANCE = 2.0
_NOISE_TOLERANCE = 3.0
# As a share of the signal. Rounding and interpolation alone leave this much.
_HARMLESS_NOISE = 2e-5
_SHARPNESS_TOLERANCE = 1.15
_CLEAR_CURVATURE = 100
_CONDITION_MARGIN = 0.1


class DomainCheck(BaseEstimator):
    """Compares spectra and conditions, before any recipe step, with the training set."""

    def fit(self, X: Dataset) -> Self:
        self.inputs_ = Inputs()
        table = self.inputs_.fit_transform(X)
        groups = table.pop(GROUP_COLUMN).to_numpy()
        self.channels_ = {
            name: _ChannelDomain().fit(list(spectra_in(table, name)), groups)
            for name in table.having("channel")
        }
        self.conditions_ = _ConditionDomain().fit(numbers_of(table), self.inputs_.categories_)
        return self

    def reasons(self, X: pd.DataFrame) -> list[list[str]]:
        """For each row, why it is out of domain. An empty list means that it is inside."""
        return self.reasons_from(self.inputs_.transform(X))

    def reasons_from(self, table: Dataset) -> list[list[str]]:
        """The same, from what `inputs_` has made of the data."""
        reasons = self.conditions_.reasons(table)
        for name, domain in self.channels_.items():
            for row, reason in zip(
                reasons, domain.reasons([*spectra_in(table, name)]), strict=True
            ):
                row += [f"{spectrum_in(name)} {reason}"] if reason else []
        return reasons


class _ChannelDomain(BaseEstimator):
    def fit(self, spectra: list[Spectrum], groups: Codes) -> Self:
        self.grid_ = Grid.shared_by(spectra, max_size=_GRID_POINTS)
        strengths, noises, *views = self._views(spectra)
        self.strengths_ = np.array([strengths.min(), np.median(strengths), strengths.max()])
        self.noise_ = max(float(np.quantile(noises, 0.95)), _HARMLESS_NOISE)
        sharpness = _sharpness(views[1])
        self.sharpness_ = [0, np.inf]
        # Where noise makes much of the curvature, a cleaner scan would seem broader.
        if np.median(sharpness) > _CLEAR_CURVATURE * np.median(noises):
            low, high = np.quantile(sharpness, [0.01, 0.99]).tolist()
            self.sharpness_ = [low / _SHARPNESS_TOLERANCE, high * _SHARPNESS_TOLERANCE]
        self.clipped_share_ = float(np.quantile([self._clipped_share(s) for s in spectra], 0.95))
        rows = np.random.default_rng(0).permutation(len(spectra))[:_MAX_ROWS]
        self.shapes_ = [_ShapeDomain().fit(view[rows], groups[rows]) for view in views]
        return self

    def reasons(self, spectra: list[Spectrum]) -> list[str]:
        strengths, noises, *views = self._views(spectra)
        weakest, usual, strongest = self.strengths_
        measured = [shape.excess(view) for shape, view in zip(self.shapes_, views, strict=True)]
        reasons, sharpness, (broadest, sharpest) = [], _sharpness(views[1]), self.sharpness_
        for row, (spectrum, strength) in enumerate(zip(spectra, strengths, strict=True)):
            excess, worst_point = max((excess[row], where[row]) for excess, where in measured)
            if strength * _STRENGTH_TOLERANCE < weakest or strength == 0:
                reason = f"is weak or blank ({strength / (usual or 1):.0%} of the usual signal)"
            elif strength > strongest * _STRENGTH_TOLERANCE:
                reason = f"is {strength / (usual or 1):.3g} times as strong as usual"
            elif self._clipped_share(spectrum) > 2 * self.clipped_share_:
                reason = f"is clipped at {spectrum.y.max():.4g}"
            elif noises[row] > _NOISE_TOLERANCE * self.noise_:
                reason = f"has noise of {noises[row]:.2%} of its signal, far more than in training"
            elif excess > 1:
                place = f"{self.grid_.x[worst_point]:.4g} {self.grid_.x_unit}"
                reason = f"has an unfamiliar shape, most of all near {place}"
            elif not broadest <= sharpness[row] <= sharpest:
                kind = "broader" if sharpness[row] < broadest else "sharper"
                reason = f"has {kind} bands than those in training"
            else:
                reason = ""
            reasons.append(reason)
        return reasons

    def _views(self, spectra: list[Spectrum]) -> tuple[Array, ...]:
        """Strength, relative noise, shape, and the slope's shape, which shows a band that moved."""
        sampled = self.grid_.sample(spectra)
        values = gaussian_filter1d(sampled, 1, axis=1, mode="nearest")
        slopes = np.gradient(gaussian_filter1d(values, 1, axis=1, mode="nearest"), axis=1)
        strengths = values.std(axis=1)
        strengths[strengths <= 1e-9 * np.abs(values).max(axis=1)] = 0
        noises = noise_levels(sampled) / np.where(strengths > 0, strengths, np.inf)
        return strengths, noises, _unit_shapes(values), _unit_shapes(slopes)

    def _clipped_share(self, spectrum: Spectrum) -> float:
        y = np.sort(spectrum.y[(spectrum.x >= self.grid_.low) & (spectrum.x <= self.grid_.high)])
        return float(np.mean(y == y[-1])) if len(y) and y[0] < y[-1] and is_clipped(y) else 0.0


class _ShapeDomain(BaseEstimator):
    """Two distances: from the training set's principal subspace, and from its nearest member."""

    def fit(self, shapes: Array, groups: Codes) -> Self:
        held_out = np.zeros((2, len(shapes)))
        for train, test in splits(random_folds(groups, 5, 0)):
            held_out[:, test] = self._learn(shapes[train])._distances(shapes[test])[0]
        self.limits_ = _TOLERANCE * np.quantile(held_out, 0.95, axis=1) + 1e-6
        return self._learn(shapes)

    def excess(self, shapes: Array) -> tuple[Array, Codes]:
        """The larger distance over its limit, and the point that fits worst."""
        distances, residuals = self._distances(shapes)
        return (distances / self.limits_[:, None]).max(axis=0), np.abs(residuals).argmax(axis=1)

    def _learn(self, shapes: Array) -> Self:
        self.mean_ = shapes.mean(axis=0)
        centred = shapes - self.mean_
        n_components = int(np.clip(len(shapes) // 5, 1, _MAX_COMPONENTS))
        variances, directions = np.linalg.eigh(centred @ centred.T)
        leading = np.flatnonzero(variances > 1e-10)[-n_components:]
        self.components_ = (directions[:, leading] / np.sqrt(variances[leading])).T @ centred
        self.scores_ = centred @ self.components_.T
        return self

    def _distances(self, shapes: Array) -> tuple[Array, Array]:
        scores = (shapes - self.mean_) @ self.components_.T
        residuals = shapes - self.mean_ - scores @ self.components_
        nearest = cdist(scores, self.scores_).min(axis=1)
        return np.array([np.linalg.norm(residuals, axis=1), nearest]), residuals


class _ConditionDomain(BaseEstimator):
    def fit(self, conditions: pd.DataFrame, categories: dict[str, list[str]]) -> Self:
        self.categories_ = {name: labels for name, labels in categories.items() if labels}
        self.names_ = [name for name in categories if name not in self.categories_]
        values = conditions[self.names_].to_numpy()
        self.low_, self.high_, self.mean_ = values.min(0), values.max(0), values.mean(0)
        # Directions in which nothing varied are exact relations, such as a mixture's total.
        varies = self.high_ > self.low_
        self.scale_ = np.where(varies, self.high_ - self.low_, np.inf)
        scaled = (values - self.mean_) / self.scale_
        variances, directions = np.linalg.eigh(scaled.T @ scaled / len(values) + np.diag(~varies))
        has_evidence = len(values) > 3 * len(self.names_)
        self.relations_ = directions[:, (variances < 1e-5) & has_evidence].T
        return self

    def reasons(self, conditions: pd.DataFrame) -> list[list[str]]:
        reasons: list[list[str]] = [[] for _ in range(len(conditions))]
        values = np.reshape(
            [conditions[name].to_numpy() for name in self.names_], (-1, len(reasons))
        ).T
        margin = _CONDITION_MARGIN * (self.high_ - self.low_)
        for row, i in np.argwhere((values < self.low_ - margin) | (values > self.high_ + margin)):
            span = f"{self.low_[i]:g} to {self.high_[i]:g}"
            reasons[row].append(f"{self.names_[i]} is {values[row, i]:g}, outside {span}")
        departures = np.abs((values - self.mean_) / self.scale_ @ self.relations_.T)
        for row, i in np.argwhere(departures > _CONDITION_MARGIN / 2):
            tied = np.array(self.names_)[np.abs(self.relations_[i]) > 0.1]
            reasons[row].append(f"{', '.join(tied)} break a relation that all training rows keep")
        for name, labels in self.categories_.items():
            is_known = conditions[[f"{name}={label}" for label in labels]].to_numpy().any(axis=1)
            for row in np.flatnonzero(~is_known):
                reasons[row].append(f"{name} is none of {', '.join(labels)}")
        return reasons


def _sharpness(unit_slopes: Array) -> Array:
    """Curvature over slope, which goes as one over the width of the bands."""
    return np.linalg.norm(np.diff(unit_slopes, axis=1), axis=1)


def _unit_shapes(values: Array) -> Array:
    centred = values - values.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(norms > 0, norms, 1)
