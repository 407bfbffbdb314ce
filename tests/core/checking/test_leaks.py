import numpy as np
import pytest
from hypothesis import given, strategies as st

import insplearn
from insplearn import Dataset
from insplearn.checking.findings import check

FORMULAS = {
    "product": ("abc", lambda a, b, c: 1e4 * c / (a * b)),
    "powers": ("abc", lambda a, b, c: -(a**2) * np.sqrt(b) / c),
    "difference": ("ab", lambda a, b, c: a - b),
    "sum": ("abc", lambda a, b, c: a + b - c),
    "parallel": ("ab", lambda a, b, c: 1 / (1 / a + 1 / b)),
    "logarithm": ("abc", lambda a, b, c: np.log10(a * b / c)),
    "difference over a third": ("abc", lambda a, b, c: (a - b) / c),
    "arrhenius": ("ab", lambda a, b, c: a * np.exp(-20 / b)),
    "length": ("ab", lambda a, b, c: np.hypot(a, b)),
}


def conditions(seed, size=40, names="abcdef"):
    rng = np.random.default_rng(seed)
    return {name: rng.lognormal(3, 0.4, size) for name in names}


def leaks(columns, y):
    data = Dataset(columns | {"y": y}).with_roles(targets=["y"], conditions=list(columns))
    return ["".join(f.columns[:-1]) for f in check(data).findings if f.kind == "leak"]


def rounded(values, digits):
    return np.array([float(f"{value:.{digits}g}") for value in values])


@given(st.sampled_from(list(FORMULAS)), st.integers(0, 999), st.sampled_from([3, 15]))
def test_a_formula_is_found_and_only_its_columns_are_named(name, seed, digits):
    names, formula = FORMULAS[name]
    columns = conditions(seed)
    y = formula(*(columns[each] for each in "abc"))
    found = leaks({k: rounded(v, digits) for k, v in columns.items()}, rounded(y, digits))
    assert names in found
    assert set("".join(found)) == set(names)


def test_a_typo_and_empty_cells_do_not_hide_a_formula():
    columns = conditions(0)
    y = columns["c"] / columns["a"] / columns["b"]
    columns["a"][3] *= 10
    columns["b"][5:12] = columns["d"][10:] = y[0] = np.nan
    assert leaks(columns, y) == ["abc"]


@given(st.integers(0, 999), st.sampled_from([8, 12, 40, 300]))
def test_strong_but_measured_conditions_are_no_formula(seed, size):
    columns = conditions(seed, size)
    effect = np.log(columns["a"] * columns["b"] * columns["c"] / columns["d"])
    y = np.exp(effect + np.random.default_rng(seed + 1000).normal(0, 0.25, size))
    assert [names for names in leaks(columns, y) if len(names) > 2] == []


@pytest.mark.parametrize(
    "cut",
    [
        lambda y: np.where(y > np.median(y), "high", "low"),
        lambda y: np.where(y > np.quantile(y, 0.85), "Pass", "fail"),
        lambda y: (y < np.quantile(y, 0.3)).astype(int),
        lambda y: y > np.quantile(y, 0.7),
        lambda y: np.array(list("CAB"))[np.digitize(y, np.quantile(y, [0.1, 0.85]))],
    ],
)
def test_a_category_that_is_the_target_cut_into_ranges_is_found(cut):
    y = conditions(1)["f"]
    others = conditions(2, names="ab") | {"s": np.tile(["CB", "DCB"], 20)}
    assert leaks(others | {"g": cut(y)}, y) == ["g"]
    assert leaks(others | {"g": cut(y)}, y.round()) == ["g"]


@pytest.mark.parametrize("effect", [1, 2, 10])
def test_a_category_with_a_strong_effect_is_no_cut(effect):
    level = np.arange(60) % 2
    y = effect * level + np.random.default_rng(0).normal(size=60)
    assert leaks({"s": np.array(["CB", "DCB"])[level], "n": level}, y) == []


def test_fit_reports_the_leak_that_check_finds(films, quick_recipe):
    columns = conditions(0, len(films), "ab")
    data = films.assign(**columns, c=films["conductivity"] * columns["a"] * columns["b"])
    data = data.with_roles(conditions=["CB", "a", "b", "c"])
    (finding,) = check(data).findings
    assert '"a", "b" and "c" all but give "conductivity" away' in finding.message
    result = insplearn.fit(data, recipe=quick_recipe, baselines=False)
    assert finding.message in result.summary()["notes"]


def test_the_conditions_of_the_pbttt_films_are_no_leak(pbttt):
    assert [f for f in check(pbttt).findings if f.kind == "leak"] == []
