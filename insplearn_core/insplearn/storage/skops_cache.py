"""Parts without a stable name, as skops bytes. Only allow-listed types are imported or built."""

import dataclasses
import io
import sys
import zipfile
from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from insplearn.registry.discovery import installed
from insplearn.storage.parts import UnusablePartError

MAX_BYTES = 8 * 2**30

# Plain parts of scikit-learn's estimators that skops does not vouch for by itself.
_ALLOWED_NAMES = frozenset({"numpy.dtype", "sklearn.tree._tree.Tree"})
_ALLOWED_MODULES = ("sklearn._loss.",)
_ARRAY_SHIMS = [f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask", "cupy")]


def dump(others: list[Any]) -> bytes:
    """Empty if a part holds something that skops cannot store; loading then refits."""
    try:
        return bytes(_skops().dumps(others))
    except (TypeError, ValueError, RecursionError):
        return b""


def packages_in(cache: bytes) -> set[str]:
    return {name.partition(".")[0] for name in _skops().get_untrusted_types(data=cache)}


def check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError("it unpacks to more than the limit of 8 GiB")


def restore(cache: bytes) -> Any:
    """Pass the result to `check_trees` before it predicts."""
    if not cache:
        raise UnusablePartError("a part of it could not be stored")
    try:
        check_size(zipfile.ZipFile(io.BytesIO(cache)))
        types = _skops().get_untrusted_types(data=cache)
        if refused := [name for name in types if not _is_allowed(name)]:
            raise TypeError(f"it names {', '.join(refused)}, which is not on the allow-list")
        return _skops().loads(cache, trusted=types)
    except Exception as error:
        raise UnusablePartError(str(error)) from error


def check_trees(fitted: object) -> None:
    from sklearn.ensemble import BaseEnsemble
    from sklearn.tree import BaseDecisionTree

    for node in _nodes_in(fitted, set()):
        if hasattr(node, "tree_"):
            if not isinstance(node, BaseDecisionTree):
                raise UnusablePartError("a decision tree in it is damaged")
            _check_tree(node, node.n_features_in_)
        if isinstance(node, BaseEnsemble):  # It hands its own rows to its trees, unchecked.
            for member in _nodes_in(getattr(node, "estimators_", ()), set()):
                if isinstance(member, BaseDecisionTree):
                    _check_tree(member, node.n_features_in_)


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
    from sklearn.gaussian_process.kernels import Kernel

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


def _nodes_in(node: object, seen: set[int]) -> Iterator[object]:
    if id(node) in seen:
        return
    seen.add(id(node))
    yield node
    children: Any = ()
    if isinstance(node, dict):
        children = node.values()
    elif isinstance(node, list | tuple):
        children = node
    elif isinstance(node, np.ndarray):
        children = node.flat if node.dtype == object else ()
    elif isinstance(node, BaseEstimator) or dataclasses.is_dataclass(node):
        children = vars(node).values()
    for child in children:
        yield from _nodes_in(child, seen)


def _check_tree(estimator: Any, n_features: int) -> None:
    """scikit-learn follows a tree's indices without checking them, so a bad one would crash it."""
    tree = estimator.tree_
    if not 0 < tree.node_count <= tree.capacity:
        raise UnusablePartError("a decision tree in it is damaged")
    forks = np.flatnonzero(tree.children_left != -1)
    children = np.array([tree.children_left[forks], tree.children_right[forks]])
    features = tree.feature[forks]
    points_outside = (children <= forks) | (children >= tree.node_count)
    if points_outside.any() or ((features < 0) | (features >= n_features)).any():
        raise UnusablePartError("a decision tree in it is damaged")
