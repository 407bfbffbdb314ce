"""One reading for a whole column: one decimal mark, one scale and one unit."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from statistics import median
from typing import TYPE_CHECKING, NoReturn, Self

from insplearn.data.assumptions import Assumption, AssumptionKind
from insplearn.runtime.errors import InputError, listing
from insplearn.sheets.measures import MAX_UNIT_LENGTH, UnitError, convert, is_same_unit, is_unit
from insplearn.sheets.notation import (
    NEAR,
    DoubtError,
    Notation,
    StoredNumber,
    is_blank,
    is_number,
    plain_block,
)

if TYPE_CHECKING:
    import pandas as pd


_QUANTITY = re.compile(
    r"([+−–-]?[.,]?\d(?:[\d.,'’]|\s(?=\d{3}))*(?:[eE][+-]?\d+)?)(\s*)((?:[^\W\d_]|[%°˚℃]|1?/[^\W\d]).*)"
)
_DIGIT_AND_UNIT = re.compile(r"\d[^\d.,\0]")
_MAY_BE_NUMBER = re.compile(r"(?mi)^[^a-df-z\n]+$")
_CODE = re.compile(r"\d+[A-Za-z]\d*")
_UNITS_OF_ONE_LETTER = ({"s", "m", "h", "d"}, {"C", "K"})
_LARGEST_FRACTION = 2


class UnclearCell(str):
    """A cell with two readings. Using it as a number raises `InputError(message)`."""

    message = ""

    @classmethod
    def of(cls, text: str, message: str) -> Self:
        # pandas would take the bare text for a number.
        cell = cls(f"{text} (unclear)" if is_number(text) else text)
        cell.message = message
        return cell

    def __float__(self) -> NoReturn:
        raise InputError(self.message)


@dataclass
class Column:
    """`values` are floats in `unit`, NaN for empty cells, and text for the others.

    `suffix` is what a new number needs after it, and `mark` is the decimal mark, if one shows.
    `units` are all that its cells state; `is_unit_stated` says that its title chose among them.
    """

    values: list[float | str]
    unit: str | None = None
    suffix: str = ""
    mark: str | None = None
    is_unit_stated: bool = False
    units: list[str] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)

    def check(self) -> None:
        """Stop if the column has two readings."""
        for value in self.values:
            if isinstance(value, UnclearCell):
                raise InputError(value.message)


def read_series(cells: "pd.Series", where: str, unit: str | None) -> Column:
    """As `read_column`, for a column of a DataFrame."""
    if cells.dtype.kind in "biuf":
        return Column(cells.to_numpy(dtype=float, na_value=math.nan).tolist(), unit)
    if any(isinstance(cell, UnclearCell) for cell in cells):
        return Column([cell if isinstance(cell, str | float) else str(cell) for cell in cells])
    texts = [
        "" if is_empty else StoredNumber(float(c)) if isinstance(c, Real) else str(c).strip()
        for c, is_empty in zip(cells, cells.isna(), strict=True)
    ]
    return read_column(texts, str(cells.name), where, unit, Notation())


def read_column(
    texts: Sequence[str], name: str, where: str, unit: str | None, notation: Notation
) -> Column:
    """The cells of the column `name` in the file `where`. `unit` is the one that its title states.

    A doubt is left in the cells, so that it stops only what uses this column.
    """
    if set(map(type, texts)) == {str}:  # A workbook's numbers may carry units.
        with suppress(ValueError):
            block, mark = plain_block([texts])
            return Column([*block.reshape(len(texts)).tolist()], unit, mark=mark)
    try:
        return _read(texts, name, unit, notation)
    except DoubtError as doubt:
        message = f'{where}, column "{name}": {doubt}'
        note = Assumption("number", f'The column "{name}" was not read as numbers: {doubt}')
        cells = [UnclearCell.of(text, message) if text else math.nan for text in texts]
        return Column(list(cells), assumptions=[note])


def guesses_about(name: str, assumptions: Iterable[Assumption]) -> set[AssumptionKind]:
    """The kinds of guess that `read_column` made in the column `name`."""
    return {each.kind for each in assumptions if each.message.startswith(f'In "{name}", ')}


def _read(texts: Sequence[str], name: str, unit: str | None, notation: Notation) -> Column:
    bare, suffixes = _without_units(texts)
    if not _MAY_BE_NUMBER.search("\n".join(filter(None, bare))) and not all(map(is_blank, texts)):
        return Column([text or math.nan for text in texts])
    numbers, mark, remark = notation.read(bare)
    column = Column([], unit if numbers.count(None) < len(numbers) or not any(texts) else None)
    column.mark = mark
    if remark:
        column.assumptions.append(Assumption("number", f'In "{name}", {remark}.', (), "--decimal"))
    if any(suffixes):
        _to_one_unit(column, numbers, suffixes, name)
    cells = list(zip(texts, numbers, strict=True))
    # "Na" and "null" can be categories, so they count as empty only among numbers.
    is_numeric = all(number is not None or is_blank(text) for text, number in cells)
    column.values = [
        number if number is not None else math.nan if is_numeric or not text else text
        for text, number in cells
    ]
    is_typed = any(s and type(t) is str for t, s in zip(texts, suffixes, strict=True))
    if not (is_typed or column.assumptions):
        column.suffix = ""
    return column


def _without_units(texts: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """Each cell's number and what follows it, unless the cells are labels such as 1A and 2B."""
    bare, suffixes = list(texts), [getattr(text, "unit", "") for text in texts]
    if not _DIGIT_AND_UNIT.search("\0".join(texts)):
        return bare, suffixes
    typed = []
    for at, text in enumerate(texts):
        found = _QUANTITY.fullmatch(text) if len(text) < 2 * MAX_UNIT_LENGTH else None
        if found and is_number(found[1]) and not is_number(text):
            typed.append((at, found))
    if typed and _are_quantities([found for _, found in typed], texts):
        is_sole = len({found[3] for _, found in typed}) == 1
        for at, found in typed:
            if is_sole or " " not in found[3] or is_unit(found[3]):
                bare[at], suffixes[at] = found[1], found[2] + found[3]
    return bare, suffixes


def _are_quantities(typed: list[re.Match[str]], texts: Sequence[str]) -> bool:
    units = Counter(found[3] for found in typed)
    filled = [text for text in texts if not is_blank(text)]
    first = typed[0][3]
    if len(typed) == len(filled) and all(is_same_unit(first, unit) for unit in units):
        # Any word serves as a unit if it stands apart, as in "3 layers" but not in "4PACz".
        is_word = " " not in first and any(found[2] for found in typed)
        return is_unit(first) or (is_word and (len(units) == 1 or len(first) > 1))
    is_coded = all(_CODE.fullmatch(found[0]) for found in typed)
    if is_coded and not any(units.keys() <= letters for letters in _UNITS_OF_ONE_LETTER):
        return False
    known = sum(count for unit, count in units.items() if is_unit(unit))
    return 2 * known >= len(typed) and 2 * (len(typed) + sum(map(is_number, filled))) >= len(filled)


def _to_one_unit(
    column: Column, numbers: list[float | None], suffixes: list[str], name: str
) -> None:
    """Convert `numbers` in place, to the title's unit or else the commonest."""
    places: dict[str, list[int]] = {}
    for at, suffix in enumerate(suffixes):
        if numbers[at] is not None:
            places.setdefault(suffix.strip(), []).append(at)
    plain, stated = places.pop("", []), column.unit
    unit = column.unit = stated or max(places, key=lambda each: len(places[each]))
    column.units, column.is_unit_stated = list(places), bool(stated)
    column.suffix = next((s for s in suffixes if s and is_same_unit(s.strip(), unit)), "")
    others = [each for each in places if not is_same_unit(each, unit)]
    for other in others:
        try:
            converted = convert([numbers[at] or 0 for at in places[other]], other, unit)
        except UnitError as error:
            raise DoubtError(f"{error}. Write the whole column in one unit.") from error
        for at, number in zip(places[other], converted.tolist(), strict=True):
            numbers[at] = number
    if others:
        column.suffix = column.suffix or f" {unit}"
        message = f'In "{name}", values in {listing(others)} were converted to {unit}.'
        column.assumptions.append(Assumption("unit", message))
    loose = [abs(number) for at in plain if (number := numbers[at])]
    is_percent = is_same_unit(unit, "%")
    if not loose or (stated and not is_percent):
        return
    sizes = [abs(number) for each in places.values() for at in each if (number := numbers[at])]
    if is_percent:
        scales = _percent_scales(loose, sizes, is_stated=bool(stated))
    else:
        scales = [1] if _is_near(median(loose), sizes) and len(loose) <= len(sizes) else []
    if len(scales) != 1 or others:
        example = min(loose) if is_percent else loose[0]
        raise DoubtError(
            f"some cells are in {listing(places)}, but {example:g} has no unit. Give every cell "
            "its unit, or write them all alike and name the unit in the title."
        )
    for at in plain:
        numbers[at] = float(f"{scales[0] * (numbers[at] or 0):.15g}")
    how = f"to be in {unit}" if scales == [1] else "as fractions, and converted to %"
    message = f'In "{name}", numbers without a unit, such as {loose[0]:g}, were taken {how}.'
    column.assumptions.append(Assumption("unit", message))


def _percent_scales(loose: list[float], percents: list[float], *, is_stated: bool) -> list[int]:
    """The factors that could turn all these plain numbers into percents like those beside them."""
    small = [number for number in loose if number <= _LARGEST_FRACTION]
    if not small:
        return [1]
    percents = percents + [number for number in loose if number > _LARGEST_FRACTION]
    scales = [scale for scale in (1, 100) if _is_near(scale * median(small), percents)]
    if is_stated or len(small) < len(loose):  # The title, or a plain 68, speaks for percents.
        return [] if scales == [100] else [1]
    return scales


def _is_near(number: float, sizes: list[float]) -> bool:
    return min(sizes, default=0) / NEAR <= number <= max(sizes, default=0) * NEAR
