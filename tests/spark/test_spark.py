"""Spark against the naive twins."""

import csv
import json
import random
import subprocess
import sys
from itertools import count, groupby
from operator import itemgetter

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import unmine
from tests import naive
from tests.job import viewed
from tests.job.test_dropped_columns import BY_POSITION, sales
from tests.spark.frames import frame_of, named, rows_of, shop
from tests.test_docs import PAGES, name_of, needs_spark, run_examples

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet")
SECRETS = [frozenset("ab"), frozenset("cd"), (frozenset("e"), frozenset("a"))]
JOB = {"support": "1/10", "confidence": "3/5"}
QUICK = {"margin": 0, "effort": "fast"}
"""Each pass over the data is slow however small that is, and the default margin takes several."""


@pytest.fixture
def small_sample(installed, monkeypatch):
    """Otherwise the driver would fetch all of such small data."""
    monkeypatch.setattr("unmine.spark.lines.SAMPLE_BASKETS", 3)


@pytest.fixture
def small_blocks(spark, monkeypatch):
    monkeypatch.setattr("unmine.spark.table.BLOCK_BYTES", 1)
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "70")
    yield
    spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")


def check(before, after, audit, secrets, **job):
    assert audit.hidden
    assert not any(naive.minable(after, secret, **job) for secret in secrets)
    effects = audit.effects
    assert (named(effects.lost), named(effects.ghost)) == naive.side_effects(before, after, secrets, **job)
    assert [each.after.count for each in audit.secrets] == [naive.count(after, naive.items_of(s)) for s in secrets]
    assert audit.items_removed == sum(map(len, before)) - sum(map(len, after))
    assert len(audit.release) == sum(map(bool, after))


@pytest.mark.parametrize("most_proposals", [10**6, 5], ids=["two passes", "a pass for each length"])
def test_mining_is_exact_when_blocks_differ(spark, small_blocks, monkeypatch, most_proposals):
    monkeypatch.setattr("unmine.spark.mining.MOST_PROPOSALS", most_proposals)
    rows = sorted(shop(293) + [["x", "y"]] * 21 + [["x", "z"]] * 20)[-300:]  # 0.07 * 300 is above 21 in floats.
    found = unmine.mine(frame_of(spark, rows), support=0.07, confidence="60%")
    counts = naive.frequent(rows, 21)
    assert {frozenset(each.items): each.count for each in found.itemsets} == counts
    assert named(found) == set(counts) | naive.rules(counts, "3/5")
    assert frozenset("xy") in counts


@pytest.mark.parametrize("kind", ["closed", "maximal", "borders"])
def test_the_other_lists_agree_with_one_machine(spark, kind):
    rows, job = shop(40), {"min_count": 2, kind: True}
    assert set(unmine.mine(frame_of(spark, rows), **job).lines()) == set(unmine.mine(rows, **job).lines())


def test_the_edits_are_the_same_on_any_partitions(spark, small_sample, monkeypatch):
    rows, lines = shop(300), list(map(naive.text, SECRETS))
    frame = frame_of(spark, rows)
    result = unmine.hide(frame, lines, **JOB, margin="10%", effort="fast")
    after = rows_of(result.data)
    assert result.data.schema == frame.schema
    assert len(after) == len(rows)
    assert all(set(new) <= set(old) for old, new in zip(rows, after, strict=True))
    assert result.audit.rows_changed == sum(old != new for old, new in zip(rows, after, strict=True))
    check(rows, after, result.audit, SECRETS, **JOB)
    assert result.lower_bound <= result.audit.side_effects

    monkeypatch.setattr("unmine.spark.session.MAX_BROADCAST", 0)
    again = unmine.hide(frame.orderBy("id", ascending=False).coalesce(1), lines, **JOB, margin="10%", effort="fast")
    assert rows_of(again.data) == after[::-1]


def test_verify_agrees_with_one_machine(spark):
    before, lines = shop(200), ["a, b", "c, d", "g"]
    after = [
        [item for item in row if item != "g" and (item != "a" or place % 5 == 0)] for place, row in enumerate(before)
    ]
    audit = unmine.verify(frame_of(spark, after), lines, **JOB, original=frame_of(spark, before))
    assert not audit
    found, expected = audit.to_dict(), unmine.verify(after, lines, **JOB, original=before).to_dict()
    assert found.pop("metrics") == pytest.approx(expected.pop("metrics"))
    assert found == expected


def test_a_position_counts_the_columns_of_the_original(spark):
    original = spark.createDataFrame(sales().rows(), sales().columns)
    audit = unmine.verify(original.drop("Till"), ["beer, diapers"], original=original, within="4", **BY_POSITION)
    assert audit.secrets[0].exposed_in == ("A",)


def test_a_secret_stays_hidden_under_the_threshold_that_emptied_baskets_leave(spark, small_sample):
    rows = naive.baskets("a " * 60 + "ab " * 5 + "c " * 17 + "bd " * 18)
    result = unmine.hide(frame_of(spark, rows), ["a"], support="1/5", **QUICK, as_read=True)
    after = rows_of(result.data)
    assert all(after)
    assert [row.id for row in result.data.collect()] == list(range(len(after)))
    assert len(after) < 60
    check(rows, after, result.audit, [frozenset("a")], support="1/5")


def test_a_frame_that_changes_when_recomputed_is_read_once(spark):
    from pyspark.sql import functions as sql

    # Unlike `rand`, which is seeded when it is planned, this differs in every run.
    coin = sql.expr("java_method('java.lang.Math', 'random') < '0.5'")
    items = sql.when(coin, sql.array(sql.lit(1), sql.lit(2))).otherwise(sql.array(sql.lit(2), sql.lit(3)))
    result = unmine.hide(spark.range(400).select(items.alias("items")), [[1, 2]], min_count=20, **QUICK)
    after = rows_of(result.data)
    assert after == rows_of(result.data)
    assert naive.count(after, [1, 2]) == result.audit.secrets[0].after.count < 20


def test_the_commands_give_back_a_csv_folder_with_only_lines_missing(spark, tmp_path, capsys):
    from unmine.cli import run

    rows, note = shop(80), ' two\nlines, "quoted" \\ '
    lines = [[f"{place:03}", f" {item}", note] for place, row in enumerate(rows) for item in row * 2]
    (folder := tmp_path / "sales [1]").mkdir()
    with (folder / "one.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([["No.", "item", "note"], *lines])
    job = ["--secret", "a, b", "--support", "10%", "--basket", "No.", "--item", "item", "--spark", "local[2]"]
    assert not run(["hide", str(folder), *job, "--margin", "0", "--effort", "fast", "-o", str(tmp_path / "out")])
    assert "Hidden: 1 of 1 secret." in capsys.readouterr().out
    (part,) = (tmp_path / "out").glob("*.csv")
    header, *kept = csv.reader(part.open(newline=""))
    assert header == ["No.", "item", "note"]
    assert kept == [line for line in lines if line in kept]
    after = [[item.strip() for number, item, _ in kept if number == f"{place:03}"] for place in range(80)]
    assert not naive.minable(after, frozenset("ab"), "1/10")
    assert run(["verify", str(folder), *job, "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["secrets"][0]["count_after"] == naive.count(rows, "ab")
    assert run(["hide", str(folder), *job, "--force", "-o", str(tmp_path / "out")]) == 2
    assert run(["hide", str(folder), *job, "-o", str(folder / "out")]) == 2
    assert run(["hide", str(folder), *job, "--dry-run", "--export-model", str(tmp_path / "model.lp")]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "sales [1]"]


def test_only_the_audited_rows_are_released(spark, tmp_path, monkeypatch):
    rows = [["a", None, "b ", "a"]] * 10 + [None, [], [" "], ["c"]]
    frame = frame_of(spark, rows)
    result = unmine.hide(frame, ["a, b"], min_count=1, **QUICK)
    assert len(result.audit.release) == 11
    with monkeypatch.context() as patch:
        patch.setattr(result.source, "released", lambda edits: frame)
        with pytest.raises(unmine.CannotHideError, match="does not read back"):
            result.write(tmp_path / "out")
    assert not list(tmp_path.iterdir())
    result.write(tmp_path / "out")
    after = pq.read_table(tmp_path / "out")["items"].to_pylist()
    assert after[10:] == rows[10:]
    assert all(row in (["a", "a"], ["b "]) for row in after[:10])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow_add": True}, "--allow-add is not available"),
        ({"allow_move": True}, "--allow-move is not available"),
        ({"header": False}, "--no-header is not available"),
        ({"layout": "onehot"}, "--layout onehot is not available"),
        ({"method": "fhsar"}, "fhsar needs every basket in memory"),
        ({"item": "id"}, "needs --basket"),
        ({"item": "things"}, "no column 'things'"),
        ({"spark": "local[3]"}, "already running"),
    ],
)
def test_what_spark_cannot_do_is_refused(spark, options, message):
    with pytest.raises(unmine.InputError, match=message):
        unmine.hide(frame_of(spark, [["a", "b"]]), ["a, b"], min_count=1, **options)


def test_an_excerpt_that_is_too_large_is_not_fetched(spark, small_sample, monkeypatch):
    monkeypatch.setattr("unmine.spark.lines.MAX_EXCERPT_ROWS", 9)
    with pytest.raises(unmine.InputError, match="have 10 rows, and the driver edits up to 9"):
        unmine.hide(frame_of(spark, [["a", "b"]] * 10), ["a, b"], min_count=2)


def test_bad_data_is_refused(spark, tmp_path):
    with pytest.raises(unmine.InputError, match="allow-absent"):
        unmine.verify(frame_of(spark, [["tea"]]), ["tae"], min_count=1)
    with pytest.raises(unmine.InputError, match="or neither"):
        unmine.verify([["tea"]], ["tea"], min_count=1, original=frame_of(spark, [["tea"]]))
    with pytest.raises(unmine.InputError, match="no baskets"):
        unmine.mine(frame_of(spark, [[]]), min_count=1)
    lines = spark.createDataFrame(pa.table({"id": ["1", "1", None], "item": ["a", "c", "b"]}))
    with pytest.raises(unmine.InputError, match=r"row \(, b\) has an item but no id"):
        unmine.mine(lines, min_count=1, basket="id", item="item")
    (tmp_path / "broken.parquet").write_text("not Parquet")
    with pytest.raises(unmine.InputError, match="not a Parquet file"):
        unmine.mine(tmp_path, min_count=1, spark="local[2]")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_csv_as_a_spreadsheet_saves_it(spark, tmp_path, encoding):
    (tmp_path / "one.csv").write_bytes("id;item\r\n1;thé\r\n1;jam\r\n2;thé\r\n".encode(encoding))
    job = {"min_count": 2, "max_length": 1, "basket": "id", "item": "item", "separator": ";", "spark": "local[2]"}
    if encoding == "cp1252":
        with pytest.raises(unmine.InputError, match="Pass --encoding"):
            unmine.mine(tmp_path, **job)
        job["encoding"] = encoding
    assert list(unmine.mine(tmp_path, **job)) == [(("thé",), 2, 1.0)]


def lines_of(spark, rows):
    return spark.createDataFrame(pa.Table.from_pylist(rows))


@pytest.mark.parametrize("seed", [5, 11])
def test_any_views_give_the_verdicts_of_one_machine(spark, small_sample, small_blocks, tmp_path, seed):
    job = viewed.generate(seed)
    frame, file = lines_of(spark, job.rows), job.save(tmp_path / "lines.csv")
    found, expected = (unmine.verify(data, job.lines, **job.options) for data in (frame, file))
    assert [each.to_dict() for each in found.secrets] == [each.to_dict() for each in expected.secrets]
    assert [not each.hidden for each in found.secrets] == viewed.exposed(job, job.rows)
    result = unmine.hide(frame, job.lines, **job.options, **job.hiding | {"allow_add": False})
    after = result.data.toArrow().to_pylist()
    assert after == [row for row in job.rows if row in after]
    assert not any(viewed.exposed(job, after))


LONG = {"basket": "Invoice", "item": "Item"}
FOLDER = {"spark": "local[2]", **LONG}


def saved(folder, *files):
    """A folder of CSV files, each given as its rows."""
    folder.mkdir()
    for number, rows in enumerate(files):
        with (folder / f"{number}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return folder


def invoices(size):
    """With a row number that has one old gap, line numbers, and each invoice's total."""
    chance, rows = random.Random(0), []
    for invoice, items in enumerate(shop(size), 1000):
        amounts = [chance.randint(1, 90) for _ in items]
        for line, (item, amount) in enumerate(zip(items, amounts, strict=True), 1):
            number = len(rows) + 1 + (invoice > 1010)
            cells = {"Row": number, "Ref": f"L{number:05}", "Invoice": invoice, "Line": line, "Item": item}
            rows.append(cells | {"Amount": amount, "Sum": sum(amounts)})
    return rows


def test_an_untidy_export_is_read_as_on_one_machine(spark, small_blocks, tmp_path):
    header, spellings = ["Invoice", "Item", "Qty"], ["{}", "{}.0", "\xa0{}"]
    rows = [
        [spellings[line % 3].format(invoice), item, "2"]
        for invoice, items in enumerate(shop(60), 1000)
        for line, item in enumerate(items)
    ]
    whole = [header, *rows[:50], header, *rows[50:], ["Total", "", "999"]]
    file = saved(tmp_path / "one", whole) / "0.csv"
    folder = saved(tmp_path / "two", [*whole[:80], ["Total", "", "77"]], [header, *whole[80:]])
    result = unmine.hide(folder, ["a, b"], support="20%", **QUICK, **FOLDER)
    assert result.audit.secrets[0].before == unmine.verify(file, ["a, b"], support="20%", **LONG).secrets[0].after
    assert result.audit.secrets[0].before.count == naive.count(shop(60), "ab")
    assert result.source.reading.details["rows of totals"] == 2
    assert "Total" not in result.data.toArrow()["Invoice"].to_pylist()


def test_misread_data_gets_no_verdict(spark, tmp_path):
    rows = [["Invoice", "Item"], *([number, item] for number in range(9) for item in ("beer;diapers", "tea"))]
    folder = saved(tmp_path / "lists", [*rows, [9, "beer"], [9, "diapers"]])
    with pytest.raises(unmine.InputError, match="'beer;diapers' was read as one item"):
        unmine.verify(folder, ["beer, diapers"], support="50%", **FOLDER)
    with pytest.raises(unmine.InputError, match="No row meets --leave-out"):
        unmine.mine(folder, min_count=2, leave_out="Item=TEA", **FOLDER)
    (folder / "_delta_log").mkdir()
    for path in (folder, saved(folder / "day=1", rows)):
        with pytest.raises(unmine.InputError, match="Delta"):
            unmine.mine(path, min_count=2, **FOLDER)


def test_the_whole_column_settles_how_each_block_reads_it(spark, small_blocks):
    rows = [
        {"Invoice": number, "Item": item, "Date": f"0{1 + number % 2}/03/2024", "Store": ["1", "1.0"][number > 0]}
        for number in range(100)
        for item in "ab"
    ]
    rows[0]["Date"] = rows[1]["Date"] = "13/02/2024"
    rows += [{"Invoice": 100, "Item": "c", "Date": "01/03/2024", "Store": "2"}]
    audit = unmine.verify(lines_of(spark, rows), ["a, b"], min_count=5, within=["Date:month", "Store"], **LONG)
    assert audit.within == {"Date:month": 2, "Store": 2}
    with pytest.raises(unmine.InputError, match="day or its month first"):
        unmine.verify(lines_of(spark, rows[2:]), ["a, b"], min_count=5, within="Date:month", **LONG)


def test_row_numbers_and_totals_are_brought_into_line(spark, small_sample, monkeypatch, tmp_path):
    monkeypatch.setattr("unmine.spark.roles.SAMPLE_BASKETS", 120)
    rows = invoices(400)
    frame = lines_of(spark, rows)
    result = unmine.hide(frame, ["a, b"], support="30%", keep=["b"], **QUICK, **LONG)
    after = result.data.toArrow().to_pylist()
    assert result.data.schema == frame.schema
    assert [row["Row"] for row in after] == [place + (row["Invoice"] > 1010) for place, row in enumerate(after, 1)]
    assert all(row["Ref"] == f"L{row['Row']:05}" for row in after)
    for _, group in groupby(after, itemgetter("Invoice")):
        lines = list(group)
        assert [row["Line"] for row in lines] == list(range(1, len(lines) + 1))
        assert {row["Sum"] for row in lines} == {sum(row["Amount"] for row in lines)}
    gone = sorted({(row["Invoice"], row["Item"]) for row in rows} - {(row["Invoice"], row["Item"]) for row in after})
    result.write_edits(tmp_path / "edits.csv")
    listed = list(csv.reader((tmp_path / "edits.csv").read_text("utf-8-sig").splitlines()))[1:]
    assert listed == [["removed", str(invoice - 999), str(invoice), "a", ""] for invoice, _ in gone]
    assert result.audit.changes.changed_rows.tolist() == [invoice - 1000 for invoice, _ in gone]
    result.write(tmp_path / "out")
    unmine.write_report(result, tmp_path / "report.html", release=tmp_path / "out")
    assert "Hidden: 1 of 1" in (tmp_path / "report.html").read_text("utf-8")


def test_a_counter_for_each_store_stops_the_job_until_it_is_dropped(spark):
    rows, counters = [], {"north": count(1), "south": count(1)}
    for row in invoices(100):
        store = ["north", "south"][row["Invoice"] % 2]
        rows.append({"Invoice": row["Invoice"], "Item": row["Item"], "Store": store, "Seq": next(counters[store])})
    job = {"support": "30%", **QUICK, **LONG}
    with pytest.raises(unmine.InputError, match=r"--drop-column Seq.*--carry Seq"):
        unmine.hide(lines_of(spark, rows), ["a, b"], **job)
    result = unmine.hide(lines_of(spark, rows), ["a, b"], **job, drop_column=["Seq", "Store"], within="Store")
    assert result.data.columns == ["Invoice", "Item"]
    assert result.audit.within == {"Store": 2}


def test_a_link_is_erased_in_the_groupings_that_the_data_offers(spark, small_sample, tmp_path):
    chance, rows = random.Random(0), []
    for number in range(600):
        items = {*chance.sample("cdefghijklmnop", 3), *chance.choice(["ab", "a", "a", "b", "b", *"qrstuvwxyz" * 2])}
        items |= set("ab") if number % 12 == 0 else set()
        basket = {"Invoice": number, "Customer": f"c{number % 400}", "Store": "NS"[number % 2]}
        rows += [basket | {"Region": "NS"[place % 2], "Item": item} for place, item in enumerate(sorted(items))]
    result = unmine.hide(lines_of(spark, rows), ["a ~ b"], support="2%", effort="fast", **LONG)
    before, after = (unmine.verify(pl.DataFrame(each), ["a ~ b"], **LONG) for each in (rows, result.data.toArrow()))
    assert (before.hidden, after.hidden) == (False, True)
    assert result.audit.views == after.views == ["each Store", "baskets by Customer"]


def test_no_other_job_imports_spark():
    code = "import sys, unmine; unmine.mine([['a']], min_count=1); sys.exit('pyspark' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("page", list(filter(needs_spark, PAGES)), ids=name_of)
def test_the_manuals_examples_run(spark, page, tmp_path, monkeypatch):
    """They stop the session, as the next test would."""
    run_examples(page, tmp_path, monkeypatch)


def test_two_executor_processes_hide_a_long_frame(start, small_sample):
    spark, rows = start("local-cluster[2,1,1024]"), shop(200)
    lines = [{"id": place, "item": item} for place, row in enumerate(rows) for item in row]
    frame = spark.createDataFrame(pa.Table.from_pylist(lines)).repartition(2)
    result = unmine.hide(frame, map(naive.text, SECRETS), **JOB, basket="id", item="item", margin="10%", effort="fast")
    after = [[] for _ in rows]
    for line in result.data.collect():
        after[line.id].append(line.item)
    assert result.data.schema == frame.schema
    check(rows, after, result.audit, SECRETS, **JOB)
    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3  # The driver is listed too.
