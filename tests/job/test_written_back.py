"""Inputs that fuzzing and generated jobs found: each must read back as the edited baskets."""

import pytest

import unmine
from unmine import Edits

ARFF = "@relation shop\n@attribute tea {t}\n@attribute size {x,y}\n@attribute n {p,q}\n@data\nt,x,p\n?,y,q\n"


@pytest.mark.parametrize(
    ("name", "text", "options", "edits"),
    [
        ("data.arff", ARFF + "{0 t, 1 x}\n", {}, Edits([(0, 0)])),
        ("data.arff", ARFF, {}, Edits([(0, 2)])),
        ("data.dat", "1 2\n1 x\n@3 2\n", {"layout": "baskets", "separator": "space"}, Edits([(1, 3)])),
        ("data.dat", "a\n@b@ITEM=1\n", {"layout": "baskets", "separator": "space"}, Edits([(0, 1)])),
        (
            "data.txt",
            "a\n# b , a\nc\n",
            {"layout": "sequences", "separator": "comma", "header": False},
            Edits([(0, 1)]),
        ),
    ],
    ids=["arff with a sparse row", "arff", "only numbers are left", "no number is left", "a sequence like a comment"],
)
def test_an_edited_file_reads_back(name, text, options, edits, tmp_path):
    path = tmp_path / name
    path.write_text(text)
    source, copy = unmine.read(path, **options), path.with_stem("copy")
    assert not any("}" in item for item in source.baskets.names)
    source.write(edits, copy)
    assert source.reopen(copy, edits).baskets.to_lists() == edits.apply(source.baskets).to_lists()


def test_a_record_above_empty_cells_is_no_row_of_units(tmp_path):
    (path := tmp_path / "data.csv").write_text("a,b,c\nx,x,\n" + ",,y\n" * 6)
    assert len(unmine.read(path, layout="table")) == 7


def test_new_baskets_in_a_long_file_are_refused(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("basket,item\nb0,a\nb0,b\nb1,a\nb2,c\n")
    with pytest.raises(unmine.InputError, match="made-up"):
        unmine.hide(path, ["a, b"], support="1/3", method="hybrid", basket="basket", item="item")


def test_commas_in_quoted_names_do_not_set_the_gap_between_items(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("a,b,c\n" + '"nuts, salted"\n' * 5)
    unmine.read(path, layout="baskets").write(Edits([(0, 1)]), tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_text().startswith("a,c\n")
