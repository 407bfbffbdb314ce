import numpy as np
import pytest

from insplearn import InputError


def changed(data, change):
    return data.assign(postanneal=[change(spectrum) for spectrum in data["postanneal"]])


def on_another_grid(spectrum):
    x = np.linspace(spectrum.x[0], spectrum.x[-1], 1777)
    return spectrum.replace(x=x, y=np.interp(x, spectrum.x, spectrum.y))


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.to("eV"),
        lambda s: s.replace(y=100 * 10**-s.y, quantity="transmittance-percent"),
        lambda s: s.replace(x=s.x[::-1], y=s.y[::-1]),
        lambda s: s.replace(x_unit=None, quantity=None, modality=None),
        on_another_grid,
    ],
)
def test_the_same_film_saved_another_way_gets_the_same_prediction(auto_result, new_films, change):
    expected = auto_result.model.predict(new_films[:10])
    found = auto_result.model.predict(changed(new_films[:10], change))
    np.testing.assert_allclose(found["predicted"], expected["predicted"], atol=0.1)
    assert (found["in_domain"] == expected["in_domain"]).all()


def test_a_prediction_does_not_depend_on_the_other_rows(auto_result, new_films):
    together = auto_result.model.predict(new_films[:20])["predicted"][3]
    assert auto_result.model.predict(new_films[3:4])["predicted"][0] == pytest.approx(together)


def test_a_spectrum_that_falls_short_is_refused(auto_result, new_films):
    with pytest.raises(InputError, match=r"covers 400 to 950 nm, but the model needs 30"):
        auto_result.model.predict(
            changed(new_films[:2], lambda s: s.replace(x=s.x[50:], y=s.y[50:]))
        )


def test_a_sample_without_its_spectrum_keeps_its_row(auto_result, new_films):
    data = new_films[:2].assign(postanneal=[None, new_films["postanneal"].iloc[1]])
    table = auto_result.model.predict(data)
    assert table["predicted"].isna().tolist() == [True, False]
    assert table["reason"][0] == "a spectrum is missing"


def test_ordinary_new_films_are_in_domain(auto_result, new_films):
    assert auto_result.model.predict(new_films)["in_domain"].mean() >= 0.9


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda s: s.replace(y=0 * s.y), "blank"),
        (lambda s: s.replace(y=np.random.default_rng(0).normal(0, 0.001, len(s.y))), "blank"),
        (lambda s: s.replace(y=np.interp(s.x - 20, s.x, s.y)), "unfamiliar shape"),
        (lambda s: s.replace(y=np.minimum(s.y, 0.9 * s.y.max())), "clipped"),
        (lambda s: s.replace(y=0.6 * np.exp(-(((s.x - 700) / 80) ** 2))), "unfamiliar shape"),
        (lambda s: s.replace(y=8 * s.y), "times as strong"),
    ],
)
def test_a_strange_spectrum_is_out_of_domain_with_its_reason(
    auto_result, new_films, change, reason
):
    table = auto_result.model.predict(changed(new_films[:10], change))
    assert not table["in_domain"].any()
    assert table["reason"].str.contains(reason).all()


def test_strange_conditions_are_out_of_domain(auto_result, new_films):
    data = new_films[:2].assign(annealing_temperature=[500, 150], CB=[30, 80], DCB=[30, 80], TOL=40)
    reasons = auto_result.model.predict(data)["reason"]
    assert "annealing_temperature is 500" in reasons[0]
    assert "CB, DCB, TOL break a relation" in reasons[1]


def test_an_explanation_adds_up_and_finds_the_informative_band(auto_result, films):
    explanation = auto_result.model.explain()
    total = explanation.baseline + explanation.contributions.sum(axis=1)
    np.testing.assert_allclose(total, auto_result.model.predict(films)["predicted"], atol=1e-6)
    known = films.provenance["informative_band"]
    leading = [explanation.bands[name][0] for name in explanation.importance.index[:3]]
    assert any(known["low"] <= band.centre_in("eV") <= known["high"] for band in leading)
    one = auto_result.model.explain(sample="film009")
    np.testing.assert_allclose(
        one.contributions.iloc[0], explanation.contributions.iloc[8], atol=1e-3
    )
