from importlib.util import find_spec

import numpy as np
import pytest

collect_ignore_glob = [] if find_spec("pyscf") and find_spec("tblite") else ["*test_*.py"]


@pytest.fixture(scope="session")
def small(shared):
    return shared / "simulation" / "small"


@pytest.fixture(scope="session")
def ethylene():
    from ase.build import molecule

    return molecule("C2H4")  # It lies in the yz plane.


@pytest.fixture(scope="session")
def stack():
    """A molecule with a moved copy of itself, labelled as the dimer search would."""

    def build(atoms, shift, charge=0, **info):
        other = atoms.copy()
        other.translate(shift)
        dimer = atoms + other
        labels = {"split": len(atoms), "charges": (charge, charge), "box": "box-01", "frame": 0}
        dimer.info = labels | {"molecules": (0, 1), "descriptors": {"gap_a": np.max(shift)}} | info
        return dimer

    return build


@pytest.fixture(scope="session")
def pedot():
    """An ideal dication of so many units, along x and in the xy plane."""
    from insplearn_sim.forcefield.parameters import load_parameters
    from insplearn_sim.materials.chains import polymer_chain

    parameters = load_parameters()

    def build(units):
        chain = polymer_chain(parameters.chemistry, units, 2)
        atoms = chain.atoms(parameters.geometry_of(chain))
        centred = atoms.positions - atoms.positions.mean(axis=0)
        atoms.positions = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
        return atoms

    return build
