"""Inferring the role of each column from a sample of whole baskets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmine.io.derived.aggregates import accumulates, summed_over
from unmine.io.derived.charges import priced_by_the_rest
from unmine.io.derived.counters import Counter, find_counter
from unmine.io.derived.embedded import embedded_measures
from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.measures import terms_of, title
from unmine.io.derived.places import Neighbour, Place, find_end, find_neighbour, find_place, is_shared, lists_lines
from unmine.io.derived.remainders import dependent_remainders, is_paced
from unmine.io.derived.residuals import fits_lines, spells_back
from unmine.io.derived.statistics import commonest, determination, share, shuffled
from unmine.io.derived.tariffs import priced_by
from unmine.io.derived.totals.explain import explain_totals
from unmine.io.derived.windows import Windows
from unmine.io.grid import Grid
from unmine.io.schema import Kind, Role
from unmine.model.arrays import Ints, pair_keys

_SAMPLE_BASKETS = 600
_SAMPLE_LINES = 8000
_FEWEST_BASKETS = 100
_WINDOW_LINES = 1000
"""Lines against which each of the many measures within a basket is tried."""
_ITEMS, _ITEM_ROWS = 5, 100
"""The commonest items, and the first rows of each, in which a stock level is looked for."""
_MOST_STORES = 25
_FEWEST_STEPS = 20
_SURE, _LOOSELY = 0.8, 0.3
_LISTS = Role(Kind.UNEXPLAINED, "lists each basket's items", travels=False)
_DEPENDS = Role(Kind.UNEXPLAINED, "depends on a basket's lines in a way that could not be worked out", travels=False)
PACED = replace(_DEPENDS, detail="moves on by each line's own length of time")


def sample_baskets(sizes: Ints) -> Ints:
    """Some baskets of these sizes, ascending: enough to infer roles from, and the same each time."""
    order = shuffled(len(sizes))
    order = order[sizes[order] > 0][:_SAMPLE_BASKETS]
    return np.sort(order[: max(_FEWEST_BASKETS, int(np.searchsorted(np.cumsum(sizes[order]), _SAMPLE_LINES)))])


def basket_roles(lines: Excerpt, names: Mapping[int, str], own: Sequence[int]) -> dict[int, Role]:
    """The roles of columns with one value a basket. `own` are the columns whose cells belong to their lines."""
    roles, words = {}, [ITEM, *(column for column in own if _is_text(lines, column))]
    terms = terms_of(lines, [column for column in own if lines.style(column).numeric])
    options = [Neighbour(which, source) for which in ("first", "last") for source in (ITEM, *own)]
    options += [Neighbour("largest", ITEM, term) for term in terms[1:10]]
    head = _head(lines)
    spelt: list[int] = []
    for column in (
        column for column in names if len(lines[column].distinct) > 1 or len(lines.counts) < _FEWEST_BASKETS
    ):
        if _is_text(lines, column) and any(lists_lines(lines, column, source) for source in words):
            roles[column] = _LISTS
        elif neighbour := find_neighbour(head, column, options):
            role = Role(Kind.DERIVED, f"a value of the {neighbour.which} line", False, (neighbour,))
            roles[column] = _DEPENDS if neighbour.misses_by_size(head, column) else role
            spelt += [column] * (neighbour.spellings is not None)
    # A number that the dearest item tells is better worked out as a maximum, if it is one.
    told = {each: roles.pop(each) for each in names if each in spelt and lines.style(each).numeric}
    for column, (rule, dependent) in explain_totals(lines, own, {c: names[c] for c in names if c not in roles}):
        if column in told and not rule:
            roles[column] = told[column]
        elif rule:
            roles[column] = Role(Kind.DERIVED, title(rule.measure), False, (rule,))
        else:
            roles[column] = _role_without_rule(lines, column, names[column], own, dependent)
    plain = [column for column, role in roles.items() if role.kind in (Kind.TIME, Kind.OF_BASKET)]
    for column in dependent_remainders(lines, plain, own):
        roles[column] = replace(_DEPENDS, detail="depends on a basket's lines once its other columns are taken off")
    return roles | _embedding_roles(lines, roles, own)


def _role_without_rule(lines: Excerpt, column: int, name: str, own: Sequence[int], dependent: bool) -> Role:
    """A column goes with the prices that it sets, which edits leave as they are. Only the other amounts count then."""
    if (prices := priced_by(lines, column, own)) and dependent:
        others = [each for each in own if each not in prices]
        dependent = any(any(finding) for _, finding in explain_totals(lines, others, {column: name}))
    role = _DEPENDS if dependent else Role(Kind.TIME if lines.style(column).time else Kind.OF_BASKET, travels=False)
    return replace(role, is_tariff=bool(prices))


def _embedding_roles(lines: Excerpt, roles: Mapping[int, Role], own: Sequence[int]) -> dict[int, Role]:
    """Roles that stop the release of text, as it is or copied, if a number inside it follows from the lines."""
    kept = [column for column, role in roles.items() if role.kind in (Kind.OF_BASKET, Kind.OF_LINE, Kind.TIME)]
    kept += [column for column, role in roles.items() if Neighbour in map(type, role.rules)]
    found = embedded_measures(lines, [column for column in kept if not lines.style(column).numeric], own)
    return {column: replace(_DEPENDS, detail=f"has {what} inside its text") for column, what in found.items()}


def item_rows(items: Ints) -> Ints:
    """The rows that `stock_roles` needs, item by item. `items` has each row's."""
    common = np.sort(np.argsort(-np.bincount(items))[:_ITEMS])
    return np.concatenate([np.flatnonzero(items == item)[:_ITEM_ROWS] for item in common.tolist()])


def stock_roles(lines: Excerpt, roles: Mapping[int, Role]) -> dict[int, Role]:
    """Roles for numbers that run on through an item's rows, perhaps in each store. Each item is a basket of `lines`."""
    own = [column for column, role in roles.items() if role.kind in (Kind.AMOUNT, Kind.OF_LINE, Kind.OF_ITEM)]
    own = [column for column in own if lines.style(column).numeric and not lines.is_time(column)]
    stores = (column for column, role in roles.items() if own and role.kind == Kind.OF_BASKET)
    scopes = [ITEM, *(column for column in stores if 1 < len(lines[column].distinct) <= _MOST_STORES)]
    found = {}
    for scope in scopes:
        keys = pair_keys(lines.basket, lines[scope].codes)
        order = np.argsort(keys, kind="stable")
        later, earlier = (each[np.diff(keys[order]) == 0] for each in (order[1:], order[:-1]))
        for column in own if len(later) >= _FEWEST_STEPS else ():
            steps = np.abs(lines.numbers(column)[later] - lines.numbers(column)[earlier]).round(6)
            amounts = (np.abs(lines.numbers(each)[at]) for each in own if each != column for at in (later, earlier))
            # A value that takes turns has equal steps too.
            if len(lines[column].distinct) >= _FEWEST_STEPS and any(
                share((steps == amount) & (steps != 0)) > _SURE for amount in (commonest(steps), *amounts)
            ):
                found[column] = replace(_DEPENDS, detail="runs on from each of an item's lines to the next")
    return found


def running_roles(lines: Excerpt, roles: Mapping[int, Role]) -> dict[int, Role]:
    """Roles for the columns that run on from one basket to the next, as a balance does. `lines` are consecutive."""
    plain = (
        column
        for column, role in roles.items()
        if role.kind in (Kind.OF_BASKET, Kind.DERIVED)
        and not role.counter
        and all(type(r) is Place for r in role.rules)
    )
    return {
        column: replace(_DEPENDS, detail="builds up from basket to basket")
        for column in plain
        if lines.style(column).numeric
        and not lines.is_time(column)
        and accumulates(lines.numbers(column)[lines.stated(column)], lines.counts)
    }


def first_baskets(sizes: Ints) -> Ints:
    """As many consecutive baskets as `running_roles` needs."""
    return np.flatnonzero(sizes)[:_FEWEST_BASKETS]


def counted(counter: Counter) -> Role:
    return Role(Kind.DERIVED, counter.title, travels=False, counter=counter)


def line_roles(grid: Grid, baskets: Ints, items: Ints, lines: Excerpt, columns: Sequence[int]) -> dict[int, Role]:
    """The roles of a long file's columns. `baskets` and `items` have each row's, and `lines` are a sample."""
    shared = [column for column in columns if is_shared(lines, column)]
    varying = [column for column in columns if column not in shared]
    by_item = {column: determination(lines[ITEM].codes, lines[column].codes) for column in varying}
    scopes = [column for column in shared if 1 < len(lines[column].distinct) < len(lines.counts)]
    # With one line in each basket, a row number is shared too.
    candidates = varying if len(lines.later) else shared
    counters = {
        column: counter
        for column in candidates
        if (counter := find_counter(grid, baskets, lines, column, scopes, by_item.get(column, 0) >= _SURE))
        and not (lines.is_time(column) and counter.step != 1)
    }
    ends = {column: end for column in varying if column not in counters and (end := find_end(lines, column))}
    left = [column for column in varying if column not in ends]
    amounts = [column for column in (*shared, *ends) if lines.style(column).numeric]
    roles = _roles_among_lines(lines, left, amounts, counters, by_item)
    roles |= {column: counted(counters[column]) for column in counters if column not in roles}
    own = [column for column in left if not roles[column].rules and not roles[column].counter]
    for column, end in ends.items():
        lines[column] = lines[column].take((lines.lasts if end.from_end else lines.firsts)[lines.basket])
    found = basket_roles(lines, {each: grid.names[each] for each in (*shared, *ends) if each not in counters}, own)
    plain = [column for column, role in (found | roles).items() if not role.rules and not role.counter]
    sums = summed_over(grid, items, lines, plain, own) if plain else {}
    roles |= _embedding_roles(lines, {column: roles[column] for column in own}, own)
    roles |= {column: replace(_DEPENDS, detail=f"sums up {rows}") for column, rows in sums.items()}
    charges = priced_by_the_rest(lines, [each for each in own if lines.style(each).numeric and not lines.is_time(each)])
    for column, item in charges.items():
        rows = f"for {item[:60]!r}" if item else "on rows with no item"
        detail = f"has an amount {rows} that follows from the other lines (deleting such rows first mends this)"
        roles[column] = replace(_DEPENDS, detail=detail)
    found = {column: _at_end(role, ends[column]) if column in ends else role for column, role in found.items()}
    # A place's cell needs no other column, and others may read it.
    return {column: role for column, role in roles.items() if Place in map(type, role.rules)} | found | roles


def _at_end(role: Role, end: Place) -> Role:
    if role.kind == Kind.UNEXPLAINED:
        return role
    return Role(Kind.DERIVED, role.detail or "a value on one line of each basket", False, (end, *role.rules))


def _is_text(lines: Excerpt, column: int) -> bool:
    style = lines.style(column)
    return not style.time and not (style.numeric and (style.most or max(map(len, lines[column].distinct)) < 3))


def _head(lines: Excerpt) -> Excerpt:
    """The first baskets, cut to a size at which many explanations can be tried."""
    count = max(_FEWEST_BASKETS // 2, int(lines.basket[:_WINDOW_LINES][-1]) + 1)
    return lines.take(np.flatnonzero(lines.basket < count))


def _roles_among_lines(
    lines: Excerpt, columns: list[int], amounts: list[int], counters: dict[int, Counter], by_item: dict[int, float]
) -> dict[int, Role]:
    """The roles of the columns that differ among a basket's lines."""
    for column in columns:
        lines.style(column)
    head = _head(lines)
    own = [column for column in columns if column not in counters]
    # Such times follow from the lengths, which must not be worked out from them.
    roles = {column: PACED for column in own if lines.is_time(column) and is_paced(lines, column, own)}
    orders = [column for column, counter in counters.items() if not counter.in_order]
    orders += [column for column in own if lines.is_time(column) and (head.order_by(column) != range(len(head))).any()]
    windows = None
    for order in [None, *orders[:2]] if columns else ():
        ordered = head if order is None else head.take(head.order_by(order))
        found = Windows(ordered, own, amounts)
        windows = windows or found
        # Of two columns that repeat each other, the copy has blanks at a basket's end, or comes later.
        for column in sorted(columns, key=lambda each: (share(lines[each].texts == ""), each), reverse=True):
            if column not in roles and column != order:
                read = [each for each in own if each not in roles and each != column]
                role = _from_other_lines(ordered, column, found, read, [*roles], by_item[column], column in counters)
                roles |= {column: replace(role, order=order)} if role else {}
    roles = dict(reversed(roles.items()))  # Each may read those that were found after it.
    for column in (column for column in columns if column not in roles):
        assert windows
        numeric = lines.style(column).numeric and not lines.is_time(column)
        if numeric and windows.builds_up(column):
            roles[column] = _DEPENDS
        elif column in counters:
            roles[column] = _DEPENDS if _states_size(lines, column, counters[column]) else counted(counters[column])
        else:
            role = _own_role(lines, column, by_item[column])
            trend = role.kind == Kind.AMOUNT and by_item[column] < _LOOSELY and windows.has_trend(column)
            roles[column] = _DEPENDS if trend else role
    return roles


def _states_size(lines: Excerpt, column: int, counter: Counter) -> bool:
    """Whether a counter also gives its basket's size, as `2 of 5` does."""
    cells = lines[column]
    return (
        counter.digits == "first"
        and share(Counter("last").split(cells.distinct)[0][cells.codes] == lines.sizes) > _SURE
    )


def _from_other_lines(
    lines: Excerpt, column: int, windows: Windows, read: list[int], derived: list[int], by_item: float, counts: bool
) -> Role | None:
    """`read` are the columns that it may follow from, which the `derived` ones are not."""
    if lines.style(column).numeric and (rule := windows.explain(column, derived)):
        exact = fits_lines(rule, lines, column) and spells_back(lines, column)
        return Role(Kind.DERIVED, title(rule.measure), False, (rule,)) if exact else _DEPENDS
    if lines.style(column).time and windows.explain(column, derived):  # A duration, which cannot be spelt anew.
        return _DEPENDS
    if counts:
        return None
    if _is_text(lines, column) and lists_lines(lines, column, ITEM):
        return _LISTS
    sources = [ITEM] if by_item >= _SURE else [ITEM, *read]
    options = [Neighbour(which, source) for which in ("previous", "next") for source in sources]
    if neighbour := find_neighbour(lines, column, options):
        return Role(Kind.DERIVED, f"a value of the {neighbour.which} line", False, (neighbour,))
    if place := find_place(lines, column, by_item):
        return Role(Kind.DERIVED, "a line's place", False, (place,))
    return None


def _own_role(lines: Excerpt, column: int, by_item: float) -> Role:
    if lines.is_time(column):
        return Role(Kind.TIME, travels=False)
    if by_item >= _SURE:
        return Role(Kind.OF_ITEM)
    unique = len(lines[column].distinct) == len(lines) and not lines.style(column).most
    return Role(Kind.AMOUNT if lines.style(column).numeric and not unique else Kind.OF_LINE, unique=unique)
