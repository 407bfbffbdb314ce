"""The pages of `stress` and `study`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator

from insplearn import Dataset
from insplearn.data import messages
from insplearn.report import (
    COLOURS,
    Picture,
    Section,
    assumptions_section,
    drawing,
    drivers_section,
    render_page,
    threshold_errors,
)
from insplearn_plugins.study.protocols import Entry
from insplearn_plugins.study.stressing import Stress
from insplearn_plugins.study.studying import Study

_PAPER = (
    "Roch et al. report, on 170 random dimers of their own data, an R² of 0.313 for the splitting "
    "(0.163 with Bayesian linear regression) and 0.264 for the projection, and a mean threshold "
    "error of 12.6% against 20.2% for a random label. Their dimers and couplings differ from these."
)
_LOWEST_R2_SHOWN = -0.1


def stress_report(found: Stress) -> str:
    sections = _checks({found.recipe: found.instruments}, found.learning_curve, found.labels)
    sections += assumptions_section(found.assumptions)
    headline = f"How the recipe {found.recipe} holds up on held-out samples."
    return render_page(f"Stress tests for {found.target}", headline, sections)


def study_report(found: Study) -> str:
    best = found.best
    method = (
        "Each protocol sets a test set aside, and cuts the rest into folds. The first R² pools "
        "them all, so that each dimer counts once; its ± is a bootstrap standard deviation. "
        "Thresholds are spread evenly over the labels' range."
    )
    pictures = [_parity(best), threshold_errors(best.thresholds, best.task.target)]
    by_recipe = dict(iter(found.instruments.groupby("recipe", sort=False)))
    sections = [
        Section("The data", messages(found.best.task.assumptions), [], [_histograms(found.data)]),
        Section("Accuracy", [method, _PAPER], [], pictures),
        *(
            Section(f"{target}, with {protocol} held out", [], [table.iloc[:, 2:]])
            for (target, protocol), table in score_table(found).groupby(
                ["Target", "Held out"], sort=False
            )
        ),
        *_checks(by_recipe, found.learning_curve, found.labels),
    ]
    if found.bands is not None:
        sections.append(drivers_section(found.bands))
        sections[-1].title = "The bands that carry the coupling, by GA-AUC"
    return render_page("From spectra to couplings", found.headline, sections)


def score_table(found: Study) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Target": row["target"],
            "Held out": row["protocol"],
            "Recipe": row["recipe"],
            "R²": f"{row['r2']:.3f} ± {row['r2_spread']:.3f}",
            "Folds": f"{row['r2_folds']:.3f}",
            "Test": f"{row['r2_test']:.3f}",
            "RMSE": f"{row['rmse']:.3g}",
            "Kendall τ": f"{row['kendall']:.2f}",
            "Coverage": f"{row['coverage']:.1%}",
            "Threshold error": f"{row['threshold_errors']['model']:.1%}",
            "Random label": f"{row['threshold_errors']['random_label']:.1%}",
        }
        for row in (entry.row for entry in found.entries)
    )


def _checks(
    instruments: Mapping[str, pd.DataFrame], curve: pd.DataFrame, labels: pd.DataFrame
) -> list[Section]:
    r2 = pd.DataFrame({name: table["r2"].to_numpy() for name, table in instruments.items()})
    cases = next(iter(instruments.values()))
    r2.insert(0, "R² of held-out spectra", list(map(_case, cases["broadening_ev"], cases["noise"])))
    text = "The models were trained once. Only the held-out spectra were altered."
    pictures = [_broadening(instruments)] if cases["broadening_ev"].notna().any() else []
    sections = [
        Section("Resolution and noise", [text], [r2.round(3)], pictures),
        Section("Learning curve", [], [curve.round(4)], [_learning_curve(curve)]),
    ]
    if not labels.empty:
        text = "On the samples that have both labels. In the mix, a random half has each."
        sections.append(Section("Either label, or a mix", [text], [labels.round(4)]))
    return sections


def _case(broadening_ev: float | None, noise: float) -> str:
    if pd.notna(broadening_ev):
        return f"Broadening of {1000 * float(broadening_ev or 0):g} meV"
    return f"Noise of {100 * noise:g}%" if noise else "As given"


def _broadening(instruments: Mapping[str, pd.DataFrame]) -> Picture:
    with drawing("broadening", "Held-out accuracy against line width.", (8.4, 4.4)) as picture:
        axes = picture.figure.subplots()
        for number, (name, table) in enumerate(instruments.items()):
            rows = table.dropna(subset="broadening_ev")
            style = "o-" if number < len(COLOURS) else "s--"
            axes.plot(1000 * rows["broadening_ev"], rows["r2"], style, label=name)
        highest = max(table["r2"].max() for table in instruments.values())
        axes.set(xscale="log", xlabel="Broadening (meV)", ylabel="R²")
        axes.set_ylim(_LOWEST_R2_SHOWN, max(highest, 0) + 0.05)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        picture.figure.legend(loc="outside right center")
    return picture


def _learning_curve(curve: pd.DataFrame) -> Picture:
    with drawing("learning-curve", "The same folds, predicted from fewer samples.") as picture:
        axes = picture.figure.subplots()
        axes.plot(curve["samples"], curve["r2"], "o-")
        axes.set(xlabel="Training samples", ylabel="Held-out R²", xlim=(0, None))
    return picture


def _histograms(data: Dataset) -> Picture:
    names = data.having("target")
    with drawing("couplings", "The distribution of each coupling.", (10.5, 3.2)) as picture:
        panels = picture.figure.subplots(1, len(names), squeeze=False, sharey=True)[0]
        for axes, name in zip(panels, names, strict=True):
            values = data[name][data[name] > 0].to_numpy(dtype=float)
            axes.hist(values, 10 ** np.histogram_bin_edges(np.log10(values), 40))
            axes.set(xscale="log", xlabel=name, title=f"{len(values):,} dimers")
            axes.xaxis.set_major_locator(LogLocator(numticks=4))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        panels[0].set_ylabel("Dimers")
    return picture


def _parity(entry: Entry) -> Picture:
    y, predicted, target = entry.task.y, entry.held[0].predicted, entry.task.target
    caption = f"{entry.recipe.name}, with whole boxes held out."
    with drawing("parity", caption, (5.6, 5.2)) as picture:
        axes = picture.figure.subplots()
        for label, rows in {"Folds": ~entry.is_test, "Test set": entry.is_test}.items():
            axes.scatter(
                y[rows], predicted[rows], 12, alpha=0.6, lw=0, label=label, rasterized=True
            )
        axes.axline((0, 0), slope=1, color=COLOURS[-1], lw=1, ls="--")
        axes.set(xlabel=f"Simulated {target}", ylabel=f"Predicted {target}", box_aspect=1)
        axes.set_ylim(axes.get_xlim())
        axes.legend()
    return picture
