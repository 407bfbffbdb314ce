"""Each level's error and speed, beside stock PySCF and stock tblite.

    OMP_NUM_THREADS=1 python benchmarks/quantum_levels.py [--cache DIR] [SECTION ...]

Times are CPU seconds on one thread, and are never cached. The results behind the errors are kept
in --cache, so a stopped run resumes. The reference values lie in ../shared/simulation.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from pyscf import dft
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from insplearn_sim.calibrating.bands import band_ev
from insplearn_sim.calibrating.procedure import agreement
from insplearn_sim.dimers import read_dimers
from insplearn_sim.jobs import Runner
from insplearn_sim.quantum.coupling import projected_couplings_ev
from insplearn_sim.quantum.dft.kohn_sham import Reference, TunedDft
from insplearn_sim.quantum.dimers import Part, compute_dimers, couplings_of
from insplearn_sim.quantum.molecules import Molecule, read_xyz, split_molecules
from insplearn_sim.quantum.orbitals import BOHR, HARTREE2EV, gaussian_molecule
from insplearn_sim.quantum.settings import Level, QuantumSettings
from insplearn_sim.quantum.single import compute_dimer

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared" / "simulation"
BASIS = "def2-sv(p)"

STOCK_TBLITE = """
import json, sys, time, numpy
from tblite.interface import Calculator
numbers, positions = map(numpy.array, json.load(sys.stdin))
start = time.process_time()
calculator = Calculator("GFN2-xTB", numbers, positions, charge=4)
calculator.set("verbosity", 0)
calculator.singlepoint()
print(time.process_time() - start)
"""


class RelaxedDimer(TunedDft):
    """The dft level without its frozen densities."""

    _fock = Reference._fock


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def stock_scf(molecule: Molecule, functional: str) -> Any:
    return dft.RKS(gaussian_molecule(molecule, BASIS), xc=functional).density_fit().run()


def stock_coupling_ev(pair: list[Molecule]) -> float:
    homos = [stock_scf(one, "b3lyp").mo_coeff[:, [one.electrons // 2 - 1]] for one in pair]
    dimer = stock_scf(Molecule.joining(pair), "b3lyp")
    weights = block_diag(*homos).T @ dimer.get_ovlp() @ dimer.mo_coeff
    fock_ev = (weights * dimer.mo_energy * HARTREE2EV) @ weights.T
    return abs(projected_couplings_ev(fock_ev, weights @ weights.T, 1).item())


def couplings_mev(runner: Runner, level: Level, pairs: list[list[Molecule]]) -> Any:
    results = compute_dimers(pairs, QuantumSettings(level=level), runner, ["coupling"], top_ev=None)
    found = [result.couplings for result in results]
    return 1000 * np.array([(one.coupling_ev, one.lumo_coupling_ev) for one in found if one])


def worst_errors(found: Any, table: pd.DataFrame) -> Iterator[str]:
    for column, values in zip(("homo_mev", "lumo_mev"), found.T, strict=True):
        errors = (values - table[column]).abs().dropna()
        allowed = np.maximum(3, 0.05 * table[column].dropna())
        yield (
            f"{column[:4].upper()} error: mean {errors.mean():.2f} meV, worst {errors.max():.2f} "
            f"meV; {(errors <= allowed).sum()} of {len(errors)} within 3 meV or 5%"
        )


def small_couplings(runner: Runner) -> Iterator[str]:
    table = pd.read_csv(SHARED / "small" / "couplings.csv")
    pairs = [
        split_molecules(read_xyz(SHARED / "small" / row.file), row.split, (0, 0))
        for row in table.itertuples()
    ]
    levels: tuple[Level, ...] = ("reference", "dft")
    for level in levels:
        yield from (
            f"{level}: {line}" for line in worst_errors(couplings_mev(runner, level, pairs), table)
        )


def stack_couplings(runner: Runner) -> Iterator[str]:
    table = pd.read_csv(SHARED / "stacks" / "couplings.csv")
    pairs = [split_molecules(read_xyz(SHARED / "stacks" / name), 54, (2, 2)) for name in table.file]
    for column, values in zip(
        ("homo_mev", "lumo_mev"), couplings_mev(runner, "fast", pairs).T, strict=True
    ):
        scores = agreement(table[column], values)
        yield (
            f"fast: {column[:4].upper()} Spearman {scores['spearman']:.3f}, "
            f"median error factor {scores['median_factor']:.2f}"
        )
    yield from (f"dft: {line}" for line in worst_errors(couplings_mev(runner, "dft", pairs), table))


def excitations(runner: Runner) -> Iterator[str]:
    table = pd.read_csv(SHARED / "small" / "excitations.csv")
    cases: list[tuple[Level, str, float]] = [
        ("dft", "thiophene.xyz", 6.8),
        ("dft", "edot2_dication.xyz", 3.0),
        ("fast", "edot2_dication.xyz", 3.0),
        ("reference", "thiophene.xyz", 6.8),
        ("reference", "edot2_dication.xyz", 2.8),
    ]
    for level, name, top_ev in cases:
        states, atoms = table[table.file == name], read_xyz(SHARED / "small" / name)
        molecules = split_molecules(atoms, len(atoms), [states.charge.iloc[0]])
        settings = QuantumSettings(level=level)
        sticks = compute_dimers([molecules], settings, runner, ["spectrum"], top_ev=top_ev)[
            0
        ].sticks
        assert sticks is not None
        energies, strengths = np.array([sticks.energies_ev, sticks.oscillator_strengths])
        if level != "reference":
            states, energies = states[states.oscillator_strength > 0.02], energies[strengths > 0.02]
        errors = energies[: len(states)] - states.energy_ev
        yield f"{level}: {name}: errors of {', '.join(f'{error:+.4f}' for error in errors)} eV"


def real_dimers(runner: Runner) -> Iterator[str]:
    """The most strongly coupled 2-unit dimers from a box, on which a dimer's SCF is affordable."""
    known = read_dimers(HERE / "calibration-dimers.extxyz")
    pairs = [split_molecules(one, 28, (2, 2)) for one in known if len(one) == 56]
    tuned, fast = QuantumSettings(level="dft"), QuantumSettings(level="fast")
    strongest = np.argsort(-couplings_mev(runner, "dft", pairs)[:, 0])[:3]
    pairs = [pairs[index] for index in strongest]
    parts: list[Part] = ["coupling", "spectrum"]
    for pair, *results in zip(
        pairs,
        *(compute_dimers(pairs, one, runner, parts, top_ev=4) for one in (tuned, fast)),
        strict=True,
    ):
        records = [monomer.load() for monomer in results[0].monomers]
        relaxed = couplings_of(RelaxedDimer("b3lyp", BASIS), pair, records)[0]
        values = {
            "HOMO (meV)": [1000 * one.couplings.coupling_ev for one in results],
            "LUMO (meV)": [1000 * one.couplings.lumo_coupling_ev for one in results],
            "band (eV)": [band_ev(one.sticks) for one in results],
        }
        yield "; ".join(f"{name} dft {a:.2f}, fast {b:.2f}" for name, (a, b) in values.items())
        yield (
            f"  with the dimer's density converged: HOMO {1000 * relaxed.coupling_ev:.2f}, "
            f"LUMO {1000 * relaxed.lumo_coupling_ev:.2f}"
        )


def splittings(runner: Runner) -> Iterator[str]:
    """A 2-unit dication and its image through a point: both sites then have one energy."""
    atoms = read_xyz(SHARED / "small" / "edot2_dication.xyz")
    (molecule,) = split_molecules(atoms, len(atoms), [2])
    centred = molecule.positions - molecule.positions.mean(axis=0)
    normal = np.linalg.svd(centred)[2][2]
    for height_a in (3.8, 4.4):
        pair = [replace(molecule, positions=p) for p in (centred, height_a * normal - centred)]
        for level in ("dft", "fast"):
            settings = QuantumSettings(level=level)
            (found,) = compute_dimers(
                [pair], settings, runner, ["coupling", "splitting"], top_ev=None
            )
            yield (
                f"{level} at {height_a} Å: splitting {1000 * found.splitting_coupling_ev:.1f} meV, "
                f"projection {1000 * found.couplings.coupling_ev:.1f}"
            )


def long_dimers(runner: Runner) -> Iterator[str]:
    """Every pair among six neighbouring 8-unit chains of pedot-dimers, which no calibration saw."""
    pairs = [split_molecules(one, 106, (2, 2)) for one in read_dimers(HERE / "check-dimers.extxyz")]
    tuned, fast = (couplings_mev(runner, level, pairs) for level in ("dft", "fast"))
    for name, wanted, found in zip(("HOMO", "LUMO"), tuned.T, fast.T, strict=True):
        scores = agreement(wanted, found)
        yield f"{name} (meV): dft {wanted.round(1).tolist()}, fast {found.round(1).tolist()}"
        yield f"  Spearman {scores['spearman']:.3f}, median factor {scores['median_factor']:.2f}"


def dft_speed(_: Runner) -> Iterator[str]:
    """The second molecule is disturbed a little, so that the dft level too solves two monomers."""
    thiophene, dimer = (
        read_xyz(SHARED / "small" / f"{n}.xyz") for n in ("thiophene", "edot_dimer_a")
    )
    dimer.positions[-1] += 0.005
    compute_dimer(thiophene, 9, [0], parts=["spectrum"], level="dft")  # Loads the compiled code.
    ours, seconds = timed(lambda: compute_dimer(dimer, 15, (0, 0), parts=["coupling"], level="dft"))
    stock, stock_seconds = timed(lambda: stock_coupling_ev(split_molecules(dimer, 15, (0, 0))))
    yield (
        f"EDOT dimer coupling: dft {1000 * ours.couplings.coupling_ev:.1f} meV in {seconds:.1f} s, "
        f"density-fitted PySCF {1000 * stock:.1f} meV in {stock_seconds:.0f} s: "
        f"{stock_seconds / seconds:.0f} times"
    )
    seconds = timed(
        lambda: compute_dimer(thiophene, 9, [0], parts=["spectrum"], top_ev=7, level="dft")
    )[1]
    solver = stock_scf(split_molecules(thiophene, 9, [0])[0], "cam-b3lyp")
    stock_seconds = timed(lambda: solver.TDDFT().run(nstates=4))[1]
    yield (
        f"Thiophene spectrum: dft {seconds:.2f} s with its SCFs, PySCF's TD-DFT step alone "
        f"{stock_seconds:.0f} s: {stock_seconds / seconds:.0f} times"
    )


def fast_speed(_: Runner) -> Iterator[str]:
    """Stock tblite runs in a process of its own, with the BLAS that its wheel brings."""
    dimers = [one for one in read_dimers(HERE / "calibration-dimers.extxyz") if len(one) == 212]
    ours = stock = 0.0
    for dimer in dimers[:3]:
        ours += timed(lambda d=dimer: compute_dimer(d, 106, (2, 2), top_ev=1.5, level="fast"))[1]
        structure = str([dimer.numbers.tolist(), (dimer.positions / BOHR).tolist()])
        stock += float(
            subprocess.check_output(
                [sys.executable, "-c", STOCK_TBLITE], input=structure, text=True
            )
        )
    yield (
        f"8-unit dimer: fast {ours / 3:.1f} s with both monomers and the spectrum, "
        f"one stock tblite calculation {stock / 3:.1f} s: {stock / ours:.1f} times"
    )


SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        dft_speed,
        fast_speed,
        small_couplings,
        real_dimers,
        long_dimers,
        splittings,
        stack_couplings,
        excitations,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    with (
        TemporaryDirectory() as scratch,
        Runner(arguments.cache or Path(scratch), workers=1) as runner,
        threadpool_limits(1),
    ):
        for name in arguments.sections or SECTIONS:
            for line in SECTIONS[name](runner):
                print(f"{name:16} {line}", flush=True)


if __name__ == "__main__":
    main()
