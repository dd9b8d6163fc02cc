"""Telling a database from other data, and opening it. A driver is imported only when it is needed."""

import os
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from unmine.errors import InputError, is_url, without_passwords
from unmine.io.grid import Grid, listed
from unmine.options import ReadOptions

_MODULES = {"SQLite": "sqlite", "DuckDB": "duck"}
_JOURNALS = ("-wal", "-journal", ".wal")


def engine_of(data: object) -> str | None:
    """A file is known by its first bytes, whatever its name."""
    if is_url(data):
        return "PostgreSQL"
    if not isinstance(data, str | os.PathLike) or not (os.path.isfile(data) and os.access(data, os.R_OK)):  # noqa: PTH113
        return None
    with Path(data).open("rb") as file:
        head = file.read(16)
    return "SQLite" if head == b"SQLite format 3\0" else "DuckDB" if head[8:12] == b"DUCK" and b"\0" in head else None


def file_engine(name: str) -> Any:
    """The module that has `tables`, `read` and `write` for such files."""
    return import_module(f"unmine.io.sources.{_MODULES[name]}")


def open_database(data: Any, engine: str, options: ReadOptions) -> Grid:
    """All the rows of the table or the query, as they were at one moment. No connection stays open."""
    from unmine.io.containers.database import DatabaseTable
    from unmine.io.sources import postgres

    table, query, details = options.table, options.query, {"format": engine}
    if table and query:
        raise InputError("Give either --table or --query.", "query")
    if engine in _MODULES:
        path, snapshot = Path(data), file_engine(engine).read(Path(data), table, query)
    elif postgres.SCHEME.match(data):
        path, (snapshot, details["database"]) = None, postgres.read(data, table, query)
    else:
        fault = f"A URL that starts with {data.partition('://')[0]}:// cannot be read"
        raise InputError(
            f"{fault}. Give a postgresql:// URL, or the path of a file, SQLite's and DuckDB's too.", "data"
        )
    names = [field.name for field in snapshot.fields]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Each column needs a name of its own, as with AS. They are: {listed(names)}.", "query")
    details |= {"query": without_passwords(" ".join(query.split()))} if query else {"table": str(snapshot.table)}
    return DatabaseTable(snapshot, path, details)


def check_no_journal(path: Path) -> None:
    """An engine would play the journal of an older database into the release."""
    for journal in (path.with_name(path.name + ending) for ending in _JOURNALS):
        if os.path.lexists(journal):
            raise InputError(f"{journal} is the journal of another database. Choose another name.", "output")


def for_release(released: object, options: ReadOptions) -> ReadOptions:
    """The options less a `table` or `query` that was for the original, as a file or its release has just the rows."""
    engine, whole = engine_of(released), replace(options, table=None, query=None)
    if engine not in _MODULES or options == whole:
        return options if engine else whole
    from unmine.io.sources.tables import QUERY_TABLE

    names = [table.name.casefold() for table in file_engine(str(engine)).tables(Path(str(released)))]
    if options.query:
        is_release = names == [QUERY_TABLE] and not re.search(rf"(?i)\b(from|join)\s+\W?{QUERY_TABLE}\b", options.query)
    else:
        is_release = names == [str(options.table).rpartition(".")[2].casefold()]
    return whole if is_release else options
