"""DuckDB files. A connection can reach no other file and no network, so it never fetches an extension."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from unmine.errors import InputError
from unmine.io.sources.fields import Field, InexactError, is_same
from unmine.io.sources.tables import Snapshot, Table, bad_query, cause, choose_table, missing_driver, quoted

NAME = "DuckDB"
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "arrow_large_buffer_size": True,
    "temp_directory": "",
}
_TABLES = """
    SELECT table_schema, table_name, table_schema = current_schema() FROM information_schema.tables
    WHERE table_catalog = current_database() ORDER BY ALL
"""
_QUOTED = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*\"""")
_END = re.compile(r";(\s|;|--[^\n']*(\n|\Z))*\Z")
"""DuckDB puts a query in brackets to select from it, and there it cannot have a semicolon."""
_NOT_IN_ARROW = re.compile(r"\b(U?HUGEINT|BIT|BIGNUM|VARINT|INTERVAL|GEOMETRY|TIME WITH TIME ZONE|UNION|VARIANT)\b")
_OF_ANY_TYPE = re.compile(r"\b(UNION|VARIANT)\b")
"""The text of such a value does not say which type it has."""


def _driver() -> Any:
    try:
        import duckdb
    except ImportError:
        raise missing_driver(NAME, "duckdb") from None
    return duckdb


@contextmanager
def _connected(path: Path, read_only: bool = True) -> Iterator[Any]:
    duckdb = _driver()
    try:
        # DuckDB would take a relative name such as md:sales for the address of a service.
        with duckdb.connect(str(path.absolute()), read_only=read_only, config=_SETTINGS) as connection:
            # It forbids setting temp_directory, and on Windows DuckDB would apply it first of the settings.
            connection.execute("SET enable_external_access = false")
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        if read_only:
            raise InputError(f"{path}: this DuckDB database cannot be read: {cause(error)}.", "data") from None
        raise InputError(f"Cannot write {path.name}: {cause(error)}.", "output") from None


def _tables(connection: Any) -> list[Table]:
    return [Table(*row) for row in connection.execute(_TABLES).fetchall()]


def tables(path: Path) -> list[Table]:
    with _connected(path) as connection:
        return _tables(connection)


def read(path: Path, table: str | None, query: str | None) -> Snapshot:
    duckdb = _driver()
    with _connected(path) as connection:
        connection.begin()
        if not query:
            source = choose_table(path, _tables(connection), table)
            return Snapshot(_fetched(connection.sql(f"SELECT * FROM {_in_file(connection, source)}")), source)
        try:
            kinds = [statement.type for statement in connection.extract_statements(query)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise bad_query(path, f"it is {' and '.join(kind.name for kind in kinds) or 'empty'}")
            return Snapshot(_fetched(connection.sql(_END.sub("", query))), None)
        except duckdb.Error as error:
            raise bad_query(path, cause(error)) from None


def _in_file(connection: Any, table: Table) -> str:
    """A schema that is named like the file would be ambiguous."""
    return f"{quoted(connection.execute('SELECT current_database()').fetchall()[0][0])}.{table.sql}"


def _fetched(rows: Any) -> list[Field]:
    types = list(map(str, rows.types))
    carriers = list(map(_carrier, types))
    picks = (f"CAST(#{at} AS {kind}) AS c{at}" if kind else f"#{at} AS c{at}" for at, kind in enumerate(carriers, 1))
    columns = rows.project(", ".join(picks)).to_arrow_table().columns
    fields = []
    for name, values, kind, carrier in zip(rows.columns, columns, types, carriers, strict=True):
        bare = _QUOTED.sub("", kind)
        is_text = carrier == "VARCHAR" and not kind.startswith("ENUM")
        fields.append(Field(name, values, {NAME: kind}, bare * is_text, bool(_OF_ANY_TYPE.search(bare))))
    return fields


def _carrier(kind: str) -> str | None:
    """The type in which a column goes through Arrow unharmed, if its own does not."""
    bare = _QUOTED.sub("", kind)
    if bare in ("HUGEINT", "UHUGEINT"):  # The type of any sum of integers.
        return "DECIMAL(38,0)"
    if labels := re.fullmatch(r"ENUM\([, ]*\)((?:\[\])*)", bare):
        return f"VARCHAR{labels[1]}"
    return "VARCHAR" if _NOT_IN_ARROW.search(bare) else None


def without_labels(kind: str, lost: set[str]) -> str:
    """An ENUM, or a list of one, less some of its labels."""
    kept = [text for text in _QUOTED.findall(kind) if text[1:-1].replace("''", "'") not in lost]
    return f"ENUM({', '.join(kept)}){kind.rpartition(')')[2]}" if kept else f"VARCHAR{kind.rpartition(')')[2]}"


def write(fields: Sequence[Field], name: str, path: Path) -> None:
    """One statement fills a new file, so it has no deleted row and no old statistics."""
    columns = [field.typed() for field in fields]
    picks = [
        f"CAST(c{at} AS {field.declared[NAME]})" if NAME in field.declared else f"c{at}"
        for at, field in enumerate(fields)
    ]
    heads = ", ".join(f"{pick} AS {quoted(field.name)}" for pick, field in zip(picks, fields, strict=True))
    with _connected(path, read_only=False) as connection:
        rows = connection.from_arrow(pa.table({f"c{at}": column for at, column in enumerate(columns)}))
        rows.project(heads).create(quoted(name))
        connection.execute("CHECKPOINT")
    for field, column, found in zip(fields, columns, read(path, name, None).fields, strict=True):
        is_declared = field.declared.get(NAME) in (None, found.declared[NAME])
        if found.name != field.name or not is_declared or not is_same(column, found.values):
            raise InexactError(field.name)
