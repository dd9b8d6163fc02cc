"""The terms that stand for several items: `*JUMBO BAG*`, `[Brand=Acme]` and `*`."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from unmine.errors import InputError
from unmine.model.spelling import caseless, merged_name

Values = Callable[[str], Mapping[str, Collection[str]]]
"""For a column's name, the items that have each of its values."""
ATTRIBUTE = re.compile(r"\[([^\[\]=]+)=([^\[\]]*)\]")
_NEAREST = 3


def is_term(name: str) -> bool:
    return "*" in name or bool(ATTRIBUTE.fullmatch(name))


def members(term: str, names: Mapping[str, Collection[str]], values: Values) -> tuple[frozenset[str], list[str]]:
    """The items that a term matches and, if there are none, the nearest texts. `names` are codes and labels."""
    if attribute := ATTRIBUTE.fullmatch(term):
        term, names = attribute[2].strip(), values(attribute[1].strip())
    found = frozenset(item for text in matching(term, names) for item in names[text])
    return found, [] if found else _nearest(term, names)


def matching(wildcard: str, texts: Iterable[str]) -> list[str]:
    """In any case and spacing. With no star, equal whole numbers match too."""
    first, *parts = caseless(wildcard).split("*")
    if not parts:
        return [text for text in texts if merged_name(text) == merged_name(first)]
    return [text for text in texts if _fits(caseless(text), first, parts[:-1], parts[-1])]


def _fits(text: str, first: str, middle: list[str], last: str) -> bool:
    """Taking each part as early as it comes needs no backtracking, however many stars there are."""
    if not text.startswith(first):
        return False
    at = len(first)
    for part in middle:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text[at:].endswith(last)


def _nearest(wildcard: str, texts: Iterable[str]) -> list[str]:
    """A wildcard is a part of a name, so each name is judged by its runs of as many words."""
    wanted = caseless(wildcard.replace("*", " "))[:200]
    size, runs = len(wanted.split()), dict[str, str]()
    for text in texts:
        words = caseless(text).split()
        runs |= {" ".join(words[at : at + size]): text for at in range(max(1, len(words) - size + 1))}
    return list(dict.fromkeys(runs[run] for run in difflib.get_close_matches(wanted, runs, _NEAREST, cutoff=0.4)))


def no_values(column: str) -> Mapping[str, Collection[str]]:
    raise InputError(f"[{column}=...] needs a long file with that column, or --catalog.")
