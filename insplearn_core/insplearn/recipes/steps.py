"""Adapters that let each kind of part work on one growing table inside a `Pipeline`."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone

from insplearn.data.dataset import Dataset, Role, channels_of
from insplearn.data.folds import evenly_spaced_rows
from insplearn.data.spectrum import Array
from insplearn.registry.abilities import abilities_of
from insplearn.runtime.errors import ComputationError, InputError, choose, listing

NUMERIC: tuple[Role, ...] = ("condition", "feature")
_BACKGROUND_ROWS = 256


class _Step(BaseEstimator):
    """Hands a part the columns that it asks for, and the groups if it takes them."""

    default_inputs: ClassVar[tuple[Role, ...]] = NUMERIC

    def __init__(self, part: Any, channels: Sequence[str] | None = None) -> None:
        self.part = part
        self.channels = channels

    def _start(self, table: Dataset) -> dict[str, Any]:
        """Make a fresh `part_`, choose its columns, and return the keywords for fitting it."""
        self.part_ = clone(self.part)
        roles = abilities_of(self.part_).inputs or self.default_inputs
        spectral = table.having("channel")
        chosen = [choose(name, spectral, "channel") for name in self.channels or spectral]
        self.columns_ = [c for c in table.having(*roles) if c in chosen or c not in spectral]
        if not self.columns_:
            raise InputError(
                f"{type(self.part_).__name__} needs a {' or '.join(roles)}, and the recipe has "
                "none at that step. Check the order of its steps, --channels and --conditions."
            )
        groups = table.having("group")
        return group_keywords(self.part_, table[groups[0]].to_numpy()) if groups else {}

    def columns_from(self, table: Dataset) -> Dataset:
        return table[self.columns_]


class _Transformer(TransformerMixin, _Step):
    def fit(self, X: Dataset, y: Array | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def _fit_part(self, table: Dataset, y: Array | None) -> Any:
        keywords = self._start(table)
        given = self.columns_from(table)
        if hasattr(self.part_, "fit_transform"):
            return self.part_.fit_transform(given, y, **keywords)
        return self.part_.fit(given, y, **keywords).transform(given)


class Preprocess(_Transformer):
    """Replaces channels by what a preprocessor makes of them."""

    default_inputs = ("channel",)

    def fit_transform(self, X: Dataset, y: Array | None = None) -> Dataset:
        return self._replaced(X, self._fit_part(X, y))

    def transform(self, X: Dataset) -> Dataset:
        return self._replaced(X, self.part_.transform(self.columns_from(X)))

    def _replaced(self, table: Dataset, changed: pd.DataFrame) -> Dataset:
        return table.assign(**{name: changed[name].to_numpy() for name in self.columns_})


class AddFeatures(_Transformer):
    """Appends a featurizer's numbers. A missing one takes its median over the training rows."""

    default_inputs = ("channel",)

    def fit_transform(self, X: Dataset, y: Array | None = None) -> Dataset:
        features = self.measure_while_fitting(X, y).dropna(axis=1, how="all")
        taken = [name for name in features.columns if name in X.columns]
        if taken:
            raise InputError(f"Two columns of the recipe share a name: {listing(taken)}.")
        self.names_ = list(features.columns)
        self.medians_ = features.median().to_numpy()
        return self._appended(X, features)

    def transform(self, X: Dataset) -> Dataset:
        return self._appended(X, self.measure(X)[self.names_])

    def measure_while_fitting(self, table: Dataset, y: Array | None) -> pd.DataFrame:
        return self._named(self._fit_part(table, y), table)

    def measure(self, table: Dataset) -> pd.DataFrame:
        """The featurizer's own numbers, with NaN where it found nothing."""
        return self._named(self.part_.transform(self.columns_from(table)), table)

    def _named(self, output: Any, table: Dataset) -> pd.DataFrame:
        values = np.asarray(output, dtype=float).reshape(len(table), -1)
        if isinstance(output, pd.DataFrame):
            names = list(output.columns)
        elif hasattr(self.part_, "get_feature_names_out"):
            names = list(self.part_.get_feature_names_out())
        else:
            names = [f"{type(self.part_).__name__}_{i + 1}" for i in range(values.shape[1])]
        finite = np.where(np.isfinite(values), values, np.nan)
        return pd.DataFrame(finite, index=table.index, columns=[str(name) for name in names])

    def _appended(self, table: Dataset, features: pd.DataFrame) -> Dataset:
        filled = np.where(features.isna(), self.medians_, features)
        added = pd.DataFrame(filled, index=table.index, columns=self.names_)
        roles: dict[str, Role] = dict.fromkeys(self.names_, "feature")
        return Dataset(pd.concat([table, added], axis=1), roles=table.roles | roles)


class SelectFeatures(_Transformer):
    """Drops the conditions and features that a selector rejects."""

    part_: Any = None  # A model file holds the choice, and not the selector that made it.

    def fit_transform(self, X: Dataset, y: Array | None = None) -> Dataset:
        keywords = self._start(X)
        kept = self.part_.fit(self.columns_from(X), y, **keywords).get_support()
        self.dropped_ = [name for name, keep in zip(self.columns_, kept, strict=True) if not keep]
        return self.transform(X)

    def transform(self, X: Dataset) -> Dataset:
        return X.drop(columns=self.dropped_)


class FinalModel(RegressorMixin, _Step):
    """The regressor, with a predictive spread whether or not it has one of its own."""

    def fit(self, X: Dataset, y: Array) -> Self:
        keywords = self._start(X)
        given = self.columns_from(X)
        self.part_.fit(given, y, **keywords)
        rows = evenly_spaced_rows(len(X), _BACKGROUND_ROWS)
        self.background_ = None if channels_of(given) else given.to_numpy(dtype=float)[rows]
        self.target_std_ = float(np.std(y))
        return self

    def predict(self, X: Dataset, return_std: bool = False) -> Any:
        given = self.columns_from(X)
        if return_std and abilities_of(self.part_).spread:
            mean, spread = map(np.ravel, self.part_.predict(given, return_std=True))
        else:
            mean = np.ravel(self.part_.predict(given))
            spread = self._remoteness(given) if return_std else mean
        if not (np.isfinite(mean).all() and np.isfinite(spread).all()):
            raise ComputationError(f"{type(self.part_).__name__} predicted NaN or infinity.")
        return (mean, spread) if return_std else mean

    def _remoteness(self, given: Dataset) -> Array:
        """Distance to the nearest training rows, as a stand-in for a model's own doubt."""
        if self.background_ is None:
            return np.full(len(given), self.target_std_)
        scale = self.background_.std(axis=0)
        scale[scale == 0] = 1
        distances = cdist(given.to_numpy(dtype=float) / scale, self.background_ / scale)
        nearest = np.sort(distances, axis=1)[:, :5].mean(axis=1)
        return self.target_std_ * nearest / np.sqrt(len(scale))


def group_keywords(estimator: Any, groups: ArrayLike | None) -> dict[str, Any]:
    """The keywords that give `fit` the groups, if it takes them."""
    return {"groups": groups} if abilities_of(estimator).groups else {}
