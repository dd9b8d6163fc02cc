"""Splitting lines of UTF-8 into fields, in one compiled pass that also numbers the distinct ones."""

from typing import NamedTuple

import numpy as np

from unmine.kernel import helper, int64, kernel
from unmine.model.arrays import Bytes, Ints

SPACE, TAB, QUOTE, CR, LF = b' \t"\r\n'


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
    """The same for fields with the same bytes."""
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
    while (codes := _number(text, fields, int(size), np.zeros(slots, np.uint64))) < 0:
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

    A slot holds the top half of a hash, and under it the code plus one.
    """
    codes, mask, half = 0, np.uint64(len(table) - 1), np.uint64(32)
    start, end, code_of, example = fields.start, fields.end, fields.code, fields.example
    for field in range(size):
        left, length = start[field], end[field] - start[field]
        # The key of a long file comes in runs.
        if field and end[field - 1] - start[field - 1] == length and _same(text, left, start[field - 1], length):
            code_of[field] = code_of[field - 1]
            continue
        digest = np.uint64(0xCBF29CE484222325)
        for at in range(left, left + length):
            digest = (digest ^ np.uint64(text[np.uint64(at)])) * np.uint64(0x9E3779B97F4A7C15)
        tag = digest >> half
        slot = tag & mask
        while table[slot] != 0:
            if table[slot] >> half == tag:
                other = example[int64(np.uint32(table[slot])) - 1]
                if end[other] - start[other] == length and _same(text, left, start[other], length):
                    break
            slot = (slot + np.uint64(1)) & mask
        if table[slot] == 0:
            if 2 * codes > len(table):
                return -1
            example[codes] = field
            codes += 1
            table[slot] = tag << half | np.uint64(codes)
        code_of[field] = int64(np.uint32(table[slot])) - 1
    return codes


@helper
def _same(text: Bytes, left: int, right: int, length: int) -> bool:
    differ = 0
    for at in range(length):
        differ |= text[np.uint64(left + at)] ^ text[np.uint64(right + at)]
    return differ == 0
