"""A list that is spelt in one cell: `tea,jam`, `['tea', 'jam']`, `{tea,jam}` and the like."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

BRACKETS = ""
"""Stands in place of a separator, for lists in brackets."""
R_VECTOR = "c()"
"""Stands in place of a separator, for R's lists: `c("tea", "jam")`, but plain `tea` for a list of one."""
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_BRACKETED = re.compile(r"(\[\s*|\(\s*|\{\s*|frozenset\(\{|set\(|c\()(.*?),?(\s*(?:\]|\}\)|\)|\}))", re.DOTALL)
_IN_BRACKETS = re.compile(rf"""({_QUOTED}|[^\s,'"\[{{](?:[^,]*[^\s,])?)""")
_NUMBER = re.compile(r"(\d+)")


class Element(str):
    """The text of one element, which remembers its `spelling` wherever it is copied."""

    spelling: str


class SpeltList(NamedTuple):
    opening: str
    elements: list[Element]
    gaps: list[str]
    """What stands between the elements."""
    closing: str
    is_bare_alone: bool = False
    """Whether a single element stands without brackets or quotes."""

    def respelt(self, elements: Sequence[Element], usual_gap: str) -> str:
        """The same list with other elements."""
        if self.is_bare_alone and len(elements) == 1:
            return str(elements[0])
        text = (self.gaps[0] if self.gaps else usual_gap).join(each.spelling for each in elements)
        is_tuple_of_one = self.opening == "(" and len(elements) == 1
        return self.opening + text + "," * is_tuple_of_one + self.closing


def parse_list(text: str, mark: str) -> SpeltList | None:
    """None if it is no flat list with this `mark` between its elements."""
    if mark == R_VECTOR:
        return _r_vector(text)
    if len(mark) > 1:
        parts = re.split(rf"(\s*{re.escape(mark)}\s*)", text) if text else []
        return SpeltList("", list(map(_element, parts[::2])), parts[1::2], "")
    if mark != BRACKETS:
        other = re.escape(mark)
        return _split(
            "", text, "", re.compile(rf'("[^"]*"(?=\s*(?:{other}|$))|[^\s{other}](?:[^{other}]*[^\s{other}])?)')
        )
    if not (found := _BRACKETED.fullmatch(text)):
        return None
    # NumPy prints arrays with no commas.
    spelt = _split(found[1], found[2], found[3], _NUMBER if re.fullmatch(r"[\d\s]*", found[2]) else _IN_BRACKETS)
    rest = spelt.opening.removeprefix(found[1]) + "".join(spelt.gaps) + spelt.closing.removesuffix(found[3])
    return spelt if all(spelt.gaps) and re.fullmatch(r"[\s,]*", rest) else None


def _r_vector(text: str) -> SpeltList | None:
    if text in ("character(0)", "integer(0)", "NULL"):
        text = "c()"
    elif not re.search(r'^c\(|"|^\d+:\d+$', text):  # 1:3 is a range, and is refused.
        text = f"c({text if text.isdecimal() else json.dumps(text, ensure_ascii=False)})"
    spelt = parse_list(text, BRACKETS)
    return spelt._replace(is_bare_alone=True) if spelt else None


def _split(opening: str, inner: str, closing: str, element: re.Pattern[str]) -> SpeltList:
    parts = element.split(inner)
    after = parts[-1] if len(parts) > 1 else ""
    return SpeltList(opening + parts[0], list(map(_element, parts[1::2])), parts[2:-1:2], after + closing)


def _element(spelling: str) -> Element:
    element = Element(_unquoted(spelling) if re.fullmatch(_QUOTED, spelling) else spelling)
    element.spelling = spelling
    return element


def _unquoted(spelling: str) -> str:
    if "\\" in spelling:
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
                return str(read(spelling))
    return spelling[1:-1]
