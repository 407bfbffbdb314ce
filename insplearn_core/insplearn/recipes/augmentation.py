"""Spectra as another instrument would record them, for testing a model and for training one."""

from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from insplearn.data.broadening import MAX_WIDTH_EV, rebroadened
from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Array, Spectrum
from insplearn.recipes.input_columns import Inputs
from insplearn.runtime.errors import InputError

Width = Annotated[float, Field(gt=0, le=MAX_WIDTH_EV)]


class Augmentation(BaseModel):
    """A recipe's `[augment]` table: `copies` altered copies join each training row.

    A copy's width is drawn log-uniformly from `broadening_ev`, and each of its noises from a
    hundredth of the level given up to that level. `noise` is a share of each point's own value,
    and `detector_noise` of the spectrum's range.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    copies: int = Field(default=4, ge=1, le=100)
    broadening_ev: tuple[Width, Width] | None = None
    noise: float = Field(default=0, ge=0, le=1)
    detector_noise: float = Field(default=0, ge=0, le=1)

    @model_validator(mode="after")
    def _alters_something(self) -> Self:
        if not (self.broadening_ev or self.noise or self.detector_noise):
            raise ValueError("give broadening_ev, noise or detector_noise")
        return self

    def apply(self, data: Dataset, y: Array, seed: int) -> tuple[Dataset, Array]:
        """Copies keep their sample's name, so that no inner fold parts them from it."""
        rng = np.random.default_rng(seed)
        copies = _with_units(data).iloc[np.tile(np.arange(len(data)), self.copies)]
        if self.broadening_ev:
            low, high = sorted(np.log(self.broadening_ev))
            copies = with_broadening(copies, np.exp(rng.uniform(low, high, len(copies))))
        shares = 10 ** rng.uniform(-2, 0, (len(copies), 2))
        copies = _noisy(copies, shares * [self.noise, self.detector_noise], rng)
        joined = Dataset(pd.concat([data, copies]), roles=data.roles, provenance=data.provenance)
        return joined, np.tile(y, self.copies + 1)


def with_broadening(data: Dataset, width_ev: float | Array) -> Dataset:
    """Simulated spectra at this line width, and measured ones blurred by it."""
    data, widths = _with_units(data), np.broadcast_to(width_ev, len(data))
    return data.assign(
        **{name: list(map(rebroadened, data[name], widths)) for name in data.having("channel")}
    )


def with_noise(data: Dataset, level: float, seed: int = 0) -> Dataset:
    """Every point of every spectrum with Gaussian noise of `level` times its own value."""
    if not 0 < level <= 1:
        raise InputError(f"Noise is a share of the signal, such as 0.1 for 10%, not {level:g}.")
    return _noisy(data, np.tile([level, 0], (len(data), 1)), np.random.default_rng(seed))


def _noisy(data: Dataset, levels: Array, rng: np.random.Generator) -> Dataset:
    def noisy(spectrum: Spectrum, level: Array) -> Spectrum:
        y = spectrum.y
        return spectrum.replace(y=rng.normal(y, np.hypot(level[0] * y, level[1] * np.ptp(y))))

    return data.assign(
        **{name: list(map(noisy, data[name], levels)) for name in data.having("channel")}
    )


def _with_units(data: Dataset) -> Dataset:
    """Each spectrum with its unit stated. Its quantity stays, since that is what a slit blurs."""
    channels = data.having("channel")
    if not channels:
        raise InputError("Only spectra can be broadened or made noisy, and there are none.")
    return data.assign(
        **{
            name: [s if s.x_unit else s.replace(x_unit=convention.x_unit) for s in data[name]]
            for name, convention in Inputs().fit(data[channels]).conventions_.items()
        }
    )
