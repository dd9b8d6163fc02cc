"""A basket's columns that set its lines' prices, as a currency or a customer's tier does."""

from collections.abc import Sequence

from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.statistics import determination
from unmine.model.arrays import pair_keys

_MOST_TARIFFS = 25
_FEWEST_PAIRS = 40
_SURE, _LOOSELY = 0.9, 0.5


def priced_by(lines: Excerpt, column: int, own: Sequence[int]) -> list[int]:
    """The lines' `own` amounts by which, with its item, any one line tells its basket's value in `column`."""
    items, tariffs = lines[ITEM].codes, lines[column].codes[lines.stated(column)][lines.basket]
    if len(lines[column].distinct) > _MOST_TARIFFS or determination(items, tariffs) >= _LOOSELY:
        return []
    amounts = (each for each in own if lines.style(each).numeric and not lines.is_time(each))
    return [
        each for each in amounts if determination(pair_keys(items, lines[each].codes), tariffs, _FEWEST_PAIRS) >= _SURE
    ]
