from . import (
    checking as checking,
    cluster_split as cluster_split,
    doctor as doctor,
    features as features,
    grid as grid,
    loading as loading,
    progress as progress,
    reading as reading,
    registry as registry,
)
from .data.assumptions import Assumption as Assumption
from .data.dataset import Dataset as Dataset
from .data.matrices import from_arrays as from_arrays
from .data.spectrum import Spectrum as Spectrum
from .features.matrix_input import on_axis as on_axis
from .fitting.procedure import fit as fit
from .kit.functions import featurizer as featurizer
from .loading import load as load
from .reading.dispatch import read as read
from .recipes.by_name import regressor as regressor, transformer as transformer
from .recipes.featurizing import featurize as featurize
from .recipes.recipe import load_recipe as load_recipe
from .registry.components import (
    Component as Component,
    DataSource as DataSource,
    Preprocessor as Preprocessor,
    Reader as Reader,
    RecipeFile as RecipeFile,
    hookimpl as hookimpl,
)
from .registry.modalities import Axis as Axis, Modality as Modality
from .runtime.errors import ComputationError as ComputationError, InputError as InputError
from .storage.model_file import load_model as load_model, save_model as save_model
from .validation.comparison import compare as compare
