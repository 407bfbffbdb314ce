"""How infrared spectra are usually prepared, and their peaks."""

from typing import ClassVar

from insplearn import Spectrum
from insplearn.data import XUnit
from insplearn_plugins.preprocessing.base import Chain, Step
from insplearn_plugins.preprocessing.baseline import Flatten
from insplearn_plugins.preprocessing.peaks import Peaks

# Wide of the O-H stretch, the broadest common band.
_BASELINE_WIDTH_PER_CM = 2000.0


class FtirDefault(Chain):
    """Removes a sloping baseline, then the thickness or ATR contact by SNV."""

    def _steps(self, example: Spectrum) -> list[Step]:
        half_range = (example.x[-1] - example.x[0]) / 2
        width = _BASELINE_WIDTH_PER_CM if example.x_unit == "cm-1" else float(half_range)
        return [Flatten(width)]


class FtirPeaks(Peaks):
    """The air's carbon dioxide is not a peak."""

    ignored: ClassVar[dict[XUnit, tuple[float, float]]] = {"cm-1": (2300.0, 2390.0)}
