"""The groupings that a release offers its recipient: its customers, stores and months.

This only adds views to those that the user names, and the summary lists them all.
"""

import re
from collections.abc import Callable, Collection, Iterable

import numpy as np

from unmine.errors import InputError
from unmine.io.attributes import read_attribute
from unmine.io.grid import Grid
from unmine.model.arrays import Sets
from unmine.model.lines import Attribute
from unmine.model.views import Groupings

_CUSTOMER = re.compile(r"cust|client|member|user|buyer|shopper|visitor|household|account|card|mail|kund|klant|loyal")
_STORE = re.compile(r"store|shop\b|shop_|branch|outlet|filial|magasin|tienda|location|site|country|region")
_NO_KEY = re.compile(r"type|segment|status|total|count\b|since|date|time|accept|name|age\b")
"""What else a customer's or a store's columns say."""
_TIME = re.compile(r"date|time|datum|fecha|created|day|_at\b| at\b|^ts$")
_WRITTEN_DATE = re.compile(r"\d{1,4}[-./ ]\w{1,9}[-./ ]\d{2,4}\b|[A-Za-z]{3,9} \d\d?, \d{4}")


def offered_groupings(grid: Grid, columns: Collection[int], usable: Callable[[str], bool]) -> Groupings:
    """At most one of each kind, among these released `columns`. `usable` is `gathers_baskets` on all the data."""
    names = {place: grid.names[place] for place in sorted(columns) if grid.names.count(grid.names[place]) == 1}
    sample = grid.sample()[:50]

    def named(kind: re.Pattern[str]) -> list[str]:
        found = (name for name in names.values() if kind.search(name.lower()))
        return sorted(found, key=lambda name: bool(_NO_KEY.search(name.lower())))

    def is_dated(place: int) -> bool:
        return any(_WRITTEN_DATE.match(row[place]) for row in sample if place < len(row))

    dated = [f"{name}:month" for place, name in names.items() if is_dated(place)]
    customers = [name for name in named(_CUSTOMER) if not _NO_KEY.search(name.lower().replace("name", ""))]
    stores = named(_STORE)
    found = [
        _first(stores, [name for name in stores if not _NO_KEY.search(name.lower())], usable),
        _first([*dated, *(f"{name}:month" for name in named(_TIME))], dated, usable),
        _first(customers, customers, usable),
    ]
    (store, month, customer), faults = zip(*found, strict=True)
    return Groupings((), (), (*store, *month), customer, [each for some in faults for each in some])


def gathers_baskets(grid: Grid, text: str, rows: Sets) -> bool:
    """Whether a column has one value a basket, and gathers the baskets into several groups. `rows` are each one's."""
    return gathers(read_attribute(grid, text, "within", rows)[0])


def gathers(attribute: Attribute) -> bool:
    return bool(1 < len(attribute.values) < np.count_nonzero(attribute.codes >= 0))


def _first(texts: Iterable[str], likely: Collection[str], usable: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    """The first that is usable or, failing that, the fault of a `likely` one: one bad cell must not drop it unseen."""
    faults = []
    for text in dict.fromkeys(texts):
        try:
            if usable(text):
                return [text], []
        except InputError as error:
            if error.field == "spark":  # The cluster failed, which says nothing of the column.
                raise
            faults += [f"Links are not erased by {text}. {error}"] * (text in likely)
    return [], faults[:1]
