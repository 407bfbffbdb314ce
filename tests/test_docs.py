import re
import runpy
import shlex
import subprocess
import sys
import textwrap
import tomllib
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType, SimpleNamespace

import pandas as pd
import pytest

from insplearn import load_recipe
from insplearn_plugins.example_data.films import make_films

DOCS = Path(__file__).resolve().parents[1] / "docs"


def blocks(page, languages):
    text = (DOCS / page).read_text(encoding="utf-8")
    return [
        textwrap.dedent(code) for code in re.findall(rf"```(?:{languages})\n(.*?)```", text, re.S)
    ]


@pytest.fixture(scope="module")
def api():
    return SimpleNamespace(**runpy.run_path(str(DOCS / "public_names.py")))


def test_every_public_name_has_a_docstring_and_one_entry_in_the_reference(api):
    public = api.public()
    assert {f"insplearn.{name}" for name in ("fit", "data.XUnit", "cli.Outcome")} <= public.keys()
    assert "insplearn_plugins.campaign.Campaign" in public
    assert [name for name, definition in public.items() if not definition.has_docstring] == []
    users, authors = (re.findall(r"::: (\S+)", api.reference(side)) for side in (True, False))
    assert sorted(users + authors) == sorted({definition.path for definition in public.values()})
    assert public["insplearn.fit"].path in users
    assert public["insplearn.hookimpl"].path in authors


def test_names_are_found_in_prose_and_in_imports(api):
    page = """`insplearn.a.b()` writes model.insplearn and out/insplearn.txt.
        from insplearn_sim.c import d, e as f
        from insplearn import (
            g,
        )"""
    expected = "insplearn.a.b insplearn_sim.c.d insplearn_sim.c.e insplearn.g"
    assert api.shown_in(page) == set(expected.split())


def test_every_name_that_the_manual_shows_is_public_and_can_be_imported(api):
    public, private = api.public(), []
    assert len(api.shown()) > 30
    for name in sorted(api.shown()):
        if name.startswith("insplearn_sim.") and not find_spec("openmm"):
            continue  # `public` has found it in the source.
        found = resolve_name(name)
        if not (isinstance(found, ModuleType) or {name, name.rpartition(".")[0]} & public.keys()):
            private.append(name)
    assert private == []


def test_the_readme_lists_the_pages_of_the_manual_in_its_order():
    readme, nav = (DOCS.with_name(name).read_text("utf-8") for name in ("README.md", "mkdocs.yml"))
    pages = re.findall(r"[\w-]+\.md", nav)
    assert re.findall(r"docs/([\w-]+\.md)", readme.split("## Manual")[1]) == pages
    assert sorted(pages) == sorted(page.name for page in DOCS.glob("*.md"))


def test_the_readme_shows_the_first_example_of_the_python_tutorial():
    assert blocks("../README.md", "python") == blocks("python.md", "python")[:1] != []


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Run a block of commands, or of Python, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(block):
        if not block.startswith("insplearn "):
            subprocess.run([sys.executable, "-c", block], check=True)
            return
        for line in block.strip().splitlines():
            done = cli(*shlex.split(line, comments=True)[1:])
            assert done.status == 0, done.text

    return run


@pytest.mark.parametrize("page", ["index.md", "plugins.md", "bayesian.md", "from-simulation.md"])
def test_the_commands_and_code_of_a_page_run(page, follow):
    found = blocks(page, "sh|python")
    assert found
    for block in found:
        follow(block)


def test_the_python_tutorial_runs_from_its_five_lines_on(follow):
    five_lines, synthetic, *later = blocks("python.md", "python")
    assert len([line for line in five_lines.splitlines() if line]) == 5
    follow("\n".join([synthetic, five_lines, *later]))
    assert Path("parity.pdf").is_file()


def test_the_closed_loop_runs_with_a_spreadsheet_and_with_a_robot(follow):
    def film(row):
        return make_films(pd.DataFrame([row])).iloc[0]

    class Robot:
        def make_and_scan(self, batch):
            for row in batch.to_dict("records"):
                spectrum = film(row)["postanneal"]
                table = pd.DataFrame({"Wavelength (nm)": spectrum.x, "Absorbance": spectrum.y})
                table.to_csv(f"spectra/{row['sample']}_postanneal.csv", index=False)

        def measure(self, name):
            return film(pd.read_csv("samples.csv", index_col="sample").loc[name])["conductivity"]

    Path("space.toml").write_text(blocks("closed-loop.md", "toml")[0])
    Path("spectra").mkdir()
    design, *later = [b for b in blocks("closed-loop.md", "text") if "--space" in b]
    follow(design)
    sheet, robot = pd.read_csv("samples.csv"), Robot()
    sheet.assign(conductivity=sheet["sample"].map(robot.measure)).to_csv("samples.csv", index=False)
    for block in later:
        robot.make_and_scan(pd.read_csv("samples.csv"))
        follow(block)
    Path("campaign.html").unlink()
    exec(blocks("closed-loop.md", "python")[0], {"robot": robot})
    assert len(pd.read_csv("samples.csv")) == 16 + 8 + 5 * 8


def test_the_data_set_and_a_stress_test_run_as_shown(follow):
    follow(blocks("pedot-dimers.md", "python")[0])
    follow(blocks("study.md", "sh")[-1])
    assert Path("stress.html").is_file()


def test_a_dimer_and_a_job_run_as_shown(follow):
    pytest.importorskip("tblite", reason="needs the sim extra")
    from insplearn_sim import dimers

    known = dimers.read_dimers(DOCS.with_name("benchmarks") / "calibration-dimers.extxyz")
    next(dimer for dimer in known if len(dimer) == 108).write("pair.xyz", format="xyz")
    for block in [*blocks("couplings.md", "sh|python")[:2], *blocks("clusters.md", "python")]:
        follow(block)


@pytest.mark.parametrize("page", ["simulation.md", "force-field.md"])
def test_the_example_configurations_are_valid(page, tmp_path):
    pytest.importorskip("openmm", reason="needs the sim extra")
    from insplearn_sim import config

    (tmp_path / "run.toml").write_text(blocks(page, "toml")[0])
    assert config.load_config(tmp_path / "run.toml") != config.load_config("laptop")


@pytest.mark.parametrize("recipe", blocks("recipes.md", "toml"), ids=["steps", "augment"])
def test_the_example_recipes_learn(recipe, films, new_films):
    model = load_recipe(tomllib.loads(recipe)).build()
    model.fit(films, films["conductivity"])
    assert model.score(new_films, new_films["conductivity"]) > 0.8
