"""Data to try insplearn on: synthetic doped-polymer films, and the published pBTTT films."""

from insplearn import DataSource, hookimpl


@hookimpl
def insplearn_data_sources() -> list[DataSource]:
    return [
        DataSource(
            "synthetic-films",
            f"{__name__}.films:SyntheticFilms",
            "Synthetic doped-polymer films from a line-shape model, with a known informative band.",
        )
    ]
