import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot

from insplearn import Spectrum


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def test_a_spectrum_plots_its_points_on_one_new_figure():
    axes = Spectrum([900, 1000, 1100], [1, 3, 2], "cm-1", "absorbance").plot(color="black")
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), [[900, 1], [1000, 3], [1100, 2]])
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Wavenumber (cm⁻¹)", "Absorbance")
    assert axes.xaxis_inverted()
    assert [pyplot.figure(number) for number in pyplot.get_fignums()] == [axes.figure]


def test_spectra_share_the_axes_that_they_are_given():
    axes = Spectrum([1, 2], [1, 3]).plot()
    assert Spectrum([1, 2], [2, 4]).plot(axes) is axes
    assert (len(axes.lines), len(pyplot.get_fignums())) == (2, 1)
    assert axes.get_xlabel() == "x (unit unstated)"


def test_a_notebook_shows_a_name_as_text_and_no_second_figure():
    html = Spectrum([1, 2], [1, 3], "eV", name="<i>film</i>")._repr_html_()
    assert "&lt;i&gt;film" in html
    assert "<i>" not in html
    assert 'src="data:image/svg+xml' in html
    assert pyplot.get_fignums() == []


def test_matplotlib_is_imported_only_to_draw():
    names = "Spectrum, Dataset, fit, load_model"
    program = f"import sys; from insplearn import {names}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
