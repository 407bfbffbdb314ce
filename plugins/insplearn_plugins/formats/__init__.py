"""File formats that several modalities share, and the parts that their readers are built from."""

from insplearn import Reader, hookimpl


@hookimpl
def insplearn_readers() -> list[Reader]:
    return [
        Reader(
            "delimited-text",
            f"{__name__}.delimited:read",
            "Delimited text, with spectra in columns or rows",
            suffixes=(".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".prn", ".xy"),
            fallback=True,
        ),
        Reader(
            "excel",
            f"{__name__}.delimited:read_workbook",
            "Excel workbooks, with spectra in columns or rows",
            suffixes=(".xlsx", ".xlsm"),
            signature=rb"PK\x03\x04",
        ),
        Reader(
            "jcamp-dx",
            f"{__name__}.jcamp:read",
            "JCAMP-DX, plain or compressed, with linked blocks",
            suffixes=(".jdx", ".dx", ".jcm", ".jcamp"),
            signature=rb"(?:\s|\$\$[^\n]*\n)*+##(?i:TITLE|JCAMP)",
        ),
        Reader(
            "galactic-spc",
            f"{__name__}.galactic:read",
            "Galactic (GRAMS) SPC, old and new",
            suffixes=(".spc",),
            signature=rb".[KLM].{0,30}\x00.\x00|.[KLM][\x00-\x08]",
        ),
        Reader(
            "jasco",
            f"{__name__}.jasco:read",
            "Jasco text and CSV",
            suffixes=(".txt", ".csv"),
            signature=rb"TITLE[\t,;][^\r\n]*+\s+DATA TYPE",
        ),
        Reader(
            "perkinelmer-asc",
            f"{__name__}.perkinelmer:read_asc",
            "PerkinElmer ASC",
            suffixes=(".asc", ".sp"),
            signature=rb"PE [^\n]*ASCII +PEDS",
        ),
        Reader(
            "perkinelmer-csv",
            f"{__name__}.perkinelmer:read_csv",
            "PerkinElmer CSV",
            suffixes=(".csv",),
            signature=rb"(?:[^\n]*+\n)?(?:nm|cm-1)[,;] ?(?:A|%T|%R)\s",
        ),
    ]
