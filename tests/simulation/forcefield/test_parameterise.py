import shutil

import pytest

pytest.importorskip("openmm")

from insplearn.runtime.errors import InputError
from insplearn_sim.forcefield.parameters import load_parameters
from insplearn_sim.materials.chemistry import CHEMISTRIES

POLYTHIOPHENE = """
name = "polythiophene:PVS"
types = [
    ["[CX4]", "c3"], ["c", "cd"], ["cs", "cc"], ["s", "ss"], ["[SX4]", "s6"], ["[OX1]", "o"],
    ["[OX2]", "oh"], ["[#1]C", "hc"], ["[#1]CS", "h1"], ["[#1]c", "ha"], ["[#1]O", "ho"],
]
polymer = { name = "PT", unit = "[*:1]c1sc([*:2])cc1" }
lennard_jones.ho = { sigma_nm = 0.1, epsilon_kj_mol = 0.1 }
torsions = [
    { name = "ring", dihedral = "c:c:s:c", units = 1, angles_deg = [0, 7, 14], orders = [2] },
    { name = "link", dihedral = "s:c-c:s", units = 2, angles_deg = [180, 150, 120], orders = [2] },
]

[counterion]
name = "PVS"
unit = "[*:1]CC([*:2])S(=O)(=O)O"
charged_unit = "[*:1]CC([*:2])S(=O)(=O)[O-]"
"""


def test_another_material_needs_only_a_file(cli, tmp_path, tiny_toml):
    chemistry, config = tmp_path / "pt.toml", tmp_path / "config.toml"
    chemistry.write_text(POLYTHIOPHENE)
    config.write_text(
        f"based_on = '{tiny_toml}'\nchemistry = 'pt.toml'\n[box]\npolymer_chains = 8\n"
        "polymer_charge = 1\ncounterion_units = 4\n"
    )
    simulate = "simulate", config, "--out", tmp_path / "run", "--until", "dimers", "--workers", 1
    assert "insplearn parameterise" in cli(*simulate).data["error"]
    levels = "--charge-level", "xtb", "--torsion-level", "xtb", "--workers", 1
    fitted = cli("parameterise", chemistry, "--out", tmp_path, *levels)
    assert max(fitted.data["torsion_error_kj_mol"].values()) < 1
    assert cli("parameterise", chemistry, "--out", tmp_path, *levels).status == 2
    run = cli(*simulate)
    assert run.status == 0
    assert run.data["atoms"] == 8 * 16 + 4 * 40
    assert run.data["dimers"] > 0


def test_parameters_of_an_edited_chemistry_are_refused(tmp_path):
    shutil.copy(CHEMISTRIES / "pedot-pss.json", tmp_path / "mine.json")
    text = (CHEMISTRIES / "pedot-pss.toml").read_text()
    (tmp_path / "mine.toml").write_text(text.replace("sigma_nm = 0.1", "sigma_nm = 0.2"))
    with pytest.raises(InputError, match="has changed since"):
        load_parameters(tmp_path / "mine.toml")
