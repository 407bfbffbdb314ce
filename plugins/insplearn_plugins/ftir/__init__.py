"""Fourier-transform infrared spectroscopy."""

from math import inf

from insplearn import Component, Modality, Preprocessor, Reader, hookimpl


@hookimpl
def insplearn_modalities() -> list[Modality]:
    return [
        Modality(
            "ftir",
            "Fourier-transform infrared spectra",
            x_unit="cm-1",
            ranges={"cm-1": (-inf, inf)},
            implied_unit=lambda low, high: "cm-1" if high > 100 else None,
        )
    ]


@hookimpl
def insplearn_readers() -> list[Reader]:
    return [
        Reader(
            "opus",
            f"{__name__}.opus:read",
            "Bruker OPUS",
            extra="ftir",
            suffixes=(".0",),
            signature=rb"\n\n\xfe\xfe",
        ),
        Reader(
            "omnic",
            f"{__name__}.omnic:read",
            "Thermo Nicolet OMNIC SPA and SPG",
            suffixes=(".spa", ".spg"),
            signature=rb"Spectral Data File",
        ),
        Reader(
            "perkinelmer-sp",
            f"{__name__}.perkinelmer_sp:read",
            "PerkinElmer SP",
            suffixes=(".sp",),
            signature=rb"PEPE2D",
        ),
        Reader("dpt", f"{__name__}.dpt:read", "Bruker data point table", suffixes=(".dpt",)),
    ]


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Preprocessor(
            "ftir-default",
            f"{__name__}.defaults:FtirDefault",
            "Remove a broad baseline; SNV",
            auto_for=("ftir",),
        ),
        Component(
            "ftir-peaks",
            f"{__name__}.defaults:FtirPeaks",
            "Position, height, width, area and ratios of infrared peaks",
        ),
    ]
