"""Many fits of recipes on parts of a task, side by side and resumably."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from insplearn import Dataset, InputError
from insplearn.data import Array, Codes
from insplearn.progress import track
from insplearn.recipes import Recipe, with_broadening, with_noise
from insplearn.runtime import remembered, thread_count
from insplearn.tasks import Task
from insplearn.validation import HeldOut, fit_part

Part = tuple[Codes, Codes]


@dataclass(frozen=True)
class Instrument:
    """How held-out spectra are altered. The default leaves them as they are."""

    broadening_ev: float | None = None
    noise: float = 0.0

    def record(self, data: Dataset, seed: int) -> Dataset:
        if self.broadening_ev is not None:
            data = with_broadening(data, self.broadening_ev)
        return with_noise(data, self.noise, seed) if self.noise else data


AS_GIVEN = Instrument()


@dataclass(frozen=True)
class Refits:
    """With a `folder`, each finished fit's predictions are kept there."""

    seed: int = 0
    folder: Path | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers is {self.workers}. Give 1 or more.")

    def hold_out(
        self,
        recipe: Recipe,
        task: Task | Sequence[Task],
        parts: Sequence[Part],
        instruments: Sequence[Instrument] = (AS_GIVEN,),
    ) -> list[HeldOut]:
        """The parts' held-out rows, as each instrument records them. Each may have its own task."""
        tasks = [task] * len(parts) if isinstance(task, Task) else task
        jobs = (
            delayed(self._predict)(recipe, own, part, instruments)
            for own, part in zip(tasks, parts, strict=True)
        )
        found = np.full((len(instruments), 2, len(tasks[0].y)), np.nan)
        with track(f"{recipe.name} on {tasks[0].target}", len(parts)) as advance:
            results = Parallel(self.workers or thread_count(), return_as="generator")(jobs)
            for (_, test), result in zip(parts, results, strict=True):
                found[..., test] = result
                advance()
        return [HeldOut(predicted, spread) for predicted, spread in found]

    def _predict(
        self, recipe: Recipe, task: Task, part: Part, instruments: Sequence[Instrument]
    ) -> Array:
        def compute() -> list[Any]:
            model, new = fit_part(recipe.build(self.seed), task, *part), task.data.iloc[part[1]]
            recorded = (instrument.record(new, self.seed) for instrument in instruments)
            return np.array([model.predict(each, return_std=True) for each in recorded]).tolist()

        inputs = [recipe.model_dump_json(), self.seed, _identity(task), part, repr(instruments)]
        return np.array(remembered(self.folder, inputs, compute))


def _identity(task: Task) -> list[object]:
    data = task.data
    spectra = [s for channel in data.having("channel") for s in data[channel]]
    return [
        np.concatenate([task.y, task.groups, *(s.y for s in spectra), *(s.x[:2] for s in spectra)]),
        repr({(s.x_unit, s.quantity, s.modality): None for s in spectra}),
        data[data.having("condition")].to_csv(),
    ]
