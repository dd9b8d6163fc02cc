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
    assert result.audit.views == ["letter case ignored"]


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


def test_a_recipient_who_reads_codes_as_numbers_finds_no_secret():
    rows = [["008", "009"], ["008", "009"], ["8", "9"], ["8.0", "9"], ["80"]]
    assert unmine.verify(rows, ["008, 009"], min_count=3).secrets[0].exposed_in == ("codes read as numbers",)
    release = unmine.hide(rows, ["008, 009"], min_count=3).data
    assert sum({8, 9} <= set(map(float, row)) for row in release) == 2


def test_full_width_letters_are_another_case():
    assert not unmine.verify([["tea", "jam"], ["\uff54\uff45\uff41", "jam"]], ["tea, jam"], min_count=2)


def test_a_table_s_numbers_are_read_as_numbers_too():
    rows = [["a=1", "b=x"], ["a=1.0", "b=x"], ["c=1", "b=x"]]
    assert not unmine.verify(rows, ["a=1, b=x"], min_count=2)
    assert unmine.verify(rows, ["a=1, b=x"], min_count=3)


def test_one_mined_rule_is_a_secret_and_its_text_is_not():
    rules = unmine.mine(ROWS, min_count=3, confidence="50%").rules
    assert unmine.verify(ROWS, rules[0], min_count=3, confidence="50%").secrets[0].pattern == str(rules[0])
    with pytest.raises(unmine.InputError, match="is text"):
        unmine.verify(ROWS, rules.to_pandas().astype(str), min_count=3, confidence="50%")
