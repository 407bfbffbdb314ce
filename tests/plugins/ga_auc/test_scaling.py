import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn.recipes.recipe import load_recipe

X = np.linspace(400, 700, 101)


@pytest.mark.parametrize("recipe", ["compact", "ga-auc"])
@pytest.mark.parametrize("is_in_the_shape", [False, True])
def test_spectra_are_scaled_only_where_their_height_is_a_nuisance(recipe, is_in_the_shape):
    rng = np.random.default_rng(0)
    heights, shares = rng.lognormal(0, 1, (60, 1)), rng.uniform(0.2, 0.8, (60, 1))
    main, side = (np.exp(-(((X - centre) / 25) ** 2)) for centre in (500, 600))
    matrix = rng.normal(heights * (main + shares * side), 1e-4)
    data = pd.DataFrame({"film": [insplearn.Spectrum(X, y, "nm") for y in matrix]})
    fitted = load_recipe(recipe).build().fit(data, np.ravel(shares if is_in_the_shape else heights))
    (bins,) = fitted.parts_[0].summary()["search"]["bins"].values()
    assert bins["min_max"] is is_in_the_shape
