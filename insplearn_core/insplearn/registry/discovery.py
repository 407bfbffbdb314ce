"""Finds the installed plugins, and looks their components up by kind and name."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

import pluggy

from insplearn.registry.components import (
    Component,
    DataSource,
    Preprocessor,
    Reader,
    RecipeFile,
    RecipeRole,
)
from insplearn.registry.hooks import Hooks
from insplearn.registry.modalities import PHOTON_AXES, POINT_NUMBER, Axis, Modality
from insplearn.runtime.compiling import provide_cache_folder
from insplearn.runtime.errors import InputError, choose, listing
from insplearn.runtime.faults import cause_of, no_exit

Kind = Literal[
    "featurizer",
    "preprocessor",
    "selector",
    "model",
    "data-source",
    "reader",
    "modality",
    "axis",
    "recipe",
]

_HOOKS: dict[str, tuple[Kind, type]] = {
    "insplearn_featurizers": ("featurizer", Component),
    "insplearn_selectors": ("selector", Component),
    "insplearn_models": ("model", Component),
    "insplearn_data_sources": ("data-source", DataSource),
    "insplearn_readers": ("reader", Reader),
    "insplearn_modalities": ("modality", Modality),
    "insplearn_axes": ("axis", Axis),
    "insplearn_recipes": ("recipe", RecipeFile),
}


@dataclass(frozen=True)
class Entry:
    """A description, with its kind and the plugin that gave it."""

    kind: Kind
    plugin: str
    component: Any


@dataclass(frozen=True)
class PluginFault:
    plugin: str
    error: str


class Registry:
    """Descriptions by kind and name. A broken plugin is a value in `faults`, not a crash.

    `entries` are the parts, which have code to load. `rows` are the modalities, axes and recipes.
    """

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.rows = [Entry("axis", "insplearn", axis) for axis in PHOTON_AXES.values()]
        self._found: dict[tuple[Kind, str], Any] = {}
        self._owners: dict[str, str | None] = {}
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
        # Last, so that a list of units to choose from starts with the real ones.
        registry.rows.append(Entry("axis", "insplearn", POINT_NUMBER))
        return registry

    def add_plugin(self, plugin: object, name: str) -> None:
        """Register a module or object with hook implementations: all of its parts, or none."""
        for entry in _entries_of(plugin, name):
            (self.entries if isinstance(entry.component, Component) else self.rows).append(entry)
            if len(rivals := self._named(entry.kind, entry.component.name)) > 1:
                self.faults.append(PluginFault(name, _clash(rivals)))
            elif entry.kind == "recipe" and len(rivals := self._in_role(entry.component.role)) > 1:
                self.faults.append(PluginFault(name, _clash(rivals, entry.component.role)))
        self._found.clear()
        self._owners.clear()

    def components(self, kind: Kind) -> list[Any]:
        """The descriptions of one kind."""
        return [entry.component for entry in self._of_kind(kind)]

    def modalities(self) -> list[str]:
        """The names of those described, and of any that a part names only in its `auto_for`."""
        described = [modality.name for modality in self.components("modality")]
        named = [name for entry in self.entries for name in entry.component.auto_for]
        return [name for name in dict.fromkeys([*described, *named]) if name != "*"]

    def axes(self) -> list[str]:
        """The names of the units of x."""
        return list(dict.fromkeys(axis.name for axis in self.components("axis")))

    def modality(self, name: str | None) -> Modality:
        """Its description. One that no plugin describes has the defaults."""
        return self._row("modality", name or "") or Modality(name or "", "")

    def axis(self, name: str) -> Axis:
        """The description of a unit of x, by its exact name."""
        if (axis := self._row("axis", name)) is None:
            raise InputError(
                f'"{name}" is not one of {listing(self.axes(), 24)}. If a plugin brings this '
                f"axis, install it.{self._broken()}"
            )
        return axis

    def axis_headed(self, heading: str) -> Axis | None:
        """The first axis that a table's heading names, as "2theta (°)" does."""
        return next(
            (e.component for e in self._of_kind("axis") if e.component.heads(heading)), None
        )

    def modality_on(self, x_unit: str | None) -> str | None:
        """The modality of whatever lies on this axis: the one that its plugin brings it for."""
        if x_unit is None or x_unit in PHOTON_AXES:
            return None
        if x_unit not in self._owners:
            plugins = [entry.plugin for entry in self._named("axis", x_unit)]
            own = [e.component for e in self._of_kind("modality") if e.plugin in plugins]
            self._owners[x_unit] = next((m.name for m in own if m.x_unit == x_unit), None)
        return self._owners[x_unit]

    def recipe_in_role(self, role: RecipeRole) -> RecipeFile | None:
        """The recipe that holds this role, if one is installed."""
        if len(holders := self._in_role(role)) > 1:
            raise InputError(_clash(holders, role))
        return holders[0].component if holders else None

    def find(self, kind: Kind, name: str) -> Entry:
        """The entry of this kind and name, or an `InputError`."""
        try:
            name = choose(name, sorted({part.name for part in self.components(kind)}), kind)
        except InputError as error:
            raise InputError(f"{error}{self._broken()}") from None
        matches = self._named(kind, name)
        if len(matches) > 1:
            raise InputError(_clash(matches))
        return matches[0]

    def _named(self, kind: Kind, name: str) -> list[Entry]:
        return [entry for entry in self._of_kind(kind) if entry.component.name == name]

    def _of_kind(self, kind: Kind) -> list[Entry]:
        listed = self.rows if kind in ("modality", "axis", "recipe") else self.entries
        return [entry for entry in listed if entry.kind == kind]

    def _in_role(self, role: RecipeRole | None) -> list[Entry]:
        return [e for e in self._of_kind("recipe") if role and e.component.role == role]

    def _row(self, kind: Kind, name: str) -> Any:
        """Remembered, since each spectrum asks."""
        if (kind, name) not in self._found:
            is_known = self._named(kind, name)
            self._found[kind, name] = self.find(kind, name).component if is_known else None
        return self._found[kind, name]

    def _broken(self) -> str:
        return "".join(f'\nThe plugin "{f.plugin}" has a fault: {f.error}' for f in self.faults)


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


def _clash(rivals: list[Entry], role: str | None = None) -> str:
    plugins = " and ".join(f'"{entry.plugin}"' for entry in rivals)
    claimed = f'role "{role}"' if role else f'{rivals[0].kind} "{rivals[0].component.name}"'
    return f"The plugins {plugins} both claim the {claimed}. Uninstall one, or rename its part."


@cache
def installed() -> Registry:
    """The registry of installed plugins."""
    return Registry.from_entry_points()
