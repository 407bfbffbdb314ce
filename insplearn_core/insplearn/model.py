"""A fitted model: predictions with intervals and a domain check, for one target or several."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from insplearn.dataset import Dataset
from insplearn.domain import DomainCheck
from insplearn.errors import InputError, choose
from insplearn.estimator import RecipeRegressor
from insplearn.explanation import MAX_EXPLAINED_ROWS, Explanation, explain
from insplearn.extrapolation import Extrapolation
from insplearn.folds import evenly_spaced_rows
from insplearn.inputs import Inputs, as_dataset
from insplearn.intervals import DEFAULT_COVERAGE, Calibration
from insplearn.recipe import Recipe
from insplearn.registry import Registry
from insplearn.spectrum import Array
from insplearn.task import has_all_spectra
from insplearn.threads import single_threaded_blas

__all__ = ["Model", "TargetModel"]


@dataclass(frozen=True)
class TargetModel:
    """The model of one target. `verdict` is the first line of its validation."""

    target: str
    training: Dataset
    y: Array
    estimator: RecipeRegressor
    domain: DomainCheck
    calibration: Calibration
    verdict: str
    has_skill: bool

    @property
    def inputs(self) -> Inputs:
        return self.domain.inputs_

    @cached_property
    def extrapolation(self) -> Extrapolation:
        return Extrapolation(self.estimator, self.training, self.y)


@dataclass(frozen=True)
class Model:
    """`notes` say what happened on loading, such as a refit."""

    recipe: Recipe
    seed: int
    targets: dict[str, TargetModel]
    notes: list[str] = field(default_factory=list)

    @property
    def channels(self) -> list[str]:
        return list(self.part_for(None).inputs.conventions_)

    @property
    def channels_to_read(self) -> list[str] | None:
        """None for a model of simulated spectra, which takes a measured channel of any name."""
        return None if self.part_for(None).inputs.is_simulated else self.channels

    @property
    def warnings(self) -> list[str]:
        """What anyone who uses these predictions should be told."""
        return self.notes + [part.verdict for part in self.targets.values() if not part.has_skill]

    def predict(
        self, data: pd.DataFrame, coverage: float = DEFAULT_COVERAGE, *, above: float | None = None
    ) -> pd.DataFrame:
        """One row a sample and target, in the order of `data`.

        A sample that lacks a spectrum gets NaN, and says so in `reason`. With `above`, the column
        `probability` is the chance that the target exceeds that value.
        """
        if above is not None and not np.isfinite(above):
            raise InputError(f"--above is {above}. Give a number, in the target's unit.")
        data = as_dataset(data)
        is_complete = self._complete_rows(data)
        complete = data if is_complete.all() else data[is_complete]
        tables = []
        for target, part in self.targets.items():
            reasons = np.full(len(data), "a spectrum is missing", dtype=object)
            inputs = part.inputs.transform(complete)
            predicted, spread = part.estimator.predict_from(inputs, return_std=True)
            lower, upper = part.calibration.bounds(predicted, spread, coverage)
            found = {"predicted": predicted, "lower": lower, "upper": upper}
            if above is not None:
                found["probability"] = part.calibration.chance_above(predicted, spread, above)
            numbers = np.full((len(found), len(data)), np.nan)
            numbers[:, is_complete] = list(found.values())
            with single_threaded_blas():
                unlike = ["; ".join(row) for row in part.domain.reasons_from(inputs)]
                beyond = part.extrapolation.reasons(inputs, predicted, upper - lower)
            reasons[is_complete] = [a or b for a, b in zip(unlike, beyond, strict=True)]
            columns = {"sample": data.index.astype(str).array, "target": [target] * len(data)}
            columns |= dict(zip(found, numbers, strict=True))
            tables.append(
                pd.DataFrame(columns | {"in_domain": reasons == "", "reason": reasons}, copy=False)
            )
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    def explain(
        self,
        data: pd.DataFrame | None = None,
        sample: str | None = None,
        target: str | None = None,
    ) -> Explanation:
        """Explain one sample, or up to 200 spread over `data`, by default the training set."""
        part = self.part_for(target)
        data = part.training if data is None else as_dataset(data)
        data = data[self._complete_rows(data)]
        if sample is not None:
            names = data.index.astype(str)
            data = data[names == choose(sample, names.unique(), "sample with all its spectra")]
        rows = evenly_spaced_rows(len(data), MAX_EXPLAINED_ROWS)
        return explain(part.estimator, data.iloc[rows], part.target)

    def part_for(self, target: str | None) -> TargetModel:
        """The model of a target, by default the first."""
        return self.targets[
            choose(target, self.targets, "target") if target else next(iter(self.targets))
        ]

    def _complete_rows(self, data: Dataset) -> np.ndarray:
        where = data.provenance.get("location", "The data")
        columns = self.part_for(None).inputs.channel_columns(data)
        is_complete = has_all_spectra(data, list(columns.values()))
        if not is_complete.any():
            raise InputError(f"{where}: no sample has every channel ({', '.join(self.channels)}).")
        return is_complete


def train(
    recipe: Recipe, seed: int, training: Dataset, y: Array, registry: Registry | None
) -> tuple[RecipeRegressor, DomainCheck]:
    """Everything in a model that can be made again from its recipe and training data."""
    with single_threaded_blas():
        estimator = recipe.build(seed, registry).fit(training, y)
        seen = recipe.augment.apply(training, y, seed)[0] if recipe.augment else training
        return estimator, DomainCheck().fit(seen)
