import subprocess
import sys

import pytest
from scipy.stats import spearmanr


def test_it_has_enough_distinct_dimers_from_enough_boxes(dimers):
    assert len(dimers) >= 1420
    assert dimers["box"].nunique() >= 10
    assert not dimers.duplicated(["box", "molecule_a", "molecule_b"]).any()
    assert dimers.having("target") == ["coupling_ev", "lumo_coupling_ev", "splitting_coupling_ev"]


def test_couplings_grow_with_contact_and_the_band_lies_near_1_ev(dimers):
    assert spearmanr(dimers["coupling_ev"], dimers["contacts"])[0] > 0.5
    assert 0.9 < dimers["absorption"].map(lambda s: s.x[s.y.argmax()]).median() < 1.1


def test_the_preset_is_the_configuration_that_made_it(dimers):
    pytest.importorskip("openmm", reason="needs the sim extra")
    from insplearn_sim import config

    assert config.Config(**dimers.provenance["configuration"]) == config.load_config("pedot-dimers")


def test_it_loads_without_the_simulations_libraries():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['openmm', 'pyscf', 'ase', 'psutil']));"
        "import insplearn; print(len(insplearn.load('pedot-dimers')))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", program])) >= 1420
