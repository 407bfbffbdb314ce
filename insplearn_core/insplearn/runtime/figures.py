"""Matplotlib figures in the house style, for a page, a notebook or a window."""

import base64
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from insplearn.runtime.errors import choose

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""

_STYLE: dict[Any, Any] = {
    "font.size": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "legend.fontsize": 10,
    "svg.hashsalt": "insplearn",
    "text.parse_math": False,  # A "$" in a user's column name is just text.
}


class NotebookFigure(Figure):
    """A figure that a notebook can show although pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        return _rendered(self, format="png")


@dataclass
class Picture:
    """A Matplotlib figure with the name and the caption that it has on a page."""

    name: str
    caption: str
    figure: Figure

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > 8

    @cached_property
    def data_url(self) -> str:
        svg = _rendered(self.figure, format="svg", dpi=170, metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    def shown(self) -> Axes:
        """Hand the figure to pyplot, as if pyplot had made it, and return its first axes."""
        from matplotlib import pyplot

        this_figure: Any = lambda **_: self.figure  # noqa: E731
        return pyplot.figure(FigureClass=this_figure).axes[0]


@contextmanager
def drawing(name: str, caption: str, size: tuple[float, float] = (6, 4.4)) -> Iterator[Picture]:
    """Draw on `picture.figure` in the house style. Wider than 8 inches fills the page."""
    with mpl.rc_context(_STYLE):
        yield Picture(name, caption, NotebookFigure(figsize=size, layout="constrained"))


@contextmanager
def plotting(axes: Axes | None) -> Iterator[Axes]:
    """The caller's axes, or else new ones that pyplot shows."""
    with drawing("plot", "", (7, 4)) as picture:
        yield picture.figure.subplots() if axes is None else axes
    # Outside the style, whose end would undo the settings of a backend that starts here.
    if axes is None:
        picture.shown()


def picture_named(name: str | None, pictures: Iterable[Picture]) -> Picture:
    """By default the first. Those after it are not asked for, and so need not be drawn."""
    seen = {}
    for picture in pictures:
        if name in (None, picture.name):
            return picture
        seen[picture.name] = picture
    return seen[choose(str(name), seen, "figure")]


def _rendered(figure: Figure, **options: Any) -> bytes:
    image = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure.savefig(image, **options)
    return image.getvalue()
