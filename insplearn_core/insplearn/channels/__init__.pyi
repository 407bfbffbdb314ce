from .likeness import heights as heights, shapes as shapes
from .screening import cleaned as cleaned, unfit as unfit, without_zero_ends as without_zero_ends
from .unstated_terms import with_terms_stated as with_terms_stated
