"""The one-line syntax that secrets are written in."""

import re
from functools import partial
from itertools import islice

from unmine.errors import InputError
from unmine.model.pattern import ARROW, Pattern, make_link, make_pattern
from unmine.model.thresholds import Support, parse_support, whole_number
from unmine.secrets.paths import path_steps
from unmine.secrets.terms import ATTRIBUTE
from unmine.secrets.vocabulary import Vocabulary

MAX_LINE = 100_000
_MOST_TILDES = 20
_QUOTED = re.compile(r'(?:^|(?<=[\s,;>~]))"((?:[^"]|"")*+)"(?=$|[\s,;@#~]|==>|->|>>)')
_MEASURES = re.compile(r"#SUP:", re.IGNORECASE)
_OWN_THRESHOLD = re.compile(r"@\s*+(?:count\s++(\d{1,12})|([\d.,/]++(?:\s*+%)?))[\s,;]*+$", re.IGNORECASE)
_SLOT = "\0"
"""Stands in for a quoted name while a line is taken apart."""


def is_blank(line: str) -> bool:
    """Whether a line is empty, a spreadsheet's empty row or a comment. Real names begin with `#10`."""
    text = line.strip()
    return not text.strip(",; \t") or text == "#" or text.startswith(("# ", "#\t"))


def parse_pattern(line: str, vocabulary: Vocabulary) -> Pattern:
    """One line of a secrets file."""
    if len(line) > MAX_LINE or _SLOT in line:
        raise InputError(f"this is no pattern: it is binary, or longer than {MAX_LINE:,} characters.")
    line = _with_attributes_quoted(line, vocabulary)
    quoted = iter([name.replace('""', '"').strip() for name in _QUOTED.findall(line.strip())])
    text = _MEASURES.split(_QUOTED.sub(_SLOT, line.strip()))[0].strip()
    text, support = _split_threshold(text, vocabulary)

    def ids(side: str) -> list[int]:
        return [vocabulary.require(next(quoted) if name == _SLOT else name) for name in _split_names(side, vocabulary)]

    if path := path_steps(text, lambda part: _reads(part, vocabulary)):
        return Pattern.of_steps(list(map(ids, path[0])), path[1], support)
    sides = ARROW.split(text)
    if link := _link_sides(text, vocabulary):
        if support or len(sides) > 1:
            raise InputError("a link holds at every threshold and has no direction, so it takes no @ and no arrow.")
        return make_link(*map(ids, link))
    if len(sides) > 2:
        raise InputError("a rule has one arrow. Put a name that holds an arrow in double quotes.")
    if len(sides) == 2 and any(ARROW.search(p) and vocabulary.find(p) is not None for p in text.split(",")):
        raise InputError("this could be a rule or a name that holds an arrow. Put each name in double quotes.")
    found = list(map(ids, sides))
    return make_pattern(found[-1], found[0] if len(found) == 2 else None, support)


def _with_attributes_quoted(line: str, vocabulary: Vocabulary) -> str:
    """A value such as `[Brand=Smith, Jones]` may hold any separator."""

    def quoted(match: re.Match[str]) -> str:
        is_term = ATTRIBUTE.fullmatch(match[0]) and not vocabulary.is_in_a_name(match[0])
        return '"' + match[0].replace('"', '""') + '"' if is_term else match[0]

    return re.sub(f"{_QUOTED.pattern}|{ATTRIBUTE.pattern}", quoted, line) if "[" in line else line


def _reads(part: str, vocabulary: Vocabulary) -> bool:
    """Whether the text is nothing but items' names."""
    try:
        return all(name == _SLOT or vocabulary.find(name) is not None for name in _split_names(part, vocabulary))
    except InputError:
        return False


def _link_sides(text: str, vocabulary: Vocabulary) -> tuple[str, str] | None:
    """The two sides of a link, if this is one. An item whose name holds a tilde wins over that reading."""
    reads = partial(_reads, vocabulary=vocabulary)
    if "~" not in text or all(map(reads, ARROW.split(text))):
        return None
    cuts = [(text[: each.start()], text[each.end() :]) for each in islice(re.finditer("~", text), _MOST_TILDES)]
    possible = cuts if len(cuts) == 1 else [cut for cut in cuts if all(map(reads, cut))]
    if len(possible) != 1:
        raise InputError("a link has one ~. Put a name that holds one in double quotes.")
    return possible[0]


def _split_threshold(text: str, vocabulary: Vocabulary) -> tuple[str, Support | None]:
    match = _OWN_THRESHOLD.search(text)
    last_name = ARROW.split(text)[-1].rsplit(",", 1)[-1].strip()
    if not match or ("@" in last_name and vocabulary.find(last_name) is not None):
        return text, None
    count, share = match.groups()
    if count:
        return text[: match.start()], Support(count=whole_number(int(count), "min_count"))
    try:
        return text[: match.start()], parse_support(share.rstrip(","))
    except InputError:
        raise InputError(f"'@ {share}' is no threshold. Write it as '@ 1%' or '@ count 5'.") from None


def _split_names(side: str, vocabulary: Vocabulary) -> list[str]:
    """Commas separate names; on a side with none, so do semicolons, tabs or spaces."""

    def known(name: str) -> bool:
        return name == _SLOT or vocabulary.find(name) is not None

    side = side.strip(",; \t") if not known(side.strip()) else side.strip()
    if side[:1] + side[-1:] == "{}" and not known(side):  # As arules and textbooks write an itemset.
        side = side[1:-1].strip()
    separator = next((mark for mark in ",;\t" if mark in side), " ")
    names = [name.strip() for name in side.split(separator) if name.strip()]
    if len(names) > 1 and known(side):
        if all(map(known, names)):
            raise InputError(f"{side!r} could be one item or several. Put each name in double quotes.")
        return [side]
    if any(_SLOT in name and name != _SLOT for name in names):
        raise InputError("a quoted name runs into other text. Separate all the names with commas.")
    is_one = vocabulary.has_spaces or "*" in side
    if separator == " " and _SLOT not in side and is_one and not all(map(known, names)):
        return [side]  # One wildcard or misspelt name, not several.
    return names
