"""What was guessed, merged or set aside on the way from files to a result."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    import pandas as pd


AssumptionKind = Literal[
    "origin",
    "match",
    "reading",
    "number",
    "unit",
    "quantity",
    "average",
    "mismatched",
    "replicates",
    "left-out",
    "fault",
    "validation",
    "model",
]
"""What an `Assumption` is about."""


@dataclass(frozen=True)
class Assumption:
    """One thing that a user should know. `message` is a whole sentence.

    It concerns `samples`, or all of them if there are none. `option` overrules it.
    """

    kind: AssumptionKind
    message: str
    samples: tuple[str, ...] = ()
    option: str | None = None


def messages(assumptions: Iterable[Assumption]) -> list[str]:
    """The sentences of these assumptions, in order and each once."""
    return list(dict.fromkeys(assumption.message for assumption in assumptions))


def as_json(assumptions: Iterable[Assumption]) -> dict[str, Any]:
    """The two keys that every command's JSON has: the typed list, and its sentences."""
    distinct = list(dict.fromkeys(assumptions))
    return {"assumptions": list(map(asdict, distinct)), "notes": messages(distinct)}


def attached(table: "pd.DataFrame", assumptions: Iterable[Assumption]) -> "pd.DataFrame":
    """The table, with the keys of `as_json` in its `attrs`."""
    table.attrs = {key: _Shared(value) for key, value in as_json(assumptions).items()}
    return table


class _Shared(list[Any]):
    """pandas copies `attrs` deeply at every step, and for every row of `iterrows`."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
