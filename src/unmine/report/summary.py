"""The audit in words that a steward takes in at a glance."""

from pathlib import Path
from typing import TYPE_CHECKING

from unmine.report import headline, money, wording
from unmine.report.terminal import say, table
from unmine.report.wording import counted

if TYPE_CHECKING:
    from unmine.audit.findings import Findings
    from unmine.io.dataset import Dataset
    from unmine.jobfile.file import JobRecord

_MOST_SECRETS = 60
_EXAMPLES = 3
_MOST_PAYING = 5
_STYLES = {"good": "bold green", "warn": "bold yellow", "bad": "bold red"}


def show_reading(source: "Dataset") -> None:
    size = f"{counted(len(source), 'basket')}, {counted(len(source.baskets.names), 'item')}"
    say(f"Read {source.path or 'the database'}: {size} ({source.reading}).")


def show_job(job: "JobRecord | None") -> None:
    """A --secret that was meant to add to the file's must not replace them unseen."""
    if job and job.replaced:
        say(f"The command line replaces these keys of {job.path}: {', '.join(job.replaced)}.", "yellow")


def show_secrets(audit: "Findings") -> None:
    """The verdict, then each secret against its threshold and against chance, the worst first."""
    say(wording.verdict(audit), _STYLES[wording.tone(audit)])
    if cost := headline.whole_cost(audit):
        say(cost)
    say()
    shown = wording.worst_first(audit)[:_MOST_SECRETS]
    table(wording.secret_columns(audit), (wording.secret_row(audit, each) for each in shown), numbers=(1, 2, 3, 4))
    if len(audit.secrets) > len(shown):
        say(f"  ... and {len(audit.secrets) - len(shown):,} more, which --json lists.")
    say()
    for line in wording.matches(audit):
        say(line)
    if views := wording.views(audit):
        say(views)


def show_cost(audit: "Findings", bound: str = "") -> None:
    """What was lost and what changed. `bound` finishes the line on side effects."""
    if (effects := audit.effects) is None:
        say("Pass --original to see what the release cost.")
        return
    say(wording.side_effects(audit, bound))
    for title, patterns in (("lost", effects.lost), ("ghosts", effects.ghost)):
        if len(patterns):
            texts = (wording.mined_text(audit.provenance.labels, each) for each in patterns.commonest(_EXAMPLES))
            say(f"  Commonest {title}: {'; '.join(texts)}")
    if shortened := wording.shortened(audit):
        say(f"  {shortened}")
    say(wording.changes(audit))
    if value := money.summary(audit):
        say(value)
    if paid := money.paid_most(audit):
        table(paid[0], paid[1:][:_MOST_PAYING], numbers=range(1, len(paid[0])))


def show_remarks(title: str, remarks: list[str]) -> None:
    for remark in remarks:
        say(f"{title}: {remark}", "yellow")


def show_report(path: Path | None) -> None:
    if path:
        say(f"Wrote the report {path}. It names the secrets: keep it private.")
