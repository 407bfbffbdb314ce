"""Carries `--decimal` to the readers, which are functions of a path alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from insplearn.sheets.notation import decimal_mark

_MARK: ContextVar[str | None] = ContextVar("decimal_mark", default=None)


def given_decimal_mark() -> str | None:
    """Within a reader: "." or ",", if the user named the mark of numbers that do not show it."""
    return _MARK.get()


@contextmanager
def decimal_given(option: str | None) -> Iterator[None]:
    token = _MARK.set(decimal_mark(option))
    try:
        yield
    finally:
        _MARK.reset(token)
