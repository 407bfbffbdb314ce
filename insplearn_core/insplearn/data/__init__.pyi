from .assumptions import AssumptionKind as AssumptionKind, as_json as as_json, messages as messages
from .broadening import LineShape as LineShape, broaden as broaden
from .dataset import (
    Role as Role,
    channels_of as channels_of,
    has_all_spectra as has_all_spectra,
    numbers_of as numbers_of,
)
from .folds import (
    Codes as Codes,
    codes_of as codes_of,
    evenly_spaced_rows as evenly_spaced_rows,
    random_folds as random_folds,
    splits as splits,
)
from .labels import REPLICATE_WORDS as REPLICATE_WORDS, squashed as squashed
from .log_scale import suits_logarithm as suits_logarithm
from .matrices import spectra_from as spectra_from
from .position_titles import split_positions as split_positions
from .positions import Positions as Positions, positions_in as positions_in
from .spectrum import Array as Array, Sticks as Sticks, convert_axis as convert_axis
from .units import (
    HC_EV_NM as HC_EV_NM,
    IN_PERCENT as IN_PERCENT,
    RATIOS as RATIOS,
    Quantity as Quantity,
    XUnit as XUnit,
)
