"""The plugins that a stored model needs, and what to install where one is missing."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from insplearn.model.fitted import Model
from insplearn.registry.discovery import Entry, installed
from insplearn.runtime.errors import InputError
from insplearn.storage.parts import catalogue


def listed(model: Model, stored: Iterable[Entry], packages: set[str]) -> list[dict[str, Any]]:
    """Those of its recipe, stored parts, axes and modalities, and of the `packages` in skops."""
    terms = [t for part in model.targets.values() for t in part.inputs.conventions_.values()]
    rows = {("axis", t.x_unit) for t in terms} | {("modality", t.modality) for t in terms}
    strangers = packages - {"sklearn", "insplearn"}
    entries = [
        *(installed().find(each["kind"], each["name"]) for each in model.recipe.plugins()),  # type: ignore[arg-type]
        *stored,
        *(e for e in installed().rows if (e.kind, e.component.name) in rows),
        *(e for e in installed().entries if _package_of(e) in strangers and e.component.auto_for),
    ]
    used = dict.fromkeys((e.kind, e.component.name, e.plugin) for e in entries)
    distributions = {plugin: catalogue().distribution_of(plugin) for _, _, plugin in used}
    return [
        {"kind": kind, "name": name, "plugin": plugin, "distribution": distributions[plugin]}
        for kind, name, plugin in used
        if plugin != "insplearn"
    ]


def check_installed(needed: list[dict[str, Any]], path: Path) -> None:
    lines = []
    for used in needed:
        if used["name"] in {part.name for part in installed().components(used["kind"])}:
            continue
        remedy = "Install that plugin, or define the part before you load the model"
        if distribution := used.get("distribution"):
            remedy = f'Install the package "{distribution}"'
        lines.append(
            f'{path} uses the {used["kind"]} "{used["name"]}" of the plugin "{used["plugin"]}", '
            f"which is not installed. {remedy}; `insplearn plugins` lists faults."
        )
    if lines:
        raise InputError("\n".join(lines))


def _package_of(entry: Entry) -> str:
    return str(entry.component.target).partition(":")[0].partition(".")[0]
