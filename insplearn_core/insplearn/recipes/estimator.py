"""The scikit-learn estimator that a recipe builds."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.pipeline import Pipeline

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset
from insplearn.data.log_scale import suits_logarithm
from insplearn.data.spectrum import Array
from insplearn.features.contract import Band
from insplearn.features.matrix_input import TakesMatrix
from insplearn.recipes.augmentation import Augmentation
from insplearn.recipes.input_columns import Inputs, as_dataset
from insplearn.recipes.proportionality import is_proportional
from insplearn.registry.abilities import abilities_of
from insplearn.runtime.errors import InputError
from insplearn.runtime.faults import no_exit
from insplearn.runtime.threads import single_threaded_blas

TargetScale = Literal["auto", "linear", "log"]

# How far past the training range a logarithm may be extrapolated, before 10 ** it means nothing.
_MAX_DECADES_BEYOND = 2


class RecipeRegressor(TakesMatrix, RegressorMixin, BaseEstimator):
    """Fits a pipeline on a `Dataset`, against the target or its logarithm.

    With `target_scale="auto"`, the logarithm is taken if the target is positive, its middle 90%
    spans a factor of 100, and its logarithm is the less skewed of the two. `augment` holds the
    fields of an `Augmentation`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        target_scale: TargetScale = "auto",
        augment: dict[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.pipeline = pipeline
        self.target_scale = target_scale
        self.augment = augment
        self.random_state = random_state

    @no_exit("A part of the recipe")
    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        target = np.asarray(y, dtype=float)
        if self.target_scale == "log" and target.min() <= 0:
            raise InputError(f"A target of {target.min():g} has no logarithm. Fit it as linear.")
        self.is_log_ = takes_logarithm(self.target_scale, X, target)
        scaled = np.log10(target) if self.is_log_ else target
        self.scaled_range_ = [float(scaled.min()), float(scaled.max())]
        if self.augment:
            X, scaled = Augmentation(**self.augment).apply(as_dataset(X), scaled, self.random_state)
        with single_threaded_blas():
            self.pipeline_ = clone(self.pipeline).fit(X, scaled)
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        """Predictions, and on request a spread that ranks them by doubt. It is not calibrated."""
        return self.predict_from(self.inputs_.transform(X), return_std)

    @no_exit("A part of the recipe")
    def predict_from(self, inputs: Dataset, return_std: bool = False) -> Any:
        """The same, from what `inputs_` has made of the data."""
        with single_threaded_blas():
            output = self.pipeline_[-1].predict(self._after_steps(inputs), return_std=return_std)
        mean, spread = output if return_std else (output, 0.0)
        if self.is_log_:
            lowest, highest = self.scaled_range_
            mean = 10 ** np.clip(mean, lowest - _MAX_DECADES_BEYOND, highest + _MAX_DECADES_BEYOND)
            spread = spread * mean * np.log(10)
        return (mean, spread) if return_std else mean

    def table_for(self, X: pd.DataFrame) -> Dataset:
        """The channels, conditions and features as they reach the model."""
        return self._after_steps(self.inputs_.transform(X))

    def _after_steps(self, table: Dataset) -> Dataset:
        for _, step in self.pipeline_.steps[1:-1]:
            table = step.transform(table)
        return table

    @property
    def inputs_(self) -> Inputs:
        return self.pipeline_[0]

    @property
    def parts_(self) -> list[Any]:
        """The fitted preprocessors, featurizers, selectors and model, in order."""
        return [step.part_ for _, step in self.pipeline_.steps[1:] if step.part_ is not None]

    @property
    def assumptions_(self) -> list[Assumption]:
        """What the parts say that they did without."""
        return [
            a for part in self.parts_ if abilities_of(part).assumptions for a in part.assumptions_
        ]

    @property
    def bands_(self) -> dict[str, list[Band]]:
        """Where each feature comes from, as far as its featurizer says."""
        bands: dict[str, list[Band]] = {}
        for part in self.parts_:
            can = abilities_of(part)
            bands |= part.bands_ if can.bands else {}
            for name, parents in part.parents_.items() if can.parents else ():
                bands[name] = [band for parent in parents for band in bands.get(parent, [])]
        return bands


def takes_logarithm(target_scale: TargetScale, data: pd.DataFrame, target: Array) -> bool:
    """Where the recipe leaves the scale open, the data's source may name it."""
    if target_scale == "auto" and isinstance(data, Dataset):
        target_scale = data.provenance.get("target_scale", "auto")
    if target_scale != "auto":
        return target_scale == "log"
    return suits_logarithm(target) and not is_proportional(as_dataset(data), target)
