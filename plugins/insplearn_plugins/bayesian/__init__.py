"""Models of whole spectra with a distribution over their weights."""

from insplearn import Component, hookimpl

_NETWORKS = {
    "bayesian-mlp": ("BayesianMlp", "A Bayesian perceptron of three hidden layers"),
    "bayesian-pca-mlp": ("BayesianPcaMlp", "A Bayesian perceptron on principal components"),
    "bayesian-cnn": ("BayesianCnn", "A Bayesian one-dimensional convolutional network"),
}


@hookimpl
def insplearn_models() -> list[Component]:
    linear = f"{__name__}.linear:BayesianLinear"
    return [
        Component("bayesian-linear", linear, "Bayesian linear regression, solved exactly"),
        *(
            Component(name, f"{__name__}.networks:{kind}", summary, extra="bayes")
            for name, (kind, summary) in _NETWORKS.items()
        ),
    ]
