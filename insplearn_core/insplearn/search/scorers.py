"""Held-out errors of many candidate feature tables on the same folds, for searches to compare."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from sklearn.base import clone

from insplearn.data.folds import Codes, codes_of, random_folds, splits
from insplearn.data.spectrum import Array
from insplearn.recipes.steps import group_keywords
from insplearn.runtime.errors import InputError
from insplearn.runtime.threads import map_in_threads, thread_count

INNER_FOLDS = 5
"""The number of folds in a search inside `fit`."""


class Scorer:
    """Cross-validates any scikit-learn regressor."""

    def __init__(self, y: Array, groups: Codes, seed: int | None, regressor: Any = None) -> None:
        self.y, self.groups, self.regressor = y, groups, regressor
        self.folds = random_folds(groups, INNER_FOLDS, seed)

    def residuals(self, tables: Sequence[Array]) -> Array:
        """One row of held-out residuals for each table."""
        return np.array([self._residuals_of(table) for table in tables])

    def rmse(self, tables: Sequence[Array]) -> Array:
        return np.sqrt(np.mean(self.residuals(tables) ** 2, axis=1))

    def _residuals_of(self, table: Array) -> Array:
        residuals = self.y.copy()
        for train, test in splits(self.folds):
            keywords = group_keywords(self.regressor, self.groups[train])
            model = clone(self.regressor).fit(table[train], self.y[train], **keywords)
            residuals[test] -= np.ravel(model.predict(table[test]))
        return residuals


class _ThreadedScorer(Scorer):
    def residuals(self, tables: Sequence[Array]) -> Array:
        shares = np.array_split(np.arange(len(tables)), 2 * thread_count())
        done = map_in_threads(lambda share: [self._residuals_of(tables[i]) for i in share], shares)
        return np.array([residuals for share in done for residuals in share])


class ForestScorer(_ThreadedScorer):
    """A random forest. Every table gets the same bootstrap draws, so luck does not rank them."""

    def __init__(
        self, y: Array, groups: Codes, seed: int | None, n_trees: int = 50, min_split: int = 10
    ) -> None:
        super().__init__(y, groups, seed)
        self.min_split = min_split
        rng = np.random.default_rng(seed)
        self.draws = np.zeros((self.folds.max() + 1, n_trees, len(y)), dtype=np.uint8)
        for draws, (train, _) in zip(self.draws, splits(self.folds), strict=True):
            chances = np.full(len(train), 1 / len(train))
            draws[:, train] = rng.multinomial(len(train), chances, size=n_trees)

    def _residuals_of(self, table: Array) -> Array:
        from insplearn.search.fast_forest import out_of_fold_forest

        return self.y - out_of_fold_forest(table, self.y, self.folds, self.draws, self.min_split)


class ClosedFormScorer(Scorer):
    """A Gaussian process with a linear plus squared-exponential kernel, each group left out.

    With P the inverse covariance, the residuals of group g are (P_gg)⁻¹ (P y)_g. The noise level is
    chosen on the first tables, and then kept. Past 250 rows, a random subset is scored.
    """

    max_rows = 250
    noise_levels = (0.002, 0.02, 0.1, 0.5, 2.0)

    def __init__(self, y: Array, groups: Codes, seed: int | None) -> None:
        self.rows = np.sort(np.random.default_rng(seed).permutation(len(y))[: self.max_rows])
        self.y = y[self.rows] - y[self.rows].mean()
        self.blocks = rows_by_group_size(groups[self.rows])
        self.noise: float | None = None

    def residuals(self, tables: Sequence[Array]) -> Array:
        if self.noise is None:
            probes = [self._kernel(table) for table in tables[:: max(1, len(tables) // 8)]]
            self.noise = min(
                self.noise_levels,
                key=lambda noise: min(np.mean(self._left_out(k, noise) ** 2) for k in probes),
            )
        return np.array([self._left_out(self._kernel(table), self.noise) for table in tables])

    def _kernel(self, table: Array) -> Array:
        centred = table[self.rows] - table[self.rows].mean(axis=0)
        norms = np.linalg.norm(centred, axis=0) * np.sqrt(table.shape[1] / len(centred))
        scaled = centred / np.where(norms > 0, norms, 1)
        dots = scaled @ scaled.T
        squares = np.diag(dots)
        return np.exp((dots - squares / 2 - squares[:, None] / 2) / 2) + dots + 1

    def _left_out(self, kernel: Array, noise: float) -> Array:
        factor, _ = lapack.dpotrf(kernel + noise * np.eye(len(kernel)), lower=True, clean=True)
        root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        alpha = root.T @ (root @ self.y)
        residuals = np.empty_like(alpha)
        for rows in self.blocks:
            columns = root.T[rows]
            if rows.shape[1] == 1:
                residuals[rows] = alpha[rows] / np.einsum("gsn,gsn->gs", columns, columns)
            else:
                residuals[rows] = np.linalg.solve(columns @ columns.mT, alpha[rows, None])[..., 0]
        return residuals


def rows_by_group_size(groups: Codes) -> list[Codes]:
    """For each size of group, a matrix with one group's row numbers on each line."""
    order = np.argsort(groups, kind="stable")
    size_of_row = np.bincount(groups)[groups[order]]
    return [order[size_of_row == size].reshape(-1, size) for size in np.unique(size_of_row)]


def make_scorer(
    how: Any, y: ArrayLike, groups: ArrayLike | None, seed: int | None, **forest: int
) -> Scorer:
    """`how` is "forest", "closed-form" or a scikit-learn regressor."""
    target = np.array(y, dtype=float)
    codes = codes_of(groups, len(target))
    if how == "forest":
        return ForestScorer(target, codes, seed, **forest)
    if how == "closed-form":
        return ClosedFormScorer(target, codes, seed)
    if not hasattr(how, "fit"):
        raise InputError(
            f'"{how}" is not a way to score features. Give "forest", "closed-form", or a '
            'registered model, as in { model = "ridge" }.'
        )
    return Scorer(target, codes, seed, how)
