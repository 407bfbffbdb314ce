"""The model behind `auto`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from insplearn.data import codes_of
from insplearn.runtime import map_in_threads
from insplearn_plugins.ensemble.guests import try_guests
from insplearn_plugins.ensemble.library import Bench, candidates, chances
from insplearn_plugins.ensemble.predictors import WeightedAverage
from insplearn_plugins.ensemble.views import Viewer
from insplearn_plugins.ensemble.weights import member_weights

# The guards against chance are set for this many rows, and relax as the rows grow beyond it.
_FEW_ROWS = 128


class SpectralEnsemble(WeightedAverage):
    """Averages models of many channels, bands, derivatives and peaks by their held-out errors.

    It falls back towards the mean where it is no better than the mean, and for a sample on which
    its members disagree widely. Its spread is that disagreement.
    """

    abilities = replace(WeightedAverage.abilities, summary=True)

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        target = np.asarray(y, dtype=float)
        rng = np.random.default_rng(self.random_state)
        self.viewer_ = Viewer()
        views = self.viewer_.look_while_fitting(X)
        bench = Bench(views, target, codes_of(groups, len(target)), rng)
        trials = bench.try_all(candidates(self.viewer_))
        forests, guests = bench.grow_forests(), try_guests(bench, self.random_state or 0)
        others, other_residuals = zip(*forests, *guests.values(), strict=True)
        residuals = np.array([*(trial.residuals for trial in trials), *other_residuals])
        self.plenty_ = max(1.0, len(target) / _FEW_ROWS)
        offered = chances(trials, len(others))
        weights, self.trust_, self.unexplained_ = member_weights(
            residuals, bench.mean_residuals(), offered, bench.judged_groups, self.plenty_, rng
        )
        kept = np.flatnonzero(weights)
        self.members_ = map_in_threads(
            lambda i: bench.fit(trials[i]) if i < len(trials) else others[i - len(trials)], kept
        )
        self.weights_, self.mean_ = weights[kept], float(target.mean())
        self.variance_ = float(target.var()) or 1.0
        self.baselines_ = np.array([member.baseline for member in self.members_])
        own = weights[len(trials) + len(forests) :].tolist()
        self.guest_weights_ = dict(zip(guests, own, strict=True))
        return self

    def summary(self) -> dict[str, Any]:
        """The weight that each model from another plugin earned, out of one."""
        return {"contributed_models": self.guest_weights_} if self.guest_weights_ else {}
