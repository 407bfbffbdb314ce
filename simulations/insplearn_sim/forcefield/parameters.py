"""What quantum chemistry adds to GAFF for one chemistry, and the file that keeps it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError

from insplearn import InputError
from insplearn.runtime import invalid_options, write_text
from insplearn_sim.materials.chains import Chain, Positions
from insplearn_sim.materials.chemistry import (
    CHEMISTRIES,
    Chemistry,
    Table,
    find_toml,
    load_chemistry,
)

__all__ = ["Levels", "Parameters", "load_parameters", "parameters_path"]

_FORMAT_VERSION = 1


class Levels(Table):
    """Each is "xtb", or a method and basis for PySCF."""

    geometry: str = "xtb"
    charges: str = "hf/6-31g(d,p)"
    torsions: str = "b3lyp/6-31g(d)"


class FragmentCharges(Table):
    chain: Chain
    charges: tuple[float, ...]


class Geometry(Table):
    """An optimised chain. `rest_shifts_a` is added to the rest length of each of its bonds."""

    chain: Chain
    positions_a: tuple[tuple[float, float, float], ...]
    rest_shifts_a: tuple[float, ...] = ()


class TorsionFit(Table):
    """The energy about one bond is Σ k cos(nφ), over the scan's orders n."""

    bond_length_a: float
    k_kj_mol: tuple[float, ...]
    scan_kj_mol: tuple[float, ...] = ()
    fitted_kj_mol: tuple[float, ...] = ()

    @property
    def error_kj_mol(self) -> float:
        return float(np.std(np.subtract(self.fitted_kj_mol, self.scan_kj_mol)))


class Parameters(Table):
    chemistry: Chemistry
    levels: Levels
    polymer_charges: tuple[FragmentCharges, ...]
    counterion_charges: tuple[FragmentCharges, ...]
    potential_error_kcal_mol_e: dict[str, float]
    torsions: dict[str, tuple[TorsionFit, ...]]
    geometries: tuple[Geometry, ...]

    def is_polymer(self, chain: Chain) -> bool:
        return chain.units[0] == self.chemistry.polymer.unit

    def geometry_of(self, chain: Chain) -> Positions:
        """The optimised polymer chain, in Å. It must be one of `geometries`."""
        return np.array(
            {geometry.chain: geometry for geometry in self.geometries}[chain].positions_a
        )

    def with_geometry(
        self, chain: Chain, positions: Positions, shifts_a: Sequence[float] = ()
    ) -> Self:
        others = [geometry for geometry in self.geometries if geometry.chain != chain]
        geometry = Geometry(
            chain=chain, positions_a=positions.round(4).tolist(), rest_shifts_a=tuple(shifts_a)
        )
        return self.model_copy(update={"geometries": (*others, geometry)})

    def save(self, path: Path) -> None:
        content = {"format": _FORMAT_VERSION, **self.model_dump(mode="json")}
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
        write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def parameters_path(chemistry: str | Path) -> Path:
    """Parameters lie beside their chemistry's file."""
    return find_toml(chemistry, CHEMISTRIES, "chemistry").with_suffix(".json")


def load_parameters(chemistry: str | Path = "pedot-pss") -> Parameters:
    """The parameters of a built-in chemistry, or of a chemistry's file."""
    wanted, path = load_chemistry(chemistry), parameters_path(chemistry)
    remedy = f"Run: insplearn parameterise {chemistry} --out {path.parent}"
    if not path.is_file():
        raise InputError(f"The chemistry {chemistry} has no parameters yet. {remedy}")
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format")
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is damaged. {remedy} --overwrite") from error
    if version != _FORMAT_VERSION:
        raise InputError(f"{path} is from a newer insplearn. Run: pip install -U insplearn")
    try:
        parameters = Parameters(**content)
    except ValidationError as error:
        raise invalid_options(str(path), error) from error
    if parameters.chemistry != wanted:
        raise InputError(f"{chemistry} has changed since {path} was made. {remedy} --overwrite")
    return parameters
