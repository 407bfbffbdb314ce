import numpy as np
import pytest
from hypothesis import given, strategies as st

import insplearn
from insplearn import InputError, Spectrum
from insplearn.data.broadening import broaden, rebroadened
from insplearn.data.spectrum import Sticks
from insplearn.recipes.augmentation import Augmentation, with_broadening, with_noise

EV = np.linspace(0.5, 2.5, 801)
LINE = Sticks((1.5,), (1.0,))


@given(st.floats(0.02, 0.15), st.floats(0.001, 0.15), st.sampled_from(["eV", "nm", "cm-1"]))
def test_the_widths_of_a_measured_gaussian_and_its_blur_add_in_quadrature(own, blur, unit):
    spectrum = Spectrum(EV, broaden(LINE, EV, own, "gaussian"), "eV").to(unit)
    expected = broaden(LINE, EV, np.hypot(own, blur), "gaussian")
    np.testing.assert_allclose(
        rebroadened(spectrum, blur).to("eV").y, expected, atol=0.01 * expected.max()
    )


def test_a_blur_leaves_a_flat_spectrum_flat_to_its_ends():
    np.testing.assert_allclose(rebroadened(Spectrum(EV, np.ones_like(EV), "eV"), 1).y, 1)


def test_a_simulated_spectrum_can_be_sharpened():
    spectrum = Spectrum(EV, broaden(LINE, EV, 0.2), "eV", sticks=LINE)
    assert rebroadened(spectrum, 0.02).y.max() == pytest.approx(2 / (np.pi * 0.02))


@pytest.mark.parametrize("width", [0, -1, 50, np.nan])
def test_a_width_that_cannot_be_in_ev_is_refused(films, width):
    with pytest.raises(InputError, match="broadening"):
        with_broadening(films, width)


def test_copies_stay_in_the_group_of_their_sample(films):
    y = films["conductivity"].to_numpy()
    data, labels = Augmentation(copies=2, noise=0.1).apply(films, y, seed=0)
    assert (labels.reshape(3, -1) == y).all()
    assert (data.group_codes().reshape(3, -1) == films.group_codes()).all()
    assert not np.array_equal(data["postanneal"].iloc[0].y, data["postanneal"].iloc[60].y)


def test_training_across_widths_and_noise_holds_on_a_poorer_instrument(films, new_films):
    poor = with_noise(with_broadening(new_films, 0.25), 0.02)
    plain = {"model": {"name": "spectral-pls"}}
    robust = plain | {"augment": {"broadening_ev": [0.02, 0.4], "noise": 0.04}}
    errors = []
    for recipe in (plain, robust):
        model = insplearn.load_recipe(recipe).build().fit(films, films["conductivity"])
        errors.append(1 - model.score(poor, poor["conductivity"]))
    assert errors[1] < errors[0] / 2


def test_an_empty_augment_table_is_refused():
    with pytest.raises(InputError, match="broadening_ev, noise or"):
        insplearn.load_recipe({"augment": {"copies": 2}, "model": {"name": "ridge"}})


def test_copies_leave_the_quantity_that_new_files_are_read_in(films):
    dark = [s.replace(y=10**-s.y, quantity="transmittance") for s in films["postanneal"]]
    recipe = {"augment": {"noise": 0.001}, "model": {"name": "bayesian-linear"}}
    model = insplearn.fit(films.assign(postanneal=dark), recipe=recipe, baselines=False).model
    unstated = films.assign(postanneal=[s.replace(quantity=None) for s in dark])
    np.testing.assert_allclose(*(model.predict(d)["predicted"] for d in (unstated, films)))
