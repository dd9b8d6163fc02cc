"""Finding items by the names that users type."""

import difflib
import re
from collections.abc import Sequence
from functools import cached_property

from unmine.errors import InputError
from unmine.model.pattern import ARROW, Family, pattern_text
from unmine.model.policy import ANY
from unmine.model.spelling import Aliases, fold, merged_name
from unmine.secrets.terms import Values, is_term, members, no_values

_SHOWN = 12
_FIRST_TERM = 1 << 40
_QUANTITY = r"\W*x? ?\d[\d.]* ?x?\W*"


class Vocabulary:
    def __init__(
        self,
        names: Sequence[str],
        aliases: Aliases | None = None,
        allow_absent: bool = False,
        values: Values = no_values,
    ) -> None:
        """With `allow_absent`, an unknown name gets a new id. So does a term that matches nothing."""
        self.names = list(names)
        self.allow_absent = allow_absent
        self.terms: dict[int, Family] = {}
        """Each use of a wildcard or a family, under an id that no item has."""
        self._values, self._known, self._matched = values, frozenset(names), dict[str, frozenset[str]]()
        ids = {name: item for item, name in enumerate(names)}
        meant = {alias: [name for name in each if name in ids] for alias, each in (aliases or {}).items()}
        self._meant = meant
        self._ids = {alias: ids[each[0]] for alias, each in meant.items() if len(each) == 1} | ids
        self._shared = {fold(alias): each for alias, each in meant.items() if len(each) > 1}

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
        matches = set() if fold(name) in self._shared else self._folded.get(fold(name), set())
        return next(iter(matches)) if len(matches) == 1 else None

    def require(self, name: str) -> int:
        """A typo must never look hidden, so an unknown name is an error."""
        if (item := self.find(name)) is not None:
            return item
        if is_term(name) and fold(name) not in self._shared and (matched := self._match(name)):
            self.terms[term := _FIRST_TERM + len(self.terms)] = Family(name, matched)
            return term
        if codes := self._shared.get(fold(name)):
            shown = ", ".join(repr(code[:40]) for code in codes[:_SHOWN]) + " and more" * (len(codes) > _SHOWN)
            raise InputError(f"{name[:200]!r} is the label of several items: {shown}. Give a secret for each code.")
        parts = re.split(rf"[,;]|{ARROW.pattern}", name)
        if len(parts) > 1 and all(self.find(part.strip()) is not None for part in parts):
            raise InputError(
                f"{name[:200]!r} is several items. Give one pattern a line, with one kind of separator. If the whole "
                "pattern is in quotes, as a spreadsheet saves one cell, take them out."
            )
        if self.allow_absent and fold(name) not in self._folded:
            self._ids[name] = len(self.names)
            self.names.append(name)
            return self._ids[name]
        counted = re.compile(rf"{_QUANTITY}\W+{re.escape(fold(name))}|{re.escape(fold(name))}\W+{_QUANTITY}")
        if len(forms := sorted(filter(counted.fullmatch, self._folded))) > 1:  # Hiding one would leave the others.
            raise UnknownItemError(
                f"the data has no item {name[:200]!r}: quantities or other numbers are joined to the names, as in "
                f"{forms[0][:80]!r} and {forms[1][:80]!r}. Take them out, or move them to a column of their own."
            )
        nearest = difflib.get_close_matches(fold(name)[:200], self._folded, cutoff=0.5)
        similar = [repr(self.names[item]) for key in nearest for item in sorted(self._folded[key])]
        advice = f" Did you mean {' or '.join(similar[:3])}?" if similar else ""
        inside = re.compile(rf"(?:^|[,;|:\[{{'\t]|\d )\s*{re.escape(name)}\s*(?:$|[,;|:\]}}'\t])", re.IGNORECASE)
        if joined := next((each for each in self.names if inside.search(each) and fold(each) != fold(name)), None):
            advice += f" It is part of {joined[:80]!r}, which was read as one item: give each a cell of its own."
        raise UnknownItemError(f"the data has no item {name[:200]!r}.{advice}")

    def _match(self, term: str) -> frozenset[str]:
        if term not in self._matched:
            texts = {name: [name, *self._meant.get(name, ())] for name in self._known}
            self._matched[term], nearest = (
                (self._known, []) if term == ANY else members(term, self._meant | texts, self._values)
            )
            spelt = set(
                map(merged_name, self._matched[term])
            )  # A label is known only by its code's commonest spelling.
            self._matched[term] = frozenset(name for name in self._known if merged_name(name) in spelt)
            if not self._matched[term] and not self.allow_absent:
                advice = f" The nearest names are {', '.join(repr(each[:80]) for each in nearest)}." * bool(nearest)
                raise UnknownItemError(
                    f"{term[:200]} matches no item.{advice} "
                    "A wildcard matches codes and labels, and [Column=*text*] any other column. Put commas between "
                    "terms. To go on all the same, pass --allow-absent."
                )
        return self._matched[term]

    def family(self, item: int) -> Family:
        """The term behind an id. An item is a family of one."""
        return self.terms.get(item) or Family(pattern_text([self.names[item]]), frozenset([self.names[item]]))

    def is_everything(self, term: Family) -> bool:
        return term.members >= self._known

    def is_in_a_name(self, text: str) -> bool:
        return any(fold(text) in name for name in self._folded)


class UnknownItemError(InputError):
    """A pattern names an item that the data lacks."""
