"""The three networks. Each gives a mean and a noise level for every sample."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn import functional

from insplearn.data import Array
from insplearn_plugins.bayesian import variational
from insplearn_plugins.bayesian.base import DRAWS, BayesianModel, Parts
from insplearn_plugins.bayesian.variational import Shape

_ACTIVATIONS = {
    "softplus": functional.softplus,
    "leaky-relu": partial(functional.leaky_relu, negative_slope=0.2),
}
_FILTER_CELLS = 3
# Each cell also reaches the dense layer by itself, with a prior this much narrower.
_CELL_WEIGHT = 0.3


class _Network(BayesianModel):
    """`networks` are trained side by side, each stopped early on another sixth of the groups."""

    def _learn(self, table: Array, y: Array, parts: Parts, settings: dict[str, Any]) -> float:
        self.activation_ = settings["activation"]
        self.shapes_ = self._shapes(table, settings)
        self.posterior_ = variational.train(
            self._forward,
            self.shapes_,
            self._arranged(table),
            y,
            parts[: settings["networks"]],
            regularisation=settings["regularisation"],
            learning_rate=settings["learning_rate"],
            max_steps=settings["max_steps"],
            rng=np.random.default_rng(self.seed_),
        )
        return self.posterior_.error

    def _draws(self, table: Array) -> tuple[Array, Array]:
        means, spreads = self.posterior_.means, self.posterior_.spreads
        network = np.arange(DRAWS) // 2 % len(means)
        weights = means[network] + spreads[network] * self._normals(means.shape[1])
        return variational.sample(self._forward, self.shapes_, weights, self._arranged(table))

    def _at_means(self, table: Array) -> Array:
        weights, inputs = self.posterior_.means, self._arranged(table)
        return variational.sample(self._forward, self.shapes_, weights, inputs)[0].mean(axis=0)

    def _random_settings(self, rng: np.random.Generator) -> dict[str, Any]:
        return super()._random_settings(rng) | {
            "learning_rate": 10 ** rng.uniform(-5, -1),
            "neurons": int(rng.integers(1, 101)),
            "activation": str(rng.choice(list(_ACTIVATIONS))),
        }

    def _dense(self, signal: Tensor, weights: Sequence[Tensor], *, last: bool = True) -> Tensor:
        """Layers of a matrix and a bias each. The last one of a network has no activation."""
        for index in range(0, len(weights), 2):
            signal = torch.baddbmm(weights[index + 1], signal, weights[index])
            if not last or index + 2 < len(weights):
                signal = _ACTIVATIONS[self.activation_](signal)
        return signal

    def _shapes(self, table: Array, settings: dict[str, Any]) -> list[Shape]:
        raise NotImplementedError

    def _arranged(self, table: Array) -> list[np.ndarray]:
        """The inputs as `_forward` takes them."""
        return [table]

    def _forward(self, weights: Sequence[Tensor], inputs: Sequence[Tensor]) -> Tensor:
        return self._dense(inputs[0], weights)


def _dense_shapes(*sizes: int) -> list[Shape]:
    return [shape for a, b in pairwise(sizes) for shape in ((a, b), (1, b))]


class BayesianMlp(_Network):
    """Three hidden layers of `neurons` each."""

    def __init__(
        self,
        neurons: int = 16,
        activation: str = "leaky-relu",
        regularisation: float = 0.1,
        learning_rate: float = 2e-3,
        networks: int = 4,
        max_steps: int = 4000,
        points: int = 256,
        trials: int = 0,
        random_state: int | None = None,
    ) -> None:
        self.neurons = neurons
        self.activation = activation
        self.regularisation = regularisation
        self.learning_rate = learning_rate
        self.networks = networks
        self.max_steps = max_steps
        self.points = points
        self.trials = trials
        self.random_state = random_state

    def _shapes(self, table: Array, settings: dict[str, Any]) -> list[Shape]:
        return _dense_shapes(self._arranged(table[:1])[0].shape[1], *[settings["neurons"]] * 3, 2)


class BayesianPcaMlp(BayesianMlp):
    """The same, on the spectra's leading principal components."""

    def __init__(
        self,
        components: int = 48,
        neurons: int = 16,
        activation: str = "leaky-relu",
        regularisation: float = 0.1,
        learning_rate: float = 2e-3,
        networks: int = 4,
        max_steps: int = 4000,
        points: int = 256,
        trials: int = 0,
        random_state: int | None = None,
    ) -> None:
        settings = neurons, activation, regularisation, learning_rate, networks, max_steps, points
        super().__init__(*settings, trials, random_state)
        self.components = components

    def _learn(self, table: Array, y: Array, parts: Parts, settings: dict[str, Any]) -> float:
        spectral = (table - self.encoder_.mean_)[:, : table.shape[1] - self.encoder_.n_numbers_]
        count = min(self.components, *spectral.shape)
        self.axes_ = np.empty((0, 0))
        if count:
            _, sizes, axes = randomized_svd(spectral, count, random_state=self.seed_)
            # Half-way to whitening: small components count, but noise does not rival the signal.
            # A component that the training rows hardly span may be large in a new row.
            typical = sizes.mean() or 1
            self.axes_ = axes.T / np.sqrt(np.maximum(sizes, typical / 4) * typical / len(table))
        return super()._learn(table, y, parts, settings)

    def _arranged(self, table: Array) -> list[np.ndarray]:
        spectral, numbers = np.split(table - self.encoder_.mean_, [len(self.axes_)], axis=1)
        return [np.hstack([spectral @ self.axes_, numbers])]


class BayesianCnn(BayesianMlp):
    """Filters three cells wide, a second layer one cell wide, and one dense layer.

    Each cell knows its position, and channels lie end to end. The dense layer sees each filter's
    sum along the spectrum, which counts bands wherever they lie.
    """

    def __init__(
        self,
        filters: int = 16,
        neurons: int = 16,
        activation: str = "leaky-relu",
        regularisation: float = 0.1,
        learning_rate: float = 5e-3,
        networks: int = 4,
        max_steps: int = 4000,
        points: int = 256,
        trials: int = 0,
        random_state: int | None = None,
    ) -> None:
        settings = neurons, activation, regularisation, learning_rate, networks, max_steps, points
        super().__init__(*settings, trials, random_state)
        self.filters = filters

    def _shapes(self, table: Array, settings: dict[str, Any]) -> list[Shape]:
        patches, numbers = self._arranged(table[:1])
        _, cells, window = patches.shape
        gathered = self.filters * (1 + cells) + numbers.shape[1]
        convolutions = _dense_shapes(window, self.filters, self.filters)
        return convolutions + _dense_shapes(gathered, settings["neurons"], 2)

    def _arranged(self, table: Array) -> list[np.ndarray]:
        """The first convolution's windows are cut once, which leaves it one matrix product."""
        shapes = self.encoder_.shapes_
        ends = np.cumsum([cells * views for cells, views in shapes], dtype=int)
        *blocks, numbers = np.split(table.astype(np.float32), ends, axis=1)
        length = max(_FILTER_CELLS, sum(cells for cells, _ in shapes))
        depth = 1 + max([views for _, views in shapes], default=0)
        curves = np.zeros((len(table), length, depth), np.float32)
        curves[..., -1], start = np.linspace(-(3**0.5), 3**0.5, length), 0
        for block, (cells, views) in zip(blocks, shapes, strict=True):
            curves[:, start : start + cells, :views] = block.reshape(-1, cells, views)
            start += cells
        windows = sliding_window_view(curves, _FILTER_CELLS, axis=1)
        return [windows.reshape(*windows.shape[:2], -1), numbers]

    def _forward(self, weights: Sequence[Tensor], inputs: Sequence[Tensor]) -> Tensor:
        patches, numbers = inputs
        signal = self._dense(patches.flatten(1, 2), weights[:4], last=False)
        signal = signal.view(*patches.shape[:3], -1)
        summed = signal.sum(dim=2) / (patches.shape[2] ** 0.5 * 2)
        gathered = torch.cat([summed, numbers, signal.flatten(2) * _CELL_WEIGHT], dim=2)
        return self._dense(gathered, weights[4:])
