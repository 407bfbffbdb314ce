"""How an object shows itself in a notebook."""

from collections.abc import Iterable
from html import escape


def card(title: str, lines: Iterable[str] = (), image_url: str = "", table: str = "") -> str:
    """HTML with every word escaped, since names come from users' files. pandas escapes `table`."""
    text = "".join(f"<br>{escape(line)}" for line in lines)
    image = f'<img src="{escape(image_url)}" alt="{escape(title)}">' if image_url else ""
    # The classes keep Jupyter from typesetting what lies between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b>{text}</p>'
        f"{table}{image}</div>"
    )
