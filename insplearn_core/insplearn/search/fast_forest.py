"""Out-of-fold predictions of a random forest, without ever storing a tree.

It grows the trees that scikit-learn's `RandomForestRegressor` would grow from the same bootstrap
weights: squared error, every feature at every node, thresholds midway between neighbours. The
features are sorted once for all trees, and a branch that holds no held-out row is never grown.

Nodes are small, so the cost lies in mispredicted branches. The inner loops therefore have none,
and run over features, whose number is fixed. Unsigned indices spare Numba its check for negatives.
"""

import numpy as np
from numba import int64, uintp
from numpy.typing import NDArray

from insplearn.data.folds import Codes
from insplearn.data.spectrum import Array
from insplearn.runtime.compiling import compiled

Rows = NDArray[np.uint32]

_compiled = compiled(nogil=True, error_model="numpy")


def out_of_fold_forest(
    features: Array, y: Array, folds: Codes, draws: NDArray[np.uint8], min_split: int
) -> Array:
    """`draws[fold, tree, row]` counts a row's draws, and is zero for the fold's own rows."""
    values = np.array(features, dtype=float, order="C")
    by_value = np.argsort(values, axis=0, kind="stable").astype(np.uint32, order="C")
    predictions = np.zeros(len(y))
    for fold, fold_draws in enumerate(draws):
        _add_votes(
            values, by_value, y, np.flatnonzero(folds == fold), fold_draws, min_split, predictions
        )
    return predictions / draws.shape[1]


@_compiled
def _add_votes(
    values: Array,
    by_value: Rows,
    y: Array,
    held_out: Codes,
    draws: NDArray[np.uint8],
    min_split: int,
    predictions: Array,
) -> None:
    n_rows, n_features = values.shape
    # Each column of `order` lists the drawn rows by one feature; a node is a stretch of it.
    order = np.empty((n_rows + 1, n_features), np.uint32)
    spare = np.empty((n_rows + 1, n_features), np.uint32)
    ends, goes_left = np.empty(n_features, np.uint32), np.empty(n_rows, np.uint32)
    weight, pull = np.empty(n_rows), np.empty(n_rows)
    scan = np.empty((4, n_features))  # Left weight, left pull, best gain and its place.
    stack = np.empty((n_rows + 1, 4), np.int64)
    for tree in range(len(draws)):
        for row in range(n_rows):
            weight[row] = draws[tree, row]
            goes_left[row] = draws[tree, row] > 0
        _partition(by_value, order, spare, 0, n_rows, n_features, goes_left, ends)
        stack[0] = 0, int64(ends[0]), 0, len(held_out)
        depth = 1
        while depth:
            depth -= 1
            start, stop, first, last = stack[depth]
            total_weight, total, is_pure = 0.0, 0.0, True
            for place in range(start, stop):
                row = order[uintp(place), 0]
                total_weight += weight[row]
                total += weight[row] * y[row]
                is_pure &= y[row] == y[order[uintp(start), 0]]
            mean, best, cut = total / total_weight, -1, 0
            if stop - start >= min_split and not is_pure:
                for place in range(start, stop):
                    row = order[uintp(place), 0]
                    pull[row] = weight[row] * (y[row] - mean)
                best, cut = _best_cut(
                    order, values, start, stop, weight, pull, total_weight, scan, tree
                )
            if best < 0:
                for place in range(first, last):
                    predictions[held_out[place]] += mean
                continue
            threshold = (values[order[cut - 1, best], best] + values[order[cut, best], best]) / 2
            middle = first
            for place in range(first, last):
                row = held_out[place]
                held_out[place] = held_out[middle]
                held_out[middle] = row
                middle += values[row, best] <= threshold
            for place in range(start, stop):
                goes_left[order[uintp(place), best]] = place < cut
            splits_again = (middle > first and cut - start >= min_split) or (
                last > middle and stop - cut >= min_split
            )
            # A leaf needs only the first feature's order, for its mean.
            width = n_features if splits_again else 1
            _partition(order, order, spare, start, stop, width, goes_left, ends)
            for place in range(cut, stop):
                for feature in range(width):
                    order[uintp(place), uintp(feature)] = spare[uintp(place - cut), uintp(feature)]
            stack[depth] = start, cut, first, middle
            depth += middle > first
            stack[depth] = cut, stop, middle, last
            depth += last > middle


@_compiled
def _best_cut(
    order: Rows,
    values: Array,
    start: int,
    stop: int,
    weight: Array,
    pull: Array,
    total_weight: float,
    scan: Array,
    tree: int,
) -> tuple[int, int]:
    """The feature that lowers the squared error most, or -1, and where its right side starts."""
    n_features = values.shape[1]
    for f in range(n_features):
        scan[0, f], scan[1, f], scan[2, f], scan[3, f] = 0, 0, -1, 0
    for place in range(start + 1, stop):
        for feature in range(n_features):
            f = uintp(feature)
            row, following = order[uintp(place - 1), f], order[uintp(place), f]
            scan[0, f] = left_weight = scan[0, f] + weight[row]
            scan[1, f] = left_pull = scan[1, f] + pull[row]
            gain = left_pull * left_pull / (left_weight * (total_weight - left_weight))
            gain = gain if values[following, f] > values[row, f] else -1.0
            scan[3, f] = max(scan[3, f], (gain > scan[2, f]) * place)
            scan[2, f] = max(scan[2, f], gain)
    best, best_gain = -1, -1.0
    for turn in range(n_features):
        # Each tree starts elsewhere, so that ties favour no feature.
        feature = (turn + tree) % n_features
        if scan[2, feature] > best_gain:
            best, best_gain = feature, scan[2, feature]
    return best, int(scan[3, best])


@_compiled
def _partition(
    source: Rows,
    left: Rows,
    right: Rows,
    start: int,
    stop: int,
    width: int,
    goes_left: Rows,
    ends: Rows,
) -> None:
    """Deal the rows to `left` from `start` on, and to `right` from 0 on, keeping both sorted."""
    for feature in range(width):
        end = start
        for place in range(start, stop):
            row = source[uintp(place), uintp(feature)]
            left[uintp(end), uintp(feature)] = row
            right[uintp(place - end), uintp(feature)] = row
            end += goes_left[row]
        ends[feature] = end
