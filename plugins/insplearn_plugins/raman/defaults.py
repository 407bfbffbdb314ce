"""How Raman spectra are usually prepared, and their peaks."""

from typing import ClassVar

from insplearn import Spectrum
from insplearn.data import XUnit
from insplearn_plugins.preprocessing.artefacts import RemoveCosmicRays
from insplearn_plugins.preprocessing.axes import RamanShift
from insplearn_plugins.preprocessing.base import Chain, Step
from insplearn_plugins.preprocessing.baseline import Flatten
from insplearn_plugins.preprocessing.peaks import Peaks

# Below this shift, the signal is mostly what the filter leaves of the laser line.
_LASER_EDGE_PER_CM = 100.0
_FLUORESCENCE_WIDTH_PER_CM = 400.0


class RamanDefault(Chain):
    """Removes cosmic rays, the laser line and fluorescence, then the laser's power by SNV.

    An axis of wavelengths becomes a shift if `laser_nm` is given.
    """

    def __init__(self, laser_nm: float | None = None) -> None:
        self.laser_nm = laser_nm

    def _steps(self, example: Spectrum) -> list[Step]:
        if self.laser_nm is None and example.x_unit != "raman-shift":
            return [RemoveCosmicRays(), Flatten()]
        shift = RamanShift(self.laser_nm)
        low, high = shift.shifted(example).x[[0, -1]]
        # A scan that stays near the line, or on its anti-Stokes side, was meant to see that region.
        is_cut = -high / 2 < low < _LASER_EDGE_PER_CM < high / 5
        flatten = Flatten(_FLUORESCENCE_WIDTH_PER_CM, _LASER_EDGE_PER_CM if is_cut else None)
        return [RemoveCosmicRays(), shift, flatten]


class RamanPeaks(Peaks):
    """The laser line is not a peak."""

    ignored: ClassVar[dict[XUnit, tuple[float, float]]] = {"raman-shift": (-40.0, 40.0)}
