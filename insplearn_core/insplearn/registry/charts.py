"""What a fitted part may show of its work: `charts()` for the report, `summary()` for JSON."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chart:
    """Named lines of x and y. With `x_unit`, x is a spectral axis and needs no label."""

    name: str
    caption: str
    lines: dict[str, tuple[np.ndarray, np.ndarray]]
    y_label: str
    x_label: str = ""
    x_unit: str | None = None
    marked_x: float | None = None
