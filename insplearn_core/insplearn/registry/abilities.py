"""What a part can do, declared in one place."""

from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """A part declares these as its class attribute `abilities`.

    Attributes
    ----------
    inputs
        The roles of the columns that it wants: "channel", "condition" or "feature". By default a
        preprocessor or featurizer gets the channels, and a selector or model the numbers.
    groups
        `fit(X, y, groups)` takes the groups that its own folds must keep whole.
    spread
        `predict(X, return_std=True)` also gives a spread, with which the intervals widen.
    bands
        `bands_` maps each feature to the `Band`s that it comes from.
    parents
        `parents_` maps each feature to the features that it was made from.
    contributions
        `contributions(X)` explains each prediction, as a model on whole spectra must.
    shap_values
        `shap_values(X, background)` reaches the model inside a wrapper.
    charts
        `charts()` gives `Chart`s for the report.
    summary
        `summary()` gives keys for the JSON.
    assumptions
        `assumptions_` lists what it had to do without, which the result repeats.
    """

    inputs: tuple[Literal["channel", "condition", "feature"], ...] | None = None
    groups: bool = False
    spread: bool = False
    bands: bool = False
    parents: bool = False
    contributions: bool = False
    shap_values: bool = False
    charts: bool = False
    summary: bool = False
    assumptions: bool = False


def abilities_of(part: Any) -> Abilities:
    """What a part declares. One that declares nothing, as scikit-learn's, has what it shows."""
    if isinstance(declared := getattr(part, "abilities", None), Abilities):
        return declared
    return _shown_by(part)


def promised_in_vain(fitted: Any) -> list[str]:
    """The abilities that a fitted part declares, and has no member for."""
    shown = vars(_shown_by(fitted))
    return [k for k, has in vars(abilities_of(fitted)).items() if has is True and not shown[k]]


def _shown_by(part: Any) -> Abilities:
    return Abilities(
        inputs=getattr(part, "inputs", None),
        groups=_takes(part, "fit", "groups"),
        spread=_takes(part, "predict", "return_std"),
        **{name: hasattr(part, f"{name}_") for name in ("bands", "parents", "assumptions")},
        **{n: hasattr(part, n) for n in ("contributions", "shap_values", "charts", "summary")},
    )


def _takes(part: Any, method: str, keyword: str) -> bool:
    return hasattr(part, method) and keyword in signature(getattr(part, method)).parameters
