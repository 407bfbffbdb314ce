import re
import sys

import pytest

from insplearn.cli.main import commands, main

COMMANDS = '''
from insplearn.cli import Outcome, command_group

@command_group("Diffraction")
def index():
    """Index the peaks."""
    return Outcome({"peaks": 3}, "")

@command_group("Look at data")
def peek():
    """Join a group of the core."""

def stray():
    """Name no group."""
'''


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (info := tmp_path / "grouped-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: grouped\nVersion: 1\n")
    points = [f"{name} = grouped:{name}" for name in ("index", "peek", "stray")]
    (info / "entry_points.txt").write_text("\n".join(["[insplearn.commands]", *points]))
    (tmp_path / "grouped.py").write_text(COMMANDS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("grouped", None)


def test_help_lists_every_command_once_under_its_job(plugin, cli, capsys):
    assert main(["--help"]) == 0
    panels = re.findall(r"[╭┌]─ (.+?) ─(.*?)[╰└]", capsys.readouterr().out, re.S)
    groups = {title: re.findall(r"^│ (\w[\w-]*)", body, re.M) for title, body in panels}
    assert list(groups) == [
        *("Look at data", "Fit and use a model"),
        *("Diffraction", "Plan experiments", "Simulate"),
        *("Set up and extend", "Other commands"),
    ]
    assert sorted(name for names in groups.values() for name in names) == sorted(commands())
    assert groups["Diffraction"] == ["index"]
    assert {"check", "fetch", "peek"} <= set(groups["Look at data"])
    assert groups["Other commands"] == ["stray"]
    assert cli("index").data == {"peaks": 3}
