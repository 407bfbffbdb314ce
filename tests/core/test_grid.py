import numpy as np
import pytest
from hypothesis import given, strategies as st

from insplearn import InputError, Spectrum
from insplearn.grid import Grid


@given(st.integers(0, 10_000), st.integers(8, 200))
def test_a_straight_line_is_exact_on_any_uneven_axis(seed, size):
    x = np.r_[0, np.sort(np.random.default_rng(seed).uniform(0, 10, 40)), 10]
    grid = Grid(1, 9, size, "eV")
    sampled = grid.sample([Spectrum(x, 3 * x - 1, "eV")])[0]
    np.testing.assert_allclose(sampled[1:-1], 3 * grid.x[1:-1] - 1, atol=1e-9)


def test_spectra_in_several_units_land_on_one_grid():
    nm = np.linspace(400, 800, 2000)
    spectrum = Spectrum(nm, np.sin(nm / 40), "nm")
    rows = Grid(1.6, 3.0, 50, "eV").sample([spectrum, spectrum.to("eV"), spectrum.to("cm-1")])
    np.testing.assert_allclose(rows, rows[[1, 1, 1]], atol=1e-9)


def test_a_short_spectrum_is_refused_with_both_ranges():
    with pytest.raises(InputError, match="covers 450 to 800 nm, but the model needs 400 to 700 nm"):
        Grid(400, 700, 10, "nm").sample([Spectrum([450, 800], [0, 1], "nm")])
