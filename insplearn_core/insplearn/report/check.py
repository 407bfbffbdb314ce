"""The page of `insplearn check`: what was matched, what was found, and every spectrum."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from insplearn.checking.findings import ChannelSummary, Checkup
from insplearn.data.axis_labels import label_spectral_axis
from insplearn.data.dataset import Dataset
from insplearn.report.page import Section, assumptions_section, render_page
from insplearn.runtime.figures import COLOURS, Picture, drawing

_MOST_DRAWN = 500
_MARKS = [*COLOURS[1:5], "#000000", "#7B3294", "#8C510A"]


def headline(data: Dataset, checkup: Checkup) -> str:
    kinds = Counter(finding.kind for finding in checkup.findings)
    found = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    spectra = sum(channel.spectra for channel in checkup.channels)
    column = data.provenance.get("id_column")
    named = f', named by "{column}"' if column else ""
    verdict = f"Findings: {found}." if found else "No fault was found in the spectra or columns."
    return f"Samples: {data.index.nunique()}{named}. Spectra: {spectra}. {verdict}"


def channel_table(checkup: Checkup) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "channel": c.name,
            "spectra": c.spectra,
            "modality": c.modality or "unstated",
            "shared range": f"{c.x_range[0]:.5g} to {c.x_range[1]:.5g} {c.x_unit or '(no unit)'}",
            "values": f"{c.y_range[0]:.3g} to {c.y_range[1]:.3g} ({c.quantity or 'unstated'})",
            "points": " to ".join(map(str, dict.fromkeys(c.points))),
        }
        for c in checkup.channels
    )


def check_page(data: Dataset, checkup: Checkup) -> str:
    matched = Section("What was matched", [], [channel_table(checkup)])
    unmatched = [
        {"lacks": f"a {channel} spectrum", "name": sample}
        for channel, samples in data.provenance.get("samples_without_files", {}).items()
        for sample in samples
    ]
    files = data.provenance.get("files_without_samples", [])
    unmatched += [{"lacks": "a row in the sheet", "name": file} for file in files]
    sections = [matched, *assumptions_section(checkup.assumptions)]
    if checkup.findings:
        rows = [(f.kind, f.message, ", ".join(f.files) or None) for f in checkup.findings]
        table = pd.DataFrame(rows, columns=["kind", "finding", "file"])
        sections.append(Section("Findings", tables=[table.dropna(axis=1, how="all")]))
    sections.append(Section("Spectra", pictures=[_plot(c, checkup) for c in checkup.channels]))
    if unmatched:
        sections.append(Section("Unmatched", tables=[pd.DataFrame(unmatched)[["name", "lacks"]]]))
    title = f"Check of {data.provenance.get('location', 'the data')}"
    warning = bool(checkup.findings or unmatched)
    return render_page(title, headline(data, checkup), sections, warning=warning)


def _plot(channel: ChannelSummary, checkup: Checkup) -> Picture:
    kinds = {
        file: finding.kind
        for finding in reversed(checkup.findings)
        if finding.channel in (channel.name, None)
        for file in finding.files
    }
    spectra = checkup.spectra[channel.name]
    marked = [(sample, s) for sample, s in spectra if s.label in kinds]
    sound = [s for _, s in spectra if s.label not in kinds]
    shown = sound[:: len(sound) // _MOST_DRAWN + 1]
    caption = f"{channel.name}: {len(spectra)} spectra."
    if len(shown) < len(sound):
        caption += f" Of those without a finding, {len(shown)} are drawn."
    if len(marked) > len(_MARKS):
        caption += f" The first {len(_MARKS)} with a finding are named, and the rest are grey."
    with drawing(f"check-{channel.name}", caption, (10, 4.2)) as picture:
        axes = picture.figure.subplots()
        rest = [s for _, s in marked[len(_MARKS) :][:_MOST_DRAWN]]
        for group, colour in ((shown, COLOURS[0]), (rest, COLOURS[-1])):
            lines = [np.column_stack([s.x, s.y]) for s in group]
            alpha = float(np.clip(8 / max(len(lines), 1), 0.2, 0.9))
            bundle = LineCollection(lines, colors=colour, linewidths=0.7, alpha=alpha)
            axes.add_collection(bundle).set_rasterized(True)
        for (sample, spectrum), colour in zip(marked, _MARKS, strict=False):
            name = sample if len(sample) <= 26 else f"{sample[:12]}…{sample[-12:]}"
            label = f"{kinds[spectrum.label]}: {name}"
            axes.plot(spectrum.x, spectrum.y, color=colour, linewidth=1, label=label)
        axes.autoscale_view()
        axes.set_title(channel.name)
        label_spectral_axis(axes, channel.x_unit)
        axes.set_ylabel((channel.quantity or "y (quantity unstated)").capitalize())
        if marked:
            picture.figure.legend(loc="outside right upper")
    return picture
