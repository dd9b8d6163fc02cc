"""Files that look like plain baskets or plain tables and are not. Each remedy that a message suggests must work."""

import shlex

import openpyxl
import pandas as pd
import pytest

import unmine
from unmine.cli.app import run
from unmine.errors import InputError

LONG = {"basket": "id", "item": "item"}
PAIRS = [["jam", "tea"], ["jam", "oil", "tea"], ["jam", "oil"]]
BASKETS = "tea,jam\ntea,jam,oil\njam,oil\n"
LINES = "1,tea,2\n1,jam,3\n2,tea,2\n2,jam,3\n2,oil,4\n3,jam,3\n3,oil,4\n"
CODED = [(1001, 11), (1001, 12), (1002, 11), (1002, 12), (1002, 13), (1003, 12), (1003, 13)]


KEY_FIRST = "".join(f"{key},{item}\n" for key, item in CODED)
KEY_SECOND = "".join(f"{item} {key} 1\n" for key, item in CODED)
NUMBERED = "".join(f"{row + 20},11,{12 + row % 2}\n" for row in range(9))
UNCLEAR = "more than one way"


@pytest.mark.parametrize(
    ("content", "cause", "remedy", "baskets"),
    [
        (KEY_FIRST, UNCLEAR, "--basket 1 --item 2 --no-header", 3),
        (KEY_SECOND, UNCLEAR, "--basket 2 --item 1 --no-header", 3),
        (NUMBERED, UNCLEAR, "--layout baskets --basket 1", 9),
        ("n,list\n1,tea,jam\n2,oil\n3,tea,jam,oil\n", UNCLEAR, "--layout baskets --header --basket 1", 3),
        ("1 10 2 tea jam\n2 15 3 tea jam oil\n3 20 1 oil\n4 10 2 tea jam\n", "SPADE", "--drop-column 1,2,3", 4),
        ("2,11,8\n1,11\n3,11,8,9\n1,9\n", "sized baskets", "--drop-column 1", 4),
        ("Sales in March\n" + BASKETS, "title", "--layout baskets --header", 3),
        ("Corner Shop\n" + BASKETS, "title", "--no-header", 4),
        ("Shop 2\n11 2\n11 2 3\n2 3\n", "title", "--layout baskets --header --separator space", 3),
        (BASKETS + "\n(3 rows affected)\n", "totals", "--no-header", 4),
        ("11 2\n11 2 3\n2 3\n(3 rows)\n", "totals", "--no-header", 4),
        ("tea\njam\n" * 10, "just one item", "--as-read", 20),
    ],
)
def test_the_suggested_remedy_works(saved, tmp_path, capsys, content, cause, remedy, baskets):
    path = saved(content)
    with pytest.raises(InputError, match=cause) as error:
        unmine.read(path)
    assert all(word in str(error.value) for word in remedy.split() if word.startswith("--"))
    job = ["hide", str(path), "--secret", "tea" if "tea" in content else "11", "--min-count", "2", "--effort", "fast"]
    assert run([*job, "-o", str(tmp_path / "release.csv"), *shlex.split(remedy)]) == 0, capsys.readouterr().err
    assert f" {baskets} baskets" in capsys.readouterr().out


@pytest.mark.parametrize("options", [{}, {"layout": "baskets", "header": True}])
def test_a_title_that_counts_the_baskets_must_go(saved, options):
    with pytest.raises(InputError, match=r"[Dd]elete it\."):
        unmine.read(saved("3 transactions\n" + BASKETS), **options)


def test_sequences_are_refused_as_baskets(saved):
    with pytest.raises(InputError, match="sequences"):
        unmine.read(saved("@CONVERTED_FROM_TEXT\n<0> 1 -1 <1> 2 -1 -2\n<0> 1 -1 -2\n"), layout="baskets")


@pytest.mark.parametrize(
    "content",
    [
        "id,tea,jam,oil\n1,T,T,F\n2,T,T,T\n3,F,T,T\n",
        ",itemList\n1,tea,jam\n2,tea,jam,oil\n3,jam,oil\n",
        '"","x"\n"0","tea","jam"\n"1","tea","jam","oil"\n"2","jam","oil"\n',
        "tea\tjam\toil\nd\td\td\n\t\tclass\n1\t1\t\n1\t1\t1\n\t1\t1\n",
        "tea,jam,oil\n---,---,---\n1,1,0\n1,1,1\n0,1,1\n\n(3 rows affected)\n\nCompletion time: 12:30\n",
        "2,3,2\ntea,jam,oil\n1,1,0\n1,1,1\n0,1,1\n",
    ],
)
def test_reads_with_no_option(saved, content):
    assert list(unmine.read(saved(content))) == PAIRS


@pytest.mark.parametrize("first", ["caviar", "smoked salmon", "tea"])
def test_a_rare_first_basket_is_no_title(saved, first):
    assert len(unmine.read(saved(f"{first}\n{BASKETS}"))) == 4


@pytest.mark.parametrize(
    ("head", "body", "after", "options"),
    [
        ("tea\tjam\nd\td\n\t\n", "1\t1\n\t1\n", "\t1\n\t1\n", {}),
        ("tea\tjam\ndiscrete\tdiscrete\n\tclass\n", "1\t1\n0\t1\n", "0\t1\n0\t1\n", {"layout": "onehot"}),
        ("tea,jam\nkg,jars\n", "2,1\n0,1\n1,0\n3,0\n", "0,1\n0,1\n1,0\n3,0\n", {}),
        (",itemList\n", "1,tea,jam\n2,tea\n3,jam,tea\n", "1,jam\n2,tea\n3,jam,tea\n", {}),
    ],
)
def test_a_header_of_several_rows_is_kept_and_never_copied(edited, head, body, after, options):
    assert edited(head + body, [(0, "tea")], **options).decode() == head + after


@pytest.mark.parametrize(
    "footer",
    [
        "(7 rows affected)",
        "(7 row(s) affected)\nDone",
        "7 rows selected.",
        "Rows: 7,,",
        "Count,7",
        "Sum 21 EUR",
    ],
)
def test_a_last_line_of_counts_is_left_out(edited, footer):
    release = edited(f"id,item,price\n{LINES}\n{footer}\n", [(0, "tea")], **LONG).decode()
    assert release == f"id,item,price\n{LINES[8:]}\n"


@pytest.mark.parametrize(
    ("title", "kept"),
    [
        ("Sales of store 12 in March 2024", True),
        ("Exported 2024-03-01 08:30,,", True),
        ("Orders 2024 (Q1)", True),
        ("Rows: 7", False),
        ("Sales of 3 orders", False),
        (",,21", False),
        ('Umsatz,"1.234,50"', False),
        ("Takings 21.50", False),
    ],
)
def test_figures_above_a_header_are_left_out(edited, title, kept):
    release = edited(f"{title}\r\nid,item,price\n{LINES}", [(0, "tea")], **LONG).decode()
    assert release == f"{title * kept}\r\nid,item,price\n{LINES[8:]}"


def test_so_are_a_sheet_s_subtotals(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "sales.xlsx"
    for row in [["Sales"], [7, None, 21], *(line.split(",") for line in ["id,item,price", *LINES.split()])]:
        book.active.append(row)
    book.save(path)
    result = unmine.hide(path, ["tea, jam"], min_count=2, effort="fast", **LONG)
    result.write(release := tmp_path / "release.xlsx")
    top = list(openpyxl.load_workbook(release).active.values)[:3]
    assert top == [("Sales", None, None), (None, None, None), ("id", "item", "price")]
    assert any("above the header" in note for note in result.notes)


def test_empty_rows_and_an_item_in_every_basket_are_reported(saved):
    source = unmine.read(saved("bag,tea\n" + "1,1\n1,0\n" * 10 + "0,0\n" * 4))
    assert "empty rows not counted 4, in every basket bag" in str(source.reading)


def test_a_row_s_own_id_is_no_key(saved):
    path = saved("Row ID,Order ID,Product ID\n1,A,tea\n2,A,jam\n3,B,tea\n4,B,jam\n")
    with pytest.raises(InputError, match='--basket "Order ID" --item "Product ID"'):
        unmine.read(path)
    with pytest.raises(InputError, match=r"just one item.*--basket 'Order ID'"):
        unmine.read(pd.read_csv(path), basket="Row ID", item="Product ID")
    assert len(unmine.read(path, basket="Order ID", item="Product ID")) == 2


def test_a_condition_that_no_row_meets(saved):
    path = saved("id,item\nC1,tea\nC1,jam\n2,tea\n2,jam\n")
    with pytest.raises(InputError, match=r"No row meets --leave-out 'id=c\*'.*C1, 2"):
        unmine.read(path, leave_out="id=c*", **LONG)
    release = saved("id,item\n2,tea\n", "release.csv")
    assert unmine.verify(release, ["tea, jam"], min_count=1, original=path, leave_out="id=C*", **LONG).hidden


@pytest.mark.parametrize("keys", [("A7", "a7"), ("007", "7"), ("#7", "7"), ('"1,007"', "1007"), ("7", "-")])
def test_a_key_that_is_spelt_in_two_ways(saved, keys):
    path = saved("id,item\n{},tea\n{},jam\n8,tea\n8,jam\n".format(*keys))
    with pytest.raises(InputError, match="Spell each basket's key alike"):
        unmine.read(path, **LONG)
    assert len(unmine.read(path, as_read=True, **LONG)) == 3


def test_keys_in_both_cases_differ_by_case_and_a_row_of_units_has_no_ditto(saved):
    assert len(unmine.read(saved("id,item\n-,\na0Bx,tea\na0BX,tea\na0BX,jam\n"), **LONG)) == 2
