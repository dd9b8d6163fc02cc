"""Users' text in a spreadsheet, a notebook or a command, where it must stay text."""

import re
import shlex
import sys
from collections.abc import Iterable
from html import escape

NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
"""Classes that keep a notebook's MathJax from reading an item such as $x$ as a formula."""
_BARE_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+|[\d.]+%", re.ASCII)
_LIVE_IN_POWERSHELL = re.compile(r"[`\u201c-\u201e]|\$(?! |\Z)")


def shell_word(text: str) -> str:
    """The text as one argument of a command that the user may paste."""
    return windows_word(text) if sys.platform == "win32" else shlex.quote(text)


def windows_word(text: str) -> str:
    """cmd and PowerShell share only double quotes. Where they differ, this is for PowerShell, and inert in cmd."""
    if _BARE_ON_WINDOWS.fullmatch(text):
        return text
    text = _LIVE_IN_POWERSHELL.sub(r"`\g<0>", text).replace('"', '""').replace("\r", "`r").replace("\n", "`n")
    return '"' + re.sub(r"\\+\Z", r"\g<0>\g<0>", text) + '"'  # A backslash would escape the last quote.


def suits_every_shell(text: str) -> bool:
    """Whether `shell_word` is sure to arrive as it is. cmd would take %this% for a variable."""
    return sys.platform != "win32" or (text.count("%") < 2 and windows_word(text) in (text, f'"{text}"'))


def inert_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def html_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    return (
        f"<table><thead>{_row('th', header)}</thead><tbody>{''.join(_row('td', row) for row in rows)}</tbody></table>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
