"""A fitted model: predictions with intervals and a domain check, for one target or several."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from insplearn.data.assumptions import Assumption, attached, messages
from insplearn.data.dataset import Dataset
from insplearn.data.folds import evenly_spaced_rows
from insplearn.data.spectrum import Array
from insplearn.loading import Data
from insplearn.model.arrivals import admitted
from insplearn.model.domain import DomainCheck
from insplearn.model.explanation import MAX_EXPLAINED_ROWS, Explanation, explain
from insplearn.model.extrapolation import Extrapolation
from insplearn.model.intervals import DEFAULT_COVERAGE, Calibration
from insplearn.model.new_samples import new_samples
from insplearn.recipes.estimator import RecipeRegressor
from insplearn.recipes.input_columns import Inputs
from insplearn.recipes.recipe import Recipe
from insplearn.runtime.errors import InputError, choose
from insplearn.runtime.notebook import card
from insplearn.runtime.threads import single_threaded_blas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        """The channels that the model reads."""
        return list(self.part_for(None).inputs.conventions_)

    @property
    def channels_to_read(self) -> list[str] | None:
        """None for a model of simulated spectra, which takes a measured channel of any name."""
        return None if self.part_for(None).inputs.is_simulated else self.channels

    @property
    def assumptions(self) -> list[Assumption]:
        """What anyone who uses these predictions should be told."""
        verdicts = [part.verdict for part in self.targets.values() if not part.has_skill]
        return [Assumption("model", message) for message in self.notes + verdicts]

    def predict(
        self,
        data: Data | ArrayLike,
        coverage: float = DEFAULT_COVERAGE,
        *,
        above: float | None = None,
        conditions: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """One row a sample and target, in the order of `data`.

        `data` is what `load` takes, or a matrix or one row on the training axis. `conditions` gives
        columns that it lacks: one value for each sample, or one for all.

        A sample without a spectrum that the model can take gets NaN, and says why in `reason`.
        With `above`, the column `probability` is the chance that the target exceeds that value.
        `notes` has what was assumed of each sample, and `attrs["assumptions"]` the whole list.
        """
        if above is not None and not np.isfinite(above):
            raise InputError(f"--above is {above}. Give a number, in the target's unit.")
        first = self.part_for(None)
        # So that assigning a column back to a shuffled frame pairs the right rows.
        index = data.index if isinstance(data, pd.DataFrame) else None
        index = index if index is not None and index.dtype.kind in "iu" else None
        data = new_samples(data, first.training, self.channels_to_read, conditions)
        data, refusals = admitted(data, first.training, first.domain)
        assumptions = [*data.assumptions, *self.assumptions]
        is_complete = refusals == ""
        complete = data if is_complete.all() else data[is_complete]
        tables = []
        for target, part in self.targets.items():
            reasons = refusals.copy()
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
            columns |= {"in_domain": reasons == "", "reason": reasons}
            own = [
                a
                for a in part.estimator.assumptions_
                if a.samples and data.index.isin(a.samples).any()
            ]
            assumptions += own
            columns["notes"] = _notes_by_row(data.index, assumptions)
            tables.append(pd.DataFrame(columns, copy=False))
        if len(tables) > 1:
            tables = [pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)]
        elif index is not None:
            tables[0].index = index
        return attached(tables[0], assumptions)

    def explain(
        self,
        data: Data | ArrayLike | None = None,
        sample: str | None = None,
        target: str | None = None,
        *,
        conditions: Mapping[str, Any] | None = None,
    ) -> Explanation:
        """Explain one sample, or up to 200 spread over `data`, by default the training set."""
        part = self.part_for(target)
        if data is None:
            data = part.training
        else:
            data = new_samples(data, part.training, self.channels_to_read, conditions)
            data, refusals = admitted(data, part.training, part.domain)
            data = data[refusals == ""]
        if sample is not None:
            names = data.index.astype(str)
            data = data[names == choose(sample, names.unique(), "sample with all its spectra")]
        rows = evenly_spaced_rows(len(data), MAX_EXPLAINED_ROWS)
        found = explain(part.estimator, data.iloc[rows], part.target)
        return replace(found, assumptions=[*data.assumptions, *self.assumptions])

    def plot(self, name: str | None = None, target: str | None = None) -> "Axes":
        """Show what drives the model: "bands-" and a channel's name, or "shap-summary"."""
        from insplearn.model.driver_figures import driver_pictures
        from insplearn.runtime.figures import picture_named

        y = self.part_for(target).y
        measured = y[evenly_spaced_rows(len(y), MAX_EXPLAINED_ROWS)]
        return picture_named(name, driver_pictures(self.explain(target=target), measured)).shown()

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.targets)}, by the recipe {self.recipe.name}>"

    def _repr_html_(self) -> str:
        first = self.part_for(None)
        grids = {name: channel.grid_ for name, channel in first.domain.channels_.items()}
        channels = [f"{k} ({g.low:.4g} to {g.high:.4g} {g.x_unit})" for k, g in grids.items()]
        lines = [
            *(part.verdict for part in self.targets.values()),
            f"Recipe: {self.recipe.name}, fitted on {len(first.y)} samples",
            f"Inputs: {', '.join([*channels, *first.inputs.categories_])}",
            *self.notes,
        ]
        return card(f"Model of {', '.join(self.targets)}", lines)

    def part_for(self, target: str | None) -> TargetModel:
        """The model of a target, by default the first."""
        return self.targets[
            choose(target, self.targets, "target") if target else next(iter(self.targets))
        ]


def _notes_by_row(samples: pd.Index, assumptions: list[Assumption]) -> list[str]:
    general = messages(each for each in assumptions if not each.samples)
    own: dict[str, tuple[str, ...]] = {}
    for each in assumptions:
        own |= {sample: (*own.get(sample, ()), each.message) for sample in each.samples}
    texts = {key: " ".join([*key, *general]) for key in {(), *own.values()}}
    return [texts[own.get(str(sample), ())] for sample in samples]


def train(
    recipe: Recipe, seed: int, training: Dataset, y: Array
) -> tuple[RecipeRegressor, DomainCheck]:
    """Everything in a model that can be made again from its recipe and training data."""
    with single_threaded_blas():
        estimator = recipe.build(seed).fit(training, y)
        seen = recipe.augment.apply(training, y, seed)[0] if recipe.augment else training
        return estimator, DomainCheck().fit(seen)
