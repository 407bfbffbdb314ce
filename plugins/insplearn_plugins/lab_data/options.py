"""The options that the lab data sources share."""

from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ValidationInfo, field_validator

from insplearn import InputError
from insplearn.data import Quantity, squashed
from insplearn.loading import Source
from insplearn.registry import installed
from insplearn.runtime import choose, listing
from insplearn.sheets import Table, read_table

PerChannel = str | dict[str, str] | None
_AXIS_OPTIONS = ("x_unit", "modality", "quantity")


class LabSource(Source):
    """`x_unit`, `modality` and `quantity` are one value, or one a channel: "uv=nm,ir=cm-1"."""

    path: Path
    channels: tuple[str, ...] | None = None
    id_column: str | None = None
    replicates: Literal["auto", "mean", "first", "keep"] = "auto"
    worksheet: str | None = None
    decimal: str | None = None
    x_unit: PerChannel = None
    modality: PerChannel = None
    quantity: PerChannel = None

    @field_validator("channels", mode="before")
    @classmethod
    def _as_names(cls, value: Any) -> Any:
        names = value.split(",") if isinstance(value, str) else value or ()
        return tuple(dict.fromkeys(str(name).strip().lower() for name in names)) or None

    @field_validator(*_AXIS_OPTIONS, mode="before")
    @classmethod
    def _by_channel(cls, value: Any) -> Any:
        if not isinstance(value, str) or "=" not in value:
            return value
        pairs = [part.split("=") for part in value.split(",") if part.strip()]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError("give one value, or one for each channel, as in uv=nm,ir=cm-1")
        return {channel.strip(): setting.strip() for channel, setting in pairs}

    @field_validator(*_AXIS_OPTIONS)
    @classmethod
    def _known(cls, value: PerChannel, info: ValidationInfo) -> PerChannel:
        what, allowed = {
            "x_unit": ("unit", installed().axes()),
            "quantity": ("quantity", get_args(Quantity)),
            "modality": ("modality", installed().modalities()),
        }[str(info.field_name)]
        if isinstance(value, dict):
            return {channel: choose(name, allowed, what) for channel, name in value.items()}
        return value and choose(value, allowed, what)

    def table_at(self, path: Path) -> Table:
        return read_table(path, worksheet=self.worksheet, decimal=self.decimal)

    def axis_options(self, channel: str = "") -> dict[str, Any]:
        """What the user said of this channel's axes, as keywords of `insplearn.read`."""
        options = {}
        for option in _AXIS_OPTIONS:
            value = getattr(self, option)
            if isinstance(value, dict):
                value = {squashed(name): v for name, v in value.items()}.get(squashed(channel))
            options[option] = value
        return options

    def check_option_channels(self, channels: list[str]) -> None:
        """A setting for a channel that is not there is a slip, unless channels were picked."""
        known = set(map(squashed, channels))
        for option in _AXIS_OPTIONS:
            value = getattr(self, option)
            named = value if isinstance(value, dict) and not self.channels else ()
            if unknown := [name for name in named if squashed(name) not in known]:
                raise InputError(
                    f"--{option.replace('_', '-')} names the channel {listing(unknown)}, "
                    f"but the channels are {listing(channels)}."
                )
