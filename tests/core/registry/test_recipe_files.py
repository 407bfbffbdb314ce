import pytest

import insplearn
from insplearn import InputError, RecipeFile, hookimpl
from insplearn.doctor import diagnose
from insplearn.recipes.recipe import recipe_for


def add(registry, row):
    hooks = {"insplearn_recipes": hookimpl(lambda self: [row])}
    registry.add_plugin(type("Plugin", (), hooks)(), "theirs")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.toml").write_text('[[steps]]\nfeaturizer = "auc"\n[model]\nname = "linear"')
    return tmp_path / "a.toml"


def test_a_plugins_recipe_is_found_by_its_name(registry, file):
    add(registry, RecipeFile("areas", file, "Just areas"))
    recipe = insplearn.load_recipe("Areas")
    assert (recipe.name, recipe.summary) == ("areas", "Just areas")
    assert recipe.model == {"name": "linear"}


def test_a_fit_does_without_the_roles_that_no_recipe_holds(registry, file, films):
    registry.rows = [row for row in registry.rows if row.kind != "recipe"]
    add(registry, RecipeFile("areas", file, "", role="spectra-baseline"))
    result = insplearn.fit(films, recipe=file, extras=True)
    baselines = result.summary()["baselines"]
    assert set(baselines) == {"mean", "pls"}
    assert baselines["pls"]["rmse"] == pytest.approx(result.scores.rmse)


def test_two_recipes_in_one_role_are_both_named(registry, file):
    add(registry, RecipeFile("areas", file, "", role="compact"))
    with pytest.raises(InputError, match='"recipes" and "theirs" both claim the role "compact"'):
        recipe_for("compact")
    assert [fault.plugin for fault in registry.faults] == ["theirs"]


def test_the_doctor_finds_a_recipe_without_its_file(registry, tmp_path):
    add(registry, RecipeFile("lost", tmp_path / "lost.toml", ""))
    assert "lost.toml" in diagnose()["errors"][0]["error"]


def test_the_listing_has_modalities_axes_and_recipes(cli):
    listed = {(c["kind"], c["name"], c["plugin"]) for c in cli("plugins").data["components"]}
    assert listed >= {
        ("modality", "nir", "uvvis"),
        ("axis", "raman-shift", "raman"),
        ("recipe", "auto", "recipes"),
    }
