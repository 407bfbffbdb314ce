"""A `Dataset` as JSON values and flat arrays."""

import re
from typing import Any

import numpy as np
import pandas as pd

from insplearn.data.dataset import Dataset, channels_of
from insplearn.data.spectrum import Array, Spectrum, Sticks

_LABELS = ("x_unit", "quantity", "modality", "name")
# A model is passed around, so it says nothing of the computer or the folder that it came from.
_KEPT = ("source", "synthetic", "target_scale")
_OF_THE_FILES = ("file", "replicates")
PATH = re.compile(r"(?:^|[\s\"'=])(?:[/~]\w|[A-Za-z]:[/\\]|\\\\|\.\.?/)|[/\\][^/\\]*\.[A-Za-z]")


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
            "name": _without_folders(spectrum.name),
            "x": span_of(spectrum.x, shared=True),
            "y": span_of(spectrum.y, shared=False),
            "metadata": {
                key: _without_folders(value) if isinstance(value, str) else value
                for key, value in spectrum.metadata.items()
                if key not in _OF_THE_FILES
            },
            "sticks": spectrum.sticks and vars(spectrum.sticks),
            "is_simulated": spectrum.is_simulated,
        }

    channels, units = channels_of(data), data.provenance.get("units", {})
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
        "provenance": {key: data.provenance[key] for key in _KEPT if key in data.provenance}
        | {"units": {name: units[name] for name in columns if name in units}},
    }
    return description, np.concatenate([np.empty(0), *pieces])


def _without_folders(text: str) -> str:
    """What follows the last folder, if the text holds a path. "1/cm" and a date hold none."""
    return re.split(r"[/\\]", text)[-1] if PATH.search(text) else text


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
            # Before format 3, sticks were what said so.
            is_simulated=bool(stored.get("is_simulated", sticks)),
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
