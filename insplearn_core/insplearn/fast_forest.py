"""Out-of-fold predictions of a random forest, without ever storing a tree.

It grows the trees that scikit-learn's `RandomForestRegressor` would grow from the same bootstrap
weights: squared error, every feature at every node, thresholds midway between neighbours. The
features are sorted once for all trees, and a branch that holds no held-out row is never grown.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from insplearn.folds import Codes
from insplearn.spectrum import Array

# Unsigned indices spare Numba its check for negative ones, which costs a third of the time.
_ONE = np.uint32(1)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def out_of_fold_forest(
    features: Array, y: Array, folds: Codes, weights: NDArray[np.uint8], min_split: int
) -> Array:
    """`weights[fold, tree, row]` counts a row's draws, and is zero for the fold's own rows."""
    n_rows, n_features = features.shape
    values = np.ascontiguousarray(features.T)
    by_value = np.empty((n_features, n_rows), np.uint32)
    for feature in range(n_features):
        by_value[feature] = np.argsort(values[feature], kind="mergesort")
    order = np.empty((n_features, n_rows + 1), np.uint32)
    weight, weighted_y = np.empty(n_rows), np.empty(n_rows)
    goes_left = np.empty(n_rows, np.uint32)
    spare = np.empty(n_rows + 1, np.uint32)
    stack = np.empty((n_rows + 1, 4), np.int64)
    predictions = np.zeros(n_rows)
    for fold in range(weights.shape[0]):
        held_out = np.flatnonzero(folds == fold)
        for tree in range(weights.shape[1]):
            draws = weights[fold, tree]
            for row in range(n_rows):
                weight[row] = draws[row]
                weighted_y[row] = draws[row] * y[row]
            drawn = np.uint32(0)
            for feature in range(n_features):
                drawn = _keep_drawn(by_value[feature], draws, order[feature])
            stack[0] = (0, np.int64(drawn), 0, len(held_out))
            depth = 1
            while depth:
                depth -= 1
                start, stop, first, last = stack[depth]
                rows = order[0, start:stop]
                total_weight, total, is_pure = 0.0, 0.0, True
                for row in rows:
                    total_weight += weight[row]
                    total += weighted_y[row]
                    is_pure &= y[row] == y[rows[0]]
                best_gain, best_feature, cut = -1.0, -1, 0
                if stop - start >= min_split and not is_pure:
                    for turn in range(n_features):
                        # Each tree starts elsewhere, so that ties favour no feature.
                        feature = (turn + tree) % n_features
                        gain, position = _best_cut(
                            order[feature, start:stop],
                            values[feature],
                            weight,
                            weighted_y,
                            total_weight,
                            total,
                        )
                        if gain > best_gain:
                            best_gain, best_feature, cut = gain, feature, start + position
                if best_feature < 0:
                    for row in held_out[first:last]:
                        predictions[row] += total / total_weight
                    continue
                column, ranked = values[best_feature], order[best_feature]
                threshold = (column[ranked[cut - 1]] + column[ranked[cut]]) / 2
                middle = first
                for place in range(first, last):
                    if column[held_out[place]] <= threshold:
                        held_out[middle], held_out[place] = held_out[place], held_out[middle]
                        middle += 1
                for place in range(start, stop):
                    goes_left[ranked[place]] = place < cut
                splits_again = (middle > first and cut - start >= min_split) or (
                    last > middle and stop - cut >= min_split
                )
                # A leaf needs only the first feature's order, for its mean.
                for feature in range(n_features if splits_again else 1):
                    if feature != best_feature:
                        _partition(order[feature, start:stop], goes_left, spare)
                if middle > first:
                    stack[depth] = (start, cut, first, middle)
                    depth += 1
                if last > middle:
                    stack[depth] = (cut, stop, middle, last)
                    depth += 1
    return predictions / weights.shape[1]


@njit(inline="always")
def _keep_drawn(
    rows: NDArray[np.uint32], draws: NDArray[np.uint8], kept: NDArray[np.uint32]
) -> np.uint32:
    count = np.uint32(0)
    for row in rows:
        kept[count] = row
        count = np.uint32(count + np.uint32(draws[row] > 0))
    return count


@njit(inline="always")
def _best_cut(
    rows: NDArray[np.uint32],
    column: Array,
    weight: Array,
    weighted_y: Array,
    total_weight: float,
    total: float,
) -> tuple[float, int]:
    """The fall in squared error, times the node's weight, and how many rows go left."""
    best_gain, best_position = -1.0, 0
    left_weight, left_total = 0.0, 0.0
    row = rows[0]
    for position in range(1, len(rows)):
        left_weight += weight[row]
        left_total += weighted_y[row]
        following = rows[np.uint32(position)]
        imbalance = left_total * total_weight - total * left_weight
        gain = imbalance * imbalance / (left_weight * (total_weight - left_weight))
        gain = gain if column[following] > column[row] else -1.0
        best_position = position if gain > best_gain else best_position
        best_gain = max(gain, best_gain)
        row = following
    return best_gain, best_position


@njit(inline="always")
def _partition(
    rows: NDArray[np.uint32], goes_left: NDArray[np.uint32], spare: NDArray[np.uint32]
) -> None:
    """Move the left rows to the front, keeping both sides sorted, without a branch."""
    n_left, n_right = np.uint32(0), np.uint32(0)
    for row in rows:
        rows[n_left] = row
        spare[n_right] = row
        n_left = np.uint32(n_left + goes_left[row])
        n_right = np.uint32(n_right + _ONE - goes_left[row])
    for place in range(n_right):
        rows[np.uint32(n_left + place)] = spare[place]
