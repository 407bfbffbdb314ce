"""One pair of molecules, from an XYZ file or ASE atoms."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from insplearn import ComputationError, InputError
from insplearn.runtime import invalid_options
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.quantum.dimers import DimerResult, Part, compute_dimers
from insplearn_sim.quantum.molecules import read_xyz, split_molecules
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["compute_dimer"]


def compute_dimer(
    structure: Any,
    split: int,
    charges: Sequence[int],
    *,
    parts: Sequence[Part] = ("coupling", "spectrum"),
    top_ev: float | None = None,
    cache: Path | None = None,
    **options: Any,
) -> DimerResult:
    """The couplings and excitations of the first `split` atoms and the rest.

    `options` are fields of `QuantumSettings`, such as `level`. Excitations reach above `top_ev`,
    or by default above the first bright band. Steps are kept in `cache`, to be used again.
    """
    is_file = isinstance(structure, str | os.PathLike)
    where = str(structure) if is_file else "The structure"
    if top_ev is not None:
        options["window_ev"] = (0, top_ev)
    try:
        settings = QuantumSettings(**options)
    except ValidationError as error:
        raise invalid_options("Options", error) from error
    atoms = read_xyz(Path(structure)) if is_file else structure
    try:
        molecules = split_molecules(atoms, split, charges)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if len(molecules) == 1 and set(parts) != {"spectrum"}:
        raise InputError(
            f"{where}: --split {split} leaves no second molecule. "
            "For one molecule's spectrum, add --only spectrum."
        )
    with (
        nullcontext(str(cache)) if cache else TemporaryDirectory() as folder,
        Runner(Path(folder), workers=1) as runner,
    ):
        (result,) = compute_dimers([molecules], settings, runner, parts, top_ev=top_ev)
    for part, cause in result.failures.items():
        raise ComputationError(f"{where}: the {part} failed. {cause}")
    return result
