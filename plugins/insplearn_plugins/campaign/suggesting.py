"""The next batch of experiments."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from insplearn import Assumption, InputError
from insplearn.data import Array, messages
from insplearn.runtime import single_threaded_blas
from insplearn_plugins.campaign.batches import BatchSearch
from insplearn_plugins.campaign.entries import add_batch
from insplearn_plugins.campaign.estimates import Spectra, add_estimates
from insplearn_plugins.campaign.goals import Acquisition, Goal, Method
from insplearn_plugins.campaign.history import (
    MIN_RESULTS,
    History,
    SheetColumns,
    SheetLike,
    columns_of,
    read_history,
)
from insplearn_plugins.campaign.response import Response, TargetScale
from insplearn_plugins.campaign.sampling import check_batch, spread_out
from insplearn_plugins.campaign.space import RESULT_KEYS, Record, Space, SpaceLike
from insplearn_plugins.campaign.writing import locked

if TYPE_CHECKING:
    import pandas as pd

FIND_SPECTRA = Spectra()


@dataclass(frozen=True)
class Suggestions:
    """`records` has each experiment's conditions, prediction and 90% bounds, best first.

    `response` is `None`, and the predictions NaN, while there are too few results for a model.
    """

    records: list[Record]
    rows: Array
    space: Space
    goal: Goal
    history: History
    response: Response | None

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.records)

    @property
    def assumptions(self) -> list[Assumption]:
        return list(dict.fromkeys(self.history.assumptions))

    @property
    def notes(self) -> list[str]:
        return messages(self.assumptions)

    @property
    def counts(self) -> dict[str, int]:
        """The rows that were measured, estimated from spectra, and pending."""
        measured = int(self.history.is_measured.sum())
        known = len(self.response.known_rows) if self.response else measured
        pending = len(self.history.rows) - known
        return {"measured": measured, "from_spectra": known - measured, "pending": pending}

    @property
    def headline(self) -> str:
        target = self.history.target
        text = "{measured} measured, {from_spectra} estimated from spectra, {pending} pending."
        text = text.format(**self.counts)
        for best in self.best_so_far():
            conditions = ", ".join(f"{name} = {best[name]}" for name in self.space.names)
            text += f" Best {target} so far ({self.goal}): {best[target]:.4g}, at {conditions}."
        return text

    def best_so_far(self, count: int = 1) -> list[Record]:
        """The best measured rows: each one's place in the sheet, conditions and result."""
        history = self.history
        order = np.argsort(-self.goal.merit(history.y), kind="stable")
        best = order[: min(count, history.is_measured.sum())]
        return [
            {"place": history.places[row]} | record | {history.target: float(history.y[row])}
            for row, record in zip(best, self.space.records(history.rows[best]), strict=True)
        ]


def suggest(
    sheet: SheetLike,
    space: SpaceLike,
    target: str,
    batch: int,
    *,
    goal: str | float = "max",
    acquisition: Method = "ucb",
    explore: float = 2.0,
    repeats: bool = False,
    target_scale: TargetScale = "auto",
    spectra: Spectra | None = FIND_SPECTRA,
    append: bool = False,
    partial: bool = False,
    seed: int = 0,
    worksheet: str | None = None,
    decimal: str | None = None,
) -> Suggestions:
    """Choose `batch` different experiments. The sheet changes only with `append`.

    `goal` is "max", "min" or a number to hit. `explore` is the number of standard deviations that
    UCB adds. `repeats` allows conditions that have been measured. `spectra=None` ignores spectra.
    With `partial`, a model that runs out of experiments returns those that are left.
    `worksheet` names a workbook's tab, and `decimal` the mark of numbers that do not show theirs.
    """
    check_batch(batch, seed)
    chosen, aim = Space.load(space), Goal.of(goal)
    Acquisition(aim, acquisition, explore)
    if append and not isinstance(sheet, str | os.PathLike):
        raise InputError("append=True needs the path of a sheet.")
    if append:
        Path(sheet).stat()  # A mistyped name must not leave a lock file or a folder behind.
    rng = np.random.default_rng(seed)
    source = (spectra or FIND_SPECTRA).with_sheet_options(worksheet, decimal)
    with locked(Path(sheet)) if append else nullcontext():
        columns = columns_of(sheet, **source.sheet_options)
        history = read_history(columns, chosen, target)
        taken = history.rows[~history.is_measured] if repeats else history.rows
        if history.can_be_modelled:
            if spectra is not None:
                add_estimates(history, columns, source, seed)
            with single_threaded_blas():
                response = Response(chosen, history, aim, target_scale)
                scoring = Acquisition(response.goal, acquisition, explore)
                pending = history.rows[~response.is_known]
                rows = BatchSearch(response, scoring, taken, pending, rng).pick(batch, partial)
                predictions = response.predict(rows)
        else:
            message = (
                f"A model needs {MIN_RESULTS} results that are not all equal, so this batch just "
                "fills the space."
            )
            history.assumptions.append(Assumption("model", message))
            rows = spread_out(chosen, batch, rng, taken)
            response, predictions = None, np.full((3, batch), np.nan)
        records = chosen.records(rows)
        if append and records and isinstance(columns, SheetColumns):
            folders = source.folders(Path(sheet))
            labels, passed_over = add_batch(columns, chosen, target, records, folders)
            history.assumptions += passed_over
            records = [label | record for label, record in zip(labels, records, strict=True)]
    for record, numbers in zip(records, predictions.T.tolist(), strict=True):
        record.update(zip(RESULT_KEYS, numbers, strict=True))
    return Suggestions(records, rows, chosen, aim, history, response)
