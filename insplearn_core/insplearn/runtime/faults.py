"""Keeps a plugin's failure from ending the program."""

from collections.abc import Iterator
from contextlib import contextmanager

from insplearn.runtime.errors import ComputationError, InputError


@contextmanager
def no_exit(who: str) -> Iterator[None]:
    """Turn `sys.exit()`, whose status may be 0, into an ordinary error. Also a decorator."""
    try:
        yield
    except SystemExit as error:
        status = "" if error.code is None else repr(error.code)
        raise ComputationError(f"{who} called sys.exit({status}).") from error


def cause_of(error: Exception) -> str:
    """The error as one sentence."""
    kind = "" if isinstance(error, InputError | ComputationError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split()).removesuffix(".") + "."
