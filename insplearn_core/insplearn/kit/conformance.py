"""Checks that any registered part keeps its contract. A failure is an `AssertionError`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from insplearn.channels.common_terms import settle
from insplearn.data.dataset import Dataset, channels_of
from insplearn.data.spectrum import Array, Spectrum
from insplearn.data.units import Quantity
from insplearn.features.contract import FunctionFeaturizer
from insplearn.loading import load
from insplearn.recipes.input_columns import Inputs
from insplearn.recipes.recipe import build_part, build_step, load_recipe
from insplearn.recipes.steps import AddFeatures, FinalModel
from insplearn.registry.abilities import abilities_of, promised_in_vain
from insplearn.registry.components import DataSource, Reader
from insplearn.registry.discovery import Kind, installed
from insplearn.registry.modalities import Axis, Modality
from insplearn.runtime.errors import InputError
from insplearn.runtime.faults import no_exit
from insplearn.storage import encoding, skops_cache
from insplearn.storage.parts import UnusablePartError

__all__ = ["check_component"]

_EXAMPLE_SIZE = 30


@no_exit("The part")
def check_component(
    kind: Kind,
    name: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    data: Dataset | None = None,
    path: str | os.PathLike[str] | None = None,
) -> None:
    """Check a part or recipe on `data`, which needs a target, or by default on synthetic films.

    A reader needs the `path` of a sound file, and so does a data source that opens files. With
    `data` of a modality, the parts that `auto` uses for that modality are checked too.
    """
    component = installed().find(kind, name).component
    _require(bool(component.summary), "has a summary")
    if isinstance(component, Reader):
        _require(path is not None, "is checked with the path of a sound file")
        _check_reader(component, Path(path or ""))
    elif isinstance(component, DataSource):
        source, options = name if path else None, dict(parameters or {})
        _check_source(*(load(path or name, source=source, **options) for _ in "ab"))
    elif isinstance(component, Modality):
        _check_modality(component, data)
    elif isinstance(component, Axis):
        _check_axis(component)
    else:
        example = load("synthetic-films", size=_EXAMPLE_SIZE) if data is None else data
        if kind == "recipe":
            _check_learning(load_recipe(name).build(0), example, _target_of(example))
        else:
            _check_part(kind, name, parameters or {}, example)


def _check_axis(axis: Axis) -> None:
    _require(axis.difference_in in (None, *installed().axes()), "is a shift in a known unit")
    for word in (axis.name, *axis.spellings):
        _require(installed().axis_headed(word) == axis, f'is the only axis called "{word}"')


def _check_modality(modality: Modality, data: Dataset | None) -> None:
    registry = installed()
    _require(modality.quantity in get_args(Quantity), "has a known quantity")
    _require(set(modality.relabels) <= set(registry.modalities()), "relabels known modalities")
    for unit in filter(None, [modality.x_unit, *modality.ranges]):
        _require(unit in registry.axes(), f'has known axes, unlike "{unit}"')
        _check_axis(registry.axis(unit))
    if data is None:
        return
    for channel in data.having("channel"):
        spectra = list(data[channel].dropna())
        terms, _ = settle(spectra, channel)
        _require(terms.modality == modality.name, "is checked on spectra of its own")
        low, high = terms.apply(spectra[0]).x[[0, -1]]
        is_within = terms.x_unit not in modality.ranges or modality.covers(terms.x_unit, low, high)
        _require(is_within, "has a range that holds its spectra")
        _require(modality.unit_for(low, high) in (None, terms.x_unit), "implies the right unit")
    for entry in registry.entries:
        if modality.name in entry.component.auto_for:
            check_component(entry.kind, entry.component.name, data=data)


def _check_part(kind: Kind, name: str, parameters: Mapping[str, Any], data: Dataset) -> None:
    step = (
        FinalModel(build_part(kind, name, parameters))
        if kind == "model"
        else build_step({kind: name, **parameters})
    )
    y, table = _target_of(data), Inputs().fit_transform(data)
    if "feature" in (abilities_of(step.part).inputs or step.default_inputs):
        table = AddFeatures(FunctionFeaturizer(_quarters)).fit_transform(table, y)
    settings = joblib.hash(step.part.get_params())
    _require(joblib.hash(clone(step.part).get_params()) == settings, "clones with its parameters")
    fitted = _check_learning(step, table, y)
    _require(joblib.hash(fitted.part_.get_params()) == settings, "keeps its parameters in fit")
    _require(not (lacking := promised_in_vain(fitted.part_)), f"has what it declares: {lacking}")
    if kind == "featurizer":
        names = list(fitted.measure(table).columns)
        _require(len(set(names)) == len(names) > 0, "gives features with distinct names")
        _require(
            not abilities_of(fitted.part_).bands or set(fitted.part_.bands_) <= set(names),
            "has bands for its features only",
        )


def _target_of(data: Dataset) -> Array:
    _require(bool(data.having("target")), "is checked on data with a target")
    return data[data.having("target")[0]].to_numpy(dtype=float)


def _quarters(spectrum: Spectrum) -> dict[str, float]:
    """Features for a part that needs some."""
    return {f"q{i}": part.mean() for i, part in enumerate(np.array_split(spectrum.y, 4), 1)}


def _check_learning(step: Any, table: Dataset, y: Array) -> Any:
    """What a step and a whole recipe both promise. Returns it, fitted."""
    n_training = 2 * len(table) // 3
    training, new = table.iloc[:n_training], table.iloc[n_training:]

    given = _fingerprint(table)
    fitted, again = (clone(step).fit(training, y[:n_training]) for _ in "ab")
    output = _output(fitted, new)
    _require(_agree(output, _output(again, new)), "gives one result for one random_state")
    _require(_fingerprint(table) == given, "leaves its input unchanged")
    one_by_one = [_output(again, new.iloc[[row]]) for row in reversed(range(len(new)))]
    _require(_agree(np.vstack(one_by_one[::-1]), output), "learns nothing from new rows")
    try:
        restored = _saved_and_loaded(fitted)
    except UnusablePartError as error:
        raise AssertionError(f"A part can be saved and loaded, but {error}.") from error
    _require(_agree(_output(restored, new), output), "gives the same result after loading")
    return fitted


def _saved_and_loaded(fitted: Any) -> Any:
    writer = encoding.Writer()
    root = json.loads(json.dumps(writer.node(fitted)))
    others = skops_cache.dump(writer.others) if writer.others else None
    return encoding.decode(root, writer.arrays, others)


def _check_source(first: Dataset, second: Dataset) -> None:
    _require(isinstance(first, Dataset) and len(first) > 0, "returns a Dataset with rows")
    _require(all(isinstance(name, str) for name in first.index), "names its samples with text")
    _require(bool(channels_of(first)), "has a column of spectra")
    _require(set(first.roles) <= set(first.columns), "gives roles to its own columns only")
    spectra = [data[channels_of(data)].dropna() for data in (first, second)]
    is_same = first.index.equals(second.index) and _agree(*map(_as_numbers, spectra))
    _require(is_same, "loads the same data each time")


def _check_reader(reader: Reader, path: Path) -> None:
    read = reader.load()
    spectra = read(path)
    _require(bool(spectra) and all(isinstance(s, Spectrum) for s in spectra), "returns spectra")
    _require(all(_agree(a.y, b.y) for a, b in zip(spectra, read(path), strict=True)), "repeats")
    with TemporaryDirectory() as folder:
        stub = Path(folder) / path.name
        stub.write_bytes(path.read_bytes()[:8])
        try:
            found = read(stub)
        except InputError:
            return
        except Exception as error:
            raise AssertionError(
                f"A reader raises InputError for a cut file, not {error!r}."
            ) from error
    _require(not found, "finds no spectrum in a file of eight bytes")


def _output(step: Any, table: Dataset) -> Array:
    if hasattr(step, "predict"):
        return np.asarray(step.predict(table))[:, None]
    return _as_numbers(step.measure(table) if hasattr(step, "measure") else step.transform(table))


def _fingerprint(table: Dataset) -> str:
    cells = table.to_numpy().ravel()
    return joblib.hash([(c.x, c.y) if isinstance(c, Spectrum) else repr(c) for c in cells])


def _as_numbers(table: pd.DataFrame) -> Array:
    """A spectrum stands as a few sums that change whenever it does."""

    def digest(cell: Any) -> list[Any]:
        if isinstance(cell, Spectrum):
            return [cell.x.sum(), np.abs(cell.y).sum(), cell.x @ cell.y**2]
        return [cell]

    return np.array([[v for cell in row for v in digest(cell)] for row in table.to_numpy()], float)


def _agree(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    scale = np.abs(np.nan_to_num(b)).max(axis=0, initial=0)
    return bool(np.isclose(a, b, rtol=0, atol=1e-6 * scale, equal_nan=True).all())


def _require(holds: bool, promise: str) -> None:
    if not holds:
        raise AssertionError(f"A sound part {promise}, and this one does not.")
