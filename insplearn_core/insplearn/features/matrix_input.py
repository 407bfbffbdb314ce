"""Lets an estimator that works on columns of spectra take a plain matrix too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from insplearn.data.dataset import Dataset, channels_of
from insplearn.data.frames import positions_of, with_channels
from insplearn.data.matrices import as_matrix, check_width, checked_terms
from insplearn.data.positions import UNNAMED, Positions
from insplearn.data.units import Quantity, XUnit
from insplearn.registry.abilities import abilities_of
from insplearn.registry.modalities import POINT_NUMBER
from insplearn.runtime.errors import InputError

NO_UNIT = POINT_NUMBER.name
_GIVE_THE_AXIS = 'Put insplearn.on_axis(x, "nm") first in the Pipeline, to give a matrix its axis.'


@dataclass(frozen=True)
class Layout:
    """Where the spectra lie in the matrix that an estimator was fitted on."""

    labels: list[Any] | None
    runs: dict[str, Positions]
    terms: dict[str, Any]
    labels_out: tuple[str, ...] = ()


class TakesMatrix:
    """Mixin whose subclasses' `fit`, `transform` and `predict` also take a matrix of spectra.

    They are written for columns of `Spectrum` objects, and only ever see those. A DataFrame's
    labels are its axis, and a bare matrix's columns are numbered from 0.
    """

    # Whether `transform` gives spectra, which then go back into a matrix.
    gives_spectra: ClassVar[bool] = False
    layout_: Layout | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        for name in {"fit", "fit_transform", "transform", "predict"} & vars(cls).keys():
            setattr(cls, name, _taking_a_matrix(name, vars(cls)[name]))
        super().__init_subclass__(**options)

    def from_matrix(self, table: Dataset) -> Dataset:
        """A chance to adjust the spectra that were made of a matrix."""
        return table


def on_axis(
    x: ArrayLike, x_unit: XUnit, *, modality: str | None = None, quantity: Quantity | None = None
) -> FunctionTransformer:
    """The first step of a `Pipeline`, which tells the later ones where a matrix's columns lie."""
    terms = checked_terms(x_unit, modality, quantity)
    return FunctionTransformer(_labelled, kw_args={"x": np.asarray(x, dtype=float), **terms})


def _labelled(X: Any, x: np.ndarray, x_unit: XUnit, **terms: Any) -> pd.DataFrame:
    matrix = as_matrix(X)
    check_width(matrix, len(x), "x")
    index = X.index if isinstance(X, pd.DataFrame) else None
    frame = pd.DataFrame(matrix, index, pd.Index(x, name=x_unit))
    frame.attrs = terms
    return frame


def _taking_a_matrix(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def fitting(self: Any, X: Any, y: Any = None, *more: Any, **options: Any) -> Any:
        vars(self).pop("layout_", None)
        if (layout := _layout_of(self, X)) is None:
            return method(self, X, y, *more, **options)
        if get_tags(self).target_tags.required:
            y = validate_data(self, y=y, y_numeric=True)
        table = _as_table(self, X, layout, reset=True)
        if y is not None and len(np.asarray(y)) != len(table):
            raise InputError(f"There are {len(table)} rows, but {len(np.asarray(y))} targets.")
        with _advice_on_units(layout):
            output = method(self, table, y, *more, **options)
            if self.gives_spectra:
                example = _as_frame(self.transform(table[:1]), layout)
                unit = "" if example.columns.name is None else f" {example.columns.name}"
                names = (c if isinstance(c, str) else f"{c!r}{unit}" for c in example.columns)
                layout = replace(layout, labels_out=tuple(names))
        self.layout_ = layout
        return output if name == "fit" else _like(X, output, self)

    @wraps(method)
    def applying(self: Any, X: Any, *more: Any, **options: Any) -> Any:
        if _holds_spectra(X) or (self.layout_ is None and isinstance(X, pd.DataFrame)):
            return method(self, X, *more, **options)
        check_is_fitted(self)
        if self.layout_ is None:
            raise InputError(
                f"This {type(self).__name__} was fitted on named columns, so it takes no matrix. "
                "Use insplearn.from_arrays to give a matrix its axis."
            )
        with _advice_on_units(self.layout_):
            output = method(self, _as_table(self, X, self.layout_, reset=False), *more, **options)
        return output if name == "predict" else _like(X, output, self)

    return fitting if name.startswith("fit") else applying


def _holds_spectra(X: Any) -> bool:
    return isinstance(X, Dataset) or (isinstance(X, pd.DataFrame) and bool(channels_of(X)))


def _layout_of(estimator: Any, X: Any) -> Layout | None:
    """`None` for a table that the estimator takes as it is."""
    if _holds_spectra(X):
        return None
    wants_spectra = "channel" in (abilities_of(estimator).inputs or ["channel"])
    runs, labels, terms = {}, None, {}
    if isinstance(X, pd.DataFrame):
        runs, labels, width = positions_of(X) if wants_spectra else {}, list(X.columns), X.shape[1]
        terms = {key: X.attrs.get(key) for key in ("modality", "quantity")}
        is_named = any(isinstance(label, str) for label in labels)
        # To a regressor, named columns are conditions.
        if not wants_spectra or (is_named and not runs and hasattr(estimator, "predict")):
            return None
    else:
        fewest = 2 if hasattr(estimator, "predict") else 1
        width = check_array(X, ensure_min_samples=fewest, ensure_min_features=2).shape[1]
    if wants_spectra and not runs:
        is_placed = labels and all(isinstance(label, float) for label in labels)
        x = np.array(labels) if is_placed else np.arange(float(width))
        runs = {UNNAMED: Positions(list(range(width)), x, None)}
    if not any(run.x_unit for run in runs.values()):
        terms["quantity"] = terms.get("quantity") or "other"
    runs = {name: run._replace(x_unit=run.x_unit or NO_UNIT) for name, run in runs.items()}
    return Layout(labels, runs, terms)


def _as_table(estimator: Any, X: Any, layout: Layout, *, reset: bool) -> Dataset:
    if isinstance(X, pd.DataFrame) and layout.labels is not None:
        if list(X.columns) != layout.labels:
            raise InputError(
                f"This {type(estimator).__name__} was fitted on the columns {layout.labels[0]} to "
                f"{layout.labels[-1]}. Give it the same ones, in the same order."
            )
        estimator.n_features_in_, frame = X.shape[1], X
        for run in layout.runs.values():
            assert_all_finite(as_matrix(X.iloc[:, run.columns]), input_name="X")
    else:
        matrix = validate_data(estimator, X, reset=reset, dtype=np.float64)
        frame = pd.DataFrame(matrix, X.index if isinstance(X, pd.DataFrame) else None)
        frame = frame.set_axis(layout.labels, axis=1) if layout.labels else frame.add_prefix("x")
    table = with_channels(frame, layout.runs, layout.terms)
    table.roles = {c: "channel" if c in layout.runs else "condition" for c in table.columns}
    return estimator.from_matrix(table)


def _like(X: Any, output: pd.DataFrame, estimator: Any) -> Any:
    """A DataFrame for a DataFrame, and a matrix for anything else."""
    frame = _as_frame(output, estimator.layout_) if estimator.gives_spectra else output
    return frame if isinstance(X, pd.DataFrame) else np.asarray(frame, dtype=float)


def _as_frame(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A column for each point of the spectra, labelled so that the next step finds their axis."""
    blocks = []
    for channel, run in layout.runs.items():
        spectra, order = list(table[channel]), slice(None, None, 1 if run.x[0] < run.x[-1] else -1)
        first = spectra[0]
        unit = None if first.x_unit == NO_UNIT else first.x_unit
        labels = pd.Index(first.x[order], name=unit)
        if len(layout.runs) > 1:
            labels = pd.Index([f"{channel}_{x!r} {unit or ''}".strip() for x in labels])
        blocks.append(pd.DataFrame(np.array([s.y[order] for s in spectra]), table.index, labels))
    if len(others := pd.DataFrame(table.drop(columns=list(layout.runs))).columns):
        blocks.append(pd.DataFrame(table[others]))
    frame = pd.concat(blocks, axis=1).rename_axis(columns=blocks[0].columns.name)
    frame.attrs = layout.terms
    return frame


@contextmanager
def _advice_on_units(layout: Layout) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if any(run.x_unit == NO_UNIT for run in layout.runs.values()):
            raise InputError(f"{error}\nThese columns have no unit. {_GIVE_THE_AXIS}") from None
        raise
