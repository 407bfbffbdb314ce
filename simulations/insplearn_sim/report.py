"""The evidence that boxes are sound, as one page."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd
from ase import Atoms
from matplotlib.collections import LineCollection
from scipy.spatial.transform import Rotation

from insplearn.report import COLOURS, Picture, Section, drawing, render_page
from insplearn_sim.boxes.annealing import LOG_COLUMNS, chains_of
from insplearn_sim.config import Config
from insplearn_sim.dimers.annealed import AnnealedBox
from insplearn_sim.dimers.structure import RingPacking
from insplearn_sim.materials.composition import Composition

__all__ = ["recurring_pairs", "render_report"]

_MOST_CURVES = len(COLOURS)
_MOST_POINTS = 1000
_HEADINGS = {
    "box": "Box",
    "anneal": "Anneal",
    "density_g_cm3": "Density (g/cm³)",
    "temperature_k": "Temperature (K)",
    "stacking_peak_a": "Stacking peak (Å)",
    "rdf_peak_a": "g(r) peak (Å)",
    "mean_twist_deg": "Mean twist (°)",
    "platform": "Platform",
    "retries": "Repeats at half step",
}


def render_report(
    config: Config,
    composition: Composition,
    boxes: Sequence[AnnealedBox],
    dimers: Sequence[Atoms],
    failures: Sequence[str],
) -> str:
    chemistry = boxes[0].parameters.chemistry
    table = pd.DataFrame([box.summary for box in boxes])
    packing = RingPacking.pooled([box.packing for box in boxes])
    headline = " ".join(failures) or (
        f"Every box has settled, at {table['density_g_cm3'].mean():.2f} g/cm³ on average. "
        f"They give {len(dimers)} dimers."
    )
    contents = (
        f"Each box holds {composition.polymer_chains} {chemistry.polymer.name} chains of "
        f"{config.box.polymer_units} units and charge {config.box.polymer_charge:+}, and "
        f"{composition.counterion_chains} {chemistry.counterion.name} chains: "
        f"{composition.atoms:,} atoms, packed into {composition.edge_a:.2f} Å and simulated for "
        f"{config.protocol.total_ps:g} ps. Density and temperature are means over the second half "
        "of production."
    )
    sections = [
        Section("Boxes", [contents], [table[list(_HEADINGS)].rename(columns=_HEADINGS)]),
        Section("Over time", pictures=[_history(boxes)]),
        Section("Packing", pictures=[*_distributions(packing), _box_picture(boxes[0])]),
    ]
    if dimers:
        sections.append(_dimer_section(dimers, boxes[0]))
    return render_page(f"Simulated {chemistry.name}", headline, sections, warning=bool(failures))


def recurring_pairs(dimers: Sequence[Atoms]) -> list[float]:
    """Each time that two molecules meet again in a later frame, how far they have moved.

    That is the RMS distance in Å between their heavy atoms, after the best superposition.
    """
    sightings = defaultdict(list)
    for dimer in dimers:
        heavy = dimer.positions[dimer.numbers > 1]
        sightings[dimer.info["box"], dimer.info["molecules"]].append(heavy - heavy.mean(axis=0))
    return [
        float(Rotation.align_vectors(before, after)[1] / np.sqrt(len(before)))
        for seen in sightings.values()
        for before, after in pairwise(seen)
    ]


def _history(boxes: Sequence[AnnealedBox]) -> Picture:
    caption = f"Through every stage and anneal, for up to {_MOST_CURVES} boxes."
    labels = {
        "density_g_cm3": "Density (g/cm³)",
        "temperature_k": "Temperature (K)",
        "potential_kj_mol": "Potential energy\n(kJ/mol an atom)",
    }
    by_box = [(name, list(anneals)) for name, anneals in groupby(boxes, key=lambda box: box.box)]
    with drawing("history", caption, (11, 7)) as picture:
        panels = picture.figure.subplots(3, sharex=True)
        for name, anneals in by_box[:_MOST_CURVES]:
            logs: list[pd.DataFrame] = []
            for record in (anneal.load() for anneal in anneals):
                log = pd.DataFrame(record["log"], columns=LOG_COLUMNS)
                log["ps"] += logs[-1]["ps"].iloc[-1] if logs else 0
                log["potential_kj_mol"] /= len(record["positions_a"])
                logs.append(log)
            whole = pd.concat(logs)
            shown = whole.iloc[:: 1 + len(whole) // _MOST_POINTS]
            for panel, column in zip(panels, labels, strict=True):
                panel.plot(shown["ps"], shown[column], linewidth=1, label=name)
        for stage, times in logs[0].groupby("stage", sort=False)["ps"]:
            if np.ptp(times) > whole["ps"].max() / 15:
                above = panels[0].get_xaxis_transform()
                panels[0].text(times.mean(), 1.02, stage, ha="center", transform=above)
            for panel in panels:
                panel.axvline(times.max(), color="#cccccc", linewidth=0.6, zorder=0)
        for panel, label in zip(panels, labels.values(), strict=True):
            panel.set_ylabel(label)
        panels[1].legend(ncols=2)
        panels[2].set_xlabel("Time (ps)")
    return picture


def _distributions(packing: RingPacking) -> list[Picture]:
    caption = "The radial distribution of ring centres, between different chains."
    with drawing("ring-rdf", caption) as rdf:
        axes = rdf.figure.subplots()
        axes.plot(packing.radii_a, packing.rdf)
        axes.set(xlabel="Ring centre to ring centre (Å)", ylabel="g(r)", xlim=(2.5, 9.5))
    stacking = _histogram(
        "stacking",
        "Stacked rings have centres within 5 Å, and planes within 30° of parallel.",
        packing.heights_a,
        np.arange(2.5, 5.01, 0.05),
        "Distance between the planes of stacked rings (Å)",
    )
    planarity = _histogram(
        "planarity",
        "Planarity: 0° is a flat chain.",
        packing.twists_deg,
        np.arange(0, 91, 2),
        "Angle between neighbouring rings of a chain (°)",
    )
    return [rdf, stacking, planarity]


def _histogram(name: str, caption: str, values: Any, bins: Any, label: str) -> Picture:
    with drawing(name, caption) as picture:
        axes = picture.figure.subplots()
        axes.stairs(*np.histogram(values, bins), fill=True)
        axes.set(xlabel=label, ylabel="Pairs of rings")
    return picture


def _box_picture(box: AnnealedBox) -> Picture:
    record, chemistry = box.load(), box.parameters.chemistry
    edge, start = record["edge_a"], 0
    caption = (
        f"The last frame of {box.box}, {edge:.1f} Å across: {chemistry.polymer.name} in blue and "
        f"{chemistry.counterion.name} in grey, without hydrogens."
    )
    with drawing("box", caption, (6, 6)) as picture:
        axes = picture.figure.subplots()
        for chain in chains_of(record):
            positions = record["positions_a"][start : start + len(chain)]
            positions = positions - edge * np.floor(positions.mean(axis=0) / edge)
            start += len(chain)
            style = (
                (COLOURS[0], 1.3, 2) if box.parameters.is_polymer(chain) else ("#bbbbbb", 0.7, 1)
            )
            _draw_bonds(axes, positions, chain.numbers, chain.bonds, *style)
        axes.plot([0, edge, edge, 0, 0], [0, 0, edge, edge, 0], color="black", linewidth=0.8)
    return picture


def _dimer_section(dimers: Sequence[Atoms], box: AnnealedBox) -> Section:
    descriptors = pd.DataFrame([dimer.info["descriptors"] for dimer in dimers])
    spread = descriptors.quantile([0, 0.5, 1]).set_axis(["Least", "Median", "Most"]).T
    section = Section("Dimers", tables=[spread.reset_index(names="Descriptor")])
    if moved := recurring_pairs(dimers):
        section.paragraphs.append(
            f"{len(moved)} of the {len(dimers)} dimers are pairs that also touched in an earlier "
            f"frame. After superposition, their heavy atoms have moved by {np.median(moved):.1f} Å "
            f"RMS at the median, and by {min(moved):.1f} Å at least."
        )
    ranked = sorted(dimers, key=lambda dimer: -dimer.info["descriptors"]["contacts"])
    shown = [ranked[index] for index in sorted({0, len(ranked) // 4, len(ranked) // 2})]
    molecule = box.molecules[0]
    caption = "Dimers with many and with fewer contacts, from above and from the side."
    with drawing("dimers", caption, (11, 5.5)) as picture:
        panels = picture.figure.subplots(2, len(shown), squeeze=False)
        for dimer, (above, beside) in zip(shown, panels.T, strict=True):
            first = dimer.positions[: dimer.info["split"]]
            frame = np.linalg.svd(first - first.mean(axis=0), full_matrices=False)[2]
            for half, colour in zip(np.split(dimer.positions @ frame.T, 2), COLOURS, strict=False):
                for axes, view in ((above, [0, 1]), (beside, [0, 2])):
                    _draw_bonds(
                        axes, half[:, view], molecule.numbers, molecule.bonds, colour, 1.3, 1
                    )
            contacts = dimer.info["descriptors"]["contacts"]
            above.set_title(f"{dimer.info['name']}: {contacts} contacts", fontsize=10)
    section.pictures.append(picture)
    return section


def _draw_bonds(
    axes: Any,
    positions: np.ndarray,
    numbers: np.ndarray,
    bonds: Any,
    colour: str,
    width: float,
    layer: int,
) -> None:
    heavy = np.array(bonds)[(numbers[np.array(bonds)] > 1).all(axis=1)]
    lines = positions[heavy][..., :2].tolist()
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, zorder=layer))
    axes.set_aspect("equal")
    axes.autoscale_view()
    axes.set_axis_off()
