from importlib.util import find_spec

import pytest

pytest.importorskip("pyscf", reason="needs the sim extra")

from ase import Atoms

from insplearn import InputError
from insplearn_sim.forcefield.levels import calculator, check_level, converged_scf, job_version
from insplearn_sim.quantum.labelling import check_settings
from insplearn_sim.quantum.settings import QuantumSettings

lacks_d3 = pytest.mark.skipif(bool(find_spec("pyscf.dispersion")), reason="PySCF has D3 here")


@pytest.mark.parametrize("name", ["b97-d", "b97d", "B97_D", "gga_xc_b97_d"])
def test_every_spelling_of_b97d_has_its_dispersion(name):
    pair, level = Atoms("H4", [(x, 0, z) for x in (0, 3) for z in (0, 0.74)]), f"{name}/sto-3g"
    check_level(level, pair.numbers)
    bare_ev = converged_scf(pair, level, 0).e_tot * 27.211386
    # Two pairs at 3 Å and two at 3.09 Å, of 1.25 × 0.14 J nm⁶/mol each.
    expected_ev = -1.25 * 0.14 / 96485.3 * 2 * (0.3**-6 + 0.309**-6)
    added_ev = calculator(level, 0).get_potential_energy(pair) - bare_ev
    assert added_ev == pytest.approx(expected_ev, rel=0.02)
    assert job_version(level) != job_version("xtb", "b3lyp/sto-3g", "hf/sto-3g")


@lacks_d3
@pytest.mark.parametrize(
    "name",
    ["b3lyp-d3", "b3lyp-d3bj", "pbe-d4", "hf-d3bj", "wb97x-d", "wb97xd", "b973c", "b97-3c"],
)
def test_a_level_that_would_lack_its_dispersion_is_refused(name):
    with pytest.raises(InputError, match="dispersion"):
        check_level(f"{name}/sto-3g")


def test_b97d_is_refused_for_an_element_without_parameters():
    with pytest.raises(InputError, match="for Se"):
        check_level("b97d/sto-3g", [6, 34])


@lacks_d3
@pytest.mark.parametrize("level", ["reference", "dft"])
@pytest.mark.parametrize("key", ["functional", "spectrum_functional"])
def test_dimers_refuse_d3_before_any_scf(level, key):
    with pytest.raises(InputError, match="changes no orbital"):
        check_settings(QuantumSettings(level=level, **{key: "b3lyp-d3bj"}))
