import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from insplearn import load_recipe

DOCS = Path(__file__).resolve().parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize("page", ["index.md", "reference.md", "plugins.md"])
def test_the_commands_and_code_of_a_page_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        run = cli(*shlex.split(line)[1:])
        assert run.status == 0, run.text
    (code,) = blocks(page, "python")
    assert subprocess.check_output([sys.executable, "-c", code])


def test_the_example_recipe_learns(films, new_films):
    model = load_recipe(tomllib.loads(blocks("recipes.md", "toml")[0])).build()
    model.fit(films, films["conductivity"])
    assert model.score(new_films, new_films["conductivity"]) > 0.8
