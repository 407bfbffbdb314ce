"""The dft level's own numerics, against PySCF's."""

import numpy as np
import pytest
from ase.build import molecule
from pyscf import df, dft
from scipy.spatial.transform import Rotation

from insplearn_sim.quantum.dft.frozen import frozen_fock
from insplearn_sim.quantum.dft.kohn_sham import TunedDft
from insplearn_sim.quantum.dft.three_centre import PairIntegrals
from insplearn_sim.quantum.fitting_basis import fitting_functions
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.orbitals import HARTREE2EV, Orbitals, gaussian_molecule


def crooked(name, charge=0):
    atoms = molecule(name)
    atoms.rattle(0.05, seed=1)
    return Molecule(atoms.numbers, atoms.positions, charge)


def stock(mol, functional):
    return dft.KS(mol, xc=functional).density_fit(fitting_functions(mol, large=True).basis)


@pytest.mark.parametrize(("basis", "omega"), [("def2-sv(p)", 0), ("cc-pvtz", 0), ("6-31g", 0.33)])
def test_three_centre_integrals_match_libcint(basis, omega):
    mol = gaussian_molecule(crooked("CH3SH"), basis)
    auxiliary = fitting_functions(mol, large=True)
    integrals = PairIntegrals(mol, auxiliary, omega)
    found = np.zeros((mol.nao, mol.nao, auxiliary.nao))
    for own, partners, block in integrals.by_atom():
        found[np.ix_(own, partners)] = block
    with mol.with_range_coulomb(omega):
        expected = df.incore.aux_e2(mol, auxiliary)[:, :, integrals.functions]
    kept = np.tril(integrals.close)
    np.testing.assert_allclose(found[kept], expected[kept], atol=5e-6)
    assert np.abs(expected[~integrals.close]).max(initial=0) < 2e-3


@pytest.mark.parametrize("functional", ["b3lyp", "cam-b3lyp", "pbe", "lda,vwn", "hf"])
def test_the_tuned_scf_and_frozen_fock_matrix_match_pyscf(functional):
    formaldehyde = crooked("H2CO")
    mol = gaussian_molecule(formaldehyde, "6-31g")
    solver = stock(mol, functional).run()
    frontier = slice(5, 10)
    expected_ev = solver.mo_energy[frontier] * HARTREE2EV
    record = TunedDft(functional, "6-31g").monomer(formaldehyde)
    np.testing.assert_allclose(record["levels_ev"][frontier], expected_ev, atol=0.015)
    fock = frozen_fock(mol, functional, solver.mo_coeff[:, :8], solver.mo_coeff[:, frontier])
    np.testing.assert_allclose(fock * HARTREE2EV, np.diag(expected_ev), atol=0.015)


def test_the_open_shell_scf_matches_pyscf():
    water = crooked("H2O")
    method = TunedDft("b3lyp", "6-31g")
    level_ev = method.ionised_levels_ev([water], [method.monomer(water)]).item()
    solver = stock(gaussian_molecule(water.ionised(), "6-31g"), "b3lyp").run()
    # The lone pair that lost an electron is the majority-spin orbital that beta spin lacks.
    overlaps = solver.mo_coeff[0].T @ solver.get_ovlp() @ solver.mo_coeff[1][:, 4]
    assert level_ev == pytest.approx(
        solver.mo_energy[0][np.abs(overlaps).argmax()] * HARTREE2EV, abs=0.05
    )


@pytest.mark.parametrize("turn", [(0.3, -1.1, 2.0), (0, 0, np.pi), (np.pi, 0, 0), (1e-4, 0, 0)])
def test_stored_orbitals_stay_orthonormal_on_a_turned_copy(turn):
    thiol = crooked("CH3SH")
    overlap = gaussian_molecule(thiol, "def2-svp").intor("int1e_ovlp")
    coefficients = np.linalg.inv(np.linalg.cholesky(overlap)).T
    record = Orbitals(coefficients, np.zeros(len(overlap)), 13).record(thiol)
    turned = Molecule(thiol.numbers, Rotation.from_rotvec(turn).apply(thiol.positions) + 5, 0)
    placed = Orbitals.placed(record, turned, "def2-svp").coefficients
    products = placed.T @ gaussian_molecule(turned, "def2-svp").intor("int1e_ovlp") @ placed
    np.testing.assert_allclose(products, np.eye(len(overlap)), atol=1e-8)
