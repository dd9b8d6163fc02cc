"""What the workbench's jobs do. Each calls the public API, writes into its own folder and returns plain values.

`files` in a task's answer names what the browser may download.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import unmine
from unmine.options import ReadOptions, ThresholdOptions, given
from unmine.report import wording
from unmine.runtime import progress
from unmine.web.command import hide_command
from unmine.web.tables import save_table

Options = dict[str, Any]


def read(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    source = unmine.read(data, **options)
    facts = source.describe()
    for each in facts["commonest"]:
        each["item"] = wording.labelled(source.labels, [each["item"]])
    return facts | {"reading": str(source.reading)}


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
    release, report = f"release-{data}", "private-report.html"
    result.write(folder / release)
    unmine.write_report(result, folder / report, release=folder / release)
    command, needed = hide_command(origin, release, options)
    for name, text in needed.items():
        (folder / name).write_text(text, "utf-8")
    return {
        "verdict": wording.verdict(result.audit),
        "release": release,
        "report": report,
        "command": command,
        "repeatable": "time_limit" not in options,
        "needed": list(needed),
        "files": [release, report, *needed],
    }


def compare(data: str, origin: str, folder: Path, options: Options) -> dict[str, Any]:
    from unmine.comparison.tables import COLUMNS, row_cells

    comparison = unmine.compare(data, **options)
    progress.report("Drawing charts")
    files = [path.name for path in comparison.save(folder)]
    charts = [name.removesuffix(".svg") for name in files if name.endswith(".svg")]
    return {
        "figures": list(COLUMNS.values()),
        "rows": [
            {"method": row.method, "status": row.status, "message": row.message, "cells": row_cells(row)}
            for row in comparison
        ],
        "tables": [name for name in files if name.startswith("results.")],
        "charts": {chart: [name for name in files if name.startswith(f"{chart}.")] for chart in charts},
        "files": files,
    }


TASKS: dict[str, Callable[[str, str, Path, Options], dict[str, Any]]] = {
    "read": read,
    "mine": mine,
    "hide": hide,
    "compare": compare,
}
