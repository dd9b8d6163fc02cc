"""A long table that is read in batches gives what it gives in memory: the same release, or the same refusal."""

import csv
import gzip
import io
import random
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import unmine
from unmine.io.containers import batched_parquet, batched_text, text
from unmine.io.containers.batched import Batched
from unmine.io.grid import Cell, Patch
from unmine.io.layouts import edited_grid
from unmine.io.runs import Runs, rows_without, tally
from unmine.model.arrays import Sets
from unmine.model.edits import Edits
from unmine.patterns import counting

LONG = {"basket": "order", "item": "item"}
JOB = {"support": "10%", "margin": 0, "effort": "fast", **LONG}
PRICES = {"tea": 2.5, "jam": 3.25, "oil": 7.1, "rye": 1.15, "figs": 4.4, "nuts": 5.05, "milk": 0.95, "soap": 2.2}
GROUP_ROWS = 50


@contextmanager
def tiny_batches(size=700):
    with pytest.MonkeyPatch.context() as patch:
        for module, name, value in [
            (text, "LARGE_BYTES", 0),
            (text, "CHUNK", size),
            (batched_text, "BATCH_BYTES", 1),
            (batched_parquet, "LARGE_CELLS", 0),
            (batched_parquet, "BATCH_ROWS", GROUP_ROWS),
            (edited_grid, "_KEPT_CELLS", 0),
        ]:
            patch.setattr(module, name, value)
        yield


def shop(*columns):
    draw, rows = random.Random(0), []
    for order in range(1000, 1090):
        items = draw.sample(list(PRICES), draw.randint(2, 5))
        amounts = [draw.randint(1, 3) for _ in items]
        total = round(sum(PRICES[item] * amount for item, amount in zip(items, amounts, strict=True)), 2)
        own = {"order": order, "total": total, "store": "NS"[order % 2], "customer": f"C{draw.randrange(30)}"}
        for line, (item, amount) in enumerate(zip(items, amounts, strict=True), 1):
            cells = {"item": item, "line": line, "row": len(rows) + 1, "quantity": amount, "price": PRICES[item]}
            rows.append(own | cells | {"name": f"{item.upper()} 500G", "all": ", ".join(items)})
    return pl.DataFrame(rows).select("order", "item", *columns)


def with_cell(frame, row, **cells):
    rows = frame.to_dicts()
    rows[row] |= cells
    return pl.DataFrame(rows, infer_schema_length=None)


def outcome(path, secret="tea, jam", **options):
    """All that a user sees of a job."""
    release = path.with_name(f"release-{path.name}")
    try:
        result = unmine.hide(path, [secret], **JOB | options)
        result.write(release, force=True)
    except unmine.UnmineError as error:
        return str(error)
    return content_of(release), result.to_dict()


def content_of(path):
    return parquet.read_table(path).to_pylist() if path.suffix == ".parquet" else path.read_bytes()


def same_outcome(path, **options):
    expected = outcome(path, **options)
    with tiny_batches():
        assert outcome(path, **options) == expected
    return expected


def stored(frame, path):
    (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
    return path


DERIVED = ("line", "row", "quantity", "price", "total")
JOBS = {
    "two columns": (shop(), {}),
    "derived columns": (shop(*DERIVED), {}),
    "moves": (shop(*DERIVED), {"allow_move": True}),
    "baskets apart": (shop("quantity").sort("item", maintain_order=True), {}),
    "views": (
        shop("store", "name", "quantity", "row"),
        {"within": "store", "label": "name", "leave_out": "quantity<2", "drop_column": "row"},
    ),
    "a policy": (shop("quantity", "price"), {"secret": "*ea, jam", "value": "quantity*price"}),
    "a published method": (shop("store"), {"method": "heuristic-coefficient", "effort": None, "basket": "order,store"}),
}


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("job", JOBS)
def test_the_release_is_the_same(job, ending, tmp_path):
    frame, options = JOBS[job]
    path = stored(frame, tmp_path / f"data.{ending}")
    _, report = same_outcome(path, **options)
    assert report["hidden"]
    assert report["items_moved" if job == "moves" else "items_removed"]
    with tiny_batches():
        assert isinstance(grid := unmine.read(path, **LONG).grid, Batched)
        assert len(grid._bounds) > 4


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_feed_and_a_folder_give_the_same(ending, tmp_path):
    frame, folder = shop("row", "quantity"), tmp_path / "months"
    folder.mkdir()
    first = stored(frame.filter(pl.col("order") < 1045), folder / f"1.{ending}")
    stored(frame.filter(pl.col("order") >= 1045), folder / f"2.{ending}")
    unmine.hide(first, ["tea, jam"], **JOB).write(sent := tmp_path / f"sent.{ending}")
    whole = stored(frame, tmp_path / f"data.{ending}")
    written, report = same_outcome(whole, sent=sent)
    assert report["hidden"]
    with tiny_batches():
        unmine.hide(folder, ["tea, jam"], sent=sent, **JOB).write(joined := tmp_path / f"joined.{ending}")
    assert content_of(joined) == written


TEXT_KEYS = shop().cast({"order": pl.String})
REFUSALS = {
    "gives baskets the item": shop("all"),
    "sums up all rows": shop("quantity").with_columns(sold=pl.sum("quantity").over("item")),
    "has an item but no order": with_cell(shop(), 250, order=None),
    "would be two baskets": with_cell(TEXT_KEYS, 250, order="01001"),
}


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("fault", REFUSALS)
def test_the_refusal_is_the_same(fault, ending, tmp_path):
    assert fault in same_outcome(stored(REFUSALS[fault], tmp_path / f"data.{ending}"))


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('1070,"tea', "line 252: a quote is not closed"),
        ("1070,tea,2", "line 252 has more cells than the header"),
        ("# 90 baskets", "has a comment among its rows"),
    ],
)
def test_a_fault_in_a_late_line_is_named(line, fault, saved):
    lines = shop().write_csv().splitlines()
    assert fault in same_outcome(saved("\n".join([*lines[:251], line, *lines[251:]])))


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("data.csv", lambda table: "Sales export\n\n" + table.replace(",", ";").replace("\n", "\r\n").rstrip()),
        ("data.csv", lambda table: (table + "Total,,1234\n").encode("utf-16")),
        ("data.csv.gz", lambda table: gzip.compress(table.replace("figs", '"fi\ngs"').encode())),
    ],
)
def test_a_file_as_people_save_it_keeps_its_bytes(name, spell, saved):
    assert same_outcome(saved(spell(shop("quantity").write_csv()), name))[1]["hidden"]


CELLS = st.sampled_from(["", "7", "07", "8", "7.0", " tea", "tea", "a,b", 'a "b"', "a\nb", str(2**40), "é"])


@settings(max_examples=25)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=30), st.randoms(use_true_random=False))
def test_any_patch_gives_the_same_text(tmp_path_factory, rows, draw):
    folder, content = tmp_path_factory.mktemp("patch"), io.StringIO()
    csv.writer(content).writerows([["a", "b", "c"], *rows])
    (path := folder / "data.csv").write_bytes(content.getvalue().removesuffix(draw.choice(["", "\r\n"])).encode())
    order, donors = (np.array(draw.choices(range(len(rows)), k=len(rows))) for _ in range(2))
    patch = Patch(draw.choice([order, np.sort(order)]), {0: donors}, dropped=draw.choice([(), (1,)]))
    patch.cells[2] = {row: draw.choice([None, "x,y", Cell(int(donors[row]), 1)]) for row in range(0, len(rows), 3)}
    found = []
    with tiny_batches(size=12):
        for kind in (batched_text.Delimited, batched_text.BatchedText):
            (grid := kind(text.TextFile(path), ",", True)).write(patch, folder / "release.csv")
            columns = [grid.texts(index, np.arange(grid.height)) for index in range(3)]
            found.append(((folder / "release.csv").read_bytes(), columns, grid.place(grid.height - 1)))
    assert found[0] == found[1]


def removing_every(source, name):
    item = source.baskets.ids[name]
    return Edits([(row, item) for row, items in enumerate(source.baskets) if item in items])


def test_parquet_keeps_its_types_and_tells_nothing_of_the_edits(tmp_path):
    frame = shop().to_pandas().astype({"item": "category"})
    frame["at"] = pd.Timestamp("2024-01-01 00:00:00.000000001") + pd.to_timedelta(frame["order"], "h")
    frame.to_parquet(path := tmp_path / "data.parquet", row_group_size=37, use_deprecated_int96_timestamps=True)
    with tiny_batches():
        source = unmine.read(path, **LONG)
        source.write(removing_every(source, "figs"), release := tmp_path / "release.parquet")
    written = pd.read_parquet(release)
    assert written.to_dict("list") == frame[frame["item"] != "figs"].to_dict("list")
    assert "figs" not in written["item"].cat.categories
    with parquet.ParquetFile(release) as file:
        assert file.schema.column(2).physical_type == "INT96"
        assert {file.metadata.row_group(at).num_rows for at in range(file.num_row_groups - 1)} == {GROUP_ROWS}


@pytest.mark.parametrize("spoil", [lambda group: group.set_column(2, "price", [[1.0] * len(group)]), lambda g: g[1:]])
def test_a_parquet_batch_that_comes_back_changed_stops_the_job(spoil, tmp_path, monkeypatch):
    path, write = stored(shop("price"), tmp_path / "data.parquet"), parquet.ParquetWriter.write_table
    monkeypatch.setattr(parquet.ParquetWriter, "write_table", lambda self, group, size: write(self, spoil(group)))
    with tiny_batches():
        assert "cannot be written back" in outcome(path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("change", [lambda frame: frame[:-60], lambda frame: frame.with_columns(price=9.9)])
def test_a_file_that_changes_during_the_job_is_not_released(change, ending, tmp_path):
    path = stored(shop("price"), tmp_path / f"data.{ending}")
    with tiny_batches():
        result = unmine.hide(path, ["tea, jam"], **JOB)
        stored(change(shop("price")), path)
        with pytest.raises(unmine.InputError, match="changed while it was in use"):
            result.write(tmp_path / f"release.{ending}")
    assert list(tmp_path.iterdir()) == [path]


def test_more_items_than_sixteen_bits_number(tmp_path):
    table = pa.table({"order": np.arange(40_000) // 4, "item": np.arange(40_000)})
    parquet.write_table(table, path := tmp_path / "data.parquet")
    with tiny_batches(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(batched_parquet, "BATCH_ROWS", 9000)
        assert list(unmine.read(path, **LONG))[-1] == ["39996", "39997", "39998", "39999"]


def test_counting_on_several_threads_misses_no_block(monkeypatch):
    monkeypatch.setattr(counting, "_BLOCK", 4)
    baskets = unmine.read(shop(), **LONG).baskets
    holders = [row for row, items in enumerate(baskets) if {0, 1} <= set(items.tolist())]
    assert counting.holders(baskets, Sets.of([(0, 1)]))[0].tolist() == holders


@given(st.lists(st.integers(-1, 3), max_size=20), st.sets(st.integers(0, 3)))
def test_runs_agree_with_the_rows(values, wanted):
    codes = np.array(values, np.int32)
    runs, gone = Runs.of(codes), [row for row, value in enumerate(values) if value in wanted]
    assert runs.whole().tolist() == runs.at(np.arange(len(codes))).tolist() == values
    assert runs.rows_with(np.array(list(wanted), int)).tolist() == gone
    assert rows_without(np.array(gone, int), len(codes)).tolist() == sorted({*range(len(codes))} - {*gone})
    assert tally(codes, 4).tolist() == [values.count(value) for value in (0, 1, 2, 3, -1)]
