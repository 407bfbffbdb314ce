"""Extremely randomised trees, each grown on a random share of the groups."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from insplearn.data import Array, Codes
from insplearn.runtime import map_in_threads
from insplearn_plugins.ensemble.trees import MAX_DEPTH, Trees

_N_TREES = 60
_N_PARTS = 5
_MAX_ROWS = 1000
_MAX_TRIED_FEATURES = 80


def grow_trees(
    table: Array, y: Array, groups: Codes, rng: np.random.Generator
) -> tuple[Trees, Array]:
    """The trees, and each row's mean prediction by those that never saw its group."""
    n_groups = groups.max() + 1
    n_parts = min(_N_PARTS, n_groups)
    deals = [rng.permutation(n_groups)[groups] % n_parts for _ in range(_N_TREES // n_parts)]
    is_unseen = np.array([deal == part for deal in deals for part in range(n_parts)])
    bags = [rng.permutation(np.flatnonzero(~unseen))[:_MAX_ROWS] for unseen in is_unseen]
    single = table.astype(np.float32)
    n_tried = int(np.clip(0.3 * table.shape[1], 1, _MAX_TRIED_FEATURES))
    # scikit-learn stops splitting below a fixed impurity, so the target must be of order one.
    scale = y.std() or 1

    def grow_one(job: tuple[Codes, int]) -> ExtraTreeRegressor:
        rows, seed = job
        tree = ExtraTreeRegressor(
            max_features=n_tried, min_samples_leaf=2, max_depth=MAX_DEPTH, random_state=seed
        )
        with config_context(skip_parameter_validation=True):
            return tree.fit(single[rows], (y[rows] - y.mean()) / scale, check_input=False).tree_

    grown = map_in_threads(grow_one, zip(bags, rng.integers(2**31, size=len(bags)), strict=True))
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    children = []
    for root, tree in zip(roots, grown, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
    trees = Trees(
        roots,
        np.vstack(children),
        np.maximum(np.concatenate([tree.feature for tree in grown]), 0),
        np.concatenate([tree.threshold for tree in grown]),
        y.mean() + scale * np.concatenate([tree.value.ravel() for tree in grown]),
    )
    return trees, np.average(trees.votes(table), axis=1, weights=is_unseen.T)
