import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from matplotlib.figure import Figure

import insplearn
from insplearn import Axis, Component, InputError, Modality, Spectrum, hookimpl
from insplearn.channels.common_terms import settle
from insplearn.data.broadening import rebroadened
from insplearn.features import Band
from insplearn.recipes import build_part

ANGLE = np.arange(10, 40, 0.25)


def add(registry, **hooks):
    members = {f"insplearn_{k}": hookimpl(lambda self, *, v=v: v) for k, v in hooks.items()}
    registry.add_plugin(type("Plugin", (), members)(), "theirs")


def terms_of(x, *terms):
    return settle([Spectrum(x, np.zeros(len(x)), *terms)], "scan")[0]


@pytest.fixture
def diffraction(registry):
    axis = Axis("two-theta", "2θ (°)", symbol="°", spellings=("2theta", "deg"), descending=True)
    ranges = {"two-theta": (0, 180)}
    xrd = Modality(
        "xrd", "XRD", x_unit="two-theta", quantity="intensity", ranges=ranges, y_label="Counts"
    )
    add(registry, axes=[axis], modalities=[xrd])


def test_an_axis_is_unknown_without_its_plugin():
    with pytest.raises(InputError, match=r'"two-theta" is not one of nm.*install'):
        Spectrum(ANGLE, ANGLE, "two-theta")


def test_an_own_axis_converts_to_no_other(diffraction):
    scan = Spectrum(ANGLE, ANGLE, "two-theta")
    with pytest.raises(InputError, match="two-theta cannot be converted to eV"):
        scan.to("eV")
    with pytest.raises(InputError, match="nm cannot be converted to two-theta"):
        scan.replace(x_unit="nm").to("two-theta")
    with pytest.raises(InputError, match="a width in eV has no meaning"):
        rebroadened(scan, 0.1)


def test_an_own_axis_labels_figures_and_bands(diffraction):
    axes = Spectrum(ANGLE, ANGLE, "two-theta", "intensity", "xrd").plot(Figure().subplots())
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("2θ (°)", "Counts")
    assert axes.xaxis_inverted()
    assert str(Band("scan", 10, 12, "two-theta")) == "scan 10–12 °"


def test_the_axis_and_the_modality_imply_each_other(diffraction):
    expected = {"x_unit": "two-theta", "quantity": "intensity", "modality": "xrd"}
    assert vars(terms_of(ANGLE, "two-theta")) == expected
    assert vars(terms_of(ANGLE, None, None, "xrd")) == expected
    with pytest.raises(InputError, match=r"Give --x-unit.* two-theta"):
        terms_of(ANGLE * 100, None, None, "xrd")


def test_smoothing_by_default_keeps_a_peak_on_an_own_axis(diffraction):
    scan = Spectrum(ANGLE, np.exp(-((ANGLE - 25) ** 2)), "two-theta")
    smooth = build_part("preprocessor", "smooth").fit_transform(pd.DataFrame({"scan": [scan]}))
    assert smooth["scan"].iloc[0].y.max() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("heading", "option"), [("2theta", None), ("2Theta (deg)", None), ("x", "Two-Theta")]
)
def test_a_text_file_is_read_on_an_own_axis(diffraction, tmp_path, heading, option):
    pd.DataFrame({heading: ANGLE, "counts": ANGLE**2}).to_csv(tmp_path / "a.csv", index=False)
    (scan,) = insplearn.read(tmp_path / "a.csv", x_unit=option)
    assert (scan.x_unit, scan.modality, scan.x[0]) == ("two-theta", "xrd", 10)


@pytest.mark.parametrize("title", ["{}°", "{} deg", "2theta_{}", "2Theta{}"])
def test_a_wide_header_names_an_own_axis(diffraction, tmp_path, title):
    table = pd.DataFrame(np.random.default_rng(0).random((3, len(ANGLE))), index=list("abc"))
    table.set_axis(map(title.format, ANGLE), axis=1).to_csv(tmp_path / "w.csv", index_label="id")
    scan = insplearn.load(tmp_path / "w.csv")["spectrum"].iloc[0]
    assert scan.x_unit == "two-theta"
    np.testing.assert_array_equal(scan.x, ANGLE)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(200, 2500).filter(lambda nm: abs(nm - 750) > 1e-6), st.sampled_from(["nm", "eV"]))
def test_spectra_from_750_nm_on_are_near_infrared_in_either_unit(start, unit):
    x = Spectrum([start, start + 100], [0, 0], "nm").to(unit).x
    assert terms_of(x, unit).modality == ("nir" if start > 750 else "uvvis")


def test_the_inner_range_wins_and_overlapping_ones_ask(registry):
    ranges = {"xanes": (100, 1e5), "xps": (20, 1500)}
    add(registry, modalities=[Modality(k, "", ranges={"eV": v}) for k, v in ranges.items()])
    assert [terms_of(x, "eV").modality for x in ([7000, 7100], [1, 3])] == ["xanes", "uvvis"]
    with pytest.raises(InputError, match=r"could be .*xanes or xps.*--modality"):
        terms_of([280, 300], "eV")


def test_a_range_that_no_modality_has_is_refused():
    with pytest.raises(InputError, match="Check --x-unit"):
        terms_of([0, 3000], "eV")


def test_a_modality_that_only_auto_for_names_is_accepted(registry, tmp_path):
    add(registry, featurizers=[Component("edge", "math:sqrt", "", auto_for=("exafs", "*"))])
    (tmp_path / "a.csv").write_text("1,0.1\n2,0.2\n3,0.3\n")
    assert insplearn.read(tmp_path / "a.csv", modality="EXAFS")[0].modality == "exafs"
    assert "*" not in registry.modalities()


@pytest.mark.parametrize("fields", [{"relabels": [1]}, {"ranges": {"nm": (2, 1)}}])
def test_a_bad_description_fails_where_it_is_made(fields):
    with pytest.raises((TypeError, ValueError), match="'bad'"):
        Modality("bad", "", **fields)


def test_the_modality_in_the_manual_installs_fits_and_predicts(tmp_path):
    import zipfile

    from hatchling.builders.wheel import WheelBuilder

    page = (Path(__file__).parents[3] / "docs" / "plugins.md").read_text(encoding="utf-8")
    (tmp_path / "insplearn_powder").mkdir()
    for name, text in re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)```", page, re.S | re.M):
        (tmp_path / name).write_text(text, encoding="utf-8")
    (wheel,) = WheelBuilder(str(tmp_path)).build(directory=str(tmp_path / "dist"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    (tmp_path / "lab").mkdir()
    rng = np.random.default_rng(0)
    strains = rng.uniform(0, 1, 24).round(3)
    for number, strain in enumerate(strains):
        counts = rng.poisson(50 + 2000 * np.exp(-((ANGLE - 25 - strain) ** 2)))
        np.savetxt(tmp_path / "lab" / f"scan{number}.xye", np.c_[ANGLE, counts, counts**0.5])
    sheet = pd.DataFrame({"sample": [f"scan{n}" for n in range(24)], "strain": strains})
    sheet.to_csv(tmp_path / "lab" / "samples.csv", index=False)
    script = """
import insplearn
from insplearn.kit.conformance import check_component
data = insplearn.load("samples.csv").with_roles(targets=["strain"])
check_component("reader", "xye", path="scan0.xye")
check_component("modality", "powder", data=data)
result = insplearn.fit(data, extras=False)
assert not [each for each in result.assumptions if "left out" in each.message]
insplearn.save_model(result.model, "../model")
model = insplearn.load_model("../model")
assert not model.notes and abs(model.predict(data)["predicted"].values - data["strain"]).max() < 0.1
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path / "lab", env=environment, check=True
    )
    with pytest.raises(InputError, match="insplearn-powder"):
        insplearn.load_model(tmp_path / "model")
