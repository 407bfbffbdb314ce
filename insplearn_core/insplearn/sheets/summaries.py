"""Finds the rows of a table that sum up the others, by their labels and by their numbers."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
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
        "|standardabweichung|stabw|[eé]cart type",
        "s ?d|std|sem?|rsd|cv|var|sigma",
    ),
    "extreme": ("minimum|maximum", "min|max|range"),
}
_SURE = "|".join(sure for sure, _ in _LABELS.values())
_ANY = "|".join(f"(?P<{kind}>{sure}|{unsure})" for kind, (sure, unsure) in _LABELS.items())
_HAS_LABEL = re.compile(rf"\b(?:{_ANY})\b")
_IS_LABEL = re.compile(rf"(?:{_ANY})(?: sd| std| sem?| {_SURE})?(?: n \d+)?")
_IS_SURE = re.compile(_SURE)
_QUANTILE = re.compile(r"(?i)\d\d ?%|q[123]|iqr")
_LEADING_NUMBER = re.compile(r"([+−-]?\d[\d.,]*(?:[eE][+-]?\d+)?)(?:$|[\s±%°+(])")
_DIGITS = re.compile(r"\d+")
_LONGEST_LABEL = 40
_COLUMNS_TESTED = 24
_SPECTRAL_COLUMNS_TESTED = 6
_MOST_CANDIDATES = 2000
_FEWEST_ROWS = 3


def is_summary_label(text: str) -> bool:
    """Whether this label can only be that of a summary, such as "Mean ± SD" but not "Max"."""
    words = _words(text)
    return bool(_IS_LABEL.fullmatch(words) and _IS_SURE.match(words))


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
        self.labels: dict[int, tuple[str, int]] = {}
        for column, texts in enumerate(self.texts):
            words = {
                texts[row] for row in np.flatnonzero(np.isnan(self.values[:, column])).tolist()
            }
            shapes = set(
                _DIGITS.sub("0", "\0".join(words)).split("\0")
            )  # Far fewer, in S1 to S999.
            found = set(filter(_has_label, words)) if any(map(_has_label, shapes)) else set()
            for row, text in enumerate(texts if found else ()):
                is_named = self.names and self.names[row] and column != self.name_column
                if text in found and not (is_named and self._looks_like_a_sample(row, text)):
                    self.labels.setdefault(row, (text, column))
        self.is_data = np.ones(len(rows), dtype=bool)

    def run(self) -> dict[int, str]:
        labelled = list(self.labels)[:_MOST_CANDIDATES]
        found = {row for row in labelled if self._is_sure(row)}
        doubted = [row for row in labelled if row not in found]
        # A real sample with such a name is part of what the true summaries sum up.
        for set_aside in ([*doubted, *self._quantiles(labelled)], []):
            self.is_data[:] = True
            self.is_data[[*found, *set_aside]] = False
            found |= {row for row in doubted if row not in found and self._fits_label(row)}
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

    def _looks_like_a_sample(self, row: int, label: str) -> bool:
        """With a name beside it, a label may be a remark or a category. Its numbers then decide."""
        return not _IS_LABEL.fullmatch(_words(label)) or self.names.count(self.names[row]) == 1

    def _is_sure(self, row: int) -> bool:
        """Such a row is a summary even if its numbers are out of date."""
        label, column = self.labels[row]
        texts = self.texts[column]
        is_category = column != self.name_column and (
            sum(map(bool, texts)) - np.isfinite(self.values[:, column]).sum() > len(texts) / 2
        )
        is_nameless = bool(self.names) and not self.names[row]
        is_first = column == 0 and not self.names and texts.count(label) == 1
        return is_summary_label(label) and (is_nameless or is_first or not is_category)

    def _fits_label(self, row: int) -> bool:
        label, column = self.labels[row]
        words = _words(label)
        kinds = [str(found.lastgroup) for found in _HAS_LABEL.finditer(words)]
        is_bare = bool(_IS_LABEL.fullmatch(words))
        is_alone = column == self.name_column or self.texts[column].count(label) == 1
        return self._evidence(row, kinds, strict=False) >= (0 if is_bare and is_alone else 2.5)

    def _quantiles(self, labelled: list[int]) -> list[int]:
        """Rows such as "25%" that continue a run of labels. Alone, they are dilutions."""
        found = []
        for row in labelled:
            while (row := row + 1) < len(self.values) and _QUANTILE.fullmatch(self.texts[0][row]):
                found.append(row)
        return found

    def _follows(self, row: int) -> bool:
        """Whether the row below a summary is one too."""
        label = self._label(row) or self.texts[0][row]
        if _IS_LABEL.fullmatch(_words(label)) and row in self.labels:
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

    def _evidence(self, row: int, kinds: Sequence[str], *, strict: bool) -> float:
        """The digits to which the row agrees with a statistic of other rows; -1 if it does not.

        If `strict`, every number must agree, and the levels of a design count for nothing: its
        centre point is the mean of its corners.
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
            for kind in kinds:
                for statistic in _STATISTICS[kind][: 1 if strict and kind != "extreme" else None]:
                    agrees = abs(statistic(block, axis=0) - own) <= slack
                    if agrees.mean() >= (1 if strict else 0.6):
                        best = max(best, _digits(block, slack, strict=strict)[agrees].sum())
        return best

    def _blocks(self, row: int) -> list[NDArray[np.intp]]:
        """What a row may sum up: all others, all above it, or the run above or below it."""
        others = np.flatnonzero(self.is_data)
        others = others[others != row]
        above = others[others < row]
        gaps = np.flatnonzero(np.diff(others) > 1) + 1
        start = max(gaps[gaps < len(above)], default=0)
        end = min(gaps[gaps > len(above)], default=len(others))
        blocks = [others, above, others[start : len(above)], others[len(above) : end]]
        return list({block.tobytes(): block for block in blocks}.values())


def _digits(block: Matrix, slack: Matrix, *, strict: bool) -> Matrix:
    """For each column, how unlikely it is that a row agrees by chance, as a power of ten."""
    spread = np.nanmax(block, 0) - np.nanmin(block, 0)
    is_measured = [not strict or len(set(each)) > max(len(each) / 2, 2) for each in block.T]
    return np.where(is_measured, np.log10(np.fmax(spread / (2 * slack), 1)), 0)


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
