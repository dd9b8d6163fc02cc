"""Splitting lines of UTF-8 into fields, in one compiled pass that also numbers the distinct ones."""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Bytes, Ints
from unmine.runtime.kernels import ONE, helper, int64, kernel

SPACE, TAB, QUOTE, CR, LF = b' \t"\r\n'
_SHORT = 7
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Fields(NamedTuple):
    """The fields of a chunk that are not blank. Positions are int32 byte offsets."""

    line_start: Ints
    """Where each line starts, and where the last one ends."""
    line_ptr: Ints
    """The first field of each line, as in CSR."""
    width: Ints
    """Each line's number of fields, blank ones too."""
    start: Ints
    end: Ints
    code: Ints
    """Each field's number, which fields with the same bytes share."""
    example: Ints
    """A field that has each code."""


class OpenQuoteError(Exception):
    """A quote is not closed on its own line."""

    def __init__(self, line: int) -> None:
        self.line = line


def split_fields(text: Bytes, separator: int) -> Fields:
    """`text` ends with a line end. With `SPACE`, any run of spaces and tabs separates."""
    fields = Fields(*(np.empty(len(text) + 1, np.int32) for _ in Fields._fields))
    lines = _split(text, separator, fields)
    if lines < 0:
        raise OpenQuoteError(~lines)
    size = fields.line_ptr[lines]
    codes = _number_all(text, fields, size)
    ends = (lines + 1, lines + 1, lines, size, size, size, codes)
    return Fields(*(array[:end] for array, end in zip(fields, ends, strict=True)))


def number_spans(text: Bytes, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """A code for each span, the same for the same bytes, and a span that has each code."""
    fields = Fields(start, start, start, start, end, np.empty_like(start), np.empty_like(start))
    return fields.code, fields.example[: _number_all(text, fields, len(start))]


def _number_all(text: Bytes, fields: Fields, size: int) -> int:
    slots = 1 << 16
    while (codes := _number(text, fields, int(size), np.zeros((slots, 2), np.uint64))) < 0:
        slots *= 8
    return codes


def spellings(chunk: bytes, fields: Fields) -> list[bytes]:
    """The bytes of each code."""
    spans = zip(fields.start[fields.example].tolist(), fields.end[fields.example].tolist(), strict=True)
    return [chunk[start:end] for start, end in spans]


def unquote(spelling: bytes) -> str:
    """The text that a field stands for."""
    text = spelling.decode().strip()
    return text[1:-1].replace('""', '"').strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


@kernel
def _split(text: Bytes, separator: int, out: Fields) -> int:
    """Returns the number of lines, or ~line for an open quote."""
    lines, size, width = 0, 0, 0
    at = int64(0)
    other = TAB if separator == SPACE else separator
    out.line_start[0], out.line_ptr[0] = 0, 0
    while at < len(text):
        while text[at] == SPACE or (text[at] == TAB and separator != TAB):
            at += 1
        start = at
        if text[at] == QUOTE:
            at = _closing_quote(text, at)
            if at < 0:
                return ~lines
        byte = text[at]
        while byte != separator and byte != other and byte != LF and byte != CR:
            at += 1
            byte = text[at]
        if at > start:
            out.start[size], out.end[size] = start, at
            size += 1
        width += 1
        at += 1
        if byte == LF or byte == CR:
            if byte == CR and at < len(text) and text[at] == LF:
                at += 1
            out.width[lines], width = width, 0
            lines += 1
            out.line_start[lines], out.line_ptr[lines] = at, size
    return lines


@helper
def _closing_quote(text: Bytes, at: int) -> int:
    at += 1
    while text[at] != LF and text[at] != CR:
        if text[at] == QUOTE and text[at + 1] != QUOTE:
            return at
        at += 2 if text[at] == QUOTE else 1
    return int64(-1)


@kernel
def _number(text: Bytes, fields: Fields, size: int, table: Ints) -> int:
    """Fill `code` and `example` through a hash table. Returns the number of codes, or -1 if the table is small.

    A slot holds a field's key and its code plus one.
    """
    codes, mask = 0, np.uint64(len(table) - 1)
    start, end, code_of, example = fields.start, fields.end, fields.code, fields.example
    for field in range(size):
        left, length = start[field], end[field] - start[field]
        key = _key(text, left, length)
        slot = (key * _MIX >> np.uint64(36)) & mask
        while table[slot, 1] != 0:
            if table[slot, 0] == key:
                if length <= _SHORT:
                    break
                other = example[int64(table[slot, 1]) - 1]
                if end[other] - start[other] == length and _same(text, left, start[other], length):
                    break
            slot = (slot + np.uint64(1)) & mask
        if table[slot, 1] == 0:
            if 2 * codes > len(table):
                return -1
            example[codes] = field
            codes += 1
            table[slot, 0], table[slot, 1] = key, codes
        code_of[field] = int64(table[slot, 1]) - 1
    return codes


@helper
def _key(text: Bytes, left: int, length: int) -> np.uint64:
    """A short field's own bytes and length, which spares comparing it; for a longer one, a hash with bit 63 set."""
    key = np.uint64(0)
    if length <= _SHORT and left + _SHORT <= len(text):
        # A fixed number of turns, then a mask: a loop as long as the field is mispredicted every time.
        for at in range(_SHORT):
            key |= np.uint64(text[np.uint64(left + at)]) << np.uint64(8 * at)
        return key & ((ONE << np.uint64(8 * length)) - ONE) | np.uint64(length) << np.uint64(8 * _SHORT)
    for at in range(length):
        byte = np.uint64(text[np.uint64(left + at)])
        key = key | byte << np.uint64(8 * at) if length <= _SHORT else (key ^ key >> np.uint64(32) ^ byte) * _MIX
    return key | (np.uint64(length) << np.uint64(8 * _SHORT) if length <= _SHORT else ONE << np.uint64(63))


@helper
def _same(text: Bytes, left: int, right: int, length: int) -> bool:
    differ = 0
    for at in range(length):
        differ |= text[np.uint64(left + at)] ^ text[np.uint64(right + at)]
    return differ == 0
