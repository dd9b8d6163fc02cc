"""`unmine inspect`."""

from typing import TYPE_CHECKING

import unmine
from unmine.cli.options import (
    Data,
    Json,
    command,
)
from unmine.declaration import given
from unmine.options import JobOptions, ReadOptions
from unmine.report.summary import show_reading
from unmine.report.terminal import print_json, say, showing_progress, table
from unmine.runtime.escaping import shell_word

if TYPE_CHECKING:
    from unmine.io.schema import Schema

_MOST_ITEMS = 30


@command
def inspect(data: Data, /, *, filed: JobOptions, json: Json = False, reading: ReadOptions) -> None:
    """Show how a file is read: its layout, counts, commonest items, first baskets and columns' roles.

    Parameters
    ----------
    data
        A file; several, a folder or a pattern; or a database's file or URL.
    """
    with showing_progress():
        source = unmine.read(data, **given(reading))
        facts = source.describe()
    if json:
        print_json(facts)
        return
    show_reading(source)
    say(f"A basket has {facts['mean_length']:.1f} items on average, and {facts['longest']:,} at most.")
    say()

    def shown(item: str) -> str:
        return f"{item} ({source.labels[item]})" if item in source.labels else item

    rows = (
        (shown(each["item"]), f"{each['count']:,}", f"{each['count'] / len(source):.1%}") for each in facts["commonest"]
    )
    table(("Commonest items", "Baskets", "Share"), rows, numbers=(1, 2))
    say()
    if source.is_ordered:
        say(f"A sequence has {facts['mean_steps']:.1f} steps on average, and {facts['most_steps']:,} at most.")
        paths = ([" >> ".join(", ".join(map(shown, step)) for step in steps)] for steps in facts["sequences"])
        table(("First sequences",), paths)
    else:
        table(("First baskets",), ([" | ".join(map(shown, basket))] for basket in facts["samples"]))
    if source.schema.names:
        say()
        table(("Columns", "Role"), column_roles(source.schema))
    if value := facts.get("suggested_value"):
        say()
        say(f"To see what a release costs in money, and have cheap lines go first: --value {shell_word(value)}")


def column_roles(schema: "Schema") -> list[tuple[str, str]]:
    """A matrix has a column for each item, and those share a row."""
    from unmine.io.grid import listed
    from unmine.io.schema import Kind

    items = [name for name, role in schema if role.kind == Kind.ITEM]
    others = [(name, role) for name, role in schema if role.kind != Kind.ITEM]
    rows = [(name, f"{role.kind}: {role.detail}" if role.detail else str(role.kind)) for name, role in others]
    return [(listed(items, _MOST_ITEMS), str(Kind.ITEM)), *rows]
