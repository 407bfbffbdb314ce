"""One immutable spectrum, and conversions of its axis and quantity."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from insplearn.data.axis_labels import label_spectral_axis, y_label
from insplearn.data.units import HC_EV_NM, RATIOS, Quantity, XUnit
from insplearn.registry.discovery import installed
from insplearn.registry.modalities import PHOTON_AXES
from insplearn.runtime.errors import InputError, listing
from insplearn.runtime.notebook import card

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Array = NDArray[np.float64]
"""A NumPy array of floats."""

_EV_PER_UNIT = {"eV": 1.0, "cm-1": HC_EV_NM * 1e-7}
# Noise takes a measured transmittance to zero and below; no bench instrument sees past A = 6.
_DARKEST_FRACTION = 1e-6


def convert_axis(x: ArrayLike, source: XUnit, target: XUnit) -> Array:
    """Positions in another unit, by E = hc / λ. A plugin's axis converts to no other."""
    values = np.asarray(x, dtype=float)
    if source == target:
        return values
    if source not in PHOTON_AXES or target not in PHOTON_AXES:
        own = installed().axis(target if source in PHOTON_AXES else source)
        why = "is a shift, as from a laser line" if own.difference_in else "is no photon energy"
        raise InputError(
            f"An axis in {source} cannot be converted to {target}: {own.name} {why}. "
            f"Work in {source}, or check --x-unit."
        )
    if "nm" in (source, target) and (values <= 0).any():
        raise InputError(f"An axis that reaches {values.min():g} is not in {source}. Set --x-unit.")
    energy_ev = HC_EV_NM / values if source == "nm" else values * _EV_PER_UNIT[source]
    return HC_EV_NM / energy_ev if target == "nm" else energy_ev / _EV_PER_UNIT[target]


def density_factors(x: Array, source: XUnit, target: XUnit) -> Array:
    """|dx/dx′| at each of `x`, which turns a density per `source` into one per `target`.

    Every axis is proportional to E or to 1/E, so this is x / x′: λ²/hc from nm to eV.
    """
    if "nm" in (source, target):
        return x / convert_axis(x, source, target)
    return np.full(len(x), convert_axis(1.0, target, source))


@dataclass(frozen=True)
class Sticks:
    """The excitations that a simulated spectrum was broadened from."""

    energies_ev: tuple[float, ...]
    oscillator_strengths: tuple[float, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum:
    """Finite values `y` at strictly ascending positions `x`.

    Points may come in any order, and those at one position are averaged. `None` means that the
    file does not state the unit, quantity or modality. `metadata` holds JSON values. A source
    states that a row `is_simulated`, so that its height has no counterpart in a measurement.
    """

    x: Array
    y: Array
    x_unit: XUnit | None = None
    quantity: Quantity | None = None
    modality: str | None = None
    name: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    sticks: Sticks | None = None
    is_simulated: bool = False

    def __post_init__(self) -> None:
        x, y = _frozen(self.x), _frozen(self.y)
        if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
            raise InputError(f"{self.label}: x and y must be equally long, with 2 points or more.")
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise InputError(f"{self.label}: x and y must be finite. Remove the empty points.")
        if self.quantity is not None and self.quantity not in _QUANTITIES:
            raise InputError(
                f'{self.label}: "{self.quantity}" is not one of {listing(_QUANTITIES)}.'
            )
        if self.x_unit is not None and self.x_unit not in PHOTON_AXES:
            try:
                installed().axis(self.x_unit)
            except InputError as error:
                raise InputError(f"{self.label}: {error}") from None
        if not (x[1:] > x[:-1]).all():
            x, y = map(_frozen, _ascending(x, y))
            if len(x) < 2:
                raise InputError(f"{self.label}: every point lies at x = {x[0]:g}.")
        object.__setattr__(self, "x", x)
        object.__setattr__(self, "y", y)
        object.__setattr__(self, "metadata", dict(self.metadata))

    @property
    def label(self) -> str:
        """How a message refers to this spectrum."""
        return self.name or "Spectrum"

    @property
    def is_density(self) -> bool:
        """Whether `y` is an amount of light per unit of `x`, as an emission or a single beam is.

        Some modalities keep counts pixel by pixel, and a simulated absorption is a cross-section.
        """
        is_light = self.quantity == "intensity" and not self.is_simulated
        return is_light and installed().modality(self.modality).has_densities

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some fields."""
        return replace(self, **changes)

    def to(self, x_unit: XUnit, *, jacobian: bool = True) -> Self:
        """The spectrum against another axis. A density keeps its areas, and any other its values.

        Without `jacobian`, a density keeps its values too, and so stays one per its former unit.
        """
        if x_unit == self.x_unit:
            return self
        if self.x_unit is None:
            raise InputError(f"{self.label} does not state the unit of its axis. Give --x-unit.")
        try:
            x, y = convert_axis(self.x, self.x_unit, x_unit), self.y
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error
        if jacobian and self.is_density:
            y = y * density_factors(self.x, self.x_unit, x_unit)
        return self.replace(x=x, y=y, x_unit=x_unit)

    def to_absorbance(self) -> Self:
        """Transmittance as A = −log₁₀ T, and reflectance as the apparent absorbance −log₁₀ R."""
        if self.quantity == "absorbance":
            return self
        if self.quantity not in RATIOS:
            unnamed = {None: "an unstated quantity", "other": "another quantity"}
            raise InputError(
                f"{self.label} holds {unnamed.get(self.quantity, self.quantity)}, "
                "which cannot be converted to absorbance."
            )
        fraction = self.y / 100 if str(self.quantity).endswith("percent") else self.y
        absorbance = -np.log10(np.maximum(fraction, _DARKEST_FRACTION))
        return self.replace(y=absorbance, quantity="absorbance")

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the spectrum on `ax`, or on a new figure. `style` goes to Matplotlib's `plot`."""
        from insplearn.runtime.figures import plotting

        with plotting(ax) as axes:
            axes.plot(self.x, self.y, **{"label": self.name, **style})
            axes.set_ylabel(y_label(self.quantity, self.modality))
            label_spectral_axis(axes, self.x_unit)
        return axes

    def _repr_html_(self) -> str:
        from insplearn.runtime.figures import drawing

        with drawing("spectrum", self.label, (6, 2.6)) as picture:
            self.plot(picture.figure.subplots())
        facts = ", ".join(filter(None, [self._extent(), self.modality]))
        return card(self.label, [facts], picture.data_url)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Spectrum: {self._extent()}>"

    def _extent(self) -> str:
        span = f"{self.x[0]:g} to {self.x[-1]:g} {self.x_unit or '(unit unstated)'}"
        return f"{len(self.x)} points, {span}"


_QUANTITIES = get_args(Quantity)


def _frozen(values: ArrayLike) -> Array:
    """A read-only array. One that is frozen already is shared, so a common axis is held once."""
    if (
        isinstance(values, np.ndarray)
        and values.dtype == np.float64
        and values.flags.owndata
        and not values.flags.writeable
    ):
        return values
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def _ascending(x: Array, y: Array) -> tuple[Array, Array]:
    if (x[1:] < x[:-1]).all():
        return x[::-1], y[::-1]
    positions, position_of, counts = np.unique(x, return_inverse=True, return_counts=True)
    return positions, np.bincount(position_of, weights=y) / counts
