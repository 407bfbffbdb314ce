"""The training, validation and test split of Mishra et al., and the tests that it is balanced."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import numbers_of
from insplearn.data.spectrum import Array
from insplearn.loading import Data, dataset_of
from insplearn.recipes.input_columns import Inputs
from insplearn.runtime.errors import InputError
from insplearn.tasks.task import assign_roles, make_task

__all__ = ["ClusterSplit", "cluster_split", "elbow", "ks_tests"]

SETS = ("train", "validation", "test")
_MAX_CLUSTERS = 15


@dataclass(frozen=True)
class ClusterSplit:
    """`values` are the conditions and target, and `wcss[k - 1]` is the scatter in k clusters."""

    values: pd.DataFrame
    assignment: pd.DataFrame
    wcss: Array
    n_clusters: int
    assumptions: list[Assumption]

    @property
    def ks(self) -> pd.DataFrame:
        """The Kolmogorov-Smirnov tests of the split's balance."""
        return ks_tests(self.values, self.assignment["set"].to_numpy())


def cluster_split(
    data: Data,
    target: str | None = None,
    *,
    conditions: Sequence[str] | None = None,
    group: str | None = None,
    n_clusters: int | None = None,
    held_out: float = 0.2,
    seed: int = 0,
) -> ClusterSplit:
    """Cluster the standardised conditions and target by k-means, and hold out a share of each.

    The held-out groups go to validation and test in turn. Without `n_clusters`, the elbow decides.
    """
    data = assign_roles(dataset_of(data, conditions=conditions), target, conditions, None, group)
    task = make_task(data, data.having("target")[0], seed=seed)
    values = numbers_of(Inputs().fit(task.data).transform(task.data))
    values[task.target] = task.y
    centres = StandardScaler().fit_transform(values.groupby(task.groups).mean())
    most = min(max(_MAX_CLUSTERS, n_clusters or 0), len(np.unique(centres, axis=0)))
    n_held = round(held_out * len(centres))
    if not (2 <= n_held < len(centres) and 1 <= (1 if n_clusters is None else n_clusters) <= most):
        raise InputError(
            f"{len(centres)} samples or groups cannot be split so. --held-out must leave two of "
            f"them out and one in, and --clusters must be from 1 to {most}."
        )
    fits = [KMeans(k, n_init=5, random_state=seed).fit(centres) for k in range(1, most + 1)]
    wcss = np.array([fit.inertia_ for fit in fits])
    n_clusters = n_clusters or elbow(wcss)
    clusters = fits[n_clusters - 1].labels_
    # Even steps through a list that is shuffled within each cluster take the same share of each.
    listed = np.lexsort((np.random.default_rng(seed).random(len(clusters)), clusters))
    held = listed[((np.arange(n_held) + 0.5) * len(listed) / n_held).astype(int)]
    sets = np.zeros(len(clusters), dtype=int)
    sets[held] = 1 + np.arange(n_held) % 2
    assignment = {
        "sample": task.data.index,
        "cluster": clusters[task.groups] + 1,
        "set": np.array(SETS)[sets[task.groups]],
    }
    return ClusterSplit(values, pd.DataFrame(assignment), wcss, n_clusters, task.assumptions)


def elbow(wcss: Array) -> int:
    """The number of clusters at which the curve lies farthest below the chord between its ends."""
    return int(np.argmax(np.linspace(wcss[0], wcss[-1], len(wcss)) - wcss)) + 1


def ks_tests(values: pd.DataFrame, sets: np.ndarray) -> pd.DataFrame:
    """Two-sample Kolmogorov-Smirnov tests of each column, training against each held-out set."""
    rows = [
        (name, held, *ks_2samp(column[sets == "train"], column[sets == held])[:2])
        for name, column in values.items()
        for held in SETS[1:]
    ]
    return pd.DataFrame(rows, columns=["column", "set", "statistic", "p_value"])
