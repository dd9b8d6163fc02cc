"""Mined patterns as tables on disk, which the browser searches, sorts and sees a page at a time."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unmine.errors import InputError
from unmine.report.wording import mined_text, sides

if TYPE_CHECKING:
    from unmine.patterns.listing import Itemset, Itemsets, Rule, RuleList

MOST_ROWS = 500_000
PAGE = 15
_MOST_TERMS = 20
_APART = "\x1f"
"""It stands around each name in the column that is searched."""


def save_table(listing: "Itemsets | RuleList", labels: Mapping[str, str], path: Path) -> None:
    """The commonest `MOST_ROWS`. `line` is how a secrets file names each, and `key` is its usual spelling."""
    import polars as pl

    def row(each: "Itemset | Rule") -> tuple[Any, ...]:
        text, line = mined_text(labels, each), each.line().rpartition(" #SUP:")[0]
        names = [name for side in getattr(each, "steps", None) or sides(each) for name in side]
        whole = "".join(f"{_APART}{text.lower()}{_APART}" for name in names for text in {name, labels.get(name, name)})
        measures = (getattr(each, name, None) for name in ("count", "support", "confidence", "lift"))
        return text, whole, line, str(each), len(names), *measures

    schema = (
        dict.fromkeys(("pattern", "folded", "line", "key"), pl.String())
        | dict.fromkeys(("items", "count"), pl.Int64())
        | dict.fromkeys(("support", "confidence", "lift"), pl.Float64())
    )
    pl.DataFrame(list(map(row, listing.commonest_first()[:MOST_ROWS])), schema, orient="row").write_ipc(path)


def table_page(path: Path, search: str, sort: str, descending: bool, page: int) -> dict[str, Any]:
    """The rows that hold every term of `search`. Those with just these items come first, then those with them all."""
    import polars as pl

    table = pl.read_ipc(path.read_bytes())
    listed = len(table)
    if sort not in table.columns:
        raise InputError(f"There is no column {sort!r}.", "search")
    folded = pl.col("folded").str

    def whole(term: str) -> pl.Expr:
        return folded.contains(f"{_APART}{term}{_APART}", literal=True)

    def is_item(term: str) -> bool:
        return bool(table.select(whole(term).any()).item())

    parts = [part.strip() for part in re.split(r",|==>>?|->|>>|~", search.lower())[:_MOST_TERMS]]
    terms = [term for part in filter(None, parts) for term in ([part] if is_item(part) else part.split())][:_MOST_TERMS]
    # A part of a word may be what was meant. A part of an item's number is another item.
    tests = [
        whole(term) if term.isdecimal() and is_item(term) else folded.contains(term, literal=True) for term in terms
    ]
    table = table.filter(*tests) if tests else table
    has_all = pl.all_horizontal(pl.col("items") > 0, *map(whole, terms))
    keys = [has_all & (pl.col("items") == len(terms)), has_all, pl.col(sort)]
    pages = max(1, -(-len(table) // PAGE))
    page = min(max(page, 1), pages)
    order = table.select(pl.arg_sort_by(keys, descending=[True, True, descending], maintain_order=True)).to_series()
    rows = table[order.slice((page - 1) * PAGE, PAGE)].drop("folded").to_dicts()
    return {"rows": rows, "page": page, "pages": pages, "matches": len(table), "listed": listed}
