"""What separates the fields of a text file."""

import re
from itertools import filterfalse, repeat
from operator import contains

from unmine.errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " "}
_MARKS = "\t;|,"
_NO_DATA = re.compile(rb"@[A-Z_]+=|[#%] ")
_NEARLY_ALL = 0.97


def separator_name(separator: str) -> str:
    return next((name for name, mark in SEPARATORS.items() if mark == separator), separator)


def separator_named(name: str) -> str:
    separator = SEPARATORS.get(name.lower(), "\t" if name == r"\t" else name)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"{name!r} is no separator. Use {', '.join(SEPARATORS)} or one character.", "separator")
    return separator


def without_quoted(sample: bytes) -> bytes:
    """The sample with a letter in place of each quoted name, whose marks say nothing about the file's style."""
    return re.sub(rb'"[^"\r\n]*"', b"q", sample)


def find_separator(sample: bytes, column: str | None = None) -> str:
    """The mark beside `column` in a header, or else the one that makes a table, or else the one on most lines.

    Names hold commas more often than tabs or semicolons, so those win near ties.
    """
    if declared := re.match(rb"sep=([^\s\w]|\t)[\r\n]", sample):
        return declared[1].decode()
    if column and not column.lstrip("#").isdecimal():
        header = sample.decode(errors="ignore").splitlines()[0].casefold()
        for mark in _MARKS:
            if mark in header and column.casefold() in (cell.strip(' "') for cell in header.split(mark)):
                return mark
    lines = list(filterfalse(_NO_DATA.match, without_quoted(sample).splitlines()))
    hits = {mark: sum(map(contains, lines, repeat(ord(mark)))) for mark in _MARKS}
    usual = next((mark for mark, count in hits.items() if count and 2 * count >= max(hits.values())), " ")
    # A mark inside a table's cells may be on as many lines, but not in its header, nor as often on each.
    marks = dict.fromkeys(mark for mark in (usual, *_MARKS) if hits.get(mark) != 0)
    tables = {mark: start for mark in marks if (start := _table_start(lines, mark)) is not None}
    best = min(tables, key=tables.__getitem__, default=usual)
    if usual == " " or best == usual:
        return usual
    first = lines[tables[best]]
    is_plain = usual.encode() not in first or first.count(best.encode()) > max(1, first.count(usual.encode()))
    return best if is_plain else usual


def _table_start(lines: list[bytes], mark: str) -> int | None:
    """The first line with a mark, if nearly all from there on have it as often."""
    counts = [line.count(mark.encode()) for line in lines]
    start = next((place for place, count in enumerate(counts) if count), len(lines))
    body = [count for count, line in zip(counts[start:], lines[start:], strict=True) if line]
    return start if len(body) > max(start, 1) and body.count(body[0]) >= _NEARLY_ALL * len(body) else None


def quotes_empty_cells(sample: bytes, separator: str) -> bool:
    """Whether an empty cell is usually written as two quotes."""
    mark = re.escape(separator.encode())
    empties = re.findall(rb'%b("")?(?=%b|[\r\n]|\Z)' % (mark, mark), sample)
    return 2 * sum(map(bool, empties)) > len(empties)
