"""The ways in which text spells a sequence on one line."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unmine.io.containers import spmf
from unmine.io.containers.fields import unquote
from unmine.io.containers.text import SAMPLE_BYTES
from unmine.io.grid import cell_text

Spelt = Sequence[Sequence[str]]
"""The steps of a sequence, each with its items as they are spelt."""
_QUOTED = r'"(?:[^"\n]|"")*+"'
_STAMP = re.compile(r"<(\d+)>")
_SPADE_LINE = re.compile(rb"\s*(\d+)\s+\d+\s+(\d+)\s+(\S.*)")
_NEARLY_ALL = 0.9


def is_spmf(sample: bytes) -> bool:
    """Whether most lines end a step with -1, and the line with that or -2."""
    rows = [row for line in spmf.split_skipped(sample)[0].splitlines() if (row := line.split())]
    if len(rows) == 1 and len(sample) >= SAMPLE_BYTES:  # The sample ends inside a very long line.
        return rows[0].count(b"-1") > 1
    return 2 * sum((b"-1" in row and row[-1] == b"-1") or row[-1] == b"-2" for row in rows) > len(rows)


def is_spade(sample: bytes) -> bool:
    """Whether lines are a sequence's id, a time, a size and so many items. Some id must recur, or they are baskets."""
    lines = list(filter(bytes.strip, sample.splitlines()))
    if not lines or not _SPADE_LINE.fullmatch(lines[0]):
        return False
    found = [each for each in map(_SPADE_LINE.fullmatch, lines) if each and int(each[2]) == len(each[3].split())]
    return len(found) >= _NEARLY_ALL * len(lines) and len({each[1] for each in found}) < len(found)


@dataclass(frozen=True)
class Dialect:
    """How to take a line apart, and how to write one like it."""

    title: str
    split: Callable[[str], list[str]]
    mark: str | None
    """The token that ends a step. With none, each item is a step."""
    name: Callable[[str], str]
    """The item that a token stands for, or nothing."""
    spell: Callable[[Spelt, str], str]


def spmf_dialect() -> Dialect:
    def name(token: str) -> str:
        return "" if token in ("-1", "-2") or _STAMP.fullmatch(token) else cell_text(token)

    def spell(steps: Spelt, like: str) -> str:
        tokens = like.split()
        ending = [each for each in tokens[-2:] if each in ("-1", "-2")]
        gap = "\t" if "\t" in like else " "
        return gap.join([f"{gap}-1{gap}".join(map(gap.join, steps)), *ending]) + like[len(like.rstrip()) :]

    return Dialect("SPMF", str.split, "-1", name, spell)


def stamp_of(token: str) -> int | None:
    """The time in a token such as `<3>`, with which SPMF may begin a step."""
    found = _STAMP.fullmatch(token)
    return int(found[1]) if found else None


def line_dialect(sample: str, separator: str) -> Dialect:
    """Items with a separator between them: each a step, unless `>>` parts the steps."""
    signs = r"\s" if separator == " " else re.escape(separator)
    names = re.compile(rf"(?m)(?:^|(?<=[{signs}])|(?<=>>)) *{_QUOTED}")  # An inch sign opens none.
    mark = ">>" if ">>" in names.sub("", sample) else None
    token = re.compile(rf"{'>>|' * bool(mark)}[ ]*{_QUOTED}|(?:{'(?!>>)' * bool(mark)}[^{signs}])+")
    widths = {line.count(separator) for line in names.sub("", sample).splitlines() if line.strip()}
    may_pad = separator not in (" ", ">")  # Two arrows would part steps.
    is_padded = may_pad and len(widths) == 1 and bool(re.search(rf"(?m){signs}\r?$", sample))
    joint, arrow = (_commonest(sample, each) for each in (separator, ">>"))

    def split(line: str) -> list[str]:
        if mark or '"' in line:
            return token.findall(line)
        return line.split(None if separator == " " else separator)

    def name(text: str) -> str:
        return "" if text == mark else cell_text(unquote(text.encode()))

    def spell(steps: Spelt, like: str) -> str:
        text = (arrow if mark else joint).join(joint.join(map(str.strip, step)) for step in steps)
        lacking = names.sub("", like).count(separator) - names.sub("", text).count(separator)
        return text + (separator * lacking if is_padded else like[len(like.rstrip(f" \t{separator}")) :])

    return Dialect("one a line", split, mark, name, spell)


def _commonest(sample: str, sign: str) -> str:
    """The sign, with the spaces that are usually around it."""
    found = re.findall(r"(?<=\S)[ \t]+(?=\S)" if sign == " " else rf" *{re.escape(sign)} *", sample)
    return max(sorted(set(found)), key=found.count, default=sign)
