"""What preprocessing steps share: they take channels, and give the same channels back."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from insplearn import Dataset, InputError, Spectrum
from insplearn.data import Array, Role
from insplearn.features import TakesMatrix, channels_in, spectra_in
from insplearn.grid import Grid

__all__ = ["Chain", "GridStep", "Step", "batches", "check_number", "grid_for", "on_grid"]

_RESAMPLED = "resampled"
_JITTER = 0.05  # Of a step: what rounding does to the positions in a header.
_BATCH = 16  # Spectra at a time, so that their arrays stay in the processor's cache.


class Step(TakesMatrix, TransformerMixin, BaseEstimator):
    """Treats each channel on its own. `learned_` holds what `_learn` found for each."""

    inputs: ClassVar[tuple[Role, ...]] = ("channel",)
    gives_spectra = True

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.learned_ = {name: self._learn(spectra_in(X, name)) for name in channels_in(X)}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        changed = X.copy()
        for name, learned in self.learned_.items():
            changed[name] = self._apply(spectra_in(X, name), learned)
        return changed

    def from_matrix(self, table: Dataset) -> Dataset:
        """Even columns are a grid already, so they are neither trimmed nor resampled."""
        for name in channels_in(table):
            x = spectra_in(table, name)[0].x
            even = np.linspace(x[0], x[-1], len(x))
            even.flags.writeable = False
            is_even = np.abs(x - even).max() <= _JITTER * (even[1] - even[0])
            if is_even and len(x) > 2:  # No baseline or scatter can be fitted to two.
                table[name] = [s.replace(x=even, metadata={_RESAMPLED: True}) for s in table[name]]
        return table

    def get_feature_names_out(self, input_features: object = None) -> Any:
        """The position of each column of a matrix. Columns of spectra keep their names."""
        check_is_fitted(self)
        if self.layout_ is None:
            return input_features
        return np.array(self.layout_.labels_out, dtype=object)

    def _learn(self, spectra: Sequence[Spectrum]) -> Any:
        return None

    def _apply(self, spectra: Sequence[Spectrum], learned: Any) -> list[Spectrum]:
        raise NotImplementedError


class GridStep(Step):
    """Works on a matrix, over the even axis that the training spectra share.

    So a norm or a baseline sees the same range of every spectrum, however much more was measured.
    """

    def _learn(self, spectra: Sequence[Spectrum]) -> dict[str, Any]:
        return {"grid": grid_for(spectra)}

    def _apply(self, spectra: Sequence[Spectrum], learned: dict[str, Any]) -> list[Spectrum]:
        grid = learned["grid"]
        parts = (spectra[start : start + _BATCH] for start in range(0, len(spectra), _BATCH))
        rows = (y for part in parts for y in self._on_matrix(on_grid(part, grid), **learned))
        x = grid.x.copy()
        x.flags.writeable = False
        return [
            s.replace(x=x, y=y, x_unit=grid.x_unit, metadata={**s.metadata, _RESAMPLED: True})
            for s, y in zip(spectra, rows, strict=True)
        ]

    def _on_matrix(self, rows: Array, grid: Grid, **learned: Any) -> Array:
        raise NotImplementedError


class Chain(Step):
    """Several steps under one name, chosen to suit each channel."""

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> pd.DataFrame:
        self.learned_ = {}
        channels, changed = channels_in(X), X.copy()
        for name in channels:
            channel = X[[name]]
            self.learned_[name] = self._steps(spectra_in(X, name)[0])
            for step in self.learned_[name]:
                channel = step.fit_transform(channel)
            changed[name] = channel[name].to_numpy()
        return changed

    def _apply(self, spectra: Sequence[Spectrum], learned: list[Step]) -> list[Spectrum]:
        for step in learned:
            (state,) = step.learned_.values()
            spectra = step._apply(spectra, state)
        return list(spectra)

    def _steps(self, example: Spectrum) -> list[Step]:
        raise NotImplementedError


def grid_for(spectra: Sequence[Spectrum]) -> Grid:
    """The grid of an earlier step, since each resampling blurs and trims a little. Or a new one."""
    first = spectra[0]
    if first.x_unit and first.metadata.get(_RESAMPLED):
        grid = Grid(float(first.x[0]), float(first.x[-1]), len(first.x), first.x_unit)
        if _lie_on(spectra, grid):
            return grid
    return Grid.shared_by(spectra)


def on_grid(spectra: Sequence[Spectrum], grid: Grid) -> Array:
    if spectra and spectra[0].metadata.get(_RESAMPLED) and _lie_on(spectra, grid):
        return np.array([spectrum.y for spectrum in spectra])
    return grid.sample(spectra)


def _lie_on(spectra: Sequence[Spectrum], grid: Grid) -> bool:
    x = grid.x
    distinct = {id(spectrum.x): spectrum for spectrum in spectra}.values()
    return all(s.x_unit == grid.x_unit and np.array_equal(s.x, x) for s in distinct)


def batches(spectra: Sequence[Spectrum]) -> Iterator[tuple[list[int], Array, Array]]:
    """A few spectra that share an axis: their places in the sequence, the axis, and their rows."""
    places: dict[bytes, list[int]] = {}
    distinct = {id(spectrum.x): spectrum.x for spectrum in spectra}
    keys = {identity: x.tobytes() for identity, x in distinct.items()}
    for place, spectrum in enumerate(spectra):
        places.setdefault(keys[id(spectrum.x)], []).append(place)
    for alike in places.values():
        for batch in (alike[start : start + _BATCH] for start in range(0, len(alike), _BATCH)):
            yield batch, spectra[batch[0]].x, np.array([spectra[place].y for place in batch])


def check_number(
    step: BaseEstimator, name: str, *, above: float = -np.inf, whole: bool = False
) -> None:
    """Refuse a parameter that is set, unless it is a finite number above a bound."""
    value: Any = getattr(step, name)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if value is None or (is_number and above < value < np.inf and not (whole and value % 1)):
        return
    kind = "a whole number" if whole else "a number"
    bound = f" above {above:g}" if above > -np.inf else ""
    raise InputError(f'{type(step).__name__}: "{name}" is {value!r}, but must be {kind}{bound}.')
