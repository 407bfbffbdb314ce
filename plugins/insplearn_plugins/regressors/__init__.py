"""scikit-learn's regressors, each tuned inside `fit`."""

from insplearn import Component, hookimpl

_SUMMARIES = {
    "random-forest": "Random forest",
    "gradient-boosting": "Gradient-boosted trees",
    "linear": "Least squares",
    "ridge": "Ridge regression",
    "lasso": "LASSO",
    "kernel-ridge": "Kernel ridge regression",
    "svr": "Support vector regression",
    "knn": "Nearest neighbours",
    "gaussian-process": "Gaussian process with a length scale for each input",
    "pls": "Partial least squares on conditions and features",
}


@hookimpl
def insplearn_models() -> list[Component]:
    return [
        Component(name, f"{__name__}.catalogue:{name.replace('-', '_')}", summary)
        for name, summary in _SUMMARIES.items()
    ]
