"""UV-Vis-NIR spectroscopy."""

from math import inf, ulp

from insplearn import Component, Modality, Preprocessor, Reader, hookimpl
from insplearn.data import HC_EV_NM

_NEAR_INFRARED_NM = 750
_LEAST_EV = ulp(0)  # No photon has an energy of zero.


def _implied_unit(low: float, high: float) -> str | None:
    if low >= 150 and high <= 3500:
        return "nm"
    return "eV" if low > 0 and high <= 12 else None


@hookimpl
def insplearn_modalities() -> list[Modality]:
    return [
        Modality(
            "uvvis",
            "Ultraviolet and visible spectra",
            x_unit="nm",
            ranges={"nm": (-inf, inf), "eV": (_LEAST_EV, inf)},
            implied_unit=_implied_unit,
        ),
        Modality(
            "nir",
            "Near-infrared spectra",
            x_unit="nm",
            ranges={
                "nm": (_NEAR_INFRARED_NM, inf),
                "eV": (_LEAST_EV, HC_EV_NM / _NEAR_INFRARED_NM),
            },
            implied_unit=_implied_unit,
            relabels=("uvvis", "ftir"),
        ),
    ]


@hookimpl
def insplearn_readers() -> list[Reader]:
    return [
        Reader(
            "cary",
            f"{__name__}.text_exports:read_headed",
            "Agilent Cary CSV, with one sample or many",
            suffixes=(".csv", ".txt"),
            signature=rb"[^\n]*+\nWavelength \(nm\)([,;\t])(?:Abs|%T|%R|F\(R\)|Log ?\(1/R\))\1",
        ),
        Reader(
            "shimadzu-text",
            f"{__name__}.text_exports:read_headed",
            "Shimadzu UVProbe text",
            suffixes=(".txt",),
            signature=rb'(?:[^\n]*+\n)?"?Wavelength nm\.',
        ),
        Reader(
            "shimadzu-spc",
            f"{__name__}.shimadzu_spc:read",
            "Shimadzu UVProbe SPC",
            extra="uvvis",
            suffixes=(".spc",),
            signature=rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        ),
        Reader(
            "ocean-optics",
            f"{__name__}.text_exports:read_ocean_optics",
            "Ocean Optics text: OceanView, SpectraSuite and Jaz",
            suffixes=(".txt", ".jaz"),
            signature=rb"[A-Za-z][^>]*+>>>>> ?[A-Za-z]",
        ),
        Reader(
            "avantes",
            f"{__name__}.text_exports:read_avantes",
            "Avantes AvaSoft text",
            suffixes=(".ttt", ".trt", ".tat", ".txt"),
            signature=rb"(?:[^\n]*+\n){0,10}?Wave *;[^\n]*+\n *\[",
        ),
    ]


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Preprocessor(
            "uvvis-default",
            f"{__name__}.defaults:UvVisDefault",
            "Smooth, and keep the size of the absorbance",
        ),
        Preprocessor("nir-default", f"{__name__}.defaults:NirDefault", "Smooth; SNV"),
        Component(
            "uvvis-peaks",
            f"{__name__}.defaults:UvVisPeaks",
            "Position, height, width, area and ratios of UV-Vis and NIR bands",
        ),
    ]
