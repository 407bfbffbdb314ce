"""One self-contained HTML page from sections of text, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd
from jinja2 import Environment, PackageLoader

from insplearn.data.assumptions import Assumption
from insplearn.runtime.figures import COLOURS, Picture, drawing

__all__ = ["COLOURS", "Picture", "Section", "assumptions_section", "drawing", "render_page"]


@dataclass
class Section:
    """A titled part of a page: its paragraphs, then its tables, then its pictures."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: list[pd.DataFrame] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def assumptions_section(assumptions: Sequence[Assumption]) -> list[Section]:
    """The section that lists them, if there are any."""
    rows = [(each.kind, each.message, each.option) for each in dict.fromkeys(assumptions)]
    table = pd.DataFrame(rows, columns=["Kind", "Assumed", "Option"]).dropna(axis=1, how="all")
    return [Section("What was assumed", tables=[table])] if rows else []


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
