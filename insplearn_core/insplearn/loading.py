"""Turns data of any kind into a `Dataset`; a path, through the data source that recognises it."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from insplearn.data.assumptions import Assumption
from insplearn.data.dataset import Dataset
from insplearn.data.frames import from_objects
from insplearn.data.spectrum import Spectrum
from insplearn.registry.components import DataSource
from insplearn.registry.discovery import installed
from insplearn.runtime.errors import InputError, choose, invalid_options, listing
from insplearn.runtime.faults import cause_of, no_exit

__all__ = ["Data", "Source", "dataset_of", "load"]

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series | Spectrum | Sequence[Spectrum]
"""What every function that takes data takes."""


class Source(BaseModel):
    """Base of data sources: validated options in, `Dataset` out.

    A source that opens files or folders has a field `path`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def recognises(cls, path: Path) -> bool:
        """Whether a file with the right suffix, or a folder with the marker, is this source's."""
        return True

    def load(self) -> Dataset:
        """The data set that these options describe."""
        raise NotImplementedError


@no_exit("The data source")
def load(
    data: Data,
    *,
    source: str | None = None,
    **options: Any,
) -> Dataset:
    """Load a sample sheet, a wide table, a simulation folder, or a data source by its name.

    `options` go to the source; those that are `None` are left out. `channels` is a hint, which
    spares a source that takes it from reading the other channels.

    `data` may also be a `Spectrum`, a list of them, or a DataFrame, whose columns hold spectra or
    are labelled by positions: 400, "400 nm" or "uv_400". Their options are `x_unit`, `modality`,
    `quantity`, `channels`, and `id_column`, without which the index names the samples.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if not isinstance(data, str | os.PathLike):
        known = inspect.getfullargspec(from_objects).kwonlyargs
        return from_objects(data, **{choose(k, known, "option"): v for k, v in options.items()})
    path = Path(data)
    by_name = [
        part.name for part in installed().components("data-source") if not _opens_paths(part)
    ]
    faults: list[str] = []
    if source is None and str(data) in by_name and not path.is_file():
        source_type = installed().find("data-source", str(data)).component.load()
    elif not path.exists():
        raise InputError(
            f"{data}: there is no such file or folder, nor a bundled data set ({listing(by_name)})."
        )
    else:
        options["path"] = path
        named = installed().find("data-source", source).component.load() if source else None
        source_type = named or _source_for(path, faults)
    if "channels" not in source_type.model_fields:
        options.pop("channels", None)
    try:
        configured = source_type(**options)
    except ValidationError as error:
        raise invalid_options(str(data), error) from error
    try:
        dataset = configured.load()
    except InputError as error:
        if not faults:
            raise
        raise InputError("\n".join([str(error), *faults])) from error
    for fault in faults:
        dataset.assumptions.append(Assumption("reading", fault))
    return dataset


def dataset_of(
    data: Data, *, conditions: Sequence[str] | None = None, channels: Sequence[str] | None = None
) -> Dataset:
    """The `data` of any function as a `Dataset`, given the inputs that its caller has named."""
    if isinstance(data, str | os.PathLike):
        return load(data, channels=channels)
    return from_objects(data, conditions or (), channels=channels)


def _opens_paths(source: DataSource) -> bool:
    return bool(source.suffixes or source.marker)


def _source_for(path: Path, faults: list[str]) -> Any:
    """A source that cannot tell is passed over, with a sentence in `faults`."""
    sources = installed().components("data-source")
    for source in sorted(sources, key=lambda source: "*" in source.suffixes):
        marked = source.marker is not None and (path / source.marker).is_file()
        has_suffix = path.is_file() and path.suffix.lower() in source.suffixes
        if marked or has_suffix or "*" in source.suffixes:
            try:
                with no_exit("It"):
                    source_type = source.load()
                    if source_type.recognises(path):
                        return source_type
            except Exception as error:
                faults.append(f'The data source "{source.name}" was passed over. {cause_of(error)}')
    raise InputError(
        f"{path}: no data source reads this. "
        "Give a sample sheet (CSV or Excel), a wide table, or a simulation folder."
        + "".join(f"\n{fault}" for fault in faults)
    )
