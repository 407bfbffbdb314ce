import numpy as np
import pytest

import insplearn
from insplearn.kit.conformance import check_component


@pytest.fixture
def sheet(tmp_path):
    """Synthetic iron K edges that move 4 eV for each unit of oxidation state."""
    rng = np.random.default_rng(0)
    energy = np.arange(7080, 7180, 0.5)
    states = rng.uniform(2, 3, 30).round(3)
    header = "XDI/1.0\nColumn.1: energy eV\nColumn.2: mutrans\n-------\nenergy mutrans"
    for number, state in enumerate(states):
        step = rng.uniform(0.5, 1.5) * (1 + np.tanh((energy - 7112 - 4 * state) / 3)) / 2
        table = np.column_stack([energy, step + rng.normal(0, 0.002, len(energy))])
        np.savetxt(tmp_path / f"oxide{number}.xdi", table, header=header)
    rows = [f"oxide{number},{state}" for number, state in enumerate(states)]
    (tmp_path / "samples.csv").write_text("\n".join(["sample,state", *rows]))
    return tmp_path / "samples.csv"


def test_the_reader_and_the_modality_keep_their_contracts(sheet):
    check_component("reader", "xdi", path=sheet.with_name("oxide0.xdi"))
    check_component("modality", "xanes", data=insplearn.load(sheet).with_roles(targets=["state"]))


def test_spectra_that_state_only_their_unit_are_known_by_their_range(sheet):
    data = insplearn.load(sheet).with_roles(targets=["state"])
    data["spectrum"] = [spectrum.replace(modality=None) for spectrum in data["spectrum"]]
    check_component("modality", "xanes", data=data)


def test_the_edge_is_where_it_was_put(sheet):
    data = insplearn.load(sheet)
    edges = insplearn.featurize(data, "xanes-edge").iloc[:, 1]
    np.testing.assert_allclose(edges, 7112 + 4 * data["state"], atol=0.05)


def test_auto_fits_the_new_modality_and_the_model_opens_again(sheet):
    data = insplearn.load(sheet, modality="xanes")
    result = insplearn.fit(data, "state", extras=False)
    result.save(sheet.parent / "results")
    model = insplearn.load_model(sheet.parent / "results")
    assert result.scores.r2 > 0.99
    assert model.notes == []
    np.testing.assert_allclose(model.predict(data)["predicted"], data["state"], atol=0.03)
