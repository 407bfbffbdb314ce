"""Ties the fast level's absorption bands to those of the dft level."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from insplearn import ComputationError
from insplearn.data import Sticks, broaden
from insplearn_sim.jobs.runner import Runner
from insplearn_sim.quantum.dimers import compute_dimers
from insplearn_sim.quantum.fast.calibration import Calibration
from insplearn_sim.quantum.fast.level import Fast
from insplearn_sim.quantum.molecules import Molecule
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["SHORT_CHAIN_ATOMS", "band_ev", "fit_spectra"]

# Rigid stacks and dft spectra are affordable up to this size.
SHORT_CHAIN_ATOMS = 60
_EXAMPLES_OF_A_SIZE = 3
_BAND_WIDTH_EV = 0.3


def band_ev(sticks: Sticks) -> float:
    """Where the strongest band lies. Unlike a maximum, this moves smoothly with the sticks."""
    energies_ev = np.arange(0, max(sticks.energies_ev) + 1, 0.005)
    heights = broaden(sticks, energies_ev, _BAND_WIDTH_EV, "gaussian")
    return float(np.average(energies_ev, weights=heights**4))


def fit_spectra(
    calibration: Calibration,
    molecules: Sequence[Molecule],
    dft: QuantumSettings,
    runner: Runner,
    longest_band_ev: float | None,
) -> tuple[Calibration, list[dict[str, Any]]]:
    """Add a factor on the excitation energies for each size of molecule, and list the bands.

    It comes from the dft spectra of a few short molecules. For the longest ones it brings their
    median band to `longest_band_ev`, or without that, is taken from the next size down.
    """
    fast = Fast(calibration)

    def fast_band_ev(molecule: Molecule) -> float:
        records = [fast.monomer(molecule)]
        return band_ev(fast.excitations([molecule], records, calibration.spectrum_functional, None))

    sizes = sorted({len(molecule.numbers) for molecule in molecules})
    factors, bands = {}, []
    for size in sizes:
        alike = [molecule for molecule in molecules if len(molecule.numbers) == size]
        if size == sizes[-1] and longest_band_ev is not None:
            found = [("given", longest_band_ev, np.median([fast_band_ev(one) for one in alike]))]
        elif size <= SHORT_CHAIN_ATOMS or size == sizes[0]:
            singles = [[molecule] for molecule in alike[:_EXAMPLES_OF_A_SIZE]]
            results = compute_dimers(singles, dft, runner, ["spectrum"], top_ev=None)
            found = [
                ("dft", band_ev(result.sticks), fast_band_ev(molecule))
                for (molecule,), result in zip(singles, results, strict=True)
                if result.sticks is not None
            ]
        else:
            continue
        if not found:
            raise ComputationError(f"No dft spectrum of a molecule of {size} atoms converged.")
        factors[size] = float(np.mean([wanted / unscaled for _, wanted, unscaled in found]))
        bands += [
            {"atoms": size, "source": source, "wanted_ev": wanted, "fast_ev": factors[size] * raw}
            for source, wanted, raw in found
        ]
    return calibration.model_copy(update={"energy_factors": factors}), bands
