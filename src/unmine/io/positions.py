"""A column's position means one thing in the original, and another in a release that lacks an earlier column."""

import re
from collections.abc import Iterable

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import Grid
from unmine.io.readers.options import tidied_options
from unmine.options import ReadOptions

COLUMN_OPTIONS = ("basket", "item", "label", "value", "order", "leave_out", "ignore_column", "carry", "bin")
"""The options for reading whose values name columns."""
_AFTER_NAME = re.compile(r"[:<>=!].*")
"""A period, a condition or the edges of bins."""


def check_release_width(grid: Grid, options: ReadOptions, width: int) -> None:
    """A release's key and item were placed on the assumption that it has `width` columns, and not the dropped ones."""
    named = f"{options.basket},{options.item}".split(",")
    if options.layout == "long" and len(grid.names) != width and any(grid.position_in(n) is not None for n in named):
        raise InputError(
            f"{grid.path or 'The release'} has {len(grid.names)} columns, where --drop-column leaves {width}, so its "
            "columns cannot be told by position. Give --drop-column just the columns that it lacks.",
            "drop_column",
        )


def check_positions_certain(release: Dataset, options: ReadOptions, views: Iterable[str]) -> None:
    """With no original to count in, refuse a position that a dropped column may have moved."""
    options = tidied_options(options)
    # A name that the release lacks could have stood anywhere.
    dropped = [
        release.position_in(name) or 0
        for name in _names(options.drop_column or ())
        if release.position_in(name) is not None or not release.releases(name)
    ]
    values = (getattr(options, name) or () for name in COLUMN_OPTIONS)
    texts = [*(text for each in values for text in ([each] if isinstance(each, str) else each)), *views]
    for name in _names(texts) if dropped else ():
        if (position := release.position_in(name)) is not None and position >= min(dropped):
            raise InputError(
                f"Column {name} of the release may not be column {name} of the original, because of --drop-column. "
                "Pass --original, or leave out --drop-column and give the release's own positions.",
                "drop_column",
            )


def _names(texts: Iterable[object]) -> list[str]:
    return [name.strip() for text in texts for name in re.split("[,*]", _AFTER_NAME.sub("", str(text)))]
