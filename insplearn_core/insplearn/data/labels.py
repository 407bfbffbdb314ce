"""A column of labels, such as groups, as the person who typed it meant it."""

import re
from itertools import pairwise
from numbers import Real

import numpy as np
import pandas as pd

from insplearn.data.assumptions import Assumption
from insplearn.runtime.errors import listing

REPLICATE_WORDS = frozenset(
    {"r", "rep", "repl", "replicate", "repeat", "scan", "spot", "pos", "position", "point"}
    | {"meas", "measurement", "trial", "copy"}
)
"""Words in a name that mark a repeated measurement."""
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[+±<>*′'#]|(?<!\w)-|-(?!\w)")
_DITTOS = frozenset({'"', "''", "〃", "„", "“", "”", "ditto", "same", "same as above", "^"})
_BLANKS = frozenset({"", "-", "–", "—", "?", "n/a", "nan", "none"})


def squashed(name: str) -> str:
    """A name without its letter case and separators: "Post-anneal" is "postanneal"."""
    return "".join(filter(str.isalnum, name.casefold()))


def meant_labels(
    cells: pd.Series, *, fill_down: bool = True
) -> tuple[np.ndarray, list[Assumption]]:
    """Each label in its first spelling, and what was assumed.

    Letter case, spaces, separators and leading zeros do not count. A ditto mark repeats the label
    above it. So does a blank or a dash, if labels are seldom typed twice in a row: otherwise it
    has no group.
    """
    texts = ["" if pd.isna(cell) else _as_text(cell) for cell in cells]
    if cells.dtype.kind in "iufb" and all(texts):
        return cells.to_numpy(), []
    keys = [None if t.casefold() in _BLANKS else _key(t) for t in texts]
    twice = sum(a is not None and a == b for a, b in pairwise(keys))
    once = sum(a is not None and b is None for a, b in pairwise(keys))
    blanks_repeat = fill_down and 2 * twice < once and keys[:1] != [None]
    labels = np.full(len(cells), np.nan, dtype=object)
    first_spelling: dict[object, object] = {}
    filled, respelt = [], []
    for row, (cell, text, key) in enumerate(zip(cells, texts, keys, strict=True)):
        if row and (text.casefold() in _DITTOS or (key is None and blanks_repeat)):
            labels[row] = labels[row - 1]
            filled.append(str(cells.index[row]))
        elif key is not None:
            labels[row] = first_spelling.setdefault(key, cell)
            respelt += [f'"{cell}" is "{labels[row]}"'] if labels[row] != cell else []
    assumptions = []
    if fill_down and (alone := tuple(map(str, cells.index[pd.isna(labels)]))):
        message = f'Rows with no "{cells.name}" each count as a group: {listing(alone, 6)}.'
        assumptions.append(Assumption("replicates", message, alone))
    if not filled and not respelt and pd.isna(labels).sum() == cells.isna().sum():
        return cells.to_numpy(), assumptions
    if filled:
        message = f'Where "{cells.name}" is blank, the label above holds: {listing(filled, 6)}.'
        assumptions.append(Assumption("replicates", message, tuple(filled)))
    if respelt:
        message = f'In "{cells.name}", {listing(dict.fromkeys(respelt), 3)}.'
        assumptions.append(Assumption("replicates", message))
    return labels, assumptions


def _as_text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, Real) else str(cell).strip()


def _key(text: str) -> object:
    if text.casefold() in _DITTOS:
        return object()
    return tuple(token.lstrip("0") for token in _TOKEN.findall(text.casefold())) or text
