"""Registers a plain function as a featurizer, without a package."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from insplearn.registry.components import Component
from insplearn.registry.discovery import Entry, installed
from insplearn.runtime.errors import InputError

__all__ = ["featurizer"]

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Defined(Component):
    function: Any = None

    def load(self) -> Any:
        return self.function


def featurizer(function: Function) -> Function:
    """Let recipes in this process use a function of a `Spectrum` by its name.

    Running the definition again replaces it. A saved model needs it defined before it is loaded.
    """
    registry, name = installed(), function.__name__
    rivals = [e for e in registry.entries if (e.kind, e.component.name) == ("featurizer", name)]
    for rival in rivals:
        if not isinstance(rival.component, _Defined):
            raise InputError(
                f'The plugin "{rival.plugin}" has a featurizer "{name}". Rename yours.'
            )
        registry.entries.remove(rival)
    summary = (inspect.getdoc(function) or "").partition("\n")[0]
    component = _Defined(name, f"{function.__module__}:{name}", summary, function=function)
    registry.entries.append(Entry("featurizer", function.__module__, component))
    return function
