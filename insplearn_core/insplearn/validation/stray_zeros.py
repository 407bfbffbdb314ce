"""Keeps a zero or two from costing a target its logarithmic scale."""

from dataclasses import replace

import numpy as np

from insplearn.data.assumptions import Assumption
from insplearn.recipes.estimator import TargetScale, takes_logarithm
from insplearn.runtime.errors import listing
from insplearn.tasks.task import MIN_SAMPLES, Task

_MOST_ZEROS = 0.15


def without_stray_zeros(task: Task, scale: TargetScale) -> Task:
    """The task without its few zeros or small negatives, if the rest is best as a logarithm."""
    is_positive = task.y > 0
    count = np.sum(~is_positive)
    if scale != "auto" or not count or is_positive.sum() < MIN_SAMPLES:
        return task
    rest = task.only(is_positive)
    if not takes_logarithm(scale, *rest.training()):
        return task
    samples = tuple(map(str, task.data.index[~is_positive]))
    if count > _MOST_ZEROS * len(task.y):
        cause = f"{count} of its {len(task.y)} values are zero or below"
    elif -task.y.min() > np.quantile(rest.y, 0.25):
        cause = f"it goes down to {task.y.min():g}"
    else:
        message = (
            f'Left out, with "{task.target}" zero or below ({count}): {listing(samples)}. The rest '
            "spans decades and is fitted as a logarithm. --target-scale linear keeps every row."
        )
        note = Assumption("left-out", message, samples, "--target-scale")
        return replace(rest, assumptions=[*task.assumptions, note])
    message = (
        f'"{task.target}" spans decades, but is fitted as it is, since {cause}. Small values will '
        "be predicted only roughly. To fit its logarithm, empty the cells that are zero or below."
    )
    return replace(task, assumptions=[*task.assumptions, Assumption("model", message, samples)])
