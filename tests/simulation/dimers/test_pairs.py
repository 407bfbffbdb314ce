from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import example, given, strategies as st
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

pytest.importorskip("MDAnalysis")
from ase.geometry import cellpar_to_cell

from insplearn.runtime.errors import InputError
from insplearn_sim.dimers.pairs import Criterion, DimerSearch, read_dimers, write_dimers
from insplearn_sim.dimers.structure import Molecule, ring_packing
from insplearn_sim.materials.chains import polymer_chain

NUMBERS = np.array([6, 1, 6, 8, 1, 6, 16, 6])


def brute_force(chains, cell, min_contacts):
    """For each pair, the most contacts that it has across any one periodic image."""
    heavy, found = chains[:, NUMBERS > 1], {}
    shifts = np.array(list(product(range(-3, 4), repeat=3))) @ cell
    for i, j in combinations(range(len(chains)), 2):
        distances = cdist((heavy[j] + shifts[:, None]).reshape(-1, 3), heavy[i])
        most = (distances <= 4).reshape(len(shifts), -1).sum(axis=1).max()
        if most >= min_contacts:
            found[i, j] = most
    return found


@given(
    lengths=st.tuples(*[st.floats(13, 30)] * 3),
    angles=st.one_of(st.just((90, 90, 90)), st.tuples(*[st.floats(65, 112)] * 3)),
    min_contacts=st.integers(1, 3),
    seed=st.integers(0, 1000),
)
@example(lengths=(23.0, 13.0, 24.0), angles=(106.0, 67.0, 105.0), min_contacts=1, seed=67)
def test_the_search_agrees_with_brute_force_over_images(lengths, angles, min_contacts, seed):
    rng, dimensions = np.random.default_rng(seed), np.array([*lengths, *angles], float)
    cell = cellpar_to_cell(dimensions)
    chains = rng.random((14, 1, 3)) @ cell + rng.normal(0, 0.9, (14, 8, 3)).cumsum(axis=1)
    expected = brute_force(chains, cell, min_contacts)
    strayed = chains + rng.integers(-3, 4, (14, 1, 3)) @ cell
    molecules = [Molecule(8 * i + np.arange(8), NUMBERS, [], np.zeros(8), 0) for i in range(14)]
    search = DimerSearch(molecules, Criterion(min_contacts=min_contacts))
    dimers = search.dimers(strayed.reshape(-1, 3), dimensions, "box", 0)
    assert len(dimers) == len(expected) > 0
    for dimer in dimers:
        first, second = np.split(dimer.positions[dimer.numbers > 1], 2)
        touching = (cdist(first, second) <= 4).sum()
        assert (
            touching == expected[dimer.info["molecules"]] == dimer.info["descriptors"]["contacts"]
        )


@pytest.fixture
def stack(parameters):
    """Two copies of a flat chain along x, and a function that moves the second."""
    chain = polymer_chain(parameters.chemistry, 4, 2)
    size, flat = len(chain), parameters.geometry_of(chain)
    shared = chain.numbers, chain.bonds, np.full(size, 2 / size), 2
    molecules = [Molecule(np.arange(size) + start, *shared) for start in (0, size)]
    backbone = molecules[0].backbone(flat)
    flat = (flat - backbone.mean(axis=0)) @ np.linalg.svd(backbone - backbone.mean(axis=0))[2].T

    def moved(shift, turn_deg=0):
        return np.vstack([flat, Rotation.from_euler("z", turn_deg, True).apply(flat) + shift])

    return molecules, moved


def test_descriptors_are_those_of_a_built_stack(stack):
    molecules, moved = stack
    (slipped,) = DimerSearch(molecules).dimers(moved([1.2, 0, 3.5]), None, "box", 0)
    (crossed,) = DimerSearch(molecules).dimers(moved([0, 0, 3.6], 40), None, "box", 0)
    found = slipped.info["descriptors"]
    assert found["stacking_distance_a"] == pytest.approx(3.5, abs=0.05)
    assert found["slip_a"] == pytest.approx(1.2, abs=1e-6)
    assert found["ring_offset_a"] == pytest.approx(1.2, abs=0.15)
    assert found["plane_angle_deg"] == pytest.approx(0, abs=0.01)
    assert crossed.info["descriptors"]["axis_angle_deg"] == pytest.approx(40)
    assert DimerSearch(molecules).dimers(moved([0, 0, 6]), None, "box", 0) == []


def test_the_stacking_peak_is_that_of_a_built_stack(stack):
    molecules, moved = stack
    packing = ring_packing(molecules, [(moved([1.2, 0, 3.5]), 40.0)])
    assert packing.stacking_peak_a == pytest.approx(3.5, abs=0.06)
    assert packing.rdf_peak_a == pytest.approx(np.hypot(1.2, 3.5), abs=0.06)
    assert len(packing.twists_deg) == 6


def test_the_radial_distribution_of_an_ideal_gas_is_one():
    positions = 30 * np.random.default_rng(0).random((1500, 3))
    points = [Molecule(np.array([i]), np.array([6]), [], np.zeros(1), 0) for i in range(1500)]
    packing = ring_packing(points, [(positions, 30.0)])
    assert packing.rdf[packing.radii_a > 4].mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("box", ["box-01", "007", "T", 'my "melt" run'])
def test_dimers_come_back_from_their_file(stack, tmp_path, box):
    molecules, moved = stack
    (dimer,) = DimerSearch(molecules).dimers(moved([1, 0, 3.5]), None, box, 7)
    path = tmp_path / "dimers.extxyz"
    write_dimers(path, [dimer])
    (read,) = read_dimers(path)
    assert read.info.pop("descriptors") == pytest.approx(dimer.info.pop("descriptors"), abs=1e-4)
    assert read.info == dimer.info
    assert read.get_initial_charges().sum() == pytest.approx(4, abs=1e-5)
    path.write_text(path.read_text().replace("format=1", "format=2"))
    with pytest.raises(InputError, match="newer insplearn"):
        read_dimers(path)
