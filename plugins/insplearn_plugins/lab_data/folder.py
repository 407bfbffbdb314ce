"""Lists the files that may be spectra, and reads those that are wanted."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from insplearn import Assumption, InputError, Spectrum, read
from insplearn.progress import track
from insplearn.reading import is_result_file, read_many
from insplearn.runtime import listing
from insplearn_plugins.formats.channel_marks import with_one_reading
from insplearn_plugins.lab_data.channels import (
    group_by_channel,
    measurement_words,
    pick_channels,
    rare_channels,
    words_of,
)
from insplearn_plugins.lab_data.names import Entry
from insplearn_plugins.lab_data.options import LabSource

MAX_FILES = 1_000_000
_NOT_SPECTRA = re.compile(
    r"^(\.|~\$)|^(predictions\.csv|thumbs\.db|desktop\.ini|licen[cs]e.*|readme.*)$|\.(html?|png"
    r"|jpe?g|gif|tiff?|bmp|svg|pdf|md|docx?|pptx?|rtf|py|pyc|ipynb|r|m|sh|json|toml|ya?ml|log|bak"
    r"|lock|zip|gz|tar|insplearn|opju?|mp4)$",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"(\d+)")
_NOT_DATA_FOLDERS = ("__MACOSX", "__pycache__", "node_modules", "site-packages")
_GENERIC_TITLE_WORDS = {"spectrum", "column", "col", "x", "y", "z"}


def list_files(folder: Path, skip: Path | None = None) -> list[Entry]:
    """The files in and below a folder, in natural order, less pictures, documents and results."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check --spectra.")
    entries, visited = [], set()
    for root, folders, names in os.walk(folder, followlinks=True):
        here = Path(root)
        status = here.stat()
        if (real := (status.st_dev, status.st_ino or root)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_DATA_FOLDERS)
        prefix = "".join(f"{part}/" for part in here.parts[len(folder.parts) :])
        for name in sorted(names):
            path = here / name
            is_skipped = skip and name == skip.name and path.resolve() == skip.resolve()
            if not is_skipped and not _NOT_SPECTRA.search(name):
                # macOS stores an accent apart from its letter.
                stem = normalize("NFC", prefix + (name.rpartition(".")[0] or name))
                entries.append(Entry(path, stem))
        if len(entries) > MAX_FILES:
            raise InputError(f"{folder} holds over {MAX_FILES:,} files. Narrow it with --spectra.")
    return sorted(entries, key=_natural_order)


def _natural_order(entry: Entry) -> str:
    parts = _DIGITS.split(entry.name)
    parts[1::2] = [digits.zfill(12) for digits in parts[1::2]]
    return "".join(parts)


class Opener:
    """Reads the entries of one source, and keeps the `assumptions` that this took."""

    def __init__(self, source: LabSource) -> None:
        self.source = source
        self.assumptions: list[Assumption] = []
        self._results: dict[tuple[object, ...], list[Spectrum] | InputError] = {}

    def leave_out(self, message: str) -> None:
        self.assumptions.append(Assumption("left-out", message, option="--channels"))

    def spectra_in(
        self, path: Path, channel: str = "", decimal: str | None = None
    ) -> list[Spectrum] | InputError:
        options = self.source.axis_options(channel) | {"decimal": decimal or self.source.decimal}
        key = (path, *options.values())
        if key not in self._results:
            try:
                self._results[key] = read(path, **options)
            except InputError as error:
                self._results[key] = error
        return self._results[key]

    def parts_of(self, entries: Sequence[Entry]) -> dict[Entry, list[Entry]]:
        """One entry a spectrum, for each of these files that holds several or titles its one.

        A blank or reference is among them, since a sheet may name it as a sample.
        """
        parts = {}
        with track("Looking inside files", len(entries)) as advance:
            for entry in entries:
                spectra = self.spectra_in(entry.path)
                own = _of_samples(spectra) if isinstance(spectra, list) else []
                if isinstance(spectra, list) and (len(own) > 1 or _title(own[0])):
                    parts[entry] = [
                        Entry(entry.path, f"{entry.name}/{_title(s)}".rstrip("/"), s, part)
                        for part, s in enumerate(spectra)
                        if len(own) > 1 or s in own
                    ]
                advance()
        return parts

    def by_channel(self, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
        """The wanted channels, each with one entry a spectrum."""
        groups = self._wanted_channels(entries)
        is_guessed = not self.source.channels and any(entry.channel is None for entry in entries)
        if is_guessed and len(groups) > 1 and not all(map(measurement_words, groups)):
            message = f"The words {listing(groups)} in the names were taken for channels."
            self.assumptions.append(Assumption("match", message, option="--channels"))
        return groups

    def _wanted_channels(self, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
        wanted = self.source.channels
        groups = group_by_channel(entries)
        if wanted:
            try:
                groups = pick_channels(groups, wanted)
            except InputError:
                # The channels may still be the columns of each file.
                if not _titles_differ(self.spectra_in(entries[0].path)):
                    raise
        else:
            groups = self._without_rare(groups)
        groups, are_titles_channels = self._opened(groups)
        if not are_titles_channels:
            return groups
        groups = group_by_channel([entry for group in groups.values() for entry in group])
        groups = pick_channels(groups, wanted) if wanted else self._without_rare(groups)
        return self._opened(groups)[0]

    def _spectra_of(
        self, entries: Sequence[Entry], channel: str
    ) -> Sequence[list[Spectrum] | InputError]:
        """Many files are quicker to read together. If that fails, each gives its own verdict."""
        paths, options = [entry.path for entry in entries], self.source.axis_options(channel)
        found: Sequence[list[Spectrum] | InputError] = []
        if not any(entry.spectrum for entry in entries):
            with suppress(InputError):
                found = read_many(paths, decimal=self.source.decimal, **options)
        found = found or [self.spectra_in(path, channel) for path in paths]
        return with_one_reading(paths, found, lambda at, mark: self.spectra_in(at, channel, mark))

    def _without_rare(self, groups: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
        rare = rare_channels(groups)
        if rare:
            files = listing((entry.label for name in rare for entry in groups[name]), 6)
            self.leave_out(
                f"Few samples have files named {listing(rare)}, so these were left out: {files}. "
                "Name a channel in --channels to use it."
            )
        return {name: group for name, group in groups.items() if name not in rare}

    def _opened(self, groups: dict[str, list[Entry]]) -> tuple[dict[str, list[Entry]], bool]:
        opened: dict[str, list[Entry]] = {channel: [] for channel in groups}
        errors: dict[str, list[InputError]] = {channel: [] for channel in groups}
        are_titles_channels = False
        for channel, group in groups.items():
            for entry, spectra in zip(group, self._spectra_of(group, channel), strict=True):
                if isinstance(spectra, InputError):
                    errors[channel] += [] if is_result_file(entry.path) else [spectra]
                elif entry.spectrum or len(spectra) == 1:
                    entry.spectrum = spectra[entry.part]  # Now with its channel's options.
                    opened[channel].append(entry)
                else:
                    is_titled = _titles_differ(spectra)
                    are_titles_channels |= is_titled
                    opened[channel] += _single_spectra(entry, spectra, is_titled)
        for channel in groups:
            if not opened[channel] and any(opened.values()) and not self.source.channels:
                for cause in errors.pop(channel)[:1]:
                    self.leave_out(f'The files named "{channel}" are not spectra: {cause}')
                del opened[channel]
        _raise_any([error for found in errors.values() for error in found])
        if not any(opened.values()):
            raise InputError(f"{self.source.path} holds results of insplearn, and no spectra.")
        return opened, are_titles_channels


def _of_samples(spectra: list[Spectrum]) -> list[Spectrum]:
    """A dark or reference scan in a sample's file is no replicate of it."""
    return [spectrum for spectrum in spectra if not spectrum.metadata.get("auxiliary")] or spectra


def _title(spectrum: Spectrum) -> str:
    return str(spectrum.metadata.get("title") or "").replace("/", " ")


def _titles_differ(spectra: list[Spectrum] | InputError) -> bool:
    """Whether a file's spectra are different measurements, rather than numbered repeats."""
    if isinstance(spectra, InputError) or len(spectra) == 1:
        return False
    kinds = {
        tuple(w for w in words_of(_title(s)) if not w.isdigit() and w not in _GENERIC_TITLE_WORDS)
        for s in _of_samples(spectra)
        if _title(s)
    }
    return len(kinds) > 1


def _single_spectra(entry: Entry, spectra: list[Spectrum], is_titled: bool) -> list[Entry]:
    own = set(_of_samples(spectra))
    singles = [replace(entry, spectrum=s, part=i) for i, s in enumerate(spectra) if s in own]
    for single, spectrum in zip(singles, _of_samples(spectra), strict=True) if is_titled else ():
        title = _title(spectrum).lower().replace(str(entry.sample).lower(), "|")
        single.rest, single.channel = f"{entry.rest}/{entry.channel or ''}/{title}", None
    return singles


def _raise_any(errors: list[InputError]) -> None:
    if errors:
        more = [f"{len(errors) - 5} more files cannot be read."] if len(errors) > 5 else []
        raise InputError("\n".join([*map(str, errors[:5]), *more])) from errors[0]
