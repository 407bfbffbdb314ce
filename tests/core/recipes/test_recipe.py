import numpy as np
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from insplearn import InputError, load_recipe
from insplearn.recipes.recipe import build_part
from insplearn.registry import installed


@pytest.mark.parametrize("name", [row.name for row in installed().components("recipe")])
def test_built_in_recipes_build_with_every_seed_set(name):
    parameters = load_recipe(name).build(seed=7).get_params()
    assert {v for k, v in parameters.items() if k.endswith("random_state")} == {7}


def test_a_recipe_passes_through_grid_search(films, quick_recipe):
    grid = {"pipeline__auc__part__n_bins": [1, 12]}
    search = GridSearchCV(load_recipe(quick_recipe).build(), grid, cv=3)
    assert search.fit(films, films["conductivity"]).best_params_ == dict.fromkeys(grid, 12)


def test_a_channel_passes_through_a_column_transformer(films):
    areas = build_part("featurizer", "auc", {"n_bins": 12})
    model = make_pipeline(ColumnTransformer([("areas", areas, ["postanneal"])]), Ridge(1e-6))
    assert model.fit(films, films["conductivity"]).score(films, films["conductivity"]) > 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[model", "cannot be read as TOML"),
        ('[model]\nname = "rige"', 'Did you mean "ridge"'),
        ('[model]\nname = "ridge"\nalpah = 1', 'Did you mean "alpha"'),
        ('[[steps]]\nn_bins = 3\n[model]\nname = "ridge"', "step 1 must name"),
        ('[[steps]]\nfeaturizer = "auc"\nbins = 3\n[model]\nname = "ridge"', '"n_bins"'),
        ('[model]\nname = "os:system"', "There is no model"),
    ],
)
def test_a_faulty_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "mine.toml").build()


def test_a_target_over_many_decades_is_fitted_as_its_logarithm(films, new_films, quick_recipe):
    def decades(data):
        return 10 ** (data["conductivity"].to_numpy() / 6)

    model = load_recipe(quick_recipe).build().fit(films, decades(films))
    assert model.is_log_
    assert np.median(np.abs(np.log10(model.predict(new_films) / decades(new_films)))) < 0.3
    assert not load_recipe(quick_recipe).build().fit(films, films["conductivity"]).is_log_
