"""Lets the files of a channel settle how "1.036" reads in those that do not show it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from insplearn import InputError, Spectrum
from insplearn.sheets import decimal_marks
from insplearn_plugins.formats.text import read_text, table_in_text
from insplearn_plugins.formats.thousands import OTHER, UNSHOWN, MarkError, how_read

__all__ = ["with_one_reading"]

Reading = list[Spectrum] | InputError

_FILES_ASKED = 20


def with_one_reading(
    paths: Sequence[Path], readings: Sequence[Reading], read_with: Callable[[Path, str], Reading]
) -> list[Reading]:
    """The readings of a channel's files. `read_with` reads one again, with a decimal mark."""
    by_path = dict(zip(paths, readings, strict=True))
    doubts = {path: _doubted_mark(reading) for path, reading in by_path.items()}
    for mark in filter(None, dict.fromkeys(doubts.values())):
        doubtful = [path for path in by_path if doubts[path] == mark]
        sure = [p for p in by_path if not doubts[p] and p.suffix == doubtful[0].suffix]
        found = how_read(mark, OTHER[mark])
        grouping = [path for path in by_path if found in _sentences(by_path[path])]
        decimal = next((path for path in sure[:_FILES_ASKED] if mark in _marks_in(path)), None)
        if bool(grouping) != bool(decimal):
            shown = OTHER[mark] if grouping else mark
            by_path |= {path: _credited(read_with(path, shown), mark, shown) for path in doubtful}
        elif grouping and how_read(mark, mark, "usual") in _sentences(by_path[doubtful[0]]):
            raise InputError(
                f'"{mark}" separates thousands in {grouping[0]}, is the decimal mark in {decimal}, '
                f"and could be either in {doubtful[0]}. Give --decimal point or --decimal comma."
            )
    return [by_path[path] for path in paths]


def _sentences(reading: Reading) -> list[str]:
    spectra = [] if isinstance(reading, InputError) else reading
    return [sentence for spectrum in spectra for sentence in spectrum.metadata.get("assumed", ())]


def _doubted_mark(reading: Reading) -> str | None:
    cause: object = reading
    while isinstance(cause, InputError) and not isinstance(cause, MarkError):
        cause = cause.__cause__
    if isinstance(cause, MarkError):
        return cause.mark
    return next(filter(None, map(UNSHOWN.get, _sentences(reading))), None)


def _marks_in(path: Path) -> set[str]:
    with suppress(InputError):
        table = table_in_text(path, read_text(path))
        height, width = table.values.shape
        return decimal_marks(cell for row in range(height) for cell in table.cells(row, width))
    return set()


def _credited(reading: Reading, mark: str, decimal: str) -> Reading:
    if isinstance(reading, InputError):
        return reading
    sentence = how_read(mark, decimal, "channel")
    assumed = ([sentence if s in UNSHOWN else s for s in _sentences([each])] for each in reading)
    return [
        each.replace(metadata={**each.metadata, "assumed": own}) if own else each
        for each, own in zip(reading, assumed, strict=True)
    ]
