"""What the database engines share: choosing a table, and the words for a failure."""

from collections.abc import Sequence
from typing import NamedTuple

from unmine.errors import InputError
from unmine.io.grid import listed
from unmine.io.sources.fields import Field

QUERY_TABLE = "release"
"""The name of the table in the release of a query."""


class Table(NamedTuple):
    """A table or a view."""

    schema: str
    name: str
    is_default: bool
    """Whether its name alone finds it."""

    def __str__(self) -> str:
        return self.name if self.is_default else f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}"


class Snapshot(NamedTuple):
    """All that one reading gave."""

    fields: Sequence[Field]
    table: Table | None
    """None for a query."""


def quoted(name: str) -> str:
    """A name in the quotes that SQL allows around any."""
    return '"' + name.replace('"', '""') + '"'


def choose_table(where: object, tables: Sequence[Table], wanted: str | None) -> Table:
    """The table of that name, in any case, with or without its schema. An only table need not be named."""
    found = list(tables)
    for spelt in (str, str.casefold) if wanted else ():
        named = spelt(str(wanted))
        if found := [each for each in tables if named in (spelt(str(each)), spelt(f"{each.schema}.{each.name}"))]:
            break
    if len(found) == 1:
        return found[0]
    if not tables:
        raise InputError(f"{where} has no tables.", "table")
    fault = f"has no table {wanted!r}" if wanted and not found else "has several tables"
    names = listed(list(map(str, tables)), 30)
    raise InputError(f"{where} {fault}. Name one with --table, or give a --query. Its tables are {names}.", "table")


def cause(error: Exception) -> str:
    """The first line of what a driver says."""
    return " ".join(str(error).partition("\n")[0].split())[:300].rstrip(".")


def bad_query(where: object, fault: str) -> InputError:
    return InputError(f"{where}: the query failed: {fault}. It must be one SELECT, which only reads.", "query")


def missing_driver(engine: str, extra: str) -> InputError:
    return InputError(f'{engine} needs a driver. Install unmine with the extra "{extra}".', "data")
