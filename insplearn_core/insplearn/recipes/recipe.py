"""Recipes: TOML files that name registered parts, and the estimators that they build."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from sklearn.pipeline import Pipeline

from insplearn.features.contract import FunctionFeaturizer
from insplearn.recipes.augmentation import Augmentation
from insplearn.recipes.estimator import RecipeRegressor, TargetScale
from insplearn.recipes.input_columns import Inputs
from insplearn.recipes.steps import AddFeatures, FinalModel, Preprocess, SelectFeatures
from insplearn.registry.components import RecipeFile, RecipeRole
from insplearn.registry.discovery import Kind, installed
from insplearn.runtime.errors import InputError, choose, invalid_options, listing
from insplearn.runtime.faults import no_exit
from insplearn.runtime.files import read_toml

DEFAULT_RECIPE = "auto"

_STEP_TYPES: dict[Kind, Any] = {
    "preprocessor": Preprocess,
    "featurizer": AddFeatures,
    "selector": SelectFeatures,
}


class Recipe(BaseModel):
    """Steps in order, then a model. Each is a table of a part's name and its parameters.

    `reference` is a featurizer that the report sets beside the recipe's own features; it is not an
    input. `extras` says whether the checks that refit the recipe many times run by default.
    `augment` adds altered copies of the training spectra.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, protected_namespaces=())

    version: Literal[1] = 1
    name: str = "recipe"
    summary: str = ""
    target_scale: TargetScale = "auto"
    extras: bool = False
    augment: Augmentation | None = None
    steps: list[dict[str, Any]] = Field(default=[], max_length=100)
    model: dict[str, Any]
    reference: dict[str, Any] | None = None

    @field_validator("steps")
    @classmethod
    def _each_step_names_one_part(cls, steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for number, step in enumerate(steps, 1):
            if sum(isinstance(step.get(kind), str) for kind in _STEP_TYPES) != 1:
                raise ValueError(f"step {number} must name exactly one of {listing(_STEP_TYPES)}")
        return steps

    @field_validator("model", "reference")
    @classmethod
    def _has_a_name(cls, table: dict[str, Any] | None) -> dict[str, Any] | None:
        if table is not None and not isinstance(table.get("name"), str):
            raise ValueError(
                "it needs the name of a model or featurizer that `insplearn plugins` lists"
            )
        return table

    def build(self, seed: int = 0) -> RecipeRegressor:
        """An unfitted estimator. Every `random_state` that the recipe leaves open gets `seed`."""
        steps: dict[str, Any] = {"inputs": Inputs()}
        for step in self.steps:
            name = step[_kind_of(step)]
            label = name if name not in steps else f"{name}-{len(steps)}"
            steps[label.replace("__", "_")] = build_step(step, seed)
        steps["model"] = FinalModel(_from_table("model", self.model, seed))
        augment = self.augment.model_dump() if self.augment else None
        return RecipeRegressor(Pipeline(list(steps.items())), self.target_scale, augment, seed)

    def build_reference(self) -> AddFeatures | None:
        if self.reference is None:
            return None
        return AddFeatures(_from_table("featurizer", self.reference, 0))

    def plugins(self) -> list[dict[str, str]]:
        """The kind, name and plugin of each part that predicting needs."""
        used: list[tuple[Kind, str]] = [(_kind_of(s), s[_kind_of(s)]) for s in self.steps]
        used.append(("model", self.model["name"]))
        entries = [installed().find(kind, name) for kind, name in used]
        return [{"kind": e.kind, "name": e.component.name, "plugin": e.plugin} for e in entries]

    def with_model(self, name: str) -> "Recipe":
        """The same steps before another model."""
        return self.model_copy(update={"model": {"name": name}, "name": f"{self.name}+{name}"})


def load_recipe(recipe: "str | os.PathLike[str] | Mapping[str, Any] | Recipe") -> Recipe:
    """An installed recipe by its name, a TOML file, or the same content as a mapping."""
    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, Mapping):
        return _validated("The recipe", recipe)
    path = Path(recipe)
    if path.is_file() or path.suffix.lower() == ".toml":
        return _validated(str(path), {"name": path.stem} | read_toml(path))
    return _from_row(installed().find("recipe", str(recipe)).component)


def recipe_for(role: RecipeRole) -> Recipe | None:
    """The recipe that a plugin gives this role, if one is installed."""
    row = installed().recipe_in_role(role)
    return None if row is None else _from_row(row)


def build_step(step: Mapping[str, Any], seed: int = 0) -> Any:
    """One of a recipe's `steps`, as a step of its pipeline."""
    kind, parameters = _kind_of(step), dict(step)
    name, channels = parameters.pop(kind), parameters.pop("channels", None)
    part = build_part(kind, name, parameters, seed)
    return _STEP_TYPES[kind](part, [channels] if isinstance(channels, str) else channels)


def build_part(
    kind: Kind,
    name: str,
    parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Any:
    """A registered part. A parameter such as `{ model = NAME }` becomes that model."""
    target = installed().find(kind, name).component.load()
    keywords = {
        key: _from_table("model", value, seed, name_key="model")
        if isinstance(value, Mapping) and "model" in value
        else value
        for key, value in (parameters or {}).items()
    }
    is_function = kind == "featurizer" and not isinstance(target, type)
    accepted = list(inspect.signature(target).parameters.values())[is_function:]
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in accepted):
        names = [parameter.name for parameter in accepted]
        keywords = {choose(key, names, f"{name} parameter"): v for key, v in keywords.items()}
    try:
        with no_exit(f'The {kind} "{name}"'):
            part = FunctionFeaturizer(target, keywords) if is_function else target(**keywords)
    except (TypeError, ValueError) as error:
        raise InputError(f'The {kind} "{name}" cannot be built: {error}') from error
    open_seeds = [
        key
        for key, value in part.get_params().items()
        if key.split("__")[-1] == "random_state" and value is None
    ]
    return part.set_params(**dict.fromkeys(open_seeds, seed))


def _from_row(row: RecipeFile) -> Recipe:
    path = Path(row.path)
    return _validated(str(path), {"name": row.name, "summary": row.summary} | read_toml(path))


def _validated(where: str, content: Mapping[str, Any]) -> Recipe:
    try:
        return Recipe(**content)
    except ValidationError as error:
        raise invalid_options(where, error) from error


def _kind_of(step: Mapping[str, Any]) -> Kind:
    return next(kind for kind in _STEP_TYPES if isinstance(step.get(kind), str))


def _from_table(
    kind: Kind,
    table: Mapping[str, Any],
    seed: int,
    name_key: str = "name",
) -> Any:
    parameters = dict(table)
    return build_part(kind, str(parameters.pop(name_key)), parameters, seed)
