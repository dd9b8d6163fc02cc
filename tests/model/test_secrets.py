from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unmine import InputError
from unmine.model.pattern import Pattern, make_pattern, pattern_text
from unmine.model.thresholds import Support
from unmine.secrets.syntax import is_blank, parse_pattern
from unmine.secrets.vocabulary import Vocabulary

NAMES = ["tea", "jam", "oil", "cream cheese", "nuts, salted", "#10", 'pipe 5"', "a ==> b", "eggs @ 12"]
PIECES = ["a", "b", "A", "1", " ", ",", ";", '"', "#", "@", "%", "==>", "->", "=", ">", "-", "→", "#SUP:", "\t", "é"]
odd_names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).map(str.strip).filter(bool)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((line, Pattern((0, 1))) for line in ("tea, jam", "jam,tea,,", "tea;jam", "tea\tjam", "tea jam", "Tea, JAM")),
        *((line, Pattern((0, 1), (0,))) for line in ("tea ==> jam", "tea->jam", "tea => jam", "tea → jam")),
        ("tea oil ==> jam #SUP: 3 #CONF: 0.75", Pattern((0, 1, 2), (0, 2))),
        ("cream cheese", Pattern((3,))),
        ("cream  cheese, tea", Pattern((0, 3))),
        ('"nuts, salted", tea', Pattern((0, 4))),
        ("#10, tea", Pattern((0, 5))),
        ('pipe 5", tea', Pattern((0, 6))),
        ('"a ==> b" ==> tea', Pattern((0, 7), (7,))),
        ("eggs @ 12", Pattern((8,))),
        ("tea, jam @ 1%", Pattern((0, 1), (), Support(Fraction(1, 100)))),
        ("tea ==> jam @ count 5", Pattern((0, 1), (0,), Support(count=5))),
    ],
)
def test_lines_as_users_type_them(line, expected):
    assert not is_blank(line)
    assert parse_pattern(line, Vocabulary(NAMES)) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tea, jma", "no item 'jma'. Did you mean 'jam'"),
        ("cream chese", "Did you mean 'cream cheese'"),
        ("tea ==>", "each side"),
        ("tea ==> jam ==> oil", "one arrow"),
        ("tea ==> tea", "both sides"),
        ("a ==> b", "double quotes"),
        ("tea, jam @ 5", "no threshold"),
        ('"tea, jam', "no item"),
        pytest.param("tea," * 30_000, "longer than", id="long"),
    ],
)
def test_malformed_lines(line, message):
    with pytest.raises(InputError, match=message):
        parse_pattern(line, Vocabulary(NAMES))


def test_an_ambiguous_name_is_never_guessed():
    vocabulary = Vocabulary(["ice", "cream", "ice cream", "Tea", "TEA"])
    for line in ("ice cream", "tea"):
        with pytest.raises(InputError):
            parse_pattern(line, vocabulary)


@pytest.mark.parametrize("line", ["", "  ", ",,,", "#", "# tea, jam"])
def test_blank_lines_and_comments(line):
    assert is_blank(line)


@settings(max_examples=500)
@given(st.lists(odd_names, min_size=1, max_size=4, unique=True), st.integers(0, 3), st.sampled_from(["", " #SUP: 2"]))
def test_odd_names_survive_a_file(names, cut, measures):
    cut %= len(names)
    line = pattern_text(names[cut:], names[:cut], for_file=True) + measures
    assert not is_blank(line)
    assert parse_pattern(line, Vocabulary(names)) == make_pattern(range(cut, len(names)), range(cut) or None)
