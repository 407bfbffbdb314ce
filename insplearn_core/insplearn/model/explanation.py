"""Which bands and conditions move a prediction, for one sample or over many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Array
from insplearn.features.contract import Band
from insplearn.model.shapley import shap_values
from insplearn.recipes.estimator import RecipeRegressor
from insplearn.registry.abilities import abilities_of
from insplearn.runtime.errors import InputError
from insplearn.runtime.threads import single_threaded_blas

MAX_EXPLAINED_ROWS = 200


@dataclass(frozen=True)
class Explanation:
    """`baseline` plus a row of `contributions` is that row's prediction, or its log₁₀.

    `table` holds the spectra, conditions and features as the model saw them.
    """

    target: str
    contributions: pd.DataFrame
    baseline: float
    bands: dict[str, list[Band]]
    table: Dataset
    is_log: bool
    assumptions: Sequence[Assumption] = ()

    @property
    def importance(self) -> pd.Series:
        """Mean absolute contribution, largest first."""
        return self.contributions.abs().mean().sort_values(ascending=False, kind="stable")

    @property
    def unit(self) -> str:
        return f"log₁₀ {self.target}" if self.is_log else self.target

    @property
    def is_one_sample(self) -> bool:
        return len(self.contributions) == 1

    @property
    def headline(self) -> str:
        """The explanation in words, as the report gives it."""
        if not self.is_one_sample:
            return (
                f"Each of {len(self.contributions)} predictions of {self.unit} is "
                f"{self.baseline:.4g} plus the effects of its inputs."
            )
        total = self.baseline + self.contributions.to_numpy().sum()
        return (
            f'Sample "{self.contributions.index[0]}": {self.unit} is predicted as {total:.4g}, '
            f"from a baseline of {self.baseline:.4g}."
        )

    def leading(self, count: int = 8) -> pd.DataFrame:
        """The inputs with the largest effects, as a table for people."""
        sizes = self.importance.head(count)
        bands = [map(str, dict.fromkeys(self.bands.get(name, []))) for name in sizes.index]
        table = pd.DataFrame({"Input": sizes.index, "Band": [", ".join(each) for each in bands]})
        if self.is_one_sample:
            table["Effect"] = self.contributions[sizes.index].to_numpy()[0]
        else:
            table["Mean |effect|"] = sizes.to_numpy()
        adds_nothing = ((table["Band"] == table["Input"]) | (table["Band"] == "")).all()
        return table.drop(columns="Band") if adds_nothing else table

    def summary(self) -> dict[str, Any]:
        """The inputs by importance, each with its mean contribution and its bands."""
        drivers = [
            {
                "name": name,
                "importance": importance,
                "contribution": self.contributions[name].mean(),
                "bands": [vars(band) for band in self.bands.get(name, [])],
            }
            for name, importance in self.importance.items()
        ]
        return {
            "target": self.target,
            "scale": "log10" if self.is_log else "linear",
            "samples": list(self.contributions.index),
            "baseline": self.baseline,
            "drivers": drivers,
        }


def with_gaps_shared(shares: Array, totals: Array) -> Array:
    """Rows of approximate shares, made to add up to their totals. Large shares move the most."""
    sizes = np.abs(shares) + 1e-300
    return shares + (totals - shares.sum(axis=1))[:, None] * (sizes / sizes.sum(axis=1)[:, None])


def can_explain(estimator: RecipeRegressor) -> bool:
    final = estimator.pipeline_[-1]
    return abilities_of(final.part_).contributions or final.background_ is not None


def explain(estimator: RecipeRegressor, data: pd.DataFrame, target: str) -> Explanation:
    """SHAP values of the features, or a model's own `contributions` if it takes whole spectra."""
    final = estimator.pipeline_[-1]
    if not can_explain(estimator):
        name = type(final.part_).__name__
        raise InputError(f"{name} takes whole spectra and has no `contributions` method.")
    with single_threaded_blas():
        table = estimator.table_for(data)
        given = final.columns_from(table)
        if abilities_of(final.part_).contributions:
            contributions = final.part_.contributions(given)
        else:
            values = shap_values(final.part_, given, final.background_)
            contributions = pd.DataFrame(values, index=given.index, columns=given.columns)
        baseline = float(np.mean(final.predict(table) - contributions.sum(axis=1)))
    return Explanation(target, contributions, baseline, estimator.bands_, table, estimator.is_log_)
