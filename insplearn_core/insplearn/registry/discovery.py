"""Finds the installed plugins, and looks their components up by kind and name."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

import pluggy

from insplearn.registry.components import Component, DataSource, Hooks, Preprocessor, Reader
from insplearn.runtime.compiling import provide_cache_folder
from insplearn.runtime.errors import InputError, choose
from insplearn.runtime.faults import cause_of, no_exit

Kind = Literal["featurizer", "preprocessor", "selector", "model", "data-source", "reader"]

_HOOKS: dict[str, tuple[Kind, type[Component]]] = {
    "insplearn_featurizers": ("featurizer", Component),
    "insplearn_selectors": ("selector", Component),
    "insplearn_models": ("model", Component),
    "insplearn_data_sources": ("data-source", DataSource),
    "insplearn_readers": ("reader", Reader),
}


@dataclass(frozen=True)
class Entry:
    kind: Kind
    plugin: str
    component: Component


@dataclass(frozen=True)
class PluginFault:
    plugin: str
    error: str


class Registry:
    """Components by kind and name. A broken plugin is a value in `faults`, not a crash."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.faults: list[PluginFault] = []

    @classmethod
    def from_entry_points(cls) -> "Registry":
        provide_cache_folder()
        registry = cls()
        # One by one, because pluggy's bulk loader stops at the first broken plugin.
        for point in sorted(entry_points(group="insplearn"), key=lambda point: point.name):
            try:
                with no_exit("The plugin"):
                    registry.add_plugin(point.load(), point.name)
            except Exception as error:
                registry.faults.append(PluginFault(point.name, cause_of(error)))
        return registry

    def add_plugin(self, plugin: object, name: str) -> None:
        """Register a module or object with hook implementations: all of its parts, or none."""
        for entry in _entries_of(plugin, name):
            self.entries.append(entry)
            rivals = self._named(entry.kind, entry.component.name)
            if len(rivals) > 1:
                self.faults.append(PluginFault(name, _clash(rivals)))

    def components(self, kind: Kind) -> list[Any]:
        return [entry.component for entry in self.entries if entry.kind == kind]

    def modalities(self) -> list[str]:
        """The built-in ones, and any that a plugin contributes to `auto` for."""
        added = [name for entry in self.entries for name in entry.component.auto_for]
        return list(dict.fromkeys(["uvvis", "nir", "raman", "ftir", *added]))

    def find(self, kind: Kind, name: str) -> Entry:
        try:
            name = choose(name, sorted({part.name for part in self.components(kind)}), kind)
        except InputError as error:
            broken = [f'\nThe plugin "{f.plugin}" has a fault: {f.error}' for f in self.faults]
            raise InputError(f"{error}{''.join(broken)}") from None
        matches = self._named(kind, name)
        if len(matches) > 1:
            raise InputError(_clash(matches))
        return matches[0]

    def _named(self, kind: Kind, name: str) -> list[Entry]:
        return [e for e in self.entries if e.kind == kind and e.component.name == name]


def _entries_of(plugin: object, name: str) -> list[Entry]:
    # A manager to itself, so that a half-registered plugin leaves no trace.
    manager = pluggy.PluginManager("insplearn")
    manager.add_hookspecs(Hooks)
    manager.register(plugin, name)
    manager.check_pending()
    entries = []
    for hook, (kind, expected) in _HOOKS.items():
        for described in getattr(manager.hook, hook)():
            for component in described:
                if not isinstance(component, expected):
                    raise TypeError(f"{hook} must return {expected.__name__} objects.")
                is_preprocessor = isinstance(component, Preprocessor)
                entries.append(Entry("preprocessor" if is_preprocessor else kind, name, component))
    return entries


def _clash(rivals: list[Entry]) -> str:
    plugins = " and ".join(f'"{entry.plugin}"' for entry in rivals)
    claimed = f'{rivals[0].kind} "{rivals[0].component.name}"'
    return f"The plugins {plugins} both claim the {claimed}. Uninstall one, or rename its part."


@cache
def installed() -> Registry:
    """The registry of installed plugins."""
    return Registry.from_entry_points()
