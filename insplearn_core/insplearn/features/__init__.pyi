from .contract import (
    Band as Band,
    Featurizer as Featurizer,
    channels_in as channels_in,
    spectra_in as spectra_in,
)
from .matrix_input import TakesMatrix as TakesMatrix
