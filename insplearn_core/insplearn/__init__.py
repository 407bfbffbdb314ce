"""Turn cheap spectra into costly material properties, with an honest error.

Names are imported on first use, so that a plugin can declare itself at no cost.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from insplearn.assumptions import Assumption
    from insplearn.comparison import compare
    from insplearn.components import Component, DataSource, Preprocessor, Reader, hookimpl
    from insplearn.dataset import Dataset
    from insplearn.errors import ComputationError, InputError
    from insplearn.featurizing import featurize
    from insplearn.fitting import fit
    from insplearn.kit.functions import featurizer
    from insplearn.loading import load
    from insplearn.reading import read
    from insplearn.recipe import load_recipe
    from insplearn.spectrum import Spectrum
    from insplearn.storage import load_model, save_model

_MODULE_OF = {
    "Assumption": "assumptions",
    "Component": "components",
    "DataSource": "components",
    "Preprocessor": "components",
    "Reader": "components",
    "hookimpl": "components",
    "Dataset": "dataset",
    "ComputationError": "errors",
    "InputError": "errors",
    "compare": "comparison",
    "featurize": "featurizing",
    "featurizer": "kit.functions",
    "fit": "fitting",
    "load": "loading",
    "load_recipe": "recipe",
    "load_model": "storage",
    "save_model": "storage",
    "read": "reading",
    "Spectrum": "spectrum",
}

__all__ = [
    "Assumption",
    "Component",
    "ComputationError",
    "DataSource",
    "Dataset",
    "InputError",
    "Preprocessor",
    "Reader",
    "Spectrum",
    "compare",
    "featurize",
    "featurizer",
    "fit",
    "hookimpl",
    "load",
    "load_model",
    "load_recipe",
    "read",
    "save_model",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'insplearn' has no attribute {name!r}")
    return getattr(import_module(f"insplearn.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
