"""What a plugin hands to the registry: light descriptions, whose code is imported on first use."""

import re
from contextlib import nullcontext
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import Any

import pluggy

from insplearn.runtime.errors import needs_extra
from insplearn.runtime.faults import no_exit

hookimpl = pluggy.HookimplMarker("insplearn")
hookspec = pluggy.HookspecMarker("insplearn")


@dataclass(frozen=True)
class Component:
    """A featurizer, selector or model. `target` is a "module:object" string.

    `extra` names the extra of insplearn that the module needs. A featurizer or preprocessor with
    `auto_for` is contributed to the `auto` recipe, for channels of those modalities.
    """

    name: str
    target: str
    summary: str
    extra: str | None = None
    auto_for: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Every command looks through the descriptions, so a bad one must fail in its own hook."""
        texts = [self.name, self.target, self.summary]
        for key in {"auto_for", "suffixes"} & {field.name for field in fields(self)}:
            given = getattr(self, key)
            object.__setattr__(self, key, (given,) if isinstance(given, str) else tuple(given))
            texts += getattr(self, key)
        for text in [*texts, getattr(self, "marker", None) or ""]:
            if not isinstance(text, str):
                raise TypeError(f"The description of {self.name!r} has {text!r} where text is due.")

    def load(self) -> Any:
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
        if self.signature:
            re.compile(self.signature, re.DOTALL).match(b"")

    def load(self) -> Any:
        return no_exit(f'The reader "{self.name}"')(super().load())


class Hooks:
    """Each hook returns a list of descriptions."""

    @hookspec
    def insplearn_featurizers(self) -> list[Component]:
        raise NotImplementedError

    @hookspec
    def insplearn_selectors(self) -> list[Component]:
        raise NotImplementedError

    @hookspec
    def insplearn_models(self) -> list[Component]:
        raise NotImplementedError

    @hookspec
    def insplearn_data_sources(self) -> list[DataSource]:
        raise NotImplementedError

    @hookspec
    def insplearn_readers(self) -> list[Reader]:
        raise NotImplementedError
