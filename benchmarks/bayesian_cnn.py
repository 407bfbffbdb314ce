"""Training `bayesian-cnn`, against the same network as PyTorch's tutorials would write it.

    python benchmarks/bayesian_cnn.py [--folds 5]

The rival has the same inputs, layers, priors, loss, batches and early stopping. It uses modules,
`torch.distributions`, a `DataLoader` and `torch.optim.Adam`, and trains its four networks in turn.
Both are scored on held-out boxes of pedot-dimers. Times are CPU seconds on one thread.
"""

import argparse
import copy
import time

import numpy as np
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

import insplearn
from insplearn.data import random_folds, splits
from insplearn.recipes.input_columns import Inputs
from insplearn.targets import score
from insplearn_plugins.bayesian.encoding import Encoder
from insplearn_plugins.bayesian.networks import BayesianCnn
from insplearn_plugins.bayesian.variational import misfit

OURS = BayesianCnn(random_state=0)


class Weights(nn.Module):
    def __init__(self, prior: float, *shape: int) -> None:
        super().__init__()
        self.prior = Normal(0.0, prior)
        self.mean = nn.Parameter(prior * torch.randn(shape))
        self.log_spread = nn.Parameter(torch.full(shape, np.log(0.05 * prior)))

    def forward(self) -> torch.Tensor:
        return Normal(self.mean, self.log_spread.exp()).rsample() if self.training else self.mean

    def divergence(self) -> torch.Tensor:
        return kl_divergence(Normal(self.mean, self.log_spread.exp()), self.prior).sum()


class Layer(nn.Module):
    def __init__(self, outputs: int, *inputs: int) -> None:
        super().__init__()
        self.weight = Weights(np.prod(inputs) ** -0.5, outputs, *inputs)
        self.bias = Weights(0.3, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (functional.conv1d if x.ndim == 3 else functional.linear)(
            x, self.weight(), self.bias()
        )


class Network(nn.Module):
    def __init__(self, views: int, cells: int) -> None:
        super().__init__()
        filters, bend = OURS.filters, nn.LeakyReLU(0.2)
        self.convolve = nn.Sequential(
            Layer(filters, views, 3), bend, Layer(filters, filters, 1), bend
        )
        self.head = nn.Sequential(
            Layer(OURS.neurons, filters * (cells - 1)), bend, Layer(2, OURS.neurons)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.convolve(x)
        return self.head(torch.cat([x.sum(2) / (2 * x.shape[2] ** 0.5), 0.3 * x.flatten(1)], 1))


def train_rival(x: torch.Tensor, y: torch.Tensor, train: np.ndarray, check: np.ndarray) -> Network:
    network, rows = Network(*x.shape[1:]), TensorDataset(x[train], y[train])
    optimiser = torch.optim.Adam(network.parameters(), OURS.learning_rate, (0.9, 0.99))
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.98)).eval()
    loader = DataLoader(rows, 32, sampler=RandomSampler(rows, num_samples=25 * 32))
    best, best_error, waited = network, np.inf, 0
    for _ in range(OURS.max_steps // 25):
        for batch, target in loader:
            divergence = sum(m.divergence() for m in network.modules() if isinstance(m, Weights))
            loss = misfit(network(batch), target).mean() + OURS.regularisation * divergence / len(
                rows
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            averaged.update_parameters(network)
        with torch.no_grad():
            error = functional.mse_loss(averaged(x[check])[:, 0], y[check]).item()
        waited = 0 if error < 0.995 * best_error else waited + 1
        if error < best_error:
            best, best_error = copy.deepcopy(averaged.module), error
        if waited == 12:
            break
    return best


def as_curves(encoder: Encoder, table: np.ndarray) -> torch.Tensor:
    curves = table.reshape(len(table), *encoder.shapes_[0])
    places = np.tile(np.linspace(-(3**0.5), 3**0.5, curves.shape[1]), (len(table), 1))
    return torch.tensor(np.dstack([curves, places]), dtype=torch.float32).mT.contiguous()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=5)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    data = insplearn.load("pedot-dimers")
    spectra = Inputs().fit_transform(data)[["absorption"]]
    y, groups = data["coupling_ev"].to_numpy(), data.group_codes()
    predicted, seconds = np.empty((2, len(y))), np.zeros(2)
    for train, test in splits(random_folds(groups, parser.parse_args().folds, 0)):
        start = time.process_time()
        OURS.fit(spectra.iloc[train], y[train], groups[train])
        seconds[0] += time.process_time() - start
        predicted[0, test] = OURS.predict(spectra.iloc[test])

        start, encoder = time.process_time(), Encoder(OURS.points, curvatures=True)
        x = as_curves(encoder, encoder.fit_transform(spectra.iloc[train]))
        target = torch.tensor((y[train] - y[train].mean()) / y[train].std(), dtype=torch.float32)
        parts = list(splits(random_folds(groups[train], 6, OURS.seed_)))[: OURS.networks]
        networks = [train_rival(x, target, *part).train() for part in parts]
        seconds[1] += time.process_time() - start
        new = as_curves(encoder, encoder.transform(spectra.iloc[test]))
        with torch.no_grad():
            draws = torch.stack([network(new)[:, 0] for network in networks * 50])
        predicted[1, test] = y[train].mean() + y[train].std() * draws.mean(0).numpy()
    for name, own, spent in zip(("bayesian-cnn", "rival"), predicted, seconds, strict=True):
        print(f"{name:13} {spent:6.1f} s, R² {score(y, own).r2:.3f}")
    print(f"{seconds[1] / seconds[0]:.2f} times as fast")


if __name__ == "__main__":
    main()
