import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn import InputError, Spectrum
from insplearn.checking import check
from insplearn.cluster_split import cluster_split
from insplearn_plugins.study.stressing import stress

NM = np.arange(700.0, 400.0, -5)
rng = np.random.default_rng(0)
AMOUNT, HEAT = rng.uniform(0.2, 1, (2, 24))
MATRIX = AMOUNT[:, None] * np.exp(-(((NM - 480) / 30) ** 2)) + rng.normal(0, 0.002, (24, len(NM)))
COLUMNS = {"amount": AMOUNT, "heat": HEAT, "copy": 2 * AMOUNT}
DATA = insplearn.from_arrays(MATRIX, NM, "nm", COLUMNS)
WIDE = pd.DataFrame(MATRIX, columns=[f"{x:g} nm" for x in NM]).assign(**COLUMNS)
QUICK = {"recipe": "pls", "baselines": False}

USES = {
    "fit": lambda data: insplearn.fit(data, "amount", **QUICK).predictions["predicted"],
    "compare": lambda data: insplearn.compare(data, "amount", recipes=["pls"])["rmse"],
    "featurize": lambda data: insplearn.featurize(data, "auc").iloc[:, 1:],
    "check": lambda data: check(data).channels[0].y_range,
    "split": lambda data: cluster_split(data, "amount", conditions=["heat"]).wcss,
    "stress": lambda data: stress(
        data, "amount", recipe="pls", broadenings_ev=[], noises=[0.1], shares=[0.5], workers=1
    ).instruments["rmse"],
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "wide.csv"
    WIDE.to_csv(path, index_label="sample")
    return path


@pytest.fixture(scope="module")
def model():
    return insplearn.fit(DATA, "amount", **QUICK).model


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_every_function_gives_one_answer_for_each_kind_of_data(use, path):
    expected = use(DATA)
    for data in (pd.DataFrame(DATA), WIDE, path, str(path)):
        np.testing.assert_allclose(use(data), expected, atol=1e-9)


def test_only_named_columns_are_inputs_even_if_they_look_like_positions():
    assert insplearn.fit(WIDE, "amount", **QUICK).model.part_for(None).inputs.categories_ == {}
    table = WIDE.iloc[:, 40:50].assign(amount=AMOUNT)
    found = insplearn.fit(table, "amount", conditions=list(table)[:10], recipe="conditions")
    assert found.model.channels == []
    assert np.corrcoef(found.model.predict(table)["predicted"], AMOUNT)[0, 1] > 0.9


def test_a_model_takes_every_kind_of_data(model, path):
    spectra = [Spectrum(NM, y, "nm") for y in MATRIX]
    many = [MATRIX, MATRIX.tolist(), pd.DataFrame(MATRIX), WIDE, spectra, DATA["spectrum"], path]
    for data in [*many, pd.DataFrame(MATRIX, columns=NM)]:
        np.testing.assert_allclose(model.predict(data)["predicted"], AMOUNT, atol=0.01)
    for one in (MATRIX[3], pd.Series(MATRIX[3]), spectra[3], WIDE.iloc[3], DATA.iloc[3]):
        assert model.predict(one)["predicted"].item() == pytest.approx(AMOUNT[3], abs=0.01)
    explained = model.explain(MATRIX[3])
    total = explained.baseline + explained.contributions.to_numpy().sum()
    assert total == pytest.approx(AMOUNT[3], abs=0.01)


def test_a_stored_model_remembers_that_its_columns_fell(path, tmp_path):
    insplearn.save_model(insplearn.fit(path, "amount", **QUICK).model, tmp_path / "m.insplearn")
    found = insplearn.load_model(tmp_path / "m.insplearn").predict(MATRIX)
    np.testing.assert_allclose(found["predicted"], AMOUNT, atol=0.01)
    assert "from 700 to 405 nm" in found["notes"][0]


def test_a_gap_in_training_leaves_the_axis_whole():
    gapped = MATRIX.copy()
    gapped[0, 5] = np.nan
    data = insplearn.from_arrays(gapped, NM, "nm", COLUMNS)
    found = insplearn.fit(data, "amount", **QUICK).model.predict(MATRIX)
    np.testing.assert_allclose(found["predicted"], AMOUNT, atol=0.01)


def test_conditions_are_passed_beside_a_matrix():
    recipe = {"steps": [{"featurizer": "auc", "min_max": False}], "model": {"name": "ridge"}}
    data = DATA.assign(total=AMOUNT + HEAT)
    model = insplearn.fit(data, "total", conditions=["heat"], recipe=recipe).model
    expected = model.predict(data)["predicted"]
    assert model.predict(MATRIX, conditions={"heat": HEAT})["predicted"].equals(expected)
    one = model.predict(MATRIX[0], conditions={"heat": HEAT[0]})
    assert one["predicted"].item() == pytest.approx(expected[0])
    with pytest.raises(InputError, match='needs the condition "heat"'):
        model.predict(MATRIX)


def test_a_matrix_of_another_width_is_refused(model):
    with pytest.raises(InputError, match=r"59 columns, but the training axis \(700 to 405 nm\)"):
        model.predict(MATRIX[:, 1:])
    with pytest.raises(InputError, match="transposed"):
        model.predict(MATRIX.T)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spectrum": [Spectrum(NM + i / 50, y, "nm") for i, y in enumerate(MATRIX)]}, "share one"),
        ({"second": DATA["spectrum"]}, "A matrix is one channel"),
    ],
)
def test_a_model_without_one_axis_refuses_a_matrix(changes, message):
    with pytest.raises(InputError, match=message):
        insplearn.fit(DATA.assign(**changes), "amount", **QUICK).model.predict(MATRIX)
