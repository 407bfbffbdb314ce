"""Works out a workbook's arithmetic, and finds the formulas that a change puts out of date."""

import math
import operator
import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from typing import Any

from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError
from openpyxl.utils import range_boundaries

Place = tuple[str, int, int]
"""A tab's name, a row and a column, from 1."""
_Area = tuple[str, range, range]

_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_MOST_CELLS_READ = 5_000_000
_OPERATORS: dict[str, tuple[int, Callable[[float, float], float]]] = {
    "+": (1, operator.add),
    "-": (1, operator.sub),
    "*": (2, operator.mul),
    "/": (2, operator.truediv),
    "^": (3, math.pow),
}
_OF_MANY: dict[str, Callable[[list[float]], float]] = {
    "SUM": math.fsum,
    "AVERAGE": statistics.fmean,
    "MEDIAN": statistics.median,
    "MIN": min,
    "MAX": max,
    "STDEV": statistics.stdev,
    "STDEV.S": statistics.stdev,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "": float,
    "ABS": abs,
    "EXP": math.exp,
    "LN": math.log,
    "LOG": lambda number, base=10: math.log(number, base),
    "LOG10": math.log10,
    "PI": lambda: math.pi,
    "POWER": math.pow,
    "ROUND": lambda number, digits: float(
        Decimal(f"{number:.15g}").quantize(Decimal(f"1e{-int(digits)}"), ROUND_HALF_UP)
    ),
    "SQRT": math.sqrt,
}
_CANNOT_TELL = (ArithmeticError, LookupError, TypeError, ValueError, RecursionError, TokenizerError)


def dependents(book: Any, changed: Iterable[Place]) -> set[Place]:
    """The formulas of a read-only openpyxl workbook that use these cells, at any remove."""
    names = _defined_names(book)
    areas = {place: list(_areas_used(place, f, names)) for place, f in _formulas(book).items()}
    found: set[Place] = set()
    latest = set(changed)
    while latest:
        latest = {
            place
            for place, used in areas.items()
            if place not in found
            and any(
                row in rows and column in columns and tab in (sheet, "")
                for tab, rows, columns in used
                for sheet, row, column in latest
            )
        }
        found |= latest
    return found


class Calculator:
    """The values of formulas made of numbers, cells, + - * / ^ and a few functions."""

    def __init__(self, stored: Any, open_formulas: Callable[[], Any]) -> None:
        self._book, self._open_formulas = stored, open_formulas
        self._results: dict[Place, float | None] = {}
        self._cells_read = 0

    def value(self, place: Place) -> float | None:
        """`None` for any other formula, and for one that fails or lacks an input."""
        if place not in self._results:
            self._results[place] = None  # A circular reference ends here.
            with suppress(*_CANNOT_TELL):
                tokens = _tokens(self.formulas[place])[::-1]
                result = self._expression(tokens, place[0])
                self._results[place] = result if math.isfinite(result) and not tokens else None
        return self._results[place]

    @cached_property
    def formulas(self) -> dict[Place, str]:
        return _formulas(self._open_formulas())

    @cached_property
    def stored(self) -> dict[Place, Any]:
        """openpyxl's cells, with the results that the file holds."""
        return dict(_cells(self._book))

    @cached_property
    def _names(self) -> dict[str, str]:
        return _defined_names(self._book)

    def _expression(self, tokens: list[Any], tab: str, weakest: int = 1) -> float:
        result = self._operand(tokens, tab)
        while tokens and tokens[-1].type == Token.OP_IN:
            strength, apply = _OPERATORS[tokens[-1].value]
            if strength < weakest:
                break
            tokens.pop()
            result = apply(result, self._expression(tokens, tab, strength + 1))
        return result

    def _operand(self, tokens: list[Any], tab: str) -> float:
        token = tokens.pop()
        if token.type == Token.OP_PRE:  # In a spreadsheet, -2^2 is 4.
            return (-1 if token.value == "-" else 1) * self._operand(tokens, tab)
        if token.subtype == Token.RANGE:
            (number,) = self._numbers(token.value, tab)
            return number
        if token.subtype != Token.OPEN:
            return float(token.value)
        name, arguments = token.value[:-1].upper().removeprefix("_XLFN."), []
        while tokens[-1].subtype != Token.CLOSE:
            if tokens[-1].type == Token.SEP:
                tokens.pop()
            elif name in _OF_MANY and tokens[-1].subtype == Token.RANGE and ":" in tokens[-1].value:
                arguments += self._numbers(tokens.pop().value, tab)
            else:
                arguments.append(self._expression(tokens, tab))
        tokens.pop()
        if name in _OF_MANY and arguments:
            return _OF_MANY[name](arguments)
        return _FUNCTIONS[name](*arguments)

    def _numbers(self, reference: str, tab: str) -> list[float]:
        tab, rows, columns = _area(reference, tab, self._names)
        if self._cells_read + len(rows) * len(columns) > _MOST_CELLS_READ:
            raise ValueError(reference)
        self._cells_read += len(rows) * len(columns)
        numbers = []
        for place in ((tab, row, column) for row in rows for column in columns):
            if place in self.formulas:
                if (result := self.value(place)) is None:
                    raise ValueError(reference)
                numbers.append(result)
            elif place in self.stored and not isinstance(self.stored[place].value, str | None):
                numbers.append(float(self.stored[place].value))
        return numbers


def _cells(book: Any) -> Iterator[tuple[Place, Any]]:
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            yield from (((sheet.title, c.row, c.column), c) for c in row if c is not EMPTY_CELL)


def _formulas(book: Any) -> dict[Place, str]:
    found = ((place, cell.value) for place, cell in _cells(book) if cell.data_type == "f")
    return {place: getattr(formula, "text", formula) for place, formula in found}


def _defined_names(book: Any) -> dict[str, str]:
    return {name.casefold(): defined.attr_text for name, defined in book.defined_names.items()}


def _tokens(formula: str) -> list[Any]:
    return [token for token in Tokenizer(formula).items if token.type != Token.WSPACE]


def _area(reference: str, tab: str, names: dict[str, str]) -> _Area:
    named, _, cells = names.get(reference.casefold(), reference).rpartition("!")
    left, top, right, bottom = range_boundaries(cells)
    if not (":" in cells or (left and top)):
        raise ValueError(reference)  # A name that looks like a column.
    rows = range(top or 1, (bottom or _LAST_ROW) + 1)
    columns = range(left or 1, (right or _LAST_COLUMN) + 1)
    return named.strip("'").replace("''", "'") or tab, rows, columns


def _areas_used(place: Place, formula: str, names: dict[str, str]) -> Iterator[_Area]:
    """A table's `[@column]` lies in the formula's row. A name not in `names` may lie anywhere."""
    columns = range(1, _LAST_COLUMN + 1)
    anywhere = ("", range(1, _LAST_ROW + 1), columns)
    try:
        for token in _tokens(formula):
            if token.value.upper() in ("INDIRECT(", "OFFSET("):
                yield anywhere
            elif "[#This Row]" in token.value or "[@" in token.value:
                yield place[0], range(place[1], place[1] + 1), columns
            elif token.subtype == Token.RANGE:
                yield _area(token.value, place[0], names)
    except _CANNOT_TELL:
        yield anywhere
