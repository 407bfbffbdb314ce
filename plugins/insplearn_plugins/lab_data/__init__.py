"""Data sources for what a lab has: a sample sheet and its files, a wide table, or files alone."""

from insplearn import DataSource, hookimpl

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


@hookimpl
def insplearn_data_sources() -> list[DataSource]:
    return [
        DataSource(
            "wide-table",
            f"{__name__}.wide:WideTable",
            "A table with one row a sample and one column per x position.",
            suffixes=_TABLES,
        ),
        DataSource(
            "sheet",
            f"{__name__}.sheet:Sheet",
            "A sample sheet, joined to the spectrum files beside or below it.",
            suffixes=_TABLES,
        ),
        DataSource(
            "spectrum-files",
            f"{__name__}.sheet:SpectrumFiles",
            "One spectrum file, or a folder of them, with no sheet.",
            suffixes=("*",),
        ),
    ]
