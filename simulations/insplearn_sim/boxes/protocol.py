"""A box's state, and what is done to it: a list of stages, and the settings of the dynamics."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from insplearn import ComputationError
from insplearn_sim.materials.chemistry import Table

__all__ = ["STOCK", "BlowUpError", "Dynamics", "Protocol", "Stage", "State"]

_BAR_PER_ATM = 1.01325

Ensemble = Annotated[
    Literal["minimise", "nvt", "npt", "nve"], BeforeValidator(lambda name: str(name).lower())
]


class BlowUpError(ComputationError):
    """The integration became unstable."""


@dataclass(frozen=True)
class State:
    """A cubic box whose molecules are whole and unwrapped. Velocities are in nm/ps."""

    positions_a: NDArray[np.float64]
    edge_a: float
    velocities: NDArray[np.float64] | None = None


class Stage(Table):
    """With `end_temperature_k`, the temperature changes steadily through the stage."""

    name: str
    ensemble: Ensemble
    ps: float = Field(default=0, ge=0, le=1e7)
    temperature_k: float = Field(default=300, gt=0, le=5000)
    end_temperature_k: float | None = Field(default=None, gt=0, le=5000)
    pressure_atm: float = 1.0

    @model_validator(mode="after")
    def _check_duration(self) -> Self:
        if (self.ensemble == "minimise") != (self.ps == 0):
            raise ValueError(f'"{self.name}": give ps for dynamics, and none for a minimisation.')
        return self

    @property
    def pressure_bar(self) -> float:
        return self.pressure_atm * _BAR_PER_ATM

    def temperature_at(self, share_done: float) -> float:
        end = self.end_temperature_k or self.temperature_k
        return self.temperature_k + share_done * (end - self.temperature_k)


class Protocol(Table):
    """The last stage is production, and keeps `frames` frames.

    Each anneal after the first runs the stages from `repeat_from` again, on the same box.
    `time_scale` multiplies the length of every stage.
    """

    stages: tuple[Stage, ...] = Field(min_length=1, max_length=100)
    anneals: int = Field(default=1, ge=1, le=1000)
    repeat_from: str | None = None
    frames: int = Field(default=20, ge=1, le=1000)
    time_scale: float = Field(default=1.0, gt=0, le=1000)

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        names = [stage.name for stage in self.stages]
        if len(set(names)) < len(names):
            raise ValueError("Each stage needs a name of its own.")
        if (self.anneals > 1 or self.repeat_from) and self.repeat_from not in names:
            raise ValueError(f"repeat_from must name one of the stages: {', '.join(names)}.")
        last = self.stages[-1]
        if last.ensemble == "minimise" or last.temperature_at(1) != last.temperature_k:
            raise ValueError("The last stage is production: dynamics at one temperature.")
        return self

    def stages_of(self, anneal: int) -> tuple[Stage, ...]:
        """The stages of an anneal, counted from 0."""
        first = [stage.name for stage in self.stages].index(self.repeat_from or "") if anneal else 0
        scaled = (s.model_copy(update={"ps": s.ps * self.time_scale}) for s in self.stages[first:])
        return tuple(scaled)

    @property
    def total_ps(self) -> float:
        return sum(stage.ps for i in range(self.anneals) for stage in self.stages_of(i))


class Dynamics(Table):
    """Langevin dynamics with PME, a dispersion correction and rigid bonds to hydrogen.

    Each hydrogen takes the mass `hydrogen_mass_da`, at the cost of the atom that bears it.
    """

    step_fs: float = Field(default=4.0, ge=0.1, le=6)
    hydrogen_mass_da: float = Field(default=3.0, ge=1, le=4)
    cutoff_nm: float = Field(default=0.8, ge=0.6, le=3)
    ewald_tolerance: float = Field(default=1e-3, ge=1e-6, le=1e-2)
    friction_per_ps: float = Field(default=1.0, gt=0)
    checkpoint_ps: float = Field(default=20.0, gt=0)


# What OpenMM's manual sets up.
STOCK = Dynamics(step_fs=2, hydrogen_mass_da=1.008, cutoff_nm=1.0, ewald_tolerance=5e-4)
