"""The closed loop: which experiments to do next, and which measurements to skip.

Names are imported on first use, so that the commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from insplearn_plugins.campaign.estimates import Spectra
    from insplearn_plugins.campaign.hansen import screen_solvents
    from insplearn_plugins.campaign.loop import Campaign
    from insplearn_plugins.campaign.sampling import design
    from insplearn_plugins.campaign.space import Space
    from insplearn_plugins.campaign.suggesting import suggest
    from insplearn_plugins.campaign.triaging import triage

__all__ = ["Campaign", "Space", "Spectra", "design", "screen_solvents", "suggest", "triage"]

_MODULE_OF = {
    "Campaign": "loop",
    "Space": "space",
    "Spectra": "estimates",
    "design": "sampling",
    "screen_solvents": "hansen",
    "suggest": "suggesting",
    "triage": "triaging",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
