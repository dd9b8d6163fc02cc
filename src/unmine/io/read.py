"""Choosing the reader for an input."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

from unmine.errors import InputError, option_name
from unmine.io.conditions import check_all_met
from unmine.io.containers import spmf
from unmine.io.containers.file_kind import check_kind
from unmine.io.containers.frame_library import frame_grid, frame_library
from unmine.io.containers.json_lines import JsonLines, is_json_lines
from unmine.io.containers.text import SAMPLE_BYTES, TextFile
from unmine.io.dataset import Dataset, check_size
from unmine.io.grid import SAMPLE_ROWS, Grid, cell_text
from unmine.io.inference import misreads
from unmine.io.inference.comments import states_count
from unmine.io.inference.key_spellings import check_keys_spelt_alike
from unmine.io.inference.layout import Rows, check_no_key, check_no_matrix, sample_rows, settle, title_rows
from unmine.io.inference.list_cells import with_text_lists
from unmine.io.inference.separators import find_separator, quotes_empty_cells, separator_named
from unmine.io.inference.summaries import has_figure
from unmine.io.inference.totals import total_rows, without_totals
from unmine.io.inference.unsupported import check_plain_baskets
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.layouts.basket_lists import BasketLists
from unmine.io.layouts.sequence_file import SequenceLists, open_sequences
from unmine.io.limits import require_memory_for_text
from unmine.io.sources.databases import engine_of, open_database
from unmine.io.sources.locations import FileSet, located
from unmine.options import Layout, ReadOptions

_SEVERAL = ("no_item", "leave_out", "ignore_column", "drop_column", "carry", "bin")
_LONG_ONLY = "needs a long file, with --basket and --item"


def read_dataset(data: object, options: ReadOptions, *, proven: bool = False) -> Dataset:
    """Read files, a database, a frame or a list of lists. A `Dataset` is read again only if there are new options.

    The options are `proven` if they have read the original of this data, in which edits may have left little.
    """
    source = _open(located(data), tidied_options(options))
    where = source.path or "The data"
    if not len(source):
        raise InputError(f"{where} has no baskets: it is empty.", "data")
    check_size(where, len(source.baskets.names), source.baskets.lengths.max())
    if options.bin and source.options.layout != "table":
        raise InputError("--bin needs --layout table.", "bin")
    if source is not data and not proven:
        _review(source)
    return source


def read_table(data: object, field: str) -> Grid:
    """A file or frame with a header, as plain rows and columns."""
    from unmine.io.containers.delimited import Delimited
    from unmine.io.containers.parquet import Parquet
    from unmine.io.containers.workbook import Workbook
    from unmine.io.containers.xlsx import Sheet

    if frame_library(data):
        return frame_grid(data)
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Give {field} as a file or a frame, not a {type(data).__name__}.", field)
    check_kind(path := existing_file(data, field))
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return Workbook(Sheet(path), lambda rows: (title_rows(rows, ReadOptions(header=True)), True))
    if path.suffix.lower() in (".parquet", ".pq"):
        return Parquet(path)
    sample = (file := TextFile(path)).sample()
    if not sample.strip():
        raise InputError(f"{path} is empty.", field)
    rows, lines = sample_rows(sample, separator := find_separator(sample, None).replace(" ", ","))
    grid = Delimited(file, separator, True, lines[title_rows(rows, ReadOptions(header=True))])
    grid.check_width()
    return grid


def _review(source: Dataset) -> None:
    """Stop if the options cannot be those that were meant, and note what is only unusual."""
    grid: Grid | None = getattr(source, "grid", None)
    if grid:
        check_all_met(grid, source.options.leave_out or ())
    if (grid or source.path) and not source.options.as_read:
        misreads.check_items_meet(source, grid)
        misreads.check_no_joining_sign(source)
        if grid and source.options.layout == "long":
            check_keys_spelt_alike(grid, source.options)
            if source.files:
                from unmine.io.sources.several import check_keys_differ

                check_keys_differ(grid, source.options)
    rows = grid.height if grid and source.options.layout != "long" else len(source)
    source.reading = replace(source.reading, details={**source.reading.details, **misreads.oddities(source, rows)})


def existing_file(name: str | os.PathLike[str], field: str) -> Path:
    """A path that can be read, and read again: a pipe cannot."""
    path = Path(name)
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}.", field)
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it.", field)
    return path


def _given(options: ReadOptions) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value is not None}


def tidied_options(options: ReadOptions) -> ReadOptions:
    """In Python, one value may stand for a list of them, a list for a key, and a number for a position."""
    given = _given(options)
    for name in given.keys() - {"header", "blank", "as_read"}:
        parts = list(map(str, given[name] if isinstance(given[name], list | tuple | set) else [given[name]]))
        given[name] = parts if name in _SEVERAL else ",".join(parts)
    if given.get("layout", "long") not in get_args(Layout):
        raise InputError(f"--layout is one of {', '.join(get_args(Layout))}, not {options.layout!r}.", "layout")
    return ReadOptions(**given)


def _refuse(options: ReadOptions, names: Iterable[str], reason: str) -> None:
    for name in names:
        if getattr(options, name):
            raise InputError(f"{option_name(name)} {reason}.", name)


def _open(data: Any, options: ReadOptions) -> Dataset:
    if isinstance(data, Dataset):
        merged = replace(data.options, **_given(options))
        if merged == data.options:
            return data
        if data.path is not None:
            return _open(data.files or data.path, merged)
        if (merged.table, merged.query) != (data.options.table, data.options.query):
            raise InputError("Another --table or --query needs the database, not what was read from it.", "data")
        return data.with_options(merged)
    if engine := engine_of(data):
        _refuse(options, ("sheet", "separator", "encoding"), "does not go with a database")
        return _open_grid(open_database(data, engine, options), options)
    if isinstance(data, str | os.PathLike):
        data = existing_file(data, "data")
    _refuse(options, ("table", "query"), "needs one SQLite or DuckDB file, or a PostgreSQL URL")
    if isinstance(data, FileSet):
        from unmine.io.sources.several import open_several

        return open_several(data, options, _open_member)
    if isinstance(data, Path):
        return _open_file(data, options)
    if frame_library(data):
        return _open_grid(frame_grid(data), options)
    if isinstance(data, Iterable):
        _refuse(
            options,
            ("basket", "item", "label", "value", "order", "sheet", *_SEVERAL),
            "needs a file or a frame, not lists",
        )
        return _open_lists(data, options)
    raise InputError(f"Cannot read a {type(data).__name__}. Give a path, a frame or a list of baskets.", "data")


def _open_lists(data: Iterable[Any], options: ReadOptions) -> Dataset:
    if options.layout == "sequences":
        return SequenceLists(data, options)
    source = BasketLists(data)
    source.options = ReadOptions(as_read=options.as_read)
    source.first_rows = [list(map(cell_text, row)) for row in source.rows[:SAMPLE_ROWS]]
    return source


def _open_member(path: Path, options: ReadOptions) -> Dataset:
    if engine_of(path):
        raise InputError(f"{path} is a database, which is read alone. Name that one file.", "data")
    return _open_file(existing_file(path, "data"), options)


def _open_file(path: Path, options: ReadOptions) -> Dataset:
    with path.open("rb") as file:
        magic = file.read(5)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or a locked workbook. Save it as xlsx or CSV, with no password.", "data")
    check_kind(path)
    if magic.startswith(b"PK\x03\x04"):
        return _open_workbook(path, options)
    _refuse(options, ["sheet"], "needs a workbook")
    if magic.startswith(b"PAR1") and not magic[4:].isalnum():
        from unmine.io.containers.batched_parquet import parquet_grid

        return _open_grid(parquet_grid(path, bool(options.item) and options.layout in (None, "long")), options)
    return _open_text(TextFile(path, options.encoding), options)


def _open_workbook(path: Path, options: ReadOptions) -> Dataset:
    from unmine.io.containers.workbook import Workbook
    from unmine.io.containers.xlsx import Sheet

    titles: Rows = []

    def framing(rows: Rows) -> tuple[int, bool]:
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
    return _laid_out(grid, options, titles)


def _open_text(file: TextFile, given: ReadOptions) -> Dataset:
    sample = file.sample()
    if not sample.strip():
        return BasketFile(file, given)
    if re.search(rb"(?im)^[ \t]*@relation\s", sample):
        return _open_arff(file, given)
    if is_json_lines(sample) and not given.separator:
        return _open_grid(JsonLines(file), given)
    if (sequences := open_sequences(file, sample, given)) is not None:
        return sequences
    if not (_has_columns(given) or given.item) and spmf.is_spmf(sample):
        sample = spmf.split_skipped(sample)[0] or sample
    _check_not_only_a_header(file, sample, given)
    separator = _separator(sample, given)
    options, rows, skip = _settled(file.path, sample, separator, given)
    options = replace(options, separator=separator, encoding=file.encoding)
    spelt_padding = separator != " " and (options.no_item or quotes_empty_cells(sample, separator))
    is_table = bool(options.layout != "baskets" or _has_columns(options) or options.item or spelt_padding)
    batched = options.layout == "long" and file.is_large
    require_memory_for_text(file.path, sample, separator, is_table, batched)
    if is_table:
        from unmine.io.containers.batched_text import BatchedText
        from unmine.io.containers.delimited import Delimited

        titles = [sample_rows(line + b"\n", separator)[0][0] for line in sample.splitlines()[:skip]]
        grid = (BatchedText if batched else Delimited)(file, separator, bool(options.header), skip)
        table = _laid_out(grid, options, titles)
        if not options.as_read and (marked := grid.marked_lines()):
            left_out = set(total_rows(grid, options))
            misreads.check_no_counts(file.path, (marked[row] for row in marked.keys() - left_out), separator)
        return table
    _refuse(options, ("label", "value", "order", "leave_out"), _LONG_ONLY)
    source = BasketFile(file, options)
    above = _comment_lines(sample)
    source.first_rows = rows[above:]
    source.first_lines = [line.decode(errors="ignore") for line in sample.splitlines()[above : len(rows)]]
    if given.header is not False:
        misreads.check_no_title(source, rows)
        misreads.check_no_totals(source)
    if not options.as_read:
        misreads.check_no_counts(file.path, source.marked_lines, separator)
    if given.header is not False:
        misreads.check_no_comments(source)
    return source


def _comment_lines(sample: bytes) -> int:
    """The number of lines at the top that are comments or empty, unless all are."""
    found = spmf.LEADING_LINES.match(sample)
    return len(found[0].splitlines()) if found and found.end() < len(sample) else 0


def _check_not_only_a_header(file: TextFile, sample: bytes, options: ReadOptions) -> None:
    first, *others = sample.strip().splitlines()
    may_be_header = options.header or (options.header is None and options.layout != "baskets")
    if may_be_header and not others and re.search(rb"[A-Za-z].*[,;|\t]", first) and len(sample) < SAMPLE_BYTES:
        fault = f"{file.path} is a header with no rows: {first.decode()[:60]}"
        raise InputError(f"{fault}. Export it again. If that line is a basket, pass --no-header.", "header")


def _open_arff(file: TextFile, options: ReadOptions) -> Dataset:
    from unmine.io.containers.arff import Arff

    return _laid_out(Arff(file), replace(options, layout=options.layout or ("long" if options.item else "table")))


def _has_columns(options: ReadOptions) -> bool:
    return bool(options.basket or options.ignore_column or options.drop_column or options.header)


def _separator(sample: bytes, options: ReadOptions) -> str:
    """A table with no other mark has a single column, unless options name some and its first line has a space."""
    if options.separator:
        return separator_named(options.separator)
    found = find_separator(sample, options.item)
    if found != " " or not (_has_columns(options) or options.layout not in (None, "baskets")):
        return found
    return " " if (options.basket or options.drop_column) and b" " in sample.partition(b"\n")[0] else ","


def _settled(path: Path, sample: bytes, separator: str, options: ReadOptions) -> tuple[ReadOptions, Rows, int]:
    """The options with the layout filled in, the first rows, and the number of lines above a header."""
    may_be_baskets = options.layout in (None, "baskets") and not options.item
    spaced = separator == " " and may_be_baskets
    rows, lines = sample_rows(sample.replace(b"\t", b" ") if spaced else sample, separator)
    if may_be_baskets and not options.header:
        check_plain_baskets(path, rows, options)
    if spaced:
        rows = [list(filter(None, row)) for row in rows]
        check_no_matrix(rows, options, str(path))
        check_no_key(rows, options, str(path))
        return replace(options, layout="baskets", header=bool(options.header)), rows, 0
    skip = title_rows(rows, options)
    options = settle(rows[skip:], options, str(path))
    return options, rows, lines[skip] if options.header else _comment_lines(sample)


def _open_grid(grid: Grid, options: ReadOptions) -> Dataset:
    """For a container that names its columns."""
    columns = grid.find_all([options.item], "item") if options.item else range(len(grid.names))
    if options.layout in (None, "baskets") and any(grid.lists(index) for index in columns):
        return _laid_out(grid, replace(options, layout="baskets", header=True))
    rows = [grid.names] if options.layout == "long" else [grid.names, *grid.sample()]
    return _laid_out(grid, settle(rows, options, str(grid.path or "The data"), has_header=True))


def _laid_out(grid: Grid, options: ReadOptions, titles: Sequence[list[str]] = ()) -> Dataset:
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
        _refuse(options, ("label", "value", "order", "leave_out"), _LONG_ONLY)
    if options.layout not in ("long", "baskets"):
        _refuse(options, ["item"], f"does not go with --layout {options.layout}")
        return (RangedTable if options.bin else WideTable)(grid, options)
    if options.layout == "long":
        return (OrderedTable if options.order else LongTable)(grid, options)
    if options.header:
        misreads.check_header_has_no_count(grid)
    source = BasketRows(grid, options)
    source.first_rows, source.skipped_rows = grid.sample(), [*titles, *[grid.names] * bool(options.header)]
    return source


def _blank_figures(grid: Grid, titles: Sequence[list[str]]) -> None:
    texts = enumerate(map(",".join, titles))
    grid.blank_titles = [line for line, text in texts if has_figure(text, grid.height) or states_count(text, ",")]
    if grid.blank_titles:
        grid.notes = [*grid.notes, "Left empty: the lines above the header whose numbers may sum up the original."]
