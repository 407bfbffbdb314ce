"""A material as data: its repeat units, atom types and fitted torsions."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from rdkit import Chem, rdBase

from insplearn import InputError
from insplearn.runtime import choose, invalid_options, read_toml

__all__ = ["Chemistry", "Table", "TorsionScan", "find_toml", "load_chemistry", "read_versioned"]

CHEMISTRIES = Path(__file__).with_name("chemistries")
_FORMAT_VERSION = 1


class Table(BaseModel):
    """A table of a TOML file. A misspelt key is an error."""

    # Defaults are validated so that 300 and 300.0 give a job the same key.
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )


def _check_unit(smiles: str) -> str:
    with rdBase.BlockLogs():
        unit = Chem.MolFromSmiles(smiles)
    links = [a.GetAtomMapNum() for a in unit.GetAtoms() if not a.GetAtomicNum()] if unit else []
    if sorted(links) != [1, 2]:
        raise ValueError(f'"{smiles}" must be SMILES with one [*:1] and one [*:2].')
    return smiles


def _check_pattern(smarts: str) -> str:
    with rdBase.BlockLogs():
        if not smarts or Chem.MolFromSmarts(smarts) is None:
            raise ValueError(f'"{smarts}" is not SMARTS.')
    return smarts


UnitSmiles = Annotated[str, AfterValidator(_check_unit)]
Smarts = Annotated[str, AfterValidator(_check_pattern)]


class Polymer(Table):
    """The conjugated chain. Its charge is delocalised, so its unit is written neutral."""

    name: str
    unit: UnitSmiles
    charge_fragments: tuple[tuple[PositiveInt, int], tuple[PositiveInt, int]] = ((3, 0), (3, 2))
    stored_chains: tuple[tuple[PositiveInt, int], ...] = ()

    @model_validator(mode="after")
    def _check_fragments(self) -> Self:
        if len({charge for _, charge in self.charge_fragments}) < 2:
            raise ValueError("The two charge_fragments must differ in charge.")
        return self


class Counterion(Table):
    name: str
    unit: UnitSmiles
    charged_unit: UnitSmiles

    @property
    def unit_charge(self) -> int:
        return Chem.GetFormalCharge(Chem.MolFromSmiles(self.charged_unit))


class LennardJones(Table):
    sigma_nm: PositiveFloat
    epsilon_kj_mol: float = Field(ge=0)


class TorsionScan(Table):
    """A dihedral of the polymer, scanned on a chain of `units` at each of `charges`."""

    name: str
    dihedral: Smarts
    units: PositiveInt
    charges: tuple[int, ...] = Field(default=(0,), min_length=1, max_length=2)
    angles_deg: tuple[float, ...]
    orders: tuple[PositiveInt, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if Chem.MolFromSmarts(self.dihedral).GetNumAtoms() != 4:
            raise ValueError("dihedral must be a pattern of four atoms.")
        if len(self.angles_deg) <= len(self.orders) + 1:
            raise ValueError("Give at least two more angles_deg than orders.")
        return self


class Chemistry(Table):
    name: str
    types: tuple[tuple[Smarts, str], ...]
    polymer: Polymer
    counterion: Counterion
    lennard_jones: dict[str, LennardJones] = {}
    torsions: tuple[TorsionScan, ...] = ()


def find_toml(name_or_file: str | Path, built_in: Path, what: str) -> Path:
    """A TOML file of the user's, or one of those in the folder `built_in` by its name."""
    if str(name_or_file).lower().endswith(".toml"):
        return Path(name_or_file)
    names = sorted(path.stem for path in built_in.glob("*.toml"))
    return built_in / f"{choose(str(name_or_file), names, what)}.toml"


def read_versioned(path: Path) -> dict:
    """A TOML file's content, less its `format`."""
    content = read_toml(path)
    if content.pop("format", _FORMAT_VERSION) != _FORMAT_VERSION:
        raise InputError(f"{path} is from a newer insplearn. Run: pip install -U insplearn")
    return content


def load_chemistry(name_or_file: str | Path = "pedot-pss") -> Chemistry:
    path = find_toml(name_or_file, CHEMISTRIES, "chemistry")
    try:
        return Chemistry(**read_versioned(path))
    except ValidationError as error:
        raise invalid_options(str(path), error) from error
