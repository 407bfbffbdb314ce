"""Partial least squares, where one fit gives every number of components."""

from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from insplearn.data import Array, codes_of, random_folds, splits
from insplearn.search import INNER_FOLDS
from insplearn_plugins.ensemble.kernels import Kernel, Scaling
from insplearn_plugins.ensemble.members import KernelMember, Term
from insplearn_plugins.ensemble.predictors import OneMember
from insplearn_plugins.ensemble.views import NUMBERS, View, Viewer

# Derivative order, smoothing as a share of the range, and whether to take the SNV.
_PREPROCESSINGS = (
    (0, 0, False),
    (0, 0, True),
    (1, 0.002, False),
    (1, 0.002, True),
    (2, 0.004, False),
)
_NUMBER_WEIGHTS = (0.0, 0.5)


class SpectralPls(OneMember):
    """PLS on all channels side by side, with the conditions if they help.

    Grouped inner folds choose the components, and among no preprocessing, SNV, the first
    derivative with and without SNV, and the second derivative.
    """

    def __init__(self, max_components: int = 20, random_state: int | None = None) -> None:
        self.max_components = max_components
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        target = np.asarray(y, dtype=float)
        self.viewer_ = Viewer(enrich=False)
        views = self.viewer_.look_while_fitting(X)
        folds = random_folds(codes_of(groups, len(target)), INNER_FOLDS, self.random_state)
        lowest_error = np.inf
        for weights in self._choices():
            scalings = {view: Scaling.learn(views[view], view == NUMBERS) for view in weights}
            tables = [weights[view] * scalings[view].apply(views[view]) for view in weights]
            table, errors = np.hstack(tables), np.zeros(self.max_components)
            for train, test in splits(folds):
                centre = table[train].mean(axis=0)
                path = coefficient_path(table[train] - centre, target[train], self.max_components)
                misses = (table[test] - centre) @ path.T + target[train].mean() - target[test, None]
                errors += np.sum(misses**2, axis=0)
            if errors.min() < lowest_error:
                lowest_error, self.n_components_ = errors.min(), int(errors.argmin()) + 1
                best = weights, scalings, tables, table
        weights, scalings, tables, table = best
        centre = table.mean(axis=0)
        slopes = coefficient_path(table - centre, target, self.n_components_)[-1]
        parts = np.split(slopes, np.cumsum([each.shape[1] for each in tables])[:-1])
        terms = [
            Term(view, scalings[view], Kernel(linear=weights[view]), part[None], np.ones(1))
            for view, part in zip(weights, parts, strict=True)
        ]
        self.member_ = KernelMember(terms, float(target.mean() - centre @ slopes))
        return self

    def _choices(self) -> list[dict[View, float]]:
        sources = tuple(range(len(self.viewer_.sources_)))
        if not sources:
            return [{NUMBERS: 1.0}]
        number_weights = _NUMBER_WEIGHTS if self.viewer_.numbers_ else [0.0]
        return [
            {View("curve", sources, order, smoothing, normalised=normalised): 1.0}
            | ({NUMBERS: weight} if weight else {})
            for (order, smoothing, normalised), weight in product(_PREPROCESSINGS, number_weights)
        ]


def coefficient_path(centred: Array, y: Array, n_components: int) -> Array:
    """PLS1 coefficients for 1 to `n_components` components, without deflating the spectra.

    Each direction is the covariance with what is left of y, made orthogonal to the earlier scores.
    """
    left = y - y.mean()
    scores = np.zeros((n_components, len(y)))
    directions = np.zeros((n_components, centred.shape[1]))
    loadings = np.zeros(n_components)
    for component in range(n_components):
        direction = left @ centred
        score = centred @ direction
        overlaps = scores @ score
        score, direction = score - overlaps @ scores, direction - overlaps @ directions
        length = np.linalg.norm(score)
        if component == 0:
            first_length = length
        if length <= 1e-13 * first_length:
            break
        scores[component], directions[component] = score / length, direction / length
        loadings[component] = scores[component] @ left
        left = left - loadings[component] * scores[component]
    return np.cumsum(loadings[:, None] * directions, axis=0)
