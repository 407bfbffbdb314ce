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

from cyclopts import App, CycloptsError, Parameter

from insplearn.cli import Outcome, to_json
from insplearn.progress import show_progress
from insplearn.runtime.errors import ComputationError, InputError
from insplearn.runtime.faults import no_exit
from insplearn.runtime.files import holding_checks

_BUILT_IN = {
    "fit": "insplearn.cli.modelling:fit",
    "predict": "insplearn.cli.modelling:predict",
    "explain": "insplearn.cli.modelling:explain",
    "features": "insplearn.cli.modelling:features",
    "compare": "insplearn.cli.validating:compare",
    "split": "insplearn.cli.validating:split",
    "check": "insplearn.cli.checking:check",
    "read": "insplearn.cli.reading:read",
    "plugins": "insplearn.cli.plugins:plugins",
    "new-plugin": "insplearn.cli.plugins:new_plugin",
    "doctor": "insplearn.cli.plugins:doctor",
}
# The signs of insplearn's own output. Any other, as in a sample's name, is escaped.
_PLAIN = {"τ": "tau", "±": "+/-", "²": "2", "–": "-", "−": "-", "×": "x", "≥": ">=", "≤": "<="}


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
    return _BUILT_IN | {name: added[name] for name in sorted(added.keys() - _BUILT_IN.keys())}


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
    targets = commands()
    if wanted in targets:
        app.command(resolve_name(targets[wanted]), name=wanted)
        return app
    for position, (name, target) in enumerate(targets.items()):
        # A broken plugin must not take the help down with it.
        with suppress(Exception, SystemExit):
            app.command(resolve_name(target), name=name, sort_key=position)
    return app


def _in_plain_text(error: Any) -> tuple[str, int]:
    text = "".join(_PLAIN.get(sign, sign) for sign in error.object[error.start : error.end])
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _fail(message: str, status: int, as_json: bool) -> int:
    print(f"Error: {message}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message}))
    return status
