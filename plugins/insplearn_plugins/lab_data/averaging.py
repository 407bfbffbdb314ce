"""Merges the rows and spectra of one sample, where they have earned it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from insplearn import Assumption, InputError, Spectrum
from insplearn.channels import unfit, without_zero_ends
from insplearn.data import RATIOS
from insplearn.runtime import listing

_LEAST_SHARED_RANGE = 0.8
_CHANNEL_ADVICE = "If they are different measurements, name their channels with --pattern."


@dataclass
class Row:
    """One row of the result: its sample, its position in the table, and its spectra by channel."""

    sample: str
    position: int = 0
    spectra: dict[str, list[Spectrum]] = field(default_factory=dict)

    def add(self, channel: str, spectrum: Spectrum | None) -> None:
        if spectrum:
            self.spectra.setdefault(channel, []).append(spectrum)


def combined(
    rows: Sequence[Row], cells: list[list[str]], replicates: str
) -> tuple[list[Row], list[Assumption]]:
    """The rows with one spectrum a channel. Those that agree in their name and `cells` are one."""
    if replicates == "keep":
        singles = [single for row in rows for single in _spread(row)]
        return singles, _repeats_note(rows, "kept as rows")
    alike: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        alike.setdefault((row.sample, *(column[row.position] for column in cells)), []).append(row)
    parts = list(alike.values())
    merged, assumptions = _screened(parts, replicates)
    if any(row is None for row in merged):
        apart = [own for own, row in zip(parts, merged, strict=True) if row is None]
        parts = [own for own, row in zip(parts, merged, strict=True) if row]
        parts += [[row] for own in apart for row in own]
        merged, assumptions = _screened(sorted(parts, key=lambda own: own[0].position), replicates)
        samples = tuple(own[0].sample for own in apart)
        message = f"Rows of one name were not averaged, as they are no repeats: {listing(samples)}."
        assumptions.append(Assumption("average", message, samples, "--replicates"))
    rows = [row for row in merged if row]
    assumptions += _repeats_note(rows, "cut to the first" if replicates == "first" else "averaged")
    for row in rows:
        for spectra in row.spectra.values():
            if len(spectra) > 1:
                spectra[:] = [spectra[0] if replicates == "first" else _mean(spectra)]
    return rows, assumptions


def _screened(parts: list[list[Row]], replicates: str) -> tuple[list[Row | None], list[Assumption]]:
    """Each set of rows as one, less its faulty spectra. `None` where the rows must stay apart."""
    rows = [_merged(own) for own in parts]
    apart: set[int] = set()
    assumptions: list[Assumption] = []
    for channel in dict.fromkeys(channel for row in rows for channel in row.spectra):
        if replicates == "first" or all(len(row.spectra.get(channel, ())) < 2 for row in rows):
            continue
        sound = _drop_unfit(rows, channel, assumptions)
        sets = [rows[i].spectra[channel] for i in sound]
        for spectra in sets:
            _check_ranges(spectra)
        if replicates != "auto":
            continue
        from insplearn_plugins.lab_data.repeats import judge  # SciPy is slow to import.

        verdict = judge(sets)
        unlike = {}
        for at, cause in verdict.unlike.items():
            if any(len(row.spectra.get(channel, ())) < len(sets[at]) for row in parts[sound[at]]):
                apart.add(sound[at])
            else:
                unlike[at] = cause
        if 4 * len(unlike) > sum(len(spectra) > 1 for spectra in sets):
            at, cause = next(iter(unlike.items()))
            raise _not_repeats(rows[sound[at]].sample, sets[at], cause)
        for at, strays in (verdict.strays | {at: range(len(sets[at])) for at in unlike}).items():
            sample, files = rows[sound[at]].sample, listing(sets[at][i].label for i in strays)
            message = (
                f'The "{channel}" spectra of "{sample}" are not all repeats, and one may be '
                f"another sample's. Left out: {files}."
            )
            assumptions.append(Assumption("mismatched", message, (sample,), "--replicates"))
            sets[at][:] = [s for i, s in enumerate(sets[at]) if i not in strays]
    return [None if i in apart else row for i, row in enumerate(rows)], assumptions


def _merged(rows: list[Row]) -> Row:
    merged = Row(rows[0].sample, rows[0].position)
    for row in rows:
        for channel, spectra in row.spectra.items():
            merged.spectra[channel] = [*dict.fromkeys(merged.spectra.get(channel, []) + spectra)]
    return merged


def _drop_unfit(rows: list[Row], channel: str, assumptions: list[Assumption]) -> list[int]:
    """Drop the unfit spectra that have a sound repeat, and give the rows that are then sound."""
    sets = [row.spectra.get(channel, []) for row in rows]
    for spectra in sets:
        if len(spectra) > 1:
            spectra[:] = map(without_zero_ends, spectra)
    every = [spectrum for spectra in sets for spectrum in spectra]
    causes = {every[i]: cause for i, cause in unfit(every).items()}
    sound = []
    for position, spectra in enumerate(sets):
        if kept := [spectrum for spectrum in spectra if spectrum not in causes]:
            for spectrum in (spectrum for spectrum in spectra if spectrum in causes):
                message = f"{spectrum.label} {causes[spectrum]}, and was left out of the average."
                samples = (rows[position].sample,)
                assumptions.append(Assumption("left-out", message, samples, "--replicates"))
            spectra[:] = kept
            sound.append(position)
        else:
            del spectra[1:]  # The whole sample is set aside later.
    return sound


def _not_repeats(sample: str, spectra: list[Spectrum], cause: str) -> InputError:
    return InputError(
        f'The spectra of "{sample}" ({listing((s.label for s in spectra), 3)}) do not look like '
        f"repeats: {cause}. If they are different measurements, make them channels, as in "
        "--pattern {sample}_{channel}.csv, or head the columns. If they are different samples, "
        "give each a row in the sheet. Otherwise add --replicates mean, first or keep."
    )


def _spread(row: Row) -> list[Row]:
    """One row a replicate. A channel with fewer replicates than another repeats its own."""
    count = max(map(len, row.spectra.values()), default=1) or 1
    return [
        Row(row.sample, row.position, {c: [s[i % len(s)]] for c, s in row.spectra.items() if s})
        for i in range(count)
    ]


def _repeats_note(rows: Sequence[Row], done: str) -> list[Assumption]:
    sets = [(row.sample, s) for row in rows for s in row.spectra.values() if len(s) > 1]
    if not sets:
        return []
    samples = tuple(dict.fromkeys(sample for sample, _ in sets))
    example = listing((spectrum.label for spectrum in sets[0][1]), 3)
    message = f"Repeated spectra were {done} for {len(samples)} of the samples, such as {example}."
    return [Assumption("average", message, samples, "--replicates")]


def _in_one_unit(spectra: Sequence[Spectrum]) -> list[Spectrum]:
    unit = next((s.x_unit for s in spectra if s.x_unit), None)
    try:
        return [s.to(unit) if unit and s.x_unit else s for s in spectra]
    except InputError as error:
        raise InputError(f"Replicates cannot be averaged. {error} {_CHANNEL_ADVICE}") from error


def _check_ranges(replicates: Sequence[Spectrum]) -> None:
    if len(replicates) < 2:
        return
    spectra = _in_one_unit(replicates)
    low, high = max(s.x[0] for s in spectra), min(s.x[-1] for s in spectra)
    if high - low < _LEAST_SHARED_RANGE * max(s.x[-1] - s.x[0] for s in spectra):
        ranges = listing((f"{s.label} ({s.x[0]:g} to {s.x[-1]:g})" for s in spectra), 4)
        raise InputError(f"Replicates cover different ranges: {ranges}. {_CHANNEL_ADVICE}")


def _mean(replicates: Sequence[Spectrum]) -> Spectrum:
    """The mean over the shared range. Transmittance is averaged as absorbance is: in its log."""
    spectra = _in_one_unit(replicates)
    first, quantities = spectra[0], {s.quantity for s in spectra}
    if len(quantities) > 1 and not quantities <= set(RATIOS):
        held = listing((f"{s.label} ({s.quantity})" for s in spectra), 4)
        raise InputError(f"Replicates hold different quantities: {held}. {_CHANNEL_ADVICE}")
    if first.quantity in RATIOS:
        spectra = [s.to_absorbance() for s in spectra]
    x, low, high = first.x, max(s.x[0] for s in spectra), min(s.x[-1] for s in spectra)
    if low > x[0] or high < x[-1]:
        x = np.concatenate([[low], x[(x > low) & (x < high)], [high]])
    y = np.mean([np.interp(x, s.x, s.y) for s in spectra], axis=0)
    if first.quantity in RATIOS and first.quantity != "absorbance":
        y = 10**-y * (100 if first.quantity.endswith("percent") else 1)
    metadata = {**first.metadata, "replicates": [s.label for s in spectra]}
    return first.replace(
        x=x, y=y, name=f"{first.label} (mean of {len(spectra)})", metadata=metadata
    )
