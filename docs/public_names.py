"""The public names, and the MkDocs hook that makes the API reference of them.

A name is public if an `__init__.pyi` or a core module's `__all__` lists it, or the manual shows it.
The source is read, not imported, so the reference builds without the extras.
"""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import griffe

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = {
    "insplearn": "insplearn_core",
    "insplearn_plugins": "plugins",
    "insplearn_sim": "simulations",
}
PACKAGE = rf"(?<![\w./-])(?:{'|'.join(FOLDERS)})\b"
ENTRY_POINT_GROUP = "insplearn.commands"
AUTHORS_PAGES = ("plugins.md", "architecture.md")
AUTHORS_FOLDERS = ("insplearn.registry.", "insplearn.kit.")
# What the users' functions return. The manual has no need to spell these out.
RETURNED = {"Result", "Model", "Explanation", "Recipe", "Checkup", "Finding", "ClusterSplit"}


@cache
def source() -> griffe.ModulesCollection:
    paths = [ROOT / folder for folder in FOLDERS.values()]
    loader = griffe.GriffeLoader(search_paths=paths, allow_inspection=False)
    for package in FOLDERS:
        loader.load(package)
    return loader.modules_collection


def shown_in(text: str) -> set[str]:
    """The dotted names in a page, and those that its examples import."""
    names = set(re.findall(rf"(?<!from ){PACKAGE}(?:\.\w+)+", text))
    for module, imported in re.findall(rf"from ({PACKAGE}[\w.]*) import (\([^)]*|[\w, ]+)", text):
        names |= {f"{module}.{name}" for name in re.findall(r"(\w+)(?: as \w+)?", imported)}
    return names - {ENTRY_POINT_GROUP}


def shown(but: tuple[str, ...] = ()) -> set[str]:
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages if page.name not in but]
    return shown_in("\n".join(texts))


def listed(module: griffe.Module) -> set[str]:
    """The names in a module's `__all__`, or in its `__init__.pyi`."""
    names = set(map(str, module.exports or ()))
    if (stub := Path(str(module.filepath)).with_suffix(".pyi")).is_file():
        tree = ast.parse(stub.read_text(encoding="utf-8"))
        names |= {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    return {f"{module.path}.{name}" for name in names}


def modules_in(module: griffe.Module) -> list[griffe.Module]:
    inner = [m for m in module.members.values() if isinstance(m, griffe.Module)]
    return [module, *(each for child in inner for each in modules_in(child))]


def beyond_the_core(names: set[str]) -> set[str]:
    """Those of the plugins and the simulation. A module stands for the names that it lists."""
    found = {name: source()[name] for name in names if not name.startswith("insplearn.")}
    return {n for name, it in found.items() for n in (listed(it) if it.is_module else [name])}


def public() -> dict[str, griffe.Object]:
    """Each public name, with its definition."""
    names = beyond_the_core(shown())
    for package in FOLDERS:
        for module in modules_in(source()[package]):
            if package == "insplearn" or not module.exports:
                names |= listed(module)
    found = {name: source()[name] for name in sorted(names)}
    return {
        n: it.final_target if it.is_alias else it for n, it in found.items() if not it.is_module
    }


def reference(for_users: bool) -> str:
    """One heading a module, and under it one entry a definition, by its shortest name."""
    taught = shown(but=AUTHORS_PAGES)
    taught |= beyond_the_core(taught)
    names_of, entries = defaultdict(list), defaultdict(list)
    for name, definition in public().items():
        names_of[definition.path].append(name)
    for path, names in names_of.items():
        first, *others = sorted(names, key=len)
        module, _, name = first.rpartition(".")
        is_main = module == "insplearn" and not path.startswith(AUTHORS_FOLDERS)
        is_returned = name in RETURNED and first.startswith("insplearn.")
        if for_users == (is_main or is_returned or not taught.isdisjoint(names)):
            options = f"    options: {{heading: {first}, toc_label: {name}}}"
            also = "".join(f"Also `{other}`.\n" for other in others)
            entries[module].append(f"::: {path}\n{options}\n\n{also}")
    return "\n".join(f"## `{m}`\n\n" + "\n".join(entries[m]) for m in sorted(entries))


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"<!-- names for (users|authors) -->", _expanded, markdown)


def _expanded(marker: re.Match[str]) -> str:
    return reference(for_users=marker[1] == "users")
