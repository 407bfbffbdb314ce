from .augmentation import with_broadening as with_broadening, with_noise as with_noise
from .estimator import takes_logarithm as takes_logarithm
from .input_columns import as_dataset as as_dataset
from .recipe import Recipe as Recipe, build_part as build_part
from .steps import AddFeatures as AddFeatures, group_keywords as group_keywords
