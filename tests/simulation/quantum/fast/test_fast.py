import json

import ase.io
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from insplearn.runtime.errors import InputError
from insplearn_sim.calibrating.bands import band_ev
from insplearn_sim.calibrating.procedure import agreement
from insplearn_sim.dimers.pairs import write_dimers
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.quantum.dimers import compute_dimers
from insplearn_sim.quantum.fast.calibration import BUNDLED, Calibration
from insplearn_sim.quantum.molecules import read_xyz, split_molecules
from insplearn_sim.quantum.settings import QuantumSettings
from insplearn_sim.quantum.single import compute_dimer


def test_fast_couplings_follow_dft_on_stacks_outside_the_calibration(shared, tmp_path):
    folder = shared / "simulation" / "stacks"
    table = pd.read_csv(folder / "couplings.csv")
    pairs = [split_molecules(read_xyz(folder / name), 54, (2, 2)) for name in table.file]
    with Runner(tmp_path, workers=1) as runner:
        results = compute_dimers(pairs, QuantumSettings(), runner, ["coupling"], top_ev=None)
    for column, name in (("homo_mev", "coupling_ev"), ("lumo_mev", "lumo_coupling_ev")):
        scores = agreement(table[column] / 1000, [getattr(one.couplings, name) for one in results])
        assert scores["spearman"] > 0.95
        assert scores["median_factor"] < 1.25
    assert len(list((tmp_path / "fast-monomer").glob("*.npz"))) == 1


def test_the_band_of_two_units_matches_full_tddft(small):
    path = small / "edot2_dication.xyz"
    sticks = compute_dimer(path, 28, [2], parts=["spectrum"], level="fast").sticks
    brightest = sticks.energies_ev[np.argmax(sticks.oscillator_strengths)]
    assert brightest == pytest.approx(3.2272, abs=0.15)


def test_eight_units_absorb_near_one_ev(pedot):
    sticks = compute_dimer(pedot(8), 106, [2], parts=["spectrum"], level="fast").sticks
    assert 0.9 < band_ev(sticks) < 1.1


def test_results_do_not_depend_on_orientation_or_atom_order(pedot, stack):
    dimer = stack(pedot(3), (1.2, 0.7, 4.0))
    rng = np.random.default_rng(0)
    other = dimer[np.concatenate([41 + rng.permutation(41), rng.permutation(41)])]
    other.positions = Rotation.from_rotvec([1, 2, 0.5]).apply(other.positions)
    parts = ["coupling", "spectrum", "splitting"]
    a, b = (compute_dimer(one, 41, (2, 2), parts=parts, level="fast") for one in (dimer, other))
    assert a.couplings.coupling_ev > 1e-3
    assert vars(a.couplings) == pytest.approx(vars(b.couplings), abs=3e-4)
    assert a.splitting_coupling_ev == pytest.approx(b.splitting_coupling_ev, abs=2e-3)
    np.testing.assert_allclose(a.sticks.energies_ev, b.sticks.energies_ev, atol=2e-3)


def test_distant_molecules_absorb_as_two_and_do_not_couple(pedot, stack):
    options = {"level": "fast", "top_ev": 3}
    single = compute_dimer(pedot(3), 41, [2], parts=["spectrum"], **options).sticks
    pair = compute_dimer(stack(pedot(3), (0, 0, 80)), 41, (2, 2), **options)
    assert pair.couplings.coupling_ev == 0
    assert band_ev(pair.sticks) == pytest.approx(band_ev(single), abs=0.01)
    total = 2 * sum(single.oscillator_strengths)
    assert sum(pair.sticks.oscillator_strengths) == pytest.approx(total, rel=0.02)


def test_another_chemistry_charge_length_or_functional_is_refused(pedot, stack, ethylene):
    cases = [
        (ethylene, 0, {}, "atom of a new kind"),
        (pedot(2), 0, {}, r"calibrated charges are \+2"),
        (pedot(2), 2, {"functional": "pbe0"}, 'calibrated for the functional "b3lyp"'),
    ]
    for atoms, charge, options, message in cases:
        with pytest.raises(InputError, match=message):
            compute_dimer(
                stack(atoms, (30, 0, 0)), len(atoms), [charge] * 2, level="fast", **options
            )
    shorter = Calibration.read(BUNDLED).model_copy(update={"sizes": {2: (28, 54)}})
    with pytest.raises(InputError, match="28 to 54 atoms"):
        shorter.check(split_molecules(pedot(8), 106, [2])[0])


@pytest.mark.parametrize(
    ("text", "message"), [("[]", "not a file from"), ('{"format": 2, "calibration": {}}', "newer")]
)
def test_a_foreign_or_newer_calibration_is_refused(tmp_path, text, message):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Calibration.read(tmp_path / "other.json")


def test_calibrating_teaches_the_fast_level_another_molecule(cli, tmp_path, ethylene, stack):
    rng = np.random.default_rng(0)
    dimers = []
    for number in range(7):
        shift = [rng.uniform(3.2, 4.8), *rng.uniform(-1, 1, 2)]
        dimers.append(stack(ethylene, shift, name=f"pair-{number}"))
        dimers[-1].rattle(0.02, seed=number)
    unseen = dimers.pop()
    write_dimers(tmp_path / "dimers.extxyz", dimers)
    out = tmp_path / "ethylene.json"
    command = [
        "calibrate",
        tmp_path,
        "--out",
        out,
        "--stacks",
        2,
        "--basis",
        "6-31g",
        "--workers",
        1,
    ]
    run = cli(*command)
    assert run.data["coupling_ev"]["all"]["dimers"] == 8
    assert run.data["coupling_ev"]["all"]["median_factor"] < 1.25
    assert (
        json.loads(out.read_text())["validation"]["coupling_ev"]["all"]
        == run.data["coupling_ev"]["all"]
    )
    assert "exists" in cli(*command).data["error"]

    ase.io.write(tmp_path / "unseen.xyz", unseen, format="xyz")
    common = [
        "dimer",
        tmp_path / "unseen.xyz",
        "--split",
        6,
        "--charges",
        "0,0",
        "--basis",
        "6-31g",
    ]
    dft = cli(*common, "--level", "dft", "--only", "coupling").data
    fast = cli(*common, "--level", "fast", "--calibration", out).data
    assert fast["coupling_ev"] == pytest.approx(dft["coupling_ev"], rel=0.2)
