"""Simulated samples as extra training rows for measured ones."""

from dataclasses import replace

import numpy as np

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset, has_all_spectra
from insplearn.grid import Grid
from insplearn.recipes.input_columns import Inputs
from insplearn.runtime.errors import InputError, choose, listing
from insplearn.tasks.task import Simulated, Task


def with_simulated(task: Task, simulated: Dataset) -> Task:
    """The task with these samples in every training set, and in no score."""
    where = simulated.provenance.get("location", "The simulated data")
    conditions = task.data.having("condition")
    try:
        target, *inputs = (
            choose(name, map(str, simulated.columns), "column")
            for name in (task.target, *conditions)
        )
    except InputError as error:
        raise InputError(
            f"{where} must have the measured samples' target and conditions. {error}"
        ) from None
    y = task.kind.read(simulated, target)
    is_usable = np.isfinite(y) & has_all_spectra(simulated)
    simulated, y = simulated[is_usable], y[is_usable]
    own, others = task.data.having("channel"), simulated.having("channel")
    if not is_usable.any() or not own or len(own) > len(others):
        raise InputError(
            f'{where} needs samples with "{target}" and with each measured channel '
            f"({listing(own)}). Choose one with --channels."
        )
    columns = {
        name: simulated[column].to_numpy() for name, column in zip(conditions, inputs, strict=True)
    }
    for channel, convention in Inputs().fit(task.data).conventions_.items():
        source = others[0] if len(others) == 1 else choose(channel, others, "simulated channel")
        # In the lab's own terms, since those are what new files will be read in.
        spectra = [convention.apply(spectrum) for spectrum in simulated[source]]
        Grid.shared_by([*map(convention.apply, task.data[channel]), *spectra])
        columns[channel] = np.array(spectra)
    scale = {"target_scale": simulated.provenance.get("target_scale", "auto")}
    rows = Dataset(columns, index="simulated " + simulated.index.astype(str), provenance=scale)
    note = Assumption(
        "origin",
        f"{len(y)} simulated samples were in every training set. "
        "The scores are of the measured samples alone.",
    )
    extra = Simulated(rows, y, simulated.group_codes())
    return replace(task, simulated=extra, assumptions=[*task.assumptions, note])
