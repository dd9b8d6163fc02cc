import gzip
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import unmine
from unmine.errors import InputError
from unmine.io.containers import text

SPELLINGS = {"tea": "tea", "nuts, salted": '"nuts, salted"', "thé": "thé", "NA": "NA", '5" nail': '"5"" nail"'}


@settings(suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.lists(st.sampled_from(list(SPELLINGS)), min_size=1, max_size=4), min_size=2, max_size=8),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    chunk=st.sampled_from([7, 1 << 22]),
    data=st.data(),
)
def test_a_removal_changes_only_its_own_bytes(edited, monkeypatch, rows, end, encoding, chunk, data):
    def spelt(rows):
        return "".join(",".join(map(SPELLINGS.get, row)) + end for row in rows if row).encode(encoding)

    monkeypatch.setattr(text, "CHUNK", chunk)
    row = data.draw(st.integers(0, len(rows) - 1))
    item = data.draw(st.sampled_from(rows[row]))
    after = [[each for each in items if (place, each) != (row, item)] for place, items in enumerate(rows)]
    options = {"layout": "baskets", "separator": "comma", "encoding": encoding}
    assert edited(spelt(rows), **options) == spelt(rows)
    assert edited(spelt(rows), [(row, item)], **options) == spelt(after)


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("9 4 9\n4 9\n2\n", {"removed": [(0, "9")]}, "4\n4 9\n2\n"),
        ("1 3 \r\n2 3 \r\n", {"added": [(0, "2")]}, "1 2 3 \r\n2 3 \r\n"),
        ("tea,jam,oil\ntea,,\nNA,jam,\n", {"removed": [(0, "tea")]}, "jam,oil,\ntea,,\nNA,jam,\n"),
        ("a, b, c\na, b\n", {"removed": [(0, "b")]}, "a, c\na, b\n"),
        ("1 2\n\n3", {"removed": [(1, "3")]}, "1 2\n"),
        ("1 2\n3", {"new": [(0, ["3"]), (2, ["1", "3"])]}, "3\n1 2\n3\n1 3"),
        ("@ITEM=1=tea, green\n# x\n1 2\n1\n", {"removed": [(0, "1")]}, "@ITEM=1=tea, green\n2\n1\n"),
        ("#2 rows, by me\n1 2\n%1 2\n@x\n1\n@ITEM=1=a", {"removed": [(0, "1")]}, "@ITEM=1=a\n2\n1\n"),
        ("# 2 rows\na,b\na\n", {"removed": [(0, "a")]}, "b\na\n"),
        ("#a #b\n#a c\n", {"removed": [(0, "#a")]}, "#b\n#a c\n"),
        ("n,Item 1,Item 2\n2,a,b\n1,a,\n", {"removed": [(0, "a")]}, "n,Item 1,Item 2\n1,b,\n1,a,\n"),
        ("T1,a,b,c\nT2,a\n", {"removed": [(0, "a")], "added": [(1, "c")], "basket": 1}, "T1,b,c\nT2,a,c\n"),
        ("a,b,NA\na,b,c\n", {"removed": [(1, "a")], "no_item": "NA"}, "a,b,NA\nb,c,NA\n"),
    ],
)
def test_edited_lines_look_like_the_others(edited, before, changes, after):
    assert edited(before, **changes).decode() == after


def test_big_endian_text_stays_so(edited):
    assert edited("\ufeff1 2\n2\n".encode("utf-16-be"), [(0, "1")]) == "\ufeff2\n2\n".encode("utf-16-be")


def test_gzip_in_and_out_with_no_time_or_name(edited):
    packed = edited(gzip.compress(b"1 2\n2\n"), [(0, "1")], name="data.dat.gz")
    assert gzip.decompress(packed) == b"2\n2\n"
    assert packed[3:8] == bytes(5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a,b\na,"b\n', "line 2: a quote is not closed"),
        ("a b\n# a comment\na\n", "comment"),
        ("#exported\na b\na b\na\n", "comment"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), r"is an image \(png\)"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", r"is an image \(jpg\)"),
        (b"SQLite format 3\0" + bytes(40), "SQLite database cannot be read"),
        ("%PDF-1.4\n1 0 obj\n", "is a PDF document"),
        ("\ufeff\n<!DOCTYPE html>\n<p>tea, jam</p>\n", "is an HTML page"),
        ('[{"items": ["tea"]}]', "is one JSON document"),
        ('{\n  "items": ["tea"]\n}', "is one JSON document"),
        ("Invoice,Item\n", "a header with no rows"),
        (gzip.compress(b"1 2\n" * 99, mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04junk", "no readable xlsx"),
        (b"PAR1\x15junk", "Parquet"),
        ("", "empty"),
    ],
)
def test_bad_files_get_a_message_with_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        unmine.read(saved(content))


@pytest.mark.parametrize("options", [{"basket": "Invoice", "item": "Item"}, {"layout": "onehot"}, {"header": True}])
def test_a_header_alone_is_called_that(saved, options):
    with pytest.raises(InputError, match="a header with no rows"):
        unmine.read(saved("Invoice,Item\n"), **options)


def test_names_that_start_like_a_magic_number_are_items(saved):
    assert list(unmine.read(saved("BMW,MZ\n"), header=False)) == [["BMW", "MZ"]]


def test_spmf_comments_are_no_baskets(saved):
    path = saved("#exported\n" + "1 2\n" * 10 + "%more\n" + "1 3\n" * 90)
    assert len(unmine.read(path)) == 100
    assert unmine.verify(path, ["1, 2"], support="10%").exposed == 1


def test_a_gzip_bomb_is_refused(saved, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", 1024)
    with pytest.raises(InputError, match="unpacks"):
        unmine.read(saved(gzip.compress(b"1\n" * 10**6)))


def test_spmf_names_stand_for_ids(saved):
    path = saved("@CONVERTED_FROM_TEXT\n@ITEM=1=green tea\n@ITEM=2=jam\n1 2\n1 2\n2\n")
    assert unmine.verify(path, ["green tea, jam"], min_count=2).secrets[0].after.count == 2


def test_lists_tell_true_from_one_and_give_back_their_own_objects():
    rows = [[1, True], [1.0, True], [True, None, float("nan")]]
    assert list(unmine.read(rows)) == [["1", "True"], ["1", "True"], ["True"]]
    assert [type(item) for item in unmine.hide(rows, ["1, True"], min_count=3, allow_unchanged=True).data[1]] == [
        float,
        bool,
    ]


def test_text_files_load_only_the_libraries_that_they_need(saved):
    code = (
        "import sys, unmine; unmine.read(sys.argv[1]); assert 'polars' not in sys.modules;"
        "unmine.read(sys.argv[1], basket=1, item=2, header=False);"
        "assert not {'pandas', 'pyarrow', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, saved("a,b\na,c\n")], check=True)


def test_a_polars_frame_needs_no_pandas():
    code = (
        "import sys, polars, unmine; frame = polars.DataFrame({'id': [1, 1, 2], 'item': ['a', 'b', 'a']});"
        "assert len(unmine.read(frame, basket='id', item='item')) == 2 and 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
