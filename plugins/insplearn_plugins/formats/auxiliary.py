"""Which spectra of a table only accompany its measurement: errors, baselines, fits, conversions."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from insplearn import Spectrum
from insplearn.data import RATIOS, Array
from insplearn.runtime import listing

__all__ = ["companions", "with_auxiliary_marked"]

Headings = tuple[tuple[str, ...], ...]


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])")


_ERROR = (
    r"s\.?d|s\.?e\.?m|s\.e|rsd|c\.?i|(?:std?|standard)[ ._]*(?:dev(?:iation)?[ps]?|err(?:or)?)|std"
    r"|deviation|sigma|σ|[ye]?err(?:ors?)?(?:[ _]?bars?)?|unc|uncert(?:aint(?:y|ies))?|variance"
    r"|conf(?:idence)?[ ._]*int(?:erval)?|noise|fehler|standardabweichung|stabw|total|sum"
)
_REFERENCE = r"ref(?:erence|erenz)?|blank|white|i_?0"
_BACKDROP = (
    r"base[ _]?line|basislinie|back[ _]?ground|bg|bkg|bkgd|bgd|untergrund|dark|(?:best[ _]?)?fit"
    r"|fitted|resid(?:ual)?s?"
)
_COMPANION = _words(f"{_ERROR}|{_REFERENCE}|{_BACKDROP}")
_NUMBERED = _words(f"{_REFERENCE}|{_BACKDROP}")
_IS_ERROR, _IS_REFERENCE, _IS_DARK = _words(_ERROR), _words(_REFERENCE), _words("dark")
_PLUS_MINUS = re.compile(r"±|\+ ?/? ?[-−]|(?<![A-Za-z])SE(?![A-Za-z])")
_SIGMAS = re.compile(r"(?<![\w.])[123] ?(?=σ|sigma|SD)")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=SD|Std|Err)")
# Words that say nothing of whose column it is.
_FILLER = _words(
    r"abs|absorbance|od|transmi(?:ttance|ssion)|reflectance|intensity|int|counts?|cts|cps|signal"
    r"|kubelka|munk|k-?m|a\.?u|arb|units?|mean|average|avg|value|data|spectrum|scan|curve|of|the"
    r"|lower|upper|low|high|y|(?:68|9[059]) ?%?|(?<=%) ?[tr]|^[atrf]"
)
_RAW = re.compile(r"(?:sample|raw|scope)(?![a-z]|[ _]?\d)", re.IGNORECASE)
_MOST_ABSORBANCE = 12
_CONVERSION_TOLERANCE = 0.01  # Of the incident light: rounding, and the noise of a second scan.


@lru_cache(maxsize=64)
def companions(headings: Headings) -> tuple[bool, ...]:
    """Whether each column is headed as an error, a baseline, a reference or the like.

    Such a word must stand alone or by another column's name: "film SD" beside "film" is an error,
    but "Std 2" and "P3HT Sigma" are samples.
    """
    none = (False,) * len(headings)
    if not _COMPANION.search(_plain("\n".join(map(" ".join, headings)))):
        return none
    texts = [[_plain(text) for text in (*own, " ".join(own[::-1]))] for own in headings]
    suspects = [[text for text in own if _COMPANION.search(text)] for own in texts]
    owners = {
        _owner(t) for own, found in zip(texts, suspects, strict=True) if not found for t in own
    }

    def is_companion(text: str) -> bool:
        owner = _owner(_COMPANION.sub(" ", _FILLER.sub(" ", text)))
        return not owner or owner in owners or bool(owner.isdigit() and _NUMBERED.search(text))

    flags = tuple(any(map(is_companion, found)) for found in suspects)
    return none if all(flags) else flags


def with_auxiliary_marked(spectra: list[Spectrum], headings: Headings) -> list[Spectrum]:
    """The spectra of one table's columns, with "auxiliary" and "assumed" in their metadata."""
    flags = companions(headings)
    if not any(flags) and len({spectrum.quantity for spectrum in spectra}) == 1:
        return spectra
    names = [" ".join(own[::-1]).strip() for own in headings]
    beside = {at for at, flag in enumerate(flags) if flag}
    measured = [at for at in range(len(spectra)) if at not in beside]
    ratios = [at for at in measured if spectra[at].quantity in (*RATIOS, "kubelka-munk")]
    references = {at for at in beside if _IS_REFERENCE.search(_plain(names[at]))}
    if references and ratios:
        beside |= {at for at in measured if at not in ratios and _RAW.match(names[at])}
    elif references and (
        any(_IS_DARK.search(_plain(names[at])) for at in beside)
        or any(np.median(spectra[at].y) > _MOST_ABSORBANCE for at in references)
    ):
        # Raw counts mean nothing without their reference, so it must stay in sight.
        beside -= {at for at in references if not _IS_ERROR.search(_plain(names[at]))}
    repeated = _repeated(spectra, names, ratios)
    if ratios:
        repeated |= {at for at in measured if spectra[at].quantity == "derivative"}
    notes = [
        sentence.format(listing([f'"{names[at]}"' for at in sorted(found)], 6))
        for found, sentence in (
            (beside, "Not taken as a measurement, and not subtracted from one: {}."),
            (repeated, "Taken as the same measurement in another quantity, and not used: {}."),
        )
        if found
    ]
    if not notes:
        return spectra
    return [
        spectrum.replace(
            metadata={
                **spectrum.metadata,
                "assumed": [*spectrum.metadata.get("assumed", ()), *notes],
            }
            | ({"auxiliary": True} if at in beside or at in repeated else {})
        )
        for at, spectrum in enumerate(spectra)
    ]


def _plain(heading: str) -> str:
    return _PLUS_MINUS.sub(" sd ", _CAMEL.sub(" ", _SIGMAS.sub("", heading))).lower().strip()


def _owner(text: str) -> str:
    return re.sub(r"[\W_]", "", _FILLER.sub(" ", text))


def _repeated(spectra: Sequence[Spectrum], names: Sequence[str], ratios: list[int]) -> set[int]:
    """Those that convert to another of the same name. Absorbance is the one that is kept."""
    if len({spectra[at].quantity for at in ratios}) < 2:
        return set()
    kept: dict[str, list[Spectrum]] = {}
    repeated = set()
    for at in sorted(ratios, key=lambda at: spectra[at].quantity != "absorbance"):
        namesakes = kept.setdefault(_owner(_plain(names[at]).replace("f(r)", "")), [])
        if any(_converts(spectra[at], other) for other in namesakes):
            repeated.add(at)
        else:
            namesakes.append(spectra[at])
    return repeated


def _converts(one: Spectrum, other: Spectrum) -> bool:
    _, mine, theirs = np.intersect1d(one.x, other.x, assume_unique=True, return_indices=True)
    if one.quantity == other.quantity or len(mine) < len(one.x) / 2:
        return False
    misfit = np.abs(_fraction(one)[mine] - _fraction(other)[theirs])
    return bool(np.quantile(misfit, 0.95) <= _CONVERSION_TOLERANCE)


def _fraction(spectrum: Spectrum) -> Array:
    """The share of the light that is left. Kubelka-Munk is F = (1 − R)² / 2R."""
    if spectrum.quantity == "kubelka-munk":
        remission = np.maximum(spectrum.y, 0)
        return 1 + remission - np.sqrt(remission * (remission + 2))
    return 10 ** -np.maximum(spectrum.to_absorbance().y, -1)
