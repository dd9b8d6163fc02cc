import datetime
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from mlxtend.preprocessing import TransactionEncoder
from openpyxl.comments import Comment
from pyarrow import parquet

import unmine
from unmine.errors import InputError

BASKETS = [["tea", "jam", "oil"]] * 4 + [["tea"], ["jam", "oil"]]
LINES = [(10 * key, item) for key, basket in enumerate(BASKETS) for item in basket]
LONG = {"row": list(range(len(LINES))), "id": [key for key, _ in LINES], "item": [item for _, item in LINES]}
ONEHOT = {item: [item in basket for basket in BASKETS] for item in ("tea", "jam", "oil")}
SHAPES = {
    "long": (LONG, {"basket": "id", "item": "item"}),
    "onehot": (ONEHOT, {}),
    "quantities": ({item: [2 * held for held in cells] for item, cells in ONEHOT.items()}, {}),
    "lists": ({"id": list("uvwxyz"), "items": BASKETS, "size": list(map(len, BASKETS))}, {}),
    "table": ({"a": ["tea"] * 5 + ["oil"], "b": [1, 1, 1, 1, 2, 1]}, {"layout": "table", "blank": True}),
}


def hide(data, shape):
    secret = "a=tea, b=1" if shape == "table" else "tea, jam"
    result = unmine.hide(data, [secret], min_count=3, margin=0, **SHAPES[shape][1])
    assert (result.audit.secrets[0].before.count, result.audit.secrets[0].after.count) == (4, 2)
    return result


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_comes_back_as_a_frame(library, shape, tmp_path):
    frame = library.DataFrame(SHAPES[shape][0])
    result = hide(frame, shape)
    assert type(result.data) is type(frame)
    assert list(result.data.dtypes) == list(frame.dtypes) or (library is pd and shape == "table")
    assert list(unmine.read(result.data, **SHAPES[shape][1])) == result.audit.release.to_lists()
    assert frame.equals(library.DataFrame(SHAPES[shape][0]))
    for ending in ["parquet"] + ["csv"] * (shape != "lists"):
        result.write(tmp_path / f"release.{ending}")


@pytest.mark.parametrize("shape", SHAPES)
def test_parquet_keeps_its_schema_and_not_its_old_length(shape, tmp_path):
    table = pa.table(SHAPES[shape][0])
    table = table.cast(
        pa.schema([each.with_type(pa.int16()) if each.type == pa.int64() else each for each in table.schema])
    )
    table.to_pandas().to_parquet(original := tmp_path / "data.parquet")
    hide(original, shape).write(release := tmp_path / "release.parquet")
    assert parquet.read_schema(release).equals(parquet.read_schema(original))
    assert b'"stop"' not in parquet.read_schema(release).metadata[b"pandas"]
    frame = pd.read_parquet(release)
    if shape == "long":
        assert frame["row"].tolist() == list(range(len(LINES) - 2))
    if shape == "lists":
        assert frame["size"].tolist() == frame["items"].map(len).tolist()


@pytest.mark.parametrize("sparse", [False, True])
def test_mlxtend_frames_go_in_and_come_out(sparse):
    encoder = TransactionEncoder().fit(BASKETS)
    dense = pd.DataFrame(encoder.transform(BASKETS), columns=encoder.columns_)
    frame = dense.astype(pd.SparseDtype(bool, False)) if sparse else dense
    itemsets = apriori(dense, 0.6, use_colnames=True)
    rules = association_rules(itemsets, min_threshold=0.9)
    ours = unmine.mine(frame, support=0.6, confidence=0.9)
    assert set(ours.itemsets.to_pandas()["itemsets"]) == set(itemsets["itemsets"])
    columns = ["antecedents", "consequents", "antecedent support", "consequent support", "confidence"]
    assert set(map(tuple, ours.rules.to_pandas()[columns].values)) == set(map(tuple, rules[columns].values))
    for secrets in (itemsets, rules, ours.rules.to_polars(), ours.itemsets.to_polars()):
        assert unmine.verify(frame, secrets, support=0.6, confidence=0.9).exposed == len(secrets)
    assert list(hide(frame, "onehot").data.dtypes) == list(frame.dtypes)


def test_a_workbook_s_release_holds_one_sheet_of_values(tmp_path):
    book = openpyxl.Workbook()
    for row in [("id", "item", "note", "day"), *((*line, "=1+1", datetime.datetime(2024, 5, 1)) for line in LINES)]:
        book.active.append(row)
    for cell in book.active["C"]:
        cell.data_type = "s"
    book.active["B2"].comment = Comment("PRIVATE", "")
    book.create_sheet("copy").append(["PRIVATE", "item"])
    book.save(original := tmp_path / "data.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        hide(original, "long")
    book["copy"].sheet_state = "hidden"
    book.save(original)

    hide(original, "long").write(release := tmp_path / "release.xlsx")
    with zipfile.ZipFile(release) as archive:
        assert not any(b"PRIVATE" in archive.read(name) for name in archive.namelist())
    (sheet,) = openpyxl.load_workbook(release).worksheets
    assert sheet.max_row == len(LINES) - 1
    assert [cell.data_type for cell in sheet[2]] == ["n", "s", "s", "d"]
    with pytest.raises(InputError, match="right ending"):
        hide(original, "long").write(tmp_path / "release.csv")


def saved_sheet(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


def test_a_workbook_keeps_each_cell_s_value_and_number_format(tmp_path):
    odd = [True, "#N/A", 0.1 + 0.2, "007", datetime.datetime(2024, 5, 1), datetime.time(9, 30), datetime.timedelta(2)]
    rows = [("id", "item", *"abcdefgh"), *((*line, place, *odd) for place, line in enumerate(LINES * 2))]

    def price(sheet):
        for place, cell in enumerate(sheet["C"][1:]):
            cell.value, cell.number_format = place**2, f'0.00 "{"€$"[place % 2]}"'

    def cells(path):
        return [[(cell.value, cell.number_format) for cell in row] for row in openpyxl.load_workbook(path).active]

    original = saved_sheet(tmp_path / "data.xlsx", rows, price)
    hide(original, "long").write(release := tmp_path / "release.xlsx")
    assert len(cells(release)) == len(rows) - 4
    assert all(row in cells(original) for row in cells(release))


def test_keys_that_are_merged_down_count_on_every_line(tmp_path):
    pd.DataFrame(LINES, columns=["id", "item"]).assign(n=1).set_index(["id", "item"]).to_excel(tmp_path / "data.xlsx")
    result = hide(tmp_path / "data.xlsx", "long")
    result.write(tmp_path / "release.xlsx")
    assert result.audit.items_removed == 2
    assert {row[:2] for row in list(openpyxl.load_workbook(tmp_path / "release.xlsx").active.values)[1:]} < set(LINES)


def test_an_amount_that_is_merged_down_is_released_once(tmp_path):
    frame = pd.DataFrame(LINES, columns=["id", "item"]).assign(freight=lambda lines: lines["id"] + 0.5, n=1)
    frame.set_index(["id", "freight", "item"]).to_excel(tmp_path / "data.xlsx")
    hide(tmp_path / "data.xlsx", "long").write(tmp_path / "release.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "release.xlsx").active.values
    assert [row[1] for row in rows if row[1]] == sorted(set(frame["freight"]))


def test_formulas_without_results_are_not_released_as_nothing(tmp_path):
    original = saved_sheet(tmp_path / "data.xlsx", [("id", "item", "sum"), *((*line, "=1+1") for line in LINES)])
    with pytest.raises(InputError, match="sum has formulas with no results"):
        hide(original, "long").write(tmp_path / "release.xlsx")


def test_a_stray_cell_far_away_is_refused(tmp_path):
    with pytest.raises(InputError, match="cells"):
        unmine.read(saved_sheet(tmp_path / "data.xlsx", [("a", "b")], lambda sheet: sheet.cell(2**20, 2**14, 1)))
