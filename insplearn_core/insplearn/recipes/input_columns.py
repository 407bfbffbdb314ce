"""The first step of every recipe: the named columns, checked and put in fixed terms."""

import re
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from insplearn.channels.common_terms import Convention, settle
from insplearn.data.assumptions import Assumption, AssumptionKind
from insplearn.data.dataset import Dataset, Role, channels_of
from insplearn.data.folds import inner_groups
from insplearn.data.spectrum import Array, Spectrum
from insplearn.grid import Grid
from insplearn.runtime.errors import InputError, choose, listing
from insplearn.sheets.columns import Column, guesses_about, read_series
from insplearn.sheets.dataset_numbers import (
    column_in,
    empty_condition,
    floats_of,
    is_empty,
    numbers_in,
    numbers_or_nan,
    unit_of,
)
from insplearn.sheets.measures import UnitError, convert, is_same_unit, split_title

GROUP_COLUMN = "(group)"
SIMULATED_COLUMN = "(simulated)"
MAX_CATEGORIES = 100
_ATTACHED_WORD = re.compile(r"(?<=\d)(?=[^\W\d]+$)")


class Inputs(TransformerMixin, BaseEstimator):
    """Gives channels one unit and quantity, and turns categories into columns of 0 and 1.

    A simulated spectrum's height has no counterpart in a measurement. So where the training set
    has one, each spectrum of that channel is scaled to a mean of one. Where simulated and measured
    spectra are mixed, one more column tells them apart.

    A condition keeps the unit that it was fitted in, and new values are converted to it.
    """

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        data = as_dataset(X)
        self.conventions_: dict[str, Convention] = {}
        for channel in data.having("channel"):
            self.conventions_[channel] = settle(_spectra(data, channel), channel)[0]
        self.categories_ = {name: _categories(data, name) for name in data.having("condition")}
        self.units_: Mapping[str, str | None] = {
            name: unit_of(data, name) for name, labels in self.categories_.items() if not labels
        }
        if not self.conventions_ and not self.categories_:
            raise InputError("There is nothing to learn from. Name --channels or --conditions.")
        self.scaled_over_ = {
            channel: Grid.shared_by([*map(convention.apply, data[channel])], max_size=8)
            for channel, convention in self.conventions_.items()
            if _are_simulated(data[[channel]]).any()
        }
        self.is_mixed_ = len(set(_are_simulated(data[list(self.conventions_)]))) > 1
        return self

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> Dataset:
        """As `transform`, with the groups that later steps must keep whole."""
        table = self.fit(X).transform(X)
        table[GROUP_COLUMN] = inner_groups(as_dataset(X))
        table.roles[GROUP_COLUMN] = "group"
        return table

    def transform(self, X: pd.DataFrame) -> Dataset:
        data = self._as_in_training(X)
        columns: dict[str, Any] = {}
        for channel, column in self.channel_columns(data).items():
            columns[channel] = [self.conventions_[channel].apply(s) for s in _spectra(data, column)]
            if channel in self.scaled_over_:
                columns[channel] = _scaled(columns[channel], self.scaled_over_[channel])
        if self.is_mixed_:
            columns[SIMULATED_COLUMN] = _are_simulated(pd.DataFrame(columns))
        for name, categories in self.categories_.items():
            column = _condition_column(data, name)
            if not categories:
                columns[name] = numbers_in(data, column, unit=self._unit(name))
                if name in self.units_ and not self._unit(name) and unit_of(data, column):
                    raise _unknown_unit(data, column)
                continue
            labels = np.array([label.casefold() for label in _labels(data, column)])
            for category in categories:
                columns[f"{name}={category}"] = _is_category(data, column, category, labels)
        roles: dict[str, Role] = {
            name: "channel" if name in self.conventions_ else "condition" for name in columns
        }
        return Dataset(columns, index=data.index, roles=roles)

    def assumptions_for(
        self, data: pd.DataFrame, training: Dataset | None = None
    ) -> list[Assumption]:
        """Which conditions of `data` are converted, or taken to be in the model's unit.

        It stops where a guess does not fit the conditions of `training`.
        """
        table, found = self._as_in_training(data), []
        for name in (name for name, labels in self.categories_.items() if not labels):
            column = _condition_column(table, name)
            read, wanted, message = column_in(table, column), self._unit(name), ""
            guesses = guesses_about(column, [*table.assumptions, *read.assumptions])
            if training is not None and (read.unit or guesses):
                trained = numbers_or_nan(training, name)
                _check_against(trained, table, column, wanted, read, guesses)
            if wanted and not read.unit:
                message = f"states no unit, and was taken to be in {wanted}, as in training"
            elif read.unit and not wanted:
                message = f"is in {read.unit}, and the training values were taken to be so too"
            elif read.unit and wanted and not is_same_unit(read.unit, wanted):
                message = f"was converted from {read.unit} to {wanted}, as in training"
            found += read.assumptions
            found += [Assumption("unit", f'The condition "{name}" {message}.')] if message else []
        return found

    def _as_in_training(self, frame: pd.DataFrame) -> Dataset:
        """Release 0.2.0 read a column of 2B, 4B and 6B as numbers, and its models expect that."""
        data = as_dataset(frame)
        for name, labels in self.categories_.items():
            if not labels and name not in self.units_:
                column, data = _condition_column(data, name), data.copy()
                data[column] = [
                    _ATTACHED_WORD.sub(" ", cell) if type(cell) is str else cell
                    for cell in data[column]
                ]
        return data

    def _unit(self, condition: str) -> str | None:
        return self.units_.get(condition) or split_title(str(condition))[1]

    @property
    def is_simulated(self) -> bool:
        """Whether all training spectra were simulated, so that their channel's name is no guide."""
        return bool(self.scaled_over_) and not self.is_mixed_

    def channel_columns(self, data: pd.DataFrame) -> dict[str, str]:
        """The column of `data` that holds each channel. One channel needs no matching name."""
        present = channels_of(data)
        if self.conventions_ and not present:
            where = as_dataset(data).provenance.get("location", "The data")
            raise InputError(f"{where} has no spectra. Check --spectra and --pattern.")
        is_nameless = present == ["spectrum"] or self.is_simulated
        if len(present) == len(self.conventions_) == 1 and is_nameless:
            return dict(zip(self.conventions_, present, strict=True))
        if self.is_simulated and len(present) > len(self.conventions_) == 1:
            raise InputError(f"Choose one of the channels {listing(present)} with --channels.")
        return {channel: choose(channel, present, "channel") for channel in self.conventions_}


def as_dataset(frame: pd.DataFrame) -> Dataset:
    """A `Dataset` as it is. The columns of a plain DataFrame are all inputs."""
    if isinstance(frame, Dataset):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError("A recipe takes a Dataset, or a DataFrame with columns of spectra.")
    channels = channels_of(frame)
    return Dataset(frame, roles={c: "channel" if c in channels else "condition" for c in frame})


def _check_against(
    trained: Array,
    data: Dataset,
    column: str,
    unit: str | None,
    read: Column,
    guesses: set[AssumptionKind],
) -> None:
    """Release 0.2.0 dropped a unit that all cells shared, so its models are judged by range."""
    values, low, high = floats_of(read), np.nanmin(trained), np.nanmax(trained)
    is_outside = (values < low) | (values > high)
    if read.unit and not unit and ("unit" in guesses or is_outside.any()):
        raise _unknown_unit(data, column)
    is_converted = read.unit and unit and not is_same_unit(read.unit, unit)
    is_thousands = is_outside & (low / 2 <= 1000 * values) & (1000 * values <= 2 * high)
    if "number" in guesses and not is_converted and (is_thousands & (values < low / 5)).any():
        value = values[is_thousands][0]
        raise InputError(
            f'{data.provenance.get("location", "The data")}, column "{column}": {value:g} may mean '
            f"{1000 * value:g}, as the model was trained on {low:g} to {high:g}. Name the decimal "
            "mark with --decimal point or --decimal comma."
        )


def _unknown_unit(data: Dataset, column: str) -> InputError:
    unit = unit_of(data, column)
    return InputError(
        f'{data.provenance.get("location", "The data")}, column "{column}": it is in {unit}, but '
        "the model knows no unit for it. Give plain numbers on the scale of the training sheet, "
        'or fit again with the unit in the title, as in "time (min)".'
    )


def _is_category(data: Dataset, column: str, category: str, labels: NDArray[np.str_]) -> Array:
    """A category such as "2 h" or "1A" may have been read as a number, in a sheet of its own."""
    is_it = labels == category.casefold()
    unit = data.provenance.get("units", {}).get(column)
    own = read_series(pd.Series([category]), "", None) if unit else None
    if unit and own and own.unit:
        with suppress(UnitError):
            level = convert(floats_of(own), own.unit, unit)
            is_it |= np.isclose(floats_of(column_in(data, column)), level, rtol=1e-9, atol=0)
    return np.asarray(is_it, dtype=float)


def _scaled(spectra: list[Spectrum], grid: Grid) -> list[Spectrum]:
    means = np.abs(grid.sample(spectra).mean(axis=1))
    return [s.replace(y=s.y / (mean or 1)) for s, mean in zip(spectra, means, strict=True)]


def _are_simulated(channels: pd.DataFrame) -> Array:
    return np.array([any(s.is_simulated for s in row) for row in channels.to_numpy()], float)


def _condition_column(data: Dataset, name: str) -> str:
    """The column of that name, or else the one whose title differs only in its unit."""
    titles, bare = list(map(str, data.columns)), split_title(name)[0].casefold()
    try:
        return choose(name, titles, "column")
    except InputError as error:
        if len(alike := [t for t in titles if split_title(t)[0].casefold() == bare]) == 1:
            return alike[0]
        where = data.provenance.get("location", "The data")
        raise InputError(f'{where}: the model needs the condition "{name}". {error}') from None


def _spectra(data: Dataset, channel: str) -> list[Spectrum]:
    spectra = list(data[channel].to_numpy())
    for sample, spectrum in zip(data.index, spectra, strict=True):
        if not isinstance(spectrum, Spectrum):
            raise InputError(f'{data.place_of(sample)} has no "{channel}" spectrum.')
    return spectra


def _categories(data: Dataset, column: str) -> list[str]:
    """The labels of a column of words; none for a column of numbers with a stray word in it."""
    filled = [cell for cell in data[column] if not is_empty(cell)]
    if 2 * np.isfinite(numbers_or_nan(data, column)).sum() >= len(filled):
        return []
    spellings = {label.casefold(): label for label in sorted(_labels(data, column), reverse=True)}
    if len(spellings) > MAX_CATEGORIES or len(spellings) == len(filled) > 10:
        raise InputError(
            f'The condition "{column}" is text with {len(spellings)} different values '
            f"({listing(spellings.values(), 3)}). Make it a number, or leave it out."
        )
    return [spellings[key] for key in sorted(spellings)]


def _labels(data: Dataset, column: str) -> list[str]:
    labels = []
    for sample, cell in data[column].items():
        if is_empty(cell):
            raise empty_condition(data.place_of(sample), column)
        labels.append(f"{cell:g}" if isinstance(cell, Real) else " ".join(str(cell).split()))
    return labels
