"""X-ray absorption near-edge spectra, as a modality that insplearn itself knows nothing about."""

from insplearn import Component, Reader, hookimpl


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
