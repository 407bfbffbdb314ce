"""The conditions that a campaign may choose from."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from insplearn import InputError
from insplearn.data import Array
from insplearn.runtime import choose, invalid_options, listing, read_toml
from insplearn_plugins.campaign.conditions import MAX_LEVELS, Condition, ConditionSpec, label_key
from insplearn_plugins.campaign.mixtures import Mixture, common_unit

FORMAT_VERSION = 1
MAX_CONDITIONS = 100
RESULT_KEYS = ("predicted", "lower", "upper")

Record: TypeAlias = dict[str, Any]
SpaceLike: TypeAlias = "Space | Mapping[str, Any] | str | os.PathLike[str]"


class _MixtureSpec(BaseModel):
    model_config = ConfigDict(extra="forbid")

    parts: list[str] = Field(min_length=2)
    total: float = Field(gt=0, allow_inf_nan=False)


class _SpaceSpec(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int = FORMAT_VERSION
    conditions: dict[str, ConditionSpec] = Field(min_length=1, max_length=MAX_CONDITIONS)
    mixtures: list[_MixtureSpec] = []


@dataclass(frozen=True, eq=False)
class Space:
    """Its rows are arrays with one column a condition, in the order of the file."""

    conditions: Sequence[Condition]
    mixtures: Sequence[Mixture]

    @classmethod
    def load(cls, space: SpaceLike) -> "Space":
        """From a TOML file, or a mapping of the same form."""
        if isinstance(space, Space):
            return space
        where = "The space" if isinstance(space, Mapping) else str(space)
        given = space if isinstance(space, Mapping) else read_toml(Path(space))
        if isinstance(version := given.get("version"), int) and version > FORMAT_VERSION:
            raise InputError(f"{where} has version {version}, so it needs a newer insplearn.")
        try:
            return _build(_SpaceSpec.model_validate(given))
        except ValidationError as error:
            raise invalid_options(where, error) from error
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

    @cached_property
    def names(self) -> list[str]:
        return [condition.name for condition in self.conditions]

    @cached_property
    def free(self) -> list[int]:
        """The columns that are in no mixture."""
        mixed = {column for mixture in self.mixtures for column in mixture.columns}
        return [column for column in range(len(self.conditions)) if column not in mixed]

    @cached_property
    def shared(self) -> list[int]:
        """The columns in which a whole batch has one value."""
        return [column for column, each in enumerate(self.conditions) if each.is_shared]

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """The condition behind each column of `encoded`."""
        widths = [len(condition.labels) or 1 for condition in self.conditions]
        return np.repeat(np.arange(len(widths)), widths)

    def encoded(self, rows: Array) -> Array:
        """Coordinates in which a condition's range, or any two categories, are 1 apart."""
        columns = [
            (values[:, None] == each.levels) / math.sqrt(2) if each.labels else each.scaled(values)
            for each, values in zip(self.conditions, rows.T, strict=True)
        ]
        return np.column_stack(columns)

    def nearest(self, rows: Array) -> Array:
        """Allowed rows close to these."""
        allowed = np.empty_like(rows)
        for column in self.free:
            allowed[:, column] = self.conditions[column].nearest(rows[:, column])
        for mixture in self.mixtures:
            allowed[:, mixture.columns] = mixture.nearest(rows[:, mixture.columns])
        return allowed

    def listed(self, limit: int) -> Array | None:
        """Every allowed row, or `None` if there are more than `limit`."""
        blocks = [([column], self.conditions[column].levels[:, None]) for column in self.free]
        for mixture in self.mixtures:
            amounts = mixture.listed(limit)
            if amounts is None:
                return None
            blocks.append((mixture.columns, amounts))
        count = math.prod(len(values) for _, values in blocks)
        if count > limit:
            return None
        rows, period = np.empty((count, len(self.conditions))), 1
        for columns, values in blocks:
            rows[:, columns] = values[np.arange(count) // period % len(values)]
            period *= len(values)
        return rows

    def sharing(self, row: Array) -> "Space":
        """What is left to choose in a batch that has this allowed row's shared conditions."""
        conditions = [
            replace(each, levels=row[[column]]) if each.is_shared else each
            for column, each in enumerate(self.conditions)
        ]
        mixtures = [
            Mixture(
                [conditions[c] for c in m.columns_as_given], m.columns_as_given, m.total, m.unit
            )
            for m in self.mixtures
        ]
        return Space(conditions, mixtures)

    def records(self, rows: Array) -> list[Record]:
        return [
            {each.name: each.shown(value) for each, value in zip(self.conditions, row, strict=True)}
            for row in rows
        ]

    def too_small(self, size: int, count: int, remedy: str = "") -> InputError:
        """The error for a batch that needs more different rows than are left."""
        shared = listing(self.names[column] for column in self.shared)
        under = f" that share one setting of {shared}" if self.shared else ""
        return InputError(
            f"A batch of {size} is impossible: the space has only {count} different experiments "
            f"left{under}. Lower --batch{remedy}, or widen the space."
        )


def _build(spec: _SpaceSpec) -> Space:
    names = list(spec.conditions)
    keys = [label_key(name) for name in names]
    for name, key in zip(names, keys, strict=True):
        if not key or key in RESULT_KEYS or keys.count(key) > 1:
            raise InputError(
                f'Rename the condition "{name}". Names must differ by more than letter case, '
                f"and cannot be {listing(RESULT_KEYS)}."
            )
    conditions: dict[str, Condition] = {}
    mixtures = []
    for mixture in spec.mixtures:
        parts = [choose(part, names, "condition for the mixture's part") for part in mixture.parts]
        title = f"The mixture {' + '.join(parts)} = {mixture.total:g}"
        for name in parts:
            if name in conditions or parts.count(name) > 1:
                raise InputError(f'{title}: "{name}" can be a part only once, of one mixture.')
            if spec.conditions[name].labels or spec.conditions[name].numbers[0] < 0:
                raise InputError(f'{title}: "{name}" must be an amount of 0 or more.')
        specs = [spec.conditions[name] for name in parts]
        unit = common_unit(specs, mixture.total)
        rise = mixture.total - sum(part.numbers[0] for part in specs)
        if max(rise, *(part.width for part in specs)) / unit > MAX_LEVELS:
            raise InputError(f"{title} has over {MAX_LEVELS:,} common steps. Round its numbers.")
        for name, part in zip(parts, specs, strict=True):
            if not len(levels := part.levels(unit)):
                raise InputError(f'{title}: the range of "{name}" is too narrow. Give it a step.')
            conditions[name] = Condition(name, levels, (), part.log, part.shared)
        columns = [names.index(name) for name in parts]
        mixtures.append(Mixture([conditions[name] for name in parts], columns, mixture.total, unit))
    for name, each in spec.conditions.items():
        if name not in conditions:
            conditions[name] = Condition(name, each.levels(), each.labels, each.log, each.shared)
    return Space([conditions[name] for name in names], mixtures)
