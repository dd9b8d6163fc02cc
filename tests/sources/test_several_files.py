"""Several files are the data set that one file of all their rows is."""

import csv
import gzip
import json
from itertools import pairwise, product
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmine
from tests.sources.shop import COLUMNS, FLAGS, HIDE, JOB, READ, baskets, check, lines
from unmine.model.edits import Edits

ROWS = lines()
CUTS = [0, *(next(at for at, row in enumerate(ROWS) if row[1] == key) for key in (5040, 5081)), len(ROWS)]


def text(rows, columns=COLUMNS):
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pl.DataFrame(rows, COLUMNS, orient="row")
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    elif path.suffix == ".xlsx":
        frame.cast({pl.Decimal: pl.Float64}).write_excel(path)
    elif path.suffix == ".jsonl":
        frame.cast({pl.Decimal: pl.Float64}).write_ndjson(path)
    else:
        path.write_text(text(rows))
    return path


def load(path):
    if path.suffix == ".xlsx":
        import openpyxl

        return list(openpyxl.load_workbook(path).active.values)[1:]
    if path.suffix == ".jsonl":
        return [tuple(json.loads(line).values()) for line in path.read_text().splitlines()]
    if path.suffix == ".parquet":
        return pl.read_parquet(path).rows()
    return list(map(tuple, csv.reader(path.read_text().splitlines())))[1:]


def months(folder, ending=".csv", rows=ROWS):
    spans = zip((1, 2, 10), pairwise(CUTS), strict=True)
    return [save(folder / f"m{month}{ending}", rows[low:high]) for month, (low, high) in spans]


@pytest.mark.parametrize(
    ("ending", "move"), [(".csv", False), *product([".csv", ".parquet", ".jsonl", ".xlsx"], [True])]
)
def test_the_matching_files_hold_what_one_file_would(tmp_path, ending, move):
    files, whole = months(tmp_path / "in", ending), save(tmp_path / f"whole{ending}", ROWS)
    unmine.hide(whole, **JOB, **READ, allow_move=move).write(twin := tmp_path / f"twin{ending}")
    result = unmine.hide(tmp_path / "in", **JOB, **READ, allow_move=move)
    result.write(tmp_path / "out")
    parts = [load(tmp_path / "out" / file.name) for file in files]
    check(rows := [row for part in parts for row in part])
    assert rows == load(twin)
    assert bool(result.audit.items_moved) == move
    assert [{row[1] for row in part} for part in parts] == [{row[1] for row in load(file)} for file in files]
    if ending != ".xlsx":
        result.write(joined := tmp_path / f"joined{ending}")
        assert load(joined) == rows if ending == ".parquet" else joined.read_bytes() == twin.read_bytes()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=3), st.booleans(), st.randoms())
def test_any_cuts_give_the_bytes_of_one_file(tmp_path_factory, cuts, is_long, draw):
    folder = tmp_path_factory.mktemp("cut")
    rows = [f"{row[1]},{row[3]}\n" for row in ROWS[:30]] if is_long else [",".join(b) + "\n" for b in baskets(size=30)]
    head, options = ("invoice,product\n", READ) if is_long else ("", {"header": False})
    files = [folder / f"{at}.csv" for at in range(len(cuts) + 1)]
    for file, (low, high) in zip(files, pairwise([0, *sorted(cuts), 30]), strict=True):
        file.write_text(head + "".join(rows[low:high]))
    (folder / "whole.csv").write_text(head + "".join(rows))
    several, whole = unmine.read(files, **options), unmine.read(folder / "whole.csv", **options)
    assert list(several) == list(whole)
    cells = [(row, item) for row in range(len(whole)) for item in whole.baskets[row].tolist()]
    edits = Edits(draw.sample(cells[1:], len(cells) // 2))
    for source, name in ((several, "out"), (several, "joined.csv"), (whole, "twin.csv")):
        source.write(edits, folder / name)
        assert list(source.reopen(folder / name, edits)) == edits.apply(whole.baskets).to_lists()
    bodies = [(folder / "out" / file.name).read_text() for file in files]
    assert all(body.startswith(head) for body in bodies)
    expected = (folder / "twin.csv").read_text()
    assert head + "".join(body[len(head) :] for body in bodies) == expected == (folder / "joined.csv").read_text()


def test_each_file_keeps_its_own_form(tmp_path):
    first, second, third = (ROWS[low:high] for low, high in pairwise(CUTS))
    (tmp_path / "in/late").mkdir(parents=True)
    (tmp_path / "in/a.csv").write_bytes(text(first).replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "in/b.csv.gz").write_bytes(gzip.compress(text([row[::-1] for row in second], COLUMNS[::-1]).encode()))
    (tmp_path / "in/late/c.csv").write_text("Sales\n" + text(third), "utf-16")
    for name, content in {"closed.csv": text([]), "_SUCCESS": "", "README.md": "Sales", ".old.csv": "x"}.items():
        (tmp_path / "in" / name).write_text(content)
    result = unmine.hide(tmp_path / "in", **JOB, **READ)
    assert "files 4, passed over .old.csv" in str(result.source.reading)
    result.write(out := tmp_path / "out")
    assert {path.name for path in out.rglob("*")} == {"a.csv", "b.csv.gz", "closed.csv", "late", "c.csv"}
    assert (out / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfid,invoice,sold,product,price,total\r\n")
    assert (out / "closed.csv").read_text("utf-8-sig") == text([])
    reversed_rows = csv.reader(gzip.decompress((out / "b.csv.gz").read_bytes()).decode().splitlines()[1:])
    title, _, *last = csv.reader((out / "late/c.csv").read_text("utf-16").splitlines())
    assert title == ["Sales"]
    check([*load(out / "a.csv"), *(row[::-1] for row in reversed_rows), *last])
    with pytest.raises(unmine.InputError, match="columns differ in their order"):
        result.write(tmp_path / "one.csv")


@pytest.mark.parametrize("layout", ["long", "onehot"])
def test_row_numbers_that_start_again_in_each_file_have_no_gap(tmp_path, layout):
    names = sorted({row[3] for row in ROWS})
    for at, (low, high) in enumerate(pairwise(CUTS)):
        rows = [(place, row[1], row[3]) for place, row in enumerate(ROWS[low:high])]
        flags = [[int(name in basket) for name in names] for basket in [*baskets()[at::3], *[["tea"]] * at]]
        matrix = text([(place, *row) for place, row in enumerate(flags)], ["", *names])
        (tmp_path / f"{at}.csv").write_text(text(rows, ["", "invoice", "product"]) if layout == "long" else matrix)
    source = unmine.read(str(tmp_path / "?.csv"), **READ if layout == "long" else {})
    source.write(Edits([(row, item) for row in (5, 50, 90) for item in source.baskets[row].tolist()]), tmp_path / "out")
    for at in range(3):
        numbers = [int(row[0]) for row in load(tmp_path / f"out/{at}.csv")]
        assert numbers == list(range(len(numbers))) != list(range(len(load(tmp_path / f"{at}.csv"))))


@pytest.mark.parametrize("kind", ["sum", "running"])
def test_a_column_that_sums_up_its_own_file_is_not_released(tmp_path, kind):
    for at, (low, high) in enumerate(pairwise(CUTS)):
        rows = ROWS[low:high]
        takings = [sum(each[4] for each in rows if kind == "sum" or each[1] <= row[1]) for row in rows]
        cells = [(row[1], row[3], row[4], amount) for row, amount in zip(rows, takings, strict=True)]
        (tmp_path / f"{at}.csv").write_text(text(cells, ["invoice", "product", "price", "takings"]))
    with pytest.raises(unmine.InputError, match="--drop-column takings"):
        unmine.hide(tmp_path, **JOB, **READ)


def test_files_that_number_their_own_baskets_are_not_merged(command, tmp_path):
    for seed, store in enumerate(("east", "west")):
        Path(f"{store}.csv").write_text(text([(row[1], row[3]) for row in lines(seed)], ["invoice", "product"]))
    status, said = command("hide", "east.csv", "west.csv", *HIDE, "-o", "out")
    assert status == 2 and "--basket file,invoice." in said
    by_file = ["--basket", "file,invoice", *FLAGS[2:]]
    assert command("hide", "east.csv", "west.csv", *by_file, "--margin", "0", "-o", "out")[0] == 0
    holders = [
        {row[0] for row in load(file) if row[1] == name} for file in Path("out").iterdir() for name in ("tea", "jam")
    ]
    assert len(holders[0] & holders[1]) + len(holders[2] & holders[3]) == 19
    assert command("verify", "out", *by_file)[0] == 0
    assert "files tell the baskets apart" in command("hide", "*.csv", *by_file, "--margin", "0", "-o", "one.csv")[1]


def test_a_secret_can_be_hidden_within_each_file(tmp_path):
    files, job = months(tmp_path / "in"), {**JOB, "min_count": None, "support": "20%", "within": "file"}
    (result := unmine.hide(files, **job, **READ)).write(tmp_path / "out")
    assert "one file alone" not in str(result.notes)
    assert "one file alone" in str(unmine.hide(files, **job | {"within": None}, **READ).notes)
    for file in files:
        assert unmine.verify(tmp_path / "out" / file.name, ["tea, jam"], support="20%", **READ).hidden
    assert "file" in str(unmine.verify(tmp_path / "out", ["tea, jam"], support="20%", within="file", **READ).views)


def test_so_can_it_in_files_of_plain_baskets(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, rows in {"a.dat": baskets(), "b.dat": [each for each in baskets(1, 400) if "tea" not in each]}.items():
        (folder / name).write_text("".join(" ".join(each) + "\n" for each in rows))
    assert unmine.verify(folder, ["tea, jam"], support="20%").hidden
    assert not unmine.verify(folder, ["tea, jam"], support="20%", within="file").hidden
    result = unmine.hide(folder, **JOB | {"min_count": None, "support": "20%"}, within="file")
    result.write(tmp_path / "one.dat")
    result.write(tmp_path / "out")
    assert sum("tea" in line and "jam" in line for line in (tmp_path / "out/a.dat").read_text().splitlines()) == 23


def test_every_command_takes_several_files(command, tmp_path):
    given = [path.relative_to(tmp_path) for path in months(tmp_path / "in")]
    assert json.loads(command("inspect", *given, *FLAGS[:4], "--json")[1])["files"] == 3
    assert "jam, tea" in command("mine", *given, *FLAGS[:4], "--min-count", "30")[1].replace("tea, jam", "jam, tea")
    assert command("verify", *given, *FLAGS)[0] == 1
    assert command("hide", *given, *HIDE, "-o", "out", "--report", "report.html")[0] == 0
    assert Path("report.html").read_text().count("m10.csv<br>") == 2
    status, said = command("verify", "out", *FLAGS, "--original", "in/*", "--json")
    assert (status, json.loads(said)["items_removed"]) == (0, 11)
    assert command("init", *given, *FLAGS)[0] == 0
    assert command("hide", "--job", "job.toml", "--margin", "0", "--effort", "fast")[0] == 0
    assert command("verify", "--job", "job.toml")[0] == 0
    for output in (["--report", "in/m2.csv", "--dry-run"], ["-o", "in/m2.csv"]):
        assert "also an input" in command("hide", "in/m*.csv", *HIDE, *output, "--force")[1]


@pytest.mark.parametrize(
    ("extra", "words", "message"),
    [
        ({"in/x.csv": "id,invoice,product\n1,2,tea\n"}, ["in", "-o", "out"], "they differ in price, sold, total"),
        ({"in/x.csv": "1,2,3,tea,4,5\n"}, ["in", "-o", "out"], "x.csv is a header with no rows"),
        ({"in/x.csv": text(ROWS[:2]) + '1,"2\n'}, ["in", "-o", "out"], "x.csv, line 4: a quote is not closed"),
        ({"in/x.txt": "notes"}, ["in", "-o", "out"], "files of different kinds"),
        ({"in/_delta_log/0.json": "{}"}, ["in/*.csv", "-o", "out"], "Delta"),
        ({"in/copy.csv": text(ROWS[:60])}, ["in", "-o", "out"], "If the exports overlap"),
        ({}, ["in", "in/m1.csv", "-o", "out"], "read twice"),
        ({}, ["in/*.tsv", "-o", "out"], "no such file"),
        ({}, ["in/m1.csv", "in/m3.csv", "-o", "out"], "m3.csv: no such file"),
        ({}, ["in", "-o", "in/out"], "inside the input"),
        ({}, ["in", "-o", "in/all.csv"], "inside the input"),
        ({}, ["in", "-o", "out.parquet"], "one file that ends in .csv"),
        ({"out/mine.txt": "kept"}, ["in", "-o", "out", "--force"], "never replaced"),
        ({}, ["in", "-o", "out", "--table", "sales"], "--table needs one SQLite"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(command, tmp_path, extra, words, message):
    months(tmp_path / "in")
    for name, content in extra.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    before = set(tmp_path.rglob("*"))
    status, said = command("hide", *words, *HIDE)
    assert status == 2 and message in said
    assert set(tmp_path.rglob("*")) == before


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    for at in range(2):
        (tmp_path / f"{at}.dat").write_text("".join(" ".join(each) + "\n" for each in baskets(at)))
    result = unmine.hide(tmp_path.glob("*.dat"), **JOB, allow_move=True)
    result.write(tmp_path / "out")
    assert unmine.verify(tmp_path / "out", ["tea, jam"], min_count=20, original=result.source).items_moved
    (tmp_path / "1.dat").write_text("tea jam\n")
    with pytest.raises(unmine.InputError, match="changed while it was in use"):
        result.write(tmp_path / "again")
    assert {path.name for path in tmp_path.iterdir()} == {"0.dat", "1.dat", "out"}
