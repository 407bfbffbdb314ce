"""Features that a polymer spectroscopist reads from an absorption spectrum's vibronic structure."""

from insplearn import Component, hookimpl


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Component(
            "vibronic",
            f"{__name__}.expert:VibronicFeatures",
            "Vibronic peak energies, their ratio, and three doping signals (pBTTT by default).",
        ),
        Component(
            "franck-condon",
            f"{__name__}.franck_condon:FranckCondon",
            "Exciton bandwidth, disorder and aggregate fraction of a weakly coupled H-aggregate.",
        ),
    ]
