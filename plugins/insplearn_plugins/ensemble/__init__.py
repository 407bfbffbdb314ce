"""Models that take whole spectra: the average behind `auto`, and tuned PLS."""

from insplearn import Component, hookimpl


@hookimpl
def insplearn_models() -> list[Component]:
    return [
        Component(
            "spectral-ensemble",
            f"{__name__}.average:SpectralEnsemble",
            "A weighted average of Gaussian processes and trees on many views of the spectra",
        ),
        Component(
            "spectral-pls",
            f"{__name__}.pls:SpectralPls",
            "PLS on whole spectra, with its preprocessing and components chosen by inner folds",
        ),
    ]
