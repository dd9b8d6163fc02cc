"""Finding the records and cells of delimited text, where a quoted cell may span lines."""

from typing import NamedTuple

import numpy as np

from unmine.io.containers.fields import CR, LF, SPACE, TAB
from unmine.model.arrays import Bytes, Floats, Ints
from unmine.runtime.kernels import helper, int64, kernel

_MINUS, _PLUS, _POINT, _COMMA, _ZERO = b"-+.,0"


class Dialect(NamedTuple):
    separator: int
    quote: int
    comment: int
    """A line that starts with this byte has no cells. 0 for none."""


@helper
def _is_pad(byte: int, dialect: Dialect) -> bool:
    return bool((byte == SPACE or byte == TAB) and byte != dialect.separator)


@helper
def _past_quotes(text: Bytes, at: int, dialect: Dialect) -> int:
    """Just after the quote that closes the one at `at`, or -1."""
    at += 1
    while at < len(text) - 1:
        if text[at] == dialect.quote:
            if text[at + 1] != dialect.quote:
                return at + 1
            at += 1
        at += 1
    return int64(-1)


@helper
def _cell_end(text: Bytes, at: int, dialect: Dialect) -> int:
    while _is_pad(text[np.uint64(at)], dialect):
        at += 1
    if text[np.uint64(at)] == dialect.quote:
        at = _past_quotes(text, at, dialect)
        if at < 0:
            return at
    byte = text[np.uint64(at)]
    while byte != dialect.separator and byte != LF and byte != CR:
        at += 1
        byte = text[np.uint64(at)]
    return at


@kernel
def find_records(text: Bytes, at: int, dialect: Dialect, starts: Ints, widths: Ints) -> int:
    """Fill in where each record starts and its number of cells. Returns their number, or ~record at an open quote."""
    count = 0
    while at < len(text):
        starts[count], width = at, 0
        if text[at] == dialect.comment:
            while text[at] != LF and text[at] != CR:
                at += 1
            starts[count] = at
        while True:
            at = _cell_end(text, at, dialect)
            if at < 0:
                return ~count
            width += 1
            at += 1
            if text[np.uint64(at - 1)] != dialect.separator:
                break
        if text[at - 1] == CR and at < len(text) and text[at] == LF:
            at += 1
        widths[count] = width
        count += 1
    starts[count] = at
    return count


@kernel
def locate(text: Bytes, origins: Ints, skip: int, dialect: Dialect, start: Ints, end: Ints) -> None:
    """The cell `skip` cells after each origin. One that a short record lacks is empty, at its end."""
    for row in range(len(origins)):
        at = int64(origins[row])
        for _ in range(skip):
            at = _cell_end(text, at, dialect)
            at += text[np.uint64(at)] == dialect.separator
        start[row], end[row] = at, _cell_end(text, at, dialect)


@kernel
def trim(text: Bytes, dialect: Dialect, start: Ints, end: Ints) -> None:
    """Narrow each cell to what is inside its spaces and quotes."""
    for row in range(len(start)):
        left, right = start[row], end[row]
        for outside in (True, False):
            while left < right and _is_pad(text[left], dialect):
                left += 1
            while left < right and _is_pad(text[right - 1], dialect):
                right -= 1
            if not (outside and right - left > 1 and text[left] == dialect.quote and text[right - 1] == dialect.quote):
                break
            left, right = left + 1, right - 1
        start[row], end[row] = left, right


@kernel
def parse_numbers(text: Bytes, start: Ints, end: Ints, out: Floats) -> None:
    """Plain decimals, with a point or a comma. Anything else is NaN."""
    for row in range(len(start)):
        value, scale, digits, marks, first = 0.0, 1.0, 0, 0, text[start[row]]
        for at in range(start[row] + (first == _MINUS or first == _PLUS), end[row]):
            if _ZERO <= text[at] <= _ZERO + 9:
                value, digits = 10 * value + (text[at] - _ZERO), digits + 1
                scale *= 10 if marks else 1
            else:
                marks += 1 if text[at] == _POINT or text[at] == _COMMA else 2
        out[row] = (-value if first == _MINUS else value) / scale if digits and marks < 2 else np.nan


@kernel
def join_spans(text: Bytes, extra: Bytes, start: Ints, end: Ints, out: Bytes) -> None:
    """Copy spans one after another. Positions past the end of `text` are in `extra`."""
    size = 0
    for span in range(len(start)):
        shift = len(text) if start[span] >= len(text) else 0
        source = extra if shift else text
        for at in range(start[span] - shift, end[span] - shift):
            out[size] = source[at]
            size += 1
