"""Fitted estimators as skops bytes. Only allow-listed types are ever imported or built."""

import dataclasses
import sys
from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.gaussian_process.kernels import Kernel
from sklearn.tree import BaseDecisionTree

from insplearn.registry.discovery import installed
from insplearn.storage.migration import migrated

# Plain parts of scikit-learn's estimators that skops does not vouch for by itself.
_ALLOWED_NAMES = frozenset({"numpy.dtype", "sklearn.tree._tree.Tree"})
_ALLOWED_MODULES = ("sklearn._loss.",)
_ARRAY_SHIMS = [f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask", "cupy")]


class UnusableCacheError(Exception):
    """The cache cannot be trusted or read, so the model must be fitted again."""


def dump(fitted: object) -> bytes:
    """Empty if a part holds something that skops cannot store; loading then refits."""
    try:
        return bytes(_skops().dumps(fitted))
    except (TypeError, ValueError, RecursionError):
        return b""


def restore(cache: bytes) -> Any:
    if not cache:
        raise UnusableCacheError("the file holds no fitted estimator")
    cache = migrated(cache)
    types = _skops().get_untrusted_types(data=cache)
    refused = [name for name in types if not _is_allowed(name)]
    if refused:
        raise UnusableCacheError(f"it names {', '.join(refused)}, which is not on the allow-list")
    fitted = _skops().loads(cache, trusted=types)
    for tree in _trees_in(fitted, set()):
        _check_tree(tree)
    return fitted


@cache
def _skops() -> Any:
    """skops imports all of scikit-learn, whose unused shims would spend seconds on PyTorch."""
    hidden: dict[str, Any] = {name: None for name in _ARRAY_SHIMS if name not in sys.modules}
    sys.modules.update(hidden)
    try:
        import skops.io
    finally:
        for name in hidden:
            del sys.modules[name]
    return skops.io


def _is_allowed(name: str) -> bool:
    """A registered function, or an estimator or dataclass of scikit-learn, us or a plugin."""
    targets = {
        entry.component.target.replace(":", "."): entry.kind for entry in installed().entries
    }
    if name in _ALLOWED_NAMES or targets.get(name) == "featurizer":
        return True
    packages = {"sklearn", "insplearn", *(target.partition(".")[0] for target in targets)}
    module, _, attribute = name.rpartition(".")
    parts = module.split(".")
    if parts[0] not in packages or "tests" in parts or "__main__" in parts[1:]:
        return False
    found = resolve_name(f"{module}:{attribute}")
    if not isinstance(found, type) or found.__module__.partition(".")[0] not in packages:
        return False
    is_plain = dataclasses.is_dataclass(found) or name.startswith(_ALLOWED_MODULES)
    return is_plain or issubclass(found, BaseEstimator | Kernel)


def _trees_in(node: object, seen: set[int]) -> Iterator[BaseDecisionTree]:
    if id(node) in seen:
        return
    seen.add(id(node))
    children: Any = ()
    if isinstance(node, BaseDecisionTree) and hasattr(node, "tree_"):
        yield node
    elif isinstance(node, dict):
        children = node.values()
    elif isinstance(node, list | tuple):
        children = node
    elif isinstance(node, np.ndarray):
        children = node.flat if node.dtype == object else ()
    elif isinstance(node, BaseEstimator) or dataclasses.is_dataclass(node):
        children = vars(node).values()
    for child in children:
        yield from _trees_in(child, seen)


def _check_tree(estimator: BaseDecisionTree) -> None:
    """scikit-learn follows a tree's indices without checking them, so a bad one would crash it."""
    tree = estimator.tree_
    if not 0 < tree.node_count <= tree.capacity:
        raise UnusableCacheError("a decision tree in it is damaged")
    forks = np.flatnonzero(tree.children_left != -1)
    children = np.array([tree.children_left[forks], tree.children_right[forks]])
    features = tree.feature[forks]
    points_outside = (children <= forks) | (children >= tree.node_count)
    if points_outside.any() or ((features < 0) | (features >= estimator.n_features_in_)).any():
        raise UnusableCacheError("a decision tree in it is damaged")
