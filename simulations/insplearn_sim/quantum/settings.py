"""What to compute for each dimer, and how well."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from insplearn.data import LineShape

__all__ = ["Level", "QuantumSettings"]

Level = Literal["reference", "dft", "fast"]


class QuantumSettings(BaseModel):
    """The [quantum] table of a simulation's configuration.

    Every excitation up to the top of `window_ev`, and a margin above it, is kept as a stick.
    `splitting` asks for the energy-splitting coupling too. `calibration` is a file from
    `insplearn calibrate`, for the fast level. The line shape applies only when the data is loaded.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    level: Level = "fast"
    window_ev: tuple[float, float] = (0.5, 1.5)
    splitting: bool = False
    functional: str = "b3lyp"
    spectrum_functional: str = "cam-b3lyp"
    basis: str = "def2-sv(p)"
    gpu: bool = False
    calibration: Path | None = None
    line_shape: LineShape = "lorentzian"
    broadening_ev: float = Field(default=0.05, gt=0)

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        low, high = self.window_ev
        if not 0 <= low < high <= 20:
            raise ValueError("window_ev must be two rising energies from 0 to 20 eV.")
        return self
