"""Cells that belong to a place in a basket, or that repeat another line's."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmine.io.derived.excerpt import ITEM, Cells, Change, Excerpt, NoValueError, Texts
from unmine.io.derived.measures import ONE, Term
from unmine.io.derived.statistics import chance_of_match, commonest, determination, rank_correlations, share, shuffled
from unmine.model.arrays import Ints, Mask

PADDING = re.compile(r"\W*0*([.,]0+)?\W*|false|f|no|n|n/?a|nan|null|none", re.IGNORECASE)
_SURE, _NEARLY_ALWAYS = 0.8, 0.9
_CLEARLY = 0.25
"""How much better one explanation must be than another."""
_FEWEST_PAIRS = 8
_SHORTEST_NAME = 3
"""A shorter name is inside other text by chance."""


@dataclass(frozen=True)
class Place:
    """A basket's nth line takes the cell of its old nth line."""

    from_end: bool = False
    padding: str | None = None
    """If only the line at that end has a value, what the others have."""

    def apply(self, column: int, change: Change) -> Cells:
        before, basket, ranks = change.before, change.after.basket, change.after.ranks(self.from_end)
        beyond = np.flatnonzero(ranks >= before.counts[basket])
        if len(beyond) and self.padding is None:
            raise NoValueError
        ranks[beyond] = 0
        cells = before[column].take(before.lasts[basket] - ranks if self.from_end else before.firsts[basket] + ranks)
        return cells.put(beyond, Cells.of([self.padding or ""] * len(beyond)))


def is_shared(lines: Excerpt, column: int) -> bool:
    """Whether a basket's lines agree in it, but for a few slips."""
    codes = lines[column].codes
    return share(codes[lines.later] != codes[lines.later - 1]) <= 0.15 * (1 - chance_of_match(codes))


def find_end(lines: Excerpt, column: int) -> Place | None:
    """If the column has values on a basket's first line alone, or on its last."""
    cells = lines[column]
    filled = ~cells.where(PADDING.fullmatch)
    for from_end in (False, True):
        inner = lines.ranks(from_end) > 0
        ends = ~inner & (lines.sizes > 1)
        padding = next((text for text, _ in Counter(cells.texts[inner].tolist()).most_common(1)), "")
        # Where the others are blank, or spell zero in another way, a zero is a value too.
        for marked in (filled, cells.texts != (padding if PADDING.fullmatch(padding) else "")):
            gathers = marked[ends].sum() >= min(2, ends.sum()) > 0 and share(marked[inner]) <= 0.1 * share(marked[ends])
            if gathers and not _goes_with_items(lines, marked, inner):
                return Place(from_end, padding)
    return None


def _goes_with_items(lines: Excerpt, marked: Mask, inner: Mask) -> bool:
    """Whether its item tells better than its place if a line has a value, as when labour comes last and has hours."""
    by_item, by_place = (
        determination(each, marked.astype(np.int64), _FEWEST_PAIRS)
        for each in (lines[ITEM].codes, inner.astype(np.int64))
    )
    return by_item > max(_SURE, by_place)


def find_place(lines: Excerpt, column: int, by_item: float) -> Place | None:
    """If a line's place tells its cell, or how that ends (`1000-b`), or if times are evenly spaced."""
    cells = lines[column]
    if lines.is_time(column):
        steps = np.diff(lines.numbers(column))[lines.later - 1]
        step = commonest(steps)
        return Place(step < 0) if len(steps) >= _FEWEST_PAIRS and step and share(steps == step) > 0.5 else None
    endings = Cells.of([text[-1:] for text in cells.distinct]).codes[cells.codes]
    for codes in (cells.codes, endings):
        for from_end in (False, True):
            if determination(lines.ranks(from_end), codes, _FEWEST_PAIRS) >= max(_SURE, by_item + _CLEARLY):
                return Place(from_end)
    return None


@dataclass(frozen=True, eq=False)
class Neighbour:
    """The cell says what another line of the basket has in the column `source`, as a referrer does."""

    which: str
    """Previous, next, first, last, or largest by `term`."""
    source: int = ITEM
    term: Term = ONE
    spellings: Mapping[str, str] | None = None
    """How this column spells the source's values, if it does so in its own way."""

    def lines(self, lines: Excerpt) -> Ints:
        """The line that each one refers to, or -1."""
        if self.which in ("previous", "next"):
            ahead = self.which == "next"
            return np.where(lines.ranks(ahead) > 0, np.arange(len(lines)) + (1 if ahead else -1), -1)
        if self.which == "largest":
            largest: Ints = np.lexsort((-self.term.of(lines), lines.basket))[lines.firsts]
            return largest[lines.basket]
        return (lines.firsts if self.which == "first" else lines.lasts)[lines.basket]

    def apply(self, column: int, change: Change) -> Cells:
        before, after = change.before, change.after
        old, new, cells = self.lines(before), self.lines(after), after[column]
        # What was said of a line is still said of it, by whichever line now refers to it.
        referrers = np.full(len(before), -1)
        referrers[old[old >= 0]] = np.flatnonzero(old >= 0)
        targets = np.where(new < 0, -1, change.origins[new])
        known = np.where(change.arrived[new] | (new < 0), -1, referrers[targets])
        known[new < 0] = np.flatnonzero(old < 0)
        stale = (old[change.origins] != targets) | (change.arrived[new] & (new >= 0))
        if self.which not in ("previous", "next"):
            stale &= ~cells.where(PADDING.fullmatch)
            if self.source != ITEM:  # An exception never said anything of that line.
                stale &= cells.texts == before[self.source].texts[old[change.origins]]
        copied, spelt = np.flatnonzero(stale & (known >= 0)), np.flatnonzero(stale & (known < 0))
        cells = cells.put(copied, before[column].take(known[copied]))
        cells = cells.put(spelt, self._spelt(after[self.source].take(new[spelt])))
        return self._without_removed(cells, new, change) if self.source == ITEM else cells

    def misses_by_size(self, lines: Excerpt, column: int) -> bool:
        """Whether a basket's size changes how its cell is spelt, as in `tea and more`."""
        if self.spellings is None:
            return False
        usual = [self.spellings.get(text) for text in lines[self.source].texts[self.lines(lines)[lines.firsts]]]
        misses = (lines[column].texts[lines.firsts] != usual).astype(np.float64)
        strength = rank_correlations(misses, lines.counts[None].astype(np.float64))[0]
        return bool(misses.sum() >= _FEWEST_PAIRS and abs(strength) > _CLEARLY)

    def _items(self, texts: Sequence[str]) -> list[str]:
        """The item that each of the column's texts stands for, if it stands for just one."""
        if self.spellings is None:
            return list(texts)
        uses = Counter(self.spellings.values())
        items = {text: item for item, text in self.spellings.items() if uses[text] == 1}
        return [items.get(text, "") for text in texts]

    def _without_removed(self, cells: Cells, picks: Ints, change: Change) -> Cells:
        """A cell that was an exception, as after a click on Back, must not name a removed item either."""
        had, has = (
            set(zip(lines.basket.tolist(), lines[ITEM].texts, strict=True)) for lines in (change.before, change.after)
        )
        named = zip(change.after.basket.tolist(), self._items(cells.texts.tolist()), strict=True)
        lost = np.fromiter(map((had - has).__contains__, named), np.bool_)
        inner, outer = np.flatnonzero(lost & (picks >= 0)), np.flatnonzero(lost & (picks < 0))
        cells = cells.put(inner, self._spelt(change.after[ITEM].take(picks[inner])))
        names = {name for _, name in had}
        others = cells.texts[picks < 0].tolist()
        neutral = Counter(text for text, item in zip(others, self._items(others), strict=True) if item not in names)
        return cells.put(outer, Cells.of([max(neutral, key=neutral.__getitem__, default="")] * len(outer)))

    def _spelt(self, sources: Cells) -> Cells:
        if self.spellings is None:
            return sources
        if not self.spellings.keys() >= set(sources.distinct):
            raise NoValueError
        return Cells.of([self.spellings[text] for text in sources.texts])


def find_neighbour(lines: Excerpt, column: int, options: Sequence[Neighbour]) -> Neighbour | None:
    """The option that explains the column best, if one does."""
    scored = [(_agreement(lines, column, option), option) for option in options]
    (score, exact), best = max(scored, key=lambda each: each[0], default=((0, False), None))
    if best is None or score < 2 * _CLEARLY:
        return None
    if exact:
        return best
    picks = best.lines(lines)
    pairs = Counter(zip(lines[best.source].texts[picks[picks >= 0]], lines[column].texts[picks >= 0], strict=True))
    return replace(best, spellings=_completed(dict(pair for pair, _ in reversed(pairs.most_common())), lines, best))


def _completed(spellings: dict[str, str], lines: Excerpt, neighbour: Neighbour) -> dict[str, str]:
    """If names are all wrapped alike, as in a URL, those that were never referred to would be too."""
    wraps = {text.rpartition(name)[::2] if name in text else None for name, text in spellings.items() if name}
    if len(wraps) != 1 or (wrap := wraps.pop()) is None:
        return spellings
    return {name: name.join(wrap) for name in lines[neighbour.source].distinct}


def _agreement(lines: Excerpt, column: int, option: Neighbour) -> tuple[float, bool]:
    """How much better than chance, or than its own line, the other line tells a cell. And whether they are equal."""
    picks, cells, source = option.lines(lines), lines[column], lines[option.source]
    at = np.flatnonzero((picks >= 0) & (picks != np.arange(len(lines))) & (cells.texts != ""))
    if len(at) < 2:
        return 0.0, False
    texts, theirs = cells.texts[at], source.texts[picks[at]]
    others = source.texts[shuffled(len(lines))[at]], source.texts[at]
    equal = share(texts == theirs) - max(share(texts == other) for other in others)
    # A date that is only often the first line's is the basket's own.
    if option.source != ITEM and option.which in ("first", "last") and share(texts == theirs) < _NEARLY_ALWAYS:
        return 0.0, False
    if option.source != ITEM or equal >= 2 * _CLEARLY:
        return equal + 0.1 * (option.source == ITEM), True
    inside = share(_inside(theirs, texts)) - max(share(_inside(other, texts)) for other in others)
    once = at if option.which in ("previous", "next") else at[np.unique(lines.basket[at], return_index=True)[1]]
    told = determination(source.codes[picks[once]], cells.codes[once], 2 * _FEWEST_PAIRS)
    told = told - determination(source.codes[once], cells.codes[once]) if told >= _SURE else 0.0
    told *= len({*cells.distinct} - {""}) > 2  # A yes or no is more likely about the whole basket.
    return max(inside, told), False


def _inside(names: Texts, texts: Texts) -> Mask:
    pairs = zip(names[:300], texts[:300], strict=True)
    return np.array([len(name) >= _SHORTEST_NAME and name in text for name, text in pairs], np.bool_)


def lists_lines(lines: Excerpt, column: int, source: int) -> bool:
    """Whether a cell usually names several of its basket's lines, as they are called in the column `source`."""
    found = []
    for basket in np.flatnonzero(lines.counts > 1)[:30].tolist():
        first, last = lines.firsts[basket], lines.lasts[basket]
        names = set(lines[source].texts[first : last + 1][:20]) - {""}
        if len(names) > 1:
            found.append(any(_count_named(names, text) > 1 for text in lines[column].texts[[first, last]]))
    return len(found) > 1 and 2 * sum(found) > len(found)


def _count_named(names: set[str], text: str) -> int:
    count = 0
    for name in sorted((name for name in names if name in text), key=len, reverse=True):
        text, times = re.subn(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", " ", text)
        count += times > 0
    return count
