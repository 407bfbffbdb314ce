"""What was guessed, merged or set aside on the way from files to a result."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

__all__ = ["Assumption", "AssumptionKind", "as_json", "messages"]

AssumptionKind = Literal[
    "origin",
    "match",
    "reading",
    "number",
    "unit",
    "quantity",
    "average",
    "replicates",
    "left-out",
    "fault",
    "validation",
    "model",
]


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
    return list(dict.fromkeys(assumption.message for assumption in assumptions))


def as_json(assumptions: Iterable[Assumption]) -> dict[str, Any]:
    """The two keys that every command's JSON has: the typed list, and its sentences."""
    distinct = list(dict.fromkeys(assumptions))
    return {"assumptions": list(map(asdict, distinct)), "notes": messages(distinct)}
