"""The axes of a plot of spectra, labelled as their unit and modality are described."""

from typing import TYPE_CHECKING

from insplearn.data.units import Quantity, XUnit
from insplearn.registry.discovery import installed
from insplearn.registry.modalities import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNSTATED = Axis("", "x (unit unstated)")


def label_spectral_axis(axes: "Axes", x_unit: XUnit | None) -> None:
    axis = installed().axis(x_unit) if x_unit else _UNSTATED
    axes.set_xlabel(axis.label)
    axes.xaxis.set_inverted(axis.descending)


def y_label(quantity: Quantity | None, modality: str | None) -> str:
    described = installed().modality(modality)
    if described.y_label and quantity in (None, described.quantity):
        return described.y_label
    return (quantity or "signal").capitalize()
