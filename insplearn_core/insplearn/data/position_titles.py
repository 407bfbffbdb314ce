"""How a column's title names a position: 400, 400 nm, X400 or uv_400."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from insplearn.registry.discovery import installed
from insplearn.registry.modalities import Axis


def split_positions(titles: Iterable[str]) -> Iterator[tuple[str, str, str] | None]:
    """Each title's prefix, number as written, and unit or "". None, if it names no position."""
    pattern, units = _grammar(tuple(installed().components("axis")))
    matches = list(map(pattern.fullmatch, titles))
    # A lone hyphen is a minus sign where other titles of its prefix do without it.
    is_signed = {match["prefix"] for match in matches if match and match["gap"] != "-"}
    for match in matches:
        if not match:
            yield None
            continue
        prefix, gap = match["prefix"], match["gap"] or ""
        sign = "-" * (gap.endswith("-") and prefix in is_signed)
        yield prefix, sign + match["x"], units.get((match["unit"] or prefix).casefold(), "")


@cache
def _grammar(axes: tuple[Axis, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    units = {"1/cm": "cm-1"} | {word: axis.name for axis in axes[::-1] for word in axis.words}
    words = "|".join(map(re.escape, sorted(units, key=len, reverse=True)))
    pattern = (
        rf"(?P<prefix>(?:{words})(?!(?<=\d)[\d.])|[^\W\d_]*)(?P<gap>(?<=\w)[\s_:.-]*)?"
        rf"(?P<x>[+−-]?\d[\d.,]*(?:e[+-]?\d+)?)[\s_]*[(\[]?(?P<unit>{words})?[)\]]?"
    )
    return re.compile(pattern, re.IGNORECASE), units
