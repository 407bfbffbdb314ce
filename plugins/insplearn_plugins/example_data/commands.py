"""The `fetch` command."""

import shlex
from pathlib import Path
from typing import Literal

from insplearn import InputError
from insplearn.cli import Outcome, command_group

_FIT_OPTIONS = "--target conductivity --conditions CB,DCB,TOL,annealing_temperature"


@command_group("Look at data")
def fetch(
    name: Literal["pbttt", "synthetic-films"],
    /,
    *,
    out: Path | None = None,
    size: int | None = None,
    seed: int | None = None,
    mirror: str | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Save an example data set as a sample sheet and spectrum files.

    Parameters
    ----------
    name
        pbttt downloads 128 published films (15 MB); synthetic-films makes some.
    out
        Folder to save in. By default it is named after the data set.
    size
        Number of synthetic films (96 by default).
    seed
        Seed of the synthetic films.
    mirror
        Web address of a copy of the pbttt folder. Its files are checked in the same way.
    overwrite
        Replace files that are in the way.
    """
    folder = out or Path(name)
    if name == "pbttt":
        from insplearn_plugins.example_data.pbttt import CREDIT, URL, fetch_pbttt

        if size is not None or seed is not None:
            raise InputError("--size and --seed are for synthetic-films only.")
        sheet = fetch_pbttt(folder, url=mirror or URL, overwrite=overwrite)
        about, options = CREDIT, f"{_FIT_OPTIONS} --channels postanneal --x-unit nm"
    else:
        from insplearn import load
        from insplearn_plugins.example_data.films import write_films

        if mirror is not None:
            raise InputError("--mirror is for pbttt only.")
        films = load(name, size=size, seed=seed)
        sheet = write_films(films, folder, overwrite=overwrite)
        about, options = films.assumptions[0].message, _FIT_OPTIONS
    command = f"insplearn fit {shlex.quote(str(sheet))} {options} --modality uvvis --out results"
    return Outcome({"name": name, "sheet": sheet, "about": about}, f"{about}\nNext: {command}")
