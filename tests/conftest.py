import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import insplearn
from insplearn.cli.main import main
from insplearn.registry.discovery import installed

os.environ["INSPLEARN_TRACEBACK"] = "1"
# The tests run side by side, one to a core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENMM_CPU_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Tests that go through every installed part meet the networks too."""
    try:
        return (yield)
    except insplearn.InputError as error:
        if "insplearn[bayes]" in str(error) and not find_spec("torch"):
            pytest.skip("PyTorch is not installed")
        raise


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which lies beside the project and is never part of it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("outside data is absent: there is no ../shared folder")
    return SHARED


class Run(NamedTuple):
    status: int
    data: dict
    text: str


@pytest.fixture
def cli(capsys):
    """Run a command with --json in this process."""

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        captured = capsys.readouterr()
        return Run(status, json.loads(captured.out), captured.err)

    return run


@pytest.fixture
def registry():
    """The installed plugins, to which a test may add its own."""
    installed.cache_clear()
    yield installed()
    installed.cache_clear()


@pytest.fixture(scope="session")
def films():
    """Sixty synthetic films with one channel. Copy it before changing it."""
    return insplearn.load("synthetic-films", size=60).drop(columns="postdope")


@pytest.fixture(scope="session")
def new_films():
    return insplearn.load("synthetic-films", size=200, seed=1).drop(columns="postdope")


@pytest.fixture(scope="session")
def quick_recipe():
    return {
        "steps": [{"featurizer": "auc", "n_bins": 10}],
        "model": {"name": "ridge", "alpha": 0.1},
    }


@pytest.fixture(scope="session")
def auto_result(films):
    return insplearn.fit(films, extras=False)


@pytest.fixture(scope="session")
def pbttt(shared):
    sheet = shared / "data" / "pbttt" / "spring24_solvtemp_jpm.csv"
    conditions = ["CB", "DCB", "TOL", "annealing_temperature"]
    data = insplearn.load(sheet, x_unit="nm", modality="uvvis")
    return data.with_roles(targets=["conductivity"], conditions=conditions)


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


@pytest.fixture(scope="session")
def dimers():
    """The bundled simulated dimers, on a coarser axis. Copy it before changing it."""
    return insplearn.load("pedot-dimers", step_ev=0.002)


@pytest.fixture(scope="session")
def band_recipe():
    """A quick recipe that has skill on those dimers."""
    forest = {
        "name": "random-forest",
        "n_estimators": 20,
        "max_features": 0.3,
        "min_samples_leaf": 3,
    }
    return {"steps": [{"featurizer": "faint-bands"}], "model": forest}
