"""The campaign as one page: the best so far, the response, and where the next batch lies."""

from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from insplearn.data import Array
from insplearn.report import COLOURS, Picture, Section, assumptions_section, drawing, render_page
from insplearn_plugins.campaign.mixtures import Mixture
from insplearn_plugins.campaign.response import Response
from insplearn_plugins.campaign.space import RESULT_KEYS
from insplearn_plugins.campaign.suggesting import Suggestions

_Style = dict[str, Any]

_BEST_SHOWN = 10
_MAX_TRIANGLES = 4
_TRIANGLE_STEPS = 40
_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
_MEASURED: _Style = {"s": 22, "color": COLOURS[6], "edgecolors": "white", "linewidths": 0.6}
_UNMEASURED = {"s": 30, "facecolors": "none", "edgecolors": COLOURS[2]}
_NEXT: _Style = {
    "s": 130,
    "marker": "*",
    "color": COLOURS[1],
    "edgecolors": "white",
    "linewidths": 0.6,
}


def campaign_report(found: Suggestions) -> str:
    sections = []
    if best := found.best_so_far(_BEST_SHOWN):
        sections.append(Section("Best so far", [], [pd.DataFrame(best)], [_progress(found)]))
    about = "The bounds are an approximate 90% range for one new film."
    sections.append(
        Section("Next batch", [about], [found.table])
        if found.records
        else Section("Next batch", ["No experiment in the space is left to try."])
    )
    sections += assumptions_section(found.assumptions)
    if response := found.response:
        rows = found.space.nearest(np.vstack([response.known_rows, found.rows]))
        centre = rows[found.goal.merit(response.predict(rows)[0]).argmax()]
        settings = ", ".join(f"{k} = {v}" for k, v in found.space.records(centre[None])[0].items())
        about = (
            f"Each picture is a slice through the best predicted experiment: {settings}. "
            "Points are drawn whatever their other conditions, so they need not lie on it."
        )
        pictures = [
            _triangle(found, response, centre, mixture, list(columns))
            for mixture in found.space.mixtures
            for columns in islice(combinations(_by_amount(mixture, centre), 3), _MAX_TRIANGLES)
        ]
        pictures += [
            _slice(found, response, centre, column)
            for column, condition in enumerate(found.space.conditions)
            if len(condition.levels) > 1
        ]
        sections.append(Section("Response", [about], pictures=pictures))
    return render_page(f"Campaign for {found.history.target}", found.headline, sections)


def _progress(found: Suggestions) -> Picture:
    y = found.history.y
    numbers = np.flatnonzero(np.isfinite(y))
    merits = found.goal.merit(y[numbers])
    is_record = merits >= np.maximum.accumulate(merits)
    leaders = numbers[np.maximum.accumulate(np.where(is_record, np.arange(len(merits)), 0))]
    with drawing("best-so-far", "Results in the order of the sheet.", (10, 3.8)) as picture:
        axes = picture.figure.subplots()
        axes.step(numbers + 1, y[leaders], where="post", lw=2, label="Best so far")
        _mark_results(axes, found, np.arange(1, len(y) + 1, dtype=float))
        axes.set(xlabel="Experiment")
        picture.figure.legend(loc="outside upper center", ncols=4)
    return picture


def _slice(found: Suggestions, response: Response, centre: Array, column: int) -> Picture:
    condition, space = found.space.conditions[column], found.space
    x = condition.levels if condition.labels else condition.unscaled(np.linspace(0, 1, 80))
    rows = np.tile(centre, (len(x), 1))
    rows[:, column] = x
    caption = f"Predicted {found.history.target} against {condition.name}, with its 90% range."
    for mixture in space.mixtures:
        if column in mixture.columns:
            rest = [other for other in mixture.columns if other != column]
            shares = centre[rest] + 1e-9 * mixture.total
            rows[:, rest] = np.outer(mixture.total - x, shares / shares.sum())
            rows = rows[x <= mixture.total]
            caption += " The mixture's other parts keep their proportions."
    x, (predicted, lower, upper) = rows[:, column], response.predict(rows)
    with drawing(f"response-{column + 1}", caption) as picture:
        axes = picture.figure.subplots()
        if condition.labels:
            axes.errorbar(x, predicted, [predicted - lower, upper - predicted], fmt="s", capsize=6)
            axes.set_xticks(x, condition.labels, rotation=90 * (len(x) > 5))
        else:
            axes.fill_between(x, lower, upper, alpha=0.15, lw=0)
            axes.plot(x, predicted, lw=2)
            axes.set(xscale="log" if condition.is_log else "linear")
        _mark_results(axes, found, found.history.rows[:, column])
        if found.records:
            next_y = [record[RESULT_KEYS[0]] for record in found.records]
            axes.scatter(found.rows[:, column], next_y, label="Next batch", zorder=4, **_NEXT)
        axes.set(xlabel=condition.name)
        _plain_ticks(axes)
        picture.figure.legend(loc="outside upper center", ncols=3)
    return picture


def _mark_results(axes: Any, found: Suggestions, x: Array) -> None:
    history = found.history
    axes.scatter(x, history.y, label="Measured", zorder=3, **_MEASURED)
    if np.isfinite(history.estimates).any():
        axes.scatter(x, history.estimates[0], label="From spectra", **_UNMEASURED)
    if found.goal.value is not None:
        axes.axhline(found.goal.value, color=COLOURS[6], ls="--", lw=1)
    is_log = found.response is not None and found.response.scale.is_log
    axes.set(ylabel=history.target, yscale="log" if is_log else "linear")
    _plain_ticks(axes)


def _plain_ticks(axes: Any) -> None:
    """Logarithmic axes label their ticks with markup, which the report's style leaves unparsed."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")


def _by_amount(mixture: Mixture, centre: Array) -> list[int]:
    """Parts that can vary. Past three, the largest come first, so that triangles show them."""
    varying = {
        c for c, part in zip(mixture.columns, mixture.parts, strict=True) if part.high > part.low
    }
    columns = [column for column in mixture.columns_as_given if column in varying]
    columns = columns if len(columns) <= 3 else sorted(columns, key=lambda c: -centre[c])
    return columns if centre[columns].sum() > 0 else []


def _triangle(
    found: Suggestions, response: Response, centre: Array, mixture: Mixture, columns: list[int]
) -> Picture:
    """Each corner is one part at its most, with the other two at their least."""
    parts = [found.space.conditions[column] for column in columns]
    lows, highs = np.array([(part.low, part.high) for part in parts]).T
    rise = max(centre[columns].sum() - lows.sum(), float(mixture.unit))
    steps = [(a, b) for a in range(_TRIANGLE_STEPS + 1) for b in range(_TRIANGLE_STEPS + 1 - a)]
    shares = np.array([(a, b, _TRIANGLE_STEPS - a - b) for a, b in steps]) / _TRIANGLE_STEPS
    rows = np.tile(centre, (len(shares), 1))
    rows[:, columns] = lows + rise * shares
    names = ", ".join(part.name for part in parts)
    caption = f"Predicted {found.history.target} over {names}."
    if is_cut := bool((lows + rise > highs + 1e-9 * rise).any()):
        caption += " Dashed lines mark their upper limits."
    with drawing(f"mixture-{'-'.join(map(str, columns))}", caption, (6, 5.2)) as picture:
        axes = picture.figure.subplots()
        across, up = (shares @ _CORNERS).T
        shading = axes.tricontourf(across, up, response.predict(rows)[0], levels=14)
        picture.figure.colorbar(shading, label=found.history.target, shrink=0.75)
        for k in np.flatnonzero(is_cut & (highs < lows + rise)):
            share = (highs[k] - lows[k]) / rise
            ends = share * _CORNERS[k] + (1 - share) * np.delete(_CORNERS, k, axis=0)
            axes.plot(*ends.T, color="white", ls="--", lw=1.2)
        is_measured = found.history.is_measured
        for label, points, style in (
            ("Measured", found.history.rows[is_measured], _MEASURED),
            ("Not measured", found.history.rows[~is_measured], _UNMEASURED | {"edgecolors": "k"}),
            ("Next batch", found.rows, _NEXT),
        ):
            above = np.maximum(points[:, columns] - lows, 0)
            above = above[above.sum(axis=1) > 0]
            if len(above):
                places = above / above.sum(axis=1, keepdims=True) @ _CORNERS
                axes.scatter(*places.T, label=label, clip_on=False, zorder=3, **style)
        for part, (x, y) in zip(parts, _CORNERS, strict=True):
            text = f"{part.name} {part.low + rise:g}"
            axes.text(x, y + (0.05 if y else -0.06), text, ha="center", va="center")
        axes.set(aspect="equal", xlim=(-0.08, 1.08), ylim=(-0.1, 0.96))
        axes.set_axis_off()
        picture.figure.legend(loc="outside upper center", ncols=3)
    return picture
