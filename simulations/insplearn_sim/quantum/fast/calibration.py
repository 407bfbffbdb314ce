"""The weights of the fast level, the chemistry that they hold for, and their file."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from insplearn import InputError
from insplearn.runtime import invalid_options, listing, write_text
from insplearn_sim.quantum.fast.valence import environments
from insplearn_sim.quantum.molecules import Molecule

__all__ = ["BUNDLED", "Calibration"]

BUNDLED = Path(__file__).with_name("pedot.json")
_FORMAT_VERSION = 1


class Calibration(BaseModel):
    """`sizes` gives the fewest and the most atoms that were seen with each charge.

    `energy_factors` scale excitation energies, and are interpolated by a molecule's atom count.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    functional: str
    spectrum_functional: str
    basis: str
    environments: list[str]
    sizes: dict[int, tuple[int, int]]
    hamiltonian: list[dict[str, float]] = Field(min_length=1)
    expansion: dict[str, float]
    transfer: dict[str, float]
    energy_factors: dict[int, PositiveFloat] = Field(default={1: 1.0}, min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            version, calibration = int(stored["format"]), stored["calibration"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{path} is not a file from `insplearn calibrate`.") from error
        if version > _FORMAT_VERSION:
            raise InputError(f"{path} is from a newer insplearn. Run: pip install -U insplearn")
        try:
            return cls.model_validate(calibration)
        except ValidationError as error:
            raise invalid_options(str(path), error) from error

    def write(self, path: Path, validation: dict[str, Any]) -> None:
        stored = {"format": _FORMAT_VERSION, "validation": validation}
        write_text(path, json.dumps(stored | {"calibration": self.model_dump()}, indent=1) + "\n")

    def check(self, molecule: Molecule) -> None:
        """Refuse a molecule unlike those of the calibration."""
        fewest, most = self.sizes.get(molecule.charge, (0, 0))
        if unknown := sorted(environments(molecule) - set(self.environments)):
            cause = f"it has an atom of a new kind, {unknown[0]}"
        elif molecule.charge not in self.sizes:
            cause = f"the calibrated charges are {listing(f'{q:+d}' for q in self.sizes)}"
        elif not fewest <= len(molecule.numbers) <= most:
            cause = f"the calibrated molecules have {fewest} to {most} atoms"
        else:
            return
        raise InputError(
            f"The fast level is not calibrated for {molecule.formula} with charge "
            f"{molecule.charge:+d}: {cause}. Use --level dft, or run `insplearn calibrate` on "
            "such dimers and give its file as the calibration."
        )
