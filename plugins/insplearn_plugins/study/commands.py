"""The commands `stress` and `study`."""

from pathlib import Path

from insplearn import InputError
from insplearn.cli import (
    NO_OPTIONS,
    DataOptions,
    Outcome,
    comma_list,
    command_group,
    frame_text,
    to_json,
)
from insplearn.data import messages
from insplearn.runtime import all_or_none, check_writable, write_text


@command_group("Fit and use a model")
def stress(
    data: str,
    /,
    *,
    target: str | None = None,
    recipe: str = "auto",
    broadening_ev: str | None = None,
    noise: str | None = None,
    shares: str | None = None,
    mix_with: str | None = None,
    conditions: str | None = None,
    group: str | None = None,
    n_folds: int = 5,
    seed: int = 0,
    workers: int | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Score a recipe on broader and noisier spectra, with fewer samples, and on mixed labels.

    Parameters
    ----------
    data
        A sample sheet, a simulation folder, or any other DATA.
    target
        Column to predict.
    recipe
        A built-in recipe or a TOML file.
    broadening_ev
        Full widths, as 0.025,0.2. By default 0.005 to 1. Measured spectra are blurred by them.
    noise
        Relative Gaussian noise, as 0.01,0.1.
    shares
        Shares of the training samples for the learning curve, as 0.25,0.5.
    mix_with
        A column with the same property by another method, to use instead and to mix in.
    conditions
        Columns to use as inputs, as a,b.
    group
        Column whose equal values stay in one fold.
    n_folds
        Number of folds.
    seed
        Seed of the folds and of every search.
    workers
        Number of processes. By default, one a core.
    out
        An HTML file for the figures.
    overwrite
        Replace that file if it exists.
    """
    from insplearn_plugins.study import stressing

    check_writable([out] if out else [], overwrite=overwrite)
    found = stressing.stress(
        options.load(data, writing=[out]),
        target,
        recipe=recipe,
        broadenings_ev=_numbers("--broadening-ev", broadening_ev, stressing.BROADENINGS_EV),
        noises=_numbers("--noise", noise, stressing.NOISES),
        shares=_numbers("--shares", shares, stressing.SHARES),
        mix_with=mix_with,
        conditions=comma_list(conditions),
        channels=comma_list(options.channels),
        group=group,
        n_folds=n_folds,
        seed=seed,
        workers=workers,
    )
    if out:
        from insplearn_plugins.study.report import stress_report

        write_text(out, stress_report(found))
    tables = (found.instruments, found.learning_curve, found.labels)
    blocks = [frame_text(table) for table in tables if not table.empty]
    return Outcome(found.summary(), "\n\n".join([*blocks, *messages(found.assumptions)]))


@command_group("Simulate")
def study(
    data: str = "pedot-dimers",
    /,
    *,
    out: Path,
    targets: str | None = None,
    recipes: str | None = None,
    trials: int = 0,
    n_folds: int = 10,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Repeat the study of couplings from spectra, and write its report.

    Run the same command again to resume.

    Parameters
    ----------
    data
        A simulation folder, or pedot-dimers.
    out
        Folder for study.html and study.json.
    targets
        Couplings to predict, as a,b. The checks use the first, and mix it with the second.
    recipes
        Recipes or TOML files, as a,b. By default, nine built-in ones.
    trials
        Random settings that each fit of a Bayesian model tries first.
    n_folds
        Number of folds.
    seed
        Seed of the test set, the folds and every search.
    workers
        Number of processes. By default, one a core.
    overwrite
        Replace an earlier report. Finished fits are kept.
    """
    from insplearn import load
    from insplearn_plugins.study import studying
    from insplearn_plugins.study.report import score_table, study_report

    page, numbers = paths = [out / "study.html", out / "study.json"]
    check_writable(paths, overwrite=overwrite)
    found = studying.study(
        load(data),
        targets=comma_list(targets),
        recipes=comma_list(recipes) or studying.RECIPES,
        trials=trials,
        n_folds=n_folds,
        seed=seed,
        workers=workers,
        cache=out / "fits",
    )
    with all_or_none():
        write_text(page, study_report(found))
        write_text(numbers, to_json(found.summary()))
    text = f"{found.headline}\n\n{frame_text(score_table(found))}\n\nWrote {page}."
    return Outcome(found.summary() | {"files": paths}, text)


def _numbers(option: str, text: str | None, default: tuple[float, ...]) -> tuple[float, ...]:
    try:
        return default if text is None else tuple(map(float, comma_list(text) or ()))
    except ValueError:
        raise InputError(f'{option} takes numbers, as in 0.05,0.2, not "{text}".') from None
