"""What a box holds, and how large it is."""

from dataclasses import dataclass

import numpy as np
from ase.units import kg, m
from pydantic import Field
from scipy.spatial.distance import pdist

from insplearn import InputError
from insplearn_sim.materials.chains import (
    Chain,
    counterion_chain,
    polymer_chain,
    straight_positions,
)
from insplearn_sim.materials.chemistry import Chemistry, Table

__all__ = ["BoxSettings", "Composition", "compose", "density_g_cm3"]

# A chain must stay this far from its own periodic image.
IMAGE_GAP_A = 4.0
_MAX_ATOMS = 2_000_000
# Room for the box to shrink under pressure and still hold two cutoffs.
_SHRINKAGE = 1.1
_G_CM3_PER_DA_A3 = (1e3 / kg) / (1e2 / m) ** 3


class BoxSettings(Table):
    """Counterion chains are added until the box is neutral. `edge_a` overrides the density."""

    polymer_chains: int = Field(default=16, ge=2)
    polymer_units: int = Field(default=8, ge=1, le=100)
    polymer_charge: int = 2
    counterion_units: int = Field(default=20, ge=1, le=500)
    charged_units: int = Field(default=4, ge=1)
    density_g_cm3: float = Field(default=1.4, ge=0.1, le=2)
    edge_a: float | None = Field(default=None, gt=0)


@dataclass(frozen=True)
class Composition:
    polymer: Chain
    polymer_chains: int
    counterion_chains: int
    atoms: int
    mass_da: float
    edge_a: float

    @property
    def density_g_cm3(self) -> float:
        return density_g_cm3(self.mass_da, self.edge_a)


def density_g_cm3(mass_da: float, edge_a: float) -> float:
    return _G_CM3_PER_DA_A3 * mass_da / edge_a**3


def compose(chemistry: Chemistry, box: BoxSettings, cutoff_nm: float) -> Composition:
    """The neutral box. One that is too small for its chains or its cutoff is refused."""
    if box.charged_units > box.counterion_units:
        raise InputError("[box]: charged_units is more than counterion_units.")
    if abs(box.polymer_charge) > box.polymer_units:
        raise InputError("[box]: polymer_charge is more than one charge for each of polymer_units.")
    polymer = polymer_chain(chemistry, box.polymer_units, box.polymer_charge)
    rng = np.random.default_rng(0)
    ion = counterion_chain(chemistry, box.counterion_units, box.charged_units, rng)
    ions = -box.polymer_chains * polymer.charge / ion.charge
    if ions < 0 or not ions.is_integer():
        raise InputError(
            f"[box]: {box.polymer_chains} chains of charge {polymer.charge:+} cannot be made "
            f"neutral by counterion chains of charge {ion.charge:+}. Change polymer_chains, "
            "polymer_charge or charged_units."
        )
    atoms = box.polymer_chains * len(polymer) + int(ions) * len(ion)
    if atoms > _MAX_ATOMS:
        raise InputError(f"[box]: {atoms:,} atoms is over {_MAX_ATOMS:,}. Use more, smaller boxes.")
    mass = box.polymer_chains * polymer.masses.sum() + ions * ion.masses.sum()
    edge = box.edge_a or np.cbrt(density_g_cm3(mass, 1) / box.density_g_cm3)
    if not 0.099 < density_g_cm3(mass, edge) < 2.001:
        raise InputError(
            f"[box]: edge_a gives {density_g_cm3(mass, edge):.2g} g/cm³, not 0.1 to 2. "
            "Change it or polymer_chains."
        )
    length = pdist(straight_positions(polymer)).max()
    for needed, reason in [
        (length + IMAGE_GAP_A, f"a chain that is {length:.0f} Å long"),
        (20 * cutoff_nm * _SHRINKAGE, f"a cutoff of {cutoff_nm:g} nm"),
    ]:
        if edge < needed:
            raise InputError(
                f"[box]: a box of {edge:.1f} Å is too small for {reason}. It needs {needed:.1f} Å: "
                f"raise polymer_chains to {np.ceil(box.polymer_chains * (needed / edge) ** 3):.0f} "
                "or more."
            )
    return Composition(polymer, box.polymer_chains, int(ions), atoms, float(mass), float(edge))
