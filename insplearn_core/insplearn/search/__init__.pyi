from .scorers import (
    INNER_FOLDS as INNER_FOLDS,
    Scorer as Scorer,
    make_scorer as make_scorer,
    rows_by_group_size as rows_by_group_size,
)
