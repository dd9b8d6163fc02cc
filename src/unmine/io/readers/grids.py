"""Giving rows and columns their layout. Layouts are imported late, so that a plain basket file loads none."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import Grid
from unmine.io.inference import misreads
from unmine.io.inference.comments import states_count
from unmine.io.inference.layout import Rows, settle, title_rows
from unmine.io.inference.list_cells import with_text_lists
from unmine.io.inference.summaries import has_figure
from unmine.io.inference.totals import without_totals
from unmine.io.readers.options import refuse, refuse_long_options
from unmine.options import ReadOptions


def open_grid(grid: Grid, options: ReadOptions) -> Dataset:
    """Settle the layout of a container that names its columns."""
    columns = grid.find_all([options.item], "item") if options.item else range(len(grid.names))
    if options.layout in (None, "baskets") and any(grid.lists(index) for index in columns):
        return laid_out(grid, replace(options, layout="baskets", header=True))
    rows = [grid.names] if options.layout == "long" else [grid.names, *grid.sample()]
    return laid_out(grid, settle(rows, options, str(grid.path or "The data"), has_header=True))


def open_workbook(path: Path, options: ReadOptions) -> Dataset:
    from unmine.io.containers.workbook import Workbook
    from unmine.io.containers.xlsx import Sheet

    titles: Rows = []

    def framing(rows: Rows) -> tuple[int, bool]:
        """From the sheet's first rows: how many stand above its header, and whether it has one."""
        nonlocal options
        skip = title_rows(rows, options)
        options = settle(rows[skip:], options, str(path))
        titles.extend(rows[: skip * bool(options.header)])
        return skip * bool(options.header), bool(options.header)

    grid = Workbook(Sheet(path, options.sheet, options.item), framing)
    keys = grid.find_all([options.basket], "basket") if options.basket else ()
    items = grid.find_all([options.item], "item") if options.item else ()
    named = keys + items
    # An amount that is merged down a long file's basket is paid once, and stays on its first line.
    grid.fill_down(lambda index, value: options.layout != "long" or index in named or not isinstance(value, float))
    return laid_out(grid, options, titles)


def laid_out(grid: Grid, options: ReadOptions, titles: Sequence[list[str]] = ()) -> Dataset:
    """The grid in the layout that the `options` name. `titles` are the rows above its header."""
    from unmine.io.layouts.basket_rows import BasketRows
    from unmine.io.layouts.long import LongTable
    from unmine.io.layouts.ordered_table import OrderedTable
    from unmine.io.layouts.ranged import RangedTable
    from unmine.io.layouts.wide import WideTable

    if options.layout == "sequences":
        fault = "--layout sequences is for text and lists"
        raise InputError(f"{fault}. Give a table a row for each item, and name --basket, --item and --order.", "layout")
    if not grid.height:
        raise InputError(f"{grid.path or 'The data'} is empty, or a header with no rows. Export it again.", "data")
    if options.header:
        misreads.check_one_table(grid, options)
    _blank_figures(grid, titles)
    grid = without_totals(grid, options)
    if options.layout == "baskets" and options.item:
        grid = with_text_lists(grid, options.item)
    if options.layout != "long":
        refuse_long_options(options)
    if options.layout not in ("long", "baskets"):
        refuse(options, ["item"], f"does not go with --layout {options.layout}")
        return (RangedTable if options.bin else WideTable)(grid, options)
    if options.layout == "long":
        return (OrderedTable if options.order else LongTable)(grid, options)
    if options.header:
        misreads.check_header_has_no_count(grid)
    source = BasketRows(grid, options)
    source.first_rows, source.skipped_rows = grid.sample(), [*titles, *[grid.names] * bool(options.header)]
    return source


def _blank_figures(grid: Grid, titles: Sequence[list[str]]) -> None:
    """A title such as "1,204 orders" would give away a count of the original."""
    texts = enumerate(map(",".join, titles))
    grid.blank_titles = [line for line, text in texts if has_figure(text, grid.height) or states_count(text, ",")]
    if grid.blank_titles:
        grid.notes = [*grid.notes, "Left empty: the lines above the header whose numbers may sum up the original."]
