import numpy as np
import pytest

from insplearn import Dataset, InputError, Spectrum
from insplearn.channels.common_terms import settle
from insplearn.recipes.input_columns import Inputs
from insplearn.sheets.dataset_numbers import numbers_in


def test_a_column_is_an_input_only_when_named(films):
    table = Inputs().fit(films.assign(thickness=1.0)).transform(films.assign(thickness=1.0))
    assert set(table.columns) == {"postanneal", "CB", "DCB", "TOL", "annealing_temperature"}


def test_categories_ignore_letter_case_and_spaces():
    data = Dataset({"solvent": ["CB", " cb", "Tol", "TOL "]}, roles={"solvent": "condition"})
    assert Inputs().fit(data).transform(data).to_numpy().tolist() == [
        [1, 0],
        [1, 0],
        [0, 1],
        [0, 1],
    ]


def test_a_word_among_numbers_is_reported_by_its_row():
    provenance = {"location": "samples.csv", "rows": {"b": 18}}
    data = Dataset({"y": [1.0, "n.d.", 2.0]}, index=["a", "b", "c"], provenance=provenance)
    with pytest.raises(InputError, match=r'samples.csv, row 18.*"n.d.", which is not a number'):
        numbers_in(data, "y", empty_ok=True)
    with pytest.raises(InputError, match=r"n\.d\."):
        Inputs().fit_transform(data.with_roles(conditions=["y"]))


def test_the_target_cannot_also_be_a_condition(films):
    with pytest.raises(InputError, match="both"):
        films.with_roles(targets=["conductivity"], conditions=["Conductivity"])


def test_an_unstated_quantity_is_assumed_aloud_unless_the_values_rule_it_out():
    x = np.arange(400, 410)
    convention, notes = settle([Spectrum(x, np.full(10, 0.5), "nm")], "uv")
    assert (convention.quantity, convention.modality) == ("absorbance", "uvvis")
    assert "absorbance is assumed" in notes[0].message
    assert settle([Spectrum(x, x * 9, "raman-shift")], "r")[0].quantity == "intensity"
    with pytest.raises(InputError, match="--quantity"):
        settle([Spectrum(x, np.full(10, 85), "nm")], "uv")
    with pytest.raises(InputError, match="--x-unit"):
        settle([Spectrum(x, np.ones(10))], "uv")
