"""The parts that other plugins contribute to `auto`, any of which may be broken."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from insplearn import Assumption, ComputationError
from insplearn.data import Array
from insplearn.registry import Entry, installed
from insplearn.runtime import cause_of, listing, no_exit


def offered_for(modalities: Iterable[str | None], *kinds: str) -> list[Entry]:
    wanted = {"*", *modalities}
    return [e for e in installed().entries if e.kind in kinds and wanted & {*e.component.auto_for}]


def label_of(entry: Entry) -> str:
    return f'{entry.kind} "{entry.component.name}" of the plugin "{entry.plugin}"'


def checked(values: Array, n_rows: int) -> Array:
    if len(values) != n_rows:
        raise ComputationError(f"It gave {len(values)} rows for {n_rows}.")
    with np.errstate(over="ignore"):
        if not np.isfinite(np.sum(values**2)):
            raise ComputationError("It gave NaN, infinity, or numbers too large to square.")
    return values


@dataclass(frozen=True)
class StandIn:
    """What a part typically gave in training. One that fails on a later row cannot be left out."""

    label: str
    typical: Array

    def fill(
        self, measure: Callable[[pd.DataFrame], Array], X: pd.DataFrame, said: list[Assumption]
    ) -> Array:
        """`measure(X)`, but typical for each row that it fails on, which is added to `said`."""
        with suppress(Exception, SystemExit):
            return checked(measure(X), len(X))
        values, failed, cause = np.tile(self.typical, (len(X), 1)), [], ""
        for row, sample in enumerate(X.index):
            try:
                with no_exit("It"):
                    values[row] = checked(measure(X.iloc[[row]]), 1)[0]
            except Exception as error:
                failed.append(str(sample))
                cause = cause_of(error)
        if failed:
            message = (
                f"The {self.label} failed on {listing(failed)}, so its typical values in "
                f"training were used there. {cause}"
            )
            if (assumption := Assumption("model", message, tuple(failed))) not in said:
                said.append(assumption)
            warnings.warn(message, stacklevel=2)
        return values
