"""Names for new samples: the sheet's own numbering, clear of the files that are there."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path

from insplearn import Assumption
from insplearn.runtime import listing

_NUMBERED = re.compile(r"(.*?)(\d{1,9})", re.DOTALL)
_MOST_FOLDERS = 10_000


def next_names(
    names: Sequence[str], wanted: int, folders: Sequence[Path]
) -> tuple[list[str | int], list[Assumption]]:
    """Names that carry on the numbering of `names`, or else S001, S002 and so on.

    One that a file in `folders` bears is passed over, or the sample would get that old spectrum.
    """
    numbered = [found for name in names if (found := _NUMBERED.fullmatch(name))]
    stems = Counter(found[1] for found in numbered).most_common(1)
    stem = stems[0][0] if stems and 2 * stems[0][1] >= sum(map(bool, names)) else "S"
    digits = [found[2] for found in numbered if found[1].casefold() == stem.casefold()] or ["000"]
    start, width = max(map(int, digits)) + 1, min(map(len, digits))
    taken = _numbers_of_files(stem, folders)
    numbers = list(islice((n for n in count(start) if n not in taken), wanted))

    def name(number: int) -> str | int:
        return f"{stem}{number:0{width}d}" if stem or len(str(number)) < width else number

    passed = [name(n) for n in range(start, max(numbers, default=0)) if n in taken]
    message = f"These names were passed over, since files already bear them: {listing(passed, 6)}."
    return list(map(name, numbers)), [Assumption("match", message)] if passed else []


def _numbers_of_files(stem: str, folders: Sequence[Path]) -> set[int]:
    """The numbers after `stem` in the names of files and folders, whatever their case or zeros."""
    words = "".join(rf"{re.escape(word)}[\W_]*" for word in re.findall(r"[^\W\d_]+|\d+", stem))
    pattern = re.compile(rf"(?i)(?<![^\W_]){words}(\d{{1,9}})(?!\d)")
    numbers: set[int] = set()
    for folder in folders:
        for _, inner, files in islice(os.walk(folder, followlinks=True), _MOST_FOLDERS):
            inner[:] = [name for name in inner if not name.startswith(".")]
            shown = [name for name in [*inner, *files] if not name.startswith(".")]
            numbers.update(int(digits) for name in shown for digits in pattern.findall(name))
    return numbers
