"""Finding the cells in a sheet's XML, in one compiled pass that also sets aside one copy of each distinct cell.

A long sheet repeats a few cells many times. Only the copies are parsed, so the pass need not understand them.
"""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Bytes, Ints, reserve
from unmine.runtime.kernels import helper, int64, kernel

COPIES_A_ROW = 1024
_START = re.compile(rb"<!--.*?-->|(<(?:[\w.-]+:)?sheetData(?:\s[^>]*?)?)(/?)>", re.DOTALL)
_OPEN, _CLOSE, _SLASH, _BANG, _QUERY, _DASH, _BRACKET, _COLON, _SPACE, _QUOTE, _APOSTROPHE, _EQUALS = b"<>/!?-]: \"'="
_C, _R, _ZERO, _NINE, _A, _Z = b"cr09az"
_ROW_DEPTH, _CELL_DEPTH = 1, 2
_SHORTEST_CELL = len("<c/>")
_FARTHEST = 1 << 30
_SLOT_BITS = 20
_MIX = np.uint64(0x9E3779B97F4A7C15)
_DAMAGED, _FULL = -1, -2


class TooManyCellsError(Exception):
    pass


class Cells(NamedTuple):
    row: Ints
    column: Ints
    code: Ints
    """Which of the copies each cell is, but for its address."""


class Condensed(NamedTuple):
    """A sheet's XML with the copies in the place of its rows."""

    head: bytes
    rows: list[bytes]
    tail: bytes
    size: int
    """The number of copies."""


class _Copies(NamedTuple):
    text: Bytes
    starts: Ints
    slots: Ints
    """By hash, the latest copy plus one. A cell whose copy was displaced gets another, which does no harm."""


def condense(xml: bytes, most: int) -> tuple[Cells, Condensed]:
    """Raises `ValueError` if it is no whole sheet, and `TooManyCellsError` with more than `most` cells."""
    start = next((found for found in _START.finditer(xml) if found[1]), None)
    if start is None:
        raise ValueError("no cells")
    room = min(len(xml) // _SHORTEST_CELL, most)
    cells = Cells(reserve(room), reserve(room), reserve(room))
    copies = _Copies(reserve(len(xml) // 4 + 1).view(np.uint8), reserve(room + 1), reserve(1 << _SLOT_BITS))
    count, size, end = (
        (0, 0, start.end()) if start[2] else _scan(np.frombuffer(xml, np.uint8), start.end(), cells, copies)
    )
    if count < 0:
        raise TooManyCellsError if count == _FULL else ValueError("damaged cells")
    bounds = copies.starts[[*range(0, size, COPIES_A_ROW), size]].tolist()
    rows = [b"<row>%b</row>" % copies.text[first:last].tobytes() for first, last in pairwise(bounds)]
    return Cells(*(each[:count] for each in cells)), Condensed(xml[: start.end()], rows, xml[end:], size)


@kernel
def _scan(xml: Bytes, at: int, cells: Cells, copies: _Copies) -> tuple[int, int, int]:
    """Read from just inside `sheetData`. Returns the number of cells or a fault, that of copies, and where it ends."""
    count = size = depth = first = cut = resume = int64(0)
    row = column = cell_row = int64(-1)
    while True:
        at = _find(xml, at, int64(_OPEN))
        end = _markup_end(xml, at)
        if end > len(xml):
            return _DAMAGED, size, at
        kind = xml[np.uint64(at + 1)]
        if kind != _BANG and kind != _QUERY:
            name_end = _name_end(xml, at + 2)
            before = xml[np.uint64(name_end - 2)]
            is_cell = xml[np.uint64(name_end - 1)] == _C and (before == _OPEN or before == _SLASH or before == _COLON)
            if kind != _SLASH:
                depth += 1
                if is_cell and depth != _CELL_DEPTH:
                    return _DAMAGED, size, at
                if is_cell or depth == _ROW_DEPTH:
                    cut, resume, letters, digits = _address(xml, name_end, end)
                    if letters < 0 or (cut < resume and (not digits or (is_cell and not letters))):
                        return _DAMAGED, size, at
                    if is_cell:
                        first, cell_row = at, digits - 1 if digits else row
                        column = letters - 1 if letters else column + 1
                    else:
                        row, column = digits - 1 if digits else row + 1, -1
            if kind == _SLASH or xml[np.uint64(end - 2)] == _SLASH:
                if depth == 0:
                    return count, size, at
                if is_cell != (depth == _CELL_DEPTH and first > 0):
                    return _DAMAGED, size, at
                if is_cell:
                    if count == len(cells.row):
                        return _FULL, size, at
                    code = _copy(xml, first, cut, resume, end, copies, size)
                    cells.row[count], cells.column[count], cells.code[count] = cell_row, column, code
                    count, size, first = count + 1, max(size, code + 1), 0
                depth -= 1
        at = end


@helper
def _find(xml: Bytes, at: int, byte: int) -> int:
    while at < len(xml) and xml[np.uint64(at)] != byte:
        at += 1
    return at


@helper
def _markup_end(xml: Bytes, at: int) -> int:
    """Just after the tag, comment, CDATA section or instruction that starts at `at`. Past the end, if cut off."""
    if at + 2 >= len(xml):
        return len(xml) + 1
    kind = xml[np.uint64(at + 1)]
    if kind == _BANG or kind == _QUERY:
        mark = _QUERY if kind == _QUERY else _DASH if xml[at + 2] == _DASH else _BRACKET
        at += 3 if kind == _QUERY else 6
        while at < len(xml) and not (
            xml[at] == _CLOSE and xml[at - 1] == mark and (kind == _QUERY or xml[at - 2] == mark)
        ):
            at += 1
        return at + 1
    at += 2
    while at < len(xml) and xml[np.uint64(at)] != _CLOSE:
        byte = xml[np.uint64(at)]
        if byte == _QUOTE or byte == _APOSTROPHE:
            at = _find(xml, at + 1, int64(byte))
        at += 1
    return at + 1


@helper
def _name_end(xml: Bytes, at: int) -> int:
    byte = xml[np.uint64(at)]
    while byte > _SPACE and byte != _SLASH and byte != _CLOSE:
        at += 1
        byte = xml[np.uint64(at)]
    return at


@helper
def _address(xml: Bytes, at: int, end: int) -> tuple[int, int, int, int]:
    """A tag's attribute `r`: where it starts and ends, and its column and row from 1. 0 is none, and -1 a fault."""
    while at < end - 2:
        byte = xml[np.uint64(at)]
        after = xml[np.uint64(at + 2)]
        if byte <= _SPACE and xml[np.uint64(at + 1)] == _R and (after == _EQUALS or after <= _SPACE):
            break
        at = 1 + (_find(xml, at + 1, int64(byte)) if byte == _QUOTE or byte == _APOSTROPHE else at)
    letters = digits = quotes = int64(0)
    for place in range(at + 2, end):
        byte = xml[np.uint64(place)]
        if byte == _QUOTE or byte == _APOSTROPHE:
            quotes += 1
            if quotes == 2:
                return at, place + 1, letters, digits
        elif quotes:
            if _ZERO <= byte <= _NINE:
                digits = min(10 * digits + byte - _ZERO, _FARTHEST)
            elif _A <= (byte | _SPACE) <= _Z and not digits:
                letters = min(26 * letters + (byte | _SPACE) - _A + 1, _FARTHEST)
            else:
                return at, at, -1, 0
    return end, end, 0, 0


@helper
def _copy(xml: Bytes, first: int, cut: int, resume: int, end: int, copies: _Copies, size: int) -> int:
    """The copy that equals the cell from `first` to `end`, less its address. A new one is number `size`."""
    start = free = int64(copies.starts[size])
    digest = np.uint64(0)
    for low, high in ((first, cut), (resume, end)):
        for at in range(np.uint64(low), np.uint64(high)):
            copies.text[np.uint64(free)] = xml[at]
            digest = digest * np.uint64(31) + xml[at]
            free += 1
    slot = (digest * _MIX) >> np.uint64(64 - _SLOT_BITS)
    known = copies.slots[slot] - 1
    if known >= 0 and copies.starts[known + 1] - copies.starts[known] == free - start:
        differs, other = 0, copies.starts[known] - start
        for place in range(start, free):
            differs |= copies.text[np.uint64(place)] ^ copies.text[np.uint64(place + other)]
        if not differs:
            return int64(known)
    copies.slots[slot], copies.starts[size + 1] = size + 1, free
    return size
