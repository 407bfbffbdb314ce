import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import insplearn
from insplearn import InputError

TARGET = "<i>amount</i>"
NM, AMOUNT = np.arange(400.0, 700.0, 5), np.random.default_rng(0).uniform(0.2, 1, 20)
MATRIX = np.outer(AMOUNT, np.exp(-(((NM - 520) / 30) ** 2)))
DATA = insplearn.from_arrays(
    MATRIX, NM, "nm", {TARGET: AMOUNT, "heat": -AMOUNT, "lab": "<i>A"}, channel="<i>uv"
)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def result():
    return insplearn.fit(DATA, TARGET, recipe="pls", baselines=False)


def test_the_figures_are_those_of_the_report(result, tmp_path):
    page = result.save(tmp_path)[-1].read_text(encoding="utf-8")
    names = [name.replace("<", "&lt;").replace(">", "&gt;") for name in result.figures()]
    assert names == re.findall(r'download="(.*?)\.svg"', page)
    assert len(names) >= 5
    assert pyplot.get_fignums() == []


def test_a_result_plots_any_of_them_by_name(result):
    points = result.plot().collections[0].get_offsets()
    np.testing.assert_array_equal(points, result.predictions[["measured", "predicted"]])
    assert result.plot("thresholds").get_ylabel() == "Wrong side (%)"
    assert len(pyplot.get_fignums()) == 2
    with pytest.raises(InputError, match="parity"):
        result.plot("parody")


def test_a_model_plots_its_strongest_band(result):
    bars = result.model.plot().figure.axes[1].patches
    assert max(bars, key=lambda bar: bar.get_height()).get_center()[0] == pytest.approx(520, abs=30)


def test_a_dataset_plots_its_spectra_coloured_by_the_target():
    (lines,) = DATA.with_roles(targets=[TARGET]).plot().collections
    np.testing.assert_array_equal([line[:, 1] for line in lines.get_segments()], MATRIX)
    np.testing.assert_array_equal(lines.get_array(), AMOUNT)
    np.testing.assert_array_equal(DATA.plot(color_by="heat").collections[0].get_array(), -AMOUNT)
    with pytest.raises(InputError, match="column of numbers"):
        DATA.plot(color_by="lab")


def test_a_dataset_keeps_the_plots_of_pandas():
    expected = np.column_stack([AMOUNT, -AMOUNT])
    scatter = DATA.plot.scatter(TARGET, "heat")
    np.testing.assert_array_equal(scatter.collections[0].get_offsets(), expected)
    np.testing.assert_array_equal(DATA.plot(x=TARGET, y="heat").lines[0].get_xydata(), expected)
    assert len(DATA[[TARGET, "heat"]].plot().lines) == 2


def test_a_notebook_shows_users_words_as_text(result):
    for shown in (DATA, result, result.model):
        html = shown._repr_html_()
        assert "&lt;i&gt;amount" in html
        assert "<i>" not in html


def test_the_example_notebook_runs_and_shows_each_plot_once(tmp_path):
    nbclient, nbformat = map(pytest.importorskip, ["nbclient", "nbformat"])
    notebook = nbformat.read(Path(__file__).parents[3] / "examples" / "tour.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    images = [sum("image/png" in out.get("data", {}) for out in cell.outputs) for cell in cells]
    assert images == [len(re.findall(r"\.plot\(|\.figures\(\)\[", cell.source)) for cell in cells]
    assert sum(images) >= 4
