"""The command line. A command parses its options, calls the library and returns an `Outcome`.

Command modules import the library inside their functions, so that `--help` stays quick.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import Parameter

if TYPE_CHECKING:
    import pandas as pd

    from insplearn.data.dataset import Dataset

__all__ = [
    "NO_OPTIONS",
    "DataOptions",
    "Outcome",
    "comma_list",
    "command_group",
    "frame_text",
    "text_table",
    "to_json",
]


@dataclass(frozen=True)
class Outcome:
    """What a command found: `data` is printed with `--json`, and `text` without."""

    data: dict[str, Any]
    text: str


Command = TypeVar("Command", bound=Callable[..., Outcome])


def command_group(title: str) -> Callable[[Command], Command]:
    """Decorate a command, to list it under this title in `insplearn --help`.

    Commands with one title share a group. One without is listed under "Other commands".
    """

    def titled(command: Command) -> Command:
        vars(command)["command_group"] = title
        return command

    return titled


@Parameter(name="*", group="Reading DATA")
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """The options that say how to read DATA, as one parameter of a command."""

    channels: Annotated[str | None, Parameter(help="Channels to use, as a,b.")] = None
    spectra: Annotated[Path | None, Parameter(help="Folder of the spectrum files.")] = None
    pattern: Annotated[
        str | None, Parameter(help="Names of the files, such as {sample}_{channel}.csv.")
    ] = None
    id_column: Annotated[str | None, Parameter(help="Column that names the samples.")] = None
    replicates: Annotated[
        str | None,
        Parameter(help="A sample's spectra: auto (the mean of true repeats), mean, first or keep."),
    ] = None
    worksheet: Annotated[str | None, Parameter(help="The tab of a workbook.")] = None
    decimal: Annotated[
        str | None,
        Parameter(help="The sheet's decimal mark, where 1.500 is unclear: point or comma."),
    ] = None
    x_unit: Annotated[
        str | None,
        Parameter(help="Unit of x: nm, eV, cm-1, raman-shift... Per channel: uv=nm,ir=cm-1."),
    ] = None
    modality: Annotated[
        str | None,
        Parameter(help="Such as uvvis, nir, raman or ftir. Per channel: uv=uvvis,ir=ftir."),
    ] = None
    quantity: Annotated[
        str | None,
        Parameter(help="Quantity of files that state none, such as transmittance-percent."),
    ] = None

    def load(
        self, data: str, channels: Sequence[str] | None = None, writing: Iterable[Path | None] = ()
    ) -> "Dataset":
        """Load DATA with these options. `channels` applies unless `--channels` is given.

        None of the files that the command is `writing` may be one that was read.
        """
        from insplearn.loading import load
        from insplearn.runtime.files import check_writable

        given: dict[str, Any] = vars(self) | {"channels": comma_list(self.channels) or channels}
        dataset = load(data, **given)
        read = [data, dataset.provenance.get("location"), *dataset.provenance.get("files", ())]
        if existing := [path for path in writing if path and path.exists()]:
            check_writable(existing, overwrite=True, inputs=read)
        return dataset


NO_OPTIONS = DataOptions()
"""The default for a command's `DataOptions`."""


def comma_list(text: str | None) -> list[str] | None:
    """The names in an option such as `a,b`, or None if it was not given."""
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def frame_text(table: "pd.DataFrame") -> str:
    """A DataFrame as a `text_table`, without its index."""
    return text_table(table.columns, table.itertuples(index=False))


def with_sidecar(out: Path | None) -> list[Path]:
    """A table whose columns are fixed, and the file beside it that says what was assumed."""
    return [out, out.with_suffix(".assumptions.json")] if out else []


def write_with_sidecar(out: Path, table: "pd.DataFrame") -> None:
    from insplearn.runtime.files import all_or_none, write_csv, write_text

    with all_or_none():
        write_csv(out, table)
        write_text(with_sidecar(out)[1], json.dumps(table.attrs["assumptions"], indent=1))


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with numbers to four significant figures."""
    cells = [list(header)]
    cells += [[f"{v:.4g}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


def to_json(data: object) -> str:
    """Strict JSON: arrays become lists, paths become text, and NaN becomes null."""
    loose = json.dumps(data, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None))
