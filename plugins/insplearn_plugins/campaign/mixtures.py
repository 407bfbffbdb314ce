"""Conditions that sum to a total. Sums are counted in whole units, so they are exact."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from insplearn import InputError
from insplearn.data import Array
from insplearn_plugins.campaign.conditions import (
    MAX_LEVELS,
    Condition,
    ConditionSpec,
    exact,
    nearest_positions,
    round_step,
)

Units = NDArray[np.int64]

_CELLS_AT_ONCE = 1_000_000


def common_unit(specs: Sequence[ConditionSpec], total: float) -> Fraction:
    """The largest amount of which the total, and every part's levels, are multiples."""
    amounts = [total]
    for spec in specs:
        if not spec.is_continuous:
            amounts += [spec.numbers[0], spec.step] if spec.step else spec.numbers
    steps = [exact(amount) for amount in amounts]
    if widths := [spec.width for spec in specs if spec.is_continuous]:
        finest = 20 * max(spec.width for spec in specs) / MAX_LEVELS
        steps.append(round_step(max(min(min(widths) / 100, max(widths) / 1000), finest)))
    return _greatest_divisor(steps)


class Mixture:
    """Parts in the given `columns` of a space's rows.

    `_reachable[k][n]` says whether the parts from the k-th on can rise by n units above their
    lowest levels. With it, each part in turn takes a level that leaves the rest a way to the total.
    """

    def __init__(
        self, parts: Sequence[Condition], columns: Sequence[int], total: float, unit: Fraction
    ) -> None:
        self.total, self.unit = total, unit
        self.name = f"{' + '.join(part.name for part in parts)} = {total:g}"
        self.columns_as_given = list(columns)
        # Coarse parts go first, so that fine ones can make up for their rounding.
        order = sorted(range(len(parts)), key=lambda k: len(parts[k].levels))
        self.parts, self.columns = [parts[k] for k in order], [columns[k] for k in order]
        self.lows = np.array([part.low for part in self.parts])
        self.highs = np.array([part.high for part in self.parts])
        self._check_ends()
        self._rise = round((total - self.lows.sum()) / float(unit))
        self._units: list[Units] = []
        for part in self.parts:
            units = np.rint((part.levels - part.low) / float(unit)).astype(np.int64)
            self._units.append(units[units <= self._rise])
        self._reachable = [np.arange(self._rise + 1) == 0]
        for units in reversed(self._units):
            self._reachable.insert(0, _sums(self._reachable[0], units))
        if not self._reachable[0][-1]:
            raise InputError(
                f"The mixture {self.name} is impossible: no choice of its parts' steps adds up to "
                f"{total:g}. Change the total, or a part's step or min."
            )

    def nearest(self, amounts: Array) -> Array:
        """Allowed mixtures close to these, which need not have the right total."""
        wanted = (self._with_total(amounts) - self.lows) / float(self.unit)
        left = np.full(len(amounts), self._rise)
        chosen, owed = np.empty_like(amounts), np.zeros(len(amounts))
        for k, units in enumerate(self._units):
            aim = wanted[:, k] + owed * (wanted[:, k] > 0)  # An absent part stays absent if it can.
            positions = nearest_positions(units, aim)
            stuck = np.flatnonzero(~self._leaves_a_way(k, left - units[positions]))
            for rest in np.unique(left[stuck]):
                rows = stuck[left[stuck] == rest]
                allowed = np.flatnonzero(self._leaves_a_way(k, rest - units))
                positions[rows] = allowed[nearest_positions(units[allowed], aim[rows])]
            chosen[:, k] = self.parts[k].levels[positions]
            left -= units[positions]
            owed += wanted[:, k] - units[positions]
        return chosen

    def from_unit_cube(self, shares: Array) -> Array:
        """Breaks the total like a stick: uniform over the simplex, unless upper limits cut it."""
        widths = self.highs - self.lows
        left = np.full(len(shares), max(self.total - self.lows.sum(), 0))
        amounts = np.tile(self.lows, (len(shares), 1))
        order = [k for k in np.argsort(widths, kind="stable") if widths[k] > 0]
        for done, k in enumerate(order, 1):
            later, whole = len(order) - done, np.maximum(left, 1e-300)
            least = np.clip(1 - widths[order[done:]].sum() / whole if later else 1.0, 0, 1)
            most = np.minimum(widths[k], whole) / whole
            # The share that is left over has the distribution Beta(later, 1).
            above = (1 - least) ** later * (1 - shares[:, k]) + (1 - most) ** later * shares[:, k]
            taken = left * (1 - above ** (1 / later)) if later else left
            amounts[:, k] += taken
            left = np.maximum(left - taken, 0)
        return self.nearest(amounts)

    def listed(self, limit: int) -> Array | None:
        """Every allowed mixture, or `None` if there are more than `limit`."""
        amounts, left = np.empty((1, 0)), np.array([self._rise])
        for k, units in enumerate(self._units[:-1]):
            pairs, size = [], max(1, _CELLS_AT_ONCE // len(units))
            for start in range(0, len(left), size):
                allowed = self._leaves_a_way(k, left[start : start + size, None] - units)
                pairs.append(np.argwhere(allowed) + np.array([start, 0]))
                if sum(map(len, pairs)) > limit:
                    return None
            rows, positions = np.vstack(pairs).T
            amounts = np.column_stack([amounts[rows], self.parts[k].levels[positions]])
            left = left[rows] - units[positions]
        last = self.parts[-1].levels[np.searchsorted(self._units[-1], left)]
        return np.column_stack([amounts, last])

    def _leaves_a_way(self, k: int, left: Units) -> NDArray[np.bool_]:
        return (left >= 0) & self._reachable[k + 1][np.maximum(left, 0)]

    def _with_total(self, amounts: Array) -> Array:
        """Within the limits, with any excess shared by the parts that are not at one."""
        amounts = np.clip(amounts, self.lows, self.highs)
        for attempt in range(len(self.parts) + 1):
            lack = self.total - amounts.sum(axis=1, keepdims=True)
            if np.abs(lack).max(initial=0) < 1e-3 * float(self.unit):
                break
            can_move = np.where(lack > 0, amounts < self.highs, amounts > self.lows)
            if attempt == 0:
                can_move &= amounts > self.lows
            shares = can_move / np.maximum(can_move.sum(axis=1, keepdims=True), 1)
            amounts = np.clip(amounts + lack * shares, self.lows, self.highs)
        return amounts

    def _check_ends(self) -> None:
        least, most, slack = self.lows.sum(), self.highs.sum(), float(self.unit) / 2
        if least > self.total + slack:
            cause = f"its parts add up to at least {least:g}. Lower a min, or raise the total"
        elif most < self.total - slack:
            cause = f"its parts add up to at most {most:g}. Raise a max, or lower the total"
        else:
            return
        raise InputError(f"The mixture {self.name} is impossible: {cause}.")


def _sums(reachable: NDArray[np.bool_], units: Units) -> NDArray[np.bool_]:
    """Which amounts are a reachable one plus one of `units`: a convolution."""
    size = 1 << (2 * len(reachable)).bit_length()
    ways = np.fft.irfft(np.fft.rfft(reachable, size) * np.fft.rfft(np.bincount(units), size), size)
    return ways[: len(reachable)] > 0.5


def _greatest_divisor(amounts: Iterable[Fraction]) -> Fraction:
    amounts = list(amounts)
    scale = math.lcm(*(amount.denominator for amount in amounts))
    return Fraction(math.gcd(*(int(amount * scale) for amount in amounts)), scale)
