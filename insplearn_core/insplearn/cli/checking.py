"""The `check` command."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from insplearn.cli import NO_OPTIONS, DataOptions, Outcome, comma_list, text_table
from insplearn.data.assumptions import as_json, messages

_LISTED_FINDINGS = 200


def check(
    data: str,
    /,
    *,
    target: str | None = None,
    conditions: str | None = None,
    out: Path | None = None,
    overwrite: bool = False,
    options: DataOptions = NO_OPTIONS,
) -> Outcome:
    """Show what was matched, and name each faulty spectrum, before any model is fitted.

    Parameters
    ----------
    data
        A sample sheet, a wide table, a folder, or the name of a data set.
    target
        Column to predict, whose cells are then checked too.
    conditions
        Input columns, as A,B. One that gives the target away is pointed out.
    out
        An .html file, or a folder for check.html: a page with a plot of every channel.
    overwrite
        Replace the page if it exists.
    """
    from insplearn.checking import findings as checking
    from insplearn.report.check import channel_table, check_page, headline
    from insplearn.runtime.files import check_writable, write_text

    page = out if out is None or out.suffix.lower() in (".html", ".htm") else out / "check.html"
    check_writable([page] if page else [], overwrite=overwrite)
    dataset = options.load(data, writing=[page])
    roles: dict[str, Any] = {
        "targets": [target] if target else None,
        "conditions": comma_list(conditions),
        "channels": comma_list(options.channels),
    }
    dataset, provenance = dataset.with_roles(**roles), dataset.provenance
    checkup = checking.check(dataset)
    if any(each.option == "--replicates" for each in dataset.assumptions):
        # A mean would hide the replicate that is at fault.
        singles = replace(options, replicates="keep").load(data).with_roles(**roles)
        singles.assumptions = dataset.assumptions
        checkup = replace(checking.check(singles), assumptions=checkup.assumptions)
    if page:
        write_text(page, check_page(dataset, checkup))

    table = channel_table(checkup)
    lines = [headline(dataset, checkup), "", text_table(table.columns, table.to_numpy()), ""]
    findings = [finding.message for finding in checkup.findings[:_LISTED_FINDINGS]]
    lines += dict.fromkeys(messages(checkup.assumptions) + findings)
    if len(checkup.findings) > _LISTED_FINDINGS:
        lines.append("The page and --json list the other findings.")
    lines.append(f"Wrote {page}." if page else "Add --out check.html for a plot of every channel.")
    result = {
        "samples": dataset.index.nunique(),
        "id_column": provenance.get("id_column"),
        "channels": [asdict(channel) for channel in checkup.channels],
        "samples_without_files": provenance.get("samples_without_files", {}),
        "files_without_samples": provenance.get("files_without_samples", []),
        "findings": [asdict(finding) for finding in checkup.findings],
        **as_json(checkup.assumptions),
        "page": page,
    }
    return Outcome(result, "\n".join(lines))
