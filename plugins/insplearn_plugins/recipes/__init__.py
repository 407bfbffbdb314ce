"""The built-in recipes."""

from pathlib import Path

from insplearn import RecipeFile, hookimpl
from insplearn.registry import RecipeRole

_SUMMARIES = {
    "any-width": (
        "A forest on faint bands and areas, trained across line widths, for "
        "spectra with little noise"
    ),
    "auto": "A weighted average of models on many views of the spectra, all chosen inside fit",
    "bayesian-cnn": "A Bayesian one-dimensional convolutional network",
    "bayesian-cnn-robust": (
        "The Bayesian convolutional network, trained across line widths and noise"
    ),
    "bayesian-linear": "Bayesian linear regression on whole spectra, solved exactly",
    "bayesian-mlp": "A Bayesian multi-layer perceptron on whole spectra",
    "bayesian-pca-mlp": "A Bayesian multi-layer perceptron on principal components",
    "compact": "A few areas from a quick bin search, and a Gaussian process",
    "conditions": "The conditions alone, by a Gaussian process",
    "ga-auc": (
        "A bin search scored by a forest, short enough for thousands of samples, and a forest"
    ),
    "paper": (
        "The data-driven pipeline of Mishra et al.: bin search, products, SHAP selection, forest"
    ),
    "paper-expert": (
        "The final model of Mishra et al.: selected areas and expert features, then boosting"
    ),
    "pls": "PLS on whole spectra, with its preprocessing and components chosen by inner folds",
    "robust": (
        "auto, trained across line widths and noise, for a model of simulated spectra in the lab"
    ),
}
_ROLES: dict[str, RecipeRole] = {
    "pls": "spectra-baseline",
    "conditions": "conditions-baseline",
    "compact": "compact",
}


@hookimpl
def insplearn_recipes() -> list[RecipeFile]:
    folder = Path(__file__).parent
    return [
        RecipeFile(name, folder / f"{name}.toml", summary, _ROLES.get(name))
        for name, summary in _SUMMARIES.items()
    ]
