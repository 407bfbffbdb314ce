"""Names the samples of spectrum files that come without a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from insplearn_plugins.lab_data.channels import measurement_words, mentions
from insplearn_plugins.lab_data.names import HASH, Entry, Pattern
from insplearn_plugins.lab_data.options import squashed


def name_samples(
    entries: Sequence[Entry], channels: Sequence[str] | None, pattern: Pattern | None
) -> list[Entry]:
    """The entries that are wanted, each with its sample: its name, less that of its channel."""
    if pattern:
        for entry in entries:
            if match := pattern.split(entry):
                entry.sample, entry.rest, entry.channel = match
        return [entry for entry in entries if entry.sample]
    for entry in entries:
        named = [channel for channel in channels or () if mentions(entry.name, channel)]
        known = "_".join(measurement_words(entry.name))
        entry.channel = max(named, key=len) if named else known or None
    if channels and all(any(e.channel == channel for e in entries) for channel in channels):
        entries = [entry for entry in entries if entry.channel in channels]
    paths = [PurePosixPath(_without_channel(entry)) for entry in entries]
    for names in (
        [path.parent.name for path in paths if not entries[0].spectrum],
        [re.sub(HASH, "", path.name).strip("_- ") for path in paths],
        [str(path) for path in paths],
        [f"{entry.name}{entry.path.suffix}" for entry in entries],
    ):
        uses = Counter(zip(names, (entry.channel for entry in entries), strict=False))
        if names and all(names) and max(uses.values()) == 1:
            break
    else:  # Spectra with one title in one file are replicates.
        names = [path.name or entry.name for path, entry in zip(paths, entries, strict=True)]
    for entry, name in zip(entries, names, strict=True):
        entry.sample = name
    return list(entries)


def _without_channel(entry: Entry) -> str:
    name = entry.name
    for word in (entry.channel or "").split("_"):
        if letters := "[-_ ]?".join(map(re.escape, squashed(word))):
            name = re.sub(rf"(?i)[-_ ]*(?<![a-z]){letters}(?![a-z])", "", name)
    parts = [part.strip("_- ") for part in re.sub(r" \(\d+\)$", "", name).split("/")]
    return "/".join(filter(None, parts))
