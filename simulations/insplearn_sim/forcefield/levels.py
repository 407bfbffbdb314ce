"""Energies, geometries and electron densities at a level: "xtb", or "METHOD/BASIS" in PySCF."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from ase import Atoms
from ase.calculators.calculator import CalculationFailed, Calculator
from ase.constraints import FixInternals
from ase.data import chemical_symbols, covalent_radii
from ase.optimize import BFGS
from ase.units import Bohr, Hartree, J, mol, nm
from numpy.typing import NDArray

from insplearn import ComputationError, InputError

__all__ = ["XTB", "calculator", "check_level", "converged_scf", "job_version", "optimise"]

XTB = "xtb"

# Grimme, J. Comput. Chem. 27, 1787 (2006): C6 in J nm⁶/mol and the van der Waals radius in Å.
_D2 = {
    "H": (0.14, 1.001),
    "C": (1.75, 1.452),
    "N": (1.23, 1.397),
    "O": (0.70, 1.342),
    "F": (0.75, 1.287),
    "S": (5.57, 1.683),
    "Cl": (5.07, 1.639),
}
_B97D_SCALE, _D2_STEEPNESS = 1.25, 20.0


def check_level(level: str, numbers: Iterable[int] = ()) -> None:
    """Refuse a level that is unknown, or would lack its dispersion for these atomic numbers."""
    if level == XTB:
        return
    from pyscf import dft, gto

    from insplearn_sim.functionals import check_functional

    method, _, basis = level.partition("/")
    try:
        dft.libxc.parse_xc(method or "no method")
        with warnings.catch_warnings(action="ignore"):
            gto.basis.load(basis, "C")
    except (KeyError, ValueError, RuntimeError, OSError) as error:
        raise InputError(
            f'The level "{level}" is unknown. Give "xtb", or a method and a basis that PySCF '
            'knows, such as "hf/6-31g(d,p)".'
        ) from error
    check_functional(method, for_energies=True)
    if _has_d2(level):
        _d2_parameters([chemical_symbols[number] for number in numbers])


def job_version(*levels: str) -> int:
    """Results of version 1 may lack B97-D's dispersion. Those of other levels are still good."""
    return 2 if any(map(_has_d2, levels)) else 1


def _has_d2(level: str) -> bool:
    """PySCF's B97-D is the bare functional."""
    if level == XTB:
        return False
    from insplearn_sim.functionals import is_b97d

    return is_b97d(level.partition("/")[0])


def _d2_parameters(symbols: Sequence[str]) -> NDArray[np.float64]:
    if missing := set(symbols) - set(_D2):
        raise InputError(f"B97-D has no dispersion terms here for {', '.join(sorted(missing))}.")
    return np.array([_D2[symbol] for symbol in symbols]).T


def calculator(level: str, charge: int) -> Calculator:
    if level != XTB:
        return _PySCF(level, charge)
    from tblite.ase import TBLite

    return TBLite(method="GFN2-xTB", charge=charge, verbosity=0)


def converged_scf(atoms: Atoms, level: str, charge: int, guess: NDArray | None = None) -> Any:
    """A density-fitted SCF in the lowest spin state."""
    from pyscf import gto

    method, _, basis = level.lower().partition("/")
    molecule = gto.M(
        atom=list(zip(atoms.get_chemical_symbols(), atoms.positions, strict=True)),
        basis=basis,
        charge=charge,
        spin=int(atoms.numbers.sum() - charge) % 2,
        verbose=0,
    )
    scf = (molecule.HF() if method == "hf" else molecule.KS(xc=method)).density_fit()
    scf.conv_tol, scf.chkfile = 1e-7, None
    if method != "hf":
        scf.grids.level = 2
    scf.kernel(guess)
    if not scf.converged:
        scf = scf.newton().run(scf.mo_coeff, scf.mo_occ)
    if not scf.converged:
        raise ComputationError(f"{level} did not converge on {atoms.get_chemical_formula()}.")
    return scf


def optimise(
    atoms: Atoms,
    level: str,
    charge: int,
    *,
    dihedral: tuple[Sequence[int], float] | None = None,
    max_force_ev_a: float = 0.02,
    max_steps: int = 1000,
) -> Atoms:
    """A relaxed copy. `dihedral` is four atoms to hold at an angle in degrees."""
    relaxed = atoms.copy()
    relaxed.calc = calculator(level, charge)
    if dihedral:
        relaxed.set_constraint(FixInternals(dihedrals_deg=[[dihedral[1], list(dihedral[0])]]))
        relaxed.set_positions(relaxed.positions.copy())
    optimiser = BFGS(relaxed, logfile=None)
    optimiser.H0 = _spring_hessian(relaxed)
    try:
        converged = optimiser.run(max_force_ev_a, max_steps)
    except CalculationFailed as error:
        raise ComputationError(f"{level}, {atoms.get_chemical_formula()}: {error}") from error
    if not converged:
        raise ComputationError(
            f"{atoms.get_chemical_formula()} did not relax in {max_steps} steps at {level}."
        )
    return relaxed


def d2_dispersion(atoms: Atoms) -> tuple[float, NDArray[np.float64]]:
    """B97-D's dispersion energy (eV) and forces (eV/Å): -s6 Σ f(r) C6 / r⁶."""
    c6, radius = _d2_parameters(atoms.get_chemical_symbols())
    vectors = atoms.positions[:, None] - atoms.positions
    distance = np.linalg.norm(vectors, axis=2)
    np.fill_diagonal(distance, np.inf)
    contact = radius[:, None] + radius
    damping = 1 / (1 + np.exp(-_D2_STEEPNESS * (distance / contact - 1)))
    pairs = -_B97D_SCALE * np.sqrt(np.outer(c6, c6)) * (J * nm**6 / mol) * damping / distance**6
    slope = pairs * (_D2_STEEPNESS * (1 - damping) / contact - 6 / distance)
    return pairs.sum() / 2, -np.einsum("ij,ijk->ik", slope / distance, vectors)


def _spring_hessian(atoms: Atoms) -> NDArray[np.float64]:
    """Springs between near atoms, in eV/Å²: a first guess that saves most of the steps."""
    vectors = atoms.positions[:, None] - atoms.positions
    distance = np.linalg.norm(vectors, axis=2)
    np.fill_diagonal(distance, np.inf)
    bonded = covalent_radii[atoms.numbers][:, None] + covalent_radii[atoms.numbers]
    stiffness = 30 * np.exp(-2.6 * (distance / bonded - 1))
    blocks = -np.einsum("ij,ija,ijb->iajb", stiffness / distance**2, vectors, vectors)
    every = np.arange(len(atoms))
    blocks[every, :, every, :] = 1.0 * np.eye(3) - blocks.sum(axis=2)
    return blocks.reshape(3 * len(atoms), -1)


class _PySCF(Calculator):
    implemented_properties: ClassVar[list[str]] = ["energy", "forces"]

    def __init__(self, level: str, charge: int) -> None:
        super().__init__()
        self._level, self._charge = level, charge
        self._scf: Any = None

    def calculate(self, atoms: Atoms, properties: Sequence[str], changes: Sequence[str]) -> None:
        super().calculate(atoms, properties, changes)
        energy, forces = d2_dispersion(atoms) if _has_d2(self._level) else (0.0, 0.0)
        if changes or self._scf is None:
            guess = self._scf and self._scf.make_rdm1()
            self._scf = converged_scf(atoms, self._level, self._charge, guess)
        self.results = {"energy": self._scf.e_tot * Hartree + energy}
        if "forces" in properties:
            self.results["forces"] = forces - self._scf.Gradients().kernel() * Hartree / Bohr
