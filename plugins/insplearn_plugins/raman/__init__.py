"""Raman spectroscopy."""

from insplearn import Axis, Component, Modality, Preprocessor, Reader, hookimpl


def _implied_unit(low: float, high: float) -> str | None:
    """Raman spectra are saved against nm too, but then lie beyond the laser, and span little."""
    return None if low >= 400 and high <= 1200 else "raman-shift"


@hookimpl
def insplearn_axes() -> list[Axis]:
    return [Axis("raman-shift", "Raman shift (cm⁻¹)", symbol="cm⁻¹", difference_in="cm-1")]


@hookimpl
def insplearn_modalities() -> list[Modality]:
    return [
        Modality(
            "raman",
            "Raman spectra",
            x_unit="raman-shift",
            quantity="intensity",
            implied_unit=_implied_unit,
            has_densities=False,  # Counts are kept pixel by pixel.
            relabels=("uvvis", "ftir"),
        )
    ]


@hookimpl
def insplearn_readers() -> list[Reader]:
    return [
        Reader(
            "renishaw-wdf",
            f"{__name__}.renishaw_wdf:read",
            "Renishaw WDF: single spectra, series and maps",
            extra="raman",
            suffixes=(".wdf",),
            signature=rb"WDF1",
        ),
        Reader(
            "renishaw-text",
            f"{__name__}.text_exports:read_renishaw",
            "Renishaw WiRE text",
            suffixes=(".txt",),
            signature=rb"(?:#\w+\t+)*#Wave\t+#Intensity",
        ),
        Reader(
            "labspec",
            f"{__name__}.text_exports:read_labspec",
            "Horiba LabSpec text",
            suffixes=(".txt",),
            signature=rb"(?:#[^\n]*+\n)*?#(?:Acq\. time \(s\)|AxisType\[\d\])=",
        ),
        Reader(
            "witec",
            f"{__name__}.text_exports:read_witec",
            "WITec text",
            suffixes=(".txt",),
            signature=rb"//Exported ASCII-File|X-Axis[\t,;][^\n]*?Spec\.Data",
        ),
        Reader(
            "bwtek",
            f"{__name__}.text_exports:read_bwtek",
            "B&W Tek text",
            suffixes=(".txt", ".csv"),
            signature=rb"File Version[;,]BW",
        ),
        Reader(
            "rruff",
            f"{__name__}.text_exports:read_rruff",
            "Text from the RRUFF database",
            suffixes=(".txt", ".rruff"),
            signature=rb"\s*##(?:NAMES|RRUFFID)=",
        ),
    ]


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Preprocessor(
            "raman-default",
            f"{__name__}.defaults:RamanDefault",
            "Remove cosmic rays, the laser line and fluorescence; SNV",
            auto_for=("raman",),
        ),
        Component(
            "raman-peaks",
            f"{__name__}.defaults:RamanPeaks",
            "Position, height, width, area and ratios of Raman peaks",
        ),
    ]
