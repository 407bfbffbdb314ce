"""A simulation's folder as a `Dataset`. This needs none of the simulation's own libraries."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from insplearn import Assumption, Dataset, InputError, Spectrum
from insplearn.data import LineShape, Role, Sticks, broaden
from insplearn.loading import Source
from insplearn_sim.jobs.records import read_record, write_record
from insplearn_sim.plugin import MARKER

__all__ = ["CHANNEL", "PedotDimers", "SimulationFolder", "write_simulated"]

CHANNEL = "absorption"
_FORMAT_VERSION = 1
_MOST_POINTS = 100_000
_ROLES: dict[str, Role] = {
    CHANNEL: "channel",
    "coupling_ev": "target",
    "lumo_coupling_ev": "target",
    "splitting_coupling_ev": "target",
    "box": "group",
}


class _Dimers(Source):
    """Spectra are broadened from their sticks on loading, by default as the run was configured.

    `broadening_ev` is a full width at half maximum. `window_ev` may narrow the computed window.
    """

    broadening_ev: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    line_shape: LineShape | None = None
    window_ev: tuple[float, float] | None = None
    step_ev: float = Field(default=0.001, gt=0, allow_inf_nan=False)

    def _read(self, file: Path, location: str) -> Dataset:
        stored = read_record(file)
        if stored.get("dataset_format") != _FORMAT_VERSION:
            raise InputError(
                f"{file} is no data set that this release reads. Run: pip install -U insplearn"
            )
        settings = stored["settings"]
        width_ev = self.broadening_ev or settings["broadening_ev"]
        line_shape = self.line_shape or settings["line_shape"]
        energies_ev = self._axis(location, *settings["window_ev"])
        metadata = {"level": settings["level"], "broadening_ev": width_ev, "line_shape": line_shape}
        ends = np.cumsum(stored["stick_counts"])[:-1]
        lines = np.split(stored["sticks"], ends, axis=1)
        spectra = []
        for name, (energies, strengths) in zip(stored["names"], lines, strict=True):
            sticks = Sticks(tuple(energies.tolist()), tuple(strengths.tolist()))
            values = broaden(sticks, energies_ev, width_ev, line_shape)
            spectra.append(
                Spectrum(
                    energies_ev,
                    values,
                    "eV",
                    "absorbance",
                    "uvvis",
                    name,
                    metadata,
                    sticks,
                    is_simulated=True,
                )
            )
        columns = {CHANNEL: spectra} | stored["columns"]
        # Format 1 stores sentences: the origin, and then what was left out.
        notes = stored["provenance"].pop("notes", [])
        return Dataset(
            columns,
            index=pd.Index(stored["names"], name="sample"),
            roles={name: role for name, role in _ROLES.items() if name in columns},
            provenance=stored["provenance"]
            | metadata
            | {"source": "simulation", "location": location, "settings": settings}
            # A coupling is a magnitude that passes through zero, where its logarithm is noise.
            | {"target_scale": "linear"},
            assumptions=[Assumption("left-out" if i else "origin", n) for i, n in enumerate(notes)],
        )

    def _axis(self, location: str, computed_low: float, computed_high: float) -> Any:
        low, high = self.window_ev or (computed_low, computed_high)
        if not 0 <= low < high <= computed_high:
            raise InputError(
                f"{location}: window_ev must rise, and end by {computed_high:g} eV, the top of "
                "the computed window. For more, run the simulation again with a wider one."
            )
        points = int((high - low) / self.step_ev + 1e-6) + 1
        if not 2 <= points <= _MOST_POINTS:
            raise InputError(f"step_ev gives {points} points. It must give 2 to {_MOST_POINTS}.")
        axis = np.round(low + self.step_ev * np.arange(points), 12)
        axis.flags.writeable = False
        return axis


class SimulationFolder(_Dimers):
    path: Path

    def load(self) -> Dataset:
        return self._read(self.path / MARKER if self.path.is_dir() else self.path, str(self.path))


class PedotDimers(_Dimers):
    """The bundled run of the preset of the same name."""

    def load(self) -> Dataset:
        return self._read(Path(__file__).with_name("data") / "pedot-dimers.npz", "pedot-dimers")


def write_simulated(
    folder: Path,
    table: pd.DataFrame,
    sticks: Sequence[Sticks],
    settings: Mapping[str, Any],
    provenance: Mapping[str, Any],
) -> None:
    """Store one row and one set of sticks for each dimer. `table` is indexed by their names."""
    record = {
        "dataset_format": _FORMAT_VERSION,
        "names": table.index.tolist(),
        "columns": table.to_dict("list"),
        "stick_counts": np.array([len(one.energies_ev) for one in sticks]),
        "sticks": np.hstack([[one.energies_ev, one.oscillator_strengths] for one in sticks]),
        "settings": settings,
        "provenance": provenance,
    }
    write_record(folder / MARKER, record, compress=True)
