"""Files as people save them read like clean ones, or are refused with the cause."""

import pandas as pd
import pytest

import unmine
from unmine.errors import InputError

LONG = {"basket": "id", "item": "item"}
TITLED = {"layout": "baskets", "header": True}
PAIRS = [["jam", "tea"], ["jam", "tea"], ["oil"]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("```csv\ntea,jam\ntea,jam\noil\n```\n", {}),
        ("```\ntea jam\ntea jam\noil\n```\n", {}),
        ("```csv\ntea,jam,oil\n1,1,0\n1,1,0\n0,0,1\n```\n", {}),
        ("sep=;\ntea;jam\ntea;jam\noil\n", {}),
        ('\ufefftea,jam\n\ufeff"tea",jam\noil\n\x1a', {}),
        ("tea,jam\ntea\u200b,jam\noil\n", {}),
        ("tea,jam,oil,note\n1,1,0,a\n1,1,0,b\n0,0,1,a\n", {}),
        ("id,tea,jam,oil\na,1,1,0\nb,1,1,0\nc,0,0,1\nTotal,2,2,1\n,,,\n", {}),
        ("id,item\n1,tea\n1,jam\nid,item\n2,tea\n2,jam\n3,oil\n", LONG),
        ("id,item,n\n1,tea,1\n1,jam,1\n2,tea,1\n2,jam,1\n3,oil,1\n,Total,5\n", LONG),
        ("Sales in March\n\ntea,jam\ntea,jam\noil\n", TITLED),
        ("id,item\na,tea\na\xa0,jam\n\u200bb,tea\nb,jam\nc,oil\n", LONG),
        ("id,item\n1,tea\n1.0,jam\n2.0,tea\n2,jam\n3,oil\n", LONG),
        ("id,item,note\n1,tea,a;b\n1,jam,a;b\n2,tea,a;b\n2,jam,a;b\n3,oil,\n", LONG),
        ("tea,jam,oil,All\n1,1,0,2\n1,1,0,2\n0,0,1,1\n", {}),
    ],
)
def test_reads_like_a_clean_file(saved, content, options):
    assert list(unmine.read(saved(content), **options)) == PAIRS


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("tea,jam\noil\nTotal,2\n", {}, "row of totals"),
        ("Sales in March\n\ntea,jam\ntea,jam\noil\n", {}, "title"),
        ("tea,jam,oil\n1,1,0\n0,1,1\n" * 2, {}, "--layout onehot"),
        ("tea jam oil\n1 1 0\n0 1 1\n", {}, "--layout onehot"),
        ("1 2:9:4 5\n3 4:7:3 4\n", {}, "utilities"),
        ("SKU 1,Name 1,SKU 2,Name 2\n7,tea,8,jam\n", TITLED, "--ignore-column 'Name 1,Name 2'"),
        ("item,id\ntea,1\n,2\n,3\njam,1\n,2\n,3\n", LONG, "first line only"),
        ("tea,jam\n# March\ntea,oil\n", {}, "comment among"),
        ("id,item\n1,tea\n,jam\n2,tea\n,jam\n", LONG | {"leave_out": "id="}, "first line only"),
        ("id,item,,,\n1,tea,,tea,2\n1,jam,,,\n2,tea,,,\n2,jam,,,\n", LONG, "--drop-column '#4,#5'"),
    ],
)
def test_a_likely_misread_is_refused(saved, content, options, cause):
    with pytest.raises(InputError, match=cause):
        unmine.read(saved(content), **options)


@pytest.mark.parametrize(
    ("content", "options", "release"),
    [
        ("```\ntea,jam\ntea,oil\n```\n", {}, "```\njam\ntea,oil\n```\n"),
        ('"tea","jam",""\n"tea","jam","oil"\n', {}, '"jam","",""\n"tea","jam","oil"\n'),
        ("Item 1,Item 2\ntea,jam\noil,\nend\n", {}, "Item 1,Item 2\njam,\noil,\nend\n"),
        ("March\n\ntea,jam\noil\n", TITLED, "March\n\njam\noil\n"),
        ("tea,jam,oil\n1,1\n,1,1\n", {"layout": "onehot"}, "tea,jam,oil\n,1\n,1,1\n"),
        ("tea,jam\n1,1\n1,0\n1,1\n0,1\n3,3\n", {}, "tea,jam\n0,1\n1,0\n1,1\n0,1\n"),
        ("row,id,item,n\n1,7,tea,2\n2,7,jam,1\n3,8,tea,4\nTotal,,,7\n", LONG, "row,id,item,n\n1,7,jam,1\n2,8,tea,4\n"),
        ("id,item,n\n7,tea,2\n7,jam,1\n7 Total,,3\nGrand Total,,3\n", LONG, "id,item,n\n7,jam,1\n"),
        ("V1,V2,V3\ntea,jam,NA\noil,NA,NA\na,b,c\nb,c,NA\n", {}, "V1,V2,V3\njam,NA,NA\noil,NA,NA\na,b,c\nb,c,NA\n"),
        ("tea,jam,oil,All\n1,1,0,2\n0,1,1,2\n", {}, "tea,jam,oil,All\n0,1,0,1\n0,1,1,2\n"),
        ("tea,# 2 pencil\n# 2 pencil,jam\n", {}, '"# 2 pencil"\n# 2 pencil,jam\n'),
        (
            "id,item,q,x,Total\n1,tea,1,,7\n1,jam\n2,tea,1,,5\n2,oil\n",
            LONG,
            "id,item,q,x,Total\n1,jam,1,,7\n2,tea,1,,5\n2,oil\n",
        ),
        ("tea\n\n@A=1 jam", {}, '\n"@A=1" jam'),
    ],
)
def test_the_edit_does_not_show(edited, content, options, release):
    assert edited(content, removed=[(0, "tea")], **options).decode() == release


def test_a_fence_under_a_table_is_no_record(saved):
    assert list(unmine.read(saved("```\na,b\nx,y\n```\n"), layout="table")) == [["a=x", "b=y"]]


def test_an_item_called_total_is_mined(saved):
    assert list(unmine.read(saved("item,id,n\ntea,1,1\nTotal,1,1\n"), **LONG)) == [["Total", "tea"]]


def test_a_frame_loses_its_totals_and_says_so():
    frame = pd.DataFrame({"tea": [1, 1, 1, 0, 3], "jam": [1, 1, 1, 1, 4]}, index=[*"abcd", "All"])
    source = unmine.read(frame)
    result = unmine.hide(source, ["tea, jam"], min_count=3, effort="fast")
    assert list(result.data.index) == [*"abcd"]
    assert (result.data.tea & result.data.jam).sum() == 2
    assert "rows of totals" in source.notes(result.edits)[0]
