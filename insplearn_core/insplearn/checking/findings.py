"""What is wrong with a data set, found before any model is fitted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from insplearn.channels import likeness
from insplearn.channels.common_terms import settle
from insplearn.channels.screening import cleaned
from insplearn.checking.leaks import find_leaks
from insplearn.data.assumptions import Assumption, messages
from insplearn.data.dataset import Dataset
from insplearn.data.folds import evenly_spaced_rows
from insplearn.data.spectrum import Array, Spectrum
from insplearn.data.units import XUnit
from insplearn.loading import Data, dataset_of
from insplearn.runtime.errors import InputError, listing
from insplearn.sheets.dataset_numbers import numbers_or_nan

if TYPE_CHECKING:
    from insplearn.tasks.task import Task

Kind = Literal[
    "leak",
    "unusable",
    "empty",
    "saturated",
    "duplicated",
    "short",
    "spiked",
    "outlying",
    "mismatched",
]

_CLIPPING_VALUES = (6.0, 10.0, 65535.0)
_LEAST_COVERAGE = 0.9
_OUTLYING_SHAPE, _OUTLYING_HEIGHT = 6.0, 3.0
_MOST_NEIGHBOURS = 1000
_FEWEST_FOR_STATISTICS = 8


@dataclass(frozen=True)
class Finding:
    """One fault. `message` is a whole sentence, which names the sample or column."""

    kind: Kind
    message: str
    channel: str | None = None
    samples: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChannelSummary:
    """`x_range` is what all the spectra share. `None` stands for what could not be settled."""

    name: str
    spectra: int
    x_unit: XUnit | None
    quantity: str | None
    modality: str | None
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    points: tuple[int, int]


@dataclass(frozen=True)
class Checkup:
    """`spectra` are each channel's, in its own terms."""

    channels: list[ChannelSummary]
    findings: list[Finding]
    assumptions: list[Assumption]
    spectra: dict[str, list[tuple[str, Spectrum]]]

    def faults(self) -> list[Assumption]:
        """The findings in brief: one for each kind and channel."""
        told = messages(self.assumptions)
        faults = [
            Assumption("fault", f.message, f.samples)
            for f in self.findings
            if not f.files and f.message not in told
        ]
        alike: dict[tuple[str, str | None], list[Finding]] = defaultdict(list)
        for finding in self.findings:
            if finding.files:
                alike[finding.kind, finding.channel].append(finding)
        for (kind, channel), found in alike.items():
            where = f' in "{channel}"' if channel else ""
            names = listing((" = ".join(finding.samples) for finding in found), 8)
            samples = tuple(sample for finding in found for sample in finding.samples)
            faults.append(
                Assumption("fault", f"{kind.capitalize()} spectra{where}: {names}.", samples)
            )
        return faults


def check(data: Data) -> Checkup:
    """Look at the columns that have the role of channel, condition or target."""
    data = dataset_of(data)
    found = _checkup(data)
    return replace(found, assumptions=[*dict.fromkeys(found.assumptions + _as_for_a_fit(data))])


def faults_of(task: "Task") -> list[Assumption]:
    """What `check` finds in the rows of a fit, in brief."""
    return _checkup(task.data).faults()


def _checkup(data: Dataset) -> Checkup:
    findings = list(_column_findings(data))
    for channel in data.having("channel"):
        with suppress(InputError):  # It is met again below, and becomes a finding.
            data = cleaned(data, channel)
    notes = list(data.assumptions)
    findings += [
        Finding("mismatched", n.message, None, n.samples) for n in notes if n.kind == "mismatched"
    ]
    summaries, settled, originals = [], {}, []
    for channel in data.having("channel"):
        # Rows of one sample can hold the very same spectrum.
        owners = {s: str(name) for name, s in data[channel].items() if isinstance(s, Spectrum)}
        if not owners:
            continue
        spectra, samples = list(owners), list(owners.values())
        originals += [(channel, sample, spectrum) for spectrum, sample in owners.items()]
        try:
            convention, assumed = settle(spectra, channel)
            spectra = [convention.apply(spectrum) for spectrum in spectra]
            notes += assumed
        except InputError as error:
            findings.append(Finding("unusable", str(error), channel))
        settled[channel] = list(zip(samples, spectra, strict=True))
        summaries.append(_summary(channel, spectra))
        for position, kind, cause in _faults(samples, spectra):
            sample, label = samples[position], spectra[position].label
            message = f'The "{channel}" spectrum of "{sample}" {cause}.'
            findings.append(Finding(kind, message, channel, (sample,), (label,)))
    findings += _duplicates(originals)
    return Checkup(summaries, findings, notes, settled)


def _as_for_a_fit(data: Dataset) -> list[Assumption]:
    """What a fit of each target would set aside, and the replicates that it would find."""
    assumptions = []
    for target in data.having("target"):
        from insplearn.tasks.task import make_task  # It brings scikit-learn, which is slow to load.

        with suppress(InputError):
            assumptions += make_task(data, target).assumptions
    return assumptions


def _summary(channel: str, spectra: Sequence[Spectrum]) -> ChannelSummary:
    first, sizes = spectra[0], [len(spectrum.x) for spectrum in spectra]
    return ChannelSummary(
        channel,
        len(spectra),
        first.x_unit,
        first.quantity,
        first.modality,
        (float(max(s.x[0] for s in spectra)), float(min(s.x[-1] for s in spectra))),
        (float(min(s.y.min() for s in spectra)), float(max(s.y.max() for s in spectra))),
        (min(sizes), max(sizes)),
    )


def _faults(samples: list[str], spectra: list[Spectrum]) -> Iterator[tuple[int, Kind, str]]:
    low, high = np.median([spectrum.x[[0, -1]] for spectrum in spectra], axis=0)
    comparable, spikes = [], []
    for i, spectrum in enumerate(spectra):
        x, y = spectrum.x, spectrum.y
        if np.ptp(y) == 0:
            yield i, "empty", f"is {y[0]:g} at every point"
            continue
        ordered = np.sort(y)
        if is_clipped(ordered):
            top = x[y == ordered[-1]]
            span = f"{len(top)} of its points, from x = {top[0]:g} to {top[-1]:g}"
            yield i, "saturated", f"is cut off at {ordered[-1]:g} in {span}"
        elif (position := _spike(y, ordered)) is not None:
            spikes.append((i, f"jumps to {y[position]:.3g} at x = {x[position]:g}, for one point"))
        if min(x[-1], high) - max(x[0], low) < _LEAST_COVERAGE * (high - low):
            yield i, "short", f"covers {x[0]:g} to {x[-1]:g}, not the usual {low:g} to {high:g}"
        else:
            comparable.append(i)
    if 2 * len(spikes) < len(spectra):  # Otherwise it is the material that has a narrow line.
        yield from ((i, "spiked", cause) for i, cause in spikes)
    for position, cause in _outliers(
        [samples[i] for i in comparable], [spectra[i] for i in comparable]
    ):
        yield comparable[position], "outlying", cause


def is_clipped(ordered: Array) -> bool:
    """Clipping piles points up at the top. Rounding fills the levels just below it as well."""
    top = ordered[-1]
    at_top = len(ordered) - np.searchsorted(ordered, top)
    if at_top < 3:
        return top in _CLIPPING_VALUES and (at_top > 1 or top > 10)
    steps = np.diff(ordered)
    near_top = len(ordered) - np.searchsorted(ordered, top - 12.5 * steps[steps > 0].min()) - at_top
    return bool(top in _CLIPPING_VALUES or at_top > near_top + 2)


def _spike(y: Array, ordered: Array) -> int | None:
    """A point that stands apart from both its neighbours by the height of the whole spectrum."""
    if len(y) < 50:
        return None
    rises = np.diff(y)
    apart = np.where(rises[:-1] * rises[1:] < 0, np.minimum(abs(rises[:-1]), abs(rises[1:])), 0)
    tail = max(3, len(y) // 200)
    return int(apart.argmax()) + 1 if apart.max() > ordered[-tail] - ordered[tail] else None


def _outliers(samples: list[str], spectra: list[Spectrum]) -> Iterator[tuple[int, str]]:
    """Spectra far from their second-nearest neighbour in other samples: clusters are no fault."""
    if len(set(samples)) < _FEWEST_FOR_STATISTICS:
        return
    values = likeness.heights(spectra)
    values -= values.mean(axis=1, keepdims=True)
    heights = np.maximum(np.linalg.norm(values, axis=1), 1e-300)
    shapes, sizes = values / heights[:, None], np.log(heights)
    codes = pd.factorize(np.array(samples, dtype=object))[0]
    others = evenly_spaced_rows(len(spectra), _MOST_NEIGHBOURS)
    shape_gaps, size_gaps = np.empty((2, len(spectra)))
    for start in range(0, len(spectra), _MOST_NEIGHBOURS):
        rows = slice(start, start + _MOST_NEIGHBOURS)
        is_own = codes[rows, None] == codes[others]
        for gaps, distances in (
            (shape_gaps, np.sqrt(np.maximum(2 - 2 * shapes[rows] @ shapes[others].T, 0))),
            (size_gaps, np.abs(sizes[rows, None] - sizes[others])),
        ):
            gaps[rows] = np.partition(np.where(is_own, np.inf, distances), 1, axis=1)[:, 1]
    usual = max(float(np.quantile(shape_gaps, 0.75)), 1e-3)
    for i in range(len(spectra)):
        if shape_gaps[i] > _OUTLYING_SHAPE * usual:
            yield (
                i,
                f"has a shape {shape_gaps[i] / usual:.0f} times as far from the others as usual",
            )
        elif size_gaps[i] > max(np.log(_OUTLYING_HEIGHT), _OUTLYING_SHAPE * np.median(size_gaps)):
            ratio = heights[i] / np.median(heights)
            yield i, f"is {ratio:.2g} times as tall as the median one"


def _duplicates(spectra: Sequence[tuple[str, str, Spectrum]]) -> Iterator[Finding]:
    alike: dict[int, list[tuple[str, str, Spectrum]]] = defaultdict(list)
    for channel, sample, spectrum in spectra:
        if np.ptp(spectrum.y) > 0:
            alike[hash(spectrum.y.tobytes())].append((channel, sample, spectrum))
    for copies in alike.values():
        if len(copies) > 1:
            channels, samples, same = zip(*copies, strict=True)
            names = listing((f'"{sample}" ({channel})' for channel, sample, _ in copies), 100)
            message = f"The spectra of {names} are the same, point for point."
            channel = channels[0] if len(set(channels)) == 1 else ""
            yield Finding(
                "duplicated", message, channel or None, samples, tuple(s.label for s in same)
            )


def _column_findings(data: Dataset) -> Iterator[Finding]:
    numbers = {}
    for name in data.having("target", "condition"):
        cells = data[name]
        numbers[name] = numbers_or_nan(data, name)
        is_empty, is_number = cells.isna().to_numpy(), np.isfinite(numbers[name])
        is_category = data.roles[name] == "condition" and 2 * is_number.sum() < (~is_empty).sum()
        if is_empty.any():
            samples = tuple(map(str, data.index[is_empty]))
            message = f'"{name}" is empty for {listing(samples)}.'
            yield Finding("unusable", message, samples=samples, columns=(name,))
        if is_category:
            del numbers[name]
            continue
        for sample, cell in cells[~is_empty & ~is_number].iloc[:20].items():
            message = f'{data.place_of(str(sample))}: "{name}" is "{cell}", which is not a number.'
            yield Finding("unusable", message, samples=(str(sample),), columns=(name,))
    if data.having("condition"):
        for message, columns in find_leaks(data, numbers):
            yield Finding("leak", message, columns=columns)
