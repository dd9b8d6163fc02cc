"""PostgreSQL, through psycopg. Values come as the server's own text, which is exact, and Arrow gives them types.

No message repeats the URL, or what the driver makes of one that it cannot parse: either may hold the password.
"""

import re
from collections.abc import Sequence
from datetime import time
from typing import Any

import pyarrow as pa
from pyarrow import compute

from unmine.errors import InputError
from unmine.io.sources.fields import TEXT, Field
from unmine.io.sources.tables import Snapshot, Table, bad_query, cause, choose_table, missing_driver, quoted

NAME = "PostgreSQL"
SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
"""SQLAlchemy's URLs name a driver too."""
_BATCH = 50_000
_PATIENCE = {"connect_timeout": "30", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
"""A server that falls silent is given up after a minute, unless the URL says otherwise."""
_SETTINGS = """
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';
    SET LOCAL synchronize_seqscans = off; SET LOCAL cursor_tuple_fraction = 1
"""
_TABLES = """
    SELECT nspname, relname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1, 2
"""
_PRIMARY_KEY = """
    SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)
    WHERE conrelid = %s::regclass AND contype = 'p' ORDER BY array_position(conkey, attnum)
"""
_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    **dict.fromkeys(("text", "varchar", "bpchar", "name"), TEXT),
}
_IN_DUCKDB = {"uuid": "UUID", "json": "JSON", "jsonb": "JSON"}
_MOST_DIGITS = 38


def read(url: str, table: str | None, query: str | None) -> tuple[Snapshot, str]:
    """The rows of a table or a query, and the database's name and host as they may be shown."""
    try:
        import psycopg
    except ImportError:
        raise missing_driver(NAME, "postgres") from None
    settings = _PATIENCE | _parsed(url) | {"client_encoding": "UTF8"}
    try:
        connection = psycopg.connect(psycopg.conninfo.make_conninfo(**settings))
    except psycopg.Error as error:
        raise InputError(f"Cannot connect to PostgreSQL: {cause(error)}.", "data") from None
    shown = f"{connection.info.dbname} at {connection.info.host}"
    where = f"The database {shown}"
    try:
        connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
        return _snapshot(connection, where, table, query), shown
    except psycopg.Error as error:
        if connection.broken:
            fault = f"{where}: the connection was lost before all rows were read: {cause(error)}"
            raise InputError(f"{fault}. Run the job again.", "data") from None
        if query:
            raise bad_query(where, cause(error)) from None
        raise InputError(f"{where} cannot be read: {cause(error)}.", "table") from None
    finally:
        connection.close()  # Nothing is ever committed.


def _parsed(url: str) -> dict[str, Any]:
    """The URL's parts. A bare @ or / would make a part of the password a host or a port, to be sent or shown."""
    import psycopg

    rest = SCHEME.sub("", url, count=1)
    try:
        found = psycopg.conninfo.conninfo_to_dict(f"postgresql://{rest}")
    except (psycopg.Error, UnicodeError):
        found = None
    user, at, address = rest.partition("@")
    is_unclear = bool(at and ("@" in address or "/" in user or re.search(r"\?\w+=", user)))
    if found is None or is_unclear or "\0" in url or not re.fullmatch(r"[\d,]*", str(found.get("port", ""))):
        raise InputError(
            "The URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE. In any of those "
            "parts, write @ as %40, / as %2F, ? as %3F, & as %26, % as %25 and a space as %20.",
            "data",
        )
    return found


def _snapshot(connection: Any, where: str, table: str | None, query: str | None) -> Snapshot:
    connection.execute(_SETTINGS)
    if query:
        return Snapshot(_fetched(connection, query), None)
    source = choose_table(where, [Table(*row) for row in connection.execute(_TABLES)], table)
    # An update moves a row, so only a key gives the same rows in the same order, and with them the same release.
    key = ", ".join(quoted(name) for (name,) in connection.execute(_PRIMARY_KEY, [source.sql]))
    return Snapshot(_fetched(connection, f"SELECT * FROM {source.sql}" + f" ORDER BY {key}" * bool(key)), source)


def _fetched(connection: Any, query: str) -> list[Field]:
    """The server declares a cursor only for one statement that is a SELECT, so none can end the transaction."""
    from psycopg.types.string import TextLoader

    with connection.cursor("unmine") as cursor:
        for info in cursor.adapters.types:
            cursor.adapters.register_loader(info.oid, TextLoader)
        cursor.execute(query)
        described = [(each, cursor.adapters.types.get(each.type_code)) for each in cursor.description or ()]
        kinds = [pa.large_list(TEXT) if info and each.type_code == info.array_oid else TEXT for each, info in described]
        chunks: list[list[Any]] = [[] for _ in described]
        while rows := cursor.fetchmany(_BATCH):
            for parts, kind, (each, _), cells in zip(chunks, kinds, described, zip(*rows, strict=True), strict=True):
                parts.append(_texts(each.name, cells, kind))
    columns = zip(described, chunks, kinds, strict=True)
    return [_field(each, info and info.name, pa.chunked_array(parts, kind)) for (each, info), parts, kind in columns]


def _texts(name: str, cells: Sequence[Any], kind: Any) -> Any:
    try:
        return pa.array(cells, kind)
    except pa.ArrowException:
        fault = f"The column {name} has arrays of several dimensions"
        raise InputError(f"{fault}. Leave it out of a --query, or cast it to text there.", "query") from None


def _field(column: Any, kind: str | None, texts: Any) -> Field:
    """`kind` is the name of the type or, for an array, of its elements. A database's own types have none."""
    is_array = texts.type != TEXT
    if kind not in (*_TYPES, "numeric", "time", "bytea"):
        declared = {"DuckDB": _IN_DUCKDB[kind] + "[]" * is_array} if kind in _IN_DUCKDB else {}
        return Field(column.name, texts, declared, kind or "a type of the database's own")
    texts = texts.combine_chunks()
    try:
        values = _converted(column, str(kind), texts.values if is_array else texts)
    except (pa.ArrowException, ValueError):
        return Field(column.name, pa.chunked_array([texts]), as_text=str(kind), unfit=True)
    if is_array:
        values = pa.LargeListArray.from_arrays(texts.offsets, values, mask=texts.is_null())
    return Field(column.name, pa.chunked_array([values]))


def _converted(column: Any, kind: str, texts: Any) -> Any:
    if kind == "bool":
        return compute.equal(texts, "t")
    if kind == "time":
        return pa.array([text and time.fromisoformat(text) for text in texts.to_pylist()], pa.time64("us"))
    if kind == "bytea":
        return pa.array([text and bytes.fromhex(text[2:]) for text in texts.to_pylist()], pa.large_binary())
    if kind != "numeric":
        return texts.cast(_TYPES[kind])
    if column.precision and 0 <= (column.scale or 0) <= column.precision <= _MOST_DIGITS:
        return texts.cast(pa.decimal128(column.precision, column.scale or 0))
    decimals = compute.utf8_length(compute.replace_substring_regex(texts, r"^[^.]*\.?", ""))
    scale = compute.max(decimals).as_py() or 0
    if scale + (compute.max(compute.subtract(compute.utf8_length(texts), decimals)).as_py() or 0) > _MOST_DIGITS:
        raise ValueError(kind)
    return texts.cast(pa.decimal128(_MOST_DIGITS, scale))
