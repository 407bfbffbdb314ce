"""The commands about plugins and the installation."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from insplearn.cli import Outcome, text_table
from insplearn.registry.discovery import installed


def plugins() -> Outcome:
    """List the installed parts, modalities, axes and recipes, and any broken plugin."""
    registry = installed()
    components = [
        {
            "kind": e.kind,
            "name": e.component.name,
            "plugin": e.plugin,
            "summary": e.component.summary,
        }
        for e in sorted(
            [*registry.entries, *registry.rows], key=lambda e: (e.kind, e.component.name)
        )
    ]
    lines = [text_table(["kind", "name", "plugin", "summary"], [[*c.values()] for c in components])]
    lines += [
        f'The plugin "{fault.plugin}" has a fault: {fault.error}' for fault in registry.faults
    ]
    faults = [asdict(fault) for fault in registry.faults]
    return Outcome({"components": components, "errors": faults}, "\n".join(lines))


def new_plugin(
    name: str,
    /,
    *,
    kind: Literal["featurizer", "selector", "model", "data-source", "reader", "modality"],
    out: Path,
    overwrite: bool = False,
) -> Outcome:
    """Write an installable plugin package, with its tests, to start from.

    Parameters
    ----------
    name
        The name that recipes will use, such as band-edge.
    kind
        The kind of part.
    out
        Folder for the package.
    overwrite
        Replace its files if they exist.
    """
    from insplearn.kit import scaffold

    paths = scaffold.new_plugin(name, kind, out, overwrite=overwrite)
    folder = shlex.quote(str(out.absolute()))
    text = f"Wrote {out}. Try it:\n\n  pip install -e {folder} pytest\n  pytest {folder}"
    return Outcome({"files": paths}, text)


def doctor() -> Outcome:
    """Check the installation: plugins, extras, threads and OpenMM platforms."""
    from insplearn.doctor import diagnose

    found = diagnose()
    lines = [
        f"insplearn {found['version']} on Python {found['python']}, threads: {found['threads']}",
        f"Plugins: {', '.join(found['plugins'])}",
        *(f'Broken: "{fault["plugin"]}": {fault["error"]}' for fault in found["errors"]),
        *(
            f'Missing {", ".join(packages)}. Run: pip install "insplearn[{extra}]"'
            for extra, packages in found["missing_extras"].items()
        ),
    ]
    if openmm := found["openmm"]:
        platforms = ", ".join(openmm["platforms"])
        lines.append(f"OpenMM, fastest first: {platforms}; CPU threads: {openmm['cpu_threads']}")
    return Outcome(found, "\n".join(lines))
