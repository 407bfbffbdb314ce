"""What is to be learned: the usable rows of a data set, one target, and the outer folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from insplearn.channels.common_terms import assumed_terms
from insplearn.channels.screening import screened
from insplearn.data.assumptions import Assumption, messages
from insplearn.data.dataset import Dataset, Role, has_all_spectra
from insplearn.data.folds import (
    MIN_INNER_GROUPS,
    Codes,
    codes_of,
    folds_from_column,
    linked_groups,
    random_folds,
    splits,
)
from insplearn.data.spectrum import Array
from insplearn.recipes.input_columns import Inputs
from insplearn.runtime.errors import InputError, choose, listing
from insplearn.targets.numeric import NumericTarget
from insplearn.tasks.specimens import with_specimens

MIN_SAMPLES = 8
"""The fewest samples that a fit takes."""
MAX_SAMPLES = 100_000
_MIN_TRAINING_ROWS = 4
_JOINT_GROUP = "(joint group)"


@dataclass(frozen=True)
class Simulated:
    """Samples that are trained on, and never scored."""

    inputs: Dataset
    y: Array
    groups: Codes


@dataclass(frozen=True)
class Task:
    """`assumptions` are those of the data, and what was left out or grouped for this target."""

    data: Dataset
    target: str
    y: Array
    groups: Codes
    folds: Codes
    assumptions: list[Assumption]
    simulated: Simulated | None = None
    kind: NumericTarget = field(default_factory=NumericTarget)

    @property
    def naive_predictions(self) -> Array:
        return self.kind.naive_predictions(self.y, self.folds)

    def error(self, predicted: Array) -> float:
        return self.kind.error(self.y, predicted)

    def as_fitted(self, is_log: bool) -> Self:
        """The task, once a model has chosen the scale of its target."""
        return replace(self, kind=self.kind.as_fitted(self.y, is_log))

    def only(self, rows: np.ndarray) -> Self:
        """The same task on some of its rows, which keep their folds."""
        kept = {"data": self.data.iloc[rows], "y": self.y[rows], "folds": self.folds[rows]}
        return replace(self, groups=codes_of(self.groups[rows], 0), **kept)

    def training(self, rows: Codes | slice = slice(None)) -> tuple[Dataset, Array]:
        """The inputs and labels of these rows, followed by any simulated ones."""
        data = self.data[self.data.having("channel", "condition", "group")].iloc[rows]
        if self.simulated is None:
            return data, self.y[rows]
        joined = pd.concat([data.drop(columns=data.having("group")), self.simulated.inputs])
        joined[_JOINT_GROUP] = np.append(self.groups[rows], -1 - self.simulated.groups)
        roles: dict[str, Role] = data.roles | {_JOINT_GROUP: "group"}
        y = np.append(self.y[rows], self.simulated.y)
        provenance = self.simulated.inputs.provenance | data.provenance
        return Dataset(joined, roles=roles, provenance=provenance), y


def assign_roles(
    data: Dataset,
    target: str | Sequence[str] | None,
    conditions: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    group: str | None = None,
) -> Dataset:
    """The data with these roles. What is not named keeps the role that its source gave it."""
    targets = [str(target)] if isinstance(target, str | int) else target
    if targets is not None and not all(isinstance(name, str) for name in targets):
        raise InputError(
            "Give the target by its column's name. Its values go into the data, as in "
            'from_arrays(spectra, x, columns={"amount": y}).'
        )
    try:
        named = data.with_roles(
            targets=targets, conditions=conditions, channels=channels, group=group
        )
    except InputError as error:
        where = data.provenance.get("location")
        raise InputError(f"{where}: {error}" if where else str(error)) from None
    if not named.having("target"):
        raise InputError("Name the column to predict with --target.")
    return named


def make_task(
    data: Dataset, target: str, *, folds: str | None = None, n_folds: int = 5, seed: int = 0
) -> Task:
    """Leave out the rows without a target or a sound spectrum, and assign the rest to folds."""
    if n_folds < 2 or not 0 <= seed < 2**32:
        raise InputError("--n-folds must be 2 or more, and --seed from 0 to 4294967295.")
    kind = NumericTarget()
    has_target, had_spectra = ~np.isnan(kind.read(data, target)), has_all_spectra(data)
    notes = []
    for what, present in ((f'"{target}"', has_target), ("a spectrum", had_spectra)):
        if samples := tuple(map(str, data.index[~present])):
            message = f"Left out, without {what} ({len(samples)}): {listing(samples)}."
            notes.append(Assumption("left-out", message, samples))
    data = screened(data[has_target & had_spectra])
    data, notes = data[has_all_spectra(data)], [*data.assumptions, *notes]
    y = kind.read(data, target)
    if not MIN_SAMPLES <= len(data) <= MAX_SAMPLES:
        raise InputError(
            f'{len(data)} samples have "{target}" and every spectrum; a fit takes {MIN_SAMPLES} '
            f"to {MAX_SAMPLES:,}. {' '.join(messages(n for n in notes if n.kind == 'left-out'))}"
        )
    kind.check_learnable(y, target)
    Inputs().fit(data)
    notes += assumed_terms(data)
    data, found = with_specimens(data, y)
    notes += found
    groups = linked_groups(data)
    if groups.max() == 0:
        raise InputError("All samples are one group, so none can be held out. Check --group.")
    if folds is None:
        assigned = random_folds(groups, n_folds, seed)
    else:
        assigned = folds_from_column(data, choose(folds, map(str, data.columns), "column"))
    trainings = [train for train, _ in splits(assigned)]
    if min(map(len, trainings)) < _MIN_TRAINING_ROWS:
        raise InputError("One group or fold holds nearly every sample. Check --group and --folds.")
    if min(len(np.unique(groups[train])) for train in trainings) < MIN_INNER_GROUPS:
        notes.append(
            Assumption(
                "validation",
                f"With only {groups.max() + 1} groups, inner folds split by row. "
                "The outer folds, which give the scores, keep groups whole.",
            )
        )
    return Task(data, target, y, groups, assigned, notes, kind=kind)
