"""The axes of a plot of spectra, labelled by the conventions of their unit."""

from typing import TYPE_CHECKING

from insplearn.data.units import AXIS_LABELS, XUnit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def label_spectral_axis(axes: "Axes", x_unit: XUnit | None) -> None:
    """Infrared spectra are read with wavenumber falling to the right."""
    axes.set_xlabel(AXIS_LABELS[x_unit] if x_unit else "x (unit unstated)")
    axes.xaxis.set_inverted(x_unit == "cm-1")
