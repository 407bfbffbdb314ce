from .cross_validation import (
    HeldOut as HeldOut,
    fit_part as fit_part,
    held_out_bounds as held_out_bounds,
)
from .refit_checks import smaller_parts as smaller_parts
from .thresholds import ThresholdCurve as ThresholdCurve, threshold_curve as threshold_curve
