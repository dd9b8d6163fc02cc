"""`unmine inspect`."""

from pathlib import Path

import unmine
from unmine.cli.options import (
    Json,
    command,
)
from unmine.options import (
    ReadOptions,
    given,
)
from unmine.report.summary import show_reading
from unmine.report.terminal import print_json, say, showing_progress, table

_MOST_COLUMNS = 30


@command
def inspect(data: Path, /, *, json: Json = False, reading: ReadOptions) -> None:
    """Show how a file is read: its layout, counts, commonest items and first baskets.

    Parameters
    ----------
    data
        The file to look at.
    """
    with showing_progress():
        source = unmine.read(data, **given(reading))
        facts = source.describe()
    if json:
        print_json(facts)
        return
    show_reading(source)
    if "columns" in facts:
        say(
            f"Columns: {', '.join(facts['columns'][:_MOST_COLUMNS])}{', ...' * (len(facts['columns']) > _MOST_COLUMNS)}"
        )
    say(f"A basket has {facts['mean_length']:.1f} items on average, and {facts['longest']:,} at most.")
    say()

    def shown(item: str) -> str:
        return f"{item} ({source.labels[item]})" if item in source.labels else item

    rows = (
        (shown(each["item"]), f"{each['count']:,}", f"{each['count'] / len(source):.1%}") for each in facts["commonest"]
    )
    table(("Commonest items", "Baskets", "Share"), rows, numbers=(1, 2))
    say()
    table(("First baskets",), ([" | ".join(map(shown, basket))] for basket in facts["samples"]))
