"""Picks a batch, one experiment at a time.

Each pick, like each pending row, is taken to return its predicted value (the "kriging believer").
That removes the doubt around it, so the next pick goes elsewhere.
"""

import numpy as np

from insplearn.data import Array
from insplearn.progress import track
from insplearn_plugins.campaign.goals import Acquisition
from insplearn_plugins.campaign.response import Response
from insplearn_plugins.campaign.sampling import (
    MAX_LISTED,
    latin_hypercubes,
    squared_distances,
    steps_from,
    without,
)
from insplearn_plugins.campaign.space import Space

# As a share of one condition's range. Closer experiments are picked only when no other is left.
MIN_SEPARATION = 0.05

_SAMPLED = 2000
_MAX_CELLS = 10_000_000
_CLIMBERS, _STEPS_EACH = 4, 60
_CLIMB_CELLS = 30_000  # A step costs the square of the rows, so long sheets take fewer.
_CLIMB_REACHES = (0.2, 0.1, 0.04, 0.015)
_SETTINGS_COMPARED, _SETTINGS_TRIED = 6, 200
_CROWDING_PENALTY = 1e12


class BatchSearch:
    """`taken` rows are never picked again, and `pending` ones are kept at a distance too."""

    def __init__(
        self,
        response: Response,
        acquisition: Acquisition,
        taken: Array,
        pending: Array,
        rng: np.random.Generator,
    ) -> None:
        self.response, self.acquisition, self.rng = response, acquisition, rng
        self.taken, self.pending = taken, pending

    def pick(self, size: int, partial: bool = False) -> Array:
        space = self.response.space
        if space.shared:
            rows = self._best_shared_batch(space, size)
        else:
            rows = _Batch(self, space, size).rows
        if len(rows) < size and not partial:
            raise space.too_small(size, len(rows), ", allow --repeats")
        return rows

    def _best_shared_batch(self, space: Space, size: int) -> Array:
        """Fills a batch at each shared setting that a free batch would use, and keeps the best."""
        free = _Batch(self, space, _SETTINGS_COMPARED)
        rows = np.vstack([free.rows, free.pool[np.argsort(-free.pool_scores())]])
        firsts = np.sort(np.unique(rows[:, space.shared], axis=0, return_index=True)[1])
        best, best_worth, full = rows[:0], (0, -np.inf), 0
        for row in rows[firsts[:_SETTINGS_TRIED]]:
            batch = _Batch(self, space.sharing(row), size)
            worth = (len(batch.rows), self.acquisition.total(np.array(batch.scores)))
            if worth > best_worth:
                best, best_worth = batch.rows, worth
            full += len(batch.rows) == size
            if full == _SETTINGS_COMPARED:
                break
        return best


class _Batch:
    """Up to `size` rows of `space`, from a pool: all of it, or else a sample to climb from."""

    def __init__(self, search: BatchSearch, space: Space, size: int) -> None:
        self.search, self.space, self.encoded = search, space, search.response.space.encoded
        self.posterior = search.response.posterior(spare=len(search.pending) + size)
        self.under_way = self.encoded(search.pending)
        for point in self.under_way:
            self.posterior.expect(point)
        merits = search.acquisition.goal.merit(self.posterior.predict(self.posterior.x)[0])
        self.best_merit = float(merits.max())
        self._fill_pool(size)
        self.rows = self.pool[:0]
        self.scores: list[float] = []
        with track("Choosing the batch", size) as advance:
            while len(self.rows) < size and not self.is_picked.all():
                self._add(*self._next())
                advance()

    def pool_scores(self) -> Array:
        scores = self._scores(self.mean, self.variance, self.room)
        return np.where(self.is_picked, -np.inf, scores)

    def _fill_pool(self, size: int) -> None:
        space, rng, taken = self.space, self.search.rng, self.search.taken
        listed = space.listed(MAX_LISTED)
        if listed is None:
            spread = latin_hypercubes(space, _SAMPLED + size, rng)
            known = np.vstack([self._best_known(), spread[:_CLIMBERS]])
            starts = space.nearest(known[rng.integers(len(known), size=_SAMPLED)])
            near = steps_from(space, starts, rng.uniform(0.02, 0.4, _SAMPLED), rng)
            candidates = np.vstack([spread, near])
        else:
            candidates = listed
        untried = rng.permutation(without(candidates, taken))
        self.pool = untried[: max(_MAX_CELLS // self.posterior.capacity, 2 * size)]
        self.is_whole = listed is not None and len(self.pool) == len(untried)
        self.points = self.encoded(self.pool)
        self.whitened = np.empty((self.posterior.capacity, len(self.pool)))
        self.whitened[: len(self.posterior.x)] = known_part = self.posterior.whitened(self.points)
        self.mean, self.variance = self.posterior.moments(known_part)
        self.room = self._room(self.points)
        self.is_picked = np.zeros(len(self.pool), dtype=bool)

    def _best_known(self) -> Array:
        rows = self.search.response.known_rows
        merits = self.search.acquisition.goal.merit(self.posterior.predict(self.encoded(rows))[0])
        return rows[np.argsort(-merits)[: 2 * _CLIMBERS]]

    def _next(self) -> tuple[Array, float]:
        scores = self.pool_scores()
        if self.is_whole:
            return self.pool[scores.argmax()], scores.max()
        rows, taken = self.pool, np.vstack([self.search.taken, self.rows])
        steps = min(_STEPS_EACH, _CLIMB_CELLS // self.posterior.capacity)
        for reach in _CLIMB_REACHES:
            top = np.argsort(-scores)[:_CLIMBERS]
            starts = np.repeat(rows[top], steps, axis=0)
            moved = steps_from(self.space, starts, np.full(len(starts), reach), self.search.rng)
            moved = without(moved, taken)
            points = self.encoded(moved)
            found = self._scores(*self.posterior.predict(points), self._room(points))
            rows, scores = np.vstack([rows[top], moved]), np.append(scores[top], found)
        return rows[scores.argmax()], scores.max()

    def _add(self, row: Array, score: float) -> None:
        point, size = self.encoded(row[None]), len(self.posterior.x)
        merit = self.search.acquisition.goal.merit(self.posterior.predict(point)[0])
        self.best_merit = max(self.best_merit, float(merit[0]))
        left, diagonal = self.posterior.expect(point[0])
        prior = self.posterior.kernel.between(point, self.points)[0]
        self.whitened[size] = (prior - left @ self.whitened[:size]) / diagonal
        self.variance = np.maximum(self.variance - self.whitened[size] ** 2, 1e-12)
        self.room = np.minimum(self.room, squared_distances(point, self.points)[0])
        self.is_picked |= (self.pool == row).all(axis=1)
        self.under_way = np.vstack([self.under_way, point])
        self.rows = np.vstack([self.rows, row])
        self.scores.append(score)

    def _room(self, points: Array) -> Array:
        """The squared distance to the nearest experiment under way."""
        return squared_distances(points, self.under_way).min(axis=1, initial=np.inf)

    def _scores(self, mean: Array, variance: Array, room: Array) -> Array:
        """Crowded rows come last, the most crowded last of all."""
        scores = self.search.acquisition.score(mean, variance, self.best_merit)
        is_crowded = room < 0.99 * MIN_SEPARATION**2
        return np.where(is_crowded, _CROWDING_PENALTY * (np.minimum(room, 1) - 1), scores)
