"""Couplings and spectra of any number of dimers, at any level, through one interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from insplearn import InputError
from insplearn.data import Array, Sticks
from insplearn_sim.jobs.runner import Failure, Job, Result, Runner
from insplearn_sim.quantum.coupling import (
    Couplings,
    effective_couplings,
    frontier_indices,
    has_degenerate_homo,
    splitting_coupling_ev,
)
from insplearn_sim.quantum.molecules import Molecule, distinct_molecules
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["DimerResult", "Method", "Part", "compute_dimers", "couplings_of", "method_for"]

Part = Literal["coupling", "spectrum", "splitting"]
Record = Mapping[str, Any]
Outcome = Result | Failure


class Method(Protocol):
    """A level of theory. It is a dataclass, whose fields go into the keys of its jobs."""

    def check(self, molecule: Molecule) -> None:
        """Refuse a molecule that this level cannot describe."""

    def monomer(self, molecule: Molecule) -> dict[str, Any]:
        """What is computed once for a molecule, with its `levels_ev` and number `occupied`."""

    def transfer_integrals_ev(self, pair: Sequence[Molecule], records: Sequence[Record]) -> Array:
        """Between the two molecules' frontier orbitals."""

    def ionised_levels_ev(self, molecules: Sequence[Molecule], records: Sequence[Record]) -> Array:
        """After the loss of one electron, the level that stems from each molecule's HOMO."""

    def excitations(
        self,
        molecules: Sequence[Molecule],
        records: Sequence[Record],
        functional: str,
        top_ev: float | None,
    ) -> Sticks: ...

    def memory_gb(self, molecules: Sequence[Molecule], part: str) -> float: ...


@dataclass
class DimerResult:
    """A part that was not asked for, or that failed, is None. `failures` gives each cause."""

    level: str
    monomers: list[Outcome]
    couplings: Couplings | None = None
    transfer_integrals_ev: Array | None = None
    splitting_coupling_ev: float | None = None
    splitting_gap_ev: float | None = None
    sticks: Sticks | None = None
    failures: dict[Part, str] = field(default_factory=dict)


def method_for(settings: QuantumSettings) -> Method:
    """The level that `settings` name. Bad settings are refused here, before any work."""
    if settings.level == "fast":
        from insplearn_sim.quantum.fast.level import Fast

        return Fast.from_settings(settings)
    if settings.calibration is not None:
        raise InputError(f"A calibration is for the fast level, but the level is {settings.level}.")
    from insplearn_sim.quantum.dft.kohn_sham import Reference, TunedDft

    return (TunedDft if settings.level == "dft" else Reference).from_settings(settings)


def compute_dimers(
    dimers: Sequence[Sequence[Molecule]],
    settings: QuantumSettings,
    runner: Runner,
    parts: Sequence[Part],
    *,
    top_ev: float | None,
) -> list[DimerResult]:
    """One result for each pair of molecules. A molecule that recurs is computed once.

    Spectra reach above `top_ev`, or with None, above the first bright band. A single molecule may
    stand in for a pair if only its spectrum is wanted.
    """
    method = method_for(settings)
    batch = _Batch(method, settings.level, runner, dimers)
    results = [DimerResult(settings.level, batch.monomers_of(i)) for i in range(len(dimers))]
    if "coupling" in parts:
        for result, found in batch.run("coupling", _coupling, results):
            result.couplings = Couplings(**found["couplings"])
            result.transfer_integrals_ev = found["transfer_integrals_ev"]
    if "spectrum" in parts:
        options = {"functional": settings.spectrum_functional, "top_ev": top_ev}
        for result, found in batch.run("spectrum", _spectrum, results, **options):
            result.sticks = Sticks(
                tuple(found["energies_ev"]), tuple(found["oscillator_strengths"])
            )
    if "splitting" in parts:
        for result, found in batch.run("splitting", _splitting, results):
            result.splitting_coupling_ev = found["coupling_ev"]
            result.splitting_gap_ev = found.get("gap_ev")
    return results


def couplings_of(
    method: Method, pair: Sequence[Molecule], records: Sequence[Record]
) -> tuple[Couplings, Array]:
    """A pair's couplings, and the transfer integrals between all its frontier orbitals."""
    transfer_ev = method.transfer_integrals_ev(pair, records)
    return effective_couplings(transfer_ev, *map(_frontier_levels_ev, records)), transfer_ev


class _Batch:
    """The dimers of one call, and their distinct molecules, which are computed at once."""

    def __init__(
        self, method: Method, level: str, runner: Runner, dimers: Sequence[Sequence[Molecule]]
    ) -> None:
        self._method, self._level, self._runner, self._dimers = method, level, runner, dimers
        molecules = [molecule for dimer in dimers for molecule in dimer]
        firsts = distinct_molecules(molecules)
        self._distinct = {first: molecules[first] for first in firsts}
        remaining = iter(firsts)
        self._firsts = [[next(remaining) for _ in dimer] for dimer in dimers]
        for molecule in self._distinct.values():
            method.check(molecule)
        tasks = {i: {"molecules": [molecule]} for i, molecule in self._distinct.items()}
        self._monomers = self._submit("monomer", _monomer, tasks)

    def monomers_of(self, index: int) -> list[Outcome]:
        return [self._monomers[first] for first in self._firsts[index]]

    def run(
        self,
        part: Part,
        function: Callable[..., Record],
        results: list[DimerResult],
        **options: Any,
    ) -> list[tuple[DimerResult, Record]]:
        """What each dimer's job found. The failures go into `results`."""
        cations = self._cations() if part == "splitting" else {}
        tasks = {}
        for index, (result, firsts) in enumerate(zip(results, self._firsts, strict=True)):
            needs = result.monomers + [cations[first] for first in firsts if first in cations]
            if causes := [need.cause for need in needs if isinstance(need, Failure)]:
                result.failures[part] = f"One molecule alone failed. {causes[0]}"
            else:
                tasks[index] = {"molecules": list(self._dimers[index]), "needs": needs, **options}
        found: list[tuple[DimerResult, Record]] = []
        for index, outcome in self._submit(part, function, tasks).items():
            if isinstance(outcome, Failure):
                results[index].failures[part] = outcome.cause
            else:
                found.append((results[index], outcome.load()))
        return found

    def _cations(self) -> dict[int, Outcome]:
        tasks = {
            first: {"molecules": [self._distinct[first]], "needs": [monomer]}
            for first, monomer in self._monomers.items()
            if isinstance(monomer, Result)
        }
        return self._submit("ionised-monomer", _ionised_monomer, tasks)

    def _submit(
        self, kind: str, function: Callable[..., Record], tasks: Mapping[int, Record]
    ) -> dict[int, Outcome]:
        if not tasks:
            return {}
        jobs = [
            Job(f"{self._level}-{kind}", function, {"method": self._method, **task})
            for task in tasks.values()
        ]
        groups = [task["molecules"] for task in tasks.values()]
        largest = max(groups, key=lambda group: sum(molecule.electrons for molecule in group))
        memory_gb = self._method.memory_gb(largest, kind)
        outcomes = self._runner.run(jobs, f"Each {kind.replace('-', ' ')}", memory_gb=memory_gb)
        return dict(zip(tasks, outcomes, strict=True))


def _frontier_levels_ev(record: Record) -> Array:
    return record["levels_ev"][frontier_indices(record["occupied"], len(record["levels_ev"]))]


def _monomer(method: Method, molecules: list[Molecule]) -> Record:
    return method.monomer(molecules[0])


def _coupling(method: Method, molecules: list[Molecule], needs: list[Result]) -> Record:
    couplings, transfer_ev = couplings_of(method, molecules, [need.load() for need in needs])
    return {"couplings": vars(couplings), "transfer_integrals_ev": transfer_ev}


def _spectrum(
    method: Method,
    molecules: list[Molecule],
    needs: list[Result],
    functional: str,
    top_ev: float | None,
) -> Record:
    return vars(method.excitations(molecules, [need.load() for need in needs], functional, top_ev))


def _ionised_monomer(method: Method, molecules: list[Molecule], needs: list[Result]) -> Record:
    record = needs[0].load()
    return {
        "homo_ev": record["levels_ev"][record["occupied"] - 1],
        "ionised_homo_ev": method.ionised_levels_ev(molecules, [record]).item(),
    }


def _splitting(method: Method, molecules: list[Molecule], needs: list[Result]) -> Record:
    *records, a, b = [need.load() for need in needs]
    if any(has_degenerate_homo(_frontier_levels_ev(record)) for record in records):
        return {"coupling_ev": float("nan")}  # Equation 1 is a model of two states alone.
    low, high = method.ionised_levels_ev(molecules, records)
    homos, ionised = ((a[name], b[name]) for name in ("homo_ev", "ionised_homo_ev"))
    return {"coupling_ev": splitting_coupling_ev(high - low, homos, ionised), "gap_ev": high - low}
