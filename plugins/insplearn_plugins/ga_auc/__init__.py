"""Areas under a spectrum and its second derivative, over bins that a genetic algorithm places."""

from insplearn import Component, hookimpl


@hookimpl
def insplearn_featurizers() -> list[Component]:
    return [
        Component(
            "ga-auc", f"{__name__}.search:GaAuc", "Areas over bins found by a genetic search"
        ),
        Component("auc", f"{__name__}.fixed:FixedAuc", "Areas over bins that you give"),
        Component(
            "auc-per-point",
            f"{__name__}.per_point:per_point_areas",
            "Areas as Mishra et al. define them, which depend on the point spacing",
        ),
    ]
