"""Fit the fast level to the dft level, and measure it on dimers that the fit has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from ase.io.extxyz import XYZError
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from insplearn import ComputationError, InputError
from insplearn.progress import track
from insplearn.runtime import check_writable
from insplearn_sim.calibrating.bands import SHORT_CHAIN_ATOMS, fit_spectra
from insplearn_sim.calibrating.least_squares import (
    Equations,
    Example,
    solve_equations,
    transfer_equations,
)
from insplearn_sim.dimers.pairs import read_dimers
from insplearn_sim.jobs.runner import Result, Runner
from insplearn_sim.pipeline import DIMERS
from insplearn_sim.quantum.dimers import DimerResult, compute_dimers, couplings_of
from insplearn_sim.quantum.fast.calibration import Calibration
from insplearn_sim.quantum.fast.level import Fast
from insplearn_sim.quantum.fast.terms import transfer_terms
from insplearn_sim.quantum.fast.valence import environments, valence_molecule
from insplearn_sim.quantum.molecules import Molecule, distinct_molecules, split_molecules
from insplearn_sim.quantum.orbitals import Orbitals, gaussian_molecule
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["agreement", "calibrate", "calibrate_files", "rigid_stacks"]

FEWEST_MOLECULES = 6
_MOST_STACKS = 1000
_STAGES = 3
_ORBITAL_RIDGE, _TRANSFER_RIDGE = 1e-5, 1e-4
# Molecules are dealt into this many groups, and each pair of groups is left out in turn.
_GROUPS = 6
_STACK_CONTACT_ANGSTROM = (2.5, 3.3)

Pair = Sequence[Molecule]


@dataclass(frozen=True, eq=False)
class _Labelled:
    """A dimer with its dft results. `sources` identifies its two molecules."""

    pair: Pair
    kind: str
    sources: tuple[Result, ...]
    coupling_ev: float
    lumo_coupling_ev: float
    equations: Equations


def calibrate_files(
    files: Sequence[Path],
    out: Path,
    *,
    cache: Path | None = None,
    stacks: int = 10,
    longest_band_ev: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Calibrate on files of dimers, or simulation folders, write `out`, and return its errors.

    `options` are fields of `QuantumSettings`, such as `functional`.
    """
    paths = [file / DIMERS if file.is_dir() else file for file in files]
    check_writable([out], overwrite=overwrite, inputs=[*paths, scheduler])
    if not 0 <= stacks <= _MOST_STACKS:
        raise InputError(f"--stacks is {stacks}. Give 0 to {_MOST_STACKS}.")
    if longest_band_ev is not None and not 0.3 < longest_band_ev < 10:
        raise InputError(f"--longest-band-ev is {longest_band_ev}. Give 0.3 to 10 eV.")
    dimers = []
    for path in paths:
        try:
            listed = read_dimers(path)
        except XYZError as error:
            raise InputError(f"{path} is not a file of dimers from insplearn: {error}") from error
        for atoms in listed:
            try:
                first, second = split_molecules(atoms, atoms.info["split"], atoms.info["charges"])
            except ValueError as error:
                raise InputError(f"{path}, dimer {atoms.info['name']}: {error}") from error
            dimers.append([first, second])
    with Runner(
        cache or out.with_name(f"{out.stem}-jobs"), workers=workers, scheduler=scheduler
    ) as runner:
        calibration, validation = calibrate(
            dimers,
            QuantumSettings(**options),
            runner,
            stacks=stacks,
            longest_band_ev=longest_band_ev,
        )
    calibration.write(out, validation)
    return validation


def calibrate(
    dimers: Sequence[Pair],
    settings: QuantumSettings,
    runner: Runner,
    *,
    stacks: int = 0,
    longest_band_ev: float | None = None,
) -> tuple[Calibration, dict[str, Any]]:
    """A calibration on these dimers, and its errors on dimers whose molecules were left out.

    `stacks` adds that many rigid stacks of the flattest short molecule. `longest_band_ev` is a
    known absorption band of the longest molecules, for which dft spectra cost too much.
    """
    kinds = [f"{len(pair[0].numbers)} + {len(pair[1].numbers)} atoms" for pair in dimers]
    molecules = [molecule for pair in dimers for molecule in pair]
    molecules = [molecules[first] for first in sorted(set(distinct_molecules(molecules)))]
    if len(molecules) < FEWEST_MOLECULES:
        raise InputError(f"A calibration needs dimers of {FEWEST_MOLECULES} molecules or more.")
    for molecule in molecules:
        valence_molecule(molecule)
    short = [m for m in molecules if len(m.numbers) <= SHORT_CHAIN_ATOMS] or molecules
    if stacks:
        longest = max(len(molecule.numbers) for molecule in short)
        flattest = min((m for m in short if len(m.numbers) == longest), key=_thickness)
        dimers, kinds = (
            [*dimers, *rigid_stacks(flattest, stacks)],
            kinds + ["rigid stacks"] * stacks,
        )

    dft = settings.model_copy(update={"level": "dft", "calibration": None})
    fitter = _Fitter(dft)
    results = compute_dimers(dimers, dft, runner, ["coupling"], top_ev=None)
    with track("Comparing with xTB", len(dimers)) as advance:
        for pair, kind, result in zip(dimers, kinds, results, strict=True):
            fitter.add(pair, kind, result)
            advance()
    if len(fitter.examples) < FEWEST_MOLECULES:
        cause = next(cause for result in results for cause in result.failures.values())
        raise ComputationError(f"Too many dft calculations failed. The first: {cause}")

    validation = fitter.cross_validate()
    validation["failed_dimers"] = len(dimers) - len(fitter.dimers)
    calibration = fitter.fit(set())
    calibration, validation["bands"] = fit_spectra(
        calibration, molecules, dft, runner, longest_band_ev
    )
    return calibration, validation


def agreement(true: Sequence[float], estimated: Sequence[float]) -> dict[str, float]:
    """Spearman's ρ, the median of max(ratio, 1 / ratio), and the mean absolute error."""
    wanted, got = np.array(true), np.array(estimated)
    return {
        "dimers": len(wanted),
        "spearman": float(spearmanr(wanted, got)[0]) if len(wanted) > 2 else float("nan"),
        "median_factor": float(np.exp(np.median(np.abs(np.log(got / wanted))))),
        "mean_error_mev": float(1000 * np.abs(got - wanted).mean()),
    }


def rigid_stacks(molecule: Molecule, count: int, seed: int = 0) -> list[list[Molecule]]:
    """Face-to-face pairs of one molecule, slipped, twisted and flipped at random."""
    rng = np.random.default_rng(seed)
    centred = molecule.positions - molecule.positions.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    flat = centred @ (axes * np.sign(np.linalg.det(axes))).T
    pairs = []
    for _ in range(count):
        angles = [180 * rng.integers(2), 0, 180 * rng.integers(2) + rng.normal(0, 20)]
        upper = Rotation.from_euler("xyz", angles, degrees=True).apply(flat)
        upper += [rng.uniform(-0.3, 0.3) * np.ptp(flat[:, 0]), rng.uniform(-2, 2), 3]
        contact = rng.uniform(*_STACK_CONTACT_ANGSTROM)
        while cdist(flat, upper).min() < contact:
            upper[:, 2] += 0.05
        pairs.append([replace(molecule, positions=positions) for positions in (flat, upper)])
    return pairs


def _thickness(molecule: Molecule) -> float:
    return float(np.linalg.eigvalsh(np.cov(molecule.positions.T))[0])


class _Fitter:
    """The examples, from which any subset can be fitted."""

    def __init__(self, settings: QuantumSettings) -> None:
        self.examples: dict[Result, Example] = {}
        self.dimers: list[_Labelled] = []
        self._basis = settings.basis.lower()
        self._functionals = settings.functional.lower(), settings.spectrum_functional.lower()
        self._first_stage: dict[Result, Equations] = {}

    def add(self, pair: Pair, kind: str, result: DimerResult) -> None:
        if result.couplings is None or result.transfer_integrals_ev is None:
            return
        sources = tuple(source for source in result.monomers if isinstance(source, Result))
        first, second = (
            Orbitals.placed(source.load(), molecule, self._basis)
            for source, molecule in zip(sources, pair, strict=True)
        )
        for source, molecule, orbitals in zip(sources, pair, (first, second), strict=True):
            if source not in self.examples:
                self.examples[source] = Example(molecule, orbitals, self._basis)
                self._first_stage[source] = self.examples[source].hamiltonian_equations([])
        terms = transfer_terms(*(gaussian_molecule(molecule, self._basis) for molecule in pair))
        equations = transfer_equations(terms, first, second, result.transfer_integrals_ev)
        couplings = result.couplings.coupling_ev, result.couplings.lumo_coupling_ev
        self.dimers.append(_Labelled(pair, kind, sources, *couplings, equations))

    def fit(self, left_out: set[Result]) -> Calibration:
        """Without these molecules, and without every dimer that holds one of them."""
        sources = [source for source in self.examples if source not in left_out]
        examples = [self.examples[source] for source in sources]
        stages = [solve_equations([self._first_stage[s] for s in sources], _ORBITAL_RIDGE)]
        while len(stages) < _STAGES:
            equations = [example.hamiltonian_equations(stages) for example in examples]
            stages.append(solve_equations(equations, _ORBITAL_RIDGE))
        molecules = [example.hamiltonian.valence.molecule for example in examples]
        sizes: dict[int, list[int]] = {}
        for molecule in molecules:
            sizes.setdefault(molecule.charge, []).append(len(molecule.numbers))
        transfers = [d.equations for d in self.dimers if left_out.isdisjoint(d.sources)]
        return Calibration(
            functional=self._functionals[0],
            spectrum_functional=self._functionals[1],
            basis=self._basis,
            environments=sorted(set().union(*map(environments, molecules))),
            sizes={charge: (min(counts), max(counts)) for charge, counts in sorted(sizes.items())},
            hamiltonian=stages,
            expansion=solve_equations([e.expansion_equations for e in examples], _ORBITAL_RIDGE),
            transfer=solve_equations(transfers, _TRANSFER_RIDGE),
        )

    def cross_validate(self) -> dict[str, Any]:
        """Each dimer is predicted by a fit that saw neither of its molecules."""
        group_of = {source: place % _GROUPS for place, source in enumerate(self.examples)}
        folds: dict[frozenset[int], list[_Labelled]] = {}
        for dimer in self.dimers:
            first, second = (group_of[source] for source in dimer.sources)
            groups = frozenset({first, second if second != first else (first + 1) % _GROUPS})
            folds.setdefault(groups, []).append(dimer)
        rows = []
        with track("Validating", len(folds)) as advance:
            for groups, dimers in folds.items():
                left_out = {source for source, group in group_of.items() if group in groups}
                if any(left_out.isdisjoint(dimer.sources) for dimer in self.dimers):
                    rows += self._predictions(Fast(self.fit(left_out)), dimers)
                advance()
        if not rows:
            raise InputError("Every dimer shares a molecule with the rest. Give more dimers.")
        kinds = {"all": rows} | {
            kind: [row for row in rows if row["kind"] == kind]
            for kind in dict.fromkeys(dimer.kind for dimer in self.dimers)
        }
        return {
            name: {
                kind: agreement(*zip(*(row[name] for row in members), strict=True))
                for kind, members in kinds.items()
                if members
            }
            for name in ("coupling_ev", "lumo_coupling_ev")
        } | {"held_out": rows}

    def _predictions(self, fast: Fast, dimers: Sequence[_Labelled]) -> list[dict[str, Any]]:
        sources = {source for dimer in dimers for source in dimer.sources}
        records = {source: fast.corrected(self.examples[source].hamiltonian) for source in sources}
        rows = []
        for dimer in dimers:
            found = couplings_of(fast, dimer.pair, [records[source] for source in dimer.sources])[0]
            rows.append(
                {
                    "kind": dimer.kind,
                    "coupling_ev": (dimer.coupling_ev, found.coupling_ev),
                    "lumo_coupling_ev": (dimer.lumo_coupling_ev, found.lumo_coupling_ev),
                }
            )
        return rows
