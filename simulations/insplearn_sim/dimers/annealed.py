"""An annealed box, as its frames, dimers and packing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from ase import Atoms

from insplearn_sim.boxes.annealing import chains_of
from insplearn_sim.boxes.checks import settled_log
from insplearn_sim.dimers.pairs import Criterion, DimerSearch
from insplearn_sim.dimers.structure import Molecule, RingPacking, ring_packing
from insplearn_sim.forcefield.charges import chain_charges
from insplearn_sim.forcefield.parameters import Parameters
from insplearn_sim.jobs.runner import Result

__all__ = ["AnnealedBox"]


@dataclass(frozen=True)
class AnnealedBox:
    """One anneal of one box. Anneals count from 0, and frames run on through a box's anneals."""

    box: str
    anneal: int
    result: Result
    parameters: Parameters
    faults: Sequence[str]

    def load(self) -> Mapping[str, Any]:
        return self.result.load()

    @cached_property
    def molecules(self) -> list[Molecule]:
        """The polymer's chains."""
        record = self.load()
        chain, count = chains_of(record)[0], record["chains"][0][2]
        shared = chain.numbers, chain.bonds, chain_charges(self.parameters, chain), chain.charge
        atoms = np.arange(count * len(chain)).reshape(count, -1)
        return [Molecule(indices, *shared) for indices in atoms]

    @cached_property
    def packing(self) -> RingPacking:
        record = self.load()
        frames = zip(record["frames_a"], record["frame_edges_a"], strict=True)
        return ring_packing(self.molecules, frames)

    @cached_property
    def summary(self) -> dict[str, Any]:
        record = self.load()
        settled = settled_log(record)
        twists = self.packing.twists_deg
        return {
            "box": self.box,
            "anneal": self.anneal + 1,
            "density_g_cm3": settled["density_g_cm3"].mean(),
            "temperature_k": settled["temperature_k"].mean(),
            "stacking_peak_a": self.packing.stacking_peak_a,
            "rdf_peak_a": self.packing.rdf_peak_a,
            "mean_twist_deg": twists.mean() if len(twists) else np.nan,
            "platform": record["platform"],
            "retries": record["retries"],
            "faults": list(self.faults),
        }

    def dimers(self, criterion: Criterion, frames: int = 1) -> list[Atoms]:
        """From `frames` frames that are evenly spaced and end with the last."""
        record, search = self.load(), DimerSearch(self.molecules, criterion)
        kept = len(record["frames_a"])
        dimers = []
        for index in (np.arange(1, frames + 1) * kept // frames - 1).tolist():
            cell = np.array([record["frame_edges_a"][index]] * 3 + [90.0] * 3)
            frame = self.anneal * kept + index
            dimers += search.dimers(record["frames_a"][index], cell, self.box, frame)
        return dimers
