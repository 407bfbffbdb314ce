"""Predictions from spectra for the films that lack the costly measurement."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from insplearn import Assumption, InputError
from insplearn_plugins.campaign.history import Columns, FrameColumns, History, SheetColumns
from insplearn_plugins.campaign.response import COVERAGE

if TYPE_CHECKING:
    from insplearn import Dataset
    from insplearn.model import Model

MIN_TRAINING_FILMS = 8

_NEVER_SPECTRA = (".toml", ".html", ".py", ".md", ".json", ".insplearn", ".png", ".pdf")
_WIDE_TABLE_COLUMNS = 8
_SHEET_OPTIONS = ("worksheet", "decimal")


@dataclass(frozen=True)
class Spectra:
    """How to get from a sheet to predictions. `reading` holds options of `insplearn.load`.

    Without a stored `model`, the recipe is fitted to the films that have been measured.
    """

    reading: Mapping[str, Any] = field(default_factory=dict)
    recipe: str | os.PathLike[str] | Mapping[str, Any] = "auto"
    model: "str | os.PathLike[str] | Model | None" = None

    @property
    def is_asked_for(self) -> bool:
        options = [self.model, *(v for k, v in self.reading.items() if k not in _SHEET_OPTIONS)]
        return self.recipe != "auto" or any(option is not None for option in options)

    def with_sheet_options(self, worksheet: str | None, decimal: str | None) -> "Spectra":
        """These options overrule those of `reading`, where they are given."""
        given = zip(_SHEET_OPTIONS, (worksheet, decimal), strict=True)
        return replace(self, reading={**self.reading, **{k: v for k, v in given if v is not None}})

    @property
    def sheet_options(self) -> dict[str, Any]:
        return {name: self.reading.get(name) for name in _SHEET_OPTIONS}

    def folders(self, sheet: Path) -> list[Path]:
        """Where a sample's files may lie."""
        return [Path(folder) for folder in (sheet.parent, self.reading.get("spectra")) if folder]

    def load(self, sheet: Any) -> "Dataset":
        from insplearn import load

        if isinstance(sheet, str | os.PathLike):
            return load(sheet, **self.reading)
        return load(sheet).with_roles(channels=self.reading.get("channels"))

    def model_for(self, data: "Dataset", target: str, seed: int) -> "Model | None":
        """The model, or `None` while too few films have both spectra and different results."""
        from insplearn import fit, load_model
        from insplearn.data import has_all_spectra
        from insplearn.sheets import numbers_in

        if self.model is not None:
            return (
                load_model(self.model) if isinstance(self.model, str | os.PathLike) else self.model
            )
        y = numbers_in(data, target, empty_ok=True)
        y = y[np.isfinite(y) & has_all_spectra(data)]
        if len(y) < MIN_TRAINING_FILMS or np.ptp(y) == 0:
            return None
        return fit(data, target, recipe=self.recipe, extras=False, baselines=False, seed=seed).model


def add_estimates(history: History, columns: Columns, spectra: Spectra, seed: int) -> None:
    """Fill in the estimates. Spectra that nobody asked for cannot stop a suggestion."""
    can_train = history.is_measured.sum() >= MIN_TRAINING_FILMS
    if history.is_measured.all() or not (
        spectra.is_asked_for or (can_train and _may_have_spectra(columns))
    ):
        return
    try:
        _estimate(history, columns, spectra, seed)
    except (InputError, OSError) as error:
        if spectra.is_asked_for:
            raise
        history.assumptions.append(Assumption("model", f"No spectra were used. {error}"))


def _estimate(history: History, columns: Columns, spectra: Spectra, seed: int) -> None:
    from insplearn.data import has_all_spectra

    if isinstance(columns, SheetColumns):
        data = spectra.load(columns.table.cells.path)
        position_of = {number: k for k, number in enumerate(columns.table.row_numbers)}
        rows = data.provenance.get("rows", {})
        positions = np.array([position_of.get(rows.get(name), -1) for name in data.index])
    else:
        assert isinstance(columns, FrameColumns)
        data, positions = spectra.load(columns.frame), np.arange(len(columns.frame))
    # The Gaussian process knows the conditions already, so they must not count twice.
    data = data.with_roles(targets=[history.target], conditions=[])
    if not data.having("channel"):
        return
    is_wanted = np.isin(positions, history.positions[~history.is_measured]) & has_all_spectra(data)
    if not is_wanted.any():
        return
    model = spectra.model_for(data, data.having("target")[0], seed)
    if model is None:
        message = f"Spectra are used once {MIN_TRAINING_FILMS} films are measured."
        history.assumptions.append(Assumption("model", message))
        return
    part = model.part_for(history.target)
    if not part.has_skill:
        history.assumptions.append(
            Assumption("model", f"The spectra were not used. {part.verdict}")
        )
        return
    history.assumptions += [*data.assumptions, *part.inputs.assumptions_for(data[is_wanted])]
    found = model.predict(data[is_wanted], COVERAGE)
    found = found[found["target"] == part.target]
    is_trusted = found["in_domain"].to_numpy()
    rows_known = np.searchsorted(history.positions, positions[is_wanted][is_trusted])
    history.estimates[:, rows_known] = found.loc[is_trusted, ["predicted", "lower", "upper"]].T
    if not is_trusted.all():
        unused = tuple(map(str, data.index[is_wanted][~is_trusted]))
        message = f"Spectra out of domain, and so not used: {len(unused)}. Measure those films."
        history.assumptions.append(Assumption("left-out", message, unused))


def _may_have_spectra(columns: Columns) -> bool:
    """A quick look, which spares a plain sheet the import of the readers."""
    if isinstance(columns, FrameColumns):
        from insplearn.data import channels_of

        return bool(channels_of(columns.frame))
    sheet = Path(columns.where)
    numbered = sum(any(map(str.isdigit, name)) for name in columns.names)
    return numbered >= _WIDE_TABLE_COLUMNS or any(
        path.name != sheet.name and path.name[0] not in ".~" and path.suffix not in _NEVER_SPECTRA
        for path in sheet.parent.iterdir()
    )
