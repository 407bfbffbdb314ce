"""The featurizer that searches for its bins."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import ValidationError

from insplearn import InputError
from insplearn.data import Array, XUnit, numbers_of
from insplearn.features import spectra_in
from insplearn.progress import track
from insplearn.registry import Abilities, Chart
from insplearn.runtime import invalid_options
from insplearn.search import Scorer, make_scorer
from insplearn_plugins.ga_auc.areas import Integrator
from insplearn_plugins.ga_auc.fixed import BinnedAreas
from insplearn_plugins.ga_auc.genetic import Breeding, Evolution, Limits, evolve, random_candidates

# The paper's 0.004 eV and 0.161 eV, as shares of its range of 300 to 900 nm.
_MIN_WIDTH_SHARE, _MUTATION_SHARE = 0.00145, 0.0584
_MAX_BINS = 50
_FINALISTS = 5
_MAP_POINTS = 400


class GaAuc(BinnedAreas):
    """Areas of the spectrum and its second derivative, over the bins that predict `y` best.

    Parameters
    ----------
    n_bins : a count, or several counts, of which the fittest is kept.
    n_seeds : independent searches for each count. The fittest is kept, and all enter the map.
    fitness : "forest", "closed-form" or a scikit-learn regressor. Its held-out RMSE is minimised,
        on the areas together with any columns of numbers.
    mutation : the chance that an edge of a child moves, by up to `mutation_range`.
    x_unit : the unit of the window, widths and areas. By default eV for UV-Vis, else the data's.
    min_max : scale each spectrum from 0 to 1 first, which removes its height. With "auto", only if
        scaled spectra predict `y` better.
    absolute : drop the sign of each area.
    """

    abilities = Abilities(
        inputs=("channel", "condition"), groups=True, bands=True, charts=True, summary=True
    )

    def __init__(
        self,
        n_bins: int | Sequence[int] = 4,
        n_seeds: int = 1,
        fitness: Any = "closed-form",
        population: int = 100,
        generations: int = 100,
        elite_share: float = 0.05,
        offspring_share: float = 0.45,
        tournament: int = 3,
        crossover: float = 0.7,
        mutation: float = 0.3,
        mutation_range: float | None = None,
        min_width: float | None = None,
        x_unit: XUnit | None = None,
        window: Sequence[float] | None = None,
        smoothing: float | None = None,
        derivative_smoothing: float | None = None,
        min_max: bool | Literal["auto"] = True,
        absolute: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.n_bins = n_bins
        self.n_seeds = n_seeds
        self.fitness = fitness
        self.population = population
        self.generations = generations
        self.elite_share = elite_share
        self.offspring_share = offspring_share
        self.tournament = tournament
        self.crossover = crossover
        self.mutation = mutation
        self.mutation_range = mutation_range
        self.min_width = min_width
        self.x_unit = x_unit
        self.window = window
        self.smoothing = smoothing
        self.derivative_smoothing = derivative_smoothing
        self.min_max = min_max
        self.absolute = absolute
        self.random_state = random_state

    def fit(
        self, X: pd.DataFrame, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        if y is None:
            raise InputError("ga-auc searches for the bins that predict a target. Give --target.")
        try:
            breeding = Breeding(**{name: getattr(self, name) for name in Breeding.model_fields})
        except ValidationError as error:
            raise invalid_options("ga-auc", error) from error
        judge = self._judge(X, y, groups)
        searches = [(count, seed) for count in self._counts() for seed in range(self.n_seeds)]
        streams = np.random.default_rng(self.random_state).spawn(len(searches))
        runs: dict[str, Evolution] = {}
        with track("Searching for bins", len(searches) * breeding.generations) as advance:
            for (count, seed), rng in zip(searches, streams, strict=True):
                run = evolve(judge.fitness, breeding, self._limits(count), rng, advance)
                runs[f"{count} bins, search {seed + 1}"] = run
        best = min(runs.values(), key=lambda run: run.history[-1])
        self._keep_edges(judge.edges(best.population[0]))
        self.fitness_ = float(best.history[-1])
        self.evaluations_ = sum(run.evaluations for run in runs.values())
        self.histories_ = {name: run.history for name, run in runs.items()}
        self.stability_ = {name: judge.reliance(run.population) for name, run in runs.items()}
        return self

    def summary(self) -> dict[str, Any]:
        bins = {
            channel: {
                "edges": edges.tolist(),
                "x_unit": self.integrators_[channel].grid.x_unit,
                "min_max": self.integrators_[channel].min_max,
            }
            for channel, edges in self.edges_.items()
        }
        return {
            "search": {"fitness": self.fitness_, "evaluations": self.evaluations_, "bins": bins}
        }

    def charts(self) -> list[Chart]:
        progress = {name: (np.arange(len(h)) + 1.0, h) for name, h in self.histories_.items()}
        charts = [
            Chart(
                "search-progress",
                "The best fitness in each generation. It is the lowest of many tries on the "
                "training samples, so it is lower than the error on new ones.",
                progress,
                "Inner cross-validated RMSE",
                "Generation",
            )
        ]
        for row, (channel, integrator) in enumerate(self.integrators_.items()):
            x = np.linspace(integrator.grid.low, integrator.grid.high, _MAP_POINTS)
            charts.append(
                Chart(
                    f"band-stability-{row + 1}",
                    f"Band stability on {channel}: how much the fittest candidates of each search "
                    "lose without the bin at each position. Where they agree, the band is stable.",
                    {name: (x, reliance[row]) for name, reliance in self.stability_.items()},
                    "Share of the loss",
                    x_unit=integrator.grid.x_unit,
                )
            )
        return charts

    def _judge(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None) -> "_Judge":
        """Fits the integrators. "auto" tries both scalings on the same random bins."""
        if self.min_max not in (True, False, "auto"):
            raise InputError(
                f'ga-auc: min_max is {self.min_max!r}, but must be true, false or "auto".'
            )

        def judge_with(min_max: bool) -> _Judge:
            self._fit_integrators(X, min_max)
            scorer = make_scorer(self.fitness, y, groups, self.random_state)
            return _Judge(X, self.integrators_, scorer)

        def promise(min_max: bool) -> float:
            rng = np.random.default_rng(self.random_state)
            judge = judge_with(min_max)
            trials = random_candidates(self.population // 2, self._limits(max(self._counts())), rng)
            return float(np.quantile(judge.fitness(trials), 0.25))

        is_open = self.min_max == "auto"
        return judge_with(min(True, False, key=promise) if is_open else bool(self.min_max))

    def _counts(self) -> list[int]:
        counts = np.atleast_1d(self.n_bins).tolist()
        is_valid = [isinstance(count, int) and 1 <= count <= _MAX_BINS for count in counts]
        if not counts or not all(is_valid) or self.n_seeds < 1:
            raise InputError(f"ga-auc: n_bins must be 1 to {_MAX_BINS}, and n_seeds 1 or more.")
        return counts

    def _limits(self, n_bins: int) -> Limits:
        spans = np.array([each.grid.high - each.grid.low for each in self.integrators_.values()])
        min_width = (self.min_width or _MIN_WIDTH_SHARE * spans) / spans
        if (n_bins * min_width > 1).any() or (min_width < 0).any():
            raise InputError(
                f"ga-auc: {n_bins} bins of min_width {self.min_width} do not fit in a range of "
                f"{spans.min():.4g}. Check the unit of min_width."
            )
        return Limits(
            n_bins + 1, min_width, (self.mutation_range or _MUTATION_SHARE * spans) / spans
        )


class _Judge:
    """Scores candidates on the training rows."""

    def __init__(self, X: pd.DataFrame, integrators: dict[str, Integrator], scorer: Scorer) -> None:
        self.integrators = list(integrators.values())
        self.running = [
            each.running_integrals(spectra_in(X, channel)) for channel, each in integrators.items()
        ]
        self.conditions = numbers_of(X).to_numpy()
        self.scorer = scorer

    def edges(self, candidate: Array) -> list[Array]:
        return [
            each.grid.low + shares * (each.grid.high - each.grid.low)
            for each, shares in zip(self.integrators, candidate, strict=True)
        ]

    def fitness(self, candidates: Array) -> Array:
        return self.scorer.rmse([self._table(candidate) for candidate in candidates])

    def reliance(self, ranked: Array) -> Array:
        """Per channel and position, the share of the fitness lost without the bin that is there."""
        _, n_channels, n_edges = ranked.shape
        n_bins = n_edges - 1
        positions = np.linspace(0, 1, _MAP_POINTS)
        finalists = list({c.tobytes(): c for c in ranked}.values())[:_FINALISTS]
        reliance = np.zeros((n_channels, _MAP_POINTS))
        for candidate in finalists:
            table = self._table(candidate)
            reduced = np.tile(table, (n_channels * n_bins, 1, 1))
            for without, (channel, k) in zip(reduced, np.ndindex(n_channels, n_bins), strict=True):
                without[:, 2 * n_bins * channel + np.array([k, n_bins + k])] = 0
            whole, *others = self.scorer.rmse([table, *reduced])
            losses = np.maximum(np.array(others) - whole, 0).reshape(n_channels, n_bins)
            for row, edges, loss in zip(reliance, candidate, losses, strict=True):
                row += np.pad(loss, 1)[np.searchsorted(edges, positions)] / (losses.sum() or 1)
        return reliance / len(finalists)

    def _table(self, candidate: Array) -> Array:
        parts = zip(self.integrators, self.running, self.edges(candidate), strict=True)
        areas = [each.areas(running, edges) for each, running, edges in parts]
        return np.hstack([*areas, self.conditions])
