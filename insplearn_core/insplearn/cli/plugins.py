"""The `plugins` command."""

from dataclasses import asdict

from insplearn.cli import Outcome, text_table
from insplearn.registry import installed


def plugins() -> Outcome:
    """List the installed components, and any plugin that failed to load."""
    registry = installed()
    components = [
        {
            "kind": e.kind,
            "name": e.component.name,
            "plugin": e.plugin,
            "summary": e.component.summary,
        }
        for e in sorted(registry.entries, key=lambda entry: (entry.kind, entry.component.name))
    ]
    lines = [text_table(["kind", "name", "plugin", "summary"], [[*c.values()] for c in components])]
    lines += [
        f'The plugin "{fault.plugin}" has a fault: {fault.error}' for fault in registry.faults
    ]
    faults = [asdict(fault) for fault in registry.faults]
    return Outcome({"components": components, "errors": faults}, "\n".join(lines))
