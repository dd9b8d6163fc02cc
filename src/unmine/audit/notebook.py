"""An audit as a notebook shows it. It takes its colours from the notebook's theme."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from unmine.audit import wording

if TYPE_CHECKING:
    from unmine.audit.audit import Audit

_MOST_SECRETS = 30


def notebook_html(audit: "Audit", notes: Iterable[str] = ()) -> str:
    rows = [_row("td", wording.secret_row(audit, each)) for each in wording.exposed_first(audit)[:_MOST_SECRETS]]
    more = len(audit.secrets) - len(rows)
    lines = [f"... and {more:,} more." if more else None, wording.grouping(audit)]
    if audit.effects:
        lines += [wording.side_effects(audit), wording.shortened(audit), wording.changes(audit)]
    lines += [f"Warning: {text}" for text in wording.warnings(audit)] + [f"Note: {note}" for note in notes]
    # The two classes keep MathJax from reading an item such as $x$ as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left:4px solid {"#1a7f55" if audit.hidden else "#c62f2f"};padding-left:1em">'
        f"<p><strong>{escape(wording.verdict(audit))}</strong> Private: this names the secrets.</p>"
        f"<table><thead>{_row('th', wording.SECRET_COLUMNS)}</thead><tbody>{''.join(rows)}</tbody></table>"
        f"{''.join(f'<p>{escape(line)}</p>' for line in lines if line)}</div>"
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
