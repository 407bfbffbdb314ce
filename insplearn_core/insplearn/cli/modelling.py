"""The commands that make and use models."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from insplearn.cli import (
    NO_OPTIONS,
    DataOptions,
    Outcome,
    comma_list,
    frame_text,
    with_sidecar,
    write_with_sidecar,
)
from insplearn.data.assumptions import as_json, messages
from insplearn.runtime.errors import InputError
from insplearn.runtime.files import check_writable, write_csv, write_text


def fit(
    data: str,
    /,
    *,
    out: Path,
    target: str | None = None,
    conditions: str | None = None,
    simulated: str | None = None,
    recipe: str = "auto",
    group: str | None = None,
    folds: str | None = None,
    n_folds: int = 5,
    batch: str | None = None,
    expert: str | None = None,
    extras: Literal["recipe", "on", "off"] = "recipe",
    target_scale: Literal["auto", "linear", "log"] | None = None,
    coverage: float = 0.9,
    seed: int = 0,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Validate a model, fit it, and write it with a report.

    Parameters
    ----------
    data
        A sample sheet, a wide table, a simulation folder, or a data set such as synthetic-films.
    out
        Folder for model.insplearn, predictions.csv and report.html.
    target
        Column to predict, or several as a,b.
    conditions
        Columns to use as inputs, as a,b. No other column is ever used.
    simulated
        A simulation folder, or pedot-dimers, to train on as well. Only DATA is scored.
    recipe
        auto, paper, paper-expert, compact, pls, conditions, a Bayesian model such as
        bayesian-cnn, or a TOML file.
    group
        Column whose equal values stay in one fold, such as the specimen. Replicates are found
        without it, unless it is "none".
    folds
        Column that gives each sample's fold.
    n_folds
        Number of folds, where no column gives them.
    batch
        Column of batches to hold out whole, or the number of consecutive rows in one.
    expert
        Columns of expert features to set beside the found ones. They are not inputs.
    extras
        Whether to add a learning curve, held-out batches and the compact model.
    target_scale
        Fit the target or its logarithm. By default its spread decides.
    coverage
        Share of samples that the intervals should cover.
    seed
        Seed of the folds and of every search.
    overwrite
        Replace earlier results in the folder.
    """
    from insplearn.fitting import procedure as fitting
    from insplearn.fitting.result import result_paths
    from insplearn.loading import load
    from insplearn.recipes.recipe import load_recipe

    paths = result_paths(out, overwrite=overwrite)
    chosen = load_recipe(recipe)
    dataset = options.load(data, writing=paths)
    result = fitting.fit(
        dataset,
        target if target in dataset.columns else comma_list(target),
        conditions=comma_list(conditions),
        channels=comma_list(options.channels),
        simulated=load(simulated) if simulated else None,
        recipe=chosen,
        group=group,
        folds=folds,
        n_folds=n_folds,
        batch=batch,
        expert=comma_list(expert) or (),
        extras={"on": True, "off": False}.get(extras),
        target_scale=target_scale,
        coverage=coverage,
        seed=seed,
    )
    result.save(out, overwrite=overwrite)
    blocks = ["\n".join(result.verdicts)]
    for found in result.targets.values():
        blocks += [frame_text(found.score_table), "\n".join(found.findings)]
    blocks += filter(None, ["\n".join(messages(result.assumptions))])
    blocks.append(f"Wrote {', '.join(map(str, paths))}.")
    return Outcome(result.summary() | {"files": paths}, "\n\n".join(blocks))


def predict(
    model: Path,
    data: str,
    /,
    *,
    out: Path | None = None,
    coverage: float = 0.9,
    above: float | None = None,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Predict new samples, with intervals and a check that they resemble the training set.

    Parameters
    ----------
    model
        A model.insplearn file, or its folder.
    data
        A sample sheet, a wide table, a spectrum file or a folder of them.
    out
        A CSV file for the predictions.
    coverage
        Share of samples that the intervals should cover.
    above
        Also give the probability that the target exceeds this value.
    overwrite
        Replace that file if it exists.
    """
    from insplearn.storage.model_file import load_model

    check_writable([out] if out else [], overwrite=overwrite, inputs=[data, *_model_files(model)])
    loaded = load_model(model)
    dataset = options.load(data, loaded.channels_to_read, [out])
    table = loaded.predict(dataset, coverage, above=above)
    if out:
        write_csv(out, table)
    shown = table.drop(columns=["notes"] if len(loaded.targets) > 1 else ["notes", "target"])
    text = "\n".join([*table.attrs["notes"], frame_text(shown)])
    return Outcome({"predictions": table.to_dict("records"), **table.attrs}, text)


def explain(
    model: Path,
    data: str | None = None,
    /,
    *,
    sample: str | None = None,
    target: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Show which bands and conditions drive a model, overall or for one sample.

    Parameters
    ----------
    model
        A model.insplearn file, or its folder.
    data
        The samples to explain. By default, the model's training set.
    sample
        The name of one sample.
    target
        Which target, if the model has several.
    out
        An HTML file, with the effects drawn on the spectra.
    overwrite
        Replace that file if it exists.
    """
    from insplearn.storage.model_file import load_model

    check_writable([out] if out else [], overwrite=overwrite, inputs=[data, *_model_files(model)])
    loaded = load_model(model)
    dataset = None if data is None else options.load(data, loaded.channels_to_read, [out])
    found = loaded.explain(dataset, sample, target)
    headline = " ".join([*messages(loaded.assumptions), found.headline])
    if out:
        from insplearn.report.drivers import explanation_report

        write_text(out, explanation_report(found, headline))
    of_data = messages(each for each in found.assumptions if each.kind != "model")
    text = "\n".join([*of_data, headline, "", frame_text(found.leading())])
    return Outcome(found.summary() | as_json(found.assumptions), text)


def features(
    data: str,
    /,
    *,
    featurizer: str,
    out: Path,
    set: list[str] | None = None,
    target: str | None = None,
    conditions: str | None = None,
    group: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Write one featurizer's numbers as a table.

    Parameters
    ----------
    data
        A sample sheet, a wide table, or any other DATA.
    featurizer
        A name from `insplearn plugins`.
    out
        The CSV file to write. A missing feature is an empty cell.
    set
        A parameter of the featurizer, as n_bins=6. Repeat it for more.
    target
        The column to learn from, for a featurizer that searches.
    conditions
        Columns that such a search also sees, as a,b.
    group
        Column of the groups that such a search keeps whole.
    seed
        Seed of such a search.
    overwrite
        Replace the file if it exists.
    """
    from insplearn.recipes.featurizing import featurize

    check_writable(with_sidecar(out), overwrite=overwrite, inputs=[data])
    dataset = options.load(data, writing=[out])
    table = featurize(
        dataset,
        featurizer,
        dict(map(_setting, set or [])),
        target=target,
        conditions=comma_list(conditions),
        channels=comma_list(options.channels),
        group=group,
        seed=seed,
    )
    write_with_sidecar(out, table)
    names, missing = list(table.columns[1:]), int(table.isna().sum().sum())
    text = f"Wrote {len(names)} features of {len(table)} samples to {out}; {missing} are missing."
    data_out = {"file": out, "features": names, "samples": len(table), "missing": missing}
    return Outcome(data_out | table.attrs, "\n".join([*table.attrs["notes"], text]))


def _model_files(model: Path) -> list[Path]:
    return [model, model / "model.insplearn"]


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f'--set takes name=value, not "{text}".')
    with suppress(tomllib.TOMLDecodeError):  # Bare text needs no quotes here.
        return name, tomllib.loads(f"value = {value}")["value"]
    return name, value
