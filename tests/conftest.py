import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from insplearn.cli.main import main

os.environ["INSPLEARN_TRACEBACK"] = "1"

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which lies beside the project and is never part of it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("outside data is absent: there is no ../shared folder")
    return SHARED


class Run(NamedTuple):
    status: int
    data: dict
    text: str


@pytest.fixture
def cli(capsys):
    """Run a command with --json in this process."""

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        captured = capsys.readouterr()
        return Run(status, json.loads(captured.out), captured.err)

    return run
