"""What a built wheel holds, and what it asks for on each platform."""

import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
EVERYWHERE = ["uvvis", "ftir", "raman", "cluster", "dev"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", out]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(out.glob("*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_the_stubs_templates_and_data(wheel):
    files = {
        path.relative_to(ROOT / folder)
        for folder in ("insplearn_core", "plugins", "simulations")
        for path in (ROOT / folder).glob("insplearn*/**/[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {".pyi", ".jinja", ".html", ".toml", ".npz"} <= {path.suffix for path in files}
    assert {path.as_posix() for path in files} - set(wheel.namelist()) == set()


@pytest.mark.parametrize(
    ("system", "machine", "extras"),
    [
        ("linux", "x86_64", ["sim"]),
        ("linux", "aarch64", []),
        ("darwin", "arm64", ["sim", "bayes"]),
        ("darwin", "x86_64", []),
        ("win32", "AMD64", ["bayes"]),
    ],
)
def test_all_is_the_extras_that_the_manual_gives_for_a_platform(wheel, system, machine, extras):
    (info,) = [p for p in zipfile.Path(wheel).iterdir() if p.name.endswith(".dist-info")]
    metadata = PathDistribution(info).metadata
    platform = {"sys_platform": system, "platform_machine": machine}

    def required(extras):
        return {
            f"{each.name}{each.specifier}"
            for each in map(Requirement, metadata.get_all("Requires-Dist"))
            for extra in extras
            if each.marker and each.marker.evaluate(platform | {"extra": extra})
        }

    assert set(metadata.get_all("Provides-Extra")) == {*EVERYWHERE, "sim", "bayes", "all"}
    assert required(["all"]) == required([*EVERYWHERE, *extras])
    assert any(name.startswith("torch") for name in required(["all"])) == ("bayes" in extras)
