import pytest


@pytest.fixture(scope="session")
def parameters():
    pytest.importorskip("rdkit")
    from insplearn_sim.forcefield.parameters import load_parameters

    return load_parameters()
