"""Text that sums up a table. It is true of the original, so in a release it would tell how much was removed."""

import re

_COUNTED = "(?:rows?|records?|lines?|count|entries|results|transactions|baskets|orders|items|zeilen|lignes|filas)"
_YEAR = r"(?:19|20)\d\d"
_NUMBER = r"\d+(?:[,.]\d{3})*"
_ROW_COUNT = re.compile(
    rf"\W*(?:(?:\w+ ){{0,3}}{_COUNTED}(?: \w+)?\s*[:=,]\s*{_NUMBER}"
    rf"|(?:\w+:? )?{_NUMBER} (?:\w+ )?{_COUNTED}(?:\(s\))?(?: [^,]+)?)\W*",
    re.IGNORECASE,
)
_DATE = re.compile(rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?:\d\d(?::\d\d)?|\b{_YEAR}[-/]\d\d\b")
_PART_OF_TITLE = re.compile(rf"(?:(?<=[^\W\d] )\d\d?|(?<=[ -]){_YEAR}|^(?:\d\d?|{_YEAR})(?= \w))\b(?![.,]\d)")
"""A day, a store's number or a year."""
_SUMS = re.compile(rf"\b(?:{_COUNTED}|(?:sub)?totals?|sum)\b\W*\d|\d {_COUNTED}\b", re.IGNORECASE)


def is_row_count(text: str) -> bool:
    """Such as `(23682 rows affected)` or `Records: 12`."""
    return bool(_ROW_COUNT.fullmatch(text))


def has_sum(text: str) -> bool:
    """Whether it gives a number of rows or a total anywhere."""
    return bool(_SUMS.search(text))


def has_figure(title: str, height: int) -> bool:
    """Whether a title above `height` rows has a number that is not plainly a date or a part of a name."""
    text = _DATE.sub("", title)
    numbers = re.findall(r"\b\d+\b", text)
    is_year = all(re.fullmatch(_YEAR, each) for each in numbers)
    if str(height) in numbers or (has_sum(text) and not is_year):
        return True
    return bool(re.search(r"(?<![\w#-])-?\d+\b", _PART_OF_TITLE.sub("", text)))
