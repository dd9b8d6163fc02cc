"""Signs that a file would be misread, so that a secret could look rarer than it is."""

import re
from pathlib import Path

from unmine.errors import InputError
from unmine.formats.source import Source
from unmine.formats.totals import is_amount, is_total_label


def check_not_quoted_lists(path: Path, sample: bytes) -> None:
    quoted = re.search(rb'(?m)^"[^"\r\n]*[,;][^"\r\n]*"\r?$', sample)
    if quoted and not re.search(rb'"[ \t]+\S|\S[ \t]+"', sample):
        raise InputError(
            f"{path}: whole lines are in quotes, such as {quoted[0].decode().strip()[:60]}, so each would be one "
            "item. If they are lists of items, take the quotes out. If they are names, pass --separator comma.",
            "separator",
        )


def check_not_bracketed(path: Path, sample: bytes) -> None:
    lines = [line.strip() for line in sample.splitlines() if line.strip()]
    whole = [line for line in lines if re.fullmatch(rb"[\[{(].*[\]})],?", line)]
    split = next((line for line in whole if re.match(rb"[\[{(][^\]}),]*,", line)), None)
    if split and 2 * len(whole) > len(lines):
        raise InputError(
            f"{path}: lines are in brackets, such as {split.decode()[:60]}, which would become part of the names. "
            "Save plain lines, such as tea,jam. If the brackets belong to the names, pass --separator comma.",
            "separator",
        )


def check_one_separator(source: Source, separator: str) -> None:
    """Refuse a name that is other items joined by another separator."""
    marks = ",;\t|".replace(separator, "")
    if name := _joined_name(source, marks, every=True):
        raise InputError(
            f"{source.path} mixes separators: {name[:60]!r} would be one item, though its parts are items too. "
            f"Use one separator throughout. If that is one name, pass --separator {separator!r}.",
            "separator",
        )


def check_no_totals(source: Source) -> None:
    """Refuse a last line of totals among plain baskets. One basket too many can raise the threshold."""
    baskets = source.baskets
    last = {baskets.names[item]: item for item in baskets[len(baskets) - 1].tolist()} if len(baskets) > 1 else {}
    words = [name for name in last if not is_amount(name)]
    if len(words) == 1 < len(last) and is_total_label(words[0]) and baskets.item_counts[last[words[0]]] == 1:
        raise InputError(
            f"{source.path} ends with a row of totals, {words[0]!r}, which would count as a basket. "
            "Delete it. If it is a basket, pass --no-header.",
            "header",
        )


def check_cells_are_not_lists(source: Source) -> None:
    """Refuse a column of text lists, which shows as baskets of one item each."""
    if source.baskets.lengths.max(initial=0) == 1 and (name := _joined_name(source, ",;|", every=False)):
        raise InputError(
            f"{source.path or 'The data'} has lists in single cells, such as {name[:60]!r}, so each would be one item. "
            "Split them into a column for each item (Text to Columns), a row for each, or Python lists.",
            "item",
        )


def _joined_name(source: Source, marks: str, every: bool) -> str | None:
    """A name of which every part, or any, is an item too."""
    mark = re.compile(f"[{re.escape(marks)}]")
    suspects = list(filter(mark.search, source.baskets.names))
    known, test = set(source.baskets.names if suspects else ()), all if every else any
    return next((name for name in suspects if test(part.strip() in known for part in mark.split(name))), None)
