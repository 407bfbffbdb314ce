"""Judges whether the spectra of one sample are repeats, against how far samples lie apart."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import bdtrc, factorial, fdtrc

from insplearn import Spectrum
from insplearn.channels import heights, shapes
from insplearn.data import REPLICATE_WORDS, Array, evenly_spaced_rows
from insplearn.grid import noise_levels

_SETTING = re.compile(
    r"(?<![a-z\d.])(?:(?:t|ph)[-_ ]?\d+(?:\.\d+)?|t?\d+(?:\.\d+)?[-_ ]?"
    r"(?:ms|s|sec|min|mins|h|hr|hrs|hours?|d|days?|°?c|k|m?v|[muµn]m|mw|%|pct|ppm))(?![a-z\d])"
)
_FAR_APART = "they lie as far apart as different samples do"
_MOST_COMPARED = 200
_FEW_SETS = 4
_CHANCE, _SIGMAS, _MOSTLY = 0.01, 2.5, 0.65
# Limits on the distance between repeats. Real ones reach several times their usual distance.
_TIMES_USUAL, _TIMES_WIDE, _TIMES_NOISE = 6.0, 1.3, 2.0
# As shares of the distance between samples.
_NEGLIGIBLE, _SERIES, _OF_A_FEW, _OF_ALL, _FAR_BEYOND = 0.1, 0.3, 0.2, 0.6, 1.5
# As shares of a spectrum's own variation.
_SLIGHT, _MODEST = 0.03, 0.25


@dataclass
class Verdict:
    """By a set's position: its members that are `strays`, and why it is `unlike` as a whole."""

    strays: dict[int, list[int]] = field(default_factory=dict)
    unlike: dict[int, str] = field(default_factory=dict)


def judge(sets: Sequence[Sequence[Spectrum]]) -> Verdict:
    """Each set has one sample's spectra in the order of their names. Lone ones give the scale."""
    repeated = [i for i, spectra in enumerate(sets) if len(spectra) > 1 and not _is_map(spectra)]
    if not repeated:
        return Verdict()
    if _name_settings([sets[i] for i in repeated]):
        return Verdict(unlike=dict.fromkeys(repeated, "their names give different settings"))
    rows = heights([spectrum for spectra in sets for spectrum in spectra])
    starts = np.cumsum([len(spectra) for spectra in sets])[:-1]
    raw, shape = (_View(np.split(view, starts), repeated) for view in (rows, shapes(rows)))
    signal = float(np.median(rows.std(axis=1)))
    is_declared = REPLICATE_WORDS.intersection(
        re.findall("[a-z]{2,}", Path(sets[repeated[0]][-1].label).name.lower())
    )
    least = max((_OF_ALL if is_declared else _SERIES) * raw.between, _SLIGHT / 2 * signal)
    count = Counter(len(sets[i]) for i in repeated).most_common(1)[0][0]
    alike = np.array([raw.sets[i] for i in repeated if len(sets[i]) == count])
    if _has_foreign_place(alike, raw.between):
        cause = "some agree, and others lie as far from them as different samples do"
        return Verdict(unlike=dict.fromkeys(repeated, cause))
    if _is_series(alike, raw, least):
        cause = "they change alike from one to the next, as a series, batches or other columns do"
        return Verdict(unlike=dict.fromkeys(repeated, cause))
    if raw.is_tight or shape.is_tight:
        return _judged({i: _is_stray(i, raw, shape, signal) for i in repeated}, raw)

    # Too few sets to say how repeats differ, or they differ as samples do.
    are_all = 2 * len(repeated) > len(sets)
    # The fewer the samples, the less their distance says, as they may all be alike.
    floor = max(_SLIGHT, are_all * _MODEST * (1 if is_declared else min(1, 2 / len(sets))))
    apart = (_OF_ALL if are_all and len(sets) > 2 else _OF_A_FEW) * raw.between
    limits = {i: max(apart, floor * max(signal, raw.signal(i))) for i in repeated}
    verdict = _judged({i: raw.from_centre[i] > limits[i] for i in repeated}, raw)
    unclear = [i for i, strays in verdict.strays.items() if not _stand_out(raw, i, strays)]
    failed = [*verdict.unlike, *unclear]
    if 3 * len(failed) > len(repeated):  # The rest have then passed by chance.
        return Verdict(unlike=dict.fromkeys([*failed, *repeated], _FAR_APART))
    return verdict


def _judged(far: dict[int, np.ndarray], raw: "_View") -> Verdict:
    """The far members of each set are strays, unless they are half of it."""
    verdict = Verdict()
    for i, is_far in far.items():
        if is_far.any():
            is_far &= ~_is_noise(raw.sets[i] - raw.sets[i][raw.from_centre[i].argmin()])
        if 2 * is_far.sum() >= len(is_far):
            verdict.unlike[i] = _FAR_APART
        elif is_far.any():
            verdict.strays[i] = np.flatnonzero(is_far).tolist()
    return verdict


def _is_stray(position: int, raw: "_View", shape: "_View", signal: float) -> np.ndarray:
    """Each member that is far from its set, or fairly far and much nearer another sample."""
    usual, own = _TIMES_USUAL * raw.usual, raw.signal(position)
    # Scatter grows with the signal, as in the strongest standards of a dilution.
    limit = max(usual, min(usual * own / (signal or 1), _MODEST * own))
    is_far = raw.from_centre[position] > raw.reach(limit)
    is_odd = shape.from_centre[position] > shape.reach(_TIMES_WIDE * shape.wide)
    for member in np.flatnonzero(is_odd & ~is_far).tolist():
        is_far[member] = shape.is_nearer_another(position, member)
    return is_far


class _View:
    """`between` is the usual distance of two samples, and `usual` and `wide` are widths of sets."""

    def __init__(self, sets: list[Array], repeated: list[int]) -> None:
        self.sets, self.size = sets, np.sqrt(sets[0].shape[1])
        firsts = [sets[i][0] for i in evenly_spaced_rows(len(sets), _MOST_COMPARED)]
        apart = np.sort(pdist(firsts)) / self.size if len(sets) > 1 else np.zeros(1)
        self.between = float(np.median(apart))
        self.from_centre = {i: self._from_centre(sets[i]) for i in repeated}
        widths = [distances.max() for distances in self.from_centre.values()]
        self.usual, self.wide = np.quantile(widths, [0.5, 0.9], method="lower").tolist()
        # Among the distances between samples, those of chance sets would rank half-way.
        turns = [np.roll(sets[i], i, axis=0) for i in repeated]
        pairs = [np.linalg.norm(members[1] - members[0]) / self.size for members in turns]
        rank = np.mean(np.searchsorted(apart, pairs)) / len(apart)
        by_chance = 0.5 - max(_SIGMAS / np.sqrt(12 * len(repeated)), 0.1)
        self.is_tight = bool(len(repeated) >= _FEW_SETS and rank < by_chance)

    def signal(self, position: int) -> float:
        return float(self.sets[position].std(axis=1).min())

    def reach(self, distance: float) -> float:
        return max(distance, _NEGLIGIBLE * self.between)

    def is_nearer_another(self, position: int, member: int) -> bool:
        spectrum = self.sets[position][member]
        own = np.delete(cdist([spectrum], self.sets[position])[0], member)
        others = [self.sets[i][d.argmin()] for i, d in self.from_centre.items() if i != position]
        return bool(3 * cdist([spectrum], others).min() < own.min())

    def _from_centre(self, members: Array) -> Array:
        some = members[evenly_spaced_rows(len(members), _MOST_COMPARED)]
        distances = cdist(some, members) / self.size
        return distances[distances.sum(axis=1).argmin()]


def _stand_out(view: _View, position: int, strays: list[int]) -> bool:
    distances = view.from_centre[position]
    return bool(distances[strays].min() > _TIMES_USUAL * np.delete(distances, strays).max())


def _is_map(spectra: Sequence[Spectrum]) -> bool:
    """A stage's positions say that these are places on one sample."""
    return len({(s.metadata.get("stage_x"), s.metadata.get("stage_y")) for s in spectra}) > 3


def _name_settings(sets: Sequence[Sequence[Spectrum]]) -> bool:
    """Whether names such as S1_0h and S1_2h recur from sample to sample."""
    named = Counter(
        tuple(tuple(_SETTING.findall(spectrum.label.lower())) for spectrum in spectra)
        for spectra in sets[:_MOST_COMPARED]
    )
    differing: Counter[frozenset[str]] = Counter()
    for own, count in named.items():
        shared = set(own[0]).intersection(*own)
        if all(set(each) - shared for each in own):
            differing[frozenset().union(*own) - shared] += count
    return 2 * max(differing.values(), default=0) > named.total()


def _is_noise(differences: Array) -> np.ndarray:
    """For each row, whether it is no more than the detector's white noise."""
    return np.sqrt(np.mean(differences**2, axis=1)) <= _TIMES_NOISE * noise_levels(differences)


def _has_foreign_place(sets: Array, between: float) -> bool:
    """Whether every set has true repeats, and at the same places a scan of something else."""
    if len(sets) < _FEW_SETS or not 2 < sets.shape[1] <= _MOST_COMPARED:
        return False
    apart = np.median([pdist(members) for members in sets[:_MOST_COMPARED]], axis=0)
    least = max(2 * _TIMES_USUAL * apart.min(), _OF_ALL * between * np.sqrt(sets.shape[2]))
    return bool(apart.max() > least)


def _is_series(sets: Array, view: _View, least: float) -> bool:
    """Whether a spectrum's place in its set moves it by `least`: alike in all sets, or steadily.

    True repeats from two days differ a little alike too, but that is not most of their spread.
    """
    count, members = sets.shape[1], sets - sets.mean(axis=1, keepdims=True)
    common = members.mean(axis=0)
    explained, total = len(members) * np.sum(common**2), np.sum(members**2)
    if len(members) > 1 and total > 0:
        ratio = explained * (len(members) - 1) / max(total - explained, 1e-12 * total)
        is_beyond_chance = fdtrc(count - 1, (count - 1) * (len(members) - 1), ratio) < _CHANCE
        widest = common[np.linalg.norm(common, axis=1).argmax()] - common
        enough = least if explained > _MOSTLY * total else max(least, _FAR_BEYOND * view.between)
        is_large = np.sqrt(np.mean(widest**2, axis=1)) > enough
        if is_beyond_chance and (is_large & ~_is_noise(widest)).any():
            return True
    # Von Neumann's ratio is 1 ± 1/√k for repeats, and 6 / (k (k + 1)) for k even steps.
    variances = np.maximum(np.sum(members**2, axis=(1, 2)), 1e-300)
    ratios = np.sum(np.diff(members, axis=1) ** 2, axis=(1, 2)) / (2 * variances)
    is_steady = ratios.mean() < 1 - 0.75 * (1 - 6 / (count * (count + 1)))
    spans = np.linalg.norm(members[:, -1] - members[:, 0], axis=1) / view.size
    if count < 3 or not is_steady or np.median(spans) <= least / 2:
        return False
    # Repeats fall in order, one way or the other, 2 times in k!.
    scores = np.linalg.svd(members[:_MOST_COMPARED], full_matrices=False)[0][:, :, 0]
    in_order = np.sum(np.abs(np.sign(np.diff(scores)).sum(axis=1)) == count - 1)
    by_chance = bdtrc(in_order - 1, len(scores), 2 / factorial(count))
    return bool(
        by_chance < 2 * _CHANCE or (1 - ratios.mean()) * np.sqrt(count * len(members)) > _SIGMAS
    )
