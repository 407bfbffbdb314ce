"""How UV-Vis and near-infrared spectra are usually prepared, and their peaks."""

from insplearn import Spectrum
from insplearn_plugins.preprocessing.base import Chain, Step
from insplearn_plugins.preprocessing.normalising import SNV
from insplearn_plugins.preprocessing.peaks import Peaks
from insplearn_plugins.preprocessing.smoothing import Smooth


class UvVisDefault(Chain):
    """Smooths only. By the Beer-Lambert law, the size of an absorbance is itself the signal."""

    def _steps(self, example: Spectrum) -> list[Step]:
        return [Smooth()]


class NirDefault(Chain):
    """Smooths, then removes the offset and path length that scattering changes, by SNV."""

    def _steps(self, example: Spectrum) -> list[Step]:
        return [Smooth(), SNV()]


class UvVisPeaks(Peaks):
    """Electronic bands and overtones are broad, so finer structure is taken for noise."""

    smoothing = 0.03
