import numpy as np
import pandas as pd
import pytest

from insplearn import InputError, Spectrum
from insplearn.recipes.recipe import build_part

X = np.linspace(400, 700, 61)
MATRIX = np.exp(-(((X - 520) / 30) ** 2)) * np.arange(1, 9)[:, None]
PREPROCESSORS = ["snv", "crop", "cosmic-rays", "nir-default"]
FEATURIZERS = ["auc", "ga-auc", "auc-per-point", "faint-bands", "uvvis-peaks", "vibronic"]


def part(name):
    return build_part("preprocessor" if name in PREPROCESSORS else "featurizer", name)


@pytest.mark.parametrize("numbers", [MATRIX, pd.DataFrame(MATRIX, columns=X)], ids=type)
@pytest.mark.parametrize("name", PREPROCESSORS + FEATURIZERS)
def test_a_part_refuses_numbers_without_an_axis(name, numbers):
    with pytest.raises(InputError, match="give a matrix its axis"):
        part(name).fit_transform(numbers, np.arange(8))


@pytest.mark.parametrize("name", ["snv", "auc"])
def test_a_fitted_part_refuses_them_too(name):
    fitted = part(name).fit(pd.DataFrame({"film": [Spectrum(X, y, "nm") for y in MATRIX]}))
    with pytest.raises(InputError, match="give a matrix its axis"):
        fitted.transform(pd.DataFrame(MATRIX, columns=X))
