"""Steps and peak featurizers on synthetic spectra whose right answers are known."""

import numpy as np
import pandas as pd
import pybaselines
import pytest
from hypothesis import given, strategies as st
from sklearn.base import clone

from insplearn import InputError, Spectrum
from insplearn.registry.discovery import installed
from insplearn.storage import encoding

X = np.arange(200.0, 1800.0)
OWN = ("preprocessing", "uvvis", "raman", "ftir")
PARTS = [e for e in installed().entries if e.plugin in OWN and e.kind != "reader"]
NEEDED = {"band-normalise": {"low": 550, "high": 650}, "crop": {"low": 300, "high": 1500}}


def part(name, **parameters):
    entry = next(entry for entry in PARTS if entry.component.name == name)
    return entry.component.load()(**NEEDED.get(name, {}) | parameters)


def gaussian(centre, fwhm, x=X):
    return np.exp(-4 * np.log(2) * ((x - centre) / fwhm) ** 2)


def channel(rows, x=X, unit="raman-shift", **more):
    return pd.DataFrame({"s": [Spectrum(x, y, unit, "intensity", **more) for y in rows]})


def applied(name, rows, x=X, unit="raman-shift", **parameters):
    spectra = part(name, **parameters).fit_transform(channel(rows, x, unit))["s"]
    return spectra[0].x, np.array([spectrum.y for spectrum in spectra])


def mixtures(x=X):
    shares = np.linspace(0.2, 1, 6)[:, None]
    return gaussian(600, 40, x) + shares * gaussian(1200, 60, x) + shares * x / 4000


def values(table):
    return np.array([s.y for s in table["s"]]) if "s" in table else table.to_numpy()


every_part = pytest.mark.parametrize("name", [entry.component.name for entry in PARTS])


@every_part
def test_a_row_does_not_depend_on_its_company_and_survives_storage(name):
    rows = mixtures() + [gaussian(900, width) for width in (20, 30, 40, 60, 90, 120)]
    table = channel(rows).set_axis(list("abcdef"))
    fitted = clone(part(name))
    together = fitted.fit_transform(table)
    assert list(together.index) == list("abcdef")
    writer = encoding.Writer()
    alone = encoding.decode(writer.node(fitted), writer.arrays, None).transform(table.iloc[[4]])
    np.testing.assert_allclose(values(alone)[0], values(together)[4], atol=1e-10)
    np.testing.assert_array_equal(values(table), rows)


@every_part
def test_another_spacing_of_points_gives_the_same_result(name):
    fitted = part(name).fit(channel(mixtures()))
    finer = np.arange(150, 1900, 0.7)
    usual, other = (fitted.transform(channel(mixtures(x), x)) for x in (X, finer))
    if "s" in usual:
        resampled = [np.interp(usual["s"][0].x, s.x, s.y) for s in other["s"]]
        np.testing.assert_allclose(resampled, values(usual), atol=0.005 * np.ptp(values(usual)))
    else:
        np.testing.assert_allclose(other, usual, rtol=0.005)


@every_part
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_blank_and_very_short_spectra_pass(name):
    for x in (X, np.linspace(200, 1800, 40)):
        result = part(name).fit_transform(channel([*mixtures(x), 0 * x, 0 * x + 3], x))
        if "s" in result:
            assert np.abs(values(result)[-2:]).max() < 100
        else:
            assert result.iloc[-2:].isna().all(axis=None)


def test_crop_takes_its_range_in_any_unit():
    x, (y,) = applied("crop", [X], unit="nm", low=1.5, high=3.0, x_unit="eV")
    np.testing.assert_allclose(x[[0, -1]], [1239.842 / 3, 1239.842 / 1.5])
    np.testing.assert_allclose(y, x, atol=1e-3)


def test_resampling_lands_on_multiples_of_the_step_and_never_extrapolates():
    x, (y,) = applied("resample", [2 * X], step=25)
    np.testing.assert_allclose(x, np.arange(225, 1776, 25))
    np.testing.assert_allclose(y[1:-1], 2 * x[1:-1])
    with pytest.raises(InputError, match="covers 700 to 1799"):
        part("resample").fit(channel([X])).transform(channel([X[500:]], X[500:]))


def test_silicon_lies_at_its_known_shift():
    nm = np.linspace(540, 560, 2001)
    silicon = gaussian(547.157, 0.2, nm)  # 520.7 cm⁻¹ from a 532 nm laser.
    x, (y,) = applied("raman-shift", [silicon], nm, "nm", laser_nm=532)
    assert x[y.argmax()] == pytest.approx(520.7, abs=0.3)
    stated = channel([silicon], nm, "nm", metadata={"laser_nm": 532})
    np.testing.assert_array_equal(part("raman-shift").fit_transform(stated)["s"][0].x, x)
    with pytest.raises(InputError, match="laser_nm"):
        applied("raman-shift", [silicon], nm, "nm")


@pytest.mark.parametrize("spacing", [0.5, 2])
@pytest.mark.parametrize("order", [1, 2])
def test_derivatives_are_per_unit_of_x(spacing, order):
    fine = np.arange(200, 1800, spacing)
    x, (y,) = applied("derivative", [np.sin(fine / 100)], fine, order=order, width=20)
    exact = np.sin(x / 100 + order * np.pi / 2) / 100**order
    np.testing.assert_allclose(y[30:-30], exact[30:-30], atol=0.01 / 100**order)


def test_smoothing_removes_noise_and_keeps_a_band():
    noise = np.random.default_rng(0).normal(0, 0.05, len(X))
    x, (y,) = applied("smooth", [gaussian(900, 200) + noise], width=80)
    assert np.std(y - gaussian(900, 200, x)) < 0.012


@given(scale=st.floats(1e-3, 1e3), offset=st.floats(-10, 10))
def test_normalising_removes_scale_and_offset(scale, offset):
    rows = [mixtures()[0], scale * mixtures()[0] + offset]
    results = {name: applied(name, rows)[1] for name in ("snv", "min-max", "msc")}
    for first, second in results.values():
        np.testing.assert_allclose(first, second, atol=1e-7 * (1 + scale))
    assert [results["snv"][1].mean(), results["snv"][1].std(ddof=1)] == pytest.approx(
        [0, 1], abs=1e-8
    )
    assert [results["min-max"][1].min(), results["min-max"][1].max()] == [0, 1]


def test_areas_and_bands_are_scaled_to_one():
    rows = [5 * gaussian(600, 20) + 9 * gaussian(1200, 20)]
    x, (y,) = applied("area-normalise", rows)
    assert np.trapezoid(y, x) == pytest.approx(1)
    assert applied("band-normalise", rows)[1].max() == pytest.approx(9 / 5, rel=0.005)
    x, (y,) = applied("band-normalise", rows, by="area")
    assert np.trapezoid(y, x) == pytest.approx(14 / 5, rel=1e-4)


def test_emsc_removes_a_curved_background_by_the_training_mean():
    pure = mixtures()[0]
    fitted = part("emsc").fit(channel([pure, pure]))
    clean, corrected = values(fitted.transform(channel([pure, 3 * pure + (X / 900) ** 2 - 4])))
    np.testing.assert_allclose(corrected, clean, atol=1e-3)


@pytest.mark.parametrize("method", ["asls", "arpls", "snip", "mor", "imodpoly"])
def test_baselines_leave_the_peaks(method):
    noise = np.random.default_rng(0).normal(0, 0.005, len(X))
    peaks = gaussian(600, 20) + gaussian(1200, 30)
    x, (y,) = applied("baseline", [peaks + noise + 2 + (X / 1500) ** 2], method=method, width=200)
    assert np.abs(y - np.interp(x, X, peaks))[200:-200].max() < 0.06


def test_the_baseline_of_block_means_is_that_of_pybaselines_on_every_point():
    x, (y,) = applied("baseline", mixtures()[:1], width=400)
    raw = np.interp(x, X, mixtures()[0])
    stock = pybaselines.Baseline(x).asls(raw, lam=(400 / (2 * np.pi * (x[1] - x[0]))) ** 4)[0]
    np.testing.assert_allclose(y, raw - stock, atol=0.003)


def test_the_infrared_default_is_the_baseline_of_pybaselines_and_then_snv():
    short = np.linspace(1000, 4000, 50)  # Too few points for blocks.
    rows = np.random.default_rng(0).random((20, 50))
    by_steps = part("baseline", width=2000).fit_transform(channel(rows, short, "cm-1"))
    expected = values(part("snv").fit_transform(by_steps))
    np.testing.assert_allclose(applied("ftir-default", rows, short, "cm-1")[1], expected, atol=1e-6)


def test_cosmic_rays_go_and_sharp_bands_stay():
    rng = np.random.default_rng(0)
    clean = (
        rng.poisson(200 + 3000 * gaussian(600, 1.2) + 5000 * gaussian(1200, 80), (10, len(X))) * 1.0
    )
    clean[7] += 4000 * gaussian(900, 3)
    struck = clean.copy()
    struck[0, 100] += 500
    struck[1, 1000:1002] += 9000
    struck[2, 1400:1403] += [600, 3000, 500]
    _, rows = applied("cosmic-rays", struck)
    np.testing.assert_array_equal(rows[3:], clean[3:])
    assert (np.abs(rows - clean) < 5 * np.sqrt(clean)).all()


@pytest.mark.parametrize("positions", [None, [860], 861])
def test_a_detector_seam_is_closed(positions):
    clean = gaussian(800, 600) + np.random.default_rng(0).normal(0, 3e-4, (3, len(X)))
    stepped = clean + np.outer([0.05, -0.03, 0.1], X > 860)
    np.testing.assert_allclose(
        applied("detector-seams", stepped, positions=positions)[1], clean, atol=2e-3
    )


def test_a_seam_can_be_scaled_and_none_is_found_in_a_smooth_spectrum():
    clean = np.array([1 + gaussian(800, 600) + gaussian(400, 4)])
    scaled = clean * np.where(X > 860, 1.2, 1)
    np.testing.assert_allclose(applied("detector-seams", scaled, by="scale")[1], clean, atol=1e-4)
    np.testing.assert_array_equal(applied("detector-seams", clean)[1], clean)


@pytest.mark.parametrize("name", ["raman-peaks", "ftir-peaks", "uvvis-peaks"])
def test_peaks_have_their_analytic_measures_and_an_absent_one_is_missing(name):
    rng = np.random.default_rng(0)
    rows = [
        2 * gaussian(600 + d, 40) + h * gaussian(1200, 60) + X / 2000
        for d, h in [(-3, 1), (3, 0.5), (0, 0)]
    ]
    table = channel(rows + rng.normal(0, 0.002, (3, len(X))))
    featurizer = part(name).fit(table)
    found = featurizer.transform(table)
    assert list(found) == list(featurizer.bands_) and found.shape == (3, 9)
    area = np.sqrt(np.pi / np.log(2)) / 2
    np.testing.assert_allclose(found.iloc[:, 0], [597, 603, 600], atol=0.3)
    np.testing.assert_allclose(
        found.iloc[0, 1:], [2, 40, 80 * area, 1200, 1, 60, 60 * area, 0.75], rtol=0.03
    )
    assert found.iloc[2, 4:].isna().all()


def test_a_peak_on_the_flank_of_another_is_measured():
    table = channel([5 * gaussian(900, 100) + gaussian(830, 12) * 2])
    found = part("raman-peaks").fit_transform(table).filter(like="position")
    assert sorted(found.iloc[0]) == pytest.approx([830, 900], abs=6)


def test_noise_has_no_peaks_and_windows_can_be_given():
    noise = np.random.default_rng(0).normal(1, 0.01, (20, len(X)))
    assert part("raman-peaks").fit_transform(channel(noise)).shape == (20, 0)
    assert (
        part("raman-peaks", windows=[[500, 700]])
        .fit_transform(channel(noise))
        .isna()
        .all(axis=None)
    )


def test_the_raman_default_undoes_fluorescence_power_and_spikes():
    rng = np.random.default_rng(0)
    pure = 1000 * (gaussian(600, 20) + gaussian(1200, 30))
    rows = np.array([pure + 100, 3 * pure + 5000 * gaussian(0, 3000)]) + rng.normal(
        0, 2, (2, len(X))
    )
    rows[1, 700] += 20_000
    _, (first, second) = applied("raman-default", rows)
    assert np.abs(first - second).max() < 0.03 * first.max()


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("smooth", {"width": -1}, "above 0"),
        ("smooth", {"width": "wide"}, "must be a number"),
        ("smooth", {"width": 5000}, "whole range"),
        ("derivative", {"order": 1.5}, "whole number"),
        ("crop", {"low": 1, "high": 3}, "covers 200 to 1799"),
        ("resample", {"step": 1e-6}, "does not suit"),
        ("band-normalise", {"low": 5, "high": 9}, "fewer than two points"),
        ("baseline", {"method": "magic"}, "no baseline method"),
        ("baseline", {"options": {"p": 7}}, "asls fails"),
        ("detector-seams", {"positions": [5]}, "does not reach"),
        ("raman-peaks", {"windows": [[1, 2]]}, "fewer than 5 points"),
    ],
)
def test_a_bad_parameter_is_named(name, parameters, cause):
    with pytest.raises(InputError, match=cause):
        part(name, **parameters).fit_transform(channel(mixtures()))
