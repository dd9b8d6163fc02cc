"""Telling what a text file holds: baskets, sequences, ARFF, JSON lines or a delimited table."""

import re
from dataclasses import replace
from pathlib import Path

from unmine.errors import InputError
from unmine.io.containers import sequence_text, spmf
from unmine.io.containers.json_lines import JsonLines, is_json_lines
from unmine.io.containers.text import SAMPLE_BYTES, TextFile
from unmine.io.dataset import Dataset
from unmine.io.inference import misreads
from unmine.io.inference.layout import Rows, check_no_key, check_no_matrix, sample_rows, settle, title_rows
from unmine.io.inference.separators import find_separator, quotes_empty_cells, separator_named
from unmine.io.inference.totals import total_rows
from unmine.io.inference.unsupported import check_plain_baskets
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.layouts.sequences.line_file import SequenceFile
from unmine.io.layouts.sequences.spade_file import SpadeFile
from unmine.io.layouts.sequences.tokens import COLUMN_OPTIONS, LAYOUT
from unmine.io.limits import require_memory_for_text
from unmine.io.readers.grids import laid_out, open_grid
from unmine.io.readers.options import refuse_long_options
from unmine.options import ReadOptions


def open_text(file: TextFile, given: ReadOptions) -> Dataset:
    """The format is told from a sample of the first lines. What the user has `given` wins over any guess."""
    sample = file.sample()
    if not sample.strip():
        return BasketFile(file, given)
    if re.search(rb"(?im)^[ \t]*@relation\s", sample):
        return _open_arff(file, given)
    if is_json_lines(sample) and not given.separator:
        return open_grid(JsonLines(file), given)
    if (sequences := _open_sequences(file, sample, given)) is not None:
        return sequences
    if not (_has_columns(given) or given.item) and spmf.is_spmf(sample):
        sample = spmf.split_skipped(sample)[0] or sample
    _check_not_only_a_header(file, sample, given)
    separator = _separator(sample, given)
    options, rows, skip = _settled(file.path, sample, separator, given)
    options = replace(options, separator=separator, encoding=file.encoding)
    spelt_padding = separator != " " and (options.no_item or quotes_empty_cells(sample, separator))
    is_table = bool(options.layout != "baskets" or _has_columns(options) or options.item or spelt_padding)
    is_batched = options.layout == "long" and file.is_large
    require_memory_for_text(file.path, sample, separator, is_table, is_batched)
    if is_table:
        return _open_table(file, sample, separator, options, skip, is_batched)
    refuse_long_options(options)
    return _open_baskets(file, sample, separator, options, rows, may_have_titles=given.header is not False)


def _open_table(
    file: TextFile, sample: bytes, separator: str, options: ReadOptions, skip: int, is_batched: bool
) -> Dataset:
    """Text that is read as a grid. `skip` lines stand above it."""
    from unmine.io.containers.batched_text import BatchedText
    from unmine.io.containers.delimited import Delimited

    titles = [sample_rows(line + b"\n", separator)[0][0] for line in sample.splitlines()[:skip]]
    grid = (BatchedText if is_batched else Delimited)(file, separator, bool(options.header), skip)
    table = laid_out(grid, options, titles)
    if not options.as_read and (marked := grid.marked_lines()):
        left_out = set(total_rows(grid, options))
        misreads.check_no_counts(file.path, (marked[row] for row in marked.keys() - left_out), separator)
    return table


def _open_baskets(
    file: TextFile, sample: bytes, separator: str, options: ReadOptions, rows: Rows, may_have_titles: bool
) -> Dataset:
    """Text with nothing but a basket on each line. `rows` are the cells of the `sample`."""
    source, above = BasketFile(file, options), _comment_lines(sample)
    source.first_rows = rows[above:]
    source.first_lines = [line.decode(errors="ignore") for line in sample.splitlines()[above : len(rows)]]
    if may_have_titles:
        misreads.check_no_title(source, rows)
        misreads.check_no_totals(source)
    if not options.as_read:
        misreads.check_no_counts(file.path, source.marked_lines, separator)
    if may_have_titles:
        misreads.check_no_comments(source)
    return source


def _open_sequences(file: TextFile, sample: bytes, options: ReadOptions) -> Dataset | None:
    """None unless the file is in SPMF's or cSPADE's format, or the layout says that it holds sequences."""
    if options.layout != LAYOUT and (options.layout or any(getattr(options, name) for name in COLUMN_OPTIONS)):
        return None
    if sequence_text.is_spade(sample):
        return SpadeFile(file, options)
    if sequence_text.is_spmf(sample):
        return SequenceFile(file, options, None)
    if options.layout != LAYOUT:
        return None
    is_arrowed = b" > " in sample and b">>" not in sample
    found = ">" if is_arrowed else "," if b">>" in sample else find_separator(sample, None)
    source = SequenceFile(file, options, separator_named(options.separator) if options.separator else found)
    if options.header is None:
        misreads.check_no_title(source, source.sample_rows)
        misreads.check_no_totals(source)
    return source


def _open_arff(file: TextFile, options: ReadOptions) -> Dataset:
    from unmine.io.containers.arff import Arff

    return laid_out(Arff(file), replace(options, layout=options.layout or ("long" if options.item else "table")))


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
