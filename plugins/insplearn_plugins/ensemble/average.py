"""The model behind `auto`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from insplearn.folds import codes_of
from insplearn.threads import map_in_threads
from insplearn_plugins.ensemble.library import Bench, candidates
from insplearn_plugins.ensemble.members import KernelMember, TreeMember
from insplearn_plugins.ensemble.views import Viewer
from insplearn_plugins.ensemble.weights import member_weights


class SpectralEnsemble(RegressorMixin, BaseEstimator):
    """Averages models of many channels, bands, derivatives and peaks by their held-out errors.

    Where the average is not clearly better than the mean, it is shrunk towards the mean. Its
    spread is the disagreement between its members.
    """

    inputs = ("channel", "condition", "feature")

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        target = np.asarray(y, dtype=float)
        rng = np.random.default_rng(self.random_state)
        self.viewer_ = Viewer()
        views = self.viewer_.look_while_fitting(X)
        bench = Bench(views, target, codes_of(groups, len(target)), rng)
        trials = bench.try_all(candidates(self.viewer_))
        trees, tree_residuals = bench.grow_trees()
        residuals = [*(trial.residuals for trial in trials), tree_residuals, bench.mean_residuals()]
        weights, self.trust_, *self.dbg_ = member_weights(
            np.array(residuals), bench.judged_groups, rng
        )
        kept = np.flatnonzero(weights)
        self.members_: list[KernelMember | TreeMember] = map_in_threads(
            lambda number: bench.fit(trials[number]) if number < len(trials) else trees, kept
        )
        self.weights_, self.mean_ = weights[kept], float(target.mean())
        self.bands_ = self.viewer_.bands_
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        views = self.viewer_.look(X)
        votes = np.array([member.predict(views) for member in self.members_])
        average = self.weights_ @ votes
        predicted = self.mean_ + self.trust_ * (average - self.mean_)
        spread = np.sqrt(self.weights_ @ (votes - average) ** 2)
        return (predicted, spread) if return_std else predicted

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each band's and condition's share of each prediction, from the members' own shares."""
        views = self.viewer_.look(X)
        shares = np.tensordot(self.weights_, [member.shares(views) for member in self.members_], 1)
        return pd.DataFrame(self.trust_ * shares, index=X.index, columns=self.viewer_.players_)
