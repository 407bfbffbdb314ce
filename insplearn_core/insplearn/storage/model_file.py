"""Saves and opens `model.insplearn`. The layout is described in docs/model-file.md."""

import io
import json
import os
import warnings
import zipfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from insplearn.data.dataset import Dataset
from insplearn.data.spectrum import Array
from insplearn.model.fitted import Model, TargetModel, train
from insplearn.model.intervals import Calibration
from insplearn.recipes.recipe import Recipe
from insplearn.registry.discovery import Entry
from insplearn.runtime.errors import InputError
from insplearn.runtime.files import atomic_path, check_writable
from insplearn.storage import encoding, migration, needs, skops_cache, tables
from insplearn.storage.parts import UnusablePartError

FORMAT_VERSION = 3

_LIBRARIES = ("insplearn", "numpy", "pandas", "scikit-learn", "scipy", "skops")
_REFERENCE_ROWS = 16
_TOLERANCE = 1e-6


def save_model(
    model: Model,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write a model to one file, which `load_model` opens."""
    path = Path(path)
    check_writable([path], overwrite=overwrite)
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "libraries": {name: version(name) for name in _LIBRARIES},
        "recipe": model.recipe.model_dump(),
        "seed": model.seed,
        "targets": [],
    }
    stored: list[Entry] = []
    packages: set[str] = set()
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        check_writable([path], overwrite=overwrite)  # Again, so that it holds until the end.
        for number, (target, part) in enumerate(model.targets.items()):
            training, values = tables.pack(part.training)
            manifest["targets"].append(
                {
                    "name": target,
                    "verdict": part.verdict,
                    "has_skill": part.has_skill,
                    "y": part.y,
                    "training": training,
                    "calibration": asdict(part.calibration),
                    "reference_predictions": part.estimator.predict(_reference_rows(part.training)),
                }
            )
            with archive.open(f"{number}/spectra.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
            _write_parts(archive, number, part, stored, packages)
        manifest["plugins"] = needs.listed(model, stored, packages)
        text = json.dumps(
            manifest, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
        )
        archive.writestr("manifest.json", text, zipfile.ZIP_DEFLATED)


def _write_parts(
    archive: zipfile.ZipFile, number: int, part: TargetModel, used: list[Entry], packages: set[str]
) -> None:
    """Adds to `used` the registered parts that it meets, and to `packages` those in skops."""
    writer = encoding.Writer()
    try:
        root = writer.node([part.estimator, part.domain])
        cache = skops_cache.dump(writer.others) if writer.others else None
    except RecursionError:  # A part that holds itself cannot be stored, so loading will refit.
        root, cache = None, b""
    used += writer.needed
    packages |= skops_cache.packages_in(cache) if cache else set()
    members = {"parts.json": json.dumps(root), "arrays.bin": writer.arrays, "others.skops": cache}
    for name, content in members.items():
        if content is not None:
            archive.writestr(f"{number}/{name}", content, zipfile.ZIP_DEFLATED, 1)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or the folder that `fit` wrote. No code in the file is ever run.

    Where the stored parts cannot be used, or no longer give the stored predictions, the
    recipe is fitted again on the stored training data, and `Model.notes` says so.
    """
    path = Path(path) / "model.insplearn" if Path(path).is_dir() else Path(path)
    stream = path.open("rb")
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            skops_cache.check_size(archive)
            manifest = json.loads(archive.read("manifest.json"))
            _check_compatible(manifest, path)
            recipe, seed = Recipe(**manifest["recipe"]), int(manifest["seed"])
            stored = [_Stored(archive, path, manifest, n) for n in range(len(manifest["targets"]))]
            if not stored:
                raise ValueError("it has no target")
            model = Model(recipe, seed, {})
    except InputError:
        raise
    except Exception as error:  # Damaged bytes fail in many ways.
        raise InputError(
            f"{path} is damaged, or is not an insplearn model ({error}). "
            "Give the model.insplearn that `insplearn fit` wrote."
        ) from error
    for target in stored:
        model.targets[target.name] = target.revive(model)
    return model


class _Stored:
    """One target as the file holds it."""

    def __init__(
        self, archive: zipfile.ZipFile, path: Path, manifest: dict[str, Any], number: int
    ) -> None:
        entry = manifest["targets"][number]
        values = np.load(io.BytesIO(archive.read(f"{number}/spectra.npy")), allow_pickle=False)
        self.name, self.verdict = str(entry["name"]), str(entry["verdict"])
        self.has_skill = bool(entry["has_skill"])
        self.training = tables.unpack(entry["training"], values)
        self.y = np.array(entry["y"], dtype=float)
        self.expected = np.array(entry["reference_predictions"], dtype=float)
        rows = len(self.training), len(_reference_rows(self.training))
        if (self.y.shape, self.expected.shape) != (rows[:1], rows[1:]):
            raise ValueError("its targets do not match its training rows")
        stored = entry["calibration"]
        arrays = {k: np.array(v, dtype=float) for k, v in stored.items() if isinstance(v, list)}
        self.calibration = Calibration(**stored | arrays)
        self.fitted: Any = None
        self.fault: BaseException | None = None
        try:
            with warnings.catch_warnings():
                # Another scikit-learn warns; the reference predictions are the real test.
                warnings.simplefilter("ignore")
                read = _read_parts if manifest["format_version"] >= 3 else _read_old_cache
                self.fitted = read(archive, number)
        except (UnusablePartError, SystemExit) as error:
            self.fault = error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def revive(self, model: Model) -> TargetModel:
        try:
            if self.fault:
                raise self.fault
            with warnings.catch_warnings(action="ignore"):
                estimator, domain = self.fitted
                domain.reasons(self.training.iloc[:1])
                if not self._drift(estimator) <= _TOLERANCE * np.abs(self.y).max():
                    raise UnusablePartError("it no longer gives the stored predictions")
        except (Exception, SystemExit) as error:  # The recipe can replace any faulty part.
            estimator, domain = train(model.recipe, model.seed, self.training, self.y)
            model.notes.append(
                f"The model of {self.name} was refitted from its recipe, because its cache was "
                f"unusable: {error}. Its reference predictions moved by up to "
                f"{self._drift(estimator):.3g}."
            )
        return TargetModel(
            self.name,
            self.training,
            self.y,
            estimator,
            domain,
            self.calibration,
            self.verdict,
            self.has_skill,
        )

    def _drift(self, estimator: Any) -> float:
        predicted: Array = estimator.predict(_reference_rows(self.training))
        return float(np.abs(predicted - self.expected).max())


def _read_parts(archive: zipfile.ZipFile, number: int) -> Any:
    root = json.loads(archive.read(f"{number}/parts.json"))
    arrays, others = bytearray(archive.read(f"{number}/arrays.bin")), f"{number}/others.skops"
    cache = archive.read(others) if others in archive.namelist() else None
    return encoding.decode(root, arrays, cache)


def _read_old_cache(archive: zipfile.ZipFile, number: int) -> Any:
    member = f"{number}/fitted.skops"
    cache = archive.read(member) if member in archive.namelist() else b""
    try:
        return migration.migrate(cache)
    except Exception as error:
        raise UnusablePartError(error if cache else "the file holds no fitted parts") from error


def _reference_rows(training: Dataset) -> Dataset:
    return training.iloc[:: max(1, len(training) // _REFERENCE_ROWS)]


def _check_compatible(manifest: dict[str, Any], path: Path) -> None:
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has the newer format {manifest['format_version']}, and this insplearn reads "
            f"up to {FORMAT_VERSION}. Upgrade insplearn."
        )
    needs.check_installed(manifest["plugins"], path)
