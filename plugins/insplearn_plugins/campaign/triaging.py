"""Which films need the costly measurement, and which can go by their spectra."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from insplearn import Assumption, Dataset, InputError
from insplearn.data import Array, as_json, has_all_spectra, messages
from insplearn.model import Model, check_coverage
from insplearn.sheets import numbers_in
from insplearn.tasks import assign_roles
from insplearn_plugins.campaign.estimates import MIN_TRAINING_FILMS, Spectra
from insplearn_plugins.campaign.goals import Goal
from insplearn_plugins.campaign.history import SheetLike

BEST, WIDE, OUTSIDE = "it may be the best", "its interval is wide", "it is out of domain"
NO_MODEL, NO_SKILL = "there is no model yet", "the model has no proven skill"
_NUMBERS = ["predicted", "lower", "upper"]


@dataclass(frozen=True)
class Triage:
    """`table` has one row an unmeasured film with spectra, the most urgent first.

    Its `decision` is "measure", "later" (needed, but past the limit) or "skip".
    """

    table: pd.DataFrame
    measure_minutes: float | None
    other_minutes: float | None
    assumptions: list[Assumption]

    @property
    def notes(self) -> list[str]:
        return messages(self.assumptions)

    def samples(self, decision: str) -> list[str]:
        return self.table.loc[self.table["decision"] == decision, "sample"].tolist()

    @property
    def minutes_saved(self) -> float | None:
        """Films put off until later save nothing."""
        cost = self.measure_minutes
        return None if cost is None else cost * len(self.samples("skip"))

    @property
    def share_saved(self) -> float | None:
        """As a share of the time to make and measure all these films."""
        if self.measure_minutes is None or self.other_minutes is None:
            return None
        whole = len(self.table) * (self.measure_minutes + self.other_minutes)
        return (self.minutes_saved or 0) / whole if whole else 0.0

    @property
    def verdict(self) -> str:
        now, later, skip = (len(self.samples(name)) for name in ("measure", "later", "skip"))
        text = f"Measure {now} of {len(self.table)} films, and skip {skip}."
        if later:
            text += f" Decide on the other {later} when those results are in."
        if self.minutes_saved is not None:
            text += f" That saves {self.minutes_saved:,.0f} minutes"
            share = self.share_saved
            text += "." if share is None else f", {share:.0%} of the lab time for these films."
        return text

    def summary(self) -> dict[str, Any]:
        return {
            "samples": self.table.to_dict("records"),
            **{decision: self.samples(decision) for decision in ("measure", "later", "skip")},
            "minutes_saved": self.minutes_saved,
            "share_saved": self.share_saved,
            **as_json(self.assumptions),
        }


def triage(
    sheet: SheetLike,
    target: str | None = None,
    *,
    conditions: Sequence[str] | None = None,
    goal: str | float = "max",
    top: int = 5,
    max_width: float | None = None,
    limit: int | None = None,
    coverage: float = 0.9,
    measure_minutes: float | None = None,
    other_minutes: float | None = None,
    spectra: Spectra | None = None,
    seed: int = 0,
    worksheet: str | None = None,
    decimal: str | None = None,
) -> Triage:
    """Decide on each film that has spectra but no result.

    A film is measured if it may be among the `top` best, if its interval is wider than `max_width`
    (by default, than the same share of the measured results), or if it is out of domain. `limit`
    caps how many are measured now. The minutes are for one film: its measurement, and all else.
    """
    aim, spectra = Goal.of(goal), (spectra or Spectra()).with_sheet_options(worksheet, decimal)
    _check_options(top, limit, coverage, max_width, measure_minutes, other_minutes)
    data = assign_roles(spectra.load(sheet), target, conditions)
    if not data.having("channel"):
        raise InputError("Triage needs spectra, and the data has none.")
    target = data.having("target")[0]
    y, has_spectra = numbers_in(data, target, empty_ok=True), has_all_spectra(data)
    films, assumptions = data[np.isnan(y) & has_spectra], list(data.assumptions)
    model = spectra.model_for(data, target, seed) if len(films) else None
    if model is None:
        table = pd.DataFrame({"sample": films.index.astype(str), "reason": NO_MODEL})
        table[_NUMBERS] = np.nan
        notes = [
            f"A model needs {MIN_TRAINING_FILMS} measured films whose results are not all equal."
            if len(films)
            else f'No film has all its spectra and lacks "{target}".'
        ]
    else:
        notes = [model.part_for(target).verdict, *model.notes]
        assumptions += model.part_for(target).inputs.assumptions_for(films)
        table = _judged(model, target, films, y[np.isfinite(y)], aim, top, max_width, coverage)
    is_needed = table["reason"].to_numpy() != ""
    is_in_time = np.cumsum(is_needed) <= (math.inf if limit is None else limit)
    table["decision"] = np.where(is_needed, np.where(is_in_time, "measure", "later"), "skip")
    table = table[["sample", "decision", *_NUMBERS, "reason"]].reset_index(drop=True)
    assumptions += [Assumption("model", note) for note in notes]
    return Triage(table, measure_minutes, other_minutes, list(dict.fromkeys(assumptions)))


def _judged(
    model: Model,
    target: str,
    films: Dataset,
    results: Array,
    goal: Goal,
    top: int,
    max_width: float | None,
    coverage: float,
) -> pd.DataFrame:
    """Predictions and reasons. Needed films come first, by their merit plus the model's spread."""
    part = model.part_for(target)
    table = model.predict(films, coverage)
    table = table[table["target"] == part.target].copy()
    predicted, lower, upper = table[_NUMBERS].to_numpy().T
    is_inside = table["in_domain"].to_numpy()
    worst, best = goal.merit_range(lower, upper)
    # A film need not be measured if `top` others are sure to beat it.
    assured = np.sort(np.append(goal.merit(results), worst[is_inside]))
    bar = assured[-top] if top <= len(assured) else -np.inf
    if max_width is None:
        max_width = float(np.ptp(np.quantile(part.y, [(1 - coverage) / 2, (1 + coverage) / 2])))
    causes = [
        np.select(
            [best >= assured.max(initial=bar), best >= bar],
            [BEST, f"it may be among the best {top}"],
            "",
        ),
        np.where(upper - lower > max_width, WIDE, ""),
        np.where(is_inside, "", OUTSIDE + " (" + table["reason"] + ")"),
        [""] * len(table) if part.has_skill else [NO_SKILL] * len(table),
    ]
    table["reason"] = ["; ".join(filter(None, row)) for row in zip(*causes, strict=True)]
    promise = goal.merit(predicted) + part.estimator.predict(films, return_std=True)[1]
    return table.iloc[np.lexsort((-promise, table["reason"] == ""))].copy()


def _check_options(top: int, limit: int | None, coverage: float, *amounts: float | None) -> None:
    check_coverage(coverage)
    if top < 1 or (limit is not None and limit < 1):
        raise InputError("--top and --limit must be 1 or more.")
    if not all(amount is None or 0 <= amount < math.inf for amount in amounts):
        raise InputError("--max-width and the minutes must be numbers of 0 or more.")
    if amounts[-2] is None and amounts[-1] is not None:
        raise InputError("--other-minutes needs --measure-minutes too.")
