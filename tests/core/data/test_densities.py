"""An intensity per nm becomes one per eV or cm⁻¹ with its areas kept. Nothing else changes."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from insplearn import InputError, Spectrum
from insplearn.data.broadening import rebroadened
from insplearn.data.units import HC_EV_NM
from insplearn.grid import Grid

NM = np.linspace(350, 1100, 3001)


def per_ev(energy_ev, width_ev=0.12):
    return np.exp(-(((energy_ev - 2) / width_ev) ** 2) / 2) / (width_ev * np.sqrt(2 * np.pi))


def emission(width_ev=0.12, quantity="intensity", modality="uvvis"):
    return Spectrum(
        NM, per_ev(HC_EV_NM / NM, width_ev) * HC_EV_NM / NM**2, "nm", quantity, modality
    )


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(["nm", "eV", "cm-1"]), max_size=4), st.floats(0.03, 0.15))
def test_an_emission_keeps_its_area_on_any_route(units, width_ev):
    spectrum = emission(width_ev)
    for unit in [*units, "eV"]:
        spectrum = spectrum.to(unit)
        assert np.trapezoid(spectrum.y, spectrum.x) == pytest.approx(1, rel=1e-4)
    assert spectrum.y == pytest.approx(per_ev(spectrum.x, width_ev))


def test_a_grid_gives_the_jacobian_to_densities_alone():
    grid = Grid(1.5, 2.5, 201, "eV")
    spectra = [emission(), emission(quantity="absorbance"), emission(modality="raman")]
    light, ratio, counts = grid.sample(spectra)
    assert light == pytest.approx(per_ev(grid.x), abs=1e-3)
    assert ratio == pytest.approx(per_ev(grid.x) * grid.x**2 / HC_EV_NM, abs=1e-5)
    assert counts == pytest.approx(ratio)


def test_a_grid_stored_without_the_jacobian_samples_as_it_did():
    stored = object.__new__(Grid)
    vars(stored).update(low=1.5, high=2.5, size=50, x_unit="eV")
    assert stored.sample([emission()]) == pytest.approx(
        Grid(1.5, 2.5, 50, "eV").sample([emission(quantity="absorbance")])
    )


def test_an_emission_is_broadened_in_energy():
    wider = np.hypot(0.12, 0.2 / np.sqrt(8 * np.log(2)))
    assert rebroadened(emission(), 0.2).y == pytest.approx(emission(wider).y, abs=1e-6)


@pytest.mark.parametrize("quantity", ["kubelka-munk", "derivative", "other", "intensity", None])
def test_only_ratios_convert_to_absorbance(quantity):
    with pytest.raises(InputError, match="cannot be converted to absorbance"):
        emission(quantity=quantity).to_absorbance()
