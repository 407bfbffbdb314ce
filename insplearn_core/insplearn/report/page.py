"""One self-contained HTML page from sections of text, tables and figures."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from insplearn.data.assumptions import Assumption

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")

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


@dataclass
class Picture:
    """A figure to draw on within `drawing`, and afterwards its SVG."""

    name: str
    caption: str
    figure: Figure
    data_url: str = ""

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > 8


@dataclass
class Section:
    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: list[pd.DataFrame] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def assumptions_section(assumptions: Sequence[Assumption]) -> list[Section]:
    """The section that lists them, if there are any."""
    rows = [(each.kind, each.message, each.option) for each in dict.fromkeys(assumptions)]
    table = pd.DataFrame(rows, columns=["Kind", "Assumed", "Option"]).dropna(axis=1, how="all")
    return [Section("What was assumed", tables=[table])] if rows else []


@contextmanager
def drawing(name: str, caption: str, size: tuple[float, float] = (6, 4.4)) -> Iterator[Picture]:
    """Draw on `picture.figure` in the house style. Wider than 8 inches fills the page."""
    with mpl.rc_context(_STYLE):
        picture = Picture(name, caption, Figure(figsize=size, layout="constrained"))
        yield picture
        svg = io.BytesIO()
        picture.figure.savefig(svg, format="svg", dpi=170, metadata={"Date": None})
    picture.data_url = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def render_page(
    title: str, headline: str, sections: Sequence[Section], *, warning: bool = False
) -> str:
    """The page as text. Everything is escaped; a table's index is not shown."""
    environment = Environment(loader=PackageLoader("insplearn.report"), autoescape=True)
    environment.filters["cell"] = _cell
    return environment.get_template("page.html").render(
        title=title, headline=headline, sections=sections, warning=warning
    )


def _cell(value: object) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
