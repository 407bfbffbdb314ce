"""Writes a small, installable and tested plugin package."""

import os
import re
from pathlib import Path
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError
from insplearn.runtime.files import check_writable, write_text

__all__ = ["PluginKind", "new_plugin"]

PluginKind = Literal["featurizer", "selector", "model", "data-source", "reader", "modality"]
"""The kinds of package that `new_plugin` writes."""

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_MAX_NAME_LENGTH = 60
_OWN_PACKAGES = ("plugins", "sim")
_MODALITY_FILES = {
    "__init__.py": "modality/hooks.py",
    "reader.py": "reader.py",
    "defaults.py": "modality/defaults.py",
    "recipe.toml": "modality/recipe.toml",
}


def new_plugin(
    name: str, kind: PluginKind, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """The package `insplearn-NAME` in `folder`, with a part or a whole modality called `name`."""
    if not _NAME.fullmatch(name) or len(name) > _MAX_NAME_LENGTH:
        raise InputError(
            f'"{name}" cannot name a plugin. Use letters, digits and hyphens: band-edge.'
        )
    words = re.split("[-_]", name.lower())
    taken = {entry.plugin for entry in [*installed().entries, *installed().rows]} | {*_OWN_PACKAGES}
    taken |= {part.name for part in installed().components(kind)}
    if kind == "modality":  # Its reader and its recipe take the same name.
        rivals = [*installed().components("reader"), *installed().components("recipe")]
        taken |= {rival.name for rival in rivals}
    if {name, "_".join(words)} & taken:
        raise InputError(f'An installed plugin or part is already called "{name}". Choose another.')
    package = "insplearn_" + "_".join(words)
    context = {
        "name": name,
        "kind": kind,
        "slug": "_".join(words),
        "package": package,
        "class_name": "".join(word.capitalize() for word in [*words, *kind.split("-")]),
    }
    files = (
        _MODALITY_FILES
        if kind == "modality"
        else {"__init__.py": "hooks.py", "part.py": f"{kind}.py"}
    )
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        **{f"{package}/{file}": template for file, template in files.items()},
        f"tests/test_{context['slug']}.py": "modality/test.py" if kind == "modality" else "test.py",
    }
    paths = [Path(folder) / relative for relative in templates]
    check_writable(paths, overwrite=overwrite)
    environment = Environment(
        loader=PackageLoader("insplearn.kit"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    for path, template in zip(paths, templates.values(), strict=True):
        write_text(path, environment.get_template(f"{template}.jinja").render(context))
    return paths
