"""The `dimer` and `calibrate` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from insplearn import InputError
from insplearn.cli import Outcome, command_group, text_table
from insplearn.runtime import needs_extra

if TYPE_CHECKING:
    from insplearn_sim.quantum.dimers import Part

_COUPLING_NAMES = {
    "coupling_ev": "HOMO-HOMO coupling",
    "lumo_coupling_ev": "LUMO-LUMO coupling",
    "splitting_coupling_ev": "Energy-splitting coupling",
}


@command_group("Simulate")
def dimer(
    file: Path,
    /,
    *,
    split: int,
    charges: Annotated[str, Parameter(allow_leading_hyphen=True)],
    level: Literal["reference", "dft", "fast"] = "dft",
    only: Literal["coupling", "spectrum"] | None = None,
    splitting: bool = False,
    up_to_ev: float | None = None,
    functional: str = "b3lyp",
    spectrum_functional: str = "cam-b3lyp",
    basis: str = "def2-sv(p)",
    calibration: Path | None = None,
    gpu: bool = False,
    cache: Path | None = None,
) -> Outcome:
    """Compute the electronic couplings and excitations of one pair of molecules.

    Parameters
    ----------
    file
        An XYZ file, in Å.
    split
        The first molecule's number of atoms. With every atom, there is only a spectrum.
    charges
        Each molecule's charge, as 2,2. Both must have closed shells.
    level
        Fully converged PySCF, tuned DFT, or calibrated semi-empirical.
    only
        Compute only the couplings, or only the spectrum.
    splitting
        Add the energy-splitting coupling, which needs an SCF on the ionised dimer.
    up_to_ev
        Top of the spectrum's window. By default it ends at the first bright band.
    functional
        Functional for the couplings.
    spectrum_functional
        Functional for the spectrum.
    basis
        Gaussian basis set.
    calibration
        A file from `insplearn calibrate`, for the fast level.
    gpu
        Run the SCF steps through gpu4pyscf.
    cache
        A folder that keeps each finished step, to be used again.
    """
    try:
        whole_charges = [int(text) for text in charges.replace("−", "-").split(",")]
    except ValueError:
        raise InputError(f'--charges is "{charges}". Give whole numbers, such as 2,2.') from None
    parts: list[Part] = [only] if only else ["coupling", "spectrum"]
    if splitting:
        parts.append("splitting")
    with needs_extra("sim", "insplearn dimer"):
        from insplearn_sim.quantum.single import compute_dimer

        result = compute_dimer(
            file,
            split,
            whole_charges,
            parts=parts,
            top_ev=up_to_ev,
            cache=cache,
            level=level,
            functional=functional,
            spectrum_functional=spectrum_functional,
            basis=basis,
            calibration=calibration,
            gpu=gpu,
        )
    count = len(result.monomers)
    data: dict[str, Any] = {
        "level": level,
        "charges": whole_charges[:count],
        "multiplicities": [1] * count,
    }
    if result.couplings:
        data |= vars(result.couplings)
    if splitting:
        data["splitting_coupling_ev"] = result.splitting_coupling_ev
        data["splitting_gap_ev"] = result.splitting_gap_ev
    lines = [f"Level: {level}"]
    for key in filter(data.__contains__, _COUPLING_NAMES):
        is_defined = data[key] == data[key]
        value = f"{1000 * data[key]:.2f} meV" if is_defined else "undefined for this pair"
        lines.append(f"{_COUPLING_NAMES[key]}: {value}")
    if result.sticks:
        data |= vars(result.sticks)
        rows = [
            (f"{e:.4f}", f"{f:.4f}") for e, f in zip(*vars(result.sticks).values(), strict=True)
        ]
        table = text_table(["Energy (eV)", "Oscillator strength"], rows)
        lines.append(table if rows else "No excitation lies in the window. Raise --up-to-ev.")
    return Outcome(data, "\n".join(lines))


@command_group("Simulate")
def calibrate(
    *files: Path,
    out: Path,
    cache: Path | None = None,
    stacks: int = 10,
    longest_band_ev: float | None = None,
    functional: str = "b3lyp",
    spectrum_functional: str = "cam-b3lyp",
    basis: str = "def2-sv(p)",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Calibrate the fast level on the dft level, and measure its error on dimers left out.

    Parameters
    ----------
    files
        Files of dimers, or folders from `insplearn simulate --until dimers`.
    out
        The calibration file to write.
    cache
        A folder for the dft results, from which a stopped run resumes. By default, beside --out.
    stacks
        How many rigid stacks to add.
    longest_band_ev
        A known absorption band of the longest chains, to which their spectra are tied.
    functional
        Functional for the couplings.
    spectrum_functional
        Functional for the spectra.
    basis
        Gaussian basis set.
    workers
        Local processes, or batch jobs. By default, one process a core.
    scheduler
        A Dask scheduler's address, "local", or a TOML file that describes a batch queue.
    overwrite
        Replace --out if it exists.
    """
    with needs_extra("sim", "insplearn calibrate"):
        from insplearn_sim.calibrating.procedure import calibrate_files

        validation = calibrate_files(
            files,
            out,
            cache=cache,
            stacks=stacks,
            longest_band_ev=longest_band_ev,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            functional=functional,
            spectrum_functional=spectrum_functional,
            basis=basis,
        )
    header = ["Left out", "Dimers", "Spearman", "Median factor", "Mean error (meV)"]
    sections = [
        f"{_COUPLING_NAMES[key]}\n"
        + text_table(header, ([kind, *row.values()] for kind, row in validation[key].items()))
        for key in ("coupling_ev", "lumo_coupling_ev")
    ]
    bands = (row.values() for row in validation["bands"])
    sections.append(text_table(["Atoms", "Band from", "Wanted (eV)", "Fast (eV)"], bands))
    if validation["failed_dimers"]:
        sections.append(f"{validation['failed_dimers']} dimers failed at the dft level.")
    return Outcome(validation | {"out": out}, "\n\n".join([*sections, f"Wrote {out}"]))
