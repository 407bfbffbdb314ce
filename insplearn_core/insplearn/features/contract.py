"""The contract of featurizers: named numbers from channels, and the bands that they come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from insplearn.data.dataset import Role, channels_of
from insplearn.data.spectrum import Spectrum, convert_axis
from insplearn.data.units import XUnit
from insplearn.features.matrix_input import TakesMatrix
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError

_HOW_TO_MAKE_SPECTRA = "Use insplearn.load, or insplearn.from_arrays to give a matrix its axis."


@dataclass(frozen=True)
class Band:
    """A stretch of one channel's axis."""

    channel: str
    low: float
    high: float
    x_unit: XUnit

    def centre_in(self, x_unit: XUnit) -> float:
        return float(convert_axis([self.low, self.high], self.x_unit, x_unit).mean())

    def __str__(self) -> str:
        unit = installed().axis(self.x_unit).symbol
        to = "–" if self.low >= 0 else " to "
        return f"{self.channel} {self.low:.4g}{to}{self.high:.4g} {unit}"


class Featurizer(TakesMatrix, TransformerMixin, BaseEstimator):
    """Optional base of featurizers. `transform` returns a DataFrame; NaN marks a missing value.

    A recipe hands over the columns whose role is in `inputs`, with units settled and transmittance
    turned into absorbance. It passes `groups` if `fit` takes them. `fit` sets `feature_names_`,
    and `bands_` if it knows where each feature comes from.
    """

    inputs: ClassVar[tuple[Role, ...]] = ("channel",)
    feature_names_: list[str]
    bands_: dict[str, list[Band]]

    def get_feature_names_out(self, input_features: object = None) -> Any:
        return np.array(self.feature_names_, dtype=object)


class FunctionFeaturizer(Featurizer):
    """Applies a plain function of a `Spectrum` to every channel.

    The function returns a number, or a mapping from names to numbers.
    """

    def __init__(
        self, function: Callable[..., Any], keywords: Mapping[str, Any] | None = None
    ) -> None:
        self.function = function
        self.keywords = keywords

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: object = None) -> pd.DataFrame:
        self.channels_ = channels_in(X)
        table = self._apply(X)
        self.feature_names_ = list(table.columns)
        return table

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._apply(X).reindex(columns=self.feature_names_)

    def _apply(self, X: pd.DataFrame) -> pd.DataFrame:
        rows: list[dict[str, float]] = [{} for _ in range(len(X))]
        for channel in self.channels_:
            for row, spectrum in zip(rows, spectra_in(X, channel), strict=True):
                result = self.function(spectrum, **(self.keywords or {}))
                named = result if isinstance(result, Mapping) else {self.function.__name__: result}
                row.update({f"{channel}:{name}": value for name, value in named.items()})
        return pd.DataFrame(rows, index=X.index, dtype=float)


def channels_in(frame: pd.DataFrame) -> list[str]:
    """The channels, for a part that needs one."""
    channels = channels_of(frame) if isinstance(frame, pd.DataFrame) else []
    if not channels:
        raise InputError(
            f"This step needs a column of spectra, and got none. {_HOW_TO_MAKE_SPECTRA}"
        )
    return channels


def spectra_in(frame: pd.DataFrame, channel: str) -> Sequence[Spectrum]:
    """The cells of one channel, or an `InputError` that says how to make it."""
    if not isinstance(frame, pd.DataFrame) or channel not in frame:
        raise InputError(f'The input has no column of spectra "{channel}". {_HOW_TO_MAKE_SPECTRA}')
    return list(frame[channel].to_numpy())
