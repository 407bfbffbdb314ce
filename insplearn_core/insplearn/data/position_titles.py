"""How a column's title names a position: 400, 400 nm, X400 or uv_400."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from insplearn.registry.discovery import installed
from insplearn.registry.modalities import Axis


def split_positions(titles: Iterable[str]) -> Iterator[tuple[str, str, str] | None]:
    """Each title's prefix, number as written, and unit or "". None, if it names no position."""
    pattern, units = _grammar(tuple(installed().components("axis")))
    for match in map(pattern.fullmatch, titles):
        unit = match and units.get((match["unit"] or match["prefix"]).casefold())
        yield (match["prefix"], match["x"], unit or "") if match else None


@cache
def _grammar(axes: tuple[Axis, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    units = {"1/cm": "cm-1"} | {word: axis.name for axis in axes[::-1] for word in axis.words}
    words = "|".join(map(re.escape, sorted(units, key=len, reverse=True)))
    pattern = (
        rf"(?P<prefix>(?:{words})(?!(?<=\d)[\d.])|[^\W\d_]*)(?:(?<=\w)[\s_:.-]*)?"
        rf"(?P<x>[+−-]?\d[\d.,]*(?:e[+-]?\d+)?)[\s_]*[(\[]?(?P<unit>{words})?[)\]]?"
    )
    return re.compile(pattern, re.IGNORECASE), units
