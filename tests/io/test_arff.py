"""ARFF is read as Weka's own loader reads it."""

import pytest

import unmine
from unmine.errors import InputError
from unmine.io.containers import arff_rows


def arff(rows, *attributes):
    return "@relation r\n" + "".join(f"@attribute {each}\n" for each in attributes) + "@data\n" + rows


PAIR = ("a {'x 1',y,'it\\'s','5%'}", "b {p,q}")
FLAGS = [f"{name} {{'1','0'}}" for name in ("tea", "jam", "oil")]
NUMBERS = ("tea numeric", "jam REAL", "oil integer", "spend {low,high}")


@pytest.mark.parametrize(
    ("content", "baskets"),
    [
        (arff("'1','1','0' %monday\n% 0,0,1\n\n0,1,1%it's\n", *FLAGS), [{"tea", "jam"}, {"jam", "oil"}]),
        (arff("\"x 1\",p\n'x 1','p'\n", *PAIR), [{"a=x 1", "b=p"}] * 2),
        (arff("y p\ny\tp\n y ,, p,\ny,p,{1}\r\ny,p {1.0}", *PAIR), [{"a=y", "b=p"}] * 5),
        (arff("'it\\'s',?\n\"it's\",?\n'5%',? % no\n", *PAIR), [{"a=it's"}, {"a=it's"}, {"a=5%"}]),
        (
            arff("{}\n{1 q}\n{0 y,1 ?}, {1}\ny,q\n", *PAIR),
            [{"a=x 1", "b=p"}, {"a=x 1", "b=q"}, {"a=y"}, {"a=y", "b=q"}],
        ),
        (arff("{0 0}\n{1 0, 2 0}\n", *FLAGS), [{"jam", "oil"}, {"tea"}]),
        (arff("{0 ?}\n{1 ?}\n", "a {t}", "b {t}"), [{"b"}, {"a"}]),
        (arff("{0 t}\n{1 t}\n", "a {?,t}", "b {?,t}"), [{"a"}, {"b"}]),
        (arff("1,2,0.0,low\n0,0,1,high\n", *NUMBERS), [{"tea", "jam", "spend=low"}, {"oil", "spend=high"}]),
        (arff("1.50,p\n1.5,p\n15e-1,p\n", "n numeric", "b {p,q}"), [{"n=1.5", "b=p"}] * 3),
        (
            arff("'a\\tb','2024-01-01 09'\n", "'s t' string", "d date 'yyyy-MM-dd HH'"),
            [{"s t=a\tb", "d=2024-01-01 09"}],
        ),
    ],
)
def test_rows_are_read_as_weka_reads_them(saved, content, baskets):
    assert list(map(set, unmine.read(saved(content)))) == baskets


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (arff("y,p\ny,p,{3}\n", *PAIR), "line 6: this row has a weight"),
        (arff("{0 y} {0.5}\n", *PAIR), "weight"),
        (arff("1,'2\\n3'\n", "id numeric", "bag relational", "x numeric"), "bag is relational"),
        (arff("x 1,p\n", *PAIR), "needs 2 values"),
        (arff("y\n", *PAIR), "needs 2 values"),
        (arff("'y\n", *PAIR), "stray quote"),
        (arff("Y,p\n", *PAIR), "'Y' is not a value"),
        (arff("1,1,many,low\n", *NUMBERS), "'many' is not a value"),
        (arff("{1 q, 0 y}\n", *PAIR), "sparse row"),
        (arff("{2 q}\n", *PAIR), "sparse row"),
        (arff("{0 y, 1\n", *PAIR), "sparse row"),
        (arff("{0 t}\n{1 t}\n", "a {t}", "b {t}"), r"as \{\?,t\}"),
        (arff("", *PAIR), "a header with no rows"),
    ],
)
def test_what_cannot_be_read_safely_stops(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        unmine.read(saved(content))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("1\t1  0 % tea, jam\n% 2 rows\n0 1 1", "0\t1  0\n0 1 1"),
        ("{2 0}\r\n{0 0}\r\n", "{0 0,2 0}\r\n{0 0}\r\n"),
        ("{}, {1}\n{0 0, 1 0}\n", "{0 0}, {1}\n{0 0, 1 0}\n"),
    ],
)
def test_a_release_keeps_its_spacing_and_no_comment(edited, before, after):
    assert edited("% tea: 1\n" + arff(before, *FLAGS), [(0, "tea")]).decode() == arff(after, *FLAGS)


def test_a_file_of_many_blocks_reads_the_same(saved, monkeypatch):
    content = arff("y,p\n{1 q}\n'x 1',q\n" * 3, *PAIR)
    whole = list(unmine.read(saved(content)))
    monkeypatch.setattr(arff_rows, "_BLOCK_BYTES", 10)
    assert list(unmine.read(saved(content))) == whole
    with pytest.raises(InputError, match="line 14"):
        unmine.read(saved(content + "y\n"))


def test_an_attribute_can_be_dropped(edited):
    release = edited(arff("1, 1, 1\n{0 0, 2 0}\n", *FLAGS), [(0, "jam")], drop_column="tea")
    assert release.decode() == arff("0, 1\n{1 0}\n", *FLAGS[1:])
