"""Random placement of molecules without overlaps, by Packmol."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import ase.io
import numpy as np
from ase import Atoms

from insplearn import ComputationError
from insplearn.runtime import needs_extra

__all__ = ["Placement", "pack"]

_CLEARANCE_A = 2.0


@dataclass(frozen=True)
class Placement:
    """Copies of a molecule. `rules` are lines of Packmol's input that say where they may go."""

    molecule: Atoms
    copies: int = 1
    rules: Sequence[str] = ()


def pack(placements: Sequence[Placement], seed: int, edge_a: float | None = None) -> np.ndarray:
    """All atoms' positions in Å, in the order given. With `edge_a`, in a periodic cube."""
    with needs_extra("sim", "Packing"):
        from packmol.cli import get_binary_path
    lines = [f"tolerance {_CLEARANCE_A}", f"seed {seed}", "filetype xyz", "output packed.xyz"]
    if edge_a:
        lines += [f"pbc {edge_a:.4f} {edge_a:.4f} {edge_a:.4f}", "precision 0.2"]
    with TemporaryDirectory() as name:
        folder = Path(name)
        for index, placement in enumerate(placements):
            ase.io.write(folder / f"{index}.xyz", placement.molecule, format="xyz")
            lines += [f"structure {index}.xyz", f"number {placement.copies}", *placement.rules]
            lines.append("end structure")
        (folder / "input").write_text("\n".join(lines) + "\n", encoding="utf-8")
        with (folder / "input").open("rb") as script:
            run = subprocess.run(
                [get_binary_path()],
                stdin=script,
                cwd=folder,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        if run.returncode or "Success!" not in run.stdout:
            last_words = " ".join((run.stdout + run.stderr).split()[-40:])
            raise ComputationError(f"Packmol found no packing without overlaps: {last_words}")
        return np.loadtxt(folder / "packed.xyz", skiprows=2, usecols=(1, 2, 3), encoding="utf-8")
