"""Joins a sheet's rows to files: by a column of file names, or by the samples' names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from insplearn import InputError
from insplearn.data import squashed
from insplearn.runtime import listing
from insplearn.sheets import Table
from insplearn_plugins.lab_data.channels import measurement_words, mentions
from insplearn_plugins.lab_data.folder import Opener
from insplearn_plugins.lab_data.names import Entry, Match, NameIndex, Pattern
from insplearn_plugins.lab_data.samples import is_id_title, likely_id_column

_FILE_WORDS = re.compile(r"file[\s_]?name|files?|paths?|spectr(um|a)|csv")
_SUFFIX = re.compile(r"\.[A-Za-z]\w*$|^[^A-Za-z]*[A-Za-z].*\.\d+$")
CHANNEL_TITLES = ("channel", "stage", "technique", "modality")
_MOST_FILES_SEARCHED = 500


@dataclass
class Join:
    """`entries` have their `sample`. `file_columns` differ between the rows of one sample."""

    id_column: int
    entries: list[Entry]
    unmatched: list[Entry]
    file_columns: list[int] = field(default_factory=list)

    @property
    def sample_count(self) -> int:
        return len({entry.sample for entry in self.entries})


def join_by_file_columns(
    table: Table, files: Sequence[Entry], folder: Path, id_column: int | None
) -> Join | None:
    """The join through columns whose cells are mostly names of files, if there are any."""
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for file in files:
        by_name[normalize("NFC", file.path.name.lower())].append(file)
    columns: dict[int, list[Entry | None]] = {}
    for column in range(len(table.header)):
        texts = table.texts(column)
        with_suffix = list(filter(_SUFFIX.search, texts))
        if with_suffix and 2 * len(with_suffix) > len(texts) - texts.count(""):
            found = [
                _named_file(table, row, text, by_name, folder) for row, text in enumerate(texts)
            ]
            if any(entry and "/" in entry.name for entry in found):
                found = [
                    e if e and _is_in_named_folder(e, t) else None
                    for e, t in zip(found, texts, strict=True)
                ]
            _check_folders(table, texts, found, by_name)
            if any(found):
                columns[column] = found
    if not columns:
        return None
    titles = list(map(squashed, table.header))
    labels = [i for i, title in enumerate(titles) if title in CHANNEL_TITLES]
    if id_column is None:
        others = [i for i in range(len(titles)) if i not in columns and i not in labels]
        id_column = likely_id_column(table, others)
    id_column = next(iter(columns)) if id_column is None else id_column
    has_row_a_file = len(columns) == 1 and len(set(table.texts(id_column))) < len(table.rows)
    labels = labels[:1] if has_row_a_file else []
    entries = []
    for column, found in columns.items():
        own = _FILE_WORDS.sub("", table.names[column].lower())
        channel = re.sub(r"[\W_]+", "_", own).strip("_")
        if len(columns) > 1 and (not channel or channel.isdigit()):
            channel = ""  # file1 and file2 hold replicates.
        for row, named in enumerate(found):
            if named and (sample := table.rows[row][id_column]):
                entry = Entry(named.path, named.name, sample=sample, row=row)
                if labels:
                    entry.channel = table.rows[row][labels[0]].lower() or None
                elif channel and len(columns) > 1:
                    entry.channel = channel
                else:
                    entry.rest = f"{channel}/{_rest_of(named.name.lower(), sample.lower())}"
                entries.append(entry)
    used = {entry.path for entry in entries}
    return Join(id_column, entries, [f for f in files if f.path not in used], [*columns, *labels])


def _rest_of(name: str, sample: str) -> str:
    """A name that does not follow the sample's is arbitrary, but for words such as "raman"."""
    return name.replace(sample, "|") if sample in name else "_".join(measurement_words(name))


def _named_file(
    table: Table,
    row: int,
    text: str,
    by_name: dict[str, list[Entry]],
    folder: Path,
) -> Entry | None:
    """The file that a cell names. A path from another computer counts by its last parts, but
    never finds a file in a folder of another name.
    """
    parts = [normalize("NFC", part.lower()) for part in PureWindowsPath(text).parts]
    if not parts:
        return None
    direct = folder / text.replace("\\", "/")
    candidates = by_name.get(parts[-1], [])
    if (len(parts) > 1 or len(candidates) > 1) and len(text) < 255 and direct.is_file():
        return Entry(direct, str(Path(text.replace("\\", "/")).with_suffix("")))
    depths = {}
    for candidate in candidates:
        own = candidate.name.lower().split("/")[:-1]
        depth = min(len(own), len(parts) - 1)
        if own[len(own) - depth :] == parts[-1 - depth : -1]:
            depths[candidate] = depth
    candidates = [each for each, depth in depths.items() if depth == max(depths.values())]
    if len(candidates) > 1:
        raise InputError(
            f'{table.cells.path}, row {table.row_numbers[row]}: "{text}" could be '
            f"{listing((c.path for c in candidates), 4)}. Put its folder in the cell too."
        )
    return candidates[0] if candidates else None


def _is_in_named_folder(entry: Entry, text: str) -> bool:
    """Where other files keep their folders, one that lies outside its own is another file."""
    named = PureWindowsPath(text).parent.name.lower()
    return named in ("", normalize("NFC", entry.path.absolute().parent.name.lower()))


def _check_folders(
    table: Table, texts: list[str], found: list[Entry | None], by_name: dict[str, list[Entry]]
) -> None:
    """Stop where files of the right names lie only in other folders, or serve two of them."""
    named_by: dict[Path, tuple[str, ...]] = {}
    for row, (text, entry) in enumerate(zip(texts, found, strict=True)):
        parts = tuple(part.lower() for part in PureWindowsPath(text).parts)
        where = f'{table.cells.path}, row {table.row_numbers[row]}: "{text}"'
        if entry and len(parts) > 1 and named_by.setdefault(entry.path, parts[-2:]) != parts[-2:]:
            raise InputError(
                f"{where} and a file of another folder could both be {entry.path}. Keep the files "
                "in folders named as in the sheet."
            )
        if parts and not entry and parts[-1] in by_name and not any(found):
            raise InputError(
                f"{where} is not there, though {by_name[parts[-1]][0].path} is. If that is the "
                "file, give its folder with --spectra."
            )


def join_by_names(
    table: Table,
    files: Sequence[Entry],
    opener: Opener,
    id_column: int | None,
    pattern: Pattern | None,
) -> Join:
    """The join through file and folder names, or else the names of spectra inside the files."""
    join, doubt = _best_join(table, files, id_column, pattern)
    if 2 * join.sample_count <= len(set(table.texts(join.id_column)) - {""}):
        # A file such as batch1.csv can seem to be sample 1, and yet hold all the samples.
        parts = opener.parts_of(files[:_MOST_FILES_SEARCHED])
        entries = [part for file in files for part in parts.get(file, [file])]
        deeper = _best_join(table, entries, id_column, pattern) if parts else (join, doubt)
        if deeper[0].sample_count > join.sample_count:
            join, doubt = deeper
    else:
        _add_from_unmatched_files(join, table, opener, pattern)
    if doubt:
        raise InputError(f"{table.cells.path}: {doubt}")
    return join


def _add_from_unmatched_files(
    join: Join, table: Table, opener: Opener, pattern: Pattern | None
) -> None:
    """Add files of several spectra that bring other samples, or another channel, but no copies."""
    known = {entry.sample for entry in join.entries}
    for file, parts in opener.parts_of(join.unmatched[:_MOST_FILES_SEARCHED]).items():
        if len(parts) == 1:
            continue
        inner, doubt = _best_join(table, parts, join.id_column, pattern)
        new = sum(entry.sample not in known for entry in inner.entries)
        wanted = any(mentions(file.name, channel) for channel in opener.source.channels or ())
        is_channel = pattern or wanted or measurement_words(file.name)
        if inner.entries and not doubt and (is_channel or 2 * new > len(inner.entries)):
            join.entries += inner.entries
            join.unmatched.remove(file)
            join.unmatched += inner.unmatched


def _best_join(
    table: Table, entries: Sequence[Entry], id_column: int | None, pattern: Pattern | None
) -> tuple[Join, str]:
    """The join through the column that is found most often, and what is unclear about it."""
    index = NameIndex(entries, pattern)
    columns = range(len(table.header)) if id_column is None else [id_column]
    merits = {column: _merit(table, column, id_column is not None) for column in columns}
    best: tuple[int, dict[Entry, Match]] = (columns[0], {})
    best_score, doubt = 0.0, ""
    for column in sorted(columns, key=lambda c: -merits[c][0] * merits[c][1]):
        weight, distinct = merits[column]
        if weight * distinct < best_score or not distinct:
            break
        matched, unclear = index.match(table.texts(column))
        score = weight * len({m.sample for m in matched.values()}.union(*unclear.values()))
        if score > best_score:
            best_score, best, doubt = score, (column, matched), _unclear_files(matched, unclear)
        elif score == best_score > 0 and _rows(table, column, matched) != _rows(table, *best):
            doubt = (
                f'the columns "{table.names[best[0]]}" and "{table.names[column]}" both match the '
                "file names, in different ways. Name the right one with --id-column."
            )
    column, matched = best
    joined = [
        Entry(e.path, e.name, e.spectrum, e.part, match.sample, match.rest, match.channel)
        for e, match in matched.items()
    ]
    return Join(column, joined, [entry for entry in entries if entry not in matched]), doubt


def _merit(table: Table, column: int, is_named: bool) -> tuple[float, int]:
    """How much one match in this column counts, and how many there can be.

    Bare numbers match by chance, and a column that repeats itself is more likely a condition.
    """
    texts = [text for text in table.texts(column) if text]
    distinct = set(texts)
    is_titled = is_named or is_id_title(table.header[column])
    has_letters = 2 * sum(bool(re.search(r"[^\W\deE_]|^[eE]", t)) for t in distinct) > len(distinct)
    uniqueness = 1 if is_titled else len(distinct) / max(len(texts), 1)
    if uniqueness < 0.9 and not has_letters:
        return 0, 0
    return (3 if has_letters else 1) * (2 if is_titled else 1) * uniqueness, len(distinct)


def _rows(table: Table, column: int, matched: dict[Entry, Match]) -> dict[Entry, int]:
    row_of = {text: row for row, text in enumerate(table.texts(column))}
    return {entry: row_of[match.sample] for entry, match in matched.items()}


def _unclear_files(matched: dict[Entry, Match], unclear: dict[Entry, list[str]]) -> str:
    """A stray unclear file is listed as unmatched. Many mean that the naming is not understood."""
    if 10 * len(unclear) <= len(matched):
        return ""
    entry, samples = next(iter(unclear.items()))
    return (
        f"{entry.label} could belong to any of the samples {listing(samples)}. "
        "Say how the files are named, as in --pattern {sample}_{replicate}.csv."
    )
