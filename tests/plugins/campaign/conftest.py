import numpy as np
import pytest

from insplearn_plugins.campaign import design

SPACE_FILE = """
[conditions]
CB = { min = 0, max = 100, step = 10 }
DCB = { min = 0, max = 100, step = 10 }
TOL = { min = 0, max = 100, step = 10 }
annealing_temperature = { min = 30, max = 270, step = 30 }

[[mixtures]]
parts = ["CB", "DCB", "TOL"]
total = 100
"""


@pytest.fixture
def space(tmp_path):
    path = tmp_path / "space.toml"
    path.write_text(SPACE_FILE)
    return path


@pytest.fixture
def hill():
    """10 at CB 20, DCB 60, TOL 20 and 180 °C."""

    def height(table):
        x = table[["CB", "DCB", "TOL", "annealing_temperature"]].to_numpy(dtype=float)
        return 10 * np.exp(-np.sum(((x - [20, 60, 20, 180]) / [50, 50, 50, 80]) ** 2, axis=1) / 2)

    return height


@pytest.fixture
def results(space, hill):
    table = design(space, 24, target="y")
    return table.assign(y=hill(table).round(2))


@pytest.fixture
def sheet(tmp_path, results):
    results.to_csv(tmp_path / "sheet.csv", index=False)
    return tmp_path / "sheet.csv"
