"""Finds which sample a file belongs to, from its path.

A path is cut into words and numbers, so "S1" is found in "s_01_post.csv" but not in "S12.csv".
A bare number can also be a date or a replicate, so it counts only at the place in the names
where most samples are found.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from insplearn import InputError, Spectrum
from insplearn.data import REPLICATE_WORDS

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
HASH = rf"(?<![0-9a-z])(?:{_UUID}|(?=[a-f]*\d)[0-9a-f]{{16,}})(?![0-9a-z])"
_TOKEN = re.compile(rf"{HASH}|\d+(?:\.\d+)?|[^\W\d_]+")
_SAMPLE_WORDS = frozenset(["sample", "film", "specimen", "id", "no", "s"])
_FIELD = re.compile(r"(\{\w*\}|\*+|\?)")


@dataclass(eq=False, slots=True)
class Entry:
    """A file, or one spectrum of a file that holds several.

    `name` is its path within the folder, without the suffix. `rest` is what is left of the name,
    in lower case, once the sample is cut out. `part` is the spectrum's position in the file, and
    `row` that of the sheet's row which names the file.
    """

    path: Path
    name: str
    spectrum: Spectrum | None = None
    part: int = 0
    sample: str | None = None
    rest: str = ""
    channel: str | None = None
    row: int | None = None

    @property
    def is_auxiliary(self) -> bool:
        return bool(self.spectrum and self.spectrum.metadata.get("auxiliary"))

    @property
    def label(self) -> str:
        return self.spectrum.label if self.spectrum else str(self.path)


class Match(NamedTuple):
    sample: str
    rest: str
    channel: str | None = None


class _Span(NamedTuple):
    first: int
    stop: int
    sample: str


class Pattern:
    """A name such as "{sample}_{channel}.csv", which the end of a path must match."""

    def __init__(self, text: str) -> None:
        self.text = text
        before, found, after = text.lower().replace("\\", "/").partition("{sample}")
        if not found or (before + after).count("{channel}") > 1 or len(_FIELD.findall(text)) > 8:
            raise InputError(
                f'The pattern "{text}" needs {{sample}}, and can have one {{channel}} and up to '
                "six wildcards, as in {sample}_{channel}_*.csv."
            )
        self._before = re.compile(f"(?:.*/)?{self._regex(before.removeprefix('./'))}")
        self._after = re.compile(rf"{self._regex(after)}(?:\.\w+)?")

    def around(self, text: str, start: int, end: int) -> str | None:
        """The channel ("" if the pattern has none) if the sample can stand at start:end."""
        before = self._before.fullmatch(text, 0, start)
        after = before and self._after.fullmatch(text, end)
        if not (before and after):
            return None
        return (before.groupdict() | after.groupdict()).get("channel") or ""

    def split(self, entry: Entry) -> Match | None:
        """With no list of samples to look for, the sample is the longest text that fits."""
        text = entry.name.lower() + entry.path.suffix.lower()
        before, after = self._before.pattern, self._after.pattern.removesuffix(r"(?:\.\w+)?")
        for candidate in (entry.name.lower(), text):
            if match := re.fullmatch(f"{before}(?P<sample>[^/]+){after}", candidate):
                sample = entry.name[slice(*match.span("sample"))]
                return Match(sample, "", match.groupdict().get("channel"))
        return None

    @staticmethod
    def _regex(text: str) -> str:
        known = {"{channel}": "(?P<channel>[^/]+?)", "{replicate}": "[^/_]+", "?": "[^/]"}
        return "".join(
            known.get(part, "[^/]*?") if position % 2 else re.escape(part)
            for position, part in enumerate(_FIELD.split(text))
        )


class NameIndex:
    """The words and numbers of many names, in which one column after another is looked for."""

    def __init__(self, entries: Sequence[Entry], pattern: Pattern | None = None) -> None:
        self.entries, self.pattern = entries, pattern
        self._texts = [entry.name.lower() for entry in entries]
        self._tokens = [list(_TOKEN.finditer(text)) for text in self._texts]
        self._keys = [tuple(_key(token[0]) for token in tokens) for tokens in self._tokens]

    def match(self, samples: Iterable[str]) -> tuple[dict[Entry, Match], dict[Entry, list[str]]]:
        """The entries that name one of these samples, and those that could be any of several."""
        by_key: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for sample in dict.fromkeys(samples):
            if key := tuple(map(_key, _TOKEN.findall(sample.lower()))):
                by_key[key].append(sample)
        lengths = sorted({len(key) for key in by_key}, reverse=True)
        spans = [self._spans(i, by_key, lengths) for i in range(len(self.entries))]
        if self.pattern:
            return self._by_pattern(spans, self.pattern), {}

        places = [self._places(i) if found else [] for i, found in enumerate(spans)]
        samples_at: dict[str, set[str]] = defaultdict(set)
        for found, place in zip(spans, places, strict=True):
            for span in found:
                samples_at[place[span.first]].add(span.sample)
        support = {place: len(found) for place, found in samples_at.items()}
        matched, unclear = {}, {}
        for i, entry in enumerate(self.entries):
            best = self._best(i, spans[i], [support.get(place, 0) for place in places[i]])
            if len(best) == 1:
                matched[entry] = Match(best[0], self._without(i, spans[i], best[0]))
            elif best:
                unclear[entry] = best
        return matched, unclear

    def _spans(
        self, i: int, by_key: dict[tuple[str, ...], list[str]], lengths: list[int]
    ) -> list[_Span]:
        """Where samples stand in a name. "S1" within "S1_b" does not count if both are samples."""
        keys = self._keys[i]
        spans: list[_Span] = []
        for length in lengths:
            for first in range(len(keys) - length + 1):
                samples = by_key.get(keys[first : first + length])
                stop = first + length
                if not samples or (
                    not self.pattern and any(s.first <= first and stop <= s.stop for s in spans)
                ):
                    continue
                if len(samples) > 1:
                    samples = self._spelt_so(i, first, stop, samples)
                spans += [_Span(first, stop, sample) for sample in samples]
        return spans

    def _spelt_so(self, i: int, first: int, stop: int, samples: list[str]) -> list[str]:
        """Of samples that differ only in zeros, case or signs, the one spelt as in the name."""
        name = self.entries[i].name
        written = name[self._tokens[i][first].start() : self._tokens[i][stop - 1].end()]
        exact = [s for s in samples if s in name and re.sub(r"^[\W_]+|[\W_]+$", "", s) == written]
        return [max(exact, key=len)] if exact else samples

    def _places(self, i: int) -> list[str]:
        """For each token, the form of the name up to it, with every number written as #."""
        text = self._texts[i]
        place, places = str(text.count("/")), []
        end = 0
        for token in self._tokens[i]:
            place += "/" if "/" in text[end : token.start()] else " "
            place += token[0] if token[0].isalpha() else "#"
            places.append(place)
            end = token.end()
        return places

    def _best(self, i: int, spans: list[_Span], support: list[int]) -> list[str]:
        keys, tokens, text = self._keys[i], self._tokens[i], self._texts[i]
        ranks: dict[str, tuple[int, bool]] = {}
        for first, stop, sample in spans:
            word_before = keys[first - 1] if first else ""
            if keys[first].isdigit() and stop == first + 1:
                is_copy = text[tokens[first].start() - 1 :].startswith(f"({keys[first]})")
                is_counter = first and (is_copy or word_before in REPLICATE_WORDS)
                if (is_counter and len(spans) > 1) or support[first] < max(support):
                    continue
            rank = (support[first], word_before in _SAMPLE_WORDS)
            ranks[sample] = max(rank, ranks.get(sample, rank))
        top = max(ranks.values(), default=None)
        return [sample for sample, rank in ranks.items() if rank == top]

    def _without(self, i: int, spans: list[_Span], sample: str) -> str:
        text, tokens = self._texts[i], self._tokens[i]
        own = sorted((span for span in spans if span.sample == sample), reverse=True)
        if sample.isdigit():  # The same number elsewhere is a replicate, a date or a setting.
            places = self._places(i)
            own = [s for s in own if places[s.first].endswith(("/#", "sample #"))] or own[-1:]
        for first, stop, _ in own:
            text = f"{text[: tokens[first].start()]}|{text[tokens[stop - 1].end() :]}"
        return text

    def _by_pattern(self, spans: list[list[_Span]], pattern: Pattern) -> dict[Entry, Match]:
        matched = {}
        for i, entry in enumerate(self.entries):
            text = self._texts[i] + entry.path.suffix.lower()
            for first, stop, sample in spans[i]:
                start, end = self._tokens[i][first].start(), self._tokens[i][stop - 1].end()
                if (channel := pattern.around(text, start, end)) is not None:
                    matched[entry] = Match(sample, "", channel or None)
                    break
        return matched


def _key(token: str) -> str:
    """Spreadsheets drop leading zeros, so 007 and 7 are one number."""
    return token.lstrip("0") or "0" if token.isdigit() else token
