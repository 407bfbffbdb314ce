"""Downloads the 128 pBTTT films of Mishra et al. (arXiv:2509.21330) from the authors' repository.

They were measured by the Amassian group at North Carolina State University. The repository states
no licence, so insplearn holds only the files' names and hashes.
"""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import pooch

from insplearn import ComputationError, InputError
from insplearn.progress import track
from insplearn.runtime import check_writable

__all__ = ["CREDIT", "fetch_pbttt", "pinned_hashes"]

COMMIT = "e041f8159322c1de03123a94b2d12956e9de86a1"
URL = f"https://raw.githubusercontent.com/ankush-kumar-mishra/InSpecLearn4SDL/{COMMIT}/Data/"
SHEET = "spring24_solvtemp_jpm.csv"
CREDIT = (
    "Measured by the Amassian group at North Carolina State University, and published by "
    "Mishra et al. (arXiv:2509.21330). The authors state no licence."
)


def pinned_hashes() -> dict[str, str]:
    """The SHA-256 of each file at the pinned commit."""
    lines = files(__package__).joinpath("pbttt.sha256").read_text(encoding="utf-8").splitlines()
    return {name: digest for digest, name in (line.split("  ", 1) for line in lines)}


def fetch_pbttt(
    folder: Path,
    *,
    url: str = URL,
    hashes: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Download the files that `folder` lacks, check every one, and return the sheet's path."""
    if not url.startswith(("https://", "http://")):
        raise InputError(f'"{url}" is not a web address. It must start with https:// or http://.')
    hashes = hashes or pinned_hashes()
    needed = [
        name
        for name, digest in hashes.items()
        if not (folder / name).is_file() or pooch.file_hash(str(folder / name)) != digest
    ]
    check_writable([folder / name for name in needed], overwrite=overwrite)
    store = pooch.create(folder, url, registry=dict(hashes))
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True  # It would log a line a file.
    try:
        with track("Downloading", len(needed)) as advance:
            # The sheet comes last, so that an unfinished folder cannot pass for the whole set.
            for name in sorted(needed, key=lambda name: name == SHEET):
                _download(store, name)
                advance()
    finally:
        logger.disabled = was_disabled
    return folder / SHEET


def _download(store: pooch.Pooch, name: str) -> None:
    try:
        store.fetch(name)
    except OSError as error:
        raise ComputationError(
            f"{store.get_url(name)} could not be downloaded ({type(error).__name__}). "
            "Check the connection, and run the command again: it goes on where it stopped."
        ) from error
    except ValueError as error:
        raise ComputationError(
            f"{store.get_url(name)} is not the published file: its SHA-256 differs, so it was not "
            "kept. Run the command again, or try another network."
        ) from error
