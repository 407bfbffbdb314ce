import ase.io
import numpy as np
import pandas as pd
import pytest
from ase.build import molecule
from pyscf import dft
from scipy.linalg import block_diag

from insplearn.runtime.errors import ComputationError
from insplearn_sim.quantum.coupling import orbitals_by_character
from insplearn_sim.quantum.dft import kohn_sham, stock_scf
from insplearn_sim.quantum.dft.mean_field import MeanField
from insplearn_sim.quantum.diis import iterate
from insplearn_sim.quantum.molecules import Molecule, read_xyz, split_molecules
from insplearn_sim.quantum.orbitals import HARTREE2EV, gaussian_molecule
from insplearn_sim.quantum.single import compute_dimer


def dimer_command(cli, path, split, level, *options, charges="0,0"):
    return cli("dimer", path, "--split", split, "--charges", charges, "--level", level, *options)


@pytest.fixture(scope="module")
def published(small):
    return pd.read_csv(small / "couplings.csv", index_col="file")


def test_the_reference_level_gives_stock_pyscf_couplings(cli, small, published):
    run = dimer_command(cli, small / "ethylene_4.0.xyz", 6, "reference", "--only", "coupling")
    assert run.data["level"] == "reference"
    assert 1000 * run.data["coupling_ev"] == pytest.approx(
        published.homo_mev["ethylene_4.0.xyz"], abs=0.5
    )
    assert "energies_ev" not in run.data


@pytest.mark.parametrize("name", ["ethylene_5.0.xyz", "thiophene_3.5.xyz", "edot_dimer_a.xyz"])
def test_dft_couplings_are_within_3_mev_or_5_percent(cli, small, published, name):
    row = published.loc[name]
    run = dimer_command(cli, small / name, int(row.split), "dft", "--only", "coupling")
    assert 1000 * run.data["coupling_ev"] == pytest.approx(row.homo_mev, abs=3, rel=0.05)
    if row.lumo_mev > 0:
        assert 1000 * run.data["lumo_coupling_ev"] == pytest.approx(row.lumo_mev, abs=3)


@pytest.mark.parametrize(
    ("name", "split", "charge"), [("thiophene.xyz", 9, 0), ("edot2_dication.xyz", 28, 2)]
)
def test_dft_bright_states_are_within_150_mev_of_full_tddft(cli, small, name, split, charge):
    bright = pd.read_csv(small / "excitations.csv").query(
        "file == @name and oscillator_strength > 0.02"
    )
    run = dimer_command(cli, small / name, split, "dft", "--only", "spectrum", charges=charge)
    energies, strengths = np.array([run.data["energies_ev"], run.data["oscillator_strengths"]])
    np.testing.assert_allclose(energies[strengths > 0.02][:2], bright.energy_ev, atol=0.15)
    np.testing.assert_allclose(
        strengths[strengths > 0.02][:2], bright.oscillator_strength, atol=0.02
    )


def test_orbitals_picked_by_character_give_the_published_half_splitting(small, published):
    """Here the top two orbitals are not the pair that stems from the HOMOs."""
    pair = split_molecules(read_xyz(small / "thiophene_3.5.xyz"), 9, (0, 0))
    parts = [kohn_sham.TunedDft("b3lyp", "def2-sv(p)").monomer(one)["coefficients"] for one in pair]
    field = MeanField(
        gaussian_molecule(Molecule.joining(pair), "def2-sv(p)"), "b3lyp", large_fit=True
    )
    start = block_diag(*(part[:, :22] for part in parts))
    (levels,), (orbitals,) = iterate(field, [start], [44], 2e-4, cycles=30)
    overlaps = orbitals.T @ field.overlap @ start[:, [21, 43]]
    half_splitting_mev = 500 * HARTREE2EV * np.diff(orbitals_by_character(levels, overlaps)).item()
    assert half_splitting_mev == pytest.approx(
        published.half_splitting_mev["thiophene_3.5.xyz"], rel=0.02
    )
    assert 500 * HARTREE2EV * (levels[43] - levels[42]) < half_splitting_mev / 2


def test_the_splitting_of_a_symmetric_cation_is_near_the_projection(ethylene, stack):
    parts = ["coupling", "splitting"]
    result = compute_dimer(stack(ethylene, (3.6, 0, 0)), 6, (0, 0), parts=parts, level="dft")
    assert result.splitting_coupling_ev == pytest.approx(result.couplings.coupling_ev, rel=0.15)


def test_degenerate_homos_give_one_coupling_however_the_molecule_is_turned(stack):
    couplings = []
    for angle in (0, 37):
        acetylene = molecule("C2H2")
        dimer = stack(acetylene, (3.6, 0, 0))
        dimer.rotate(angle, "z")
        parts = ["coupling", "splitting"]
        result = compute_dimer(dimer, 4, (0, 0), parts=parts, level="dft", basis="6-31g")
        couplings.append(result.couplings.coupling_ev)
        assert np.isnan(result.splitting_coupling_ev)
    assert couplings[0] > 0.05
    assert couplings[1] == pytest.approx(couplings[0], rel=0.02)


@pytest.mark.parametrize("functional", ["cam-b3lyp", "pbe"])
def test_the_reference_spectrum_holds_every_state_in_the_window(functional):
    water = molecule("H2O")
    options = {"level": "reference", "basis": "6-31g", "spectrum_functional": functional}
    sticks = compute_dimer(water, 3, [0], parts=["spectrum"], top_ev=13, **options).sticks
    mol = gaussian_molecule(Molecule(water.numbers, water.positions, 0), "6-31g")
    a, b = (m.reshape(40, 40) for m in dft.RKS(mol, xc=functional).run().TDDFT().get_ab())
    exact = np.sort(np.sqrt(np.linalg.eigvals((a - b) @ (a + b)).real)) * HARTREE2EV
    assert len(sticks.energies_ev) >= 3
    np.testing.assert_allclose(sticks.energies_ev, exact[exact <= 13.5], atol=0.01)


@pytest.fixture
def water():
    atoms = molecule("H2O")
    return Molecule(atoms.numbers, atoms.positions, 0)


@pytest.mark.parametrize(
    ("tuned", "stock"),
    [
        (((1, 0.0), (100, 0.1)), ({"max_cycle": 1},)),
        (((1, 0.0),), ({"max_cycle": 1}, stock_scf._ATTEMPTS[1])),
        (((1, 0.0),), ({"max_cycle": 1},)),
    ],
    ids=["level shift", "stock with a level shift", "second order"],
)
def test_each_sturdier_solver_finds_the_same_orbitals(monkeypatch, water, tuned, stock):
    method = kohn_sham.TunedDft("b3lyp", "6-31g")
    expected = method.monomer(water)["levels_ev"]
    monkeypatch.setattr(kohn_sham, "_TUNED_ATTEMPTS", tuned)
    monkeypatch.setattr(stock_scf, "_ATTEMPTS", stock)
    np.testing.assert_allclose(method.monomer(water)["levels_ev"][2:7], expected[2:7], atol=0.06)


def test_an_scf_that_never_converges_is_an_error(water):
    mol = gaussian_molecule(water, "sto-3g")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            stock_scf, "_ATTEMPTS", ({"max_cycle": 1, "conv_tol": 0, "conv_tol_grad": 0},)
        )
        with pytest.raises(ComputationError, match="did not converge"):
            stock_scf.converged_solver(mol, "lda", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--functional", "b3lip"], 'no functional "b3lip"'),
        (["--functional", "m06"], "Use the reference level"),
        (["--basis", "def3"], 'no basis "def3"'),
        (["--up-to-ev", "-1"], "window_ev"),
    ],
)
def test_bad_options_are_refused(cli, tmp_path, ethylene, stack, options, message):
    ase.io.write(tmp_path / "pair.xyz", stack(ethylene, (4, 0, 0)), format="xyz")
    run = dimer_command(cli, tmp_path / "pair.xyz", 6, "dft", *options)
    assert run.status == 2
    assert message in run.data["error"]
