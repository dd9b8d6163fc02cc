import csv
import stat

import pytest

import unmine
from unmine.cli.app import run
from unmine.errors import InputError

LONG = {"basket": "id", "item": "item"}


def counts(source):
    return dict(zip(source.baskets.names, source.baskets.item_counts.tolist(), strict=True))


def test_a_matrix_of_quantities(saved):
    assert list(unmine.read(saved("tea,jam\n3,2\n0,1\n1,0\n"))) == [["jam", "tea"], ["jam"], ["tea"]]


def test_a_table_names_its_items_by_column(saved):
    source = unmine.read(saved("member,coupon\ny,n\nn,y\nn,n\n"), layout="table")
    assert counts(source) == {"coupon=n": 2, "coupon=y": 1, "member=n": 2, "member=y": 1}
    assert ["coupon=y", "member=y"] not in list(source)


def test_cp1252_comes_back_as_cp1252(saved, edited):
    content = "id;item\n1;thé\n1;jam\n2;thé\n".encode("cp1252")
    assert counts(unmine.read(saved(content), **LONG)) == {"jam": 1, "thé": 2}
    assert edited(content, [(0, "jam")], **LONG) == "id;item\n1;thé\n2;thé\n".encode("cp1252")


@pytest.mark.parametrize(
    "content",
    [
        "id,item\n1,tea\n1,jam\n2,tea\n",
        "order,product\n0,0\n0,1\n1,7\n",
        "1,tea\n1,jam\n2,tea\n",
        "member,coupon\ny,n\nn,y\n",
        "T1,tea,jam\nT2,tea\nT3,oil\n",
        "0,1,1\n1,0,1\n1,1,0\n",
        "Sales\n\nwho,what,when\nx,tea,May\nx,jam,May\n",
    ],
)
def test_an_ambiguous_file_stops_with_the_options(saved, content):
    with pytest.raises(InputError, match=r"--basket .*--item") as error:
        unmine.read(saved(content))
    assert error.value.field == "layout"


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("id,item\n1,a\n2,a\n1,b\n1, a\n", {"removed": [(0, "a")]}, "id,item\n2,a\n1,b\n"),
        (
            'Title\r\n\r\nid,item,x\r\n1,a,"p\r\nq"\r\n1,b,5" z\r\n\r\n2,a,',
            {"removed": [(1, "a")]},
            'Title\r\n\r\nid,item,x\r\n1,a,"p\r\nq"\r\n1,b,5" z\r\n',
        ),
        (
            "row,id,line,item,size\n01,7,1,a,2\n02,7,2,b,2\n03,9,1,a,1\n",
            {"removed": [(0, "a")]},
            "row,id,line,item,size\n01,7,1,b,1\n02,9,1,a,1\n",
        ),
        (
            "id;item;qty;price;total\n1;a;2;1,50;7,25\n1;b;1;4,25;7,25\n2;a;1;1,50;1,50\n",
            {"removed": [(0, "b")]},
            "id;item;qty;price;total\n1;a;2;1,50;3,00\n2;a;1;1,50;1,50\n",
        ),
        ("x,id,y,item,z\nq,1,r,a,s\n", {"drop_column": ["x,y", "z"]}, "id,item\n1,a\n"),
    ],
)
def test_long_files(edited, before, changes, after):
    assert edited(before, **changes, **LONG).decode() == after


def test_an_added_line_has_its_basket_s_store_and_its_item_s_price(edited):
    before = "id,store,item,price\n1,N,a,5\n1,N,b,9\n2,S,a,5\n"
    assert set(edited(before, added=[(1, "b")], **LONG).decode().split()) == {*before.split(), "2,S,b,9"}


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("a,b\nTrue,True\nTrue,False\n", {"removed": [(0, "a")]}, "a,b\nFalse,True\nTrue,False\n"),
        ("id,a,b\n1,1,0\n2,0,1\n3,1,1\n", {"removed": [(0, "a")]}, "id,a,b\n1,0,1\n2,1,1\n"),
        ("id,a,b\n1,1,0\n2,0,1\n", {"new": [(1, ["a", "b"])]}, "id,a,b\n1,1,0\n2,1,1\n3,0,1\n"),
        ("a,b,total\n2,3,5\n0,1,1\n4,0,4\n", {"removed": [(0, "a")]}, "a,b,total\n0,3,3\n0,1,1\n4,0,4\n"),
        (
            "@relation r\n@attribute 'a b' {t}\n@attribute c {x,y}\n@data\nt,x\n% it's\n?,y\n",
            {"removed": [(0, "a b"), (1, "c=y")], "added": [(1, "c=x")]},
            "@relation r\n@attribute 'a b' {t}\n@attribute c {x,y}\n@data\n?,x\n?,x\n",
        ),
    ],
)
def test_wide_files(edited, before, changes, after):
    assert edited(before, **changes).decode() == after


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("id,item\n1,a\n1,nuts, salted\n", LONG, "line 3 has more cells"),
        ("id,item\n1,a\n,b\n1,c\n", LONG, "line 3 has an item but no id"),
        ('id,item\n1,"a\n', LONG, "line 2: a quote"),
        ("id,what\n1,a\n", LONG, "no column 'item'"),
        ("a,b\n1,0\nmany,1\n", {"layout": "onehot"}, "line 3: a is 'many'"),
        ("id,item,n\n1,a,two\n", LONG | {"leave_out": "n<1"}, "no plain number"),
    ],
)
def test_faults_are_named(saved, content, options, cause):
    with pytest.raises(InputError, match=cause):
        unmine.read(saved(content), **options)


def hidden_rows(path, secret, **options):
    result = unmine.hide(path, [secret], margin=0, **options)
    result.write(release := path.with_name("release.csv"))
    assert unmine.verify(
        release, [secret], original=path, **{k: v for k, v in options.items() if k != "allow_add"}
    ).hidden
    with release.open(newline="") as file:
        return result, list(csv.DictReader(file))


def holding(rows, column, items):
    return set.intersection(*({row["id"] for row in rows if row[column] == item} for item in items))


def test_left_out_rows_and_labels_show_no_secret(saved):
    kinds = [("T,tea,1", "J,jam,1")] * 2 + [("T,tea,-1", "J,jam,-1")] * 3 + [("T2,tea,1", "J,jam,1")] * 4
    lines = [f"{n},{line}\n" for n, kind in enumerate(kinds) for line in (*kind, "O,oil,1")]
    path = saved("id,item,name,n\n" + "".join(lines))
    options = LONG | {"label": "name", "leave_out": "n<0", "min_count": 3}
    status = unmine.verify(path, ["T, J"], **options).secrets[0]
    assert (status.after.count, status.hidden) == (2, False)
    assert status.exposed_in == ("all rows", "items by name", "all rows and items by name")

    result, rows = hidden_rows(path, "T, J", **options)
    assert len(holding(rows, "name", ["tea", "jam"])) == 2
    assert result.audit.items_removed == 21 - sum(row["n"] == "1" for row in rows) > 0
    assert not result.optimal


TABLE = "odor,cap,class\n" + "n,x,e\n" * 6 + "f,x,p\n" * 3 + "n,b,p\n"
RULE = {"layout": "table", "min_count": 3, "confidence": "70%"}


def test_a_table_needs_the_user_s_choice(saved):
    with pytest.raises(InputError, match=r"--allow-add.*--blank"):
        unmine.hide(saved(TABLE), ["odor=n ==> class=e"], **RULE)


@pytest.mark.parametrize("choice", ["allow_add", "blank"])
def test_a_table_is_swapped_or_blanked(saved, choice):
    result, rows = hidden_rows(saved(TABLE), "odor=n ==> class=e", **RULE, **{choice: True})
    odourless = [row["class"] for row in rows if row["odor"] == "n"]
    assert odourless.count("e") < max(3, 0.7 * len(odourless))
    blanks = sum(not cell for row in rows for cell in row.values())
    assert blanks == (result.audit.items_removed if choice == "blank" else 0)
    assert result.audit.items_added == result.audit.items_removed - blanks


def test_rows_cannot_be_added_to_a_long_file(saved):
    with pytest.raises(InputError, match="made-up id"):
        unmine.hide(saved("id,item\n1,a\n1,b\n2,a\n"), ["a, b"], support="50%", method="hybrid", **LONG)


def test_groups_come_from_a_column(saved):
    lines = [f"{n},{'NS'[n >= 20]},{item}\n" for n in range(100) for item in ("ab" if n < 12 else "c")]
    _, rows = hidden_rows(saved("id,store,item\n" + "".join(lines)), "a, b", support="25%", within="store", **LONG)
    assert len(holding(rows, "item", "ab")) == 4


def test_the_edit_list_is_private_and_holds_no_formula(saved, tmp_path):
    path = saved("id,item\n" + "".join(f"-{n},=1+1\n-{n},@x\n" for n in (4, 6)))
    unmine.hide(path, [["=1+1", "@x"]], min_count=1, **LONG).write_edits(listed := tmp_path / "edits.csv")
    rows = list(csv.DictReader(listed.read_text("utf-8-sig").splitlines()))
    assert [row["key"] for row in rows] == ["'-4", "'-6"]
    assert {row["item"] for row in rows} <= {"'=1+1", "'@x"}
    assert stat.S_IMODE(listed.stat().st_mode) == 0o600


def test_spellings_that_look_the_same_are_one_item(saved, edited):
    content = "id,item\n1,th\xe9 vert\n1,the\u0301\xa0vert\n1,jam\n2,the\u0301 vert\n"
    assert counts(unmine.read(saved(content), **LONG)) == {"jam": 1, "thé vert": 2}
    assert edited(content, [(0, "thé vert")], **LONG).decode() == "id,item\n1,jam\n2,the\u0301 vert\n"


def test_numbered_items_are_no_header(saved):
    assert len(unmine.read(saved("P1,P2\nP3,P4,P5\nP3\n"))) == 3


@pytest.mark.parametrize("name", ["=1+1", "<script>", "[red]", "$x$", "a ==> b"])
def test_odd_names_are_plain_text_and_usable_as_secrets(saved, capsys, name):
    path = saved("id,item\n" + "".join(f"{n},{name}\n{n},tea\n" for n in range(3)))
    assert run(["inspect", str(path), "--basket", "id", "--item", "item"]) == 0
    assert name in capsys.readouterr().out
    _, rows = hidden_rows(path, f'"{name}", tea', min_count=2, **LONG)
    assert len(holding(rows, "item", [name, "tea"])) == 1


def test_sparse_arff_stays_sparse(saved, edited):
    head = "@relation r\n@attribute a {0,1}\n@attribute b numeric\n@attribute c {x,'y z'}\n@data\n"
    content = head + "{0 1, 1 3}\n{1 2, 2 'y z'}\n{0 1}\n"
    assert list(unmine.read(saved(content))) == [["a", "b", "c=x"], ["b", "c=y z"], ["a", "c=x"]]
    after = edited(content, [(0, "a"), (1, "c=y z"), (2, "c=x")], [(1, "c=x")])
    assert after.decode() == head + "{1 3}\n{1 2}\n{0 1, 2 ?}\n"


def test_an_item_of_two_columns(saved, edited):
    content = "Log\n\nid,page,action\n1,23,viewed\n1,40,bought\nid,page,action\n2,23,bought\n2,,left\n2,40,\n"
    options = {"basket": "id", "item": "page,action"}
    assert list(unmine.read(saved(content), **options)) == [["23 viewed", "40 bought"], ["40", "23 bought"]]
    assert edited(content, [(0, "23 viewed")], **options).decode() == content.replace("1,23,viewed\n", "")
