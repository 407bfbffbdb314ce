"""Mean-field variational inference (Blundell et al., 2015) for several networks at once.

All weights lie in one tensor, with a row for each network. A step then costs a handful of PyTorch
calls, however many layers and networks there are.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from insplearn import ComputationError
from insplearn.data import Array, Codes

Shape = tuple[int, int]
# Weights, each (networks, inputs, outputs), and inputs, each (networks, rows, ...), to a mean and a
# raw noise level: (networks, rows, 2).
Forward = Callable[[Sequence[Tensor], Sequence[Tensor]], Tensor]

_BATCH_ROWS = 32
_FIRST_SPREAD = 0.05  # Of each weight's posterior, as a share of its prior's.
_STEPS_BETWEEN_CHECKS = 25
_PATIENT_CHECKS = 12
_AVERAGING = 0.02  # The weights that are judged and kept are a moving average.
_LEAST_NOISE = 0.01
_MOST_CHECKED_ROWS = 256
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Posterior:
    """A mixture of independent Gaussians over the weights: one row for each network."""

    means: np.ndarray
    spreads: np.ndarray
    steps: int
    error: float


def prior_spreads(shapes: Sequence[Shape]) -> Tensor:
    """Variance 1 / inputs keeps a signal's size from layer to layer. A bias has one input."""
    return torch.cat([torch.full((a * b,), a**-0.5 if a > 1 else 0.3) for a, b in shapes])


def layers(flat: Tensor, shapes: Sequence[Shape]) -> list[Tensor]:
    parts = flat.split([math.prod(shape) for shape in shapes], dim=1)
    return [part.view(len(flat), *shape) for part, shape in zip(parts, shapes, strict=True)]


def noise_of(output: Tensor) -> Tensor:
    return torch.nn.functional.softplus(output[..., 1]) + _LEAST_NOISE


def misfit(output: Tensor, y: Tensor) -> Tensor:
    """Each row's Gaussian negative log likelihood, weighted by the root of its noise level.

    The weight (Seitzer et al., 2022) stops a network from explaining hard rows away as noise.
    """
    noise = noise_of(output)
    return noise.detach().sqrt() * (((output[..., 0] - y) / noise) ** 2 / 2 + noise.log())


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _on_device(*arrays: np.ndarray) -> list[Tensor]:
    return [torch.tensor(array, dtype=torch.float32, device=device()) for array in arrays]


@contextmanager
def one_thread() -> Iterator[None]:
    """Matrices this small gain nothing from threads, whose number would change the rounding."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@one_thread()
def train(
    forward: Forward,
    shapes: Sequence[Shape],
    inputs: Sequence[np.ndarray],
    y: Array,
    parts: Sequence[tuple[Codes, Codes]],
    *,
    regularisation: float,
    learning_rate: float,
    max_steps: int,
    rng: np.random.Generator,
) -> Posterior:
    """One network for each part. Each keeps its weights from when its held-out rows fitted best.

    `regularisation` multiplies the prior's term in the evidence lower bound.
    """
    where, prior = device(), prior_spreads(shapes).to(device())
    generator = torch.Generator(where).manual_seed(int(rng.integers(2**31)))
    *tensors, target = _on_device(*inputs, y)

    def outputs(weights: Tensor, rows: Tensor) -> Tensor:
        return forward(layers(weights, shapes), [tensor[rows] for tensor in tensors])

    def noise() -> Tensor:
        return torch.randn(len(parts), len(prior), generator=generator, device=where)

    def drawn(rows: Sequence[Codes], count: int) -> Tensor:
        shuffled = np.array([np.resize(rng.permutation(own), count) for own in rows])
        return torch.tensor(shuffled, device=where)

    training, held_out = zip(*parts, strict=True)
    checked = drawn(held_out, min(_MOST_CHECKED_ROWS, max(map(len, held_out))))
    pull = regularisation / np.mean([len(rows) for rows in training])
    state = torch.stack([noise() * prior, (_FIRST_SPREAD * prior).log().expand(len(parts), -1)])
    (means, log_spreads), step = state, _Adam(state, learning_rate)
    averaged, best = state.clone(), state.clone()
    best_errors = torch.full((len(parts),), np.inf, device=where)
    precision, waited = pull / prior**2, 0
    while step.count < max_steps and waited < _PATIENT_CHECKS:
        batches = drawn(training, _STEPS_BETWEEN_CHECKS * _BATCH_ROWS)
        for rows in batches.split(_BATCH_ROWS, dim=1):
            spreads = log_spreads.exp()
            offsets = spreads * noise()
            weights = (means + offsets).requires_grad_()
            loss = misfit(outputs(weights, rows), target[rows]).mean(dim=1).sum()
            (slope,) = torch.autograd.grad(loss, weights)
            # The divergence of two Gaussians has a gradient in closed form.
            torch.addcmul(slope, means, precision, out=step.gradient[0])
            torch.addcmul(
                slope * offsets - pull, spreads * spreads, precision, out=step.gradient[1]
            )
            step()
            averaged.lerp_(state, max(_AVERAGING, 1 / step.count))
        errors = ((outputs(averaged[0], checked)[..., 0] - target[checked]) ** 2).mean(dim=1)
        is_better = errors < best_errors
        waited = 0 if (errors < 0.995 * best_errors).any() else waited + 1
        best[:, is_better], best_errors[is_better] = averaged[:, is_better], errors[is_better]
    if not best_errors.isfinite().all():
        raise ComputationError("The network's training diverged. Lower its learning_rate.")
    return Posterior(
        best[0].cpu().numpy(), best[1].exp().cpu().numpy(), step.count, float(best_errors.mean())
    )


class _Adam:
    """PyTorch's fused Adam, without the optimiser class, whose bookkeeping costs as much."""

    def __init__(self, state: Tensor, learning_rate: float) -> None:
        self.gradient, first, second = torch.zeros((3, *state.shape), device=state.device)
        count = torch.zeros((), device=state.device)
        self._tensors: list[list[Tensor]] = [
            [state],
            [self.gradient],
            [first],
            [second],
            [],
            [count],
        ]
        self._options = {"lr": learning_rate, "beta1": 0.9, "beta2": 0.99, "eps": 1e-8}
        self.count = 0

    def __call__(self) -> None:
        adam(
            *self._tensors,
            **self._options,
            fused=True,
            amsgrad=False,
            weight_decay=0,
            maximize=False,
        )
        self.count += 1


@one_thread()
def sample(
    forward: Forward, shapes: Sequence[Shape], weights: np.ndarray, inputs: Sequence[np.ndarray]
) -> tuple[Array, Array]:
    """The mean and noise level that each row of `weights` gives each row of the inputs."""
    flat, *tensors = _on_device(weights, *inputs)

    def outputs(draws: Tensor, rows: Sequence[Tensor]) -> Tensor:
        return forward(layers(draws, shapes), [r.expand(len(draws), *r.shape) for r in rows])

    found = [
        torch.cat([outputs(draws, rows) for draws in flat.split(_ROWS_AT_ONCE // len(rows[0]))])
        for rows in zip(*(tensor.split(_ROWS_AT_ONCE) for tensor in tensors), strict=True)
    ]
    output = torch.cat(found, dim=1).cpu().double()
    return output[..., 0].numpy(), noise_of(output).numpy()
