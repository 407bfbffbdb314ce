import re
import shlex
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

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


@pytest.mark.parametrize(
    "page", ["index.md", "reference.md", "plugins.md", "bayesian.md", "from-simulation.md"]
)
def test_the_commands_and_code_of_a_page_run(page, follow):
    found = blocks(page, "sh|python")
    assert found
    for block in found:
        follow(block)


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
    dimers = pytest.importorskip("insplearn_sim.dimers")
    known = dimers.read_dimers(DOCS.with_name("benchmarks") / "calibration-dimers.extxyz")
    next(dimer for dimer in known if len(dimer) == 108).write("pair.xyz", format="xyz")
    for block in [*blocks("couplings.md", "sh|python")[:2], *blocks("clusters.md", "python")]:
        follow(block)


@pytest.mark.parametrize("page", ["simulation.md", "force-field.md"])
def test_the_example_configurations_are_valid(page, tmp_path):
    config = pytest.importorskip("insplearn_sim.config")
    (tmp_path / "run.toml").write_text(blocks(page, "toml")[0])
    assert config.load_config(tmp_path / "run.toml") != config.load_config("laptop")


@pytest.mark.parametrize("recipe", blocks("recipes.md", "toml"), ids=["steps", "augment"])
def test_the_example_recipes_learn(recipe, films, new_films):
    model = load_recipe(tomllib.loads(recipe)).build()
    model.fit(films, films["conductivity"])
    assert model.score(new_films, new_films["conductivity"]) > 0.8
