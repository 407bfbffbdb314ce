"""The commands that compare models and split data."""

from pathlib import Path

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
from insplearn.runtime.files import all_or_none, check_writable, write_csv, write_text


def compare(
    data: str,
    /,
    *,
    target: str | None = None,
    recipes: str | None = None,
    models: str | None = None,
    each_channel: bool = False,
    noise: list[float] | None = None,
    conditions: str | None = None,
    group: str | None = None,
    folds: str | None = None,
    n_folds: int = 5,
    seed: int = 0,
    out: Path | None = None,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Rank recipes, models or channels on the same folds.

    Parameters
    ----------
    data
        A sample sheet, a wide table, or any other DATA.
    target
        Column to predict.
    recipes
        Recipes or TOML files, as a,b. By default auto, or compact with --models.
    models
        Models to put at the end of each recipe, as ridge,svr.
    each_channel
        Also score each channel alone.
    noise
        Also score with this relative Gaussian noise on the spectra, such as 0.1.
    conditions
        Columns to use as inputs, as a,b.
    group
        Column whose equal values stay in one fold.
    folds
        Column that gives each sample's fold.
    n_folds
        Number of folds, where no column gives them.
    seed
        Seed of the folds and of every search.
    out
        A CSV file for the ranking.
    overwrite
        Replace that file if it exists.
    """
    from insplearn.validation import comparison

    check_writable(
        with_sidecar(out), overwrite=overwrite, inputs=[data, *(comma_list(recipes) or ())]
    )
    ranking = comparison.compare(
        options.load(data, writing=[out]),
        target,
        recipes=comma_list(recipes) or (),
        models=comma_list(models) or (),
        each_channel=each_channel,
        noise=noise or (),
        conditions=comma_list(conditions),
        channels=comma_list(options.channels),
        group=group,
        folds=folds,
        n_folds=n_folds,
        seed=seed,
    )
    if out:
        write_with_sidecar(out, ranking)
    text = "\n".join([frame_text(ranking), *ranking.attrs["notes"]])
    return Outcome({"ranking": ranking.to_dict("records"), **ranking.attrs}, text)


def split(
    data: str,
    /,
    *,
    out: Path,
    target: str | None = None,
    conditions: str | None = None,
    group: str | None = None,
    clusters: int | None = None,
    held_out: float = 0.2,
    seed: int = 0,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Make training, validation and test sets from k-means clusters, and test their balance.

    Parameters
    ----------
    data
        A sample sheet, a wide table, or any other DATA.
    out
        Folder for split.csv and split.html.
    target
        Column to predict.
    conditions
        Columns to cluster on with the target, as a,b.
    group
        Column whose equal values stay in one set.
    clusters
        Number of clusters. By default, the elbow.
    held_out
        Share of each cluster for validation and test together.
    seed
        Seed of the clusters and the draw.
    overwrite
        Replace earlier files in the folder.
    """
    from insplearn.cluster_split import cluster_split
    from insplearn.report.split import split_report, split_verdict

    table_path, page_path = paths = [out / "split.csv", out / "split.html"]
    check_writable(paths, overwrite=overwrite)
    made = cluster_split(
        options.load(data, writing=paths),
        target,
        conditions=comma_list(conditions),
        group=group,
        n_clusters=clusters,
        held_out=held_out,
        seed=seed,
    )
    with all_or_none():
        write_csv(table_path, made.assignment)
        write_text(page_path, split_report(made))
    found = {"clusters": made.n_clusters, "ks": made.ks.to_dict("records"), "files": paths}
    lines = [split_verdict(made), "", frame_text(made.ks), *messages(made.assumptions)]
    return Outcome(found | as_json(made.assumptions), "\n".join(lines))
