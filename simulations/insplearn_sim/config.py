"""A simulation's configuration: a preset, or a TOML file that may build on one."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from insplearn import InputError
from insplearn.runtime import invalid_options
from insplearn_sim.boxes.checks import Checks
from insplearn_sim.boxes.protocol import Dynamics, Protocol
from insplearn_sim.dimers.pairs import Criterion
from insplearn_sim.forcefield.complexes import ComplexSettings
from insplearn_sim.materials.chemistry import Table, find_toml, read_versioned
from insplearn_sim.materials.composition import BoxSettings
from insplearn_sim.quantum.settings import QuantumSettings

__all__ = ["Config", "DimerSettings", "load_config"]

PRESETS = Path(__file__).with_name("presets")
_MAX_BASES = 10


class DimerSettings(Criterion):
    """`frames` of each anneal's production are searched. `max_per_box` takes a random sample."""

    frames: int = Field(default=1, ge=1)
    max_per_box: int | None = Field(default=None, ge=1)


class Config(Table):
    """With `complexes`, charges are fitted on starting complexes, not taken from fragments."""

    chemistry: str = "pedot-pss"
    boxes: int = Field(default=2, ge=1, le=1000)
    seed: int = Field(default=0, ge=0)
    box: BoxSettings = BoxSettings()
    complexes: ComplexSettings | None = None
    protocol: Protocol
    dynamics: Dynamics = Dynamics()
    checks: Checks = Checks()
    dimers: DimerSettings = DimerSettings()
    quantum: QuantumSettings = QuantumSettings()

    @model_validator(mode="after")
    def _check_frames(self) -> Self:
        if self.dimers.frames > self.protocol.frames:
            raise ValueError("dimers.frames is more than protocol.frames.")
        return self


def load_config(preset_or_file: str | Path, **changes: Any) -> Config:
    """`changes` are merged in as a file's tables are: `load_config("laptop", box={...})`."""
    path = find_toml(preset_or_file, PRESETS, "preset")
    content = _merged(_read(path, depth=0), changes)
    if "protocol" not in content:
        raise InputError(f'{path} has no [protocol]. Add one, or begin with: based_on = "laptop"')
    try:
        return Config(**content)
    except ValidationError as error:
        raise invalid_options(str(preset_or_file), error) from error


def _read(path: Path, depth: int) -> dict[str, Any]:
    if depth > _MAX_BASES:
        raise InputError(f"{path}: based_on goes round in a circle, or over {_MAX_BASES} deep.")
    content = read_versioned(path)
    # A file names others from where it lies.
    for key in ("based_on", "chemistry"):
        if str(content.get(key)).lower().endswith(".toml"):
            content[key] = str((path.parent / content[key]).resolve())
    quantum = content.get("quantum")
    if isinstance(quantum, dict) and isinstance(quantum.get("calibration"), str):
        quantum["calibration"] = (path.parent / quantum["calibration"]).resolve()
    if "based_on" not in content:
        return content
    base = find_toml(str(content.pop("based_on")), PRESETS, "preset")
    return _merged(_read(base, depth + 1), content)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. Anything else, a list of stages included, is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        is_table = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if is_table else value
    return merged
