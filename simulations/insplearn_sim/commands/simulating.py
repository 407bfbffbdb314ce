"""The commands that build boxes and find dimers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from insplearn import InputError
from insplearn.cli import Outcome, command_group, text_table
from insplearn.runtime import needs_extra

if TYPE_CHECKING:
    from insplearn_sim.estimate import Estimate
    from insplearn_sim.pipeline import Simulated

__all__ = ["find_dimers", "parameterise", "simulate"]


@command_group("Simulate")
def simulate(
    preset: str,
    /,
    *,
    out: Path | None = None,
    until: str = "dataset",
    dry_run: bool = False,
    level: str | None = None,
    boxes: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    platform: str = "auto",
    overwrite: bool = False,
) -> Outcome:
    """Simulate a training set: anneal boxes, find their dimers, and label them.

    Run the same command again to resume.

    Parameters
    ----------
    preset
        smoke, dft, laptop, pedot-dimers, paper, or a TOML file.
    out
        Folder for the run. It is valid DATA for fit.
    until
        Last stage: packing, boxes, dimers or dataset.
    dry_run
        Only estimate the time and memory on this machine.
    level
        Level of the labels: fast, dft or reference.
    boxes
        Number of boxes.
    seed
        Seed of the packing and the dynamics.
    workers
        Number of processes. By default, one a core.
    scheduler
        A Dask scheduler's address, "local", or a batch queue's TOML file.
    platform
        OpenMM's platform, such as CUDA or CPU. By default, the fastest that works.
        Without a GPU, GROMACS is several times faster, if that program is installed.
    overwrite
        Replace results that another configuration left in the folder.
    """
    with needs_extra("sim", "The simulation"):
        from insplearn_sim import pipeline
        from insplearn_sim.config import load_config
        from insplearn_sim.estimate import estimate

    quantum = {"level": level.lower()} if level else None
    given: dict[str, Any] = {"boxes": boxes, "seed": seed, "quantum": quantum}
    config = load_config(preset, **{k: v for k, v in given.items() if v is not None})
    if dry_run:
        return _estimated(estimate(config, until=until, workers=workers, platform=platform))
    if out is None:
        raise InputError("Give a folder for the run with --out.")
    where: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "platform": platform}
    return _simulated(
        pipeline.simulate(config, out, until=until, overwrite=overwrite, **where), out
    )


@command_group("Simulate")
def find_dimers(
    topology: Path,
    trajectory: Path | None = None,
    /,
    *,
    out: Path,
    select: str | None = None,
    charge: int | None = None,
    every: int | None = None,
    start: int = 0,
    cutoff: float = 4.0,
    min_contacts: int = 1,
    topology_format: str | None = None,
    trajectory_format: str | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Extract the close pairs of molecules from your own trajectory.

    Parameters
    ----------
    topology
        A structure or topology, in any format that MDAnalysis reads.
    trajectory
        Its frames, if they are in another file.
    out
        File for the dimers, as extended XYZ.
    select
        The molecules, such as "resname PED". By default, those with a flat five-membered ring.
    charge
        Charge of each molecule. By default, the sum of its atoms' charges.
    every
        Search every Nth frame. By default, only the last.
    start
        With --every, the first frame, counted from 0.
    cutoff
        Distance between heavy atoms that is a contact, in Å.
    min_contacts
        Contacts that make a dimer.
    topology_format
        MDAnalysis's name for the format, where the suffix does not give it.
    trajectory_format
        The same for the trajectory, such as LAMMPSDUMP.
    overwrite
        Replace the file if it exists.
    """
    with needs_extra("sim", "Finding dimers"):
        from pydantic import ValidationError

        from insplearn.runtime import check_writable, invalid_options
        from insplearn_sim import trajectories
        from insplearn_sim.dimers.pairs import Criterion, write_dimers

    check_writable([out], overwrite=overwrite, inputs=[topology, trajectory])
    if every is not None and every < 1:
        raise InputError(f"--every is {every}. Give 1 or more.")
    try:
        criterion = Criterion(cutoff_a=cutoff, min_contacts=min_contacts)
    except ValidationError as error:
        raise invalid_options("find-dimers", error) from error
    dimers = trajectories.find_dimers(
        topology,
        trajectory,
        select=select,
        charge=charge,
        frames=slice(start, None, every or 1) if every or start else slice(-1, None),
        criterion=criterion,
        topology_format=topology_format,
        trajectory_format=trajectory_format,
    )
    write_dimers(out, dimers)
    data = {"dimers": len(dimers), "pairs": [dimer.info for dimer in dimers], "file": out}
    return Outcome(data, f"Wrote {len(dimers)} dimers to {out}.")


@command_group("Simulate")
def parameterise(
    chemistry: str = "pedot-pss",
    /,
    *,
    out: Path,
    geometry_level: str = "xtb",
    charge_level: str = "hf/6-31g(d,p)",
    torsion_level: str = "b3lyp/6-31g(d)",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Fit a chemistry's charges, torsions and backbone geometry by quantum chemistry.

    A level is xtb, or METHOD/BASIS for PySCF. Run the same command again to resume.

    Parameters
    ----------
    chemistry
        pedot-pss, or a TOML file like it.
    out
        Folder for the parameters. A simulation looks for them beside the chemistry's file.
    geometry_level
        Level of the optimisations.
    charge_level
        Level of the electrostatic potentials.
    torsion_level
        Level of the scans' energies.
    workers
        Number of processes. By default, one a core.
    scheduler
        A Dask scheduler's address, "local", or a batch queue's TOML file.
    overwrite
        Replace the parameters if they exist.
    """
    with needs_extra("sim", "Fitting parameters"):
        from insplearn_sim.forcefield import fitting
        from insplearn_sim.forcefield.parameters import Levels

    levels = Levels(geometry=geometry_level, charges=charge_level, torsions=torsion_level)
    parameters, path = fitting.parameterise(
        chemistry, out, levels, overwrite=overwrite, workers=workers, scheduler=scheduler
    )
    potentials = parameters.potential_error_kcal_mol_e
    torsions = {
        f"{scan.name}, charge {charge}": fit.error_kj_mol
        for scan in parameters.chemistry.torsions
        for charge, fit in zip(scan.charges, parameters.torsions[scan.name], strict=True)
    }
    lines = [
        text_table(["fragment", "potential's RMS error (kcal/mol/e)"], potentials.items()),
        text_table(["torsion", "scan's RMS error (kJ/mol)"], torsions.items()),
        f"Wrote {path}.",
    ]
    data = {"potential_error_kcal_mol_e": potentials, "torsion_error_kj_mol": torsions}
    return Outcome(data | {"file": path}, "\n\n".join(lines))


def _simulated(run: "Simulated", out: Path) -> Outcome:
    from insplearn_sim.pipeline import DIMERS, REPORT

    summaries = [box.summary for box in run.boxes]
    data = {"out": out, "until": run.until, "atoms": run.composition.atoms, "boxes": summaries}
    data |= {"failures": run.failures, "dimers": len(run.dimers)}
    lines = [f"Left out: {failure}" for failure in run.failures]
    if summaries:
        columns = ["box", "anneal", "density_g_cm3", "temperature_k", "stacking_peak_a", "platform"]
        lines.append(text_table(columns, [[row[c] for c in columns] for row in summaries]))
        lines.append(f"The report is {out / REPORT}.")
    else:
        lines.append(f"Packed boxes of {run.composition.atoms:,} atoms.")
    if run.until in ("dimers", "dataset"):
        lines.append(f"Wrote {len(run.dimers)} dimers to {out / DIMERS}.")
    if labels := run.labels:
        data |= {"level": labels.level, "labelled": labels.dimers, "unlabelled": labels.failures}
        failed = f" {len(labels.failures)} failed: see failures.csv." if labels.failures else ""
        lines.append(f"Labelled {labels.dimers} at the {labels.level} level.{failed}")
        lines.append(f"Next: insplearn fit {out} --target coupling_ev --out results")
    return Outcome(data, "\n".join(lines))


def _estimated(found: "Estimate") -> Outcome:
    rows = [(stage, f"{seconds / 3600:.2f}") for stage, seconds in found.core_seconds.items()]
    lines = [
        f"{found.boxes} boxes of {found.atoms:,} atoms and {found.edge_a:.2f} Å, "
        f"{found.ns_per_box:g} ns each, with about {found.dimers} dimers in all.",
        f"OpenMM's {found.platform} platform gives a box about {found.ns_per_day:.3g} ns a day.",
        text_table(["stage", "core-hours"], rows),
        f"Estimate: {found.seconds / 3600:.2f} hours and {found.memory_gb:.1f} GB on "
        f"{found.cores} cores. Nothing was written.",
    ]
    return Outcome(vars(found), "\n".join(lines))
