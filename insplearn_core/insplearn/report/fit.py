"""The report of `fit`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from insplearn.data.folds import evenly_spaced_rows
from insplearn.model.driver_figures import spearman_map
from insplearn.model.explanation import MAX_EXPLAINED_ROWS, can_explain, explain
from insplearn.model.fitted import Model, TargetModel
from insplearn.registry.abilities import abilities_of
from insplearn.registry.charts import Chart
from insplearn.report import accuracy, drivers
from insplearn.report.page import Section, assumptions_section, render_page
from insplearn.validation.evaluation import Evaluation

_MAX_LISTED = 30


def fit_report(model: Model, targets: dict[str, Evaluation], headline: str) -> str:
    sections = []
    for target, found in targets.items():
        for section in sections_of(model, found):
            section.title += f": {target}" if len(targets) > 1 else ""
            sections.append(section)
    sections += assumptions_section(
        [each for found in targets.values() for each in found.assumptions]
    )
    return render_page(
        f"Predicting {', '.join(targets)}",
        headline,
        sections,
        warning=not all(found.has_skill for found in targets.values()),
    )


def sections_of(model: Model, found: Evaluation) -> Iterator[Section]:
    """One target's sections, each drawn when it is asked for."""
    part = model.targets[found.task.target]
    yield _accuracy(found)
    if can_explain(part.estimator):
        yield _drivers(found, part)
    yield _trust(found)
    yield _method(model, part)


def _accuracy(found: Evaluation) -> Section:
    n_groups, n_rows = found.task.groups.max() + 1, len(found.predicted)
    grouped = f", in {n_groups} groups that stay whole" if n_groups < n_rows else ""
    text = (
        f"Scores pool the held-out predictions of {len(np.unique(found.task.folds))} folds of "
        f"{n_rows} samples{grouped}. The whole recipe was fitted again for each fold. The ± is a "
        f"bootstrap standard deviation."
    )
    pictures = [accuracy.parity(found), accuracy.best_samples(found)]
    return Section("Accuracy", [text], [found.score_table], pictures)


def _drivers(found: Evaluation, part: TargetModel) -> Section:
    rows = evenly_spaced_rows(len(found.predicted), MAX_EXPLAINED_ROWS)
    explanation = explain(part.estimator, part.training.iloc[rows], part.target)
    section = drivers.drivers_section(explanation, part.y[rows])
    if not found.has_skill:
        section.paragraphs.insert(0, "This model has no skill, so what follows describes noise.")
    expert = found.reference_features
    names = [n for n in explanation.importance.index if n in explanation.bands and n not in expert]
    if names and not expert.empty:
        # A band of a whole-spectrum model has no single value, so its contribution stands in.
        source = explanation.table if names[0] in explanation.table else explanation.contributions
        section.pictures.append(spearman_map(source[names], expert.iloc[rows]))
    return section


def _trust(found: Evaluation) -> Section:
    section = Section("How far to trust it", found.findings)
    if not found.doubtful_labels.empty:
        section.tables.append(
            found.doubtful_labels.head(_MAX_LISTED).rename(columns=str.capitalize)
        )
    section.pictures.append(accuracy.threshold_errors(found.thresholds, found.task.target))
    if curve := found.learning_curve:
        line = {"RMSE": (np.array(curve.samples), np.array(curve.rmse))}
        caption = "Learning curve: the same held-out folds, predicted from fewer samples."
        described = Chart("learning-curve", caption, line, "Held-out RMSE", "Training samples")
        section.pictures.append(accuracy.chart(described))
    return section


def _method(model: Model, part: TargetModel) -> Section:
    recipe, inputs = model.recipe, part.inputs
    channels = [f"{k} ({v.modality}, {v.x_unit})" for k, v in inputs.conventions_.items()]
    facts = {
        "Data": part.training.provenance.get("location", "given in Python"),
        "Channels": ", ".join(channels) or "none",
        "Conditions": ", ".join(inputs.categories_) or "none",
        "Recipe": ": ".join(filter(None, [recipe.name, recipe.summary])),
        "Seed": str(model.seed),
    }
    charts = [c for p in part.estimator.parts_ if abilities_of(p).charts for c in p.charts()]
    table = pd.DataFrame(facts.items(), columns=["Setting", "Value"])
    return Section("How it was made", [], [table], [accuracy.chart(chart) for chart in charts])
