"""Expanding a table of features, and cutting it back down."""

from insplearn import Component, hookimpl


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Component("products", f"{__name__}.expansion:Products", "Each pair of features multiplied"),
        Component("ratios", f"{__name__}.expansion:Ratios", "Each pair of features divided"),
    ]


@hookimpl
def insplearn_selectors() -> list[Component]:
    return [
        Component(
            "shap-forward",
            f"{__name__}.forward:ShapForwardSelector",
            "Adds features in order of SHAP importance, and keeps the best number",
        ),
        Component(
            "drop-duplicates",
            f"{__name__}.duplicates:DropDuplicates",
            "Drops a feature that is constant or repeats an earlier one",
        ),
    ]
