"""Fitted parts as JSON and one block of arrays. docs/model-file.md describes the nodes."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from insplearn.data.assumptions import Assumption
from insplearn.registry.discovery import Entry
from insplearn.storage import skops_cache
from insplearn.storage.parts import catalogue, name_of, target_of
from insplearn.storage.tables import PATH

_PLAIN = (type(None), bool, int, str)
_DTYPE = re.compile(r"[<|][biufU][1-9]\d*")
_ALIGNMENT = 64


class Writer:
    """Turns objects into nodes. What has no stable name gathers in `others`, for skops."""

    def __init__(self) -> None:
        self.arrays = bytearray()
        self.others: list[Any] = []
        self.needed: list[Entry] = []
        self._catalogue = catalogue()
        self._spans: dict[int, tuple[Any, dict[str, Any]]] = {}

    def node(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN or kind is np.str_:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind is list:
            # What was assumed of a sample belongs to that prediction, and not to the model.
            return [self.node(v) for v in value if not (isinstance(v, Assumption) and v.samples)]
        if kind is tuple:
            return {"tuple": self.node(list(value))}
        if kind is dict:
            return {"dict": [[self.node(key), self.node(each)] for key, each in value.items()]}
        if kind is np.ndarray or isinstance(value, np.generic):
            if _DTYPE.fullmatch(value.dtype.str):
                return {"array" if kind is np.ndarray else "scalar": self._span(value)}
            if value.dtype == object and value.ndim == 1:
                return {"objects": self.node(list(value))}
        if kind is Assumption:
            sentences = re.split(r"(?<=\.) ", value.message)
            value = replace(value, message=" ".join(s for s in sentences if not PATH.search(s)))
        return self._named(value) or self._other(value)

    def _named(self, value: Any) -> dict[str, Any] | None:
        if layout := self._catalogue.layout_of(value):
            state = {field: getattr(value, field) for field in layout.fields}
            return self._part(layout.name, layout.version, state)
        is_estimator = isinstance(value, BaseEstimator)
        code = type(value) if is_estimator else value
        entry = self._catalogue.entry_at(target_of(code)) if hasattr(code, "__name__") else None
        if not entry or not (is_estimator or entry.kind == "featurizer"):
            return None
        self.needed.append(entry)
        if is_estimator:
            return self._part(name_of(entry), 1, value.__getstate__())
        return {"function": entry.component.name}

    def _part(self, name: str, version: int, state: dict[str, Any]) -> dict[str, Any]:
        nodes = {field: self.node(value) for field, value in state.items()}
        return {"part": name, "version": version, "state": nodes}

    def _other(self, value: Any) -> dict[str, int]:
        self.others.append(value)
        return {"skops": len(self.others) - 1}

    def _span(self, array: Any) -> dict[str, Any]:
        if id(array) not in self._spans:
            self.arrays += bytes(-len(self.arrays) % _ALIGNMENT)
            # The order in memory is kept, since it decides how a product is rounded.
            order = "F" if array.flags.fnc else "C"
            span = {"dtype": array.dtype.str, "shape": array.shape, "order": order}
            self._spans[id(array)] = array, span | {"offset": len(self.arrays)}
            self.arrays += array.tobytes(order)
        return self._spans[id(array)][1]


def decode(root: Any, arrays: bytearray, cache: bytes | None) -> Any:
    """The objects again. Arrays are views, so naming one many times takes no more memory."""
    parts, others = catalogue(), [] if cache is None else skops_cache.restore(cache)

    def array_at(dtype: str, shape: list[int], order: Any, offset: int) -> Any:
        if not _DTYPE.fullmatch(dtype):
            raise ValueError(f"an array has the type {dtype!r}")
        return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape, order=order)

    def value_of(node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return [value_of(each) for each in node]
            case {"part": str(name), "version": int(version), "state": dict(state)}:
                return parts.assemble(name, version, {k: value_of(v) for k, v in state.items()})
            case {"array": dict(span)}:
                return array_at(**span)
            case {"scalar": dict(span)}:
                return array_at(**span)[()]
            case {"tuple": list(items)}:
                return tuple(value_of(items))
            case {"dict": list(pairs)}:
                return dict(value_of(pairs))
            case {"objects": list(items)}:
                return np.fromiter(value_of(items), object)
            case {"float": str(text)}:
                return float(text)
            case {"function": str(name)}:
                return parts.function(name)
            case {"skops": int(number)}:
                return others[number]
        raise ValueError(f"it holds the unknown node {str(node)[:40]}")

    fitted = value_of(root)
    if others:
        skops_cache.check_trees(fitted)
    return fitted
