"""The report of `split`."""

import numpy as np
from scipy.stats import gaussian_kde

from insplearn.cluster_split import SETS, ClusterSplit
from insplearn.registry.charts import Chart
from insplearn.report.accuracy import chart
from insplearn.report.page import Section, assumptions_section, render_page
from insplearn.runtime.figures import Picture, drawing

_SIGNIFICANCE = 0.05
_MAX_DENSITIES = 20


def split_verdict(split: ClusterSplit) -> str:
    counts = ", ".join(f"{np.sum(split.assignment['set'] == name)} {name}" for name in SETS)
    unlike = split.ks.loc[split.ks["p_value"] < _SIGNIFICANCE, "column"].unique()
    balance = f"find that {', '.join(unlike)} differ" if len(unlike) else "find no difference"
    return f"{counts}, from {split.n_clusters} clusters. KS tests at 5% {balance} between the sets."


def split_report(split: ClusterSplit) -> str:
    elbow = Chart(
        "elbow",
        "Scatter left within the clusters. The dashed line marks the number used.",
        {"WCSS": (np.arange(len(split.wcss)) + 1.0, split.wcss)},
        "Within-cluster sum of squares",
        "Number of clusters",
        marked_x=split.n_clusters,
    )
    densities = [_densities(split, name) for name in split.values.columns[-_MAX_DENSITIES:]]
    sections = [
        Section("Clusters", pictures=[chart(elbow)]),
        Section("Balance", tables=[split.ks], pictures=densities),
        *assumptions_section(split.assumptions),
    ]
    return render_page("Training, validation and test sets", split_verdict(split), sections)


def _densities(split: ClusterSplit, column: str) -> Picture:
    values = split.values[column].to_numpy()
    x = np.linspace(values.min(), values.max(), 200)
    with drawing(f"density-{column}", f"Kernel density estimates of {column}.") as picture:
        axes = picture.figure.subplots()
        for name in SETS:
            part = values[split.assignment["set"].to_numpy() == name]
            density = gaussian_kde(part)(x) if np.ptp(part) > 0 else np.full_like(x, np.nan)
            axes.plot(x, density, label=name, lw=2)
        axes.set(xlabel=column, ylabel="Density", ylim=(0, None))
        axes.legend()
    return picture
