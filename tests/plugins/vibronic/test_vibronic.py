from math import exp, factorial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from sklearn.base import clone

from insplearn import InputError, Spectrum, load
from insplearn.data.units import HC_EV_NM
from insplearn_plugins.vibronic.expert import VibronicFeatures
from insplearn_plugins.vibronic.franck_condon import FranckCondon
from insplearn_plugins.vibronic.lineshape import aggregate_absorbance

NM = np.arange(320, 2600, 1.0)
EV = HC_EV_NM / NM


def band(centre, width):
    return np.exp(-(((EV - centre) / width) ** 2) / 2)


def frame(**channels):
    return pd.DataFrame({c: [Spectrum(NM, y, "nm") for y in ys] for c, ys in channels.items()})


def spano(energy, e00, bandwidth, disorder, amplitude=1.0, baseline=0.0):
    """The published form, term by term, for S = 1 and a phonon of 0.18 eV."""
    total = 0
    for m in range(6):
        coupling = sum(1 / (factorial(n) * (n - m)) for n in range(15) if n != m)
        height = exp(-1) / factorial(m) * (1 - bandwidth * exp(-1) / 0.36 * coupling) ** 2
        centre = e00 + 0.18 * m + bandwidth * exp(-1) * (1 / factorial(m) - 1) / 2
        total += height * np.exp(-(((energy - centre) / disorder) ** 2) / 2)
    return amplitude * total + baseline


PEAKS = 0.8 * band(2.07, 0.05) + band(2.26, 0.05) + 0.5 * band(2.45, 0.05)


@pytest.fixture(scope="module")
def pbttt(shared):
    sheet = shared / "data/pbttt/spring24_solvtemp_jpm.csv"
    return load(sheet, channels=["postanneal", "postdope"], x_unit="nm")


def test_the_features_of_known_bands_are_their_positions_and_ratios():
    features = VibronicFeatures().fit_transform(frame(postanneal=[PEAKS], postdope=[1 - EV / 4]))
    bleach = 1 - 2.265 / 4
    assert list(features.iloc[0, :3]) == pytest.approx([2.07, 2.26, 2.45], abs=0.012)
    assert features["A00/A01"][0] == pytest.approx(0.8, abs=0.03)
    assert features["bleaching"][0] == pytest.approx(1 - bleach, abs=0.03)
    assert features["anion"][0] == pytest.approx((1 - 1.42 / 4) / bleach, rel=1e-4)
    assert features["polaron"][0] == pytest.approx((1 - 0.52 / 4) / bleach, rel=1e-4)


def test_the_features_agree_with_the_reference(pbttt, shared):
    reference = pd.read_csv(shared / "data/pbttt-reference/expert.csv", index_col=0)
    reference.columns = ["E00", "E01", "E02", "A00/A01", "anion", "bleaching", "polaron"]
    features = VibronicFeatures().fit_transform(pbttt)
    errors = (features - reference).abs()
    assert features.drop(columns="E02").notna().all(axis=None)
    assert features["E02"].notna().sum() >= 115
    assert (features.corrwith(reference) > 0.98).all()
    assert errors[["E00", "E01"]].max(axis=None) < 0.003 and errors.max(axis=None) < 0.012


@pytest.mark.parametrize("featurizer", [VibronicFeatures(), FranckCondon()])
def test_the_unit_quantity_and_spacing_change_nothing(featurizer):
    y = spano(EV, 2.07, 0.08, 0.06)
    fitted = clone(featurizer).fit(frame(film=[y]))
    resaved = Spectrum(EV[::2], 100 * 10 ** -y[::2], "eV", "transmittance-percent")
    again = fitted.transform(pd.DataFrame({"film": [resaved]}))
    np.testing.assert_allclose(again, fitted.transform(frame(film=[y])), atol=1e-3, equal_nan=False)


@pytest.mark.parametrize("featurizer", [VibronicFeatures(), FranckCondon()])
@pytest.mark.parametrize("noise", [0, 0.001, 0.01])
def test_a_peak_that_is_not_there_is_missing(featurizer, noise):
    random = np.random.default_rng(0)
    plain = [band(2.85, 0.25), 0 * EV, 0 * EV + 0.5, EV / 10] * 5
    films = frame(film=[y + random.normal(0, noise, len(y)) for y in plain])
    assert clone(featurizer).fit_transform(films).isna().all(axis=None)


def test_only_the_absent_peak_is_missing():
    features = VibronicFeatures().fit_transform(frame(film=[PEAKS - 0.5 * band(2.45, 0.05)]))
    assert list(features.columns[features.isna().iloc[0]]) == ["E02"]


def test_fewer_channels_and_a_shorter_range_give_the_features_that_they_can():
    short = pd.DataFrame({"postdope": [Spectrum(NM[:700], 1 - EV[:700] / 4, "nm")]})
    assert VibronicFeatures().fit(short).feature_names_ == ["anion"]
    undoped = VibronicFeatures().fit(frame(spectrum=[PEAKS]))
    assert undoped.feature_names_ == ["E00", "E01", "E02", "A00/A01"]
    assert [b.low for b in undoped.bands_["A00/A01"]] == [2.03, 2.2]
    with pytest.raises(InputError, match="covers 560 to"):
        undoped.transform(pd.DataFrame({"spectrum": [Spectrum(NM[240:], PEAKS[240:], "nm")]}))


def test_windows_and_channels_are_parameters():
    films = frame(a=[PEAKS], b=[band(1.7, 0.05)])
    features = VibronicFeatures(undoped="B", e00_window_ev=(1.6, 1.8)).fit_transform(films)
    assert features["E00"][0] == pytest.approx(1.7, abs=0.005)
    with pytest.raises(InputError, match="Any of a, b"):
        VibronicFeatures().fit(films)


@pytest.mark.parametrize("bandwidth", [0, 0.05, 0.12])
def test_the_peak_ratio_follows_spanos_formula(bandwidth):
    a00, a01 = aggregate_absorbance(np.array([2.0, 2.18]), 2.0, bandwidth, 0.01)
    expected = ((1 - 0.24 * bandwidth / 0.18) / (1 + 0.073 * bandwidth / 0.18)) ** 2
    assert a00 / a01 == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("truth", [(2.05, 0.12, 0.08), (2.1, 0.02, 0.06), (1.98, -0.04, 0.07)])
def test_the_fit_recovers_an_aggregate_beside_amorphous_chains(truth):
    ordered, amorphous = spano(EV, *truth), 0.2 * band(2.8, 0.15)
    noise = np.random.default_rng(0).normal(0, 0.001, len(EV))
    found = FranckCondon().fit_transform(frame(film=[ordered + amorphous + 0.03 + noise])).iloc[0]
    assert list(found[:3]) == pytest.approx(truth, abs=0.002)
    share = np.trapezoid(ordered, EV) / np.trapezoid(ordered + amorphous, EV)
    assert found["aggregate_fraction"] == pytest.approx(share, abs=0.015)


def test_the_fit_of_real_films_is_the_one_that_scipy_finds(pbttt):
    films = pbttt.iloc[::16]
    fitted = FranckCondon().fit(films)
    values = fitted.grid_.sample(list(films["postanneal"]))
    for y, found in zip(values, fitted.transform(films).to_numpy(), strict=True):
        stock = curve_fit(spano, fitted.grid_.x, y, p0=(2.1, 0.05, 0.08, 0.4, 0))[0]
        np.testing.assert_allclose(found[:3], stock[:3], atol=1e-4)
