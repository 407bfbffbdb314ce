"""Synthetic doped-polymer films, whose conductivity is tied to one known band.

Processing, and chance, set a film's order. Order narrows the exciton band, which strengthens the
0-0 peak, and it raises the mobility. Everything else in the annealed spectrum varies on its own.
The numbers resemble those of pBTTT doped with F4TCNQ, but are not fitted to any measurement.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from insplearn import Assumption, Dataset, InputError, Spectrum
from insplearn.data import Array, Role, convert_axis
from insplearn.loading import Source
from insplearn.runtime import all_or_none, check_writable, choose, write_csv
from insplearn_plugins.vibronic.lineshape import aggregate_absorbance

__all__ = [
    "CONDITIONS",
    "INFORMATIVE_BAND",
    "SyntheticFilms",
    "expected_conductivity",
    "make_films",
    "write_films",
]

CONDITIONS = ("CB", "DCB", "TOL", "annealing_temperature")
"""The synthetic films' conditions: three solvents and a temperature."""
INFORMATIVE_BAND = {"channel": "postanneal", "low": 1.98, "high": 2.14, "x_unit": "eV"}
"""The band whose absorbance carries the films' conductivity."""

_WAVELENGTHS_NM = {"postanneal": np.arange(300, 951, 2.0), "postdope": np.arange(300, 2501, 5.0)}
_ORIGIN = Assumption(
    "origin", "These films are synthetic: they come from a line-shape model, not from a lab."
)
_ORDER_SPREAD = 0.16
_ABSORBANCE_NOISE = 0.0012

Conditions: TypeAlias = pd.DataFrame | Mapping[str, ArrayLike]


class SyntheticFilms(Source):
    """Films at random solvent mixtures (steps of 10%) and temperatures (30 to 270 °C)."""

    size: int = Field(default=96, ge=1, le=100_000)
    seed: int = Field(default=0, ge=0)
    # The spectra state these themselves, so as with any file the options change nothing.
    x_unit: str | None = None
    modality: str | None = None
    quantity: str | None = None

    def load(self) -> Dataset:
        random = np.random.default_rng([self.seed, 1])
        mixtures = [(a, b, 100 - a - b) for a in range(0, 101, 10) for b in range(0, 101 - a, 10)]
        solvents = random.choice(mixtures, self.size)
        temperatures = random.choice(np.arange(30, 271, 30), self.size)
        conditions = dict(zip(CONDITIONS, [*solvents.T, temperatures], strict=True))
        return make_films(conditions, seed=self.seed)


def make_films(conditions: Conditions, *, seed: int = 0, first_number: int = 1) -> Dataset:
    """Make and measure one film for each row of `CONDITIONS`: percent by volume, and °C.

    Films are named from `first_number` on, and another `first_number` or `seed` gives other luck.
    """
    table = _checked(conditions)
    count = len(table)
    random = np.random.default_rng([seed, 0, first_number])
    order = _squashed(_mean_order(table) + random.normal(0, _ORDER_SPREAD, count))
    doping = random.normal(0.5, 0.03, count)
    conductivity = _conductivity(order) * doping / 0.5 * random.lognormal(0, 0.05, count)
    film = {
        "e00_ev": random.normal(2.07, 0.003, count),
        "bandwidth_ev": 0.2 - 0.17 * order,
        "disorder_ev": random.normal(0.072, 0.0015, count),
        "amorphous": random.normal(0.42, 0.03, count),
        "amorphous_ev": random.normal(2.68, 0.02, count),
        "peak_absorbance": random.lognormal(np.log(0.5), 0.12, count),
        "scatter": random.uniform(0, 0.02, count),
    }
    names = [f"film{number:03d}" for number in range(first_number, first_number + count)]
    columns: dict[str, Any] = {name: table[name].to_numpy() for name in CONDITIONS}
    columns["conductivity"] = conductivity.round(3)
    for channel, level in (("postanneal", np.zeros(count)), ("postdope", doping)):
        x = _WAVELENGTHS_NM[channel].copy()
        x.flags.writeable = False
        energy_ev = convert_axis(x, "nm", "eV")
        spectra = []
        for i, name in enumerate(names):
            y = _absorbance(energy_ev, level[i], **{key: values[i] for key, values in film.items()})
            y = (y + random.normal(0, _ABSORBANCE_NOISE, len(x))).round(6)
            spectra.append(Spectrum(x, y, "nm", "absorbance", "uvvis", f"{name}_{channel}"))
        columns[channel] = np.array(spectra, dtype=object)
    roles: dict[str, Role] = dict.fromkeys(CONDITIONS, "condition")
    roles |= {"conductivity": "target", "postanneal": "channel", "postdope": "channel"}
    provenance = {
        "source": "synthetic-films",
        "location": "synthetic-films",
        "synthetic": True,
        "seed": seed,
        "informative_band": dict(INFORMATIVE_BAND),
    }
    return Dataset(
        columns,
        index=pd.Index(names, dtype=object),
        roles=roles,
        provenance=provenance,
        assumptions=[_ORIGIN],
    )


def expected_conductivity(conditions: Conditions) -> Array:
    """The mean conductivity in S/cm of many films at each row: the truth that a campaign seeks."""
    luck, weights = np.polynomial.hermite_e.hermegauss(21)
    order = _squashed(_mean_order(_checked(conditions))[:, None] + _ORDER_SPREAD * luck)
    return _conductivity(order) @ weights / weights.sum()


def write_films(films: Dataset, folder: Path, *, overwrite: bool = False) -> Path:
    """Save films as a lab would: a sheet, whose path is returned, and one file a spectrum."""
    sheet = folder / "samples.csv"
    channels = films.having("channel")
    spectra = {
        folder / "spectra" / f"{name}_{channel}.csv": spectrum
        for channel in channels
        for name, spectrum in films[channel].items()
    }
    table = pd.DataFrame(films.drop(columns=channels)).rename_axis("sample").reset_index()
    with all_or_none():
        check_writable([sheet, *spectra], overwrite=overwrite)
        for path, spectrum in spectra.items():
            write_csv(path, pd.DataFrame({"Wavelength (nm)": spectrum.x, "Absorbance": spectrum.y}))
        write_csv(sheet, table.assign(origin="synthetic"))
    return sheet


def _checked(conditions: Conditions) -> pd.DataFrame:
    given = pd.DataFrame(conditions)
    table = pd.DataFrame(
        {name: given[choose(name, given.columns, "condition")] for name in CONDITIONS}
    ).apply(pd.to_numeric, errors="coerce")
    solvents = table[["CB", "DCB", "TOL"]]
    if not np.isfinite(table).all(axis=None) or (solvents < 0).any(axis=None):
        raise InputError("Every condition must be a number, and no solvent can be negative.")
    if (solvents.sum(axis=1) == 0).any():
        raise InputError("A film needs some solvent, but CB, DCB and TOL are all 0.")
    return table.astype(float)


def _mean_order(table: pd.DataFrame) -> Array:
    """Slow-drying solvent helps, as does a little poor solvent. Annealing helps until the melt."""
    total = table["CB"] + table["DCB"] + table["TOL"]
    slow, poor = table["DCB"] / total, table["TOL"] / total
    annealing = _gaussian(table["annealing_temperature"].to_numpy(), 165, 60)
    return (0.05 + 0.42 * annealing + 0.25 * slow + 0.15 * _gaussian(poor, 0.2, 0.2)).to_numpy()


def _squashed(order: Array) -> Array:
    return 1 / (1 + np.exp(-4 * (order - 0.5)))


def _conductivity(order: Array) -> Array:
    return 2 + 45 * order**2


def _gaussian(x: Any, centre: float, width: float) -> Any:
    return np.exp(-(((x - centre) / width) ** 2) / 2)


def _absorbance(
    energy_ev: Array,
    doping: float,
    *,
    e00_ev: float,
    bandwidth_ev: float,
    disorder_ev: float,
    amorphous: float,
    amorphous_ev: float,
    peak_absorbance: float,
    scatter: float,
) -> Array:
    """Aggregates and amorphous chains. Doping bleaches them, and adds polarons and anions."""
    aggregates = 2 * aggregate_absorbance(energy_ev, e00_ev, bandwidth_ev, disorder_ev)
    coils = amorphous * _gaussian(energy_ev, amorphous_ev, 0.24)
    polarons = 0.8 * _gaussian(energy_ev, 0.5, 0.22) + 0.6 * _gaussian(energy_ev, 1.48, 0.2)
    anions = sum(
        height * _gaussian(energy_ev, centre, width)
        for height, centre, width in ((0.5, 1.43, 0.05), (0.35, 1.62, 0.06), (0.6, 3.0, 0.15))
    )
    film = (1 - doping) * aggregates + (1 - doping / 2) * coils + doping * (polarons + anions)
    return peak_absorbance * film + scatter * (energy_ev / 3) ** 2
