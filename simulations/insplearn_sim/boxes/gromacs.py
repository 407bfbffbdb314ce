"""The same dynamics in GROMACS, which is many times faster than OpenMM on a CPU."""

import math
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import TRRFile
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from insplearn import ComputationError, InputError
from insplearn_sim.boxes.protocol import BlowUpError, Dynamics, Stage, State
from insplearn_sim.forcefield.gaff import Terms
from insplearn_sim.forcefield.system import COULOMB_14, LENNARD_JONES_14

__all__ = ["GROMACS", "find_gromacs", "run_gromacs", "topology"]

GROMACS = "GROMACS"

# grompp warns of the nameless atoms, a long step, and a barostat just after new velocities.
_EXPECTED_WARNINGS = 100
# These set how fast the volume relaxes, and not where it ends. At 1 ps it overshoots.
_BAROSTAT_PS, _COMPRESSIBILITY_PER_BAR = 5.0, 4.5e-5
_LIST_STEPS, _LIST_REACH_NM = 25, 0.5
_SIGNS_OF_BLOWING_UP = ("LINCS WARNING", "not finite", "extremely high", "box size is")


def find_gromacs() -> str:
    program = shutil.which("gmx")
    if program is None:
        raise InputError(
            "The GROMACS platform needs the program gmx, of 2021 or later, on the PATH. "
            "Install it with: conda install -c conda-forge gromacs"
        )
    return program


def topology(chains: Sequence[Terms], masses: Sequence[NDArray[np.float64]]) -> str:
    """A self-contained .top file. Both programs use nm and kJ/mol, and halve harmonic terms."""
    sizes = sorted({size for terms in chains for size in terms.lennard_jones})
    lines = ["[ defaults ]", f"1 2 yes {LENNARD_JONES_14} {COULOMB_14}", "[ atomtypes ]"]
    lines += [f"T{i} 1.0 0.0 A {sigma} {epsilon}" for i, (sigma, epsilon) in enumerate(sizes)]
    for index, (terms, mass) in enumerate(zip(chains, masses, strict=True)):
        lines += ["[ moleculetype ]", f"M{index} 3", "[ atoms ]"]
        # grompp knows hydrogens by the first letter of their names.
        names = np.where(terms.chain.numbers == 1, "H", "X")
        atoms = zip(terms.lennard_jones, names, terms.charges, mass, strict=True)
        lines += [
            f"{i} T{sizes.index(size)} 1 M {name} {i} {charge} {da}"
            for i, (size, name, charge, da) in enumerate(atoms, start=1)
        ]
        lines += _bonded_lines(terms)
    lines += ["[ system ]", "box", "[ molecules ]", *(f"M{i} 1" for i in range(len(chains)))]
    return "\n".join(lines) + "\n"


def _bonded_lines(terms: Terms) -> Iterator[str]:
    def line(atoms: Sequence[int], *values: float) -> str:
        return " ".join(map(str, [*(atom + 1 for atom in atoms), *values]))

    yield "[ bonds ]"
    yield from (line(atoms, 1, *values) for atoms, values in terms.bonds.items())
    yield "[ pairs ]"
    graph = coo_array((np.ones(len(terms.bonds)), np.array(list(terms.bonds), np.int32).T))
    graph.resize((len(terms.chain),) * 2)
    bonds_apart = dijkstra(graph, directed=False, limit=3)
    yield from (line(pair, 1) for pair in np.argwhere(np.triu(bonds_apart == 3)).tolist())
    yield "[ angles ]"
    yield from (line(atoms, 1, np.degrees(rest), k) for atoms, (rest, k) in terms.angles.items())
    yield "[ dihedrals ]"
    for atoms, cosines in terms.torsions.items():
        yield from (line(atoms, 9, np.degrees(phase), k, n) for n, phase, k in cosines if k)


def run_gromacs(
    top: str,
    settings: Dynamics,
    threads: int,
    state: State,
    stage: Stage,
    temperatures_k: Sequence[float],
    ps_each: float,
    steps_each: int,
    seed: int,
) -> Iterator[tuple[State, float, float]]:
    """The state, with its potential and kinetic energies, after each temperature's steps."""
    options = _options(settings, stage, temperatures_k, ps_each, steps_each, seed)
    # A list of neighbours that lasts longer must reach further, but not past half the box.
    has_room = state.edge_a / 20 - settings.cutoff_nm > _LIST_REACH_NM
    options["nstlist"] = _LIST_STEPS if has_room else _LIST_STEPS // 5
    if state.velocities is None:
        options |= {"gen-vel": "yes", "gen-temp": temperatures_k[0], "gen-seed": seed}
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "topol.top").write_text(top, encoding="utf-8")
        mdp = "".join(f"{key} = {value}\n" for key, value in options.items())
        (folder / "grompp.mdp").write_text(mdp, encoding="utf-8")
        (folder / "conf.g96").write_text(_g96(state), encoding="utf-8")
        _gmx(folder, threads, f"grompp -c conf.g96 -maxwarn {_EXPECTED_WARNINGS}")
        _gmx(folder, threads, "mdrun -ntmpi 1 -pin off -notunepme -noconfout")
        _gmx(folder, threads, "energy -xvg none -dp", answer="Potential\nKinetic-En.\n")
        energies = np.loadtxt(folder / "energy.xvg", encoding="latin-1")
        with TRRFile(str(folder / "traj.trr")) as frames:
            for index, (frame, row) in enumerate(zip(frames, energies, strict=True)):
                # GROMACS wraps molecules; no atom crosses half the box between two samples.
                edge = float(frame.box[0, 0])
                shares = frame.x.astype(float) / edge
                shares -= np.round(shares - state.positions_a / state.edge_a)
                state = State(10 * edge * shares, 10 * edge, frame.v.astype(float))
                if index:
                    yield state, row[1], row[2]


def _options(
    settings: Dynamics,
    stage: Stage,
    temperatures_k: Sequence[float],
    ps_each: float,
    steps_each: int,
    seed: int,
) -> dict[str, object]:
    # OpenMM's rules for Ewald's splitting and its grid, from its manual's theory chapter.
    splitting = math.sqrt(-math.log(2 * settings.ewald_tolerance))
    options: dict[str, object] = {
        "dt": ps_each / steps_each,
        "nsteps": steps_each * len(temperatures_k),
        **dict.fromkeys(["nstxout", "nstvout", "nstenergy", "nstcalcenergy"], steps_each),
        "nstlog": 0,
        "verlet-buffer-pressure-tolerance": -1,  # Its default of 0.5 bar suits membranes.
        "comm-mode": "none",
        "constraints": "h-bonds",
        "lincs-warnangle": 90,
        "coulombtype": "pme",
        **dict.fromkeys(["rcoulomb", "rvdw"], settings.cutoff_nm),
        "vdw-modifier": "none",
        "dispcorr": "enerpres",
        "ewald-rtol": math.erfc(splitting),
        "fourierspacing": 1.5 * settings.ewald_tolerance**0.2 * settings.cutoff_nm / splitting,
    }
    if stage.ensemble == "nve":
        return options | {"integrator": "md"}
    half_step = (temperatures_k[-1] - temperatures_k[0]) / max(1, 2 * len(temperatures_k) - 2)
    options |= {
        "integrator": "sd",
        "ld-seed": seed,
        "tc-grps": "System",
        "tau-t": 1 / settings.friction_per_ps,
        "ref-t": temperatures_k[0],
        "annealing": "single",
        "annealing-npoints": 2,
        "annealing-time": f"0 {ps_each * len(temperatures_k)}",
        "annealing-temp": f"{temperatures_k[0] - half_step} {temperatures_k[-1] + half_step}",
    }
    if stage.ensemble == "npt":
        options |= {"pcoupl": "c-rescale", "ref-p": stage.pressure_bar, "nstpcouple": _LIST_STEPS}
        options |= {"tau-p": _BAROSTAT_PS, "compressibility": _COMPRESSIBILITY_PER_BAR}
    return options


def _g96(state: State) -> str:
    """GROMOS-96's format, which unlike .gro keeps nine decimals."""
    row = "%15.9f%15.9f%15.9f\n"
    text = "TITLE\nbox\nEND\n"
    for name, vectors in (("POSITION", state.positions_a / 10), ("VELOCITY", state.velocities)):
        if vectors is not None:
            rows = ("    1 M     X          1" + row) * len(vectors) % tuple(vectors.flat)
            text += f"{name}\n{rows}END\n"
    return text + "BOX\n" + row % ((state.edge_a / 10,) * 3) + "END\n"


def _gmx(folder: Path, threads: int, command: str, answer: str = "") -> None:
    done = subprocess.run(
        [find_gromacs(), "-quiet", *command.split()],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": str(threads), "GMX_DD_SINGLE_RANK": "0"},
        input=answer,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if any(sign in done.stderr for sign in _SIGNS_OF_BLOWING_UP):
        raise BlowUpError("GROMACS could not hold its atoms together.")
    if done.returncode:
        raise ComputationError(f"gmx {command.split()[0]} failed:\n{done.stderr[-1500:]}")
