"""The two failures that a user sees as a message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Bad input (exit status 2). The message gives the file, place, cause and remedy."""


class ComputationError(RuntimeError):
    """A computation failed on valid input (exit status 1)."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a missing optional dependency into an error that gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the package "{error.name}". Run: pip install "insplearn[{extra}]"'
        ) from error


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest or "none"


def choose(wanted: str, available: Iterable[str], what: str) -> str:
    """The available name that `wanted` means, whatever its letter case and outer spaces."""
    if hasattr(wanted, "__len__") and not isinstance(wanted, str):
        raise InputError(f"Give the {what} by its name, not as a {type(wanted).__name__}.")
    wanted, names = str(wanted), list(available)
    if wanted in names:
        return wanted
    matches = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f'The {what} "{wanted}" could be {listing(matches)}. Spell it exactly.')
    close = get_close_matches(wanted, names, n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    raise InputError(f'There is no {what} "{wanted}".{hint} Choose from: {listing(names, 24)}.')


def invalid_options(where: str, error: "ValidationError") -> InputError:
    """A pydantic error as one line for each bad option."""
    lines = []
    for problem in error.errors():
        place = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        lines.append(f'{where}, "{place}": {cause}' if place else f"{where}: {cause}")
    return InputError("\n".join(lines))
