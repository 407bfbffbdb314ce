from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.stats import beta, kstest

from insplearn import InputError
from insplearn_plugins.campaign import Space, design
from insplearn_plugins.campaign.sampling import latin_hypercubes


def mixture(total, **parts):
    return {"conditions": parts, "mixtures": [{"parts": list(parts), "total": total}]}


def stepped(low, high, step=None, **more):
    return {"min": low, "max": high, **({"step": step} if step else {}), **more}


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=4
    ),
    st.integers(1, 30),
)
def test_a_mixture_allows_exactly_what_brute_force_finds(parts, total):
    levels = [range(low, low + step * count + 1, step) for low, step, count in parts]
    expected = {tuple(v / 10 for v in row) for row in product(*levels) if sum(row) == total}
    specs = {f"p{k}": stepped(r[0] / 10, r[-1] / 10, r.step / 10) for k, r in enumerate(levels)}
    if not expected:
        with pytest.raises(InputError, match=r"mixture p0 \+ p1.* is impossible"):
            Space.load(mixture(total / 10, **specs))
        return
    space, rng = Space.load(mixture(total / 10, **specs)), np.random.default_rng(0)
    allowed = space.listed(10_000)
    assert sorted(map(tuple, allowed)) == sorted(expected)
    assert (space.nearest(allowed) == allowed).all()
    assert set(map(tuple, space.nearest(rng.uniform(-1, 3, (50, len(parts)))))) <= expected
    assert set(map(tuple, latin_hypercubes(space, 20, rng))) <= expected


def test_the_published_space_has_66_mixtures_at_9_temperatures(space):
    assert len(Space.load(space).listed(1000)) == 594
    assert Space.load(space).listed(593) is None


def test_free_mixtures_are_uniform_on_the_simplex():
    space = Space.load(mixture(1, **{name: stepped(0, 1) for name in "abcd"}))
    rows = latin_hypercubes(space, 1000, np.random.default_rng(0))
    assert all(kstest(part, beta(1, 3).cdf).pvalue > 0.01 for part in rows.T)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (mixture(100, a=stepped(60, 90), b=stepped(50, 90)), r"a \+ b = 100 .* at least 110"),
        (mixture(100, a=stepped(0, 40), b=stepped(0, 40)), r"a \+ b = 100 .* at most 80"),
        (mixture(100, a=stepped(0, 99, 3), b=stepped(0, 99, 3)), "no choice of its parts' steps"),
        (mixture(1, a=["x", "y"], b=stepped(0, 1)), '"a" must be an amount'),
        (mixture(1, a=stepped(0, 1)) | {"mixtures": [{"parts": ["a", "z"], "total": 1}]}, '"z"'),
        ({"conditions": {"a": stepped(5, 1)}}, r"conditions.a.*min \(5\) is above max"),
        ({"conditions": {"a": stepped(0, 1, -1)}}, "step must be above 0"),
        ({"conditions": {"a": stepped(0, 1, 1e-9)}}, "steps; leave step out"),
        ({"conditions": {"a": stepped(0, 1, log=True)}}, "log needs numbers above 0"),
        ({"conditions": {"a": stepped(0, 1, stpe=1)}}, "stpe"),
        ({"conditions": {"a": ["x", "X"]}}, "listed twice"),
        ({"conditions": {"lower": [1, 2]}}, 'Rename the condition "lower"'),
        ({"version": 2, "conditions": {"a": [1, 2]}}, "newer insplearn"),
    ],
)
def test_an_impossible_space_names_its_constraint(space, message):
    with pytest.raises(InputError, match=message):
        Space.load(space)


def test_a_design_has_one_row_in_each_stratum():
    conditions = {
        "x": stepped(0, 12),
        "t": stepped(30, 140, 10),
        "c": stepped(1e-3, 1e3, log=True),
        "kind": ["p", "q", "r"],
    }
    table = design({"conditions": conditions}, 12, seed=3)
    assert sorted(table["x"].astype(int)) == list(range(12))
    assert sorted(table["t"]) == list(range(30, 141, 10))
    assert sorted(np.floor(2 * np.log10(table["c"]))) == list(range(-6, 6))
    assert table["kind"].value_counts().tolist() == [4, 4, 4]


def test_a_design_obeys_mixtures_and_shared_conditions():
    space = mixture(100, a=stepped(5, 60, shared=True), b=stepped(0, 100, 5), c=stepped(0.5, 80))
    space["conditions"]["plate"] = stepped(30, 270, 30, shared=True)
    table = design(space, 5, batches=3)
    assert np.allclose(table[["a", "b", "c"]].sum(axis=1), 100, atol=1e-9)
    assert (table["b"] % 5 == 0).all()
    assert table["c"].between(0.5, 80).all()
    assert (table.groupby("batch")[["a", "plate"]].nunique() == 1).all(axis=None)
    assert table["plate"].nunique() == 3


def test_a_design_can_use_up_a_space_but_not_exceed_it():
    space = mixture(100, **{name: stepped(0, 100, 25) for name in "abc"})
    assert len(design(space, 15)[["a", "b", "c"]].drop_duplicates()) == 15
    with pytest.raises(InputError, match="only 15 different"):
        design(space, 16)


@pytest.mark.parametrize(("name", "read"), [("a.csv", pd.read_csv), ("a.xlsx", pd.read_excel)])
def test_design_writes_a_sheet_to_fill_in_and_keeps_an_old_one(cli, space, tmp_path, name, read):
    arguments = (
        "design",
        "--space",
        space,
        "--batch",
        8,
        "--target",
        "y",
        "--out",
        tmp_path / name,
    )
    assert cli(*arguments).status == 0
    table = read(tmp_path / name)
    assert (table[["CB", "DCB", "TOL"]].sum(axis=1) == 100).all()
    assert table["y"].isna().all()
    assert table["sample"].nunique() == 8
    assert cli(*arguments, "--seed", 1).status == 2
    assert read(tmp_path / name).equals(table)
