"""What the edits cost in money."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, among, distinct, pair_keys
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.values import Values

_MOST_ITEMS = 20
_DECIMALS = 6
"""Beyond these, a difference of two sums is rounding."""


class Totals(NamedTuple):
    """Of amounts, or of units, by item. Returns count against sales."""

    before: Floats
    removed: Floats
    moved: Floats


class Paid(NamedTuple):
    """The figures of one item, or of all."""

    value_before: float
    value_removed: float
    value_moved: float
    units_removed: float | None
    units_moved: float | None


@dataclass(frozen=True, eq=False)
class Money:
    """The value and units that were removed or moved."""

    source: Values
    names: Sequence[str]
    value: Totals
    units: Totals | None
    blank: int = 0
    """The removed and moved lines that have no value, and so count as 0."""
    only_new: bool = False
    """Whether the value before is that of a feed's new baskets, which alone can be edited."""

    @property
    def total(self) -> Paid:
        return self._paid(slice(None))

    @property
    def paid_most(self) -> dict[str, Paid]:
        """The items that lost most value, and then those of which most was moved."""
        removed, moved = (np.abs(each.round(_DECIMALS)) for each in self.value[1:])
        items = np.lexsort((-moved, -removed))[:_MOST_ITEMS].tolist()
        return {self.names[item]: self._paid(item) for item in items if removed[item] or moved[item]}

    def _paid(self, items: int | slice) -> Paid:
        def summed(by_item: Floats) -> float:
            return round(float(np.sum(by_item[items])), _DECIMALS) + 0.0  # Never -0.0.

        units = (summed(self.units.removed), summed(self.units.moved)) if self.units else (None, None)
        return Paid(summed(self.value.before), summed(self.value.removed), summed(self.value.moved), *units)


def money_figures(money: Money | None) -> dict[str, Any]:
    """The keys of the JSON output."""
    if money is None:
        return dict.fromkeys((*Paid._fields, "paid_most"))
    return money.total._asdict() | {
        "paid_most": [{"item": name} | each._asdict() for name, each in money.paid_most.items()]
    }


def money_of_edits(lines: Lines, edits: Edits) -> Money | None:
    """None if the lines have no values."""
    if (values := lines.values) is None:
        return None
    new, (removed, moved) = _new(lines), lines.fates(edits)

    def totals(amounts: Floats) -> Totals:
        return Totals(*(_by_item(lines.items.indices, amounts * each, lines.names) for each in (new, removed, moved)))

    units = None if values.units is None else totals(values.units)
    blank = int(np.isnan(values.amounts[removed | moved]).sum())
    return Money(values, lines.names, totals(values.amounts), units, blank, lines.sent is not None)


def money_between(original: Lines, release: Lines, old_keys: Sequence[str], new_keys: Sequence[str]) -> Money | None:
    """From two files, whose baskets have these keys.

    What was removed is the fall in each item's total, and what was moved is what other baskets gained. If the release
    has no values, the lines that left their baskets are priced from the original.
    """
    if (values := original.values) is None:
        return None
    ids = {name: item for item, name in enumerate(dict.fromkeys([*original.names, *release.names]))}
    names, old_items = list(ids), original.items.indices
    new_items = np.array([ids[name] for name in release.names])[release.items.indices]
    rows = {key: row for row, key in enumerate(dict.fromkeys([*old_keys, *new_keys]))}
    old = _cells(original, np.array([rows[key] for key in old_keys]), old_items)
    new = _cells(release, np.array([rows[key] for key in new_keys]), new_items)
    left, came = (old >= 0) & ~among(old, distinct(new)), (new >= 0) & ~among(new, distinct(old))
    leaving, coming = (
        np.bincount(distinct(each).astype(np.int32), minlength=len(ids)) for each in (old[left], new[came])
    )
    moves = np.minimum(leaving, coming)

    def totals(before: Floats, after: Floats | None) -> Totals:
        whole, fresh = (_by_item(old_items, before * each, names) for each in (1, _new(original)))
        if after is None:
            gone = _by_item(old_items, before * left, names)
            return Totals(fresh, gone - (moved := gone * moves / leaving.clip(1)), moved)
        gained = _by_item(new_items, after * came, names)
        moved = gained * moves / coming.clip(1)
        return Totals(fresh, whole - _by_item(new_items, after, names) + gained - moved, moved)

    amounts, units = release.values[1:3] if release.values else (None, None)
    units_totals = None if values.units is None else totals(values.units, units)
    blank = int(np.isnan(values.amounts[left]).sum())
    return Money(values, names, totals(values.amounts, amounts), units_totals, blank, original.sent is not None)


def _new(lines: Lines) -> Mask | bool:
    """Marks the lines that were not sent before."""
    return lines.sent is None or ~lines.sent[lines.items.owners]


def _cells(lines: Lines, rows: Ints, items: Ints) -> Ints:
    """For each line, its basket's one of the `rows` and its item. It is negative for a line that is not mined."""
    mined: Mask | bool = True if lines.left_out is None else lines.left_out < 0
    return pair_keys(np.where(mined, rows[lines.items.owners.clip(max=len(rows) - 1)], -1), items)


def _by_item(items: Ints, amounts: Floats, names: Sequence[str]) -> Floats:
    return np.bincount(items, np.nan_to_num(amounts), len(names)).astype(np.float64)
