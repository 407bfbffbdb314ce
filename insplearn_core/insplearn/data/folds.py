"""Assigns rows to folds, keeping groups whole."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from insplearn.data.dataset import Dataset, joined_codes
from insplearn.data.labels import meant_labels
from insplearn.runtime.errors import InputError

Codes = NDArray[np.intp]
"""One whole number for each row, which names its group or fold."""

MIN_INNER_GROUPS = 3
FOUND_GROUP = "(specimen)"


def codes_of(groups: ArrayLike | None, size: int) -> Codes:
    """Groups as 0, 1, 2 in order of appearance. Without groups, each row is its own."""
    return np.arange(size) if groups is None else pd.factorize(np.asarray(groups))[0]


def random_folds(groups: Codes, n_folds: int, seed: int | None) -> Codes:
    """A fold for each row. Groups go in random order to whichever fold is smallest so far."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    filled = np.zeros(min(n_folds, len(sizes)), dtype=np.intp)
    fold_of_group = np.empty(len(sizes), dtype=np.intp)
    for group in np.random.default_rng(seed).permutation(len(sizes)):
        fold_of_group[group] = fold = filled.argmin()
        filled[fold] += sizes[group]
    return fold_of_group[group_of]


def evenly_spaced_rows(n_rows: int, limit: int) -> Codes:
    """All the rows, or `limit` of them from first to last."""
    return np.linspace(0, n_rows - 1, min(n_rows, limit)).round().astype(np.intp)


def splits(folds: Codes) -> Iterator[tuple[Codes, Codes]]:
    """Training and held-out row numbers for each fold, as scikit-learn's `cv` takes them."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def linked_groups(data: Dataset) -> Codes:
    """The user's groups, with rows joined too where all their inputs are exact copies."""
    spectra = [[hash(s.y.tobytes()) for s in data[name]] for name in data.having("channel")]
    if not spectra:
        return data.group_codes()
    inputs = zip(*spectra, *(data[name] for name in data.having("condition")), strict=True)
    return joined_codes([data.group_codes(), [hash(row) for row in inputs]])


def inner_groups(data: Dataset) -> Codes:
    """What the folds inside `fit` keep whole: groups or, where those are too few, rows."""
    groups = linked_groups(data)
    return groups if groups.max() + 1 >= MIN_INNER_GROUPS else np.arange(len(data))


def folds_from_column(data: Dataset, column: str) -> Codes:
    """The user's own folds, which must be complete and must not cut a group."""
    folds = pd.factorize(meant_labels(data[column], fill_down=False)[0], sort=False)[0]
    if (folds < 0).any():
        place = data.place_of(data.index[folds.argmin()])
        raise InputError(f'{place}: "{column}" is empty. Give every sample a fold.')
    if folds.max() == 0:
        raise InputError(f'"{column}" has one value only, so nothing can be held out.')
    groups = data.group_codes()
    first_row = np.unique(groups, return_index=True)[1][groups]
    are_found = FOUND_GROUP in data.columns
    remedy = ", or add --group none if they are no replicates" if are_found else ""
    for row in np.flatnonzero(folds != folds[first_row]):
        raise InputError(
            f'{data.place_of(data.index[row])} is in one group with "{data.index[first_row[row]]}"'
            f', but "{column}" puts them in different folds, which would flatter the score. '
            f"Keep each group in one fold{remedy}."
        )
    return folds


def consecutive_folds(groups: Codes, rows_per_block: float) -> Codes:
    """Blocks in the order of the sheet. A group goes with its first row."""
    _, first_row, group_of = np.unique(groups, return_index=True, return_inverse=True)
    return (first_row[group_of] // rows_per_block).astype(np.intp)
