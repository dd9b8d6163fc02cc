"""What a release carries comes back exactly, and what surrounds the cells does not describe the original."""

import datetime as dt
import decimal
import re
import uuid
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

import unmine
from unmine.errors import InputError
from unmine.io.containers import workbook
from unmine.io.containers.pandas_frame import PandasFrame
from unmine.io.containers.parquet import Parquet
from unmine.io.grid import Cell, Patch

KEYS, ITEMS = [7, 7, 7, 8, 8, 9, 9, 9], ["tea", "jam", "oil", "tea", "jam", "tea", "jam", "oil"]
KEPT = [0, 2, 3, 4, 6, 7]
LONG = {"basket": "id", "item": "item"}
FORMATS = (7, 14, 31, 44, "yyyy-mm-dd hh:mm", "dd.mm.yyyy")
FAR, ZONE = dt.datetime(9999, 12, 31), pa.timestamp("us", "+05:30")


def without_rows():
    return Patch(pl.Series(KEPT).to_numpy(writable=True))


def scale(ordered):
    return pa.DictionaryArray.from_arrays(pa.array([2, 0], pa.int8()), ["low", "mid", "high"], ordered=ordered)


COLUMNS = {
    "ordered": scale(True),
    "unordered": scale(False),
    "json": pa.array(['{"a": 1}', None], pa.json_()),
    "uuid": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
    "zone": pa.array([0, 10**15], ZONE),
    "zones": pa.array([[0], []], pa.list_(ZONE)),
    "nanoseconds": pa.array([1, 10**18 + 1], pa.timestamp("ns")),
    "decimal": pa.array([decimal.Decimal("1.10"), None], pa.decimal256(50, 2)),
    "nan": pa.array([float("nan"), None], pa.float32()),
    "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
    "struct": pa.array([{"a": 2**64 - 1}, None], pa.struct({"a": pa.uint64()})),
    "time": pa.array([1, 2], pa.time32("ms")),
    "null": pa.nulls(2),
}


def saved_table(path, column, **options):
    parquet.write_table(pa.table({"id": KEYS, "item": ITEMS, "x": column.take([0, 1] * 4)}), path, **options)
    return path


@pytest.mark.parametrize("kind", COLUMNS)
def test_parquet_values_and_types_come_back(kind, tmp_path):
    original = saved_table(tmp_path / "data.parquet", COLUMNS[kind], row_group_size=3)
    assert len(unmine.read(original, **LONG)) == 3
    patch = without_rows()
    patch.cells[2] = {0: Cell(1, 2), 1: None}
    Parquet(original).write(patch, release := tmp_path / "release.parquet")
    before, after = parquet.read_table(original), parquet.read_table(release)
    assert after.schema == before.schema
    assert repr(after["x"].to_pylist()) == repr(before["x"].take([1, None, *KEPT[2:]]).to_pylist())
    if "ordered" in kind:
        assert after["x"].chunk(0).dictionary.to_pylist() == ["low", "mid", "high"]


@pytest.mark.parametrize(("unit", "values"), [("us", [FAR, dt.datetime(1, 1, 1)]), ("ns", [1, 10**18 + 1])])
def test_int96_keeps_far_dates_and_nanoseconds(unit, values, tmp_path):
    column = pa.array(values, pa.timestamp(unit))
    original = saved_table(tmp_path / "data.parquet", column, use_deprecated_int96_timestamps=True, store_schema=False)
    Parquet(original).write(without_rows(), release := tmp_path / "release.parquet")
    written = parquet.ParquetFile(release, coerce_int96_timestamp_unit=unit)
    assert written.schema.column(2).physical_type == "INT96"
    assert written.read()["x"].to_pylist() == column.take([row % 2 for row in KEPT]).to_pylist()


@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**63 - 1, -(2**63) + 1], pa.timestamp("us")),
        pa.array([FAR.replace(hour=23), None], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([2**31 - 1, 0], pa.date32()),
        pa.array(["a", "b"], pa.string_view()),
    ],
)
def test_dates_for_ever_and_string_views_are_carried(column, tmp_path):
    table = pa.table({"id": KEYS, "item": ITEMS, "x": pa.concat_arrays([column] * 4)})
    parquet.write_table(table, original := tmp_path / "data.parquet")
    unmine.read(original, **LONG).grid.write(without_rows(), release := tmp_path / "release.parquet")
    assert parquet.read_table(release).equals(pa.concat_tables(table.slice(row, 1) for row in KEPT))


def test_a_parquet_column_that_comes_back_changed_stops_the_job(tmp_path, monkeypatch):
    grid, write = Parquet(saved_table(tmp_path / "data.parquet", pa.array([1, 2]))), parquet.write_table
    monkeypatch.setattr(parquet, "write_table", lambda table, to, **_: write(table.set_column(2, "x", [[1] * 6]), to))
    with pytest.raises(InputError, match=r"column x cannot be written back.*--drop-column"):
        grid.write(without_rows(), tmp_path / "release.parquet")


def test_a_parquet_file_from_polars_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"id": KEYS, "item": ITEMS}).with_columns(
        enum=pl.col("item").cast(pl.Enum(["tea", "oil", "jam", "figs"])),
        category=pl.col("item").cast(pl.Categorical),
        names=pl.concat_list("item"),
    )
    frame.write_parquet(original := tmp_path / "data.parquet")
    Parquet(original).write(without_rows(), release := tmp_path / "release.parquet")
    assert pl.read_parquet(release).schema == frame.schema
    assert pl.read_parquet(release).rows() == frame[KEPT].rows()


def test_metadata_attrs_and_categories_do_not_describe_the_original(tmp_path):
    frame = pd.DataFrame({"id": KEYS, "item": ITEMS, "note": pd.Categorical(["a", "PRIVATE", *"aaaaaa"])})
    frame.attrs = {"rows": "PRIVATE"}
    release = PandasFrame(frame).released(without_rows())
    assert (release.attrs, list(release["note"].cat.categories)) == ({}, ["a"])
    assert frame.attrs

    frame.to_parquet(original := tmp_path / "data.parquet")
    table = parquet.read_table(original)
    schema = table.schema.set(0, table.field(0).with_metadata({"count": "PRIVATE"}))
    parquet.write_table(table.cast(schema.with_metadata({**schema.metadata, b"rows": b"PRIVATE"})), original)
    grid = Parquet(original)
    grid.write(without_rows(), written := tmp_path / "release.parquet")
    assert "count, rows" in grid.notes[0]
    table = parquet.read_table(written)
    assert "PRIVATE" not in repr([table.schema.metadata, table.field(0).metadata, table["note"]])
    pd.testing.assert_frame_equal(pd.read_parquet(written), release)


class Exact(float):
    """Written with all 17 digits, as Excel does."""

    def __format__(self, _):
        return repr(self)


def saved_workbook(path, from_1904=False):
    with xlsxwriter.Workbook(path, {"date_1904": from_1904}) as book:
        sheet, styles = book.add_worksheet("R&D"), [book.add_format({"num_format": each}) for each in FORMATS]
        sheet.write_row(0, 0, ["id", "item", *"abcdefghij"])
        for row, line in enumerate(zip(KEYS, ITEMS, strict=True), 1):
            sheet.write_row(row, 0, [*line, "_x0041_ <a>\r\n", Exact(0.1 + 0.2)])
            sheet.write_formula(row, 4, "=NA()", None, "#N/A")
            sheet.write_rich_string(row, 5, "#N", styles[0], "/A")
            for column, (style, value) in enumerate(zip(styles, (1.5, 45000, 45000, 2, -5.25, 60), strict=True), 6):
                sheet.write_number(row, column, value, style)
    return unmine.read(path, **LONG).grid


@pytest.mark.parametrize("from_1904", [False, True])
def test_xlsx_cells_come_back_as_they_were_stored(from_1904, tmp_path):
    saved_workbook(original := tmp_path / "data.xlsx", from_1904).write(without_rows(), release := tmp_path / "r.xlsx")
    before, after = (openpyxl.load_workbook(path, data_only=True)["R&D"] for path in (original, release))
    assert after.max_row == len(KEPT) + 1
    assert [(each.value, each.data_type) for each in after[2][3:]] == [(c.value, c.data_type) for c in before[2][3:]]
    assert [(each.value, each.data_type) for each in after[2][3:6]] == [(0.1 + 0.2, "n"), ("#N/A", "e"), ("#N/A", "s")]
    with zipfile.ZipFile(release) as archive:
        styles, sheet = (archive.read(f"xl/{part}.xml").decode() for part in ("styles", "worksheets/sheet1"))
    assert re.findall(r'<xf numFmtId="([1-9]\d*)"', styles) == ["7", "14", "31", "44", "164", "165"]
    assert re.findall('formatCode="(.*?)"', styles) == list(FORMATS[4:])
    assert all(stored in sheet for stored in ("_x005F_x0041_ &lt;a&gt;_x000D_\n", "<v>-5.25</v>", "<v>60</v>"))


def test_an_xlsx_column_that_comes_back_changed_stops_the_job(tmp_path, monkeypatch):
    grid, write = saved_workbook(tmp_path / "data.xlsx"), workbook.write_cells
    monkeypatch.setattr(workbook, "write_cells", lambda *given: write(*given[:-1], True))
    with pytest.raises(InputError, match="column f cannot be written back"):
        grid.write(without_rows(), tmp_path / "release.xlsx")


def lines(keys, numbers):
    return pd.MultiIndex.from_arrays([keys, numbers], names=["invoice", "line"])


INDEXES = {
    "from 1": (pd.RangeIndex(1, 9), range(1, 7)),
    "a slice": (pd.Index(list(range(50, 58))), range(50, 56)),
    "filtered": ([0, 1, 4, 9, 11, 17, 18, 30], [0, 1, 4, 9, 11, 17]),
    "concat": ([0, 1, 2, 0, 1, 2, 3, 4], range(6)),
    "named": (pd.Index([10, 20, 30, 50, 60, 70, 80, 90], name="n"), [10, 20, 30, 50, 60, 70]),
    "text": ([f"r{n}" for n in range(5, 13)], [f"r{n}" for n in range(5, 11)]),
    "days": (pd.date_range("2024", periods=8), pd.date_range("2024", periods=6)),
    "line": (pd.Index([1, 2, 3, 1, 2, 1, 2, 3], name="line"), [1, 2, 1, 2, 1, 2]),
    "lines": (lines(KEYS, [1, 2, 3, 1, 2, 1, 2, 3]), lines([7, 7, 8, 8, 9, 9], [1, 2] * 3)),
    "glued": (["7-1", "7-2", "7-3", "8-1", "8-2", "9-1", "9-2", "9-3"], ["7-1", "7-2", "8-1", "8-2", "9-1", "9-2"]),
    "a key": (pd.Index(KEYS, name="invoice"), [7, 7, 8, 8, 9, 9]),
    "prices": (pd.Index([5, 9, 2, 5, 9, 5, 9, 2], name="price"), [5, 2, 5, 9, 9, 2]),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_has_no_gap_for_a_removal(kind):
    before, after = INDEXES[kind]
    frame = pd.DataFrame({"id": KEYS, "item": ITEMS}, index=before)
    assert list(PandasFrame(frame).released(without_rows()).index) == list(after)


def test_a_concatenated_index_in_a_parquet_file_has_no_gap(tmp_path):
    pd.DataFrame({"id": KEYS, "item": ITEMS}, index=INDEXES["concat"][0]).to_parquet(original := tmp_path / "a.parquet")
    Parquet(original).write(without_rows(), release := tmp_path / "release.parquet")
    assert list(pd.read_parquet(release).index) == list(range(6))


@pytest.mark.parametrize("container", ["csv", "xlsx", "parquet", "pandas", "polars"])
def test_a_key_is_one_basket_however_it_is_spelt(container, tmp_path):
    data = pd.DataFrame({"id": ["1", "1.0", "2", "2\xa0", "3", "\u200b3"], "item": ["tea", "jam"] * 3})
    if container == "polars":
        data = pl.from_pandas(data)
    elif container != "pandas":
        getattr(data, "to_" + container.replace("xlsx", "excel"))(data := tmp_path / f"data.{container}", index=False)
    assert unmine.verify(data, ["tea, jam"], support="50%", **LONG).secrets[0].after.count == 3
