"""The model behind `auto`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from insplearn import Assumption
from insplearn.data import Array, codes_of
from insplearn.model import with_gaps_shared
from insplearn.registry import Abilities
from insplearn.runtime import map_in_threads
from insplearn_plugins.ensemble.library import Bench, candidates, chances
from insplearn_plugins.ensemble.members import KernelMember, TreeMember
from insplearn_plugins.ensemble.views import Viewer, Views
from insplearn_plugins.ensemble.weights import member_weights, trimmed

# Variance among the middle members, as a share of the target's, that halves the reach of a poor
# model's prediction. A good model keeps its reach, or it would understate the best samples.
_HALVING_DISSENT = 0.09
# The guards against chance are set for this many rows, and relax as the rows grow beyond it.
_FEW_ROWS = 128


class SpectralEnsemble(RegressorMixin, BaseEstimator):
    """Averages models of many channels, bands, derivatives and peaks by their held-out errors.

    It falls back towards the mean where it is no better than the mean, and for a sample on which
    its members disagree widely. Its spread is that disagreement.
    """

    abilities = Abilities(
        inputs=("channel", "condition", "feature"),
        groups=True,
        bands=True,
        contributions=True,
        spread=True,
        assumptions=True,
    )
    plenty_ = 1.0  # Models stored in format 1 lack it.

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    @property
    def assumptions_(self) -> list[Assumption]:
        """The plugins that were left out, and the samples that one has failed on since."""
        return list(self.viewer_.assumptions_)

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        target = np.asarray(y, dtype=float)
        rng = np.random.default_rng(self.random_state)
        self.viewer_ = Viewer()
        views = self.viewer_.look_while_fitting(X)
        bench = Bench(views, target, codes_of(groups, len(target)), rng)
        trials = bench.try_all(candidates(self.viewer_))
        forests, forest_residuals = zip(*bench.grow_forests(), strict=True)
        residuals = np.array([*(trial.residuals for trial in trials), *forest_residuals])
        self.plenty_ = max(1.0, len(target) / _FEW_ROWS)
        offered = chances(trials, len(forests))
        weights, self.trust_, self.unexplained_ = member_weights(
            residuals, bench.mean_residuals(), offered, bench.judged_groups, self.plenty_, rng
        )
        kept = np.flatnonzero(weights)
        self.members_: list[KernelMember | TreeMember] = map_in_threads(
            lambda i: bench.fit(trials[i]) if i < len(trials) else forests[i - len(trials)], kept
        )
        self.weights_, self.mean_ = weights[kept], float(target.mean())
        self.variance_ = float(target.var()) or 1.0
        self.baselines_ = np.array([member.baseline for member in self.members_])
        self.bands_ = self.viewer_.bands_
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        votes = self._votes(self.viewer_.look(X))
        predicted = self.mean_ + np.sum(self._weights_for(votes) * (votes - self.mean_), axis=0)
        spread = np.sqrt(self.weights_ @ (votes - self.weights_ @ votes) ** 2)
        return (predicted, spread) if return_std else predicted

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each band's and condition's share of each prediction, from the members' own shares."""
        views = self.viewer_.look(X)
        votes = self._votes(views)
        weights = self._weights_for(votes)
        own = np.array([member.shares(views) for member in self.members_])
        shares = np.einsum("mr,mrp->rp", weights, own)
        # Members start from different baselines. The small gap that this leaves is shared out.
        baseline = self.trust_ * self.weights_ @ (self.baselines_ - self.mean_)
        shares = with_gaps_shared(shares, np.sum(weights * (votes - self.mean_), axis=0) - baseline)
        return pd.DataFrame(shares, index=X.index, columns=self.viewer_.players_)

    def _votes(self, views: Views) -> Array:
        return np.array([member.predict(views) for member in self.members_])

    def _weights_for(self, votes: Array) -> Array:
        """They sum to less than one for a sample that the members cannot agree on."""
        weights = trimmed(self.weights_, votes)
        dissent = np.sum(weights * (votes - np.sum(weights * votes, axis=0)) ** 2, axis=0)
        halving = _HALVING_DISSENT * self.plenty_ * self.variance_
        doubt = self.unexplained_ * (dissent / halving) ** 2
        return self.trust_ * weights / (1 + doubt)
