"""Patterns that users name, and the one-line syntax that they are written in."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from unmine.errors import InputError
from unmine.model.thresholds import Support, parse_support, whole_number

MAX_LINE = 100_000
_QUOTED = re.compile(r'(?:^|(?<=[\s,;>]))"((?:[^"]|"")*+)"(?=$|[\s,;@#]|==>|->)')
_ARROW = re.compile(r"==>|->|(?<=\s)(?:=>|→)(?=\s)")
_MEASURES = re.compile(r"#SUP:", re.IGNORECASE)
_OWN_THRESHOLD = re.compile(r"@\s*+(?:count\s++(\d{1,12})|([\d.,/]++(?:\s*+%)?))[\s,;]*+$", re.IGNORECASE)
_NEEDS_QUOTES = re.compile(r'[,;"\t@#→]|=>|->')
_SLOT = "\0"
"""Stands in for a quoted name while a line is taken apart."""


@dataclass(frozen=True)
class Pattern:
    """An itemset, or a rule if it has an antecedent. Both are sorted item ids."""

    items: tuple[int, ...]
    """All of its items: for a rule, both sides."""
    antecedent: tuple[int, ...] = ()
    support: Support | None = None
    """Its own threshold, if it has one."""

    @property
    def is_rule(self) -> bool:
        return bool(self.antecedent)

    @property
    def consequent(self) -> tuple[int, ...]:
        return tuple(item for item in self.items if item not in self.antecedent)

    def text(self, names: Sequence[str]) -> str:
        """As a line of a secrets file, less any threshold."""
        return pattern_text([names[i] for i in self.consequent], [names[i] for i in self.antecedent])


def pattern_text(items: Sequence[str], antecedent: Sequence[str] = (), for_file: bool = False) -> str:
    """An itemset, or the rule `antecedent ==> items`, in a form that parses back to the same names.

    Alone, the name "a b" is ambiguous if the data also has "a" and "b". `for_file` quotes it to be sure.
    """

    def quoted(name: str, alone: bool) -> str:
        needed = _NEEDS_QUOTES.search(name) or (for_file and alone and " " in name)
        return '"' + name.replace('"', '""') + '"' if needed else name

    return " ==> ".join(
        ", ".join(quoted(name, len(side) == 1) for name in side) for side in (antecedent, items) if side
    )


class Vocabulary:
    """Finds items by the names that users type."""

    def __init__(
        self, names: Sequence[str], aliases: Mapping[str, str] | None = None, allow_absent: bool = False
    ) -> None:
        """`aliases` maps other spellings to names. With `allow_absent`, an unknown name gets a new id."""
        self.names = list(names)
        self.allow_absent = allow_absent
        ids = {name: item for item, name in enumerate(names)}
        self._ids = {alias: ids[name] for alias, name in (aliases or {}).items() if name in ids} | ids

    @cached_property
    def _folded(self) -> dict[str, set[int]]:
        folded: dict[str, set[int]] = {}
        for name, item in self._ids.items():
            folded.setdefault(fold(name), set()).add(item)
        return folded

    @cached_property
    def has_spaces(self) -> bool:
        return any(" " in name for name in self._ids)

    def find(self, name: str) -> int | None:
        """The item with this name or, failing that, the only one that differs just in case or spacing."""
        if name in self._ids:
            return self._ids[name]
        matches = self._folded.get(fold(name), set())
        return next(iter(matches)) if len(matches) == 1 else None

    def require(self, name: str) -> int:
        """A typo must never look hidden, so an unknown name is an error."""
        if (item := self.find(name)) is not None:
            return item
        parts = re.split(rf"[,;]|{_ARROW.pattern}", name)
        if len(parts) > 1 and all(self.find(part.strip()) is not None for part in parts):
            raise InputError(
                "the whole pattern is in quotes, as a spreadsheet saves one cell. "
                "Take the quotes out, or put each item in its own cell."
            )
        if self.allow_absent and fold(name) not in self._folded:
            self._ids[name] = len(self.names)
            self.names.append(name)
            return self._ids[name]
        nearest = difflib.get_close_matches(fold(name)[:200], self._folded, cutoff=0.5)
        similar = [repr(self.names[item]) for key in nearest for item in sorted(self._folded[key])]
        advice = f" Did you mean {' or '.join(similar[:3])}?" if similar else ""
        raise UnknownItemError(f"the data has no item {name[:200]!r}.{advice}")


class UnknownItemError(InputError):
    """A pattern names an item that the data lacks."""


def fold(name: str) -> str:
    """The same for names that differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def is_blank(line: str) -> bool:
    """Whether a line is empty, a spreadsheet's empty row or a comment. Real names begin with `#10`."""
    text = line.strip()
    return not text.strip(",; \t") or text == "#" or text.startswith(("# ", "#\t"))


def parse_pattern(line: str, vocabulary: Vocabulary) -> Pattern:
    """One line of a secrets file."""
    if len(line) > MAX_LINE or _SLOT in line:
        raise InputError(f"this is no pattern: it is binary, or longer than {MAX_LINE:,} characters.")
    quoted = iter([name.replace('""', '"').strip() for name in _QUOTED.findall(line.strip())])
    text = _MEASURES.split(_QUOTED.sub(_SLOT, line.strip()))[0].strip()
    text, support = _split_threshold(text, vocabulary)
    sides = _ARROW.split(text)
    if len(sides) > 2:
        raise InputError("a rule has one arrow. Put a name that holds an arrow in double quotes.")
    if len(sides) == 2 and any(_ARROW.search(p) and vocabulary.find(p) is not None for p in text.split(",")):
        raise InputError("this could be a rule or a name that holds an arrow. Put each name in double quotes.")
    ids = [
        [vocabulary.require(next(quoted) if name == _SLOT else name) for name in _split_names(side, vocabulary)]
        for side in sides
    ]
    return make_pattern(ids[-1], ids[0] if len(ids) == 2 else None, support)


def make_pattern(items: Iterable[int], antecedent: Iterable[int] | None, support: Support | None = None) -> Pattern:
    """The itemset `items`, or the rule `antecedent ==> items`."""
    right, left = set(items), set(antecedent or ())
    if not right or (antecedent is not None and not left):
        raise InputError("a pattern needs an item, and a rule needs one on each side.")
    if left & right:
        raise InputError("a rule cannot have the same item on both sides.")
    return Pattern(tuple(sorted(left | right)), tuple(sorted(left)), support)


def _split_threshold(text: str, vocabulary: Vocabulary) -> tuple[str, Support | None]:
    match = _OWN_THRESHOLD.search(text)
    last_name = _ARROW.split(text)[-1].rsplit(",", 1)[-1].strip()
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
    if separator == " " and _SLOT not in side and vocabulary.has_spaces and not all(map(known, names)):
        return [side]  # One misspelt name, not several.
    return names
