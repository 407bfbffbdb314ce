"""One condition: what a space file may say of it, and the levels that it can take."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, FiniteFloat, StrictBool, model_validator

from insplearn.data import Array

MAX_LEVELS = 2_000_000
MAX_CATEGORIES = 200
_LOG_LEVELS = 2000


class ConditionSpec(BaseModel):
    """A range, with or without a step, or a list of numbers or names."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    min: FiniteFloat | None = None
    max: FiniteFloat | None = None
    step: FiniteFloat | None = None
    values: list[StrictBool | FiniteFloat] | list[str] | None = None
    log: bool = False
    shared: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_list(cls, given: Any) -> Any:
        return {"values": given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.values is not None:
            self._check_values(self.values)
        elif self.min is None or self.max is None:
            raise ValueError("give min and max, or a list of values")
        elif self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g})")
        elif self.step is not None and self.step <= 0:
            raise ValueError("step must be above 0; leave it out for a continuous condition")
        elif self.step and (self.max - self.min) / self.step > MAX_LEVELS:
            raise ValueError(f"that is over {MAX_LEVELS:,} steps; leave step out")
        elif self.step and 0 < exact(self.max) - exact(self.min) < exact(self.step):
            raise ValueError(f"step ({self.step:g}) is wider than the range from min to max")
        if self.log and (self.labels or self.numbers[0] <= 0):
            raise ValueError("log needs numbers above 0")
        return self

    def _check_values(self, values: list[Any]) -> None:
        if (self.min, self.max, self.step) != (None, None, None):
            raise ValueError("give either values, or min and max")
        if not values or "" in self.labels:
            raise ValueError("values cannot be empty")
        if len({label_key(str(value)) for value in values}) < len(values):
            raise ValueError("a value is listed twice (letter case does not count)")
        if len(self.labels) > MAX_CATEGORIES:
            raise ValueError(f"the limit is {MAX_CATEGORIES} categories")

    @property
    def labels(self) -> tuple[str, ...]:
        values = self.values or []
        is_numeric = all(isinstance(value, float) for value in values)
        return () if is_numeric else tuple(str(value).strip() for value in values)

    @property
    def numbers(self) -> list[float]:
        """The listed numbers or the range's ends, ascending."""
        return sorted(float(value or 0) for value in self.values or [self.min, self.max])

    @property
    def is_continuous(self) -> bool:
        return self.values is None and self.step is None and self.min != self.max

    @property
    def width(self) -> float:
        return self.numbers[-1] - self.numbers[0]

    def levels(self, fine_step: Fraction | None = None) -> Array:
        """A continuous range gets round levels, by default a thousand or more."""
        if self.labels:
            return np.arange(float(len(self.labels)))
        if not (self.is_continuous or self.step):
            return np.unique(self.numbers)
        low, high = map(exact, self.numbers)
        if self.step:
            return _run(low, high, exact(self.step))
        if self.log and fine_step is None:
            spread = np.geomspace(float(low), float(high), _LOG_LEVELS)
            digits = 3 + max(0, math.ceil(math.log10(high / (high - low))))
            rounded = [float(f"{level:.{digits}g}") for level in spread]
            return np.unique(np.clip(rounded, float(low), float(high)))
        step = fine_step or round_step(self.width / 1000)
        return _run(math.ceil(low / step) * step, high, step)


@dataclass(frozen=True, eq=False)
class Condition:
    """`levels` ascend. Those of a categorical condition are positions in `labels`."""

    name: str
    levels: Array
    labels: tuple[str, ...] = ()
    is_log: bool = False
    is_shared: bool = False

    @property
    def low(self) -> float:
        return float(self.levels[0])

    @property
    def high(self) -> float:
        return float(self.levels[-1])

    def scaled(self, values: Array) -> Array:
        """0 at the lowest level, and 1 at the highest."""
        if self.is_log and self.high > self.low:
            positive = np.maximum(values, self.low / 10)
            return np.log(positive / self.low) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low or abs(self.low) or 1)

    def unscaled(self, shares: Array) -> Array:
        if self.is_log:
            return self.low * (self.high / self.low) ** shares
        return self.low + shares * (self.high - self.low)

    def nearest(self, values: Array) -> Array:
        return self.levels[nearest_positions(self.levels, values)]

    def shown(self, value: float) -> str | float:
        """A level as people write it."""
        if self.labels:
            return self.labels[int(value)]
        return int(value) if value == round(value) and abs(value) < 1e15 else float(value)


def nearest_positions(ascending: NDArray[Any], values: Array) -> NDArray[np.intp]:
    above = np.minimum(np.searchsorted(ascending, values), len(ascending) - 1)
    below = np.maximum(above - 1, 0)
    return np.where(values - ascending[below] < ascending[above] - values, below, above)


def label_key(text: str) -> str:
    """A name without its case, a full stop, or an apostrophe that guards against formulas."""
    plain = normalize("NFKC", text).removeprefix("'").casefold()
    return " ".join(plain.split()).removesuffix(".")


def exact(number: float) -> Fraction:
    """The decimal that was typed, so that three steps of 0.1 are 0.3."""
    return Fraction(f"{number:.15g}")


def round_step(at_most: float) -> Fraction:
    return Fraction(10) ** math.floor(math.log10(at_most) + 1e-9)


def _run(first: Fraction, last: Fraction, step: Fraction) -> Array:
    scale = math.lcm(first.denominator, step.denominator)
    counts = np.arange(math.floor((last - first) / step) + 1.0)
    return (float(first * scale) + counts * float(step * scale)) / float(scale)
