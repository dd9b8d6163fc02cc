import pytest

import unmine
from tests import naive

ROWS = [
    row.split(",") for row in ["tea,jam", "tea,jam,oil", "jam,tea", "oil", "tea,oil", "Tea,Jam", "TEA,JAM", "tea,Jam"]
]


@pytest.mark.parametrize("secret", ["tea, jam", "tea ==> jam", "Tea, Jam"])
def test_a_recipient_who_ignores_case_finds_no_secret(secret, tmp_path):
    limits = {"min_count": 3, "confidence": "50%"}
    result = unmine.hide(ROWS, [secret], **limits)
    result.write(tmp_path / "release.csv")
    lowered = [[item.lower() for item in row] for row in result.data]
    assert not naive.minable(lowered, (frozenset(["tea"]), frozenset(["jam"])), min_count=3, confidence=0.5)
    assert any("letter case" in note for note in result.notes)


def test_verify_counts_the_spellings_together():
    audit = unmine.verify(ROWS, ["tea, jam"], min_count=4)
    assert (audit.hidden, audit.secrets[0].after.count) == (False, 3)
    assert audit.secrets[0].exposed_in == ("letter case ignored",)


def test_a_pattern_saved_as_one_cell_is_never_taken_for_an_absent_item():
    with pytest.raises(unmine.InputError, match="whole pattern is in quotes"):
        unmine.verify(ROWS, ['"oil, jam"'], min_count=1, allow_absent=True)


def test_braces_around_a_side_are_ignored():
    audit = unmine.verify([["a", "b", "c"]], ["{a,b} => {c}"], min_count=1, confidence=1)
    assert audit.secrets[0].pattern == "a, b ==> c"
