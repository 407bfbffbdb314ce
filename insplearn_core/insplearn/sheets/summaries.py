"""Finds the rows of a table that sum up the others, by their labels and by their numbers."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insplearn.sheets.notation import parse_number

Matrix = NDArray[np.float64]

_STATISTICS: dict[str, list[Callable[..., Any]]] = {
    "mean": [np.nanmean, np.nanmedian],
    "sum": [np.nansum, lambda block, axis: np.isfinite(block).sum(axis)],
    "spread": [
        partial(np.nanstd, ddof=1),
        np.nanstd,
        partial(np.nanvar, ddof=1),
        lambda block, axis: np.nanstd(block, axis, ddof=1) / np.isfinite(block).sum(axis) ** 0.5,
        lambda block, axis: np.nanstd(block, axis, ddof=1) / np.nanmean(block, axis),
        lambda block, axis: np.nanstd(block, axis, ddof=1) / np.nanmean(block, axis) * 100,
    ],
    "extreme": [
        np.nanmin,
        np.nanmax,
        lambda block, axis: np.nanmax(block, axis) - np.nanmin(block, axis),
    ],
}
# For each statistic: the labels that no sample would bear, and those that one might.
_LABELS = {
    "mean": (
        "means?|averages?|avg|median|mittelwert|durchschnitt|moyenne|médiane|promedio|gemiddelde"
        "|平均值?",
        "ave?|mw|mittel|m[eé]dia|overall|ø",
    ),
    "sum": (
        "(?:grand |sub ?)?totals?|sum|summe|gesamt|somme|count|anzahl|合[计計]",
        "n|suma|σ",
    ),
    "spread": (
        "st(?:d|andard)? ?dev(?:iation)?(?: ?[sp])?|st(?:d|andard) ?err(?:or)?|variance"
        "|standardabweichung|stabw|[eé]cart type|s ?d|rsd",
        "std|sem?|cv|var|sigma|err(?:or)?|fehler",
    ),
    "extreme": ("minimum|maximum", "min|max|range"),
}
_SURE = "|".join(sure for sure, _ in _LABELS.values())
_ANY = "|".join(f"{sure}|{unsure}" for sure, unsure in _LABELS.values())
# These have no one formula, so only the summary above them marks them.
_COMPANIONS = (
    r"n \d+|\d+(?: \d+)? ?(?:sd|s|sem?|σ|sigma)|upper|lower|lo[dq]"
    r"|(?:\d\d ?)?(?:ci|confidence(?: interval)?)(?: ?\d\d)?"
)
_HAS_LABEL = re.compile(
    r"\b(?:" + "|".join(f"(?P<{kind}>{'|'.join(each)})" for kind, each in _LABELS.items()) + r")\b"
)
_IS_LABEL = re.compile(rf"(?:(?:{_COMPANIONS}|{_ANY})(?: |$)){{1,4}}")
_IS_SURE = re.compile(rf"(?:{_SURE})\b")
_REPLICATE = re.compile(r" ?(?:\d+|[a-z])$")
_QUANTILE = re.compile(r"(?i)\d\d ?%|q[123]|iqr")
_LEADING_NUMBER = re.compile(r"([+−-]?\d[\d.,]*(?:[eE][+-]?\d+)?)(?:$|[\s±%°+(])")
_DIGITS = re.compile(r"\d+")
_LONGEST_LABEL = 40
_COLUMNS_TESTED = 24
_SPECTRAL_COLUMNS_TESTED = 6
_MOST_CANDIDATES = 2000
_FEWEST_ROWS = 3
_PROOF = 2.5  # Digits of agreement.


def summary_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> dict[int, str]:
    """The positions of the summary rows, each with its label, which may be empty."""
    if len(rows) < 2:
        return {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Empty columns.
        return _Search(header, rows).run()


class _Search:
    def __init__(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.texts = [[row[column] for row in rows] for column in _tested_columns(header)]
        self.values = np.column_stack([_numbers(texts) for texts in self.texts])
        self.name_column = self._name_column()
        self.names = [] if self.name_column is None else self.texts[self.name_column]
        self.is_numbered = 2 * sum(map(bool, map(_DIGITS.search, self.names))) > len(self.names)
        self.labels: dict[int, tuple[str, int]] = {}
        for column, texts in enumerate(self.texts):
            words = {
                texts[row] for row in np.flatnonzero(np.isnan(self.values[:, column])).tolist()
            }
            found = set(filter(_has_label, words)) if words and _may_have_label(words) else set()
            for row, text in enumerate(texts if found else ()):
                if text in found and (row not in self.labels or column == self.name_column):
                    self.labels[row] = (text, column)
        self.is_data = np.ones(len(rows), dtype=bool)

    def run(self) -> dict[int, str]:
        labelled = list(self.labels)[:_MOST_CANDIDATES]
        presumed = set(filter(self._is_presumed, labelled))
        self.is_data[[*labelled, *self._quantiles(labelled)]] = False
        found = self._proven(labelled)
        # A real sample with such a name is part of what the true summaries sum up.
        for set_aside in (presumed, set[int]()):
            self.is_data[:] = True
            self.is_data[[*found, *set_aside]] = False
            found |= (late := self._proven([row for row in labelled if row not in found]))
        found |= {row for row in presumed if row > max(late, default=-1)}
        self.is_data[list(found)] = False
        for row, needed in self._unlabelled():
            if self.is_data[row] and self._evidence(row, ["mean", "sum"], strict=True) >= needed:
                found.add(row)
                self.is_data[row] = False
        for row in sorted(found):
            while (row := row + 1) < len(self.is_data) and self.is_data[row] and self._follows(row):
                found.add(row)
                self.is_data[row] = False
        return {row: self._label(row) for row in sorted(found)} if self.is_data.any() else {}

    def _label(self, row: int) -> str:
        return self.labels[row][0] if row in self.labels else self.names[row] if self.names else ""

    def _name_column(self) -> int | None:
        count = len(self.values)
        for column, texts in enumerate(self.texts):
            numbers = self.values[:, column][np.isfinite(self.values[:, column])]
            is_text = sum(map(bool, texts)) - len(numbers) > count / 2
            is_count = column == 0 and len(numbers) > 2 and np.median(np.diff(numbers)) == 1
            # Replicates repeat a name such as S1. Words that repeat are categories.
            is_numbered = is_text and sum(not text.isalpha() for text in texts) > count / 2
            is_varied = len(set(texts)) > max(count * (0.2 if is_numbered else 0.8), 2)
            if is_count or (is_text and is_varied):
                return column
        return None

    def _is_name(self, row: int) -> bool:
        """Whether the label stands where a name would. Else it may be a remark or a category."""
        label, column = self.labels[row]
        if self.names:
            return column == self.name_column or not self.names[row]
        return self._stands_out(row) or (column == 0 and self.texts[0].count(label) == 1)

    def _stands_out(self, row: int) -> bool:
        """Whether it is a word among names such as S1 or among numbers, or has no name at all."""
        if self.names:
            return self.is_numbered or not self.names[row]
        return bool(np.isfinite(self.values[:, self.labels[row][1]]).mean() > 0.5)

    def _is_trailing(self, row: int) -> bool:
        below = (self._label(r) or self.texts[0][r] for r in range(row + 1, len(self.values)))
        return all(_IS_LABEL.fullmatch(_words(label)) or not label for label in below)

    def _is_presumed(self, row: int) -> bool:
        """Such a row is a summary even if its numbers are out of date."""
        words = _words(self.labels[row][0])
        is_sure = _IS_LABEL.fullmatch(words) and _IS_SURE.match(words) and self._is_name(row)
        return bool(is_sure) and (self._stands_out(row) or self._is_trailing(row))

    def _proven(self, rows: list[int]) -> set[int]:
        """Those whose numbers fit their label. Rows such as F1_mean and F2_mean pool their case."""
        pools: dict[tuple[str, ...], dict[int, float]] = defaultdict(dict)
        proven = set()
        for row in rows:
            words, is_name = _words(self.labels[row][0]), self._is_name(row)
            kinds = [str(found.lastgroup) for found in _HAS_LABEL.finditer(words)]
            is_bare = is_name and bool(_IS_LABEL.fullmatch(words))
            is_apart = is_name and (self._stands_out(row) or self._is_trailing(row))
            digits = self._evidence(row, kinds, strict=False, share=0.6 if is_apart else 1)
            needed = (0 if self._stands_out(row) else 1) if is_bare and is_apart else _PROOF
            proven |= {row} if digits >= needed else set()
            pools[str(self.labels[row][1]), *(m[0] for m in _HAS_LABEL.finditer(words))][row] = (
                digits
            )
        for pool in pools.values():
            agreeing = [digits for digits in pool.values() if digits >= 0]
            needed = _PROOF - all(map(self._is_name, pool))
            if len(agreeing) >= max(2, 0.7 * len(pool)) and sum(agreeing) >= needed:
                proven.update(pool)
        return proven

    def _quantiles(self, labelled: list[int]) -> list[int]:
        """Rows such as "25%" that continue a run of labels. Alone, they are dilutions."""
        found = []
        for row in labelled:
            while (row := row + 1) < len(self.values) and _QUANTILE.fullmatch(self.texts[0][row]):
                found.append(row)
        return found

    def _follows(self, row: int) -> bool:
        """Whether the row below a summary is one too."""
        label = (self.names and self.names[row]) or self._label(row) or self.texts[0][row]
        if _IS_LABEL.fullmatch(_words(label).removeprefix(f"{_stem(self._label(row - 1))} ")):
            return True
        if _QUANTILE.fullmatch(label):
            return sum(bool(_QUANTILE.fullmatch(name)) for name in self.texts[0]) <= _FEWEST_ROWS
        is_odd = not _DIGITS.search(self._label(row))
        return is_odd and self._evidence(row, ["spread", "extreme"], strict=True) >= 2

    def _unlabelled(self) -> Iterator[tuple[int, float]]:
        """Rows that may be summaries, each with the digits of coincidence that would prove it."""
        count = len(self.values)
        odd = [row for row, name in enumerate(self.names) if not _DIGITS.search(name)]
        if self.names and len(odd) <= max(count / 3, 2):
            yield from ((row, 3 if self.names[row] else 2) for row in odd[-_MOST_CANDIDATES:])
            return
        blank = [row for row in odd if not self.names[row]]
        yield from ((row, 3) for row in (blank if len(blank) < count / 3 else []))
        yield from ((row, 4.5) for row in [*range(max(count - 4, 1), count), 0])

    def _evidence(self, row: int, kinds: Sequence[str], *, strict: bool, share: float = 1) -> float:
        """The digits to which the row agrees with a statistic of other rows; -1 if it does not.

        `share` of its numbers must agree. If `strict`, the levels of a design count for nothing:
        its centre point is the mean of its corners.
        """
        columns = [
            c for c in np.flatnonzero(np.isfinite(self.values[row])) if c != self.name_column
        ]
        if not columns:
            return -1
        own = self.values[row, columns]
        slack = np.array([_rounding(self.texts[c][row]) for c in columns]) + 1e-6 * abs(own)
        best = -1.0
        for others in self._blocks(row):
            if len(others) < (_FEWEST_ROWS if strict else 2):
                continue
            block = self.values[others][:, columns]
            # A group's summary may repeat the conditions that its rows share.
            is_repeated = (block == own).all(axis=0)
            for kind in kinds:
                for statistic in _STATISTICS[kind][: 1 if strict and kind != "extreme" else None]:
                    agrees = abs(statistic(block, axis=0) - own) <= slack
                    if (agrees | is_repeated).all() or agrees[~is_repeated].mean() >= share:
                        best = max(best, _digits(block, slack, strict=strict)[agrees].sum())
        return best

    def _blocks(self, row: int) -> list[NDArray[np.intp]]:
        """What a row may sum up: all others, all above, the run above or below, or namesakes."""
        others = np.flatnonzero(self.is_data)
        others = others[others != row]
        above = others[others < row]
        gaps = np.flatnonzero(np.diff(others) > 1) + 1
        start = max(gaps[gaps < len(above)], default=0)
        end = min(gaps[gaps > len(above)], default=len(others))
        blocks = [others, above, others[start : len(above)], others[len(above) : end]]
        if row in self.labels:
            blocks.append(np.intersect1d(self._replicates[_stem(self._label(row))], others))
        return list({block.tobytes(): block for block in blocks}.values())

    @cached_property
    def _replicates(self) -> dict[str, list[int]]:
        """The rows F1_1 and F1_2 under "f1"."""
        rows = defaultdict(list)
        for row, name in enumerate(self.names):
            rows[_REPLICATE.sub("", _words(name))].append(row)
        return rows


def _digits(block: Matrix, slack: Matrix, *, strict: bool) -> Matrix:
    """For each column, how unlikely it is that a row agrees by chance, as a power of ten."""
    spread = np.nanmax(block, 0) - np.nanmin(block, 0)
    is_measured = [not strict or len(set(each)) > max(len(each) / 2, 2) for each in block.T]
    return np.where(is_measured, np.log10(np.fmax(spread / (2 * slack), 1)), 0)


def _stem(label: str) -> str:
    """What "F1_mean" sums up."""
    return _HAS_LABEL.sub("", _words(label)).strip()


def _may_have_label(texts: set[str]) -> bool:
    """Tests each shape once, and S1 to S999 have one shape."""
    shapes = set(_DIGITS.sub("0", "\0".join(texts)).split("\0"))
    return bool(_HAS_LABEL.search(_words(" 0 ".join(shapes))))


def _has_label(text: str) -> bool:
    return len(text) < _LONGEST_LABEL and bool(_HAS_LABEL.search(_words(text)))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _tested_columns(header: Sequence[str]) -> list[int]:
    """Every column of a sample sheet, but only a few of a spectrum's."""
    if len(header) <= _COLUMNS_TESTED:
        return list(range(len(header)))
    worded = [column for column, title in enumerate(header) if not _DIGITS.search(title)]
    spread = np.linspace(2, len(header) - 1, _SPECTRAL_COLUMNS_TESTED).astype(int).tolist()
    return sorted({0, 1, *worded[: 4 * _COLUMNS_TESTED], *spread})


def _numbers(texts: list[str]) -> Matrix:
    """A rough reading: the number that each cell starts with."""
    with suppress(ValueError):
        return np.array(texts, dtype=float)
    known = {text: _leading_number(text) for text in set(texts)}
    return np.array([known[text] for text in texts])


def _leading_number(text: str) -> float:
    found = _LEADING_NUMBER.match(text)
    number = found and parse_number(
        found[1], "," if found[1].rfind(",") > found[1].rfind(".") else "."
    )
    return math.nan if number is None else number


def _rounding(text: str) -> float:
    """Half of the last digit shown."""
    found = re.match(r"\D?[\d.,]*?(?:[.,](\d*))?(?:[eE]([+-]?\d{1,2}))?(?![\d.,])", text)
    return 0.5 * 10.0 ** (int(found[2] or 0) - len(found[1] or "")) if found else 0.0
