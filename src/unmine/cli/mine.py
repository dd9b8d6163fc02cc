"""`unmine mine`."""

import sys
from collections.abc import Callable, Mapping
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import unmine
from unmine.cli.options import (
    Data,
    Force,
    Json,
    Output,
    command,
    paths,
)
from unmine.declaration import given
from unmine.options import (
    JobOptions,
    MineOptions,
    ReadOptions,
    SecretOptions,
    SparkOptions,
    TermOptions,
    ThresholdOptions,
)
from unmine.report.terminal import plain, say, showing_progress, table
from unmine.report.wording import counted, mined_text
from unmine.runtime.output import check_output, staged

if TYPE_CHECKING:
    from unmine.patterns.listing import Patterns

_SHOWN = 20
Figures = Mapping[str, Callable[[Any], str]]
"""The columns that follow a pattern's count, by heading."""
_SUPPORT: Figures = {"Support": "{0.support:.2%}".format}
_PATH_RULE: Figures = {"Confidence": "{0.confidence:.2%}".format}
_RULE: Figures = {"Confidence": "{0.confidence:.1%}".format, "Lift": "{0.lift:.2f}".format}


@command
def mine(
    data: Data,
    /,
    *,
    filed: JobOptions,
    thresholds: ThresholdOptions,
    listing: MineOptions,
    named: SecretOptions,
    terms: TermOptions,
    output: Output = None,
    force: Force = False,
    json: Json = False,
    reading: ReadOptions,
    where: SparkOptions,
) -> None:
    """List the items that are often together (frequent itemsets) and, with --confidence, rules.

    A terminal shows the commonest; a pipe or -o gets them all, as lines that load as secrets. With
    --secret, only those that contain one are listed, so `--secret "*BAG*"` finds what there is to protect.

    `unmine mine sales.csv --support 2% --confidence 60% -o patterns.txt`

    Parameters
    ----------
    data
        A file; several, a folder or a pattern; or a database's file or URL.
    output
        Where to write the patterns.
    """
    inputs = paths(data, named.secrets, filed.job, terms.catalog)
    if output:
        check_output(output, inputs, force)
    with showing_progress():
        found = unmine.mine(data, secrets=named.together(), **given(terms, thresholds, listing, reading, where))
        if output:
            with staged(output, inputs, force=force) as draft, draft.open("w", encoding="utf-8") as file:
                file.writelines(line + "\n" for line in found.lines())
    if json:
        _stream_json(found)
    elif output or sys.stdout.isatty():
        _summarise(found, output)
    else:
        sys.stdout.writelines(plain(line) + "\n" for line in found.lines())


def _stream_json(found: "Patterns") -> None:
    """Millions of patterns must never be Python objects all at once."""
    batch = 10_000
    for place, (key, listing) in enumerate(found.listings().items()):
        sys.stdout.write(f'{", " if place else "{"}"{key}": [')
        for start in range(0, len(listing), batch):
            text = dumps([found.described(pattern) for pattern in listing[start : start + batch]])[1:-1]
            sys.stdout.write(f", {text}" if start else text)
        sys.stdout.write("]")
    sys.stdout.write("}\n")


def _summarise(found: "Patterns", output: Path | None) -> None:
    def show(listed: Any, noun: str, figures: Figures, where: str = "") -> None:
        say(counted(len(listed), noun) + where, "bold")
        if len(listed) and not output:
            rows = (
                (mined_text(found.labels, each), f"{each.count:,}", *(spell(each) for spell in figures.values()))
                for each in listed.commonest_first()[:_SHOWN]
            )
            table((noun.capitalize(), "Count", *figures), rows, numbers=range(1, 2 + len(figures)))

    listings = found.listings()
    if "paths" in listings:
        show(listings["paths"], "path", _SUPPORT)
        if listings.get("path_rules", ()) != ():
            show(listings["path_rules"], "path rule", _PATH_RULE)
    else:
        for name, itemsets in (found.borders or {"": found.itemsets}).items():
            show(itemsets, "itemset", _SUPPORT, name and f" on the {name.replace('_', ' ')}")
    if found.rule_list is not None:
        show(found.rule_list, "rule", _RULE)
    if output:
        say(f"Wrote {output}.")
    elif any(len(listing) > _SHOWN for listing in listings.values()):
        say(f"These are the {_SHOWN} commonest. Use -o FILE or --json for all.")
