"""Progress of long work, on standard error. Python callers opt in with `show_progress`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

__all__ = ["show_progress", "track"]

_LOG_INTERVAL_S = 5.0
_display: ContextVar[Any] = ContextVar("progress_display", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Within this block, `track` draws bars on a terminal, and writes lines to a log."""
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


@contextmanager
def track(description: str, total: float) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, to be called as the work proceeds. Bars may be nested."""
    display = _display.get()
    if display is None:
        yield lambda amount=1: None
        return
    task = display.add_task(description, total=total)
    done, logged_at, logged_share = 0.0, time.monotonic(), 0.0

    def advance(amount: float = 1) -> None:
        nonlocal done, logged_at, logged_share
        done += amount
        display.advance(task, amount)
        share = min(done / total, 1) if total else 1
        is_due = time.monotonic() - logged_at > _LOG_INTERVAL_S and share - logged_share >= 0.02
        if display.disable and is_due:
            logged_at, logged_share = time.monotonic(), share
            print(f"{description} [{'#' * round(20 * share):<20}] {share:.0%}", file=sys.stderr)

    try:
        yield advance
    finally:
        display.remove_task(task)
