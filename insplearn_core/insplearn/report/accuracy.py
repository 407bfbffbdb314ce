"""Figures of how well a model predicts."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from insplearn.data.axis_labels import label_spectral_axis
from insplearn.registry.charts import Chart
from insplearn.runtime.figures import COLOURS, Picture, drawing
from insplearn.validation.evaluation import Evaluation
from insplearn.validation.thresholds import GUESSES, ThresholdCurve

_MAX_ERROR_BARS = 300
_MAX_BEST_SHOWN = 15
_MAX_LEGEND = 8


def parity(found: Evaluation) -> Picture:
    measured, predicted, target = found.task.y, found.predicted, found.task.target
    caption = "Each sample, predicted by a model that never saw it."
    has_bars = len(measured) <= _MAX_ERROR_BARS
    caption += f" Bars are {found.coverage_asked:.0%} intervals." if has_bars else ""
    with drawing("parity", caption, (5.6, 5.2)) as picture:
        axes = picture.figure.subplots()
        if found.is_log:
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")
        axes.scatter(measured, predicted, s=26, alpha=0.8, lw=0, rasterized=not has_bars, zorder=3)
        low, high = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
        if has_bars:
            axes.vlines(measured, *found.bounds, color=COLOURS[0], alpha=0.16, lw=1)
        axes.plot([low, high], [low, high], color=COLOURS[-1], lw=1, ls="--")
        axes.set(xlim=(low, high), ylim=(low, high), box_aspect=1)
        axes.set(xlabel=f"Measured {target}", ylabel=f"Predicted {target}")
        scores = f"R² = {found.scores.r2:.2f}\nRMSE = {found.scores.rmse:.3g}\nn = {len(measured)}"
        axes.text(0.04, 0.97, scores, transform=axes.transAxes, va="top")
    return picture


def best_samples(found: Evaluation) -> Picture:
    best = found.best_samples
    errors = best["predicted"] - best["measured"]
    caption = (
        f"On the {len(best)} highest samples the MAE is {errors.abs().mean():.3g}, and the mean "
        f"error {errors.mean():+.3g}. Over all samples the MAE is {found.scores.mae:.3g}."
    )
    shown = best.head(_MAX_BEST_SHOWN)
    with drawing("best-samples", caption, (5.6, 5.2)) as picture:
        axes, ranks = picture.figure.subplots(), np.arange(len(shown)) + 1
        axes.vlines(ranks, shown["lower"], shown["upper"], color=COLOURS[0], alpha=0.25, lw=7)
        axes.plot(ranks, shown["measured"], "D", color=COLOURS[1], label="Measured")
        axes.plot(ranks, shown["predicted"], "o", color=COLOURS[0], label="Predicted")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Rank by measured value", ylabel=found.task.target)
        axes.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return picture


def threshold_errors(curve: ThresholdCurve, target: str) -> Picture:
    """The share of samples on the wrong side of each threshold, beside the guesses'."""
    means = curve.mean_errors
    caption = (
        f"Held-out samples put on the wrong side of a threshold: {means['model']:.1%} on average, "
        f"against {means['random_label']:.1%} for a random label."
    )
    with drawing("thresholds", caption) as picture:
        axes = picture.figure.subplots()
        for name, errors in curve.errors.items():
            label = GUESSES.get(name, "this model").capitalize()
            axes.plot(curve.thresholds, 100 * errors, "--" if name in GUESSES else "-", label=label)
        axes.set(xlabel=f"Threshold on {target}", ylabel="Wrong side (%)")
        axes.legend()
    return picture


def chart(described: Chart) -> Picture:
    with drawing(described.name, described.caption) as picture:
        axes = picture.figure.subplots()
        for label, (x, y) in described.lines.items():
            axes.plot(x, y, marker="o" if len(x) <= 10 else "", label=label, lw=2)
        if described.marked_x is not None:
            axes.axvline(described.marked_x, color=COLOURS[-1], ls="--", lw=1)
        axes.set(xlabel=described.x_label, ylabel=described.y_label)
        if described.x_unit:
            label_spectral_axis(axes, described.x_unit)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if 1 < len(described.lines) <= _MAX_LEGEND:
            axes.legend()
    return picture
