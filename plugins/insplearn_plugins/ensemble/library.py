"""The candidate members, and their errors on groups that they did not see."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from insplearn.data import Array, Codes, codes_of, random_folds, splits
from insplearn.runtime import map_in_threads
from insplearn.search import INNER_FOLDS, rows_by_group_size
from insplearn_plugins.ensemble.growing import grow_trees
from insplearn_plugins.ensemble.kernels import (
    NOISE_RATIOS,
    Kernel,
    RidgePath,
    Scaling,
    solve_on_basis,
)
from insplearn_plugins.ensemble.members import KernelMember, Term, TreeMember
from insplearn_plugins.ensemble.views import NUMBERS, View, Viewer, Views

# Candidates are judged on half the rows, within these limits, and fitted on a basis of at most that
# many, so that the cost stays linear.
_JUDGED_ROWS = (300, 600)
_MAX_BASIS_ROWS = 800

_LINEAR = Kernel(linear=1)
_SMOOTH = Kernel(curved=16, length=4, rough=False)
_ROUGH = Kernel(curved=4, length=3)
_ON_NUMBERS = Kernel(linear=0.3, curved=1, length=1.5)
_NUMBER_WEIGHTS = (0.0, 0.02, 0.3, 2.0)

# Derivative order, and smoothing as a share of the range.
_WINDOW_FILTERS = ((0, 0.001), (1, 0.004), (2, 0.005))
_WHOLE_FILTERS = (*_WINDOW_FILTERS, (1, 0.001), (1, 0.012), (2, 0.002), (2, 0.012))
_HALVES = [(start / 4, start / 4 + 0.5) for start in range(3)]

# In each round of selection: how many curves are on offer, and the chance of the rest.
_OFFERED_CURVES = 25
_CHANCE_OF_FEATURES, _CHANCE_OF_TREES = 0.6, 0.9


@dataclass(frozen=True)
class Candidate:
    """With `screened`, columns are weighted by their correlation with the target."""

    view: View
    kernel: Kernel
    screened: bool = False


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    noise: float
    residuals: Array


def candidates(viewer: Viewer) -> list[Candidate]:
    found = [Candidate(NUMBERS, kernel) for kernel in (_LINEAR, _SMOOTH, _ROUGH) if viewer.numbers_]
    plain = tuple(range(len(viewer.channels_)))
    singles = [(number,) for number in range(len(viewer.sources_))]
    for sources in singles + ([plain] if len(plain) > 1 else []):
        is_plain = sources[0] in plain
        for shape, normalised in product(_WHOLE_FILTERS if is_plain else _WINDOW_FILTERS, (0, 1)):
            view = View("curve", sources, *shape, normalised=bool(normalised))
            found += [Candidate(view, _LINEAR), Candidate(view, _SMOOTH)]
        if len(sources) > 1:
            continue
        for shape, window, normalised in product(_WINDOW_FILTERS, _HALVES, (0, 1)):
            view = View("curve", sources, *shape, *window, bool(normalised))
            found += [Candidate(view, _LINEAR), Candidate(view, _ROUGH)]
        for smoothing in (0.004, 0.012):
            found.append(Candidate(View("peaks", sources, smoothing=smoothing), _ROUGH))
    if plain:
        summary = _summary(viewer)
        for kernel, screened in product((_LINEAR, _ROUGH), (False, True)):
            found.append(Candidate(summary, kernel, screened))
    for view in _contributed(viewer):
        found += [Candidate(view, kernel) for kernel in (_LINEAR, _SMOOTH, _ROUGH)]
    return found


def chances(trials: list[Trial], n_others: int) -> Array:
    """For each trial, then the other members. Curves must not crowd them out by number alone."""
    is_curve = np.array([trial.candidate.view.kind == "curve" for trial in trials], dtype=bool)
    of_curves = min(_CHANCE_OF_FEATURES, _OFFERED_CURVES / max(is_curve.sum(), 1))
    return np.append(
        np.where(is_curve, of_curves, _CHANCE_OF_FEATURES), [_CHANCE_OF_TREES] * n_others
    )


class Bench:
    """Tries candidates on the training rows, and fits those that earn a weight."""

    def __init__(self, views: Views, y: Array, groups: Codes, rng: np.random.Generator) -> None:
        self.views, self.y, self.groups, self.rng = views, y, groups, rng
        shuffled = rng.permutation(len(y))
        judged = int(np.clip(len(y) // 2, *_JUDGED_ROWS))
        self.rows, self.basis = (np.sort(shuffled[:n]) for n in (judged, _MAX_BASIS_ROWS))
        self.judged_groups = codes_of(groups[self.rows], len(self.rows))
        self.blocks = rows_by_group_size(self.judged_groups)
        self.folds = list(
            splits(random_folds(self.judged_groups, INNER_FOLDS, int(rng.integers(2**31))))
        )
        self.number_weight = 0.0
        self.number_gram = np.zeros((len(self.rows),) * 2)

    def try_all(self, found: list[Candidate]) -> list[Trial]:
        # Views learn on first sight, so each is made here, in one thread and from all the rows.
        tables = {
            view: self.views[view][self.rows] for view in dict.fromkeys(c.view for c in found)
        }
        found = [candidate for candidate in found if tables[candidate.view].shape[1]]
        if NUMBERS in tables and len(tables) > 1:
            self._weigh_numbers(found, tables)
        return map_in_threads(lambda each: self._try(each, tables[each.view]), found)

    def mean_residuals(self) -> Array:
        y, groups = self.y[self.rows], self.judged_groups
        others = (y.sum() - np.bincount(groups, y)) / (len(y) - np.bincount(groups))
        return y - others[groups]

    def grow_forests(self) -> list[tuple[TreeMember, Array]]:
        """One on everything, and one on the plugins' features, which the rest would drown."""
        viewer = self.views.viewer
        used = [NUMBERS, _summary(viewer)] if viewer.channels_ else [NUMBERS]
        return [*map(self._grow, [used, *([NUMBERS, view] for view in _contributed(viewer))])]

    def _grow(self, used: list[View]) -> tuple[TreeMember, Array]:
        table = np.hstack([self.views[view] for view in used])
        n_numbers = len(self.views.viewer.numbers_)
        # A few conditions would rarely be tried among hundreds of spectral features.
        copies = max(0, table.shape[1] // (12 * n_numbers) - 1) if n_numbers else 0
        columns = np.concatenate([np.arange(table.shape[1]), np.tile(np.arange(n_numbers), copies)])
        scaling = Scaling.learn(table[:, columns], per_column=True)
        trees, unseen = grow_trees(scaling.apply(table[:, columns]), self.y, self.groups, self.rng)
        return TreeMember(used, columns, scaling, trees), (self.y - unseen)[self.rows]

    def fit(self, trial: Trial) -> KernelMember:
        parts = [trial.candidate]
        if self.number_weight and trial.candidate.view != NUMBERS:
            parts.append(Candidate(NUMBERS, _ON_NUMBERS.times(self.number_weight)))
        scalings = [_scaling(part, self.views[part.view], self.y) for part in parts]
        tables = [s.apply(self.views[part.view]) for s, part in zip(scalings, parts, strict=True)]
        pairs = list(zip(parts, tables, strict=True))
        gram = np.sum([part.kernel.between(t, t[self.basis]) for part, t in pairs], axis=0)
        alpha, intercept = solve_on_basis(gram, self.basis, self.y, trial.noise)
        terms = [
            Term(part.view, scaling, part.kernel, table[self.basis], alpha).compacted()
            for (part, table), scaling in zip(pairs, scalings, strict=True)
        ]
        return KernelMember(terms, intercept)

    def _weigh_numbers(self, found: list[Candidate], tables: dict[View, Array]) -> None:
        """How much the conditions count beside a spectrum is settled once, on a few views."""
        scaled = _scaling(Candidate(NUMBERS, _ON_NUMBERS), tables[NUMBERS], self.y).apply(
            tables[NUMBERS]
        )
        gram = _ON_NUMBERS.between(scaled, scaled)
        pilots = [
            c
            for c in found
            if c.view.kind == "curve" and c.kernel == _SMOOTH and c.view.smoothing == 0.004
        ]
        errors = []
        for weight in _NUMBER_WEIGHTS:
            self.number_gram = weight * gram
            trials = map_in_threads(lambda each: self._try(each, tables[each.view]), pilots)
            errors.append(min(np.mean(trial.residuals**2) for trial in trials))
        self.number_weight = _NUMBER_WEIGHTS[int(np.argmin(errors))]
        self.number_gram = self.number_weight * gram

    def _try(self, candidate: Candidate, table: Array) -> Trial:
        y = self.y[self.rows]

        def gram_learned_on(rows: Codes | slice) -> Array:
            scaled = _scaling(candidate, table[rows], y[rows]).apply(table)
            gram = candidate.kernel.between(scaled, scaled)
            return gram if candidate.view == NUMBERS else gram + self.number_gram

        if candidate.screened:
            # The screen has seen the target, so it must be made again without each fold.
            residuals = np.empty((len(y), len(NOISE_RATIOS)))
            for train, test in self.folds:
                gram = gram_learned_on(train)
                path = RidgePath(gram[np.ix_(train, train)], y[train])
                residuals[test] = y[test, None] - path.predict(gram[np.ix_(test, train)])
        else:
            path = RidgePath(gram_learned_on(slice(None)), y)
            residuals = path.left_out_residuals(self.blocks)
        best = int(np.argmin(np.mean(residuals**2, axis=0)))
        return Trial(candidate, NOISE_RATIOS[best] * path.signal, residuals[:, best])


def _summary(viewer: Viewer) -> View:
    return View("summary", tuple(range(len(viewer.sources_))))


def _contributed(viewer: Viewer) -> list[View]:
    sources = tuple(source for source, steps in viewer.featurizers_.items() if steps)
    return [View("contributed", sources)] if sources else []


def _scaling(candidate: Candidate, table: Array, y: Array) -> Scaling:
    per_column = candidate.view.kind != "curve"
    scaling = Scaling.learn(table, per_column, y if candidate.screened else None)
    # A condition is set, not measured, so an extreme one is no glitch to be clipped.
    return Scaling(scaling.centre, None, scaling.factor) if candidate.view == NUMBERS else scaling
