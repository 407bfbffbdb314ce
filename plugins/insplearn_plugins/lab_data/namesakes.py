"""Tells apart the files of samples that share a name, by a column such as their batch."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from insplearn import Assumption, InputError
from insplearn.data import squashed
from insplearn.sheets import Table
from insplearn_plugins.lab_data.channels import measurement_words
from insplearn_plugins.lab_data.join import CHANNEL_TITLES, Join
from insplearn_plugins.lab_data.names import Entry

_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_SAMPLES_TRIED = 20
_LEAST_FOUND = 0.7
_MOST_FORMS = 50
_LONGEST_CELL = 60


def share_out(table: Table, join: Join) -> list[Assumption]:
    """Give each file to the rows whose cells its path repeats, as batch1/S1.csv repeats batch1."""
    rows_of: dict[str | None, list[int]] = defaultdict(list)
    for row, sample in enumerate(table.texts(join.id_column)):
        rows_of[sample].append(row)
    are_unique = all(len(rows) == 1 for rows in rows_of.values())
    has_numbered_folders = any(re.search(r"\d.*/", entry.rest) for entry in join.entries)
    if (are_unique and not has_numbered_folders) or join.file_columns:
        return []
    files_of: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in join.entries:
        files_of[entry.sample].append(entry)
    tried = sorted(files_of, key=lambda s: (len(rows_of[s]), len(files_of[s])), reverse=True)
    cases = [(rows_of[sample], files_of[sample]) for sample in tried[:_SAMPLES_TRIED]]
    columns = [
        _Column(table, i)
        for i, title in enumerate(table.header)
        if i != join.id_column and squashed(title) not in CHANNEL_TITLES
    ]
    if not (telling := [column for column in columns if column.tells_apart(cases)]):
        return []
    entries = []
    for entry in join.entries:
        own = [replace(entry, row=row) for row in rows_of[entry.sample]]
        for column in telling:
            own = [kept for each in own if (kept := column.claimed(each))]
        entries += own
        join.unmatched += [] if own else [entry]
    names = " and ".join(f'"{column.name}"' for column in telling)
    if not entries:
        raise InputError(
            f"{table.cells.path}: files such as {join.entries[0].path} belong to another {names} "
            "than any row has. If they are the right ones, give their folder with --spectra."
        )
    join.entries = entries
    message = f"Files were matched by {names} too, since their paths repeat it."
    return [Assumption("match", message, option="--pattern")]


class _Column:
    def __init__(self, table: Table, column: int) -> None:
        self.name, self.cells = table.names[column], table.texts(column)
        self._any_cell: re.Pattern[str] | None = None
        self._is_bare = False

    def tells_apart(self, cases: Sequence[tuple[list[int], list[Entry]]]) -> bool:
        """Whether most rows find their cell in a file's path. A bare number must stand beside the
        column's title, unless that finds nothing and the rows of one name differ in it.
        """
        differ = [case for case in cases if len({self.cells[row] for row in case[0]}) > 1]
        for self._is_bare in (False, True) if differ else (False,):
            found = [
                any(
                    self._is_in(row, e.rest if differ else e.rest.rpartition("/")[0]) for e in files
                )
                and bool(differ or re.search(r"\d", self.cells[row]))
                for rows, files in differ or cases
                for row in rows
            ]
            is_found = sum(found) >= (len(differ) or _LEAST_FOUND * len(found))
            if is_found or self._has_form_of_folders(cases):
                forms = {self._regex(cell, r"\d+") for cell in self.cells} - {""}
                self._any_cell = re.compile("|".join(sorted(forms)[:_MOST_FORMS]))
                return True
        return False

    def _has_form_of_folders(self, cases: Sequence[tuple[list[int], list[Entry]]]) -> bool:
        """Whether files lie in a folder such as batch1, where this column says batch2 or 2."""
        cell = self.cells[cases[0][0][0]]
        named = f"{self.name} {cell}" if cell.isdecimal() else cell
        if not re.fullmatch(r"[^\W\d_]+[-_ ]?\d+", named):
            return False
        form = self._regex(named, r"\d+")
        return all(any(re.search(f"{form}.*/", e.rest) for e in files) for _, files in cases)

    def claimed(self, entry: Entry) -> Entry | None:
        """The entry without its row's cell in its name, or `None` if it has another row's."""
        assert entry.row is not None and self._any_cell
        if self._is_in(entry.row, entry.rest):
            return replace(entry, rest=re.sub(self._regex(self.cells[entry.row]), "|", entry.rest))
        return None if self.cells[entry.row] and self._any_cell.search(entry.rest) else entry

    def _is_in(self, row: int, text: str) -> bool:
        cell = self.cells[row]
        first = _TOKEN.search(cell.lower())
        if not first or first[0].lstrip("0") not in text or measurement_words(cell):
            return False
        return bool((regex := self._regex(cell)) and re.search(regex, text))

    def _regex(self, cell: str, number: str | None = None) -> str:
        tokens = _TOKEN.findall(cell.lower())
        if not tokens or len(cell) > _LONGEST_CELL:
            return ""
        parts = [number or f"0*{int(t)}" if t.isdecimal() else re.escape(t) for t in tokens]
        title = squashed(self.name)
        if cell.isdecimal() and title and not self._is_bare:
            starts = (re.escape(title[:length]) for length in range(len(title), 0, -1))
            parts.insert(0, f"(?:{'|'.join(starts)})")
        before = r"(?<!\d)" if parts[0].startswith(("0*", r"\d")) else r"(?<![^\W\d_])"
        after = r"(?!\d)" if tokens[-1].isdecimal() else r"(?![^\W\d_])"
        return before + r"[-_. ]*".join(parts) + after
