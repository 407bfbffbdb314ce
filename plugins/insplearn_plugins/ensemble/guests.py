"""The models that other plugins contribute to `auto`, and their errors on unseen groups."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from insplearn import Assumption
from insplearn.data import Array, Codes
from insplearn.features import spectra_in
from insplearn.recipes import build_part, group_keywords
from insplearn.registry import Entry, abilities_of
from insplearn.runtime import cause_of, no_exit
from insplearn_plugins.ensemble.contributed import StandIn, label_of, offered_for
from insplearn_plugins.ensemble.kernels import Scaling
from insplearn_plugins.ensemble.library import Bench
from insplearn_plugins.ensemble.members import GuestMember, side_by_side
from insplearn_plugins.ensemble.views import NUMBERS, View


def try_guests(bench: Bench, seed: int) -> dict[str, tuple[GuestMember, Array]]:
    """Each model that works, fitted on all rows, with its residuals on the bench's folds."""
    viewer, tried = bench.views.viewer, {}
    modalities = [spectra_in(bench.views.X, name)[0].modality for name in viewer.channels_]
    for entry in offered_for(modalities, "model"):
        pairs = zip(viewer.channels_, modalities, strict=True)
        channels = [name for name, modality in pairs if entry in offered_for([modality], "model")]
        try:
            with no_exit("It"):
                tried[entry.component.name] = _try(bench, entry, channels, seed)
        except Exception as error:
            message = f"The {label_of(entry)} was left out. {cause_of(error)}"
            viewer.assumptions_.append(Assumption("model", message))
    return tried


def _try(bench: Bench, entry: Entry, channels: list[str], seed: int) -> tuple[GuestMember, Array]:
    model = build_part("model", entry.component.name, seed=seed)
    seat, table = _seat(bench, model, channels, label_of(entry))
    given = seat.given(table, bench.views.X.index)

    def fitted_on(rows: Codes | slice) -> GuestMember:
        fresh = clone(model)
        fresh.fit(given.iloc[rows], bench.y[rows], **group_keywords(fresh, bench.groups[rows]))
        return replace(seat, model=fresh)

    residuals = bench.y[bench.rows]
    for train, test in bench.folds:
        residuals[test] -= fitted_on(bench.rows[train]).votes(given.iloc[bench.rows[test]])[:, 0]
    member = fitted_on(slice(None))
    return replace(member, baseline=member.votes(seat.given(seat.centre[None])).item()), residuals


def _seat(bench: Bench, model: Any, channels: list[str], label: str) -> tuple[GuestMember, Array]:
    """What it will see: the spectra if it takes them, or else their standardised summary."""
    views, viewer = bench.views, bench.views.viewer
    inputs = abilities_of(model).inputs or ("condition", "feature")
    used, curves, names, scaling = [], [], [], None
    if "channel" in inputs:
        for name in channels:
            number, first = viewer.channels_.index(name), spectra_in(views.X, name)[0]
            used.append(View("curve", (number,)))
            curves.append((name, viewer.sources_[number].grid, first.quantity, first.modality))
    elif "feature" in inputs and channels:
        sources = [n for n, each in enumerate(viewer.sources_) if {*each.channels} <= {*channels}]
        used.append(View("summary", tuple(sources)))
        names += [f"{viewer.players_[p]} ({n})" for n, p in enumerate(views.players(used[0]))]
    if {*inputs} != {"channel"}:
        used.append(NUMBERS)
        names += viewer.numbers_
    table = side_by_side(views, used)[0]
    if not curves:
        scaling = Scaling.learn(table, per_column=True)
        scaling = replace(scaling, factor=scaling.factor * np.count_nonzero(scaling.factor) ** 0.5)
    stand_in = StandIn(label, bench.y.mean(keepdims=True))
    return GuestMember(used, curves, names, scaling, table.mean(axis=0), stand_in), table
