import re

import pytest

from insplearn import InputError
from insplearn_plugins.campaign import screen_solvents


def test_red_and_solubility_match_the_papers_table(shared):
    text = (shared / "papers" / "inspeclearn4sdl.txt").read_text(encoding="utf-8")
    table = text[text.index("Table 3: ") : text.index("Table 4: ")]
    rows = re.findall(r"(?m)^([^\t\n(]+?)(?: \(\w+\))?(?:\t[\d.]+){3}\t([01])\t([\d.]+)$", table)
    ours = {row["solvent"]: row for row in screen_solvents("pbttt")}
    assert len(rows) == len(ours) == 15
    for name, soluble, red in rows:
        # The paper prints the polymer's parameters to one decimal only.
        assert ours[name.lower()]["red"] == pytest.approx(float(red), abs=0.05)
        assert ours[name.lower()]["soluble"] == (soluble == "1")


def test_two_poor_solvents_can_blend_into_a_good_one(cli, tmp_path):
    sheet = tmp_path / "own.csv"
    sheet.write_text(
        "Name;δH (MPa½);δP;Delta D\n1,2-low;5;1;16,5\nhigh;5;9;19,5\n", encoding="utf-8"
    )
    blends = ("--blend", "1,2-low=1, HIGH=1", "--blend", "high=50,CB=50")
    rows = cli("solvents", "18,5,5,4", "--solvents", sheet, *blends).data["solvents"]
    reds = {row["solvent"]: row["red"] for row in rows}
    assert reds.pop("50% high + 50% chlorobenzene") == pytest.approx(11.2225**0.5 / 4)
    assert reds == {"50% 1,2-low + 50% high": 0, "1,2-low": 1.25, "high": 1.25}


@pytest.mark.parametrize(
    ("solute", "blends", "message"),
    [
        ("18,3,2", [], "needs 4 numbers"),
        ("18,3,2,0", [], "R0 must be above 0"),
        ("P3HT", [], "no built-in solute"),
        ("pBTTT", ["tolune=1"], 'Did you mean "toluene"'),
        ("pBTTT", ["CB=-1,TOL=2"], "needs names and volumes"),
    ],
)
def test_bad_input_is_named(solute, blends, message):
    with pytest.raises(InputError, match=message):
        screen_solvents(solute, blends=blends)
