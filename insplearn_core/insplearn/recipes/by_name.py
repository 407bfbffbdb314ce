"""The registered parts and recipes as scikit-learn estimators, by their names."""

import os
from collections.abc import Mapping
from typing import Any

from insplearn.recipes.estimator import RecipeRegressor
from insplearn.recipes.recipe import DEFAULT_RECIPE, Recipe, build_part, load_recipe
from insplearn.registry.discovery import Kind, installed
from insplearn.runtime.errors import choose

_TRANSFORMERS: tuple[Kind, ...] = ("featurizer", "preprocessor")


def transformer(name: str, /, **parameters: Any) -> Any:
    """A preprocessor or featurizer that `insplearn plugins` lists, such as "snv" or "auc"."""
    kinds = {part.name: kind for kind in _TRANSFORMERS for part in installed().components(kind)}
    name = choose(name, kinds, "preprocessor or featurizer")
    return build_part(kinds[name], name, parameters)


def regressor(
    recipe: str | os.PathLike[str] | Mapping[str, Any] | Recipe = DEFAULT_RECIPE, *, seed: int = 0
) -> RecipeRegressor:
    """A recipe as a scikit-learn regressor, without the validation and intervals of `fit`."""
    return load_recipe(recipe).build(seed)
