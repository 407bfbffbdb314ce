"""PySCF's own density-fitted Kohn-Sham solver, retried until it converges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyscf import dft

from insplearn import ComputationError, InputError
from insplearn.data import Array
from insplearn_sim.jobs.resources import free_memory_bytes

__all__ = ["converged_solver", "require_gpu"]

_ATTEMPTS: tuple[dict[str, Any], ...] = (
    {"max_cycle": 50},
    {"max_cycle": 150, "level_shift": 0.2, "damp": 0.5, "diis_start_cycle": 5},
)


def require_gpu() -> None:
    try:
        import gpu4pyscf  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"A GPU run needs gpu4pyscf ({error}). Run: pip install gpu4pyscf-cuda12x"
        ) from error


def converged_solver(
    mol: Any, functional: str, start: Sequence[Array] | None, *, gpu: bool = False
) -> Any:
    """Plain DIIS, then a level shift with damping, then a second-order solver.

    `start` holds C for each spin's density C Cᵀ, or one C for a closed shell.
    """
    solver = dft.KS(mol, xc=functional).density_fit(auxbasis="def2-universal-jkfit")
    solver.chkfile = None
    solver.max_memory = solver.with_df.max_memory = free_memory_bytes() / 3e6
    density = None
    if start is not None:
        density = np.squeeze([2 / len(start) * orbitals @ orbitals.T for orbitals in start])
    if gpu:
        solver = solver.to_gpu()
    for options in _ATTEMPTS:
        solver.set(**options).kernel(dm0=density)
        if solver.converged:
            return solver
    second_order = solver.set(level_shift=0, damp=0, max_cycle=50).newton()
    second_order.kernel(solver.mo_coeff, solver.mo_occ)
    if not second_order.converged:
        raise ComputationError(
            f"The {functional} SCF with charge {mol.charge:+d} did not converge, even with a level "
            "shift and a second-order solver."
        )
    return second_order.undo_soscf()
