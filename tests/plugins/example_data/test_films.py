import numpy as np
import pytest

from insplearn import InputError, load
from insplearn.grid import Grid
from insplearn_plugins.example_data.films import CONDITIONS, expected_conductivity, make_films


def test_the_films_come_with_their_roles_and_say_that_they_are_synthetic():
    films = load("synthetic-films", size=12)
    assert len(films) == 12 and films.provenance["synthetic"]
    assert films.having("condition") == list(CONDITIONS)
    assert films.having("target", "channel") == ["conductivity", "postanneal", "postdope"]
    assert (films["CB"] + films["DCB"] + films["TOL"] == 100).all()


def test_one_seed_gives_one_set_of_films():
    first, again, other = (load("synthetic-films", size=3, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first["postdope"].iloc[2].y, again["postdope"].iloc[2].y)
    assert list(first["conductivity"]) == list(again["conductivity"]) != list(other["conductivity"])


@pytest.mark.parametrize("seed", range(3))
def test_the_stated_band_tells_the_most_and_more_than_the_conditions(seed):
    films = load("synthetic-films", seed=seed)
    band = films.provenance["informative_band"]
    grid = Grid(1.5, 3.5, 100, band["x_unit"])
    values = grid.sample(list(films[band["channel"]]))
    shapes = values / values.max(axis=1, keepdims=True)
    r = np.abs([np.corrcoef(column, films["conductivity"])[0, 1] for column in shapes.T])
    assert band["low"] < grid.x[r.argmax()] < band["high"]
    assert r.max() > 0.93 > np.corrcoef(expected_conductivity(films), films["conductivity"])[0, 1]


def test_films_made_alike_scatter_about_the_expected_conductivity():
    alike = {"cb": [20] * 400, "DCB": 60, "TOL": 20, "annealing_temperature": 150}
    films = make_films(alike, first_number=5)
    assert films.index[0] == "film005"
    assert films["conductivity"].mean() == pytest.approx(expected_conductivity(alike)[0], rel=0.04)


def test_a_film_without_solvent_is_refused():
    with pytest.raises(InputError, match="solvent"):
        make_films({name: [0] for name in CONDITIONS})


def test_fetched_films_load_as_they_were_made_and_are_not_overwritten(cli, tmp_path):
    command = ("fetch", "synthetic-films", "--out", tmp_path, "--size", 4)
    saved, made = load(cli(*command).data["sheet"]), load("synthetic-films", size=4)
    assert list(saved["conductivity"]) == list(made["conductivity"])
    for channel in ("postanneal", "postdope"):
        spectrum = saved[channel]["film003"]
        np.testing.assert_allclose(spectrum.y, made[channel]["film003"].y)
        assert (spectrum.x_unit, spectrum.quantity) == ("nm", "absorbance")
    assert cli(*command).status == 2
    assert cli(*command, "--overwrite").status == 0
