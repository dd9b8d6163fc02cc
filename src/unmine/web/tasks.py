"""What the workbench's jobs do. Each calls the public API, writes into its own folder and returns plain values.

`files` in a task's answer names what the browser may download.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import unmine
from unmine.declaration import given
from unmine.errors import CannotHideError
from unmine.job.audit import Audit
from unmine.model.thresholds import AUTO, USUAL_MARGIN
from unmine.options import ReadOptions, ThresholdOptions
from unmine.report import headline, money, wording
from unmine.report.advice import Action
from unmine.runtime import progress
from unmine.web.command import hide_command
from unmine.web.difference import difference
from unmine.web.form import as_typed, without_flags
from unmine.web.preview import preview
from unmine.web.tables import save_table

Options = dict[str, Any]
_FRAMED = "framed.html"
_NO_CHEAPER = "There is nothing cheaper here: every secret is a link, and both protections erase it."
_MEANINGS = {
    "lost": "Innocent patterns that can no longer be mined.",
    "ghost": "Patterns that can be mined from the release, but not from the original.",
    "learned": "Secrets that a recipient still gets, by mining at a lower threshold.",
    "spotted": "Secrets that look odd enough for a suspicious recipient to guess.",
    "edits": "Items that were removed, added or moved.",
    "information_loss": "How far the counts of the patterns to keep have changed.",
    "border_loss": "The share of the longest innocent patterns that are no longer such.",
    "seconds": "The method's own time.",
}


def read(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    return preview(data, options)


def mine(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    source = unmine.read(data, **given(ReadOptions.pick(options)))
    found = unmine.mine(source, **given(ThresholdOptions.pick(options)))
    progress.report("Listing")
    itemsets, rules = getattr(found, "paths", found.itemsets), getattr(found, "path_rule_list", found.rule_list)
    save_table(itemsets, source.labels, folder / "itemsets.arrow")
    if rules is not None:
        save_table(rules, source.labels, folder / "rules.arrow")
    return {"itemsets": len(itemsets), "rules": None if rules is None else len(rules)}


def hide(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    result = unmine.hide(data, **options)
    release = f"release-{_now()}-{data}"
    result.write(folder / release)
    shown = _reported(result, result.audit, folder, folder / release)
    command, needed = hide_command(origin, release, options)
    for name, text in needed.items():
        (folder / name).write_text(text, "utf-8")
    return shown | {
        "data": data,
        "actions": list(map(_as_change, result.audit.actions)),
        "notes": [*headline.untrue(result.audit), *map(without_flags, result.notes)],
        "release": release,
        "command": command,
        "repeatable": "time_limit" not in options,
        "needed": list(needed),
        "files": [release, *shown["files"], *needed],
    }


def verify(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    audit = unmine.verify(data, **options)
    original = options["original"].name if "original" in options else None
    shown = {"data": data, "original": original, "actions": _after_check(audit, bool(original))}
    return _reported(audit, audit, folder, None) | shown


def _after_check(audit: Audit, has_original: bool) -> list[dict[str, Any]]:
    """A warning's remedy is a change to the hiding of the original, so only with that does it get a button."""
    found = [action if has_original else replace(action, label=None) for action in audit.actions]
    # A check knows no method, and the form may name one that has no stronger protection.
    found = [
        replace(each, options={"method": None, **each.options}) if "margin" in each.options else each for each in found
    ]
    if exposed := [wording.line_text(audit, each) for each in audit.secrets if not (each.hidden or each.given_away_by)]:
        label = f"Hide the secrets in {'the original' if has_original else 'this file'}"
        found.insert(0, Action(label, "", text=f"A recipient can find {wording.some(exposed)}."))
    return list(map(_as_change, found))


def costs(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    """What each protection would cost. Nothing is written."""
    found: dict[str, Any] = {}
    audits = []
    for name, margin in (("stronger", AUTO), ("cheaper", USUAL_MARGIN)):
        progress.report(f"Running the {name} protection")
        try:
            audit = unmine.hide(data, **options, margin=margin).audit
        except CannotHideError as error:
            found[name] = {"tone": "bad", "verdict": without_flags(str(error)), "cost": []}
            continue
        found[name] = _summary(audit)
        audits.append(audit)
        if all((each.policy or each.secret).is_link for each in audit.secrets):  # The same search would run again.
            return {"cheaper": {"tone": "", "verdict": _NO_CHEAPER, "cost": []}} | found
    return found | ({"difference": difference(*audits)} if len(audits) == 2 else {})


def _as_change(action: Action) -> dict[str, Any]:
    """A warning, and what its button does to the form."""
    lists = {name: value for name, value in action.options.items() if isinstance(value, list)}
    texts = {name: as_typed(value) for name, value in action.options.items() if name not in lists}
    shown = {"text": action.text, "reason": action.reason, "label": action.label}
    return shown | {"form": texts, "add": lists | {"secrets": action.lines}, "replaces": list(action.replace_secrets)}


def _now() -> str:
    """For the names of downloads, so that those of two runs cannot be mixed up."""
    return f"{datetime.now().astimezone():%Y%m%d-%H%M%S}"


def _summary(audit: Audit) -> dict[str, Any]:
    cost = (headline.whole_cost(audit), wording.shortened(audit), money.summary(audit))
    return {"tone": wording.tone(audit), "verdict": wording.verdict(audit), "cost": list(filter(None, cost))}


def _reported(subject: "unmine.Result | Audit", audit: Audit, folder: Path, release: Path | None) -> dict[str, Any]:
    """Write the report, and a copy for the page that names its fields in place of flags."""
    report = f"private-{'report' if release else 'check'}-{_now()}.html"
    unmine.write_report(subject, folder / report, release=release)
    head, end, body = (folder / report).read_text("utf-8").partition("</head>")
    (folder / _FRAMED).write_text(head + end + without_flags(body), "utf-8")
    files = {"report": report, "framed": _FRAMED, "files": [report, _FRAMED]}
    return _summary(audit) | files | {"answer": headline.answer(audit)}


def compare(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    from unmine.comparison.tables import COLUMNS, row_cells

    comparison = unmine.compare(data, **options)
    progress.report("Drawing charts")
    prefix = f"private-comparison-{_now()}-"
    saved = {path.name: path.rename(folder / f"{prefix}{path.name}").name for path in comparison.save(folder)}
    charts = [name.removesuffix(".svg") for name in saved if name.endswith(".svg")]
    return {
        "figures": {title: _MEANINGS[name] for name, title in COLUMNS.items()},
        "rows": [
            {
                "method": row.method,
                "status": row.status,
                "message": without_flags(row.message or ""),
                "cells": row_cells(row),
            }
            for row in comparison
        ],
        "tables": [saved[name] for name in saved if name.startswith("results.")],
        "charts": {chart: [saved[name] for name in saved if name.startswith(f"{chart}.")] for chart in charts},
        "files": list(saved.values()),
    }


TASKS: dict[str, Callable[[str, str, Path, Options], dict[str, Any]]] = {
    "read": read,
    "mine": mine,
    "costs": costs,
    "hide": hide,
    "verify": verify,
    "compare": compare,
}
