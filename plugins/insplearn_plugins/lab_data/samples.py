"""Puts a table's rows and their spectra together as a `Dataset`, and deals with replicates."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from insplearn import Dataset, InputError, Spectrum
from insplearn.errors import listing
from insplearn.tables import Table
from insplearn_plugins.lab_data.options import LabSource, squashed

_THING = "sample|film|specimen|exp|experiment|run|well|device|spectrum"
_LABEL = "id|name|no|nr|number|code|label|identifier"
_ID_TITLE = re.compile(f"({_THING})s?({_LABEL})?|{_LABEL}")
_LEAST_SHARED_RANGE = 0.8


@dataclass
class Row:
    """One row of the result: its sample, its position in the table, and its spectra by channel."""

    sample: str
    position: int = 0
    spectra: dict[str, list[Spectrum]] = field(default_factory=dict)

    def add(self, channel: str, spectrum: Spectrum | None) -> None:
        if spectrum:
            self.spectra.setdefault(channel, []).append(spectrum)


def is_id_title(title: str) -> bool:
    return bool(_ID_TITLE.fullmatch(squashed(title)) or re.search(r"(?i)[\s_.-]id$", title))


def likely_id_column(table: Table, candidates: Sequence[int]) -> int | None:
    """The column that names the samples, where there are no file names to tell."""
    filled = {i: [text for text in table.texts(i) if text] for i in candidates}
    titled = [i for i in candidates if is_id_title(table.header[i]) and filled[i]]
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
    table: Table | None = None,
    columns: Sequence[int] = (),
    *,
    per_spectrum_columns: Sequence[int] = (),
) -> Dataset:
    """The `Dataset` of these rows, with `columns` of the table as notes.

    Rows that differ only in their spectra, and in `per_spectrum_columns`, are one sample.
    """
    source.check_option_channels(list(channels))
    notes = provenance.setdefault("notes", [])
    if source.replicates == "mean":
        cells = [table.texts(i) for i in columns if table and i not in per_spectrum_columns]
        rows = _merged(rows, cells)
    repeated = [name for name, count in Counter(row.sample for row in rows).items() if count > 1]
    if repeated:
        notes.append(f"Samples in several rows, which count as replicates: {listing(repeated)}.")
    replicate_notes = _replicate_notes(rows, source.replicates)
    notes += replicate_notes
    provenance["averaged"] = bool(replicate_notes) and source.replicates == "mean"
    if source.replicates == "keep":
        rows = [single for row in rows for single in _spread(row)]

    data: dict[str, np.ndarray] = {}
    if table:
        for i in columns:
            values = table.values(i)
            name = table.names[i] + (" (column)" if table.names[i] in channels else "")
            picked = [values[row.position] for row in rows]
            is_numeric = all(isinstance(value, float) for value in picked)
            data[name] = np.array(picked, dtype=float if is_numeric else object)
        provenance["rows"] = {r.sample: table.row_numbers[r.position] for r in reversed(rows)}
    missing: dict[str, list[str]] = {}
    for channel in channels:
        data[channel] = np.array([_mean(r.spectra.get(channel, [])) for r in rows], dtype=object)
        if absent := list(dict.fromkeys(r.sample for r in rows if not r.spectra.get(channel))):
            missing[channel] = absent
    notes += _missing_notes(missing, len(channels))
    index = pd.Index([row.sample for row in rows], dtype=object)
    series = {name: pd.Series(v, index=index, dtype=v.dtype) for name, v in data.items()}
    return Dataset(
        series,
        index=index,
        roles=dict.fromkeys(channels, "channel"),
        provenance={"location": str(source.path), **provenance, "samples_without_files": missing},
    )


def _missing_notes(missing: Mapping[str, list[str]], channel_count: int) -> list[str]:
    lacks = Counter(sample for samples in missing.values() for sample in samples)
    bare = [sample for sample, count in lacks.items() if count == channel_count]
    notes = [f"Samples without a spectrum ({len(bare)}): {listing(bare)}."] if bare else []
    for channel, samples in missing.items():
        if some := [sample for sample in samples if lacks[sample] < channel_count]:
            notes.append(f"Samples without a {channel} spectrum ({len(some)}): {listing(some)}.")
    return notes


def _merged(rows: Sequence[Row], cells: list[list[str]]) -> list[Row]:
    merged: dict[tuple[str, ...], Row] = {}
    for row in rows:
        key = (row.sample, *(column[row.position] for column in cells))
        first = merged.setdefault(key, Row(row.sample, row.position))
        for channel, spectra in row.spectra.items():
            first.spectra.setdefault(channel, []).extend(spectra)
    for row in merged.values():
        row.spectra = {channel: list(dict.fromkeys(s)) for channel, s in row.spectra.items()}
    return list(merged.values())


def _spread(row: Row) -> list[Row]:
    """One row a replicate. A channel with fewer replicates than another repeats its own."""
    count = max(map(len, row.spectra.values()), default=1) or 1
    return [
        Row(row.sample, row.position, {c: [s[i % len(s)]] for c, s in row.spectra.items() if s})
        for i in range(count)
    ]


def _replicate_notes(rows: Sequence[Row], replicates: str) -> list[str]:
    sets = [(row.sample, s) for row in rows for s in row.spectra.values() if len(s) > 1]
    if not sets:
        return []
    done = "averaged" if replicates == "mean" else "kept as rows"
    count = len({sample for sample, _ in sets})
    example = listing((spectrum.label for spectrum in sets[0][1]), 3)
    notes = [f"Repeated spectra were {done} for {count} of the samples, such as {example}."]
    empty = [s.label for _, spectra in sets for s in spectra if not s.y.any()]
    if empty and replicates == "mean":
        notes.append(f"All-zero spectra were left out of the averages: {listing(empty, 6)}.")
    return notes


def _mean(replicates: Sequence[Spectrum]) -> Spectrum | None:
    """The mean over the shared range. Transmittance is averaged as absorbance is: in its log."""
    if len(replicates) < 2:
        return replicates[0] if replicates else None
    spectra = [s for s in replicates if s.y.any()] or replicates
    first = spectra[0]
    advice = "If they are different measurements, name their channels with --pattern."
    try:
        unit = next((s.x_unit for s in spectra if s.x_unit), None)
        spectra = [s.to(unit) if unit and s.x_unit else s for s in spectra]
        quantity = next((s.quantity for s in spectra if s.quantity), None)
        is_ratio = {s.quantity for s in spectra} - {None, "absorbance", "intensity"}
        if is_ratio or {"absorbance", "intensity"} <= {s.quantity for s in spectra}:
            spectra = [s.to_absorbance() for s in spectra]
    except InputError as error:
        raise InputError(f"Replicates cannot be averaged. {error} {advice}") from error
    low, high = max(s.x[0] for s in spectra), min(s.x[-1] for s in spectra)
    if high - low < _LEAST_SHARED_RANGE * max(s.x[-1] - s.x[0] for s in spectra):
        ranges = listing((f"{s.label} ({s.x[0]:g} to {s.x[-1]:g})" for s in spectra), 4)
        raise InputError(f"Replicates cover different ranges: {ranges}. {advice}")
    x = spectra[0].x
    if low > x[0] or high < x[-1]:
        x = np.concatenate([[low], x[(x > low) & (x < high)], [high]])
    y = np.mean([np.interp(x, s.x, s.y) for s in spectra], axis=0)
    if quantity in is_ratio:
        y = 10**-y * (100 if str(quantity).endswith("percent") else 1)
    metadata = {**first.metadata, "replicates": [s.label for s in spectra]}
    name = f"{first.label} (mean of {len(spectra)})"
    return first.replace(x=x, y=y, x_unit=unit, quantity=quantity, name=name, metadata=metadata)
