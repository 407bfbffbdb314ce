"""Rows of a space without a model: Latin hypercubes, and random steps from given rows."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from insplearn import InputError
from insplearn.data import Array
from insplearn.runtime import check_writable
from insplearn_plugins.campaign.conditions import label_key
from insplearn_plugins.campaign.naming import next_names
from insplearn_plugins.campaign.space import Record, Space, SpaceLike
from insplearn_plugins.campaign.writing import create_sheet, paths_among

if TYPE_CHECKING:
    import pandas as pd

MAX_BATCH = 1000
MAX_LISTED = 20_000

_PAIRS_COMPARED = 2_000_000
_MAX_TRIES = 200
_SETTINGS_TRIED = 50


def design(space: SpaceLike, batch: int, **options: Any) -> "pd.DataFrame":
    """The first sheet of a campaign. `options` are those of `design_records`."""
    import pandas as pd

    return pd.DataFrame(design_records(space, batch, **options))


def design_records(
    space: SpaceLike,
    batch: int,
    *,
    batches: int = 1,
    target: str | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> list[Record]:
    """A Latin hypercube of `batches` batches, as a sheet with an empty `target` column.

    With `out`, it is also saved as CSV or .xlsx.
    """
    chosen = Space.load(space)
    check_batch(batch, seed)
    if batches < 1 or batch * batches > MAX_BATCH:
        raise InputError(f"--batches must be 1 or more, and give {MAX_BATCH:,} rows at most.")
    check_target_name(chosen, target)
    rows = spread_out(chosen, batch, np.random.default_rng(seed), batches=batches)
    folders = [] if out is None else [Path(out).parent]
    records = first_sheet(chosen.records(rows), batch, target, folders)
    if out is not None:
        check_writable([Path(out)], overwrite=overwrite, inputs=paths_among(space))
        create_sheet(Path(out), records, overwrite=overwrite)
    return records


def first_sheet(
    records: list[Record], batch: int, target: str | None, folders: Sequence[Path]
) -> list[Record]:
    """The records with a name, a batch number and an empty result, as far as those are new.

    No name is that of a file in `folders`.
    """
    results = dict.fromkeys([target] if target else [])
    taken = {label_key(name) for name in [*records[0], *results]}
    names = next_names([], len(records), folders)[0]
    labels = [{"sample": name, "batch": row // batch + 1} for row, name in enumerate(names)]
    return [
        {key: value for key, value in label.items() if key not in taken} | record | results
        for label, record in zip(labels, records, strict=True)
    ]


def check_batch(size: int, seed: int) -> None:
    if not 1 <= size <= MAX_BATCH or not 0 <= seed < 2**32:
        raise InputError(f"--batch must be from 1 to {MAX_BATCH:,}, and --seed 0 to 4294967295.")


def check_target_name(space: Space, target: str | None) -> None:
    if target and label_key(target) in map(label_key, space.names):
        raise InputError(f'"{target}" cannot be both a condition and the target.')


def latin_hypercubes(space: Space, size: int, rng: np.random.Generator, count: int = 1) -> Array:
    """`count` designs of `size` allowed rows, one below the other."""
    strata = rng.random((count, size, len(space.conditions))).argsort(axis=1)
    shares = ((strata + rng.uniform(0.05, 0.95, strata.shape)) / size).reshape(count * size, -1)
    rows = np.empty_like(shares)
    for column in space.free:
        levels = space.conditions[column].levels
        rows[:, column] = levels[(shares[:, column] * len(levels)).astype(int) % len(levels)]
    for mixture in space.mixtures:
        rows[:, mixture.columns] = mixture.from_unit_cube(shares[:, mixture.columns])
    return rows


def steps_from(space: Space, rows: Array, reach: Array, rng: np.random.Generator) -> Array:
    """A random allowed neighbour of each row, about its `reach` away as a share of each range."""
    moves = rng.random(rows.shape) < rng.uniform(1 / rows.shape[1], 1, (len(rows), 1))
    moved = rows.copy()
    for column, condition in enumerate(space.conditions):
        which, count = moves[:, column], len(condition.levels)
        if condition.labels:
            which = which & (rng.random(len(rows)) < 0.3)
            moved[which, column] = rng.choice(condition.levels, which.sum())
        else:
            step = rng.normal(0, np.maximum(reach[which], 0.6 / count))
            moved[which, column] = condition.unscaled(condition.scaled(rows[which, column]) + step)
    return space.nearest(moved)


def spread_out(
    space: Space,
    size: int,
    rng: np.random.Generator,
    taken: Array | None = None,
    batches: int = 1,
) -> Array:
    """Batches of different rows that cover the space, and repeat none of those `taken`."""
    taken = np.empty((0, len(space.conditions))) if taken is None else taken
    if not space.shared:
        rows = _best_hypercube(space, size * batches, rng, taken)
        if len(rows) < size * batches:
            raise space.too_small(size * batches, len(rows))
        return rows
    start, most = len(taken), 0
    for first_choice in latin_hypercubes(space, batches, rng):
        for setting in [first_choice, *latin_hypercubes(space, _SETTINGS_TRIED, rng)]:
            rows = _best_hypercube(space.sharing(setting), size, rng, taken)
            if len(rows) == size:
                break
            most = max(most, len(rows))
        else:
            raise space.too_small(size, most)
        taken = np.vstack([taken, rows])
    return taken[start:]


def without(rows: Array, taken: Array) -> Array:
    """The different rows, in their order, that are not among those `taken`."""
    both = np.ascontiguousarray(np.vstack([taken, rows]) + 0.0)
    firsts = np.unique(both.view(f"V{both.strides[0]}").ravel(), return_index=True)[1]
    return both[np.sort(firsts[firsts >= len(taken)])]


def squared_distances(a: Array, b: Array) -> Array:
    squares = a @ (-2 * b.swapaxes(-1, -2))
    squares += np.sum(a * a, axis=-1)[..., :, None]
    squares += np.sum(b * b, axis=-1)[..., None, :]
    return np.maximum(squares, 0, out=squares)


def _best_hypercube(space: Space, size: int, rng: np.random.Generator, taken: Array) -> Array:
    """Of many hypercubes, the one whose rows crowd least. Repeats give way to far-off rows."""
    tries = int(np.clip(_PAIRS_COMPARED // (size * (size + len(taken))), 1, _MAX_TRIES))
    designs = latin_hypercubes(space, size, rng, tries)
    points = space.encoded(designs).reshape(tries, size, -1)
    within = squared_distances(points, points)[:, *np.triu_indices(size, 1)]
    apart = np.hstack([within, squared_distances(points, space.encoded(taken)).reshape(tries, -1)])
    best = np.argmin(np.sum((apart + 1e-9) ** -3.0, axis=1))
    rows = without(designs[best * size : (best + 1) * size], taken)
    if len(rows) == size:
        return rows
    spare = space.listed(MAX_LISTED)
    spare = latin_hypercubes(space, MAX_LISTED, rng) if spare is None else spare
    used = np.vstack([taken, rows])
    spare = rng.permutation(without(spare, used))[: 4 * MAX_BATCH]
    points = space.encoded(spare)
    room = squared_distances(points, space.encoded(used)).min(axis=1)
    for _ in range(min(size - len(rows), len(spare))):
        farthest = room.argmax()
        rows = np.vstack([rows, spare[farthest]])
        room = np.minimum(room, np.sum((points - points[farthest]) ** 2, axis=1))
        room[farthest] = -1
    return rows
