import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from insplearn import InputError, from_arrays, on_axis, regressor, transformer

NM = np.arange(400.0, 700.0, 3)
rng = np.random.default_rng(0)
AMOUNT, OTHER = rng.uniform(0.2, 1, (2, 30))
BANDS = np.exp(-(((NM - [[520], [590]]) / 25) ** 2))
MATRIX = np.column_stack([AMOUNT, OTHER]) @ BANDS + rng.normal(0, 0.002, (30, len(NM)))
FRAME = pd.DataFrame(MATRIX, columns=[f"{x:g} nm" for x in NM])


# One for each way of fitting. The checks' matrices have no unit, and as few as two columns, so
# they do not apply to a part that works in nm or eV, or to `emsc`, which needs five points.
@parametrize_with_checks(
    [
        *map(transformer, ["snv", "msc", "crop", "cosmic-rays", "nir-default", "auc", "products"]),
        regressor("pls"),
    ]
)
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)], ids=["rising", "falling"])
def test_a_preprocessor_keeps_the_columns_and_the_kind_of_table(order):
    matrix, frame = MATRIX[:, order], FRAME.iloc[:, order]
    expected = (matrix - matrix.mean(axis=1)[:, None]) / matrix.std(axis=1, ddof=1)[:, None]
    found = transformer("snv").fit_transform(matrix)
    assert type(found) is np.ndarray
    np.testing.assert_allclose(found, expected)
    labelled = transformer("snv").fit_transform(frame)
    np.testing.assert_allclose(labelled, expected)
    assert (list(labelled.columns), labelled.columns.name) == (list(NM[order]), "nm")


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_the_axis_passes_from_step_to_step(output):
    steps = [transformer("crop", low=430, high=610), transformer("derivative", width=15)]
    pipeline = make_pipeline(on_axis(NM, "nm"), *steps).set_output(transform=output)
    slopes = pipeline.fit_transform(np.outer(AMOUNT, NM))
    np.testing.assert_allclose(slopes, np.outer(AMOUNT, np.ones(61)))
    assert list(pipeline[-1].get_feature_names_out()[[0, -1]]) == ["430.0 nm", "610.0 nm"]


def test_numeric_labels_are_the_axis_and_other_columns_stay():
    frame = pd.DataFrame(MATRIX, columns=NM).assign(heat=OTHER)
    cropped = transformer("crop", low=430, high=460).fit_transform(frame)
    assert list(cropped.columns) == [*NM[10:21], "heat"]
    np.testing.assert_allclose(cropped, np.column_stack([MATRIX[:, 10:21], OTHER]))


@pytest.mark.parametrize("name", ["auc", "auc-per-point", "faint-bands", "uvvis-peaks", "vibronic"])
def test_a_featurizer_gives_the_numbers_that_it_gives_for_spectra(name):
    parameters = {"edges_ev": [1.9, 2.2, 2.6]} if name == "auc-per-point" else {}
    expected = transformer(name, **parameters).fit_transform(from_arrays(MATRIX, NM, "nm"))
    fitted = transformer(name, **parameters).fit(FRAME)
    assert expected.notna().any(axis=None)
    np.testing.assert_allclose(fitted.transform(FRAME), expected)
    np.testing.assert_allclose(fitted.transform(MATRIX), expected)
    assert list(fitted.get_feature_names_out()) == list(expected.columns)


def test_a_grid_search_tunes_a_featurizer():
    areas = transformer("auc", min_max=False)
    pipeline = Pipeline([("smooth", transformer("smooth")), ("auc", areas), ("ridge", Ridge(1e-3))])
    search = GridSearchCV(pipeline, {"auc__n_bins": [1, 6]}, cv=3).fit(MATRIX, AMOUNT)
    assert search.best_params_ == {"auc__n_bins": 6}
    assert search.best_score_ > 0.99


@pytest.mark.parametrize("table", [MATRIX, FRAME], ids=["matrix", "frame"])
def test_auto_learns_from_a_matrix(table):
    pipeline = make_pipeline(transformer("smooth"), regressor("auto"))
    assert cross_val_score(pipeline, table, AMOUNT, cv=2).min() > 0.95


def test_a_recipe_gives_a_matrix_the_predictions_of_its_dataset():
    data = from_arrays(MATRIX, NM, "nm")
    found = make_pipeline(on_axis(NM, "nm"), regressor()).fit(MATRIX, AMOUNT).predict(MATRIX)
    np.testing.assert_allclose(found, regressor().fit(data, AMOUNT).predict(data))


def test_named_columns_are_a_recipes_conditions():
    table = pd.DataFrame(MATRIX[:, 35:47]).add_prefix("x")
    assert list(regressor("conditions").fit(table, AMOUNT).inputs_.categories_) == list(table)


@pytest.mark.parametrize("name", ["vibronic", "franck-condon", "auc-per-point"])
def test_a_part_that_needs_a_unit_says_how_to_give_it(name):
    with pytest.raises(InputError, match="on_axis"):
        transformer(name).fit(MATRIX)


def test_a_fitted_part_refuses_other_columns():
    with pytest.raises(InputError, match="columns 400 nm to 697 nm"):
        transformer("snv").fit(FRAME).transform(FRAME.iloc[:, ::-1])
    with pytest.raises(ValueError, match="NaN"):
        transformer("snv").fit(FRAME).transform(FRAME.where(FRAME < 0.9))
    with pytest.raises(InputError, match="give a matrix its axis"):
        transformer("snv").fit(FRAME).fit(from_arrays(MATRIX, NM, "nm")).transform(MATRIX)
