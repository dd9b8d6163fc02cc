"""Where the records and cells of delimited text are, and the splicing of those spans.

A release is made of the original's own bytes, so it needs their positions, which no CSV library gives.
A quoted cell may span lines and follow spaces. A quote elsewhere in a cell, as in `5" nail`, is plain text.
"""

from collections.abc import Sequence

import numpy as np

from unmine.io.containers.fields import CR, LF, QUOTE, SPACE, TAB
from unmine.model.arrays import Bytes, Ints
from unmine.runtime.kernels import helper, int64, kernel


@helper
def _past_quotes(text: Bytes, at: int) -> int:
    """Just after the quote that closes the one at `at`, or -1."""
    at += 1
    while at < len(text) - 1:
        if text[at] == QUOTE:
            if text[at + 1] != QUOTE:
                return at + 1
            at += 1
        at += 1
    return int64(-1)


@helper
def _cell_end(text: Bytes, at: int, separator: int) -> int:
    byte = text[np.uint64(at)]
    while (byte == SPACE or byte == TAB) and byte != separator:
        at += 1
        byte = text[np.uint64(at)]
    if byte == QUOTE:
        at = _past_quotes(text, at)
        if at < 0:
            return at
        byte = text[np.uint64(at)]
    while byte != separator and byte != LF and byte != CR:
        at += 1
        byte = text[np.uint64(at)]
    return at


@kernel
def find_records(text: Bytes, at: int, separator: int, starts: Ints, widths: Ints) -> int:
    """Fill in where each record starts and its number of cells. Returns their number, or ~record at an open quote."""
    count = 0
    while at < len(text):
        starts[count], width = at, 0
        while True:
            at = _cell_end(text, at, separator)
            if at < 0:
                return ~count
            width += 1
            at += 1
            if text[np.uint64(at - 1)] != separator:
                break
        if text[at - 1] == CR and at < len(text) and text[at] == LF:
            at += 1
        widths[count] = width
        count += 1
    starts[count] = at
    return count


@kernel
def find_cells(text: Bytes, origins: Ints, skip: int, separator: int, start: Ints, end: Ints) -> None:
    """The cell `skip` cells after each origin. One that a short record lacks is empty, at its end."""
    for row in range(len(origins)):
        at = int64(origins[row])
        for _ in range(skip):
            at = _cell_end(text, at, separator)
            at += text[np.uint64(at)] == separator
        start[row], end[row] = at, _cell_end(text, at, separator)


def join_spans(text: Bytes, extra: bytes | bytearray, bounds: Sequence[Ints]) -> bytes:
    """For each row in turn, the bytes from its `bounds[0]` to its `bounds[1]`, then from `bounds[2]`, and so on.

    Positions past the end of `text` are in `extra`.
    """
    start, end = (np.column_stack(bounds[side::2]).astype(np.int64).ravel() for side in (0, 1))
    out = np.empty((end - start).clip(0).sum(), np.uint8)
    _join(text, np.frombuffer(bytearray(extra) + b"\0", np.uint8), start, end, out)
    return out.tobytes()


@kernel
def _join(text: Bytes, extra: Bytes, start: Ints, end: Ints, out: Bytes) -> None:
    size = 0
    for span in range(len(start)):
        shift = len(text) if start[span] >= len(text) else 0
        source = extra if shift else text
        for at in range(start[span] - shift, end[span] - shift):
            out[size] = source[at]
            size += 1
