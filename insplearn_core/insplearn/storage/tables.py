"""A `Dataset` as JSON values and flat arrays."""

from typing import Any

import numpy as np
import pandas as pd

from insplearn.dataset import Dataset, channels_of
from insplearn.spectrum import Array, Spectrum, Sticks

_LABELS = ("x_unit", "quantity", "modality", "name")


def pack(data: Dataset) -> tuple[dict[str, Any], Array]:
    """The description, and one array that holds every x and y. A shared axis is stored once."""
    pieces: list[Array] = []
    spans: dict[bytes, list[int]] = {}
    size = 0

    def span_of(values: Array, *, shared: bool) -> list[int]:
        nonlocal size
        key = values.tobytes() if shared else b""
        if not shared or key not in spans:
            pieces.append(values)
            spans[key] = [size, size := size + len(values)]
        return spans[key]

    def describe(spectrum: Spectrum) -> dict[str, Any]:
        return {label: getattr(spectrum, label) for label in _LABELS} | {
            "x": span_of(spectrum.x, shared=True),
            "y": span_of(spectrum.y, shared=False),
            "metadata": spectrum.metadata,
            "sticks": spectrum.sticks and vars(spectrum.sticks),
        }

    channels = channels_of(data)
    columns = {
        name: [describe(cell) for cell in data[name]]
        if name in channels
        else [None if pd.isna(cell) else cell for cell in data[name].tolist()]
        for name in data.columns
    }
    description = {
        "samples": [str(name) for name in data.index],
        "channels": channels,
        "columns": columns,
        "roles": {name: role for name, role in data.roles.items() if name in columns},
        "provenance": data.provenance,
    }
    return description, np.concatenate([np.empty(0), *pieces])


def unpack(description: dict[str, Any], values: Array) -> Dataset:
    axes: dict[tuple[int, ...], Array] = {}

    def spectrum_from(stored: dict[str, Any]) -> Spectrum:
        sticks = stored["sticks"]
        spectrum = Spectrum(
            axes.get(tuple(stored["x"]), values[slice(*stored["x"])]),
            values[slice(*stored["y"])],
            **{label: stored[label] for label in _LABELS},
            metadata=stored["metadata"],
            sticks=sticks and Sticks(**{name: tuple(part) for name, part in sticks.items()}),
        )
        axes[tuple(stored["x"])] = spectrum.x
        return spectrum

    columns = {
        name: [spectrum_from(cell) for cell in cells] if name in description["channels"] else cells
        for name, cells in description["columns"].items()
    }
    return Dataset(
        columns,
        index=pd.Index(description["samples"], name="sample"),
        roles=description["roles"],
        provenance=description["provenance"],
    )
