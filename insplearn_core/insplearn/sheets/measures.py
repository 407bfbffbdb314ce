"""The units of a sheet's columns, as lab people write them. Pint converts them."""

import re
from functools import cache, lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

from insplearn.runtime.errors import InputError

MAX_UNIT_LENGTH = 32

# Symbols that Pint lacks, or takes for something else. All but one-letter ones match in any case.
_SPELLINGS = {
    "s": "sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "H hr hrs hour hours",
    "day": "d day days",
    "week": "wk wks week weeks",
    "month": "month months",
    "year": "yr yrs year years",
    "degC": "C °c degc celsius",
    "degF": "F °f degf fahrenheit",
    "K": "°k kelvin",
    "degree": "° deg degree degrees",
    "angstrom": "Å angstrom",
    "um": "micron microns",
    "ohm": "Ω ohm ohms",
    "percent": "% percent pct",
    "by_weight": "wt% %wt w% mass%",
    "by_volume": "vol% %vol v%",
    "by_amount": "mol% %mol",
    "by_atom": "at%",
    "per_volume": "wv%",
    "turn_rate": "rpm",
    "kiloturn_rate": "krpm",
    "per_square": "sq square □",
    "torr": "torr",
    "arbitrary": "au arb counts",
}
_SYMBOL_OF = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
_SHARES = {"by_weight", "by_volume", "by_amount", "by_atom", "per_volume"}
_OWN_DIMENSIONS = {*_SHARES, "turn_rate", "per_square", "arbitrary"}
_SYMBOL = re.compile(
    r"[pnumcdhk]?(?:m|s|g|L|mol|M|A|K|torr|P)|[pnumcdhkMG]?(?:S|V|W|J|N|Pa|Hz|eV|bar|ohm|Da|cal)"
    r"|ppm|ppb|atm|psi|sccm|rad|inch|equiv|eq"
)
# No lab means megalitres by ML, or square hours by H2.
_NO_SYMBOL = re.compile(r"\b(?:[MG](?:[msglLMA]|mol)\b|[HN]2)")
_FACTOR = re.compile(r"([^\W\d]+%?|[°%][^\W\d]*|□)(?:\^?(-1|-?[2-4]))?(?:[ *·⋅.]+|$|(?<=\d))")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"[()]|\.$": "",
        r"(?i)(?:°|\bdeg(?:rees?)?\.?|^o) ?(?=[CFK]\b|celsius)": "°",
        r"(?i)°celsius": "°C",
        r"(?i)% ?w/w|w/w ?%": "wt%",
        r"(?i)% ?v/v|v/v ?%": "vol%",
        r"(?i)% ?w/v|w/v ?%": "wv%",
        r"[. -]+%": "%",
        r"(?i)^(a\.u|arb\.? ?u(nits?)?)$": "au",
        r"(?i)(?<=[kmM])(?:Ω|ohms?)": "ohm",
        r"mTorr": "mtorr",
        r"Vs\b": "V s",
        r"^1 ?/": "/",
        r"μ": "u",
        r"\b([pnumcd]?)l\b": r"\1L",
        r"−": "-",
    }.items()
]
_TITLE = re.compile(r"(.+?)\s*(?:[(（](.+)[)）]|\[(.+)\]|\s(?:/|in)\s(.+)|,\s(.+))")
# After an underscore, a short word is a unit only if the name calls for it: not in T_g or R_min.
_SHORT_WORD = re.compile(r"(?i).|min|au|eq|rad|sq")
_CALLS_FOR_IT = re.compile(
    r"(?:(?:^t|(?i:time|duration|delay|zeit|dauer))_(?:s|min|h|d)"
    r"|(?:^T|(?i:temp|temperature?))_[CFK]|(?i:conc|concentration)_M|(?i:mass|weight)_g)$"
)

Factors = tuple[tuple[str, int], ...]


class UnitError(InputError):
    """One unit cannot be converted to another."""


def is_unit(text: str) -> bool:
    """Whether this is a unit that labs use. The answer needs no Pint."""
    factors = _factors(text)
    above = [symbol for symbol, power in factors if power > 0]
    if len(above) > 1 and not _SHARES.union(["percent"]).isdisjoint(above):
        return False  # "5% C" is a share of carbon.
    return bool(factors) and all(s in _SPELLINGS or _SYMBOL.fullmatch(s) for s, _ in factors)


def is_same_unit(first: str, second: str) -> bool:
    """Whether they are spellings of one unit. A bare % stands for any kind of percent."""
    a, b = _factors(first), _factors(second)
    if not (is_unit(first) or is_unit(second)):
        return first.casefold().removesuffix("s") == second.casefold().removesuffix("s")
    if not (is_unit(first) and is_unit(second)):
        return first.casefold() == second.casefold()
    return a == b or any({a, b} == {(("percent", 1),), ((share, 1),)} for share in _SHARES)


@lru_cache(maxsize=4096)
def split_title(title: str) -> tuple[str, str | None]:
    """A column's name and unit, from "time (min)", "time [min]", "time / min" or "time_min"."""
    if len(title) < 200 and (found := _TITLE.fullmatch(title)):
        name, unit = found[1], found[found.lastindex or 0].strip()
    else:
        name, _, unit = title.rpartition("_")
        before = name.rpartition("_")[2]
        is_compound = before != name and (before == "per" or is_unit(before))  # sigma_S_cm
        if is_compound or (_SHORT_WORD.fullmatch(unit) and not _CALLS_FOR_IT.search(title)):
            return title, None
    return (name, unit) if name and is_unit(unit) else (title, None)


def convert(values: ArrayLike, source: str, target: str) -> NDArray[np.float64]:
    """Numbers in the unit `source`, in the unit `target`."""
    numbers = np.asarray(values, dtype=float)
    if is_same_unit(source, target):
        return numbers
    if source.casefold() == target.casefold():
        raise UnitError(f"{source} cannot be converted to {target}, of which it may be a misprint")
    from pint import PintError

    try:
        quantity = _registry().Quantity(numbers, _pint_unit(source, beside=target))
        converted = quantity.to(_pint_unit(target, beside=source)).magnitude
    except (PintError, ValueError) as error:
        raise UnitError(f"{source} cannot be converted to {target}") from error
    # Without the last digits, 303.15 K is the same 30 °C as any other.
    return np.reshape([float(f"{number:.13g}") for number in np.ravel(converted)], numbers.shape)


@lru_cache(maxsize=1024)
def _factors(text: str) -> Factors:
    """Symbols and their powers; none if it is no product of powers. All after a slash divides."""
    if len(text) > MAX_UNIT_LENGTH:
        return ()
    text = normalize("NFKC", text.replace("º", "°").replace("˚", "°"))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if _NO_SYMBOL.search(text):
        return ()
    factors = []
    for place, part in enumerate(map(str.strip, text.split("/"))):
        if _FACTOR.sub("", part):
            return ()
        for word, power in _FACTOR.findall(part):
            symbol = _SYMBOL_OF.get(word.lower() if len(word) > 1 else word, word)
            factors.append((symbol, int(power or 1) * (-1 if place else 1)))
    return tuple(sorted(factors))


def _pint_unit(text: str, *, beside: str) -> Any:
    """Pint is given single words only, since it would evaluate an expression."""
    factors = _factors(text)
    if not factors:
        raise ValueError(text)
    if text == "m" and _factors(beside) in [((time, 1),) for time in ("s", "min", "h", "day")]:
        factors = (("min", 1),)
    registry = _registry()
    is_alone = len(factors) == 1 and factors[0][1] == 1
    unit = registry.dimensionless
    for symbol, power in factors:
        is_step = symbol in ("degC", "degF") and not is_alone
        unit *= registry.Unit(registry.get_name(f"delta_{symbol}" if is_step else symbol)) ** power
    return unit


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    for name in _OWN_DIMENSIONS:
        registry.define(f"{name} = [{name}]")
    registry.define("ppb = 1e-9")
    return registry
