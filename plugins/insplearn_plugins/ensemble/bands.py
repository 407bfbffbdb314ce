"""The equal bands among which a model of whole spectra shares out its prediction."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from insplearn.data import Array, Codes
from insplearn.features import Band
from insplearn.grid import Grid

N_BANDS = 24


def add_bands(
    known: dict[str, list[Band]],
    channels: Sequence[str],
    grid: Grid,
    x: Array,
    count: int = N_BANDS,
) -> Codes:
    """Cut the grid's range into bands, and give the place in `known` of the band at each `x`."""
    edges = np.linspace(grid.low, grid.high, count + 1).tolist()
    names = []
    for low, high in pairwise(edges):
        bands = [Band(channel, low, high, grid.x_unit) for channel in channels]
        names.append(" to ".join([*channels[:-1], str(bands[-1])]))
        known.setdefault(names[-1], bands)
    places = np.array([list(known).index(name) for name in names])
    return places[np.searchsorted(edges[1:-1], x)]
