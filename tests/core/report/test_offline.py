"""A report is one file, which asks for no other."""

import base64
import re
from html.parser import HTMLParser

import pytest

import insplearn
from insplearn.report import Section, drawing, render_page

SVG = "data:image/svg+xml;base64,"
ADDRESSES = {"src", "srcset", "href", "xlink:href", "data", "poster", "action", "background"}
IN_STYLES = re.compile(r"""(?:url\(|@import\s+(?!url))\s*['"]?([^'")\s]+)""", re.I)


class Addresses(HTMLParser):
    """Every address in a page and in the SVG figures that it holds. A script counts as one."""

    def __init__(self, page):
        super().__init__()
        self.found = IN_STYLES.findall(page)
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found += ["<script>"] * (tag == "script")
        for address in (value for name, value in attributes if name in ADDRESSES):
            self.found.append(address)
            if address.startswith(SVG):
                self.found += Addresses(base64.b64decode(address.removeprefix(SVG)).decode()).found


def outside(page):
    return {address for address in Addresses(page).found if not address.startswith(("#", "data:"))}


def page_with_a_figure(link=None):
    with drawing("line", "A line") as picture:
        picture.figure.subplots().plot([0, 1], url=link)
        picture.figure.text(0.5, 0.5, "A label", url=link)
    return render_page("Title", "Headline", [Section("Figures", pictures=[picture])])


def test_the_report_of_a_fit_needs_no_other_file(films, quick_recipe, tmp_path):
    insplearn.fit(films, recipe=quick_recipe).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sum(address.startswith(SVG) for address in Addresses(page).found) >= 8
    assert outside(page) == set()


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="{}">',
        '<link rel="stylesheet" href="{}">',
        '<style>@import "{}";</style>',
        "<style>@font-face {{ src: url('{}') }}</style>",
        '<p style="background: url({})">',
    ],
)
@pytest.mark.parametrize("address", ["https://example.invalid/a", "//example.invalid/a", "a.png"])
def test_an_outside_resource_is_found_in_the_page_and_in_a_figure(markup, address):
    markup = markup.format(address)
    figure = SVG + base64.b64encode(f"<svg>{markup}</svg>".encode()).decode()
    assert outside(f"<body>{markup}</body>") == {address}
    assert outside(f'<img src="{figure}">') == {address}


def test_an_address_that_matplotlib_wrote_and_a_script_are_found():
    assert outside(page_with_a_figure()) == set()
    assert outside(page_with_a_figure("https://example.invalid/a")) == {"https://example.invalid/a"}
    assert outside(page_with_a_figure() + "<script>fetch(somewhere)</script>") == {"<script>"}
