"""The stable names of what a model file holds, and the classes that they stand for today.

The core and each plugin may list parts in a `stored.toml`. Any other registered estimator is named
by its kind and name, as in "preprocessor:NAME", and keeps all of its attributes.
"""

import tomllib
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import entry_points
from importlib.resources import files
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from sklearn.base import BaseEstimator

from insplearn.registry.discovery import Entry, Registry, installed
from insplearn.runtime.errors import InputError


class UnusablePartError(Exception):
    """A stored part cannot be trusted or made, so the model must be fitted again."""


@dataclass(frozen=True)
class Layout:
    """An instance of any of `targets` is stored as its `fields`, and opens as the first."""

    name: str
    version: int
    targets: tuple[str, ...]
    fields: tuple[str, ...]


class Catalogue:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.points = {point.name: point for point in entry_points(group="insplearn")}
        self.layouts = _layouts_in("insplearn")
        plugins = dict.fromkeys(e.plugin for e in registry.entries if e.plugin in self.points)
        # Ours come first, so that no other plugin can take a name that stored models rely on.
        for plugin in sorted(plugins, key=lambda name: self.distribution_of(name) != "insplearn"):
            try:
                self.layouts = _layouts_in(self.points[plugin].module) | self.layouts
            except (FileNotFoundError, TypeError):  # It has no list, or is no package.
                continue
            except Exception as error:  # Its parts then go to skops.
                warnings.warn(f'The stored.toml of "{plugin}" is faulty: {error!r}', stacklevel=2)
        self._by_target = {t: each for each in self.layouts.values() for t in each.targets}

    def layout_of(self, value: object) -> Layout | None:
        """By its exact class, since a subclass may predict otherwise."""
        return self._by_target.get(target_of(type(value)))

    def entry_at(self, target: str) -> Entry | None:
        return next((e for e in self.registry.entries if e.component.target == target), None)

    def distribution_of(self, plugin: str) -> str | None:
        distribution = self.points[plugin].dist if plugin in self.points else None
        return distribution.name if distribution else None

    def assemble(self, name: str, version: int, state: dict[str, Any]) -> Any:
        """The object, made without its constructor. Settings that it lacks get their defaults."""
        layout = self.layouts.get(name)
        if version > (known := layout.version if layout else 1):
            raise InputError(
                f'it holds version {version} of the part "{name}", and only {known} is installed. '
                "Upgrade insplearn and its plugins."
            )
        try:
            kind = resolve_name(layout.targets[0]) if layout else self._registered(name)
            if not (layout or issubclass(kind, BaseEstimator)) or version != known:
                raise TypeError(f"version {version} of it is not a stored part")
            part = kind.__new__(kind)
            vars(part).update(_settings_of(kind))
            if layout:
                vars(part).update({field: state[field] for field in layout.fields})
            else:
                part.__setstate__(state)
        except Exception as error:
            raise UnusablePartError(f'the part "{name}" cannot be made ({error!r})') from error
        return part

    def function(self, name: str) -> Any:
        """A registered featurizer. No other function is ever looked up."""
        try:
            return self._registered(f"featurizer:{name}")
        except Exception as error:
            raise UnusablePartError(f'the function "{name}" is missing ({error!r})') from error

    def _registered(self, name: str) -> Any:
        (entry,) = (entry for entry in self.registry.entries if name_of(entry) == name)
        return entry.component.load()


def catalogue() -> Catalogue:
    return _catalogue_of(installed())


def name_of(entry: Entry) -> str:
    return f"{entry.kind}:{entry.component.name}"


def target_of(code: Any) -> str:
    return f"{code.__module__}:{code.__name__}"


_catalogue_of = lru_cache(maxsize=1)(Catalogue)


def _layouts_in(package: str) -> dict[str, Layout]:
    layouts = {}
    for name, row in tomllib.loads((files(package) / "stored.toml").read_text("utf-8")).items():
        listed = [row["class"], *row.get("trained_by", [])]
        targets = tuple(package + each if each.startswith(".") else each for each in listed)
        layouts[name] = Layout(name, row.get("version", 1), targets, tuple(row["fields"]))
    return layouts


@cache
def _settings_of(kind: type) -> dict[str, Any]:
    named = signature(kind).parameters.values() if issubclass(kind, BaseEstimator) else []
    return {each.name: None if each.default is each.empty else each.default for each in named}
