import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from insplearn import Spectrum
from insplearn.data.broadening import broaden
from insplearn.data.spectrum import Sticks
from insplearn_plugins.faint_bands.features import FaintBands

EV = np.linspace(0.5, 1.5, 1001)
PEAK = "uv:d2_fine_peak_2"


def frame(faint, noise=0.0):
    """One strong line, and a faint one at any place beside it."""
    rng = np.random.default_rng(0)
    spectra = []
    for strength in faint:
        main = rng.uniform(1.1, 1.3)
        y = broaden(Sticks((main, main - rng.uniform(0.3, 0.45)), (1.0, strength)), EV, 0.05)
        spectra.append(Spectrum(EV, y + rng.normal(0, noise * y.max(), len(y)), "eV"))
    return pd.DataFrame({"uv": spectra})


def test_the_second_peak_follows_a_faint_band_wherever_it_lies():
    faint = np.geomspace(1e-3, 3e-2, 40)
    assert spearmanr(FaintBands().fit_transform(frame(faint))[PEAK], faint)[0] > 0.9


def test_noise_is_not_taken_for_a_band():
    featurizer = FaintBands().fit(frame(np.geomspace(1e-3, 3e-2, 40)))
    real = featurizer.transform(frame([1e-2] * 20))[PEAK]
    assert featurizer.transform(frame([0] * 20, noise=1e-3))[PEAK].median() < real.min()


def test_pure_noise_and_blanks_give_no_features():
    for y in (np.random.default_rng(0).normal(5, 1, (10, 1001)), np.zeros((10, 1001))):
        spectra = pd.DataFrame({"uv": [Spectrum(EV, row, "eV") for row in y]})
        assert FaintBands().fit_transform(spectra).shape == (10, 0)
