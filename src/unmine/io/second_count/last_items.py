"""Names that are really the end of a list: `jam and oil`, `& oil`, `oil (call first)`.

Products have such names too. The place tells them apart: a product may stand anywhere in its line.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unmine.io.second_count.stakes import Stakes
from unmine.model.arrays import Sets

_JOINER = re.compile(r"(?:^|\s+)(?:and|und|et|y|en|plus)\s+|\s*&\s*|(?:^|\s+)\+\s*")
_REMARK = re.compile(r"(?<=\S)(?:\s*([(\[{!?]|//|--|[.:] )|\s+([^\w\s&+]))")
_BY_CHANCE = 0.02
_ELSEWHERE = 0.25
"""A form ends lines if it stands elsewhere at under this share of the rate that chance gives."""
_PRODUCT_USES = 3


class _Form(NamedTuple):
    sign: str
    needs_proof: bool
    """Whether it is so usual in names that it must end lines more often than chance explains."""


_ANY_REMARK = _Form("after an item", needs_proof=True)


class _Use(NamedTuple):
    name: str
    is_last: bool
    line_length: int


def in_last_items(rows: Sequence[Sequence[str]], stakes: Stakes) -> tuple[str, str] | None:
    """Such a name, and a secret that it would expose. `rows` are the first."""
    baskets = stakes.baskets
    lines = [line for row in rows if (line := _names_in(row, baskets.ids))]
    inner = {name for line in lines for name in line[:-1]}
    known = {name.casefold() for name in (*inner, *stakes.names, *(line[-1] for line in lines))}
    if not (ending := _ending_forms(lines, known)):
        return None
    sought = {name.casefold(): baskets.ids[name] for name in stakes.names}
    inside = Sets.of(
        {sought[part] for part in _parts(name) if part in sought}
        if name not in inner and name not in stakes.names and not ending.isdisjoint(_forms(name, known))
        else ()
        for name in baskets.names
    )
    entries = np.flatnonzero((inside.lengths > 0)[baskets.indices])
    found = inside.take(baskets.indices[entries])
    owners = np.searchsorted(baskets.indptr, entries[found.owners], "right") - 1
    secret = stakes.exposed_with(owners, found.indices)
    return (baskets.names[baskets.indices[entries[0]]], secret) if secret else None


def _names_in(row: Sequence[str], names: Collection[str]) -> list[str]:
    """A cell that is no name may be a list of them."""
    parts = ([cell] if cell in names else [part.strip(" '\"[]") for part in re.split("[,;|]", cell)] for cell in row)
    return [part for each in parts for part in each if part in names]


def _heads(text: str) -> list[str]:
    """What would be left without a remark, for each place where one could start."""
    return [text[: found.start()] for found in re.finditer(r"(?<=\S)[^\w]", text)]


def _parts(name: str) -> set[str]:
    """The items that it could stand for."""
    text = name.casefold()
    tails = [text[found.end() :] for found in _JOINER.finditer(text)]
    return {*tails, *(head for each in (text, *tails) for head in _heads(each))}


def _forms(name: str, known: Collection[str]) -> Iterator[_Form]:
    if name.isalnum():
        return
    text = name.casefold()
    if _JOINER.search(text):
        yield _Form("and", needs_proof=False)
        if all(part in known for part in _JOINER.split(text) if part):
            yield _Form("and, between items", needs_proof=True)
    if remark := _REMARK.search(text):
        yield _Form(f"mark {remark[0].strip()}", needs_proof=False)
    for head in (head for head in _heads(text) if head in known):
        yield _ANY_REMARK
        yield _Form(f"after an item: {text[len(head) :]}", needs_proof=True)


def _ending_forms(lines: list[list[str]], known: Collection[str]) -> set[_Form]:
    forms = {name: set(_forms(name, known)) for name in {name for line in lines for name in line}}
    uses: dict[_Form, list[_Use]] = defaultdict(list)
    for line in lines:
        for place, name in enumerate(line, 1):
            for form in forms[name]:
                uses[form].append(_Use(name, place == len(line), len(line)))
    if all(line == sorted(line) or line == sorted(line, key=str.casefold) for line in lines):
        uses.pop(_ANY_REMARK, None)  # There `tea towel` is last for its letters.
    return {form for form, each in uses.items() if _ends_lines(form, each)}


def _ends_lines(form: _Form, uses: list[_Use]) -> bool:
    # In sorted lines a product and its kinds may always be last.
    openings = {_JOINER.sub(" ", use.name).split()[0] for use in uses if use.name.strip("&+ ")}
    if len(uses) >= _PRODUCT_USES and len(openings if form.needs_proof else {use.name for use in uses}) == 1:
        return False
    inside = sum(not use.is_last for use in uses)
    if inside > _ELSEWHERE * sum(1 - 1 / use.line_length for use in uses):
        return False
    surprise = sum(math.log(use.line_length) for use in uses if use.is_last) - math.log(math.comb(len(uses), inside))
    return not form.needs_proof or (len(openings) > 1 and surprise > -math.log(_BY_CHANCE))
