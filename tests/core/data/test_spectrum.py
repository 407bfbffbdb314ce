import numpy as np
import pytest
from hypothesis import given, strategies as st

from insplearn import InputError, Spectrum
from insplearn.data.spectrum import convert_axis

units = st.sampled_from(["nm", "eV", "cm-1"])


def test_conversions_match_codata():
    assert convert_axis([1], "eV", "nm") == pytest.approx(1239.841984)
    assert convert_axis([1], "eV", "cm-1") == pytest.approx(8065.543937)
    assert convert_axis([500], "nm", "cm-1") == pytest.approx(20_000)


@given(st.lists(st.integers(1, 10_000), min_size=2, max_size=30, unique=True), units, units)
def test_a_round_trip_keeps_each_value_at_its_position(x, source, target):
    spectrum = Spectrum(x, np.sqrt(x), source)
    converted = spectrum.to(target)
    assert (np.diff(converted.x) > 0).all()
    assert sorted(converted.y) == sorted(spectrum.y)
    np.testing.assert_allclose(converted.to(source).x, converted.to(source).y ** 2)


def test_a_raman_shift_is_not_a_wavenumber():
    with pytest.raises(InputError, match="laser"):
        Spectrum([1, 2], [0, 0], "raman-shift").to("cm-1")


def test_percent_transmittance_becomes_absorbance():
    spectrum = Spectrum([1, 2, 3], [100, 1, -0.1], quantity="transmittance-percent")
    assert spectrum.to_absorbance().y == pytest.approx([0, 2, 6])


def test_a_spectrum_cannot_be_changed_through_its_arrays():
    y = np.array([1.0, 2.0])
    spectrum = Spectrum([1, 2], y)
    y[0] = 9
    assert spectrum.y[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        spectrum.y[0] = 9


def test_points_at_one_position_are_averaged():
    assert Spectrum([2, 1, 2], [1, 5, 3]).y.tolist() == [5, 2]
