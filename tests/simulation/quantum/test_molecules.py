import numpy as np
import pytest
from ase.build import molecule
from hypothesis import given, strategies as st
from scipy.spatial.transform import Rotation

from insplearn.runtime.errors import InputError
from insplearn_sim.quantum.molecules import Molecule, distinct_molecules, read_xyz, split_molecules

CLEAN = "3\nwater\nO 0 0 0.119\nH 0 0.763 -0.477\nH 0 -0.763 -0.477\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("water", ""),
        CLEAN.replace("water", 'Lattice="broken'),
        "\n" + CLEAN + "\n\n",
        CLEAN.lower(),
        CLEAN.replace("O ", "8 ").replace("H ", "1 "),
        CLEAN.replace("77\n", "77 0.41\n"),
    ],
)
def test_an_xyz_file_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "water.xyz").write_text(text, encoding="utf-8", newline="")
    atoms = read_xyz(tmp_path / "water.xyz")
    assert atoms.numbers.tolist() == [8, 1, 1]
    assert atoms.positions.tolist() == [[0, 0, 0.119], [0, 0.763, -0.477], [0, -0.763, -0.477]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1"),
        (CLEAN[:-19], "promises 3 atoms, but 2"),
        (CLEAN * 2, "one whole structure"),
        (CLEAN.replace(".", ","), "line 3.*decimal points"),
        (CLEAN.replace("O ", "Qq "), "line 3"),
        (CLEAN.replace("O ", "9" * 30 + " "), "line 3"),
    ],
)
def test_a_bad_xyz_file_names_the_place(tmp_path, text, message):
    (tmp_path / "water.xyz").write_text(text)
    with pytest.raises(InputError, match=message):
        read_xyz(tmp_path / "water.xyz")


@pytest.mark.parametrize(
    ("split", "charges", "scale", "message"),
    [
        (5, (0, 0), 1, "cuts the bond"),
        (13, (0, 0), 1, "there are 12 atoms"),
        (6, (0, 1), 1, "second molecule.*15 electrons"),
        (6, (0,), 1, "one whole number for each"),
        (6, (0, 0), 0.1, "overlap"),
        (6, (0, 0), 1.89, "bonded to nothing"),
        (6, (0, 0), np.nan, "not a number"),
    ],
)
def test_an_impossible_pair_is_refused(ethylene, stack, split, charges, scale, message):
    dimer = stack(ethylene, (4, 0, 0))
    dimer.positions *= scale
    with pytest.raises(InputError, match=message):
        split_molecules(dimer, split, charges)


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_only_moved_or_turned_copies_count_as_the_same_molecule(turn):
    atoms = molecule("CH3SH")
    atoms.rattle(0.05, seed=1)
    moved = (Rotation.from_rotvec(turn).apply(atoms.positions) + 40).astype(np.float32)
    nudged = atoms.positions + 0.01 * np.eye(6, 3)
    shapes = [(atoms.positions, 0), (-atoms.positions, 0), (moved, 0), (moved, 2), (nudged, 0)]
    molecules = [Molecule(atoms.numbers, shape.astype(float), charge) for shape, charge in shapes]
    assert distinct_molecules(molecules) == [0, 1, 0, 3, 4]
