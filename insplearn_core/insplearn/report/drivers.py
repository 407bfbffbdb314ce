"""The report of `explain`, and that part of the others."""

from insplearn.data.spectrum import Array
from insplearn.model.driver_figures import driver_pictures
from insplearn.model.explanation import Explanation
from insplearn.report.page import Section, assumptions_section, render_page


def explanation_report(explanation: Explanation, headline: str) -> str:
    sections = [drivers_section(explanation), *assumptions_section(explanation.assumptions)]
    return render_page(f"What drives {explanation.target}", headline, sections)


def drivers_section(explanation: Explanation, y: Array | None = None) -> Section:
    """With `y`, the measured values of the explained rows colour their spectra."""
    text = "These effects describe the model. They are not evidence of a cause."
    pictures = driver_pictures(explanation, y)
    return Section("What drives the model", [text], [explanation.leading()], pictures)
