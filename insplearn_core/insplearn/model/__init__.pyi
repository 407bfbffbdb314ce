from .explanation import (
    Explanation as Explanation,
    explain as explain,
    with_gaps_shared as with_gaps_shared,
)
from .fitted import Model as Model
from .intervals import DEFAULT_COVERAGE as DEFAULT_COVERAGE, check_coverage as check_coverage
from .shapley import shap_values as shap_values
