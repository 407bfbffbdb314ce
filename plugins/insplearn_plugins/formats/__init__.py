"""File formats that several modalities share."""

from insplearn import Reader, hookimpl


@hookimpl
def insplearn_readers() -> list[Reader]:
    return [
        Reader(
            "delimited-text",
            f"{__name__}.delimited:read",
            "Delimited text, with spectra in columns or rows",
            suffixes=(".csv", ".tsv", ".txt", ".dat", ".asc", ".dpt", ".prn", ".xy"),
        )
    ]
