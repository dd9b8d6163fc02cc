"""Users' text in a spreadsheet or a notebook, where it must stay text."""

from collections.abc import Iterable
from html import escape

NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
"""Classes that keep a notebook's MathJax from reading an item such as $x$ as a formula."""


def inert_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def html_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    return (
        f"<table><thead>{_row('th', header)}</thead><tbody>{''.join(_row('td', row) for row in rows)}</tbody></table>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
