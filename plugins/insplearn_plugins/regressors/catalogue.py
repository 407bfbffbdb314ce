"""The models and their grids. In a recipe, a value fixes a parameter and a list is searched."""

from typing import Any

from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from insplearn_plugins.regressors.gaussian_process import GaussianProcess
from insplearn_plugins.regressors.tuning import Tuned, TunedForest

gaussian_process = GaussianProcess


def random_forest(**settings: Any) -> Tuned:
    grid = {"max_features": [0.33, 1.0], "min_samples_leaf": [1, 3]}
    return TunedForest.over(RandomForestRegressor(100), grid | settings)


def gradient_boosting(**settings: Any) -> Tuned:
    grid = {"max_depth": [2, 3], "min_samples_leaf": [1, 5]}
    return Tuned.over(GradientBoostingRegressor(), grid | settings)


def linear(**settings: Any) -> Tuned:
    return Tuned.over(LinearRegression(), settings)


def ridge(**settings: Any) -> Tuned:
    return Tuned.over(Ridge(), {"alpha": _decades(-4, 4)} | settings)


def lasso(**settings: Any) -> Tuned:
    return Tuned.over(Lasso(max_iter=5000), {"alpha": _decades(-4, 0)} | settings)


def kernel_ridge(**settings: Any) -> Tuned:
    grid = {"alpha": _decades(-4, 1)[::2], "gamma": _decades(-3, 0)[::2]}
    return Tuned.over(KernelRidge(kernel="rbf"), grid | settings)


def svr(**settings: Any) -> Tuned:
    grid = {"C": [0.3, 1.0, 3.0, 10.0, 100.0], "gamma": _decades(-3, 0)[::2], "epsilon": [0.05]}
    return Tuned.over(SVR(), grid | settings)


def knn(**settings: Any) -> Tuned:
    grid = {"n_neighbors": [1, 2, 3, 5, 8, 12, 20], "weights": ["uniform", "distance"]}
    return Tuned.over(KNeighborsRegressor(algorithm="brute"), grid | settings)


def pls(**settings: Any) -> Tuned:
    return Tuned.over(PLSRegression(scale=False), {"n_components": list(range(1, 21))} | settings)


def _decades(lowest: int, highest: int) -> list[float]:
    return [10 ** (half / 2) for half in range(2 * lowest, 2 * highest + 1)]
