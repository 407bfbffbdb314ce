"""Replicates are found, and nothing else is taken for them. All data here are synthetic."""

import numpy as np
import pandas as pd
import pytest

import insplearn
from insplearn import Dataset, InputError, Spectrum
from insplearn.tasks.task import make_task

X = np.arange(400, 701, 5.0)
BANDS = np.exp(-(((X - np.linspace(420, 680, 8)[:, None]) / 25) ** 2))
NAMES = [
    "S{s}_{r}",
    "S{s}-{r}",
    "S{s}.{r}",
    "S{s}{letter}",
    "{letter}{s}",
    "rep{r}_film{s}",
    "film {s} ({r})",
    "{s}_spot{r}_uv",
    "S{s} {word}",
    "S{s}_2026010{r}_{r}{r}3000",
    "{row:04}",
    "{row:03}_S{s}_rep{r}",
]


def table(names, y, rows):
    spectra = [Spectrum(X, row, "nm", "absorbance") for row in rows]
    return Dataset({"y": y, "uv": spectra}, index=list(names)).with_roles(targets=["y"])


def replicated(name, seed=0, count=20, repeats=3, scatter=0.01):
    """Specimens with a target of pure noise."""
    rng = np.random.default_rng(seed)
    s, r = np.divmod(np.arange(count * repeats), repeats)
    amounts = rng.uniform(0.1, 0.5, (count, 8))[s] + rng.normal(0, scatter, (len(s), 8))
    names = [
        name.format(
            s=a + 1,
            r=b + 1,
            letter="abcde"[b % 5],
            word=["left", "mid", "right", "top", "low"][b % 5],
            row=row,
        )
        for row, (a, b) in enumerate(zip(s, r, strict=True))
    ]
    rows = amounts @ BANDS + rng.normal(0, 0.002, (len(s), len(X)))
    return table(names, rng.normal(50, 10, count).round(2)[s], rows), s


def same_sets(a, b):
    return (pd.factorize(a)[0] == pd.factorize(b)[0]).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("targets", ["equal", "rounded", "measured again"])
def test_replicates_are_found_however_they_are_named(name, targets):
    data, specimens = replicated(name, seed=len(name))
    noise = np.random.default_rng(0).normal(0, 1, len(data))
    y = {
        "equal": data["y"],
        "rounded": (data["y"] / 5).round(),
        "measured again": data["y"] + noise,
    }
    order = np.random.default_rng(1).permutation(len(data))
    task = make_task(data.assign(y=y[targets]).iloc[order], "y")
    assert same_sets(task.groups, specimens[order])
    assert [each.kind for each in task.assumptions] == ["replicates"]


@pytest.mark.parametrize("name", ["S{s}_{r}", "{row:04}"])
def test_scattered_replicates_are_found_by_their_equal_targets(name):
    data, specimens = replicated(name, scatter=0.06)
    assert same_sets(make_task(data, "y").groups, specimens)


@pytest.mark.parametrize("suffix", ["_2", " (2)", "b", " repeat", "_rep2"])
def test_a_few_repeats_among_single_samples_are_found(suffix):
    data, specimens = replicated("{row}", repeats=2)
    kept = (np.arange(40) % 2 == 0) | (specimens < 4)
    data.index = [f"S{s + 1}{suffix * (row % 2)}" for row, s in enumerate(specimens)]
    assert same_sets(make_task(data[kept], "y").groups, specimens[kept])


@pytest.mark.parametrize(("count", "repeats", "scatter"), [(5, 10, 1), (8, 30, 1), (3, 10, 0)])
def test_many_spots_on_few_specimens_are_found(count, repeats, scatter):
    data, specimens = replicated("S{s}_{r}", count=count, repeats=repeats)
    y = data["y"] + np.random.default_rng(0).normal(0, scatter, len(data))
    assert same_sets(make_task(data.assign(y=y), "y").groups, specimens)


def test_two_specimens_are_too_few():
    with pytest.raises(InputError, match="--group none"):
        make_task(replicated("S{s}_{r}", count=2, repeats=10)[0], "y")


def test_noise_with_replicates_gives_no_usable_model_unless_they_are_denied():
    data, _ = replicated("S{s}_{r}", scatter=0.002)
    found, denied = (
        insplearn.fit(data, group=g, extras=False, baselines=False) for g in (None, "none")
    )
    assert found.verdicts[0].startswith("No usable model")
    assert "20 specimens" in found.summary()["notes"][0]
    assert denied.scores.r2 > 0.9


def test_folds_may_not_part_replicates_that_were_found():
    data, _ = replicated("S{s}_{r}")
    with pytest.raises(InputError, match="--group none"):
        make_task(data.assign(fold=np.arange(60) % 3), "y", folds="fold")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["S{row}", "{letter}{column}", "dye_{column}_{plate_row}"])
def test_a_dilution_series_has_no_replicates(seed, name):
    rng = np.random.default_rng(seed)
    count, width = rng.choice([12, 24, 48, 96]), rng.choice([3, 4, 6, 12])
    y = [
        np.linspace(0.1, 1, count),
        np.sort(rng.uniform(0.1, 1, count)),
        rng.uniform(0.1, 1, count),
    ]
    amounts = y[seed % 3]
    rows = amounts[:, None] * BANDS[3] + rng.normal(0, 0.002, (count, len(X)))
    names = [
        name.format(
            row=i,
            letter=chr(65 + i // width % 26) * (1 + i // width // 26),
            column=i % width + 1,
            plate_row=i // width + 1,
        )
        for i in range(count)
    ]
    assert make_task(table(names, amounts.round(2), rows), "y").groups.max() + 1 == count


def test_no_false_replicate_is_found_in_published_data(shared, pbttt):
    assert make_task(pbttt, "conductivity").groups.max() + 1 == 128
    for name, about in pd.read_csv(
        shared / "data/public/manifest.csv", index_col="name"
    ).iterrows():
        data = insplearn.load(shared / f"data/public/{name}.csv", x_unit=about.x_unit)
        task = make_task(data, "target")
        assert len(task.y) == about.n_samples
        assert (task.data.groupby(task.groups)["group"].nunique() == 1).all(), name


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["P1", None, None, "P2", None], [0, 0, 0, 1, 1]),
        ([1, np.nan, 2, np.nan, np.nan], [0, 0, 1, 1, 1]),
        (["p1", "P1 ", "P-01", "P2", "p 2"], [0, 0, 0, 1, 1]),
        (["P1", '"', "P2", "ditto", "P3"], [0, 0, 1, 1, 2]),
        (["A", "A", None, None, "B"], [0, 0, 1, 2, 3]),
        (["A", "-", "-", "B", "-"], [0, 0, 0, 1, 1]),
        (["1-11", "11-1", "A+", "A-", "A"], [0, 1, 2, 3, 4]),
    ],
)
def test_group_cells_mean_what_was_meant(cells, expected):
    data = Dataset({"specimen": cells}, index=list("vwxyz")).with_roles(group="specimen")
    assert data.group_codes().tolist() == expected
