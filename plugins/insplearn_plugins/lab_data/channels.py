"""Finds the channels in what is left of the file names, once the sample is cut out.

Words that tell one sample's files apart name channels. Counters, dates and hashes do not: files
that differ only in those are replicates.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from insplearn import InputError
from insplearn.data import REPLICATE_WORDS, squashed
from insplearn.runtime import listing
from insplearn_plugins.lab_data.names import HASH, Entry

UNNAMED = "spectrum"
Owner = TypeVar("Owner")

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOISE = re.compile(
    rf"{HASH}|\(\d+\)|\d{{4}}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{{2,4}}|\d{{6,}}"
    rf"|\d+[-_ ]?(?:{_MONTH})[-_ ]?\d+|(?<![a-z])(?:{'|'.join(sorted(REPLICATE_WORDS))})[-_ ]?\d+"
    r"|(?<![a-z])(?:copy|repeat)(?![a-z])"
)
_WORD = re.compile(r"(?<![a-z])(?:ch|channel|day|week|step|stage|cycle)[-_ ]?\d+|[^\W\d_]+|\d+")
_STATE = "anneal(?:ed|ing)?|dop(?:e|ed|ing)|cast|spun"
_STAGE = re.compile(
    f"(?:pre|post|as|un|de|before|after)?(?:{_STATE})|pre|post|before|after|pristine"
)
_TECHNIQUES = {
    **dict.fromkeys(("uv", "vis", "uvvis", "uvvisnir", "nir"), "uvvis"),
    **dict.fromkeys(("ir", "ftir"), "ftir"),
    "raman": "raman",
    "pl": "pl",
}
_NO_MEASUREMENT = {
    "blank",
    "dark",
    "ref",
    "reference",
    "baseline",
    "background",
    "bg",
    "old",
    "bad",
}
_MOST_NUMBERED_CHANNELS = 8


@lru_cache(maxsize=1024)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(squashed, _WORD.findall(_NOISE.sub("|", text.lower())))))


def measurement_words(text: str) -> list[str]:
    """The words that are known to name a technique, or a stage of processing."""
    return [word for word in words_of(text) if word in _TECHNIQUES or _STAGE.fullmatch(word)]


def mentions(text: str, channel: str) -> bool:
    words = words_of(text)
    wanted = squashed(channel)
    runs = ("".join(words[i:j]) for i in range(len(words)) for j in range(i + 1, len(words) + 1))
    return set(words_of(channel) or [wanted]) <= set(words) or wanted in runs


def group_by_channel(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Every channel that the names show, in alphabetical order, with its entries."""
    unlabelled = [entry for entry in entries if entry.channel is None]
    labels = dict(zip(unlabelled, _labels(unlabelled), strict=True))
    spellings: dict[str, str] = {}
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        label = entry.channel or labels[entry]
        groups[spellings.setdefault(squashed(label), label)].append(entry)
    return dict(sorted(groups.items()))


def pick_channels(groups: dict[str, list[Entry]], wanted: Sequence[str]) -> dict[str, list[Entry]]:
    """The entries of each wanted channel, under the name by which it was asked for."""
    picked = {}
    for channel in wanted:
        found = {n: group for n, group in groups.items() if squashed(n) == squashed(channel)}
        if not found:
            naming = {n: [e for e in g if mentions(e.rest, channel)] for n, g in groups.items()}
            found = {name: group for name, group in naming.items() if group}
        if not found and len(wanted) == len(groups) == 1:
            [group] = groups.values()
            names = {f"{entry.channel or ''}/{entry.rest}" for entry in group}
            if channel == UNNAMED or not any(_names_another(name, channel) for name in names):
                found = groups
        if len(found) != 1:
            cause = "could be any of" if found else "is not among those in the file names:"
            raise InputError(
                f'The channel "{channel}" {cause} {listing(found or groups)}. Check --channels, '
                "or say how the files are named, as in --pattern {sample}_{channel}.csv."
            )
        picked[channel] = next(iter(found.values()))
    return picked


def _names_another(text: str, channel: str) -> bool:
    """Whether a name rules the channel out: "postdope" is not "postanneal", but "uv" can be."""
    words = measurement_words(text)
    named, wanted = ({_TECHNIQUES.get(w) for w in ws} - {None} for ws in (words, words_of(channel)))
    return any(map(_STAGE.fullmatch, words)) or bool(named and wanted and named != wanted)


def rare_channels(groups: dict[str, list[Entry]]) -> list[str]:
    """Those that few samples have, such as the "old" of a stray S3_old.csv."""
    counts = {name: len({entry.sample for entry in group}) for name, group in groups.items()}
    most = max(counts.values(), default=0)
    return [name for name, count in counts.items() if 4 * count <= most]


def _labels(entries: Sequence[Entry]) -> list[str]:
    # Samples are mostly named alike, so each set of names is looked at once.
    forms = [(entry.rest, entry.path.suffix) for entry in entries]
    forms_of: dict[str | None, set[tuple[str, str]]] = defaultdict(set)
    for entry, form in zip(entries, forms, strict=True):
        forms_of[entry.sample].add(form)
    kinds = Counter(map(frozenset, forms_of.values()))
    alike = [(number, form) for number, kind in enumerate(kinds) for form in sorted(kind)]
    labels = _labels_of_forms([n for n, _ in alike], [f for _, f in alike], list(kinds.values()))
    label_of = {form: label for (_, form), label in zip(alike, labels, strict=True)}
    return [label_of[form] for form in forms]


def _labels_of_forms(
    samples: list[int], forms: list[tuple[str, str]], counts: list[int]
) -> list[str]:
    """The channel of each name and suffix. `counts[sample]` samples are named as that one is."""
    words = [words_of(rest) for rest, _ in forms]
    differences = set().union(*_differences(samples, words).values())
    telling = {word for word in differences if not word.isdigit()}
    # A blank is not its sample's spectrum, even where that one is missing.
    telling |= {word for word in _NO_MEASUREMENT if 0 < sum(word in w for w in words) < len(words)}
    if telling & {"a", "b"}:  # Replicates lettered a, b, c.
        telling -= set("abcdefgh")
    labels = [tuple(word for word in own if word in telling) for own in words]

    numbers = [tuple(filter(str.isdigit, own)) for own in words]
    settings = _settings(list(zip(samples, labels, strict=True)), numbers, counts)
    labels = [
        label + tuple(n for n in own if n in settings.get(label, ()))
        for label, own in zip(labels, numbers, strict=True)
    ]

    # OPUS numbers its suffixes, so those do not tell formats apart.
    suffixes = [(re.sub(r"[\d.]", "", suffix.lower()) or "opus",) for _, suffix in forms]
    owners = list(zip(samples, labels, strict=True))
    mixed = {label for (_, label), found in _differences(owners, suffixes).items() if found}
    labels = [
        label + suffix if label in mixed else label
        for label, suffix in zip(labels, suffixes, strict=True)
    ]

    unnamed = {rest for (rest, _), label in zip(forms, labels, strict=True) if not label}
    known = [measurement_words(rest) for rest in sorted(unnamed)]
    shared = [word for word in known[0] if all(word in own for own in known)] if known else []
    return ["_".join(label or shared) or UNNAMED for label in labels]


def _differences(owners: Sequence[Owner], words: Sequence[Iterable[str]]) -> dict[Owner, set[str]]:
    """For each owner, the words that some of its files have and others lack."""
    sets: dict[Owner, list[set[str]]] = defaultdict(list)
    for owner, own in zip(owners, words, strict=True):
        sets[owner].append(set(own))
    return {owner: set.union(*own) - set.intersection(*own) for owner, own in sets.items()}


def _settings(
    owners: Sequence[tuple[int, tuple[str, ...]]],
    numbers: Sequence[Iterable[str]],
    alike: list[int],
) -> dict[tuple[str, ...], set[str]]:
    """For each label, the numbers that are settings, such as 532 and 785, and not counters."""
    uses: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    sample_count: Counter[tuple[str, ...]] = Counter()
    for (sample, label), found in _differences(owners, numbers).items():
        uses[label].update(dict.fromkeys(found, alike[sample]))
        sample_count[label] += alike[sample]
    settings = {}
    for label, counts in uses.items():
        values = sorted(map(int, counts))
        recur = 2 * counts.total() >= len(counts) * sample_count[label]
        is_counter = not values or values[-1] - values[0] < len(values) or values[-1] <= 9
        if recur and not is_counter and len(values) <= _MOST_NUMBERED_CHANNELS:
            settings[label] = set(counts)
    return settings
