"""A table of samples that knows what each column is for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from insplearn.data.assumptions import Assumption
from insplearn.data.labels import meant_labels
from insplearn.data.plot_accessor import SpectraPlots
from insplearn.data.spectrum import Spectrum
from insplearn.runtime.errors import InputError, choose
from insplearn.runtime.notebook import card

Role = Literal["channel", "condition", "feature", "target", "group", "note"]
"""What a column of a `Dataset` is for."""


class Dataset(pd.DataFrame):
    """A DataFrame with one row a sample, indexed by the sample's name as text.

    A column of `Spectrum` objects is a channel. Any other column is a note, and never an input,
    until `roles` says otherwise. Replicates are rows that share a name.

    `provenance` holds JSON values. These keys are understood: `source`, `location` (what to call
    the data in messages), `rows` (sample name to its row in the sheet), `synthetic`,
    `target_scale` ("linear" or "log", where the source knows which suits its targets), and `units`
    (a column's name to the unit of its numbers).

    `assumptions` say what was guessed, merged or set aside in making it.
    """

    _metadata: ClassVar[list[str]] = ["roles", "provenance", "assumptions"]

    def __init__(
        self,
        *args: Any,
        roles: Mapping[str, Role] | None = None,
        provenance: Mapping[str, Any] | None = None,
        assumptions: Iterable[Assumption] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.roles: dict[str, Role] = dict(roles or {})
        self.provenance: dict[str, Any] = dict(provenance or {})
        self.assumptions: list[Assumption] = list(assumptions)

    @property
    def _constructor(self) -> type["Dataset"]:
        return Dataset

    @property
    def plot(self) -> SpectraPlots:
        """`plot(channel=, color_by=, ax=)` draws the spectra. Any other use of it is pandas'."""
        return SpectraPlots(self)

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        if table is None or not self.columns.is_unique or not self.having("channel"):
            return table
        roles = {role: self.having(role) for role in get_args(Role) if role != "note"}
        lines = [f"{k.capitalize()}s: {', '.join(map(str, v))}" for k, v in roles.items() if v]
        if self.assumptions:
            lines.append(f"Assumed: {len(self.assumptions)}, listed in .assumptions")
        return card(f"Dataset of {len(self)} rows", lines, table=table)

    def having(self, *roles: Role) -> list[str]:
        """The columns with any of these roles, in the table's order."""
        unassigned = [name for name in channels_of(self) if name not in self.roles]
        known = {**dict.fromkeys(unassigned, "channel"), **self.roles}
        return [name for name in self.columns if known.get(name, "note") in roles]

    def with_roles(
        self,
        *,
        targets: Sequence[str] | None = None,
        conditions: Sequence[str] | None = None,
        channels: Sequence[str] | None = None,
        group: str | None = None,
    ) -> "Dataset":
        """A copy in which the named columns, in any letter case, alone have these roles.

        The group "none" says that the rows are independent, so that no replicates are looked for.
        """
        spectral = channels_of(self)
        plain = [name for name in self.columns if name not in spectral]
        is_independent = str(group).casefold() == "none" and group not in [None, *plain]
        named: dict[Role, Sequence[str] | None] = {
            "channel": channels,
            "condition": conditions,
            "target": targets,
            "group": None if group is None else [] if is_independent else [group],
        }
        roles = dict(self.roles)
        given: dict[str, Role] = {}
        for role, names in named.items():
            if names is None:
                continue
            roles.update(dict.fromkeys(self.having(role), "note"))
            for name in names:
                available, what = (spectral, "channel") if role == "channel" else (plain, "column")
                column = choose(name, available, what)
                if given.setdefault(column, role) != role:
                    raise InputError(f'"{column}" cannot be both a {given[column]} and a {role}.')
        named_data = Dataset(
            self.copy(deep=False),
            roles=roles | given,
            provenance=self.provenance | ({} if group is None else {"independent": is_independent}),
            assumptions=self.assumptions,
        )
        for column in named_data.having("group"):
            named_data[column], assumed = meant_labels(self[column])
            named_data.assumptions += assumed
        return named_data

    def assuming(self, assumptions: Iterable[Assumption]) -> "Dataset":
        """The same table, with these assumptions too."""
        together = dict.fromkeys([*self.assumptions, *assumptions])
        return Dataset(self, roles=self.roles, provenance=self.provenance, assumptions=together)

    def group_codes(self) -> NDArray[np.intp]:
        """One integer a row. Rows that share a group, or a sample name, share a code."""
        return joined_codes([self.index, *(self[name] for name in self.having("group"))])

    def place_of(self, sample: str) -> str:
        """Where a message should send the user to find this sample."""
        row = self.provenance.get("rows", {}).get(sample)
        where = f'row {row} (sample "{sample}")' if row else f'sample "{sample}"'
        location = self.provenance.get("location")
        return f"{location}, {where}" if location else where


def joined_codes(labellings: Sequence[Any]) -> NDArray[np.intp]:
    """One integer a row, in order of appearance. Rows that share any label share a code."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.arange(len(labellings[0]))
    first_alike = []
    for labels in labellings:
        codes = pd.factorize(np.asarray(labels, dtype=object))[0]
        labelled = codes >= 0
        first = rows[labelled][np.unique(codes[labelled], return_index=True)[1]]
        linked = rows.copy()
        linked[labelled] = first[codes[labelled]]
        first_alike.append(linked)
    ends = (np.tile(rows, len(first_alike)), np.concatenate(first_alike))
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.intp)


def channels_of(frame: pd.DataFrame) -> list[str]:
    """The columns that hold spectra."""
    return [
        name
        for name, dtype in frame.dtypes.items()
        if dtype == np.dtype(object)
        and any(isinstance(cell, Spectrum) for cell in frame[name].to_numpy())
    ]


def has_all_spectra(data: Dataset, channels: Sequence[str] | None = None) -> np.ndarray:
    """For each row, whether it has a spectrum in each of these channels, by default all."""
    has_all = np.ones(len(data), dtype=bool)
    for name in data.having("channel") if channels is None else channels:
        has_all &= np.array([isinstance(cell, Spectrum) for cell in data[name].to_numpy()], bool)
    return has_all


def numbers_of(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that do not hold spectra, as a plain table of floats."""
    return pd.DataFrame(frame.drop(columns=channels_of(frame)), dtype=float)
