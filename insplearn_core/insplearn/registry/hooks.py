"""The hooks that a plugin may implement."""

import pluggy

from insplearn.registry.components import Component, DataSource, Reader, RecipeFile
from insplearn.registry.modalities import Axis, Modality

hookspec = pluggy.HookspecMarker("insplearn")


class Hooks:
    """Each hook returns a list of descriptions."""

    @hookspec
    def insplearn_featurizers(self) -> list[Component]:
        raise NotImplementedError

    @hookspec
    def insplearn_selectors(self) -> list[Component]:
        raise NotImplementedError

    @hookspec
    def insplearn_models(self) -> list[Component]:
        raise NotImplementedError

    @hookspec
    def insplearn_data_sources(self) -> list[DataSource]:
        raise NotImplementedError

    @hookspec
    def insplearn_readers(self) -> list[Reader]:
        raise NotImplementedError

    @hookspec
    def insplearn_modalities(self) -> list[Modality]:
        raise NotImplementedError

    @hookspec
    def insplearn_axes(self) -> list[Axis]:
        raise NotImplementedError

    @hookspec
    def insplearn_recipes(self) -> list[RecipeFile]:
        raise NotImplementedError
