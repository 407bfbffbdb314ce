"""Weak bands on the flanks of strong ones, such as charge-transfer bands."""

from insplearn import Component, hookimpl


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Component(
            "faint-bands",
            f"{__name__}.features:FaintBands",
            "How many weak bands lie beside the strong ones, where, and how clear they are",
            auto_for=("uvvis",),
        )
    ]
