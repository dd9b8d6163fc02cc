"""Comments among the rows of a text file. One that counts the original would tell how much was removed."""

import re

import numpy as np

from unmine.io.inference.summaries import has_sum, is_row_count
from unmine.model.arrays import Bytes, Ints

_MOST_LINES = 1000
_LONGEST = 200
_MARKS = np.isin(np.arange(256), list(b"#%/-@"))
_SPACED = re.compile(r"(?:#+|%+|//|--) .*[^\W\d]|@\w+=")
_SIZE = re.compile(r"\W+[nN]\W+\d")


def marked_lines(text: Bytes, starts: Ints) -> dict[int, str]:
    """The beginning of each line that starts as a comment might, by its place among the `starts`."""
    places = np.flatnonzero(_MARKS[text.take(starts, mode="clip")])
    if len(places) > _MOST_LINES:  # They are keys such as #1001, or paths.
        places = places[np.isin(text.take(starts[places] + 1, mode="clip"), list(b" #%/-"))][:_MOST_LINES]
    heads = (bytes(text[start : start + _LONGEST]).splitlines()[0] for start in starts[places].tolist())
    return {place: head.decode(errors="ignore") for place, head in zip(places.tolist(), heads, strict=True)}


def states_count(line: str, separator: str) -> bool:
    """Whether one of the `marked_lines` is a comment such as `# 9835 baskets`, and no row such as `#10,3 items`."""
    first = line if separator == " " else line.partition(separator)[0]
    return is_row_count(first) or bool(_SIZE.match(first) or (_SPACED.match(first) and has_sum(line)))
