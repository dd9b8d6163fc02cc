"""The private report: one HTML page with no script, which needs no other file."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from unmine.audit.findings import Findings, by_role
from unmine.io.sources.locations import files_in
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import AUTO, USUAL_MARGIN, percent
from unmine.options import MethodChoice
from unmine.report import advice, cost, headline, money, pictures, secrets, wording
from unmine.runtime import progress
from unmine.runtime.output import staged

_MEANINGS: dict[str, dict[object, str]] = {
    "method": {MethodChoice().method: "the default"},
    "margin": {AUTO: "the stronger protection", USUAL_MARGIN: "the cheaper protection"},
}


def write_html(
    audit: Findings, notes: Sequence[str], bound: int | None, path: Path, force: bool, release: Path | None
) -> None:
    """Write the report, for its owner's eyes only. `release` is the file that a result was written to, for its hash."""
    is_local = not isinstance(audit.release, RemoteBaskets)  # A cluster's folder is too large for one machine to hash.
    files = {**audit.provenance.files, **by_role(release=files_in(release) if release and is_local else release)}
    with staged(path, files.values(), force=force, private=True) as draft:
        progress.report("Writing the report")
        draft.write_text(_render(audit, notes, bound, files), "utf-8", "replace")


def _render(audit: Findings, notes: Sequence[str], bound: int | None, files: dict[str, Path]) -> str:
    environment = Environment(
        loader=PackageLoader("unmine.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "share": "{:.2%}".format, "clip": cost.clip}
    return environment.get_template("report.html").render(
        audit=audit,
        wording=wording,
        headline=headline,
        date=f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        actions=advice.actions(audit),
        money=money,
        notes=notes,
        bound=wording.lower_bound(audit, bound),
        secrets=secrets.secret_cards(audit),
        feed=pictures.feed_stack(audit),
        stacks=pictures.cost_stacks(audit),
        most_items=cost.MOST_ITEMS,
        groups=secrets.group_rows(audit),
        lists=cost.pattern_lists(audit),
        items=cost.paying_items(audit),
        spread=cost.spread(audit),
        settings=_settings(audit),
        files=[(role, path.name, _sha256(path)) for role, path in files.items() if role != "job file"],
        job=audit.provenance.job,  # It was hashed as it was read.
    )


def _settings(audit: Findings) -> dict[str, Any]:
    thresholds = audit.thresholds
    found = {
        "support": thresholds.support,
        "confidence": thresholds.confidence and percent(thresholds.confidence),
        "max length": thresholds.max_length,
        "max gap": thresholds.max_gap,
        "within": ", ".join(audit.within) or None,
        **audit.provenance.settings,
        "version": f"unmine {version('unmine')}",
    }
    for name, meanings in _MEANINGS.items():
        if found.get(name) in meanings:
            found[name] = f"{meanings[found[name]]} ({found[name]})"
    return {
        name.replace("_", " "): ("yes" if value else "no") if isinstance(value, bool) else value
        for name, value in found.items()
        if value is not None
    }


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"not hashed: {error.strerror}"
