"""Input at a limit is read, and input past it is refused. benchmarks/limits.py tries the real sizes."""

import pytest

import unmine
from unmine.io import dataset as source


@pytest.mark.parametrize("past", [["a b c d"], ["a b c", "d e", "f"]], ids=["basket", "items"])
@pytest.mark.parametrize("as_file", [True, False])
def test_items_and_basket_length(saved, monkeypatch, past, as_file):
    monkeypatch.setattr(source, "MAX_ITEMS", 5)
    monkeypatch.setattr(source, "MAX_BASKET", 3)

    def read(lines):
        return unmine.read(saved("\n".join(lines)) if as_file else [line.split() for line in lines])

    assert len(read(["a b c", "d e"])) == 2
    with pytest.raises(unmine.InputError, match="more than 5 items, or 3 in one basket"):
        read(past)
