"""How options and messages refer to a grid's columns."""

from collections.abc import Sequence

from unmine.errors import InputError
from unmine.io.grid import Grid
from unmine.runtime.escaping import shell_word


def name_for_option(grid: Grid, index: int) -> str:
    """A column's name if that is unique, and otherwise its position."""
    name = grid.names[index]
    return name if grid.names.count(name) == 1 and grid.has_name(index) else f"#{index + 1}"


def name_in_release(grid: Grid, columns: Sequence[int], kept: Sequence[int]) -> str | None:
    """An option's value for these columns, in a release that has only those `kept`."""
    names = grid.names

    def called(index: int) -> str:
        plain = names.count(names[index]) == 1 and "," not in names[index] and not names[index].isdecimal()
        return names[index] if plain else f"#{kept.index(index) + 1}"

    return ",".join(called(index) for index in dict.fromkeys(columns) if index in kept) or None


def not_mined_error(grid: Grid, index: int, fault: str, as_is: bool) -> InputError:
    """The error for a column from which a secret could be counted. With `as_is` the data is already a release."""
    drop = "Delete it, or hide again" if as_is else "Leave it out of the release"
    option = shell_word(name_for_option(grid, index))
    return InputError(
        f"{grid.path or 'The data'}: the column {grid.names[index]} is not mined, but {fault}, so a secret could be "
        f"counted from it. {drop} with --drop-column {option}, or accept that with --carry {option}.",
        "drop_column",
    )
