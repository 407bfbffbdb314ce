"""Runs one command, prints its outcome, and turns failures into messages and exit statuses."""

import codecs
import io
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from importlib.metadata import entry_points, version
from pkgutil import resolve_name
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from insplearn.cli import Outcome, to_json
from insplearn.progress import show_progress
from insplearn.runtime.errors import ComputationError, InputError
from insplearn.runtime.faults import no_exit
from insplearn.runtime.files import holding_checks

_BUILT_IN = {
    "Look at data": {
        "check": "insplearn.cli.checking:check",
        "read": "insplearn.cli.reading:read",
        "features": "insplearn.cli.modelling:features",
        "split": "insplearn.cli.validating:split",
    },
    "Fit and use a model": {
        "fit": "insplearn.cli.modelling:fit",
        "predict": "insplearn.cli.modelling:predict",
        "explain": "insplearn.cli.modelling:explain",
        "compare": "insplearn.cli.validating:compare",
    },
    "Set up and extend": {
        "doctor": "insplearn.cli.plugins:doctor",
        "plugins": "insplearn.cli.plugins:plugins",
        "new-plugin": "insplearn.cli.plugins:new_plugin",
    },
}
_UNGROUPED = "Other commands"
# Where a group stands in the help. The plugins' own stand at 0, by their titles.
_PLACES = {"Look at data": -2, "Fit and use a model": -1, "Set up and extend": 1, _UNGROUPED: 2}
# The signs of insplearn's own output. Any other, as in a sample's name, is escaped.
_PLAIN = {"τ": "tau", "±": "+/-", "²": "2", "–": "-", "−": "-", "×": "x", "≥": ">=", "≤": "<="}
_OWN = {name: target for group in _BUILT_IN.values() for name, target in group.items()}


def main(arguments: Sequence[str] | None = None) -> int:
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    as_json = "--json" in tokens
    codecs.register_error("insplearn.plain", _in_plain_text)
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows is cp1252, which lacks most Greek letters and mathematical signs.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="insplearn.plain")
    try:
        with no_exit("A plugin"), holding_checks():
            outcome = _run([token for token in tokens if token != "--json"])
        if outcome is not None:
            with suppress(BrokenPipeError):  # The work is done, and its reader has left.
                print(outcome.text, file=sys.stderr if as_json else sys.stdout, flush=True)
                if as_json:
                    print(to_json(outcome.data), flush=True)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130, as_json)
    except (InputError, CycloptsError) as error:
        return _fail(str(error), 2, as_json)
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        return _fail(f"{error.filename}: {error.strerror}.", 2, as_json)
    except (ComputationError, OSError) as error:
        return _fail(str(error), 1, as_json)
    except Exception as error:
        if os.environ.get("INSPLEARN_TRACEBACK"):
            raise
        cause = f"{type(error).__name__}: {error}\nSet INSPLEARN_TRACEBACK=1 to see where."
        return _fail(cause, 1, as_json)
    return 0


def commands() -> dict[str, str]:
    """Each command's "module:function". Plugins add theirs to the group `insplearn.commands`."""
    added = {point.name: point.value for point in entry_points(group="insplearn.commands")}
    return _OWN | {name: added[name] for name in sorted(added.keys() - _OWN.keys())}


def _run(tokens: list[str]) -> Outcome | None:
    with redirect_stdout(sys.stderr):
        app = _app(tokens[0] if tokens else "")
    command, bound, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
    if command in (app.help_print, app.version_print):
        with suppress(BrokenPipeError):
            command(*bound.args, **bound.kwargs)
        return None
    # Whatever a library prints must not mix with the result.
    with redirect_stdout(sys.stderr), show_progress():
        return command(*bound.args, **bound.kwargs)


def _app(wanted: str) -> App:
    app = App(
        name="insplearn",
        help="Turn cheap spectra into costly material properties.",
        help_epilogue="Add --json to any command for one JSON object on standard output.",
        help_format="plaintext",
        version=lambda: version("insplearn"),
        default_parameter=Parameter(negative=()),
    )
    targets = _OWN if wanted in _OWN else commands()
    if wanted in targets:
        app.command(resolve_name(targets[wanted]), name=wanted)
        return app
    titles = {name: title for title, group in _BUILT_IN.items() for name in group}
    groups = {title: Group(title, sort_key=place) for title, place in _PLACES.items()}
    for flag in ("--help", "--version"):
        app[flag].group = groups["Set up and extend"]
    for position, (name, target) in enumerate(targets.items()):
        # A broken plugin must not take the help down with it.
        with suppress(Exception, SystemExit):
            command = resolve_name(target)
            title = str(titles.get(name) or getattr(command, "command_group", "") or _UNGROUPED)
            group = groups.setdefault(title, Group(title, sort_key=0))
            app.command(command, name=name, group=group, sort_key=position)
    return app


def _in_plain_text(error: Any) -> tuple[str, int]:
    text = "".join(_PLAIN.get(sign, sign) for sign in error.object[error.start : error.end])
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _fail(message: str, status: int, as_json: bool) -> int:
    print(f"Error: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    return status
