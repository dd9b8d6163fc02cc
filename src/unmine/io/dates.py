"""Dates as people write them, cut to a period."""

from collections.abc import Iterator, Sequence

import polars as pl

from unmine.model.arrays import Ints

PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}
_CLOCK = r"[T\s,]+\d{1,2}:\d\d.*$"
_NO_DATE = ("", "na", "n/a", "nan", "nat", "null", "none", "unknown", "-", "?", "#n/a", "\\n")
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+"
_FORMS = {
    r"^\d{4}-\w+-\d\d?$": ("%Y-%m-%d", "%Y-%B-%d"),
    r"^\d{8}$": ("%Y%m%d",),
    r"^\d{4}-\d\d$": ("%Y-%m",),
    r"^\d{10}$": ("%s",),
    r"^\d\d?-\d\d?-\d{4}$": ("%d-%m-%Y", "%m-%d-%Y"),
    r"^\d\d?-\d\d?-\d\d$": ("%d-%m-%y", "%m-%d-%y"),
    r"^\d\d?-\pL+-\d{4}$": ("%d-%B-%Y",),
    r"^\d\d?-\pL+-\d\d$": ("%d-%B-%y",),
    r"^\pL+-\d\d?-\d{4}$": ("%B-%d-%Y",),
    r"^\pL+-\d\d?-\d\d$": ("%B-%d-%y",),
}
"""By the text's shape, once its separators are hyphens and its clock time is gone: the formats that it could have."""


class DateError(ValueError):
    """`place` is the position of the text at fault."""

    def __init__(self, fault: str, place: int) -> None:
        super().__init__(fault)
        self.place = place


def cut_dates(texts: Sequence[str], period: str) -> list[str]:
    """The period of each date, as written: a time zone is not applied. A blank, or a word for one, gives a blank.

    All texts of one shape must have one format, which is how 13/02/2024 settles what 01/02/2024 means.
    """
    periods = pl.Series(["" if text.lower() in _NO_DATE else None for text in texts], dtype=pl.String)
    for places, readings in _readings(texts):
        periods.scatter(places, _settled([each.dt.strftime(PERIODS[period]) for each in readings], places))
    for place in periods.is_null().arg_true()[:1]:
        raise DateError("is no date", place)
    return periods.to_list()


def midnights(texts: pl.Series) -> Ints:
    """The microseconds from 1970 to each date."""
    dates = texts.unique(maintain_order=True)
    firsts, found = texts.arg_unique(), pl.Series([None] * len(dates), dtype=pl.Int64)
    for places, readings in _readings(dates.to_list()):
        found.scatter(places, _settled([each.dt.epoch("us") for each in readings], firsts[places]))
    for place in found.is_null().arg_true()[:1]:
        raise DateError("is no time", firsts[place])
    return texts.replace_strict(dates, found).to_numpy()


def telling_dates(texts: Sequence[str]) -> frozenset[str]:
    """A few of the texts, which rule out every format that any of them does."""
    misfits = (places.filter(each.is_null())[:1] for places, readings in _readings(texts) for each in readings)
    return frozenset(texts[place] for each in misfits for place in each)


def _readings(texts: Sequence[str]) -> Iterator[tuple[pl.Series, list[pl.Series]]]:
    """For each shape, the positions of its texts, and their dates in each format that it could have."""
    dates = pl.Series(texts, dtype=pl.String).str.replace(_CLOCK, "").str.replace(_WEEKDAY, "")
    dates = dates.str.replace(r"^(\d{10})(\d{3}|\.\d+)$", "$1").str.replace_all(r"[./,\s-]+", "-")
    for shape, formats in _FORMS.items():
        if len(places := dates.str.contains(shape).arg_true()):
            yield places, [dates[places].str.to_datetime(each, strict=False) for each in formats]


def _settled(readings: list[pl.Series], places: pl.Series) -> pl.Series:
    """The reading that fits most texts. Another that fits as many must agree with it."""
    best = min(readings, key=pl.Series.null_count)
    for other in readings if not best.null_count() else ():
        if not other.null_count() and (differs := other != best).any():
            raise DateError("could have its day or its month first", places[differs.arg_true()[0]])
    return best
