"""What a plugin hands to the registry: light descriptions, whose code is imported on first use."""

import os
import re
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal, get_args

import pluggy

from insplearn.runtime.errors import needs_extra
from insplearn.runtime.faults import no_exit

hookimpl = pluggy.HookimplMarker("insplearn")
"""Marks a plugin's function as a hook, such as `insplearn_featurizers`."""

RecipeRole = Literal["spectra-baseline", "conditions-baseline", "compact"]
"""The roles in which a recipe is set beside every fit."""


@dataclass(frozen=True)
class Component:
    """A featurizer, selector or model. `target` is a "module:object" string.

    `extra` names the extra of insplearn that the module needs. A part with `auto_for` joins the
    `auto` recipe, for channels of those modalities; "*" stands for every one.
    """

    name: str
    target: str
    summary: str
    extra: str | None = None
    auto_for: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_texts(self, ["name", "target", "summary"], ["auto_for"])

    def load(self) -> Any:
        """Import the object that the description names."""
        with (
            no_exit(f'Importing "{self.name}"'),
            needs_extra(self.extra, f'"{self.name}"') if self.extra else nullcontext(),
        ):
            return resolve_name(self.target)


@dataclass(frozen=True)
class Preprocessor(Component):
    """A transformer from channels to channels. The featurizers hook returns these too."""


@dataclass(frozen=True)
class DataSource(Component):
    """A subclass of `insplearn.loading.Source`.

    It is chosen by its name, for a file with one of `suffixes`, or for a folder that holds a file
    named `marker`. The suffix "*" offers it every path that no other source recognises.
    """

    suffixes: tuple[str, ...] = ()
    marker: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_texts(self, ["marker"] if self.marker else [], ["suffixes"])


@dataclass(frozen=True)
class Reader(Component):
    """A function from a `Path` to a list of spectra.

    `signature` is a regular expression that the first 4096 bytes of such a file match, from the
    start, after any byte-order mark; "." matches line ends too. A reader with a signature gets the
    files that match it, whatever their names. One without gets the files with its `suffixes`. A
    `fallback` gets those that no other reader claims.
    """

    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None
    fallback: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_texts(self, [], ["suffixes"])
        if self.signature:
            re.compile(self.signature, re.DOTALL).match(b"")

    def load(self) -> Any:
        """Import the function that reads a file."""
        return no_exit(f'The reader "{self.name}"')(super().load())


@dataclass(frozen=True)
class RecipeFile:
    """A recipe that `--recipe` finds by its name. `path` is its TOML file.

    With a `role`, it is also what every fit is set beside: the "spectra-baseline", the
    "conditions-baseline", or the "compact" model. One recipe may hold each role.
    """

    name: str
    path: str | os.PathLike[str]
    summary: str
    role: RecipeRole | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", os.fspath(self.path))
        check_texts(self, ["name", "summary"], [])
        if self.role not in (None, *get_args(RecipeRole)):
            raise ValueError(f"The role of {self.name!r} must be one of {get_args(RecipeRole)}.")


def check_texts(description: Any, single: Iterable[str], several: Iterable[str]) -> None:
    """Every command looks through the descriptions, so a bad one must fail in its own hook."""
    texts = [getattr(description, key) for key in single]
    for key in several:
        given = getattr(description, key)
        object.__setattr__(description, key, (given,) if isinstance(given, str) else tuple(given))
        texts += getattr(description, key)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(
                f"The description of {description.name!r} has {text!r} where text is due."
            )
