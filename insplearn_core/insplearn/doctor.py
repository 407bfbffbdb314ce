"""What is installed, what is broken or missing, and what the work will run on."""

import re
import sys
from collections import Counter
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Any

from insplearn.recipes.recipe import load_recipe
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError
from insplearn.runtime.faults import cause_of
from insplearn.runtime.threads import thread_count

__all__ = ["diagnose"]

_OPTIONAL = re.compile(r"""([\w.-]+).*extra == ['"]([\w-]+)['"]""")
_NOT_FEATURES = ("all", "dev")


def diagnose() -> dict[str, Any]:
    """Unlike listing, this imports every part, so it finds those that would fail when used."""
    errors = [vars(fault) for fault in installed().faults]
    for entry in installed().entries:
        try:
            entry.component.load()
        except Exception as error:
            if not (isinstance(error, InputError) and entry.component.extra):
                cause = f'"{entry.component.name}": {cause_of(error)}'
                errors.append({"plugin": entry.plugin, "error": cause})
    for entry in installed().rows:
        try:
            if entry.kind == "recipe":
                load_recipe(entry.component.name).plugins()
            elif entry.kind == "modality" and entry.component.x_unit:
                installed().axis(entry.component.x_unit)
        except InputError as error:
            errors.append({"plugin": entry.plugin, "error": f'"{entry.component.name}": {error}'})
    plugins = Counter(entry.plugin for entry in [*installed().entries, *installed().rows])
    return {
        "version": metadata.version("insplearn"),
        "python": sys.version.split()[0],
        "plugins": dict(sorted(plugins.items())),
        "errors": errors,
        "missing_extras": _missing_extras(),
        "threads": thread_count(),
        "openmm": _openmm_platforms(),
    }


def _missing_extras() -> dict[str, list[str]]:
    missing: dict[str, list[str]] = {}
    for match in filter(None, map(_OPTIONAL.match, metadata.requires("insplearn") or [])):
        package, extra = match.groups()
        if extra not in _NOT_FEATURES and not any(metadata.distributions(name=package)):
            missing.setdefault(extra, []).append(package)
    return {extra: list(dict.fromkeys(packages)) for extra, packages in missing.items()}


def _openmm_platforms() -> dict[str, Any] | None:
    if find_spec("openmm") is None:
        return None
    kind = import_module("openmm").Platform
    platforms = [kind.getPlatform(number) for number in range(kind.getNumPlatforms())]
    platforms.sort(key=lambda platform: -platform.getSpeed())
    threads = [p.getPropertyDefaultValue("Threads") for p in platforms if p.getName() == "CPU"]
    return {
        "platforms": [p.getName() for p in platforms],
        "cpu_threads": int(threads[0]) if threads else 1,
    }
