"""Many spectra on one pair of axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from insplearn.data.axis_labels import label_spectral_axis, y_label
from insplearn.data.spectrum import Array, Spectrum
from insplearn.data.units import XUnit
from insplearn.runtime.figures import COLOURS

_MAX_LINES = 150


def draw_spectra(
    axes: Axes, spectra: Sequence[Spectrum], x_unit: XUnit | None, values: Array | None = None
) -> LineCollection:
    """Up to 150 of the spectra, coloured by `values`. A lone spike does not set the scale."""
    rows = np.linspace(0, len(spectra) - 1, min(len(spectra), _MAX_LINES)).round().astype(int)
    shown = [spectra[row].to(x_unit) if x_unit else spectra[row] for row in rows]
    is_crowded = len(shown) > 5
    lines = LineCollection(
        [np.column_stack([spectrum.x, spectrum.y]) for spectrum in shown],
        linewidths=0.7 if is_crowded else 1.8,
        alpha=0.7 if is_crowded else 1,
        rasterized=is_crowded,
    )
    if values is None:
        lines.set_color(COLOURS[0])
    else:
        lines.set_array(values[rows])
    axes.add_collection(lines)
    axes.set_xlim(min(s.x[0] for s in shown), max(s.x[-1] for s in shown))
    lows, highs = np.array([[spectrum.y.min(), spectrum.y.max()] for spectrum in shown]).T
    low, high = np.quantile(lows, 0.1), np.quantile(highs, 0.9)
    low, high = max(lows.min(), low - (high - low) / 4), min(highs.max(), high + (high - low))
    margin = 0.06 * (high - low) or 1
    axes.set_ylim(low - margin, high + margin)
    axes.set_ylabel(y_label(shown[0].quantity, shown[0].modality))
    label_spectral_axis(axes, x_unit)
    return lines
