"""What the four models share: their inputs, the random search, and predictions from samples."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, ValidationError
from sklearn.base import BaseEstimator, RegressorMixin

from insplearn import ComputationError
from insplearn.data import Array, Codes, codes_of, random_folds, splits
from insplearn.features import Band
from insplearn.model import with_gaps_shared
from insplearn.progress import track
from insplearn.registry import Abilities
from insplearn.runtime import invalid_options, remembered
from insplearn_plugins.bayesian.encoding import Encoder

Parts = Sequence[tuple[Codes, Codes]]

DRAWS = 200
_INNER_FOLDS = 6


class _Limits(BaseModel):
    """Each model has some of these parameters."""

    regularisation: float | None = Field(default=None, gt=0, le=1e6)
    learning_rate: float = Field(default=1, gt=0, le=1)
    neurons: int = Field(default=1, ge=1, le=2048)
    filters: int = Field(default=1, ge=1, le=256)
    components: int = Field(default=1, ge=1)
    networks: int = Field(default=1, ge=1, le=_INNER_FOLDS)
    activation: str = Field(default="softplus", pattern="^(softplus|leaky-relu)$")
    max_steps: int = Field(default=1, ge=1)
    points: int = Field(ge=8, le=4096)
    trials: int = Field(ge=0, le=100_000)


class BayesianModel(RegressorMixin, BaseEstimator):
    """With `trials`, `fit` first tries that many random settings beside its own.

    Each trial's error is kept in the user's cache folder, so a stopped search resumes.
    """

    abilities = Abilities(
        inputs=("channel", "condition", "feature"),
        groups=True,
        bands=True,
        contributions=True,
        spread=True,
        summary=True,
    )
    sees_curvatures: ClassVar[bool] = True
    points: int
    trials: int
    random_state: int | None

    @property
    def bands_(self) -> dict[str, list[Band]]:
        return self.encoder_.bands_

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        try:
            _Limits.model_validate(self.get_params(), strict=True)
        except ValidationError as error:
            raise invalid_options(type(self).__name__, error) from error
        target = np.asarray(y, dtype=float)
        self.y_mean_, self.y_scale_ = float(target.mean()), float(target.std()) or 1.0
        self.seed_ = int(np.random.default_rng(self.random_state).integers(2**31))
        self.encoder_ = Encoder(self.points, self.sees_curvatures)
        table, scaled = self.encoder_.fit_transform(X), (target - self.y_mean_) / self.y_scale_
        parts = list(splits(random_folds(codes_of(groups, len(X)), _INNER_FOLDS, self.seed_)))
        self.settings_ = self._search(table, scaled, parts) if self.trials else {}
        self._learn(table, scaled, parts, self.get_params() | self.settings_)
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        """The mean over 200 draws of the weights. The spread adds their variance to the noise's."""
        means, noises = self._draws(self.encoder_.transform(X))
        mean = self.y_mean_ + self.y_scale_ * means.mean(axis=0)
        spread = self.y_scale_ * np.sqrt(means.var(axis=0) + np.mean(noises**2, axis=0))
        return (mean, spread) if return_std else mean

    def sample(self, X: pd.DataFrame) -> Array:
        """One row of predictions for each draw of the weights, without the noise."""
        return self.y_mean_ + self.y_scale_ * self._draws(self.encoder_.transform(X))[0]

    def contributions(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each band's effect alone and beside all the rest, averaged. This approximates SHAP."""
        table, encoder = self.encoder_.transform(X), self.encoder_
        whole, nothing = self._at_means(table), self._at_means(encoder.mean_[None])
        shares = np.empty((len(X), len(encoder.players_)))
        for player in range(len(encoder.players_)):
            is_own = encoder.player_of_ == player
            alone = self._at_means(np.where(is_own, table, encoder.mean_))
            without = self._at_means(np.where(is_own, encoder.mean_, table))
            shares[:, player] = (alone - nothing + whole - without) / 2
        shares = with_gaps_shared(shares, self._draws(table)[0].mean(axis=0) - nothing)
        return pd.DataFrame(self.y_scale_ * shares, index=X.index, columns=encoder.players_)

    def summary(self) -> dict[str, Any]:
        return {"random_search": {"trials": self.trials, **self.settings_}} if self.trials else {}

    def _search(self, table: Array, y: Array, parts: Parts) -> dict[str, Any]:
        rng = np.random.default_rng(self.seed_)
        tried = [{}, *(self._random_settings(rng) for _ in range(self.trials))]
        known, folder, errors = [type(self).__name__, self.seed_, table, y, parts], _cache(), []
        with track("Random search", len(tried)) as advance:
            for changes in tried:
                settings = self.get_params() | changes | {"trials": 0}
                trial = partial(self._error_of, table, y, parts, settings)
                errors.append(remembered(folder, [known, repr(settings)], trial))
                advance()
        return tried[int(np.argmin(errors))]

    def _error_of(self, table: Array, y: Array, parts: Parts, settings: dict[str, Any]) -> float:
        try:
            return self._learn(table, y, parts, settings)
        except ComputationError:  # The range of learning rates reaches past what is stable.
            return np.inf

    def _random_settings(self, rng: np.random.Generator) -> dict[str, Any]:
        """From the ranges in Table 4 of Roch et al."""
        return {"regularisation": 10 ** rng.uniform(-4, 1)}

    def _learn(self, table: Array, y: Array, parts: Parts, settings: dict[str, Any]) -> float:
        """Fit the posterior, and return the mean squared error on the parts' held-out rows."""
        raise NotImplementedError

    def _draws(self, table: Array) -> tuple[Array, Array]:
        """The mean and the noise level of each row, for each draw of the weights."""
        raise NotImplementedError

    def _at_means(self, table: Array) -> Array:
        raise NotImplementedError

    def _normals(self, size: int) -> np.ndarray:
        """The same for every call, and in opposite pairs, which cancels half of their error."""
        half = np.random.default_rng(self.seed_).standard_normal((DRAWS // 2, size), np.float32)
        return np.stack([half, -half], axis=1).reshape(DRAWS, size)


def _cache() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("INSPLEARN_CACHE") or user_cache_path("insplearn")) / "search"
