from .accuracy import threshold_errors as threshold_errors
from .drivers import drivers_section as drivers_section
from .page import (
    COLOURS as COLOURS,
    Picture as Picture,
    Section as Section,
    assumptions_section as assumptions_section,
    drawing as drawing,
    render_page as render_page,
)
