"""SQLite files, through Python's own driver, which gives each cell in the type that it is stored in."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from unmine.errors import InputError
from unmine.io.sources.fields import Field, InexactError
from unmine.io.sources.tables import Snapshot, Table, bad_query, cause, choose_table, quoted

NAME = "SQLite"
_BATCH = 500
"""Rows to fetch at a time. More would set off the garbage collector, which walks all the cells read so far."""
_TABLES = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
_PLAIN_TYPE = re.compile(r"([A-Za-z_][\w ]*(\([\d ,+-]*\))?)?")
_STRICT_TYPES = {"INT", "INTEGER", "REAL", "TEXT", "BLOB", "ANY"}
_TYPES = {
    "BOOLEAN": pa.types.is_boolean,
    "INTEGER": pa.types.is_integer,
    "REAL": pa.types.is_floating,
    "BLOB": lambda kind: pa.types.is_binary(kind) or pa.types.is_large_binary(kind),
    "DATE": pa.types.is_date,
    "TIMESTAMP": pa.types.is_timestamp,
}


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    address = quote(bytes(path.absolute()), safe="")  # SQLite refuses what `as_uri` makes of a Windows share.
    try:
        with closing(sqlite3.connect(f"file:{address}?mode=ro", uri=True)) as connection:
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("BEGIN")
            yield connection
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"{path}: this SQLite database cannot be read: {cause(error)}.", "data") from None


def _tables(connection: sqlite3.Connection) -> list[Table]:
    return [Table("main", name, True) for (name,) in sorted(connection.execute(_TABLES))]


def tables(path: Path) -> list[Table]:
    with _reading(path) as connection:
        return _tables(connection)


def read(path: Path, table: str | None, query: str | None) -> Snapshot:
    with _reading(path) as connection:
        known = _tables(connection)
        source = _as_view(path, connection, query) if query else choose_table(path, known, table)
        declared = connection.execute("SELECT type FROM pragma_table_xinfo(?, ?) WHERE hidden != 1", source[1::-1])
        # An index that has every column would give the rows in its own order.
        cursor = connection.execute(query or f"SELECT * FROM {source.sql} NOT INDEXED")
        columns: list[list[Any]] = [[] for _ in cursor.description]
        while rows := cursor.fetchmany(_BATCH):
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                column += cells
        described = zip(cursor.description, declared, columns, strict=True)
        fields = [Field(name, None, {NAME: kind}).with_cells(cells) for (name, *_), (kind,), cells in described]
    return Snapshot(fields, None if query else source)


def _as_view(path: Path, connection: sqlite3.Connection, query: str) -> Table:
    """Only one SELECT can be a view, and a view has its columns' declared types. This one stays in memory."""
    view = Table("temp", "the query", False)
    try:
        connection.execute(f"CREATE VIEW {view.sql} AS {query}")
        connection.execute(f"SELECT * FROM {view.sql} LIMIT 0")
    except (sqlite3.Error, ValueError) as error:
        raise bad_query(path, cause(error)) from None
    return view


def write(fields: Sequence[Field], name: str, path: Path) -> None:
    """Rows go into a new file in their order, so the rowids have no gap and no page was ever freed."""
    types, columns = list(map(_declared, fields)), list(map(_stored, fields))
    spelt = (kind if _PLAIN_TYPE.fullmatch(kind) else quoted(kind) for kind in types)
    heads = ", ".join(f"{quoted(field.name)} {kind}".strip() for field, kind in zip(fields, spelt, strict=True))
    # In any other table, a column of the type ANY would turn the text 007 into a number.
    strict = " STRICT" * ({"ANY"} <= {kind.upper() for kind in types} <= _STRICT_TYPES)
    try:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute(f"CREATE TABLE {quoted(name)} ({heads}){strict}")
            marks = ", ".join("?" * len(fields))
            connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({marks})", zip(*columns, strict=True))
    except sqlite3.Error as error:
        raise InputError(f"Cannot write {path.name}: {cause(error)}.", "output") from None
    for found, kind, cells in zip(read(path, name, None).fields, types, columns, strict=True):
        if found.declared[NAME].upper() != kind.upper() or found.cells() != cells:
            raise InexactError(found.name)


def _declared(field: Field) -> str:
    kind = field.values.type
    if NAME in field.declared:
        return field.declared[NAME]
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision},{kind.scale})"
    return next((name for name, test in _TYPES.items() if test(kind)), "TEXT")


def _stored(field: Field) -> list[Any]:
    """SQLite has only integers, floats, text and bytes."""
    kind = field.values.type
    if NAME in field.declared:
        return field.cells()
    if pa.types.is_temporal(kind) or pa.types.is_nested(kind):
        return field.texts()
    if pa.types.is_decimal(kind) or kind == pa.uint64():
        return [None if cell is None else _number(field.name, cell) for cell in field.cells()]
    return field.cells()


def _number(name: str, value: Decimal | int) -> int | float:
    """A decimal is a float, if the shortest spelling of that is the decimal again."""
    if value == int(value) and abs(int(value)) < 2**63:
        return int(value)
    if value == int(value) or Decimal(repr(float(value))) != value:
        raise InexactError(name)
    return float(value)
