"""How a plugin describes a kind of spectroscopy, and the axis that it is measured along."""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

from insplearn.registry.components import check_texts

_NAME_AND_UNIT = re.compile(r"\s*[(\[/_]\s*")


@dataclass(frozen=True)
class Axis:
    """A unit of x. A plugin's axis converts to no other.

    Attributes
    ----------
    name
        What `Spectrum.x_unit` and `--x-unit` call it.
    label
        The title of the axis in a figure, with its unit: "2θ (°)".
    symbol
        What follows a position in text: "°". By default, the name.
    spellings
        Other names for it in the headings of tables, in any letter case: "2theta", "2θ".
    descending
        Whether it is drawn falling to the right.
    difference_in
        For a shift from some origin, the unit that it is a difference in. A file may call it that.
    """

    name: str
    label: str
    _: KW_ONLY
    symbol: str = ""
    spellings: tuple[str, ...] = ()
    descending: bool = False
    difference_in: str | None = None

    def __post_init__(self) -> None:
        check_texts(self, ["name", "label", "symbol"], ["spellings"])
        object.__setattr__(self, "symbol", self.symbol or self.name)

    @property
    def summary(self) -> str:
        return self.label

    @cached_property
    def words(self) -> frozenset[str]:
        """All that it may be called, in lower case."""
        return frozenset(map(str.casefold, (self.name, self.label, self.symbol, *self.spellings)))

    def heads(self, heading: str) -> bool:
        """Whether a heading is one of its words, or two of them: "2theta (°)", "2theta_deg"."""
        text = heading.strip().casefold()
        return text in self.words or set(_NAME_AND_UNIT.split(text.rstrip(")]"), 1)) <= self.words


@dataclass(frozen=True)
class Modality:
    """A kind of spectroscopy, and what is assumed of its files where they say nothing.

    Attributes
    ----------
    name
        What `Spectrum.modality`, `--modality` and `auto_for` call it.
    summary
        One line for `insplearn plugins`.
    x_unit
        Its usual axis. If the same plugin brings that axis, whatever lies on it has this modality.
    quantity
        Its usual quantity, which is assumed of files that state none.
    ranges
        For each unit, the lowest and highest position of its spectra. Spectra within them that
        state no modality have this one, unless they fit a range that lies inside this one.
    implied_unit
        A function from the lowest and highest position to the unit of a file that states none, or
        to `None` if that is in doubt. By default: the only one of `ranges` that fits, or `x_unit`
        if there are no ranges.
    y_label
        The title of the y axis, for its usual quantity. By default, the name of that quantity.
    has_densities
        Whether an intensity is per unit of x, and so takes a Jacobian when the unit changes.
    relabels
        The modalities whose instruments measure this one too. `--modality` overrules those.
    """

    name: str
    summary: str
    _: KW_ONLY
    x_unit: str | None = None
    quantity: str = "absorbance"
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    implied_unit: Callable[[float, float], str | None] | None = None
    y_label: str = ""
    has_densities: bool = True
    relabels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_texts(self, ["name", "summary", "quantity", "y_label"], ["relabels"])
        ranges = {unit: (float(low), float(high)) for unit, (low, high) in self.ranges.items()}
        if not all(low < high for low, high in ranges.values()):
            raise ValueError(f"Each range of {self.name!r} must run from low to high.")
        object.__setattr__(self, "ranges", ranges)

    def covers(self, x_unit: str, low: float, high: float) -> bool:
        """Whether these positions lie within its range for that unit."""
        limits = self.ranges.get(x_unit)
        return limits is not None and limits[0] <= low and high <= limits[1]

    def unit_for(self, low: float, high: float) -> str | None:
        """The unit of a file of this modality that states none, if its range leaves no doubt."""
        if self.implied_unit:
            return self.implied_unit(low, high)
        if not self.ranges:
            return self.x_unit
        fitting = [unit for unit in self.ranges if self.covers(unit, low, high)]
        return fitting[0] if len(fitting) == 1 else None


# Each is a measure of a photon's energy, so they convert to one another.
PHOTON_AXES = {
    "nm": Axis("nm", "Wavelength (nm)"),
    "eV": Axis("eV", "Photon energy (eV)"),
    "cm-1": Axis("cm-1", "Wavenumber (cm⁻¹)", symbol="cm⁻¹", descending=True),
}
# For the columns of a bare matrix. It converts to no other, and implies no modality.
POINT_NUMBER = Axis("point-number", "Position (no unit)", symbol="pts")
