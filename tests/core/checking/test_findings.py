import numpy as np
import pytest

from insplearn import load
from insplearn.checking.findings import check
from insplearn_plugins.example_data.films import write_films


@pytest.fixture
def films():
    return load("synthetic-films", size=40)


def change(films, sample, **changes):
    films.at[sample, "postanneal"] = films["postanneal"][sample].replace(**changes)


def found(films):
    return [(finding.kind, *finding.samples, *finding.columns) for finding in check(films).findings]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("decimals", [2, 3, 6])
def test_sound_films_have_no_finding_however_they_are_rounded(seed, decimals):
    films = load("synthetic-films", size=30, seed=seed)
    for sample, spectrum in films["postanneal"].items():
        change(films, sample, y=spectrum.y.round(decimals))
    assert found(films) == []


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("empty", lambda y: 0 * y),
        ("saturated", lambda y: np.minimum(y, 0.9 * y.max())),
        ("spiked", lambda y: y + 2 * (np.arange(len(y)) == 200)),
        ("outlying", lambda y: y[::-1]),
        ("outlying", lambda y: np.roll(y, 10)),
        ("outlying", lambda y: 5 * y),
    ],
)
def test_a_faulty_spectrum_is_named_and_no_other(films, kind, spoil):
    change(films, "film007", y=spoil(films["postanneal"]["film007"].y))
    assert (kind, "film007") in found(films)
    assert {sample for _, sample in found(films)} == {"film007"}


def test_copies_and_short_scans_are_named(films):
    spectrum = films["postanneal"]["film001"]
    change(films, "film002", y=spectrum.y)
    change(films, "film003", x=spectrum.x[:100], y=spectrum.y[:100])
    assert found(films) == [("short", "film003"), ("duplicated", "film001", "film002")]
    assert (
        check(films).faults()[1].message == 'Duplicated spectra in "postanneal": film001 = film002.'
    )


def test_a_second_kind_of_material_is_not_outlying(films):
    for sample in films.index[:5]:
        change(films, sample, y=films["postanneal"][sample].y[::-1])
    assert found(films) == []


def test_a_condition_that_gives_the_target_away_is_pointed_out_only_when_named(films):
    films["thickness"] = np.random.default_rng(0).lognormal(0, 2, len(films))
    films["resistance"] = 1 / (films["conductivity"] * films["thickness"])
    films["resistivity"] = 1 / films["conductivity"]
    films["grade"] = [f"grade {rank // 5:g}" for rank in films["conductivity"].rank()]
    assert found(films) == []
    for names in (["resistivity"], ["grade"], ["thickness", "resistance"]):
        named = films.with_roles(conditions=["CB", *names])
        assert found(named) == [("leak", *names, "conductivity")]


def test_a_cell_that_a_fit_cannot_use_is_named(films):
    films["conductivity"] = ["n.d.", np.nan, *films["conductivity"].iloc[2:]]
    assert sorted(found(films)) == [("unusable", f"film00{n}", "conductivity") for n in (1, 2)]


def test_the_command_sees_a_fault_in_one_replicate_and_writes_a_safe_page(cli, tmp_path):
    films = load("synthetic-films", size=4).rename(index={"film004": "a&b"})
    sheet = write_films(films, tmp_path)
    (tmp_path / "spectra/film002_postdope.csv").unlink()
    flat = "".join(f"{x},0\n" for x in range(300, 951, 2))
    (tmp_path / "spectra/a&b_postanneal_2.csv").write_text(flat, encoding="utf-8")
    run = cli("check", sheet, "--out", tmp_path / "page.html")
    assert run.data["samples_without_files"] == {"postdope": ["film002"]}
    assert [(f["kind"], f["samples"]) for f in run.data["findings"]] == [("empty", ["a&b"])]
    assert run.data["channels"][0]["x_range"] == [300, 950]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2 and "a&amp;b" in page and "a&b" not in page
    assert cli("check", sheet, "--out", tmp_path / "page.html").status == 2


def test_the_known_faults_of_the_pbttt_data_are_found(cli, shared):
    sheet = shared / "data/pbttt/spring24_solvtemp_jpm.csv"
    conditions = "CB,annealing_temperature,Sheet Resistance,thickness"
    run = cli("check", sheet, "--target", "conductivity", "--conditions", conditions, "--x-unit=nm")
    findings = run.data["findings"]
    assert [f["kind"] for f in findings] == ["leak"] * 2 + ["spiked"] * 7
    assert findings[1]["columns"] == ["Sheet Resistance", "thickness", "conductivity"]
