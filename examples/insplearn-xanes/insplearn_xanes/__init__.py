"""X-ray absorption near-edge spectra, as a modality that insplearn itself knows nothing about."""

from insplearn import Component, Modality, Reader, hookimpl


@hookimpl
def insplearn_modalities() -> list[Modality]:
    """The range lies inside that of UV-Vis, so a plain table in eV is known for what it is."""
    return [
        Modality(
            "xanes",
            "X-ray absorption near-edge spectra",
            x_unit="eV",
            ranges={"eV": (100, 150_000)},
            y_label="X-ray absorbance",
        )
    ]


@hookimpl
def insplearn_readers() -> list[Reader]:
    return [
        Reader(
            "xdi",
            "insplearn_xanes.xdi:read_xdi",
            "XAS Data Interchange text",
            suffixes=(".xdi",),
            signature=rb"#\s*XDI/",
        )
    ]


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Component(
            "xanes-edge",
            "insplearn_xanes.edge:edge_features",
            "Edge energy and white line of a XANES spectrum",
            auto_for=("xanes",),
        )
    ]
