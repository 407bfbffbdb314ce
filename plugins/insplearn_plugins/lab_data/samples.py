"""Puts a table's rows and their spectra together as a `Dataset`."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from insplearn import Assumption, Dataset, InputError, Spectrum
from insplearn.channels import cleaned, with_terms_stated
from insplearn.data import squashed
from insplearn.runtime import listing
from insplearn.sheets import Table
from insplearn_plugins.lab_data.averaging import Row, combined
from insplearn_plugins.lab_data.options import LabSource

_THING = "sample|film|specimen|exp|experiment|run|well|device|spectrum"
_LABEL = "id|name|no|nr|number|code|label|identifier"
_ID_TITLE = re.compile(f"({_THING})s?({_LABEL})?|{_LABEL}")
_OF_MANY_SAMPLES = re.compile(f"(exp|experiment|run)s?({_LABEL})?")


def is_id_title(title: str) -> bool:
    return bool(_ID_TITLE.fullmatch(squashed(title)) or re.search(r"(?i)[\s_.-]id$", title))


def likely_id_column(table: Table, candidates: Sequence[int]) -> int | None:
    """The column that names the samples, where there are no file names to tell."""
    filled = {i: [text for text in table.texts(i) if text] for i in candidates}
    titled = [i for i in candidates if is_id_title(table.header[i]) and filled[i]]
    # A run that recurs has made several samples.
    titled = [
        i
        for i in titled
        if len(set(filled[i])) == len(filled[i])
        or not _OF_MANY_SAMPLES.fullmatch(squashed(table.header[i]))
    ]
    if titled:
        return max(titled, key=lambda i: len(set(filled[i])))
    for i in candidates:
        is_unique = len(set(filled[i])) == len(table.rows)
        is_text = not any(isinstance(value, float) for value in table.values(i))
        is_count = i == 0 and filled[i] in (
            [str(n + s) for n in range(len(filled[i]))] for s in (0, 1)
        )
        if is_unique and (is_text or is_count):
            return i
    return None


def assemble(
    source: LabSource,
    rows: Sequence[Row],
    channels: Sequence[str],
    provenance: dict[str, Any],
    assumed: Sequence[Assumption],
    table: Table | None = None,
    columns: Sequence[int] = (),
    *,
    per_spectrum_columns: Sequence[int] = (),
) -> Dataset:
    """The `Dataset` of these rows, with `columns` of the table as notes.

    Rows that differ only in their spectra, and in `per_spectrum_columns`, may be one sample.
    """
    source.check_option_channels(list(channels))
    assumptions = [*assumed, *_readers_guesses(rows)]
    provenance["files"] = list({s.metadata.get("file"): 0 for _, s in _spectra(rows)})
    for channel in channels:
        assumptions += _state_terms(rows, channel)
    cells = [table.texts(i) for i in columns if table and i not in per_spectrum_columns]
    rows, averaging = combined(rows, cells, source.replicates)
    absent = {c: [*{r.sample: 0 for r in rows if not r.spectra.get(c)}] for c in channels}
    missing = {channel: samples for channel, samples in absent.items() if samples}
    assumptions += averaging + _missing_notes(missing, len(channels))
    repeated = tuple(name for name, count in Counter(r.sample for r in rows).items() if count > 1)
    if repeated and source.replicates != "keep":
        message = f"Rows that share a name stay in one fold: {listing(repeated)}."
        assumptions.append(Assumption("replicates", message, repeated))

    data: dict[str, np.ndarray] = {}
    if table:
        provenance["units"] = {}
        for i in columns:
            values = table.values(i)
            name = table.names[i] + (" (column)" if table.names[i] in channels else "")
            picked = [values[row.position] for row in rows]
            is_numeric = all(isinstance(value, float) for value in picked)
            data[name] = np.array(picked, dtype=float if is_numeric else object)
            provenance["units"] |= {name: unit} if (unit := table.unit(i)) else {}
        provenance["rows"] = {r.sample: table.row_numbers[r.position] for r in reversed(rows)}
    for channel in channels:
        data[channel] = np.array(
            [next(iter(r.spectra.get(channel, ())), None) for r in rows], object
        )
    index = pd.Index([row.sample for row in rows], dtype=object)
    dataset = Dataset(
        {name: pd.Series(v, index=index, dtype=v.dtype) for name, v in data.items()},
        index=index,
        roles=dict.fromkeys(channels, "channel"),
        provenance={"location": str(source.path), **provenance, "samples_without_files": missing},
        assumptions=[*(table.assumptions if table else ()), *assumptions],
    )
    for channel in channels:
        with suppress(InputError):
            dataset = cleaned(dataset, channel, spare_shared_zeros=True)
    return dataset


def _spectra(rows: Sequence[Row]) -> list[tuple[str, Spectrum]]:
    return [(row.sample, s) for row in rows for spectra in row.spectra.values() for s in spectra]


def _readers_guesses(rows: Sequence[Row]) -> list[Assumption]:
    samples_of: dict[str, dict[str, None]] = defaultdict(dict)
    for sample, spectrum in _spectra(rows):
        for sentence in spectrum.metadata.get("assumed", ()):
            samples_of[sentence][sample] = None
    return [
        Assumption("reading", f"{sentence} This concerns {listing(samples, 4)}.", tuple(samples))
        for sentence, samples in samples_of.items()
    ]


def _state_terms(rows: Sequence[Row], channel: str) -> list[Assumption]:
    """Before any mean is taken, all of a channel's files must be read on one scale."""
    every = list(dict.fromkeys(s for row in rows for s in row.spectra.get(channel, ())))
    try:
        stated, assumptions = with_terms_stated(every, channel)
    except InputError:
        if any(len(row.spectra.get(channel, ())) > 1 for row in rows):
            raise
        return []  # A model's training spectra may yet settle it. A fit meets the same doubt.
    if assumptions:
        stated_as = dict(zip(every, stated, strict=True))
        for row in rows:
            row.spectra[channel] = [stated_as[s] for s in row.spectra.get(channel, ())]
    return assumptions


def _missing_notes(missing: Mapping[str, list[str]], channel_count: int) -> list[Assumption]:
    lacks = Counter(sample for samples in missing.values() for sample in samples)
    lacking = {"a": [sample for sample, count in lacks.items() if count == channel_count]}
    for channel, samples in missing.items():
        lacking[f"a {channel}"] = [sample for sample in samples if lacks[sample] < channel_count]
    return [
        Assumption("match", f"Samples without {what} spectrum ({len(s)}): {listing(s)}.", tuple(s))
        for what, s in lacking.items()
        if s
    ]
