"""Figures of what drives a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import rankdata

from insplearn.data.axis_labels import label_spectral_axis
from insplearn.data.overlay import draw_spectra
from insplearn.data.spectrum import Array, convert_axis
from insplearn.data.units import XUnit
from insplearn.features.contract import Band, spectra_in
from insplearn.model.explanation import Explanation
from insplearn.runtime.figures import COLOURS, Picture, drawing

_MAX_DRIVERS = 14
_MAX_SHADED = 4
_RAISES, _LOWERS = COLOURS[1], COLOURS[0]


def driver_pictures(explanation: Explanation, y: Array | None = None) -> list[Picture]:
    """With `y`, the measured values of the explained rows colour their spectra."""
    pictures = [
        _bands_on_spectra(explanation, channel, y)
        for channel in explanation.table.having("channel")
        if _by_band(explanation, channel)
    ]
    return [*pictures, _summary(explanation)]


def spearman_map(found: pd.DataFrame, expert: pd.DataFrame) -> Picture:
    found = found.iloc[:, :_MAX_DRIVERS]
    joined = pd.concat([found.reset_index(drop=True), expert.reset_index(drop=True)], axis=1)
    rho = joined.corr("spearman").to_numpy()[: found.shape[1], found.shape[1] :]
    caption = "Spearman correlation of what the model found (rows) with expert features (columns)."
    with drawing("spearman-map", caption, (6.4, max(3.2, 1.6 + 0.3 * len(rho)))) as picture:
        axes = picture.figure.subplots()
        cells = axes.pcolormesh(rho, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white")
        for (row, column), value in np.ndenumerate(rho):
            if np.isfinite(value):
                colour = "white" if abs(value) > 0.6 else "black"
                place = {"x": column + 0.5, "y": row + 0.5, "ha": "center", "va": "center"}
                axes.text(s=f"{value:.2f}", color=colour, size=9, **place)
        axes.set_xticks(np.arange(rho.shape[1]) + 0.5, expert.columns, rotation=35, ha="right")
        axes.set_yticks(np.arange(len(rho)) + 0.5, found.columns)
        axes.tick_params(length=0, labelsize=10)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()
        picture.figure.colorbar(cells, label="Spearman ρ")
    return picture


def _by_band(explanation: Explanation, channel: str) -> dict[Band, Array]:
    """Each band's contributions. A feature made of several bands is shared equally among them."""
    totals: dict[Band, Array] = {}
    for name, values in explanation.contributions.items():
        bands = explanation.bands.get(name, [])
        for band in (band for band in bands if band.channel == channel):
            totals[band] = totals.get(band, 0) + values.to_numpy() / len(bands)
    return totals


def _bands_on_spectra(explanation: Explanation, channel: str, y: Array | None) -> Picture:
    by_band = _by_band(explanation, channel)
    x_unit = next(iter(by_band)).x_unit
    is_one_sample = explanation.is_one_sample
    effects = np.array([v[0] if is_one_sample else np.abs(v).mean() for v in by_band.values()])
    limits = _limits(list(by_band), x_unit)
    caption = f"The {channel} channel. The bands with the largest effect are shaded."
    with drawing(f"bands-{channel}", caption, (10.5, 5.2)) as picture:
        above, below = picture.figure.subplots(2, sharex=True, height_ratios=(2.6, 1))
        lines = draw_spectra(above, spectra_in(explanation.table, channel), x_unit, y)
        if y is not None:
            picture.figure.colorbar(
                lines, ax=(above, below), label=f"Measured {explanation.target}", pad=0.02
            )
        colours = np.where(is_one_sample & (effects < 0), _LOWERS, _RAISES)
        for band in np.argsort(-np.abs(effects))[:_MAX_SHADED]:
            alpha = 0.07 + 0.2 * abs(effects[band]) / (np.abs(effects).max() or 1)
            above.axvspan(*limits[band], color=colours[band], alpha=alpha, lw=0, zorder=0)
            for edge in limits[band]:
                above.axvline(edge, color=colours[band], lw=0.7, zorder=0)
        widths = np.maximum(np.ptp(limits, axis=1), 0.004 * np.ptp(above.get_xlim()))
        below.bar(limits.mean(axis=1), effects, widths, color=colours, ec="white", lw=0.5)
        below.set_ylabel("Effect" if is_one_sample else "Mean |effect|")
        above.set(xlabel="", title=f"{channel}: effect on {explanation.unit}")
        label_spectral_axis(below, x_unit)
    return picture


def _limits(bands: Sequence[Band], x_unit: XUnit) -> Array:
    return np.sort([convert_axis([b.low, b.high], b.x_unit, x_unit) for b in bands], axis=1)


def _summary(explanation: Explanation) -> Picture:
    names = list(explanation.importance.index[:_MAX_DRIVERS])
    contributions = explanation.contributions[names]
    is_one_sample = explanation.is_one_sample
    caption = (
        "Contributions to this prediction." if is_one_sample else "SHAP summary: a dot a sample."
    )
    with drawing("shap-summary", caption, (6.4, max(3.2, 1.6 + 0.3 * len(names)))) as picture:
        axes = picture.figure.subplots()
        if is_one_sample:
            values = contributions.to_numpy()[0]
            axes.barh(range(len(names)), values, color=np.where(values < 0, _LOWERS, _RAISES))
        else:
            _draw_swarm(axes, contributions, explanation.table)
        axes.axvline(0, color=COLOURS[-1], lw=0.8)
        axes.set_yticks(range(len(names)), names, size=10)
        axes.set(xlabel=f"Effect on {explanation.unit}", ylim=(len(names) - 0.4, -0.6))
    return picture


def _draw_swarm(axes: Axes, contributions: pd.DataFrame, table: pd.DataFrame) -> None:
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(contributions))
    coloured = None
    for row, (name, values) in enumerate(contributions.items()):
        if name in table.columns:
            ranks = (rankdata(table[name]) - 0.5) / len(table)
            coloured = axes.scatter(
                values, row + jitter, 13, ranks, cmap="coolwarm", vmin=0, vmax=1
            )
        else:
            axes.scatter(values, row + jitter, 13, COLOURS[-1], alpha=0.5, lw=0)
    if coloured is not None:
        bar = axes.figure.colorbar(coloured, label="Value of the input", aspect=30)
        bar.set_ticks([0, 1], labels=["Low", "High"])
