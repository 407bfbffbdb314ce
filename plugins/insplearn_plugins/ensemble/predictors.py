"""What a fitted `auto` and a fitted `pls` are. Nothing here knows how they were trained."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from insplearn import Assumption
from insplearn.data import Array
from insplearn.features import Band
from insplearn.model import with_gaps_shared
from insplearn.registry import Abilities
from insplearn_plugins.ensemble.members import KernelMember, Member
from insplearn_plugins.ensemble.views import Viewer, Views

# Variance among the middle members, as a share of the target's, that halves the reach of a poor
# model's prediction. A good model keeps its reach, or it would understate the best samples.
_HALVING_DISSENT = 0.09
_TRIMMED_SHARE = 0.2


class _OnViews(RegressorMixin, BaseEstimator):
    viewer_: Viewer

    @property
    def bands_(self) -> dict[str, list[Band]]:
        return self.viewer_.bands_


class OneMember(_OnViews):
    """The prediction of a single member."""

    abilities = Abilities(
        inputs=("channel", "condition", "feature"), groups=True, bands=True, contributions=True
    )

    member_: KernelMember

    def predict(self, X: pd.DataFrame) -> Any:
        return self.member_.predict(self.viewer_.look(X))

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        shares = self.member_.shares(self.viewer_.look(X))
        return pd.DataFrame(shares, index=X.index, columns=self.viewer_.players_)


class WeightedAverage(_OnViews):
    """The members' trimmed average, drawn towards `mean_` by doubt and by their dissent."""

    abilities = Abilities(
        inputs=("channel", "condition", "feature"),
        groups=True,
        bands=True,
        contributions=True,
        spread=True,
        assumptions=True,
    )
    members_: list[Member]
    weights_: Array
    baselines_: Array
    mean_: float
    variance_: float
    trust_: float
    unexplained_: float
    plenty_: float

    @property
    def assumptions_(self) -> list[Assumption]:
        """The plugins that were left out, and the samples that one has failed on since."""
        return list(self.viewer_.assumptions_)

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


def trimmed(weights: Array, votes: Array) -> Array:
    """For each sample, the weights without the lowest and highest fifth of the vote.

    One member that extrapolates wildly then cannot drag the average with it.
    """
    order = np.argsort(votes, axis=0, kind="stable")
    ends = np.cumsum(weights[order], axis=0)
    kept = np.diff(
        np.clip(ends, _TRIMMED_SHARE, 1 - _TRIMMED_SHARE), axis=0, prepend=_TRIMMED_SHARE
    )
    return np.take_along_axis(kept / kept.sum(axis=0), np.argsort(order, axis=0), axis=0)
