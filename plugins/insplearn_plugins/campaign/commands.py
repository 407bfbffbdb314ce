"""The commands of the closed loop."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from insplearn import Assumption
from insplearn.cli import (
    NO_OPTIONS,
    DataOptions,
    Outcome,
    comma_list,
    command_group,
    frame_text,
    text_table,
)
from insplearn.data import as_json, messages
from insplearn.runtime import check_writable

if TYPE_CHECKING:
    from insplearn_plugins.campaign.estimates import Spectra

_Goal = Annotated[str, Parameter(allow_leading_hyphen=True)]


@command_group("Plan experiments")
def design(
    space: Path,
    *,
    batch: int,
    out: Path | None = None,
    target: str | None = None,
    batches: int = 1,
    seed: int = 0,
    overwrite: bool = False,
) -> Outcome:
    """Plan a first batch as a Latin hypercube, in a sheet that is ready to fill in.

    Parameters
    ----------
    space
        A TOML file of the conditions.
    batch
        Number of experiments in a batch.
    out
        The new sheet, as .csv or .xlsx.
    target
        Title of an empty column for the results.
    batches
        Number of batches. Each gets its own setting of the shared conditions.
    seed
        Seed of the design.
    overwrite
        Replace that sheet if it exists.
    """
    from insplearn_plugins.campaign import sampling

    records = sampling.design_records(
        space, batch, batches=batches, target=target, out=out, seed=seed, overwrite=overwrite
    )
    text = _lines(_table(records), f"Wrote {out}." if out else "Add --out FILE.csv to save it.")
    return Outcome({"design": records, "sheet": out}, text)


@command_group("Plan experiments")
def suggest(
    sheet: Path,
    /,
    *,
    space: Path,
    target: str,
    batch: int,
    goal: _Goal = "max",
    acquisition: Literal["ucb", "ei"] = "ucb",
    explore: float = 2.0,
    repeats: bool = False,
    target_scale: Literal["auto", "linear", "log"] = "auto",
    append: bool = False,
    out: Path | None = None,
    overwrite: bool = False,
    ignore_spectra: bool = False,
    recipe: str = "auto",
    model: Path | None = None,
    seed: int = 0,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Choose the next batch of experiments. The sheet changes only with --append.

    Parameters
    ----------
    sheet
        The experiments so far, as CSV or Excel. Rows without a result are pending.
    space
        A TOML file of the conditions.
    target
        Column of the results.
    batch
        Number of experiments to suggest.
    goal
        max, min, or a number to hit.
    acquisition
        Upper confidence bound, or expected improvement.
    explore
        Standard deviations that ucb adds to a prediction.
    repeats
        Allow conditions that have been measured before.
    target_scale
        Model the target or its logarithm. By default its spread decides.
    append
        Add the batch to the sheet.
    out
        A new .csv or .xlsx file for the batch and its predictions.
    overwrite
        Replace that file if it exists.
    ignore_spectra
        Count unmeasured films as pending, even if they have spectra.
    recipe
        How results are predicted from spectra.
    model
        A stored model to predict them with.
    seed
        Seed of the search.
    """
    from insplearn_plugins.campaign import suggesting
    from insplearn_plugins.campaign.writing import check_sheet_name

    _check_out(out, overwrite, sheet, space, model, recipe)
    if out:
        check_sheet_name(out)
    spectra = _spectra(options, recipe, model)
    found = suggesting.suggest(
        sheet,
        space,
        target,
        batch,
        goal=goal,
        acquisition=acquisition,
        explore=explore,
        repeats=repeats,
        target_scale=target_scale,
        spectra=None if ignore_spectra else spectra,
        append=append,
        seed=seed,
        **spectra.sheet_options,
    )
    ending = f"Added {batch} rows to {sheet}." if append else "Add --append to put it in the sheet."
    text = _lines(found.headline, _table(found.records), *found.notes, ending)
    data = {"suggestions": found.records, **found.counts, **as_json(found.assumptions)}
    return Outcome(data | {"appended": append}, _lines(text, _save(out, found.records)))


@command_group("Plan experiments")
def triage(
    sheet: str,
    /,
    *,
    target: str,
    conditions: str | None = None,
    space: Path | None = None,
    goal: _Goal = "max",
    top: int = 5,
    max_width: float | None = None,
    limit: int | None = None,
    coverage: float = 0.9,
    measure_minutes: float | None = None,
    other_minutes: float | None = None,
    recipe: str = "auto",
    model: Path | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    seed: int = 0,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Say which films need the costly measurement, and which can go by their spectra.

    Parameters
    ----------
    sheet
        A sample sheet with spectra, in which some results are empty.
    target
        Column of the results.
    conditions
        Columns to use as inputs beside the spectra, as a,b.
    space
        A space file, whose conditions are used in the same way.
    goal
        max, min, or a number to hit.
    top
        Measure every film that may be among this many best.
    max_width
        Measure films with a wider interval. By default, the spread of the measured results.
    limit
        Measure only this many now, the most promising first.
    coverage
        Share of films that the intervals should cover.
    measure_minutes
        Time that the costly measurement takes for one film.
    other_minutes
        Time to make one film and take its spectra.
    recipe
        How results are predicted from spectra.
    model
        A stored model to predict them with.
    out
        A new .csv or .xlsx file for the decisions.
    overwrite
        Replace that file if it exists.
    seed
        Seed of the fit.
    """
    from insplearn_plugins.campaign import Space, triaging

    _check_out(out, overwrite, sheet, space, model, recipe)
    found = triaging.triage(
        sheet,
        target,
        conditions=comma_list(conditions) or (Space.load(space).names if space else None),
        goal=goal,
        top=top,
        max_width=max_width,
        limit=limit,
        coverage=coverage,
        measure_minutes=measure_minutes,
        other_minutes=other_minutes,
        spectra=_spectra(options, recipe, model),
        seed=seed,
    )
    summary = found.summary()
    hint = "Give --measure-minutes to see the time saved." if measure_minutes is None else ""
    saved = _save(out, summary["samples"])
    return Outcome(
        summary, _lines(found.verdict, frame_text(found.table), *found.notes, hint, saved)
    )


@command_group("Plan experiments")
def campaign(
    sheet: Path,
    /,
    *,
    space: Path,
    target: str,
    out: Path,
    batch: int = 8,
    goal: _Goal = "max",
    acquisition: Literal["ucb", "ei"] = "ucb",
    explore: float = 2.0,
    repeats: bool = False,
    target_scale: Literal["auto", "linear", "log"] = "auto",
    ignore_spectra: bool = False,
    recipe: str = "auto",
    model: Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Report on a campaign: the best so far, the response, and where the next batch lies.

    Parameters
    ----------
    sheet
        The experiments so far, as CSV or Excel.
    space
        A TOML file of the conditions.
    target
        Column of the results.
    out
        The HTML file to write.
    batch
        Size of the next batch to show. It is the one that suggest gives with the same options.
    goal
        max, min, or a number to hit.
    acquisition
        Upper confidence bound, or expected improvement.
    explore
        Standard deviations that ucb adds to a prediction.
    repeats
        Allow conditions that have been measured before.
    target_scale
        Model the target or its logarithm. By default its spread decides.
    ignore_spectra
        Count unmeasured films as pending, even if they have spectra.
    recipe
        How results are predicted from spectra.
    model
        A stored model to predict them with.
    seed
        Seed of the search.
    overwrite
        Replace the report if it exists.
    """
    from insplearn_plugins.campaign import Campaign

    spectra = _spectra(options, recipe, model)
    found = Campaign(
        sheet,
        space,
        target,
        goal=goal,
        spectra=None if ignore_spectra else spectra,
        seed=seed,
        **spectra.sheet_options,
    ).report(
        out,
        batch,
        overwrite=overwrite,
        acquisition=acquisition,
        explore=explore,
        repeats=repeats,
        target_scale=target_scale,
    )
    data: dict[str, Any] = {
        "best": next(iter(found.best_so_far()), None),
        "suggestions": found.records,
    }
    data |= {**found.counts, **as_json(found.assumptions), "report": out}
    return Outcome(data, _lines(found.headline, *found.notes, f"Wrote {out}."))


@command_group("Plan experiments")
def solvents(
    solute: str,
    *,
    solvents: Path | None = None,
    blend: list[str] | None = None,
    worksheet: str | None = None,
    decimal: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
) -> Outcome:
    """Rank solvents and blends by their Hansen distance from a solute. RED below 1 dissolves it.

    Parameters
    ----------
    solute
        pBTTT, F4TCNQ, or your own as dD,dP,dH,R0 in MPa^0.5.
    solvents
        A sheet of your own solvents, with the columns solvent, dD, dP and dH.
    blend
        A blend by volume, such as CB=70,TOL=30. Repeat the option for more.
    worksheet
        The tab to read, if the sheet is a workbook.
    decimal
        The sheet's decimal mark, point or comma, where its numbers do not show it.
    out
        A new .csv or .xlsx file for the table.
    overwrite
        Replace that file if it exists.
    """
    from insplearn_plugins.campaign.hansen import screen_solvents

    _check_out(out, overwrite, solvents)
    assumed: list[Assumption] = []
    rows = screen_solvents(
        solute, solvents, blend or (), worksheet=worksheet, decimal=decimal, assumptions=assumed
    )
    text = _lines(_table(rows), *messages(assumed), _save(out, rows))
    return Outcome({"solute": solute, "solvents": rows, **as_json(assumed)}, text)


def _spectra(options: DataOptions, recipe: str, model: Path | None) -> "Spectra":
    from insplearn_plugins.campaign.estimates import Spectra

    return Spectra(vars(options) | {"channels": comma_list(options.channels)}, recipe, model)


def _check_out(out: Path | None, overwrite: bool, *inputs: str | Path | None) -> None:
    check_writable([out] if out else [], overwrite=overwrite, inputs=inputs)


def _save(out: Path | None, records: list[dict[str, Any]]) -> str:
    from insplearn_plugins.campaign.writing import create_sheet

    if not (out and records):
        return ""
    create_sheet(out, records, overwrite=True)
    return f"Wrote {out}."


def _table(records: list[dict[str, Any]]) -> str:
    """Conditions keep all their digits, since someone will set them."""
    rounded = {"predicted", "lower", "upper", "distance", "red", "dD", "dP", "dH"}
    rows = [
        ["" if v is None or v != v else v if key in rounded else str(v) for key, v in row.items()]
        for row in records
    ]
    return text_table(list(records[0]), rows)


def _lines(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
