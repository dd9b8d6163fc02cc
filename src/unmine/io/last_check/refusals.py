"""Turning what the last check finds into errors that name a remedy."""

from collections.abc import Callable, Iterable

from unmine.errors import InputError
from unmine.io.derived.recompute import cannot_release, dropped_parts
from unmine.io.grid import Column
from unmine.io.last_check.check import LastCheck
from unmine.io.schema import Kind, Schema
from unmine.runtime.escaping import shell_word


def refuse_telling_rows(check: LastCheck, amounts: Iterable[int]) -> None:
    """Stop if the number of a basket's rows shows an edit, or the sum of one of its items' `amounts` does."""
    if check.leaves_holes():
        fault = "Every basket has equally many rows, so a missing one would show an edit"
        raise InputError(f"{fault}. Delete the rows that are not mined from the file first.", "leave_out")
    if any(map(check.breaks_sum, amounts)):
        fault = "The items' amounts have the same sum in every basket, so another sum would show an edit"
        raise InputError(f"{fault}. Give quantities in their place, or 1 for each item that is present.")


def refuse_telling_items(check: LastCheck, item_column: str, ordered: bool) -> None:
    """Stop if an item that goes with a basket's other lines, as delivery or a topping does, no longer fits them."""
    if item := check.stale_charge():
        fault = f"Whether a basket has {item[:60]!r} follows from its other lines, so it would show the edits"
    elif not ordered and (item := check.orphan()):  # To hide a path is to change what follows what.
        fault = f"A line of {item[:60]!r} belongs to the line before it, so it would show where that was removed"
    else:
        return
    remedy = f"Delete such lines from the file first, or accept that with --carry {shell_word(item_column)}."
    raise InputError(f"{fault}. {remedy}", "carry")


def refuse_telling_columns(
    check: LastCheck, schema: Schema, columns: Iterable[int], old: Callable[[int], Column], new: Callable[[int], Column]
) -> None:
    """Stop if one of the `columns` shows the edits, or a dropped amount inside one does.

    `old` and `new` read a whole column of the original and of the release.
    """
    names = schema.names
    for index in columns:
        if fault := check.finding(index) or check.gaps(index, old, new):
            raise cannot_release(names[index], f"would pick out the edited baskets, by {fault}", schema)
        if (setting := check.misfit(index)) is not None:
            raise _misfit_error(schema, index, setting)
    for part, whole in dropped_parts(schema).items():
        if fault := check.finding(part):
            fault = f"still has {names[part]} inside, which would pick out the edited baskets, by {fault}"
            raise cannot_release(names[whole], fault, schema)


def _misfit_error(schema: Schema, column: int, setting: int) -> InputError:
    name, other = schema.names[column], schema.names[setting]
    group = shell_word(other + ":week" * (schema.roles[setting].kind == Kind.TIME))
    fault = f"The {name} of a moved or added line would not fit the {other} of its new basket"
    remedy = f"Keep moves in their group, as with --within {group}, or accept that with --carry {shell_word(name)}."
    return InputError(f"{fault}. {remedy}", "within")
