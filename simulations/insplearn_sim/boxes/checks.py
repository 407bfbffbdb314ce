"""Whether an annealed box has settled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from insplearn_sim.boxes.annealing import LOG_COLUMNS
from insplearn_sim.boxes.protocol import Stage
from insplearn_sim.materials.chemistry import Table

__all__ = ["Checks", "faults_of", "settled_log"]

# No bond is this far stretched at room temperature, unless a chain is threaded through a ring.
_MAX_STRAIN = 0.2


class Checks(Table):
    """Limits on the second half of production. A drift is the change between its two halves: as a
    share for the density, and for each atom for the potential energy.
    """

    density_g_cm3: tuple[float, float] = (1.0, 2.0)
    max_density_drift: PositiveFloat = 0.015
    max_energy_drift_kj_mol: PositiveFloat = 0.15
    max_temperature_error: PositiveFloat = 0.06
    skip_failed: bool = False


def settled_log(record: Mapping[str, Any]) -> pd.DataFrame:
    """The second half of production."""
    log = pd.DataFrame(record["log"], columns=LOG_COLUMNS)
    production = log[log["stage"] == log["stage"].iloc[-1]]
    return production.iloc[len(production) // 2 :]


def faults_of(record: Mapping[str, Any], production: Stage, checks: Checks) -> list[str]:
    """What is wrong with an anneal's result, if anything."""
    log = settled_log(record).drop(columns="stage")
    mean = log.mean()
    change = log.iloc[len(log) // 2 :].mean() - log.iloc[: len(log) // 2].mean()
    density, temperature = mean["density_g_cm3"], mean["temperature_k"]
    density_drift = change["density_g_cm3"] / density
    energy_drift = change["potential_kj_mol"] / len(record["positions_a"])
    low, high = checks.density_g_cm3
    is_thermostatted = production.ensemble != "nve"
    tests = [
        (low <= density <= high, f"its density is {density:.2f} g/cm³, not {low:g} to {high:g}"),
        (
            abs(density_drift) <= checks.max_density_drift,
            f"its density still drifts, by {density_drift:+.1%}",
        ),
        (
            abs(energy_drift) <= checks.max_energy_drift_kj_mol,
            f"its energy still drifts, by {energy_drift:+.2f} kJ/mol an atom",
        ),
        (
            abs(temperature / production.temperature_k - 1) <= checks.max_temperature_error
            or not is_thermostatted,
            f"it is at {temperature:.0f} K, not {production.temperature_k:g} K",
        ),
        (
            record["strain"] <= _MAX_STRAIN * np.sqrt(max(temperature / 300, 1)),
            f"a bond is stretched by {record['strain']:.0%}, as when a chain threads a ring",
        ),
    ]
    return [fault for passes, fault in tests if not passes]
