"""Kernel ridge regression, which is a Gaussian process's mean, with closed-form held-out errors."""

from dataclasses import dataclass, replace

import numpy as np

from insplearn.data import Array, Codes

# Noise over signal variance, from nearly exact data to nearly pure noise.
NOISE_RATIOS = 10 ** np.arange(-7, 1.6, 0.75)

_CLIP_SIGMAS = 3.0
_PATH_NODES, _PATH_WEIGHTS = np.polynomial.legendre.leggauss(6)


@dataclass(frozen=True)
class Scaling:
    """Centres a table and brings its rows to a mean squared length of one."""

    centre: Array
    limit: Array | None
    factor: Array

    @classmethod
    def learn(cls, values: Array, per_column: bool, y: Array | None = None) -> "Scaling":
        """`per_column` is for unlike features: each is standardised, and clipped at 3 sigma.

        With `y`, each column is also weighted by its squared correlation with it.
        """
        centre, spread = values.mean(axis=0), values.std(axis=0)
        spread[spread <= 1e-12 * np.abs(centre)] = 0
        factor = np.ones_like(spread)
        if per_column:
            factor = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        if y is not None:
            factor *= ((y - y.mean()) @ values * factor / (y.std() or 1) / len(y)) ** 2
        factor /= np.linalg.norm(factor * spread) or np.inf
        return cls(centre, _CLIP_SIGMAS * spread if per_column else None, factor)

    def apply(self, values: Array) -> Array:
        centred = values - self.centre
        if self.limit is not None:
            np.clip(centred, -self.limit, self.limit, out=centred)
        centred *= self.factor
        return centred


@dataclass(frozen=True)
class Kernel:
    """`linear` times the dot product, plus `curved` times a function of distance over `length`.

    That function is Matérn 5/2 if `rough`, and the squared exponential if not.
    """

    linear: float = 0.0
    curved: float = 0.0
    length: float = 1.0
    rough: bool = True

    def times(self, weight: float) -> "Kernel":
        return replace(self, linear=self.linear * weight, curved=self.curved * weight)

    def between(self, a: Array, b: Array, dots: Array | None = None) -> Array:
        dots = a @ b.T if dots is None else dots
        if not self.curved:
            return self.linear * dots
        squared = self._squared_distances(a, b, dots)
        if self.rough:
            r = np.sqrt(5 * squared)
            similarity = (1 + r + r * r / 3) * np.exp(-r)
        else:
            similarity = np.exp(-squared / 2)
        return (
            self.curved * similarity + self.linear * dots
            if self.linear
            else self.curved * similarity
        )

    def shares(self, rows: Array, basis: Array, alpha: Array) -> Array:
        """Integrated gradients from the origin: each column's share of k(row, basis) · alpha.

        For the linear part these are its exact SHAP values.
        """
        slopes = np.tile(self.linear * (alpha @ basis), (len(rows), 1))
        dots = rows @ basis.T
        for node, weight in zip((_PATH_NODES + 1) / 2, _PATH_WEIGHTS / 2, strict=True):
            if not self.curved:
                break
            squared = self._squared_distances(node * rows, basis, node * dots)
            r = np.sqrt(5 * squared)
            falloff = 5 / 3 * (1 + r) * np.exp(-r) if self.rough else np.exp(-squared / 2)
            pull = weight * self.curved / self.length**2 * falloff * alpha
            slopes += pull @ basis - node * rows * pull.sum(axis=1, keepdims=True)
        return slopes * rows

    def _squared_distances(self, a: Array, b: Array, dots: Array) -> Array:
        lengths = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
        return np.maximum(lengths - 2 * dots, 0) / self.length**2


class RidgePath:
    """Fits with a free intercept at every noise ratio, from one eigendecomposition."""

    def __init__(self, gram: Array, y: Array) -> None:
        self.y, self.column_means = y, gram.mean(axis=0)
        centred = gram - self.column_means - self.column_means[:, None] + self.column_means.mean()
        self.signal = max(np.trace(centred) / len(y), 1e-12)
        # Adding a constant makes the intercept's direction the last eigenvector.
        variances, directions = np.linalg.eigh(centred / self.signal + 3)
        self.directions = directions[:, :-1]
        self.inverses = 1 / (np.maximum(variances[:-1, None], 0) + NOISE_RATIOS)
        self.alphas = self.directions @ (self.inverses * (y @ self.directions)[:, None])

    def predict(self, cross_gram: Array) -> Array:
        return self.y.mean() + (cross_gram - self.column_means) @ self.alphas / self.signal

    def left_out_residuals(self, blocks: list[Codes]) -> Array:
        """With P the precision matrix, group g left out has the residuals (P_gg)⁻¹ α_g."""
        residuals = np.empty_like(self.alphas)
        for rows in blocks:
            own = self.directions[rows]
            if rows.shape[1] == 1:
                residuals[rows[:, 0]] = self.alphas[rows[:, 0]] / (own[:, 0] ** 2 @ self.inverses)
                continue
            n_groups, size = rows.shape
            products = (own[:, :, None] * own[:, None]).reshape(n_groups * size**2, -1)
            precisions = np.moveaxis(
                (products @ self.inverses).reshape(n_groups, size, size, -1), 3, 1
            )
            solved = np.linalg.solve(precisions, self.alphas[rows].mT[..., None])
            residuals[rows] = solved[..., 0].mT
        return residuals


def solve_on_basis(cross_gram: Array, basis: Codes, y: Array, noise: float) -> tuple[Array, float]:
    """Coefficients of the basis rows, and the intercept.

    It is exact if every row is in the basis, and the Nyström approximation if not.
    """
    gram, column_means = cross_gram[basis], cross_gram.mean(axis=0)
    if len(basis) == len(y):
        centred = gram - column_means - column_means[:, None] + column_means.mean()
        alpha = np.linalg.solve(centred + noise * np.eye(len(y)), y - y.mean())
        alpha -= alpha.mean()
    else:
        jitter = 1e-9 * np.trace(gram) / len(gram) + 1e-300
        whitening = np.linalg.inv(np.linalg.cholesky(gram + jitter * np.eye(len(gram)))).T
        features = (cross_gram - column_means) @ whitening
        normal = features.T @ features + noise * np.eye(len(basis))
        alpha = whitening @ np.linalg.solve(normal, features.T @ (y - y.mean()))
    return alpha, float(y.mean() - column_means @ alpha)
