"""Applying the columns' roles to edits. Only a counter that runs through the file needs unedited baskets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmine.errors import InputError
from unmine.io.derived.counters import Placement
from unmine.io.derived.excerpt import NEW, Cells, Change, NoValueError
from unmine.io.derived.formulas import Bands, Linear
from unmine.io.derived.measures import Stated, Sum, columns_read
from unmine.io.derived.numbers import spaced_like
from unmine.io.derived.places import Place
from unmine.io.grid import Cell, Grid, Patch
from unmine.io.schema import Kind, Role, Schema
from unmine.model.arrays import Ints
from unmine.runtime.escaping import shell_word

_EXAMPLES = 5


def cannot_release(name: str, fault: str, schema: Schema | None = None) -> InputError:
    """The error for a column that would show the edits."""
    quoted = shell_word(name)
    if schema and name in (schema.names[index] for index in schema.ordering):
        remedy = f"Release it as it is with --carry {quoted}, or give --order a column of positions and drop this one."
        return InputError(f"The column {name} {fault}. {remedy}", "carry")
    remedy = f"Leave it out with --drop-column {quoted}, or release it as it is with --carry {quoted}."
    return InputError(f"The column {name} {fault}. {remedy}", "drop_column")


def require_explained(schema: Schema) -> None:
    """Stop if a column can be neither released untouched nor brought into line."""
    for name, role in schema:
        if role.kind == Kind.UNEXPLAINED:
            raise cannot_release(name, f"{role.detail}, so it could show the edits", schema)


def without(roles: Mapping[int, Role], dropped: Collection[int], names: Sequence[str]) -> dict[int, Role]:
    """The roles once some columns are dropped. What is worked out from an unexplained one still has it inside."""
    found, stale = dict(roles), {column for column in dropped if roles[column].kind == Kind.UNEXPLAINED}
    for column, role in roles.items():
        read = (columns_read(rule.measure) for rule in role.rules if isinstance(rule, Linear | Bands))
        if parts := stale & set().union(*read):
            detail = f"follows from {names[min(parts)]}, which could not be worked out"
            found[column] = Role(Kind.UNEXPLAINED, detail, travels=False)
            stale.add(column)
    return found | {column: replace(found[column], kind=Kind.DROPPED, detail="") for column in dropped}


def dropped_parts(schema: Schema) -> dict[int, int]:
    """Each dropped amount that stays as it was inside a released sum, with that sum. Subtracting gives it back."""
    inside: dict[int, set[int]] = {}
    for column, role in schema.roles.items():
        measures = (rule.measure for rule in role.rules if isinstance(rule, Linear))
        parts = (part for each in measures for _, part in (each.parts if isinstance(each, Sum) else [(1, each)]))
        stated = (part.column for part in parts if isinstance(part, Stated))
        dropped = (each for each in stated if schema.roles[each].kind == Kind.DROPPED)
        inside[column] = {each for part in dropped for each in inside.get(part) or [part]}
    released = (column for column in inside if schema.roles[column].kind != Kind.DROPPED)
    return {part: column for column in released for part in inside[column] if not schema.roles[part].rules}


def recompute(schema: Schema, grid: Grid, change: Change, places: Ints, patch: Patch) -> None:
    """Bring the edited baskets' cells into line. `places` has each line's row in the release."""
    for column, role in schema.roles.items():
        if not role.rules:
            continue
        old = change.after[column]
        try:
            _apply(column, role, change)
        except NoValueError:
            if role.kind == Kind.DROPPED:  # It is worked out only for the sake of the columns that read it.
                continue
            fault = f"is {role.detail}, and its value in an edited basket could not be worked out"
            raise cannot_release(schema.names[column], fault, schema) from None
        spaced = spaced_like(_raw_examples(grid, change.before[column]))
        differences = list(_differences(old, change.after[column]))
        for line, value in differences:
            patch.cells[column][int(places[line])] = spaced(value) if isinstance(value, str) else value
        patch.notes += recomputed_notes(schema.names[column], role) if differences else []


def _raw_examples(grid: Grid, cells: Cells) -> list[str]:
    """The longest cells with a space, as the container has them."""
    texts = sorted((text for text in cells.distinct if " " in text), key=len)[-_EXAMPLES:]
    lines = (int((cells.texts == text).argmax()) for text in texts)
    return [str(grid.value(Cell(int(cells.rows[line]), int(cells.columns[line])))) for line in lines]


def _apply(column: int, role: Role, change: Change) -> None:
    if role.order is not None:
        old, new = change.before.order_by(role.order), change.after.order_by(role.order)
        origins = np.argsort(old)[change.origins[new]]
        ordered = Change(change.before.take(old), change.after.take(new), origins, change.arrived[new])
        _apply_in_order(column, role, ordered)
        change.after[column] = ordered.after[column].take(np.argsort(new))
    else:
        _apply_in_order(column, role, change)


def _apply_in_order(column: int, role: Role, change: Change) -> None:
    after, lines = change.after, np.arange(len(change.after))
    for rule in role.rules:
        after[column] = after[column].put(lines, rule.apply(column, change).take(lines))
        if isinstance(rule, Place):  # The other lines are padding, which the next rule must leave alone.
            lines = after.lasts if rule.from_end else after.firsts


def _differences(old: Cells, new: Cells) -> Iterator[tuple[int, Cell | str | None]]:
    for line in np.flatnonzero(old.texts != new.texts).tolist():
        row = int(new.rows[line])
        text = new.texts[line]
        yield line, Cell(row, int(new.columns[line])) if text and row != NEW else text or None


def renumber(schema: Schema, grid: Grid, baskets: Ints, patch: Patch, placement: Placement) -> None:
    """Close up the counters. `baskets` has each row's."""
    for column, role in schema.roles.items():
        if role.counter and role.kind != Kind.DROPPED:
            role.counter.renumber(grid, column, baskets, patch, placement)
            patch.notes += recomputed_notes(schema.names[column], role)


def recomputed_notes(name: str, role: Role) -> list[str]:
    note = f"Recomputed the column {name}, {role.detail}, which would have shown the edits."
    return [note] * (role.kind != Kind.DROPPED)
