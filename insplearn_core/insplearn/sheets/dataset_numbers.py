"""The numbers in a column of a `Dataset`, with their unit."""

import numpy as np
import pandas as pd

from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Array
from insplearn.runtime.errors import InputError
from insplearn.sheets.columns import Column, read_series
from insplearn.sheets.measures import UnitError, convert, split_title


def numbers_in(
    data: Dataset, column: str, *, empty_ok: bool = False, unit: str | None = None
) -> Array:
    """A column as floats, or an error that names the first cell that is not a number.

    They are converted to `unit`, if that is given and the column states its own.
    """
    read = column_in(data, column)
    read.check()
    values = floats_of(read)
    for row in np.flatnonzero(~np.isfinite(values)):
        cell, place = read.values[row], data.place_of(data.index[row])
        if not is_empty(cell):
            remedy = "Leave the cell empty to fit without this sample" if empty_ok else "Correct it"
            raise InputError(f'{place}: "{column}" is "{cell}", which is not a number.\n{remedy}.')
        if not empty_ok:
            raise empty_condition(place, column)
    try:
        return convert(values, read.unit, unit) if unit and read.unit else values
    except UnitError as error:
        where = data.provenance.get("location", "The data")
        raise InputError(f'{where}, column "{column}": {error}. Give it in {unit}.') from error


def numbers_or_nan(data: Dataset, column: str) -> Array:
    """As `numbers_in`, with NaN for cells that are no numbers. Two readings still stop it."""
    read = column_in(data, column)
    read.check()
    return floats_of(read)


def unit_of(data: Dataset, column: str) -> str | None:
    """The unit of what `numbers_in` gives: from the source, the title, or cells such as "2 h"."""
    is_numeric = data[column].dtype.kind in "iuf"
    return _stated_unit(data, column) if is_numeric else column_in(data, column).unit


def column_in(data: Dataset, column: str) -> Column:
    unit = _stated_unit(data, column)
    return read_series(data[column], data.provenance.get("location", "The data"), unit)


def _stated_unit(data: Dataset, column: str) -> str | None:
    return data.provenance.get("units", {}).get(column) or split_title(str(column))[1]


def floats_of(read: Column) -> Array:
    return np.array([np.nan if isinstance(value, str) else value for value in read.values], float)


def is_empty(cell: object) -> bool:
    return bool(pd.isna(cell)) or not str(cell).strip()


def empty_condition(place: str, column: str) -> InputError:
    return InputError(f'{place}: the condition "{column}" is empty. Fill it in.')
