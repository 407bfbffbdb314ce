import numpy as np
import pytest
from scipy.spatial.distance import pdist

pytest.importorskip("MDAnalysis")
import MDAnalysis as mda

from insplearn_sim.dimers.pairs import read_dimers

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def wrapped(tiny_run):
    """The tiny box's frames, with its molecules cut by the cell's faces."""
    folder = tiny_run[0] / "boxes"
    universe = mda.Universe(folder / "box-01.pdb", folder / "box-01.dcd", in_memory=True)
    for _ in universe.trajectory:
        universe.atoms.wrap()
    universe.trajectory[-1]
    return universe


def assert_same_dimers(path, expected):
    found = read_dimers(path)
    assert [d.info["molecules"] for d in found] == [d.info["molecules"] for d in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.numbers.tolist() == theirs.numbers.tolist()
        assert pdist(ours.positions) == pytest.approx(pdist(theirs.positions), abs=0.03)
        assert ours.info["charges"] == (2, 2)


@pytest.mark.parametrize("names", [["a.pdb"], ["a.gro"], ["a.gro", "a.xtc"], ["a.pdb", "a.trr"]])
def test_a_wrapped_trajectory_gives_the_simulations_dimers(cli, tiny_run, wrapped, tmp_path, names):
    wrapped.atoms.write(tmp_path / names[0])
    for name in names[1:]:
        wrapped.atoms.write(str(tmp_path / name), frames="all")
    out = tmp_path / "dimers.extxyz"
    run = cli("find-dimers", *(tmp_path / name for name in names), "--charge", 2, "--out", out)
    assert run.data["dimers"] > 0
    assert_same_dimers(out, tiny_run[1].dimers)


def test_a_lammps_file_gives_elements_by_mass_and_its_own_charges(cli, tiny_run, wrapped, tmp_path):
    atoms, out = wrapped.atoms, tmp_path / "dimers.extxyz"
    atoms.types = (np.unique(atoms.elements, return_inverse=True)[1] + 1).astype(str)
    wrapped.add_TopologyAttr("charges", np.where(atoms.resnames == "PED", 2 / 28, 0))
    bonds = wrapped.bonds.to_indices()
    wrapped.delete_bonds(wrapped.bonds)
    wrapped.add_bonds(bonds, types=["1"] * len(bonds))
    for kind in ("angles", "dihedrals", "impropers"):
        wrapped.add_TopologyAttr(kind, [])
    atoms.write(str(tmp_path / "box.data"))
    assert cli("find-dimers", tmp_path / "box.data", "--out", out).status == 0
    assert_same_dimers(out, tiny_run[1].dimers)


def test_molecules_and_frames_can_be_chosen(cli, tiny_run, tmp_path):
    files = [tiny_run[0] / "boxes" / name for name in ("box-01.pdb", "box-01.dcd")]
    options = "--select", "resname PSS", "--charge=-2", "--every", 1, "--out", tmp_path / "d.xyz"
    pairs = cli("find-dimers", *files, *options).data["pairs"]
    assert {(pair["frame"], *pair["charges"]) for pair in pairs} == {(0, -2, -2), (1, -2, -2)}
    assert {pair["split"] for pair in pairs} == {40}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "holds no charges"),
        (["--charge", 2, "--select", "resname XYZ"], "fewer than two molecules"),
        (["--charge", 2, "--select", "resnam PED"], "--select"),
        (["--charge", 2, "--start", 5], "No frame is chosen"),
        (["--charge", 2, "--cutoff", 0], "cutoff_a"),
    ],
)
def test_bad_options_are_explained(cli, tiny_run, tmp_path, options, message):
    run = cli(
        "find-dimers", tiny_run[0] / "boxes/box-01.pdb", "--out", tmp_path / "d.xyz", *options
    )
    assert (run.status, message in run.data["error"]) == (2, True)
    assert not (tmp_path / "d.xyz").exists()


@pytest.mark.parametrize("name", ["notes.gro", "notes.pdb", "notes.docx"])
def test_a_file_that_is_no_structure_is_named(cli, tmp_path, name):
    (tmp_path / name).write_text("Not a structure.\n")
    run = cli("find-dimers", tmp_path / name, "--out", tmp_path / "d.xyz")
    assert (run.status, name in run.data["error"]) == (2, True)
