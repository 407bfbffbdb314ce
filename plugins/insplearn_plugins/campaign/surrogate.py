"""The Gaussian process from conditions to the target.

It is written out here because a batch needs what scikit-learn's lacks: priors that keep a fit to
ten films sane, one length for all the columns of a category, and updates by one row.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize

from insplearn import ComputationError
from insplearn.data import Array
from insplearn_plugins.campaign.sampling import squared_distances

# The median, and the standard deviation of the logarithm. Lengths grow as √(conditions).
_LENGTH_PRIOR = (0.22, 0.7)
_SIGNAL_PRIOR = (1.0, 1.0)
_NOISE_PRIOR = (0.1, 1.5)
_MEAN_VARIANCE = 1.0
_MAX_TUNING_ROWS = 300
_JITTER = 1e-4


@dataclass(frozen=True)
class Kernel:
    """Matérn 5/2 plus a constant. `signal` and `noise` are variances of a standardised target."""

    lengths: Array
    signal: float
    noise: float

    @classmethod
    def learn(cls, x: Array, y: Array, doubt: Array, owners: NDArray[np.intp]) -> "Kernel":
        """The most probable kernel. `doubt` is each row's variance beyond the noise.

        Columns with one owner have one length. Past 300 rows, the surest 300 are used.
        """
        rows = np.lexsort((np.random.default_rng(0).random(len(y)), doubt))[:_MAX_TUNING_ROWS]
        x, y, doubt, count = x[rows], y[rows], doubt[rows], owners.max() + 1
        blocks = [x[:, owners == owner] for owner in range(count)]
        squares = np.array([squared_distances(block, block).ravel() for block in blocks])
        length_prior = (_LENGTH_PRIOR[0] * math.sqrt(count), _LENGTH_PRIOR[1])
        medians, widths = np.array([*[length_prior] * count, _SIGNAL_PRIOR, _NOISE_PRIOR]).T
        centres = np.log(medians)

        def cost(logs: Array) -> tuple[float, Array]:
            misfit, slopes = negative_log_likelihood(logs, squares, y, doubt)
            surprise = (logs - centres) / widths
            return misfit + surprise @ surprise / 2, slopes + surprise / widths

        bounds = [*[(-4, 4)] * (count + 1), (math.log(_JITTER), 1)]
        found = minimize(
            cost, centres, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5}
        )
        *lengths, signal, noise = np.exp(found.x)
        return cls(np.array(lengths)[owners], signal, noise)

    def between(self, a: Array, b: Array) -> Array:
        scale = math.sqrt(5) / self.lengths
        values = squared_distances(a * scale, b * scale)
        r = np.sqrt(values)
        values /= 3
        values += r
        values += 1
        values *= np.exp(np.negative(r, out=r), out=r)
        values *= self.signal
        values += _MEAN_VARIANCE
        return values


def negative_log_likelihood(
    logs: Array, squares: Array, y: Array, doubt: Array
) -> tuple[float, Array]:
    """Its value less a constant, and its slopes in the logs of the lengths, signal and noise."""
    weights, (signal, noise) = 5 * np.exp(-2 * logs[:-2]), np.exp(logs[-2:])
    r = np.sqrt(weights @ squares).reshape(len(y), len(y))
    decay = signal * np.exp(-r)
    matern = (1 + r + r * r / 3) * decay
    root = _inverse_root(matern + _MEAN_VARIANCE + np.diag(noise + doubt))
    alpha = root.T @ (root @ y)
    pull = (root.T @ root - np.outer(alpha, alpha)) / 2
    of_lengths = weights * (squares @ (pull * (1 + r) * decay).ravel()) / 3
    slopes = np.append(of_lengths, [np.vdot(pull, matern), noise * np.trace(pull)])
    return y @ alpha / 2 - np.log(np.diag(root)).sum(), slopes


class Posterior:
    """What is known after the rows `x`, with room for `spare` rows that `expect` adds."""

    def __init__(self, kernel: Kernel, x: Array, y: Array, doubt: Array, spare: int = 0) -> None:
        self.kernel, self.x = kernel, x
        covariance = kernel.between(x, x)
        covariance[np.diag_indices(len(x))] += kernel.noise + doubt
        self._root = np.pad(_inverse_root(covariance), (0, spare))
        self._whitened_y = self._root[: len(x), : len(x)] @ y

    @property
    def capacity(self) -> int:
        return len(self._root)

    def whitened(self, points: Array) -> Array:
        """L⁻¹ k(x, points), where L Lᵀ is the covariance of the rows so far."""
        return self._root[: len(self.x), : len(self.x)] @ self.kernel.between(self.x, points)

    def moments(self, whitened: Array) -> tuple[Array, Array]:
        """The mean and variance of the noise-free response."""
        explained = np.einsum("ij,ij->j", whitened, whitened)
        variance = np.maximum(self.kernel.signal + _MEAN_VARIANCE - explained, 1e-12)
        return self._whitened_y @ whitened[: len(self._whitened_y)], variance

    def predict(self, points: Array) -> tuple[Array, Array]:
        return self.moments(self.whitened(points))

    def left_out_scores(self) -> Array:
        """Each row's error when it is left out, over the standard deviation that was predicted."""
        root = self._root[: len(self._whitened_y), : len(self._whitened_y)]
        return self._whitened_y @ root / np.linalg.norm(root, axis=0)

    def expect(self, point: Array) -> tuple[Array, float]:
        """Take it that an experiment will return the mean, which removes the doubt around it.

        Returns the new row of L, as its part left of the diagonal and the diagonal.
        """
        size, whitened = len(self.x), self.whitened(point[None])
        diagonal = math.sqrt(self.moments(whitened)[1][0] + _JITTER)
        self._root[size, :size] = -whitened[:, 0] @ self._root[:size, :size] / diagonal
        self._root[size, size] = 1 / diagonal
        self.x = np.vstack([self.x, point])
        return whitened[:, 0], diagonal


def _inverse_root(covariance: Array) -> Array:
    factor, failure = lapack.dpotrf(covariance.T, lower=True, clean=True, overwrite_a=True)
    if failure:
        raise ComputationError("The Gaussian process could not be fitted to these rows.")
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
