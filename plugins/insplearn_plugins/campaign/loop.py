"""A campaign for scripts: ask for experiments, and tell their results."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from insplearn import Assumption, InputError
from insplearn.data import messages
from insplearn.runtime import check_writable, write_text
from insplearn_plugins.campaign.entries import enter_results
from insplearn_plugins.campaign.estimates import Spectra
from insplearn_plugins.campaign.goals import Goal
from insplearn_plugins.campaign.history import SheetColumns
from insplearn_plugins.campaign.sampling import (
    check_batch,
    check_target_name,
    first_sheet,
    spread_out,
)
from insplearn_plugins.campaign.space import RESULT_KEYS, Space, SpaceLike
from insplearn_plugins.campaign.suggesting import FIND_SPECTRA, Suggestions, suggest
from insplearn_plugins.campaign.triaging import Triage, triage
from insplearn_plugins.campaign.writing import create_sheet, locked, paths_among


class Campaign:
    """All its state is in the sheet, which is read afresh for each call.

    Any number of processes may share the sheet. `assumptions` are those of the last `ask`, and
    `notes` their sentences.
    """

    def __init__(
        self,
        sheet: str | os.PathLike[str],
        space: SpaceLike,
        target: str,
        *,
        goal: str | float = "max",
        spectra: Spectra | None = FIND_SPECTRA,
        seed: int = 0,
        worksheet: str | None = None,
        decimal: str | None = None,
    ) -> None:
        self.sheet, self.space, self.target = Path(sheet), Space.load(space), target
        self.goal, self.spectra, self.seed = Goal.of(goal), spectra, seed
        self.worksheet, self.decimal = worksheet, decimal
        self.assumptions: list[Assumption] = []
        self._inputs = paths_among(sheet, space, spectra and spectra.model)
        check_target_name(self.space, target)

    @property
    def notes(self) -> list[str]:
        return messages(self.assumptions)

    def ask(self, batch: int, **options: Any) -> pd.DataFrame:
        """The next batch, which is added to the sheet as pending. `options` go to `suggest`.

        If there is no sheet yet, it is started with a Latin hypercube.
        """
        check_batch(batch, self.seed)
        with locked(self.sheet):
            if not self.sheet.exists():
                rows = spread_out(self.space, batch, np.random.default_rng(self.seed))
                folders = self._source.folders(self.sheet)
                records = first_sheet(self.space.records(rows), batch, self.target, folders)
                create_sheet(self.sheet, records, overwrite=False)
                table = pd.DataFrame(records).drop(columns=self.target)
                return table.assign(**dict.fromkeys(RESULT_KEYS, np.nan))
        found = self._suggest(batch, append=True, **options)
        self.assumptions = found.assumptions
        return found.table

    def tell(
        self,
        results: pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        overwrite: bool = False,
    ) -> list[Assumption]:
        """Enter results, all or none. Each has the target, and its sample's name or conditions.

        Other keys must be columns of the sheet. One that matches no row becomes a new row.
        A value such as "2 h" is written in its column's unit. Returns what was assumed.
        """
        is_single = isinstance(results, Mapping) and all(np.ndim(v) == 0 for v in results.values())
        try:
            frame = pd.DataFrame([results] if is_single else results)
        except (TypeError, ValueError) as error:
            raise InputError(f"The results are not a table or a list of rows: {error}") from error
        if not len(frame):
            return []
        folders = self._source.folders(self.sheet)
        with locked(self.sheet):
            sheet = SheetColumns(self.sheet, **self._source.sheet_options)
            return enter_results(sheet, self.space, self.target, frame, folders, overwrite)

    def triage(self, **options: Any) -> Triage:
        """Which unmeasured films to measure. `options` go to `triage`."""
        settings = {"conditions": self.space.names, **self._settings, **options}
        return triage(self.sheet, self.target, **settings)

    def report(
        self,
        out: str | os.PathLike[str],
        batch: int = 8,
        *,
        overwrite: bool = False,
        **options: Any,
    ) -> Suggestions:
        """Write the campaign as one HTML page, with a next batch that is not added to the sheet."""
        from insplearn_plugins.campaign.report import campaign_report

        if Path(out).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{out}: the report's name must end in .html.")
        check_writable([Path(out)], overwrite=overwrite, inputs=self._inputs)
        found = self._suggest(batch, partial=True, **options)
        write_text(Path(out), campaign_report(found))
        return found

    @property
    def _settings(self) -> dict[str, Any]:
        names = ("goal", "spectra", "seed", "worksheet", "decimal")
        return {name: getattr(self, name) for name in names}

    @property
    def _source(self) -> Spectra:
        return (self.spectra or FIND_SPECTRA).with_sheet_options(self.worksheet, self.decimal)

    def _suggest(self, batch: int, **options: Any) -> Suggestions:
        return suggest(self.sheet, self.space, self.target, batch, **self._settings | options)
