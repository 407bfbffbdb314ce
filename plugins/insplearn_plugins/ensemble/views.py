"""The many tables that one set of spectra can be turned into, and where each column comes from."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from insplearn import Assumption, ComputationError, Dataset
from insplearn.data import Array, Codes, channels_of, numbers_of
from insplearn.features import Band, spectra_in
from insplearn.grid import Grid
from insplearn.recipes import AddFeatures, as_dataset, build_part
from insplearn.runtime import cause_of, no_exit
from insplearn_plugins.ensemble import signals
from insplearn_plugins.ensemble.bands import add_bands
from insplearn_plugins.ensemble.contributed import StandIn, checked, label_of, offered_for

MAX_POINTS = 1024

# Derivative order, and smoothing as a share of the range.
_BINNED_FILTERS = ((0, 0.001), (1, 0.004), (2, 0.012))
_PEAK_SMOOTHINGS = (0.004, 0.012)
_N_BINS = 32
_MIN_OVERLAP = 0.8
_MAX_FULLY_PAIRED = 4


@dataclass(frozen=True)
class View:
    """A table to learn from.

    "curve" is a stretch of some sources, side by side. "peaks" and "summary" hold features of
    those sources, "contributed" only those from plugins, and "numbers" the conditions and any
    features from earlier steps.
    """

    kind: str
    sources: tuple[int, ...] = ()
    order: int = 0
    smoothing: float = 0.0
    start: float = 0.0
    stop: float = 1.0
    normalised: bool = False


NUMBERS = View("numbers")


@dataclass(frozen=True)
class Source:
    """A channel, as it is or preprocessed, or the change in shape between two channels."""

    channels: tuple[str, ...]
    grid: Grid
    preprocessor: Any = None

    def sample(self, X: pd.DataFrame) -> Array:
        frame = X[list(self.channels)]
        return self.on_grid(
            frame if self.preprocessor is None else self.preprocessor.transform(frame)
        )

    def on_grid(self, frame: pd.DataFrame) -> Array:
        """One matrix for each channel."""
        return np.stack([self.grid.sample(spectra_in(frame, name)) for name in self.channels])


class Viewer(BaseEstimator):
    """Learns the grids and peak windows that views need. It never sees a target.

    With `enrich`, it adds differences between channels, and what modality plugins contribute.
    """

    def __init__(self, enrich: bool = True) -> None:
        self.enrich = enrich

    def look_while_fitting(self, X: pd.DataFrame) -> "Views":
        self.channels_ = channels_of(X)
        self.numbers_ = [name for name in X.columns if name not in self.channels_]
        self.sources_ = [Source((name,), _grid_of(X, name)) for name in self.channels_]
        self.featurizers_: dict[int, list[AddFeatures]] = {}
        self.stand_ins_: dict[str, StandIn] = {}
        self.assumptions_: list[Assumption] = []
        views = self.look(X)
        if self.enrich:
            self.sources_ += self._differences()
            self._add_contributions(views)
        self.bands_: dict[str, list[Band]] = {}
        self.players_of_source_ = [self._add_bands(source) for source in self.sources_]
        self.players_ = [*self.bands_, *self.numbers_]
        self.scales_: dict[str, float] = {}
        self.windows_: dict[str, Codes] = {}
        return views

    def look(self, X: pd.DataFrame) -> "Views":
        return Views(self, X)

    def _differences(self) -> list[Source]:
        plain = self.sources_
        sources = []
        for a, b in combinations(plain, 2) if len(plain) <= _MAX_FULLY_PAIRED else pairwise(plain):
            low, high = max(a.grid.low, b.grid.low), min(a.grid.high, b.grid.high)
            widest = max(a.grid.high - a.grid.low, b.grid.high - b.grid.low)
            if a.grid.x_unit == b.grid.x_unit and high - low >= _MIN_OVERLAP * widest:
                grid = Grid(low, high, min(a.grid.size, b.grid.size), a.grid.x_unit)
                sources.append(Source(a.channels + b.channels, grid))
        return sources

    def _add_contributions(self, views: "Views") -> None:
        for number, channel in enumerate(self.channels_):
            alone = as_dataset(views.X[[channel]])
            modality = spectra_in(alone, channel)[0].modality
            self.featurizers_[number] = []
            for entry in offered_for([modality], "preprocessor", "featurizer"):
                label = label_of(entry)
                add = self._add_source if entry.kind == "preprocessor" else self._add_featurizer
                try:
                    with no_exit("It"):
                        part = build_part(entry.kind, entry.component.name)
                        add(part, label, alone, number, views)
                except Exception as error:
                    message = f'The {label} was left out for "{channel}". {cause_of(error)}'
                    self.assumptions_.append(Assumption("model", message))

    def _add_source(self, part: Any, label: str, alone: Dataset, _: int, views: "Views") -> None:
        cleaned = part.fit_transform(alone)
        source = Source(tuple(alone.columns), _grid_of(cleaned, alone.columns[0]), part)
        sampled = checked(source.on_grid(cleaned)[0], len(alone))
        checked(source.sample(alone.iloc[:1])[0], 1)
        self.stand_ins_[f"{len(self.sources_)}"] = StandIn(label, np.median(sampled, axis=0))
        views.remember(len(self.sources_), lambda: sampled[None])
        self.sources_.append(source)

    def _add_featurizer(
        self, part: Any, label: str, alone: Dataset, source: int, views: "Views"
    ) -> None:
        step = AddFeatures(part).fit(alone)
        if not step.names_:
            if step.measure(alone).size:
                raise ComputationError("It gave only NaN or infinity.")
            return
        values = checked(_features(step, alone), len(alone))
        _points_of(step, self.sources_[source].grid)
        key = f"{source} {len(self.featurizers_[source])}"
        self.stand_ins_[key] = StandIn(label, step.medians_)
        views.remember(key, lambda: values)
        self.featurizers_[source].append(step)

    def _add_bands(self, source: Source) -> Codes:
        """The player, in explanations, that each of a source's points counts towards."""
        is_single = len(source.channels) == 1
        grid = (
            self.sources_[self.channels_.index(source.channels[0])].grid
            if is_single
            else source.grid
        )
        return add_bands(self.bands_, source.channels, grid, source.grid.x)


class Views:
    """The views of some rows. What a view must learn, it learns from the first rows it sees."""

    def __init__(self, viewer: Viewer, X: pd.DataFrame) -> None:
        self.viewer, self.X = viewer, X
        self._memory: dict[object, Any] = {}

    def __getitem__(self, view: View) -> Array:
        return self._columns(view)[0]

    def players(self, view: View) -> Codes:
        """For each column, its place in `Viewer.players_`."""
        return self._columns(view)[1]

    def _columns(self, view: View) -> tuple[Array, Codes]:
        if view.kind == "numbers":
            values = self.remember(view, lambda: numbers_of(self.X).to_numpy())
            return values, len(self.viewer.bands_) + np.arange(values.shape[1])
        make = getattr(self, f"_{view.kind}")
        blocks = [block for source in view.sources for block in make(view, source)]
        if len(blocks) == 1:
            return blocks[0]
        return np.hstack([values for values, _ in blocks]), np.hstack([who for _, who in blocks])

    def _curve(self, view: View, source: int) -> list[tuple[Array, Codes]]:
        whole = self._filtered(source, view.order, view.smoothing)
        size = whole.shape[-1]
        start = min(int(view.start * size), size - 3)
        window = slice(start, max(int(view.stop * size), start + 3))
        parts = whole[..., window]
        values = _change(
            [signals.standard_normal_variate(p) if view.normalised else p for p in parts]
        )
        if len(view.sources) > 1:
            # Side by side, channels count equally whatever their units.
            spread = np.sqrt(values.var(axis=0).sum())
            key = f"{astuple(view)} {source}"
            values = values / self.viewer.scales_.setdefault(key, float(spread or 1))
        return [(values, self._players_along(source, size)[window])]

    def _peaks(self, view: View, source: int) -> list[tuple[Array, Codes]]:
        def measure() -> list[tuple[Array, Codes]]:
            shapes = [signals.standard_normal_variate(each) for each in self._sampled(source)]
            sharp = [signals.sharpness(shape, view.smoothing) for shape in shapes]
            key = f"{source} {view.smoothing}"
            if key not in self.viewer.windows_:
                self.viewer.windows_[key] = signals.peak_windows(np.vstack(sharp))
            windows = self.viewer.windows_[key]
            features = [signals.peak_features(*p, windows) for p in zip(shapes, sharp, strict=True)]
            players = self.viewer.players_of_source_[source][windows[:, 1]]
            return [(_change(features), np.repeat(players, 3))]

        return self.remember(("peaks", source, view.smoothing), measure)

    def _summary(self, view: View, source: int) -> list[tuple[Array, Codes]]:
        def measure() -> list[tuple[Array, Codes]]:
            raw = self._sampled(source)
            spreads = np.maximum(raw.std(axis=2, keepdims=True), 1e-300)
            tables = [signals.binned(_change(list(raw)), _N_BINS // 2)]
            for order, smoothing in _BINNED_FILTERS:
                filtered = self._filtered(source, order, smoothing)
                level = raw.mean(axis=2, keepdims=True) if order == 0 else 0
                tables.append(signals.binned(_change(list((filtered - level) / spreads)), _N_BINS))
            blocks = [(table, self._players_along(source, table.shape[1])) for table in tables]
            for smoothing in _PEAK_SMOOTHINGS:
                blocks += self._peaks(View("peaks", smoothing=smoothing), source)
            return blocks + self._contributed(view, source)

        return self.remember(("summary", source), measure)

    def _contributed(self, view: View, source: int) -> list[tuple[Array, Codes]]:
        steps = self.viewer.featurizers_.get(source, [])
        grid, players = self.viewer.sources_[source].grid, self.viewer.players_of_source_[source]
        return [
            (
                self._from_plugin(f"{source} {number}", source, partial(_features, step)),
                players[_points_of(step, grid)],
            )
            for number, step in enumerate(steps)
        ]

    def _sampled(self, number: int) -> Array:
        source = self.viewer.sources_[number]
        if source.preprocessor is None:
            return self.remember(number, lambda: source.sample(self.X))
        plain = self.viewer.channels_.index(source.channels[0])
        return self.remember(
            number,
            lambda: self._from_plugin(f"{number}", plain, lambda X: source.sample(X)[0])[None],
        )

    def _from_plugin(self, key: str, plain: int, measure: Callable[[pd.DataFrame], Array]) -> Array:
        if (stand_in := self.viewer.stand_ins_.get(key)) is None:
            return self.remember(key, lambda: measure(self.X))
        self._sampled(plain)  # A spectrum that nothing could use is not the plugin's fault.
        return self.remember(key, lambda: stand_in.fill(measure, self.X, self.viewer.assumptions_))

    def _filtered(self, source: int, order: int, smoothing: float) -> Array:
        return self.remember(
            (source, order, smoothing),
            lambda: np.stack(
                [signals.derivative(v, order, smoothing) for v in self._sampled(source)]
            ),
        )

    def _players_along(self, source: int, size: int) -> Codes:
        players = self.viewer.players_of_source_[source]
        return players[((np.arange(size) + 0.5) * len(players) / size).astype(int)]

    def remember(self, key: object, make: Any) -> Any:
        if key not in self._memory:
            self._memory[key] = make()
        return self._memory[key]


def _change(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else parts[1] - parts[0]


def _features(step: AddFeatures, X: pd.DataFrame) -> Array:
    return step.transform(as_dataset(X[step.columns_]))[step.names_].to_numpy(dtype=float)


def _points_of(step: AddFeatures, grid: Grid) -> Codes:
    """Where on the grid each of a featurizer's numbers comes from."""
    known, whole = getattr(step.part_, "bands_", {}), [Band("", grid.low, grid.high, grid.x_unit)]
    centres = [(known.get(name) or whole)[0].centre_in(grid.x_unit) for name in step.names_]
    return np.searchsorted(grid.x[:-1], centres)


def _grid_of(X: pd.DataFrame, channel: str) -> Grid:
    return Grid.shared_by(spectra_in(X, channel), max_size=MAX_POINTS)
