"""Finding items' names in text as whole tokens, and telling what else the text is made of."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from unmine.model.arrays import Ints, Sets

_LONGEST_NAME = 32
"""The most tokens in a name that is recognised inside other text."""
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e«»"
_MARKS = {"|": ";|、", ",": ",:=<>()[]{}" + _QUOTES, ".": ".!•", "+": "+", "x": "*"}
_KINDS = {mark: kind for kind, marks in _MARKS.items() for mark in marks}
_TIMES = "x\N{MULTIPLICATION SIGN}"
_QUANTITY = re.compile(rf"[{_TIMES}]\d+|\d+[{_TIMES}]")
Form = tuple[str, ...]


def tokenized(texts: Sequence[str]) -> pl.Series:
    """The texts in lower case, with a space between tokens: words, numbers and single marks. A tab is a semicolon."""
    return _plain(texts).str.replace_all(r"[\t\r\n]+", ";").str.extract_all(r"[^\W_]+|[^\w\s]").list.join(" ")


def _plain(texts: Sequence[str]) -> pl.Series:
    return pl.Series(texts, dtype=pl.String).fill_null("").str.normalize("NFKC").str.to_lowercase()


def may_mention(texts: Sequence[str], phrases: Collection[str]) -> bool:
    """Whether some text has the longest token of a tokenized phrase. Few columns do, and this is quick to see."""
    tokens = [max(phrase.split(), key=len) for phrase in phrases]
    return bool(tokens) and bool(_plain(texts).str.contains_any(tokens).any())


def mentions(texts: pl.Series, phrases: dict[str, int]) -> Sets:
    """For each tokenized text, the items whose tokenized `phrases` it holds."""
    padded = {f" {phrase} ": item for phrase, item in phrases.items()}
    found = pl.DataFrame({"item": (" " + texts + " ").str.extract_many(list(padded), overlapping=True)})
    pairs = found.with_row_index().filter(pl.col("item").list.len() > 0).explode("item")
    items: Ints = pairs["item"].replace_strict(padded, return_dtype=pl.Int32).to_numpy().astype(np.int32)
    return Sets.from_pairs(pairs["index"].to_numpy(), items, len(texts))


def is_distinctive(name: str) -> bool:
    """A number or a single letter turns up in many a column by chance."""
    return any(map(str.isalpha, name)) and (len(name) > 1 or not name.isascii())


class Parts(NamedTuple):
    """A text as a sequence of items, words and marks."""

    kinds: str
    """A character for each part: `I` an item, `w` another word, `0` a number or id, `x` a quantity such as `2x`,
    `|` a mark that only separates, `,` one that names have too, `+`, `.` one that may end a name, `-` any other."""
    names: list[str]
    """The items, tokenized."""
    words: tuple[str, ...]

    @property
    def form(self) -> Form:
        """What texts share if they differ only in their items and numbers, and in the length of a list."""
        return re.sub(r"I(.*I)", "II", self.kinds), *dict.fromkeys(self.words)

    @property
    def fields(self) -> list[str]:
        """The `kinds` between the marks that could be separators, without stops and quantities."""
        fields = re.split(r"[|,]|(?<=\w)\+(?=\w)", re.sub(r"0?x0?", ",", self.kinds))
        return [kinds for field in fields if (kinds := field.strip("."))]

    @property
    def whole_fields(self) -> list[str]:
        """The items that have a field to themselves."""
        alone = [field == "I" for field in self.fields for _ in range(field.count("I"))]
        return [name for name, is_alone in zip(self.names, alone, strict=True) if is_alone]

    @property
    def is_mostly_items(self) -> bool:
        return len(self.names) > self.kinds.count("w")

    @property
    def is_list(self) -> bool:
        return len(self.names) > 1 and self.is_mostly_items


def parts_of(text: str, sought: Collection[str], known: Collection[str], is_name: bool = False) -> Parts:
    """Take a tokenized text apart, by the longest names that fit.

    An item's own name is taken apart by the shortest, since if it is really a list, other names are lists too.
    """
    tokens, kinds, start = text.split(" "), "", 0
    names: list[str] = []
    words: list[str] = []
    while start < len(tokens):
        rest = " ".join(tokens[start : start + _LONGEST_NAME])
        ends = [found.end() for found in re.finditer(r"\S+", rest)]
        fits = [rest[:end] for end in ends if rest[:end] in known and not (is_name and rest[:end] == text)]
        if is_name:
            fits = [name for name in fits if name in sought] or fits[: _kind(tokens[start]) not in "|,"]
        names += fits[-1:]
        kinds += "I" if fits else _kind(tokens[start])
        words += [tokens[start]] * kinds.endswith("w")
        start += names[-1].count(" ") + 1 if fits else 1
    return Parts(kinds, names, tuple(words))


def _kind(token: str) -> str:
    if token in _TIMES or _QUANTITY.fullmatch(token):
        return "x"
    return "0" if token[-1].isdigit() else "w" if token[0].isalnum() else _KINDS.get(token, "-")
