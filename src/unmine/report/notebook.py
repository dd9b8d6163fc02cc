"""An audit as a notebook shows it. It takes its colours from the notebook's theme."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from unmine.report import advice, headline, money, wording
from unmine.runtime.escaping import NO_FORMULAS, html_table

if TYPE_CHECKING:
    from unmine.audit.findings import Findings

_MOST_SECRETS = 30
_COLOURS = {"good": "#1a7f55", "warn": "#d98e04", "bad": "#c62f2f"}


def notebook_html(audit: "Findings", notes: Iterable[str] = ()) -> str:
    rows = [wording.secret_row(audit, each) for each in wording.worst_first(audit)[:_MOST_SECRETS]]
    more = len(audit.secrets) - len(rows)
    lines = [f"... and {more:,} more." if more else None, *wording.matches(audit), wording.views(audit)]
    if audit.effects:
        lines += [wording.side_effects(audit), wording.shortened(audit), wording.changes(audit), money.summary(audit)]
    lines += [f"Warning: {each.warning}" for each in advice.actions(audit)] + [f"Note: {note}" for note in notes]
    return (
        f'<div class="{NO_FORMULAS}" '
        f'style="border-left:4px solid {_COLOURS[wording.tone(audit)]};padding-left:1em">'
        f"<p><strong>{escape(wording.verdict(audit))}</strong> {headline.answer(audit)} "
        f"{escape(headline.whole_cost(audit) or '')} Private: this names the secrets.</p>"
        f"{html_table(wording.secret_columns(audit), rows)}"
        f"{''.join(f'<p>{escape(line)}</p>' for line in lines if line)}</div>"
    )
