"""Rewriting the changed lines of a chunk, and copying the others byte for byte."""

from typing import NamedTuple

import numpy as np

from unmine.io.containers.fields import CR, LF, SPACE, Fields
from unmine.model.arrays import Bytes, Ints
from unmine.runtime.kernels import helper, int64, kernel


class Plan(NamedTuple):
    """The lines to write anew, in order."""

    line: Ints
    is_new: Ints
    """1 for a new line, which goes before `line` and copies its margins; 2 for one that goes after it."""
    added_ptr: Ints
    added: Ints
    """The spellings that each one has after its own fields, as CSR."""
    item: Ints
    """For each field of the chunk, its item; -1 drops it from a rewritten line."""


class Style(NamedTuple):
    """How the file writes what an edit adds."""

    spelling_ptr: Ints
    spelling: Bytes
    """Every spelling of an item in the file, and last the usual gap between two fields."""
    separator: int
    padded: bool


def rewrite(text: Bytes, fields: Fields, plan: Plan, style: Style) -> bytes:
    """The chunk with the plan carried out. A line left with no item is dropped."""
    sizes = np.diff(style.spelling_ptr)
    lines = np.diff(fields.line_start)[plan.line]
    gaps = (fields.width[plan.line] + np.diff(plan.added_ptr)).sum() * sizes[-1]
    out = np.empty(len(text) + lines.sum() + sizes[plan.added].sum() + gaps, np.uint8)
    return out[: _rewrite(text, fields, plan, style, out)].tobytes()


@kernel
def _rewrite(text: Bytes, fields: Fields, plan: Plan, style: Style, out: Bytes) -> int:
    done = end = int64(0)
    for step in range(len(plan.line)):
        line = plan.line[step]
        upto = int64(fields.line_start[line + (plan.is_new[step] == 2)])
        if upto > done:
            end, done = _copy(text, done, upto, out, end), upto
        end = _write_line(text, fields, plan, style, step, out, end)
        if not plan.is_new[step]:
            done = int64(fields.line_start[line + 1])
    return int(_copy(text, done, int64(len(text)), out, end))


@helper
def _write_line(text: Bytes, fields: Fields, plan: Plan, style: Style, step: int, out: Bytes, end: int) -> int:
    line, begin = plan.line[step], end
    field, stop = int64(fields.line_ptr[line]), fields.line_ptr[line + 1]
    extra, written, gap = plan.added_ptr[step], 0, len(style.spelling_ptr) - 2
    if style.separator == SPACE:
        end = _copy(text, int64(fields.line_start[line]), int64(fields.start[field]), out, end)
    while field < stop or extra < plan.added_ptr[step + 1]:
        if field < stop and (plan.is_new[step] or plan.item[field] < 0):
            field += 1
            continue
        if written:
            end = _copy(style.spelling, style.spelling_ptr[gap], style.spelling_ptr[gap + 1], out, end)
        written += 1
        if field == stop:
            item = plan.added[extra]
            end = _copy(style.spelling, style.spelling_ptr[item], style.spelling_ptr[item + 1], out, end)
            extra += 1
        else:
            end = _copy(text, int64(fields.start[field]), int64(fields.end[field]), out, end)
            field += 1
    if not written:
        return begin
    margin = int64(fields.end[stop - 1])
    if style.padded:
        for _ in range(fields.width[line] - written):
            out[end] = style.separator
            end += 1
        while text[margin] != CR and text[margin] != LF:
            margin += 1
    return _copy(text, margin, int64(fields.line_start[line + 1]), out, end)


@helper
def _copy(source: Bytes, start: int, stop: int, out: Bytes, end: int) -> int:
    part, into = source[start:stop], out[end:]
    for at in range(len(part)):
        into[at] = part[at]
    return end + len(part)
