"""Names the samples of spectrum files that come without a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from insplearn.data import squashed
from insplearn.runtime import listing
from insplearn_plugins.lab_data.channels import measurement_words, mentions
from insplearn_plugins.lab_data.folder import Opener
from insplearn_plugins.lab_data.names import HASH, Entry, Pattern

_FILES_SAMPLED = 20


def name_samples(files: Sequence[Entry], opener: Opener, pattern: Pattern | None) -> list[Entry]:
    """The entries that are wanted, each with its sample: its name, less that of its channel."""
    entries = _with_files_split(files, opener)
    if pattern:
        for entry in entries:
            if match := pattern.split(entry):
                entry.sample, entry.rest, entry.channel = match
        return [entry for entry in entries if entry.sample]
    entries = _with_channels(entries, opener)
    paths = [PurePosixPath(_without_channel(entry)) for entry in entries]
    stems = [re.sub(HASH, "", path.name).strip("_- ") for path in paths]
    folders = [path.parent.name for path in paths]
    for names in (
        folders if len(set(folders)) > 1 and not entries[0].spectrum else [""],
        stems,
        [str(path) for path in paths],
        [f"{entry.name}{entry.path.suffix}" for entry in entries],
    ):
        uses = Counter(zip(names, (entry.channel for entry in entries), strict=False))
        if all(names) and max(uses.values()) == 1:
            break
    else:  # Spectra with one title in one file are replicates.
        names = [stem or entry.name for stem, entry in zip(stems, entries, strict=True)]
    for entry, name in zip(entries, names, strict=True):
        entry.sample = name
    return entries


def _with_files_split(files: Sequence[Entry], opener: Opener) -> list[Entry]:
    """A file's spectra are samples, unless other files repeat their titles: then they are the
    replicates or channels of one sample.
    """
    sampled = [p for p in opener.parts_of(files[:_FILES_SAMPLED]).values() if len(p) > 1]
    titles = [{e.spectrum.metadata["title"] for e in parts if e.spectrum} for parts in sampled]
    uses = Counter(title for own in titles for title in own)
    if not sampled or (len(files) > 1 and (max(uses.values()) > 1 or "" in uses)):
        return list(files)
    entries = []
    several = opener.parts_of(files)
    for file in files:
        parts = several[file] if len(several.get(file, ())) > 1 else [file]
        parts = [part for part in parts if not part.is_auxiliary] or parts
        for part in parts:
            if len(parts) > 1 and part.name == file.name:
                part.name += f" [{part.part + 1}]"
        entries += parts
    return entries


def _with_channels(entries: list[Entry], opener: Opener) -> list[Entry]:
    wanted = opener.source.channels or ()
    for entry in entries:
        named = [channel for channel in wanted if mentions(entry.name, channel)]
        entry.channel = max(named, key=len) if named else "_".join(measurement_words(entry.name))
    if wanted and set(wanted) <= {entry.channel for entry in entries}:
        if others := [entry.label for entry in entries if not entry.channel]:
            opener.leave_out(
                f"Files not named {listing(wanted)} were left out: {listing(others, 6)}."
            )
        return [entry for entry in entries if entry.channel in wanted]
    # Where no sample has two channels, such words are just part of the samples' names.
    samples = {(_without_channel(entry), entry.channel) for entry in entries}
    has_channels = len({sample for sample, _ in samples}) < len(samples)
    for entry in entries:
        entry.rest = entry.channel or ""
        entry.channel = (has_channels and entry.channel) or None
    return entries


def _without_channel(entry: Entry) -> str:
    name = entry.name
    for word in (entry.channel or "").split("_"):
        if letters := "[-_ ]?".join(map(re.escape, squashed(word))):
            name = re.sub(rf"(?i)[-_ ]*(?<![a-z]){letters}(?![a-z])", "", name)
    parts = [part.strip("_- ") for part in re.sub(r" \(\d+\)$", "", name).split("/")]
    return "/".join(filter(None, parts))
