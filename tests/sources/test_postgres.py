"""Against a real server."""

import json
import traceback
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pytest
from pyarrow import parquet

import unmine
from tests.sources.conftest import PASSWORD
from tests.sources.shop import FLAGS, HIDE, READ, check
from tests.sources.test_database_files import SHOP, ask, rows_of, types_of, without_last_item
from unmine.io.sources import postgres

FRAGMENTS = ("Sw0rd", "f@sh", "f%40sh")


@pytest.fixture(scope="module")
def shop(server):
    server.execute(SHOP)
    server.execute("""
        UPDATE sales SET price = price WHERE id % 7 = 0;
        CREATE SEQUENCE tickets;
        CREATE FUNCTION dismiss() RETURNS int LANGUAGE sql AS 'DELETE FROM staff RETURNING 1';
        CREATE SCHEMA "Old Shop"; CREATE VIEW "Old Shop"."Sales" AS SELECT * FROM sales WHERE invoice < 5050
    """)
    return server


def is_clean(text):
    return not any(fragment in text for fragment in FRAGMENTS)


@pytest.mark.parametrize("ending", ["sqlite", "duckdb"])
def test_a_table_is_released_and_no_password_with_it(command, shop, ending):
    url, release = shop.url(), Path(f"release.{ending}")
    runs = [
        command("hide", url, "--table", "sales", *HIDE, "-o", release, "--report", "a.html", "--edits", "edits.txt"),
        command("verify", release, "--original", url, "--table", "sales", *FLAGS, "--json", "--report", "b.html"),
    ]
    assert [status for status, _ in runs] == [0, 0]
    check(rows_of(release))
    assert json.loads(runs[1][1])["items_removed"] == 11
    assert is_clean(str(runs) + "".join(path.read_text("latin-1") for path in Path().iterdir()))
    if ending == "duckdb":
        kinds = ["INTEGER", "INTEGER", "TIMESTAMP", "VARCHAR", "DECIMAL(8,2)", "DECIMAL(8,2)"]
        assert [kind for _, kind in types_of(release)] == kinds


def test_every_command_and_python_take_a_url(command, shop, monkeypatch):
    bare = f"postgresql+psycopg:///postgres?host={shop.socket}&user=steward"
    url, query = f"{bare}&password={quote(PASSWORD)}", ["--query", "SELECT * FROM sales WHERE product LIKE '%';"]
    runs = [
        command("verify", url, *query, *FLAGS),
        command("mine", url, *query, *FLAGS[:4], "--min-count", "30"),
        command("init", url, *query, *FLAGS),
        command("inspect", url, "--table", "old shop.sales", *FLAGS[:4], "--json"),
    ]
    assert [status for status, _ in runs] == [1, 0, 0, 0]
    assert json.loads(runs[-1][1])["baskets"] == 50
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    Path("job.toml").write_text(Path("job.toml").read_text().replace("&password=***", ""))
    assert command("hide", "--job", "job.toml", "--margin", "0", "--effort", "fast")[0] == 0
    assert command("verify", "--job", "job.toml")[0] == 0
    result = unmine.hide(url, ["tea, jam"], min_count=20, margin=0, effort="fast", table="sales", **READ)
    shown = [result, result.source, result.source.options, result.audit.provenance, result._repr_html_()]
    assert is_clean(repr([runs, shown, result.to_dict(), vars(result.source.grid), Path("job.toml").read_text()]))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--table", "sale"], "has no table 'sale'"),
        (["--query", "SELECT * FROM sale"], 'relation "sale" does not exist'),
        (["--query", "SELECT id, id FROM sales"], "a name of its own"),
        (["--query", "DELETE FROM staff RETURNING *"], "one SELECT, which only reads"),
        (["--query", "WITH s AS (DELETE FROM staff RETURNING *) SELECT * FROM s"], "one SELECT, which only reads"),
        (["--query", "SELECT 1; COMMIT; DELETE FROM staff"], "one SELECT, which only reads"),
        (["--query", "SELECT * INTO copy FROM sales"], "one SELECT, which only reads"),
        (["--query", "SELECT dismiss()"], "read-only transaction"),
        (["--query", "SELECT nextval('tickets')"], "read-only transaction"),
        (
            ["--query", "SELECT *, id = 300 AND pg_terminate_backend(pg_backend_pid()) FROM sales"],
            "connection was lost",
        ),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(command, shop, monkeypatch, words, message):
    monkeypatch.setattr(postgres, "_BATCH", 100)
    status, said = command("hide", shop.url(), *words, *HIDE, "-o", "out.sqlite", "--report", "report.html")
    assert status == 2 and message in said and is_clean(said)
    assert not [*Path().iterdir()]
    assert shop.execute("SELECT count(*), to_regclass('copy'), (SELECT is_called FROM tickets) FROM staff") == [
        (1, None, False)
    ]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://steward:Sw0rd@{host}/postgres", "password authentication failed"),
        ("postgresql://steward@{host}/postgres?password=Sw0rd", "password authentication failed"),
        ("postgresql://steward:Sw0rd@{host}%2Fgone/postgres", "Cannot connect"),
        ("postgresql://steward:Sw0rd%zz@{host}/postgres", "not of the form"),
        ("postgresql://steward:a@Sw0rd@{host}/postgres?host={host}", "not of the form"),
        ("postgresql://steward:Sw0rd/a@{host}/postgres?host={host}", "not of the form"),
        ("postgresql://steward:Sw0rd/postgres?host={host}", "not of the form"),
        ("postgresql://steward@{host}/postgres?password=a&Sw0rd", "not of the form"),
        ("postgresql://{host}?password=a@Sw0rd/postgres?host={host}", "not of the form"),
        ("mysql://steward:Sw0rd@{host}/shop", "mysql:// cannot be read"),
        ("postgresql:/steward:Sw0rd@{host}/postgres", "no such file"),
        ("steward:Sw0rd@{host}/postgres", "no such file"),
        ("host={host} password='a Sw0rd'", "no such file"),
    ],
)
def test_no_message_repeats_a_password(server, url, message):
    with pytest.raises(unmine.InputError, match=message) as caught:
        unmine.read(url.format(host=quote(str(server.socket), safe="")), table="sales")
    assert is_clean("".join(traceback.format_exception(caught.value)))


@pytest.mark.parametrize(
    "option", ["-o", "--report", "--secrets", "--keep", "--min-count", "--job", "--no-such", "x.csv"]
)
def test_nor_does_one_about_a_url_in_the_wrong_place(command, option):
    Path("x.csv").write_text("tea,jam\noil\n" * 5)
    status, said = command(
        "hide",
        "x.csv",
        option,
        f"postgresql://u:Sw0rd@/db?host={Path.cwd()}",
        "--secret",
        "tea",
        "--support",
        "9%",
        "--dry-run",
    )
    assert status == 2 and is_clean(said)


def test_a_feed_goes_out_again_as_it_was_sent(shop, tmp_path):
    job = {"secrets": ["tea, jam"], "support": "15%", "margin": 0, "effort": "fast", "sent": tmp_path, **READ}
    for name, last in (("1.duckdb", 5060), ("2.duckdb", 5120)):
        query = f"SELECT * FROM sales WHERE invoice < {last} ORDER BY id"
        (result := unmine.hide(shop.url(), query=query, **job)).write(tmp_path / name)
    first, second = (rows_of(tmp_path / name, "release") for name in ("1.duckdb", "2.duckdb"))
    assert second[: len(first)] == first and len(result.data) == 120
    assert [row[0] for row in second] == list(range(1, len(second) + 1))


def test_the_rows_are_those_of_one_moment(shop, monkeypatch):
    shop.execute("CREATE TABLE busy AS SELECT * FROM sales")
    texts = postgres._texts
    monkeypatch.setattr(postgres, "_BATCH", 200)
    monkeypatch.setattr(postgres, "_texts", lambda *batch: shop.execute("DELETE FROM busy") or texts(*batch))
    assert len(unmine.read(shop.url(), table="busy", **READ)) == 120


CELLS = {
    "32767::int2": 32767,
    "9223372036854775807": 2**63 - 1,
    "0.1::float8 + 0.2::float8": 0.1 + 0.2,
    "'-infinity'::float4": float("-inf"),
    "12345678901234567890.123456789": Decimal("12345678901234567890.123456789"),
    "1.5::numeric(6,2)": Decimal("1.50"),
    "false": False,
    "'0099-01-02'::date": date(99, 1, 2),
    "'2020-06-01 06:32:03.000001+05:30'::timestamptz": datetime(2020, 6, 1, 1, 2, 3, 1, UTC),
    "'01:02:03.5'::time": time(1, 2, 3, 500_000),
    "'\\x00ff'::bytea": b"\0\xff",
    "''::bytea": b"",
    "' é '::varchar(9)": " é ",
    "''": "",
    "NULL::int": None,
    "ARRAY[1, NULL]": [1, None],
    "ARRAY['a,b', 'NULL']": ["a,b", "NULL"],
    "'1 month 3 days'::interval": "P1M3D",
    "'{\"a\":  1}'::json": '{"a":  1}',
    "'[1,5)'::int4range": "[1,5)",
}
ROWS = "(VALUES (0, 'a'), (1, 'a'), (1, 'rare')) v(k, item)"


def test_values_come_back_exactly(server, tmp_path):
    names = [f"c{at}" for at in range(len(CELLS))]
    query = f"SELECT *, {', '.join(f'{cell} AS {name}' for cell, name in zip(CELLS, names, strict=True))} FROM {ROWS}"
    for ending in ("parquet", "duckdb"):
        without_last_item(server.url(), tmp_path / f"out.{ending}", query=query, carry=names)
    assert list(parquet.read_table(tmp_path / "out.parquet").to_pylist()[1].values())[2:] == list(CELLS.values())
    assert ask(tmp_path / "out.duckdb", "SELECT c4, c15, typeof(c18) FROM release")[1] == (
        CELLS[[*CELLS][4]],
        [1, None],
        "JSON",
    )


@pytest.mark.parametrize("cell", ["'infinity'::date", "'NaN'::numeric", "1e40", "'24:00'::time"])
def test_a_value_that_no_type_holds_stops_the_job(server, tmp_path, cell):
    options = {"query": f"SELECT *, {cell} AS c FROM {ROWS}", "carry": "c"}
    with pytest.raises(unmine.InputError, match="c cannot be written to Parquet with exactly"):
        without_last_item(server.url(), tmp_path / "out.parquet", **options)
    assert rows_of(without_last_item(server.url(), tmp_path / "out.csv", **options))[0][2:] == [
        *server.execute(f"SELECT ({cell})::text")[0]
    ]
