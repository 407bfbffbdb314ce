import pytest

# The smallest box that holds its chains: 4 PEDOT dimers and 4 PSS dimers, for a few picoseconds.
TINY = """
based_on = "smoke"
boxes = 1

[box]
polymer_chains = 4
polymer_units = 2
counterion_units = 2
charged_units = 2
density_g_cm3 = 1.15

[protocol]
frames = 2
time_scale = 0.2

[dynamics]
cutoff_nm = 0.6
checkpoint_ps = 0.5

[checks]
max_density_drift = 0.5
max_energy_drift_kj_mol = 5
max_temperature_error = 0.5
"""


@pytest.fixture(scope="session")
def parameters():
    pytest.importorskip("rdkit")
    from insplearn_sim.forcefield.parameters import load_parameters

    return load_parameters()


@pytest.fixture(scope="session")
def tiny_toml(tmp_path_factory):
    pytest.importorskip("openmm")
    path = tmp_path_factory.mktemp("tiny") / "tiny.toml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def tiny_run(tiny_toml):
    """The tiny box's folder and result, up to its dimers. Tests must not change the folder."""
    from insplearn_sim.pipeline import simulate

    out = tiny_toml.with_name("run")
    return out, simulate(tiny_toml, out, until="dimers", workers=1, platform="CPU")
