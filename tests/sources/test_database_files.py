"""SQLite and DuckDB files, judged through their own drivers."""

import csv
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import pytest

import unmine
from tests.sources.shop import FLAGS, HIDE, JOB, READ, baskets, check, lines
from unmine.model.edits import Edits

TABLE = (
    "(id INTEGER PRIMARY KEY, invoice INTEGER, sold TIMESTAMP, product TEXT, price DECIMAL(8,2), total DECIMAL(8,2))"
)
VALUES = ", ".join(f"({a}, {b}, '{c}', '{d}', {e}, {f})" for a, b, c, d, e, f in lines())
SHOP = f"CREATE TABLE sales {TABLE}; INSERT INTO sales VALUES {VALUES}; CREATE TABLE staff AS SELECT 'payroll' AS x"
ENGINES = ["sqlite", "duckdb"]


def connect(path):
    settings = {"autoinstall_known_extensions": False}
    return closing(duckdb.connect(path, config=settings) if str(path).endswith("duckdb") else sqlite3.connect(path))


def made(path, script=SHOP):
    with connect(path) as connection:
        (connection.executescript if isinstance(connection, sqlite3.Connection) else connection.execute)(script)
    return path


def ask(path, query):
    with connect(path) as connection:
        return connection.execute(query).fetchall()


def rows_of(path, table="sales"):
    if path.suffix == ".csv":
        return list(csv.reader(path.read_text().splitlines()))[1:]
    return pl.read_parquet(path).rows() if path.suffix == ".parquet" else ask(path, f"SELECT * FROM {table}")


def types_of(path, table="sales"):
    return [row[1:3] for row in ask(path, f"PRAGMA table_info('{table}')")]


@pytest.mark.parametrize("ending", [*ENGINES, "parquet", "csv"])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_table_is_released_in_any_container(tmp_path, engine, ending):
    data, release = made(tmp_path / f"shop #1 100%.{engine}"), tmp_path / f"release.{ending}"
    before = data.read_bytes()
    unmine.hide(data, table="SALES", **JOB, **READ, allow_move=ending == engine).write(release)
    check(rows_of(release))
    assert unmine.verify(release, ["tea, jam"], min_count=20, original=data, table="main.sales", **READ).rows_changed
    assert b"payroll" not in release.read_bytes()
    assert data.read_bytes() == before and {*tmp_path.iterdir()} == {data, release}
    if ending == engine:
        assert types_of(release) == types_of(data)
    if ending in ENGINES:
        assert ask(release, "SELECT max(rowid) - min(rowid) + 1 - count(*) FROM sales") == [(0,)]
        free = "SELECT free_blocks FROM pragma_database_size()" if ending == "duckdb" else "PRAGMA freelist_count"
        assert ask(release, free) == [(0,)]


@pytest.mark.parametrize("engine", ENGINES)
def test_every_command_takes_a_query(command, engine):
    data = made(Path(f"shop.{engine}"))
    query = [
        "--query",
        "WITH s AS (SELECT * FROM sales) SELECT * FROM s WHERE product NOT LIKE '%?%' ORDER BY id; -- all",
    ]
    assert json.loads(command("inspect", data, *query, *FLAGS[:4], "--json")[1])["baskets"] == 120
    assert "tea" in command("mine", data, *query, *FLAGS[:4], "--min-count", "30")[1]
    assert command("verify", data, *query, *FLAGS)[0] == 1
    assert command("hide", data, *query, *HIDE, "-o", "out.db")[0] == 0
    assert command("verify", "out.db", *FLAGS)[0] == 0
    assert command("verify", "out.db", *query, *FLAGS, "--original", data)[0] == 0
    release = Path("out.db").rename(f"out.{engine}")
    check(rows_of(release, "release"))
    assert types_of(release, "release") == types_of(data)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Its tables are sales, staff"),
        (["--table", "sale"], "has no table 'sale'"),
        (["--table", 'sales"; DROP TABLE staff; --'], "has no table"),
        (["--table", "sales", "--query", "SELECT 1"], "either --table or --query"),
        (["--query", "SELECT * FROM sale"], "sale"),
        (["--query", "SELECT * FROM sales WHERE id < 0"], "is empty"),
        (["--query", "DELETE FROM sales RETURNING *"], "one SELECT, which only reads"),
        (["--query", "WITH s AS (SELECT 1) DELETE FROM sales"], "one SELECT, which only reads"),
        (["--query", "SELECT * FROM sales; DROP TABLE staff"], "one SELECT, which only reads"),
        (["--query", "VACUUM INTO 'copy.db'"], "one SELECT, which only reads"),
        (["--query", "COPY sales TO 'copy.csv'"], "one SELECT, which only reads"),
        (["--query", "ATTACH 'copy.db' AS copy"], "one SELECT, which only reads"),
        (["--table", "sales", "--spark", "local"], "not read on Spark"),
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_fault_is_named_and_nothing_is_written(command, tmp_path, shops, engine, words, message):
    before = shops[engine].read_bytes()
    status, said = command("hide", shops[engine], *words, *HIDE, "-o", "out.sqlite", "--report", "report.html")
    assert status == 2 and message in said
    assert shops[engine].read_bytes() == before and not [*tmp_path.iterdir()]


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    return {engine: made(tmp_path_factory.mktemp("shops") / f"shop.{engine}") for engine in ENGINES}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_view_is_read_like_a_table(tmp_path, engine):
    data = made(tmp_path / f"shop.{engine}", f"{SHOP}; CREATE VIEW early AS SELECT * FROM sales WHERE invoice < 5050")
    source = unmine.read(data, table="early", **READ)
    assert list(map(sorted, source)) == list(map(sorted, baskets()[:50]))
    assert len(unmine.read(source, table="sales")) == 120


@pytest.mark.parametrize("engine", ENGINES)
def test_a_damaged_file_is_refused(shops, tmp_path, engine):
    (cut := tmp_path / "cut.db").write_bytes(shops[engine].read_bytes()[:5000])
    with pytest.raises(unmine.InputError, match="database cannot be read"):
        unmine.read(cut, table="sales", **READ)


def test_a_release_needs_a_fitting_name_and_no_old_journal(shops, tmp_path):
    result = unmine.hide(shops["sqlite"], table="sales", **JOB, **READ)
    (tmp_path / "old.db-wal").touch()
    for name, message in {"old.db": "journal of another", "x.xlsx": "right ending", "x": "End its name in"}.items():
        with pytest.raises(unmine.InputError, match=message):
            result.write(tmp_path / name, force=True)
    with pytest.raises(unmine.InputError, match="right ending"):
        unmine.hide(baskets(), **JOB).write(tmp_path / "x.sqlite")


def test_sqlite_reads_what_is_committed_while_another_writes(tmp_path):
    with connect(made(data := tmp_path / "shop.sqlite")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; DELETE FROM sales WHERE invoice = 5000")
        writer.execute("DELETE FROM sales")
        assert len(unmine.read(data, table="sales", **READ)) == 119


def without_last_item(data, release, **options):
    source = unmine.read(data, basket="k", item="item", **options)
    source.write(Edits([(1, source.baskets.ids["rare"])]), release)
    return release


@pytest.mark.parametrize("strict", ["", "STRICT"])
def test_each_cell_of_sqlite_keeps_its_type(tmp_path, strict):
    cells = ["1", "1.0", "'1'", "'007'", "x'00ff'", "NULL", "''", "9223372036854775807", "9e999", "' é '"]
    rows = ", ".join(f"({at // 2}, '{'ab'[at % 2]}', {cell})" for at, cell in enumerate(cells))
    script = f"""CREATE TABLE "a ""t" (k INT, item TEXT, "x y" {strict and "ANY"}) {strict};
        CREATE INDEX every ON "a ""t" (item, "x y", k); INSERT INTO "a ""t" VALUES {rows}, (1, 'rare', 2)"""
    data, query = made(tmp_path / "in.sqlite", script), 'SELECT k, item, quote("x y") FROM "a ""t" ORDER BY rowid'
    assert ask(without_last_item(data, tmp_path / "out.sqlite", carry="x y"), query) == ask(data, query)[:-1]
    for ending in ("parquet", "duckdb", "csv"):
        with pytest.raises(unmine.InputError, match="x y cannot be written"):
            without_last_item(data, tmp_path / f"out.{ending}", carry="x y")


def test_a_new_number_is_stored_as_its_column_stores_the_others(tmp_path):
    columns = "id, invoice, sold, product, price, total"
    script = f"{SHOP}; CREATE TABLE bare ({columns}); INSERT INTO bare SELECT * FROM sales"
    source = unmine.read(made(tmp_path / "in.sqlite", script), table="bare", **READ)
    source.write(Edits([(row, source.baskets[row][0]) for row in range(0, 120, 2)]), release := tmp_path / "out.sqlite")
    found = ask(release, "SELECT DISTINCT typeof(total), invoice % 2 FROM bare WHERE total = round(total)")
    assert {kind for kind, _ in found} == {"integer"} and ("integer", 0) in found


DUCK_CELLS = [
    "18446744073709551615::UBIGINT", "12345678901234567890123::HUGEINT", "0.1::FLOAT", "'nan'::DOUBLE", "true",
    "1234567890123456789.123456789::DECIMAL(38,9)", "'infinity'::DATE", "'2020-01-01 01:02:03.123456789'::TIMESTAMP_NS",
    "'2020-01-01 01:02:03'::TIMESTAMP_S", "'2020-06-01 01:02:03+05:30'::TIMESTAMPTZ", "'01:02:03.5'::TIME",
    "'01:02:03+02'::TIMETZ", "INTERVAL '1 month 40 days 3 seconds'", "'\\x00\\xFF'::BLOB", "'0101'::BIT",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID", "'{\"a\":  1}'::JSON", "[1, NULL]", "[1, 2]::INT[2]",
    "{'a b': 1, 'bit': 'x'}", "MAP {'a': 1}", "'it''s'::ENUM('it''s', 'BIT')", "NULL::VARCHAR",
]  # fmt: skip


def test_each_column_of_duckdb_keeps_its_type(tmp_path):
    columns = ", ".join(f"{cell} AS c{at}" for at, cell in enumerate(DUCK_CELLS))
    rows = "(VALUES (0, 'a'), (0, 'b'), (1, 'a'), (1, 'rare')) v(k, i)"
    script = f"CREATE TABLE t AS SELECT k, i::ENUM('a', 'b', 'rare', 'unused') AS item, {columns} FROM {rows}"
    data, carry = made(tmp_path / "in.duckdb", script), [f"c{at}" for at in range(len(DUCK_CELLS))]
    release, query = without_last_item(data, tmp_path / "out.duckdb", carry=carry), "SELECT COLUMNS(*)::TEXT FROM t"
    assert ask(release, query) == ask(data, query)[:-1]
    assert types_of(release, "t")[2:] == types_of(data, "t")[2:]
    assert types_of(release, "t")[1] == ("item", "ENUM('a', 'b', 'unused')")
    assert pl.read_parquet(without_last_item(data, tmp_path / "out.parquet", carry=carry)).height == 3


@pytest.mark.parametrize("at", [0, 3, 5, 6, 7, 17])
def test_a_value_that_sqlite_cannot_hold_stops_the_job(tmp_path, at):
    script = (
        f"CREATE TABLE t AS SELECT *, {DUCK_CELLS[at]} AS c FROM (VALUES (0, 'a'), (1, 'a'), (1, 'rare')) v(k, item)"
    )
    with pytest.raises(unmine.InputError, match="c cannot be written to SQLite with exactly"):
        without_last_item(made(tmp_path / "in.duckdb", script), tmp_path / "out.sqlite", carry="c")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("layout", ["lists", "onehot", "table"])
def test_the_other_layouts(tmp_path, engine, layout):
    names, secret, options = sorted({name for basket in baskets() for name in basket}), "tea, jam", {}
    if layout == "lists":
        head = "items TEXT[]" if engine == "duckdb" else "items TEXT"
        rows = [repr(each) if engine == "duckdb" else f"'{json.dumps(each)}'" for each in baskets()]
    else:
        head = ", ".join(f"{name} BOOLEAN" for name in names)
        rows = [", ".join(str(name in each) for name in names) for each in baskets()]
    if layout == "table":
        secret, options = "tea=True, jam=True", {"layout": "table", "blank": True}
    values = ", ".join(f"({at}, {row})" for at, row in enumerate(rows))
    data = made(tmp_path / f"in.{engine}", f"CREATE TABLE t (id INT, {head}); INSERT INTO t VALUES {values}")
    result = unmine.hide(data, **JOB | {"secrets": [secret]}, max_length=2, **options)
    result.write(release := tmp_path / f"out.{engine}")
    both = "items::TEXT LIKE '%tea%' AND items::TEXT LIKE '%jam%'".replace("::TEXT", "::TEXT" * (engine == "duckdb"))
    assert ask(release, f"SELECT count(*) FROM t WHERE {both if layout == 'lists' else 'tea AND jam'}") == [(19,)]
    assert types_of(release, "t") == types_of(data, "t")


def test_duckdb_reaches_no_other_file_and_no_extension(shops, tmp_path):
    names = "('autoinstall_known_extensions', 'autoload_known_extensions', 'enable_external_access')"
    query = f"SELECT value AS k, name AS item FROM duckdb_settings() WHERE name IN {names}"
    settings = unmine.read(shops["duckdb"], query=query, basket="k", item="item")
    assert settings.keys() == ["false"] and len(settings.baskets.names) == 3
    (other := tmp_path / "other.csv").write_text("invoice,product\n1,tea\n")
    with pytest.raises(unmine.InputError, match="disabled"):
        unmine.read(shops["duckdb"], query=f"SELECT * FROM read_csv('{other}')", **READ)


def test_a_missing_driver_is_named(shops, monkeypatch, tmp_path):
    for module, data, extra in (
        ("duckdb", shops["duckdb"], "duckdb"),
        ("psycopg", f"postgres:///?host={tmp_path}", "postgres"),
    ):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(unmine.InputError, match=f'the extra "{extra}"'):
            unmine.read(data)
