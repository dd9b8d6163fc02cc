"""Mined patterns as tables on disk, which the browser searches, sorts and sees a page at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unmine.errors import InputError
from unmine.report.wording import mined_text, sides

if TYPE_CHECKING:
    from unmine.patterns.listing import Itemset, Itemsets, Rule, RuleList

MOST_ROWS = 500_000
PAGE = 15


def save_table(listing: "Itemsets | RuleList", labels: Mapping[str, str], path: Path) -> None:
    """The commonest `MOST_ROWS`. `line` is how a secrets file names each."""
    import polars as pl

    def row(each: "Itemset | Rule") -> tuple[Any, ...]:
        text, line = mined_text(labels, each), each.line().rpartition(" #SUP:")[0]
        items = sum(map(len, getattr(each, "steps", None) or sides(each)))
        measures = (getattr(each, name, None) for name in ("count", "support", "confidence", "lift"))
        return text, text.lower(), line, items, *measures

    schema = (
        dict.fromkeys(("pattern", "folded", "line"), pl.String())
        | dict.fromkeys(("items", "count"), pl.Int64())
        | dict.fromkeys(("support", "confidence", "lift"), pl.Float64())
    )
    pl.DataFrame(list(map(row, listing.commonest_first()[:MOST_ROWS])), schema, orient="row").write_ipc(path)


def table_page(path: Path, search: str, sort: str, descending: bool, page: int) -> dict[str, Any]:
    """The rows that hold every word of `search`."""
    import polars as pl

    table = pl.read_ipc(path.read_bytes())
    listed = len(table)
    if sort not in table.columns:
        raise InputError(f"There is no column {sort!r}.", "search")
    for word in search.lower().replace(",", " ").split()[:20]:
        table = table.filter(pl.col("folded").str.contains(word, literal=True))
    pages = max(1, -(-len(table) // PAGE))
    page = min(max(page, 1), pages)
    order = table.select(pl.arg_sort_by(sort, descending=descending, maintain_order=True)).to_series()
    rows = table[order.slice((page - 1) * PAGE, PAGE)].drop("folded").to_dicts()
    return {"rows": rows, "page": page, "pages": pages, "matches": len(table), "listed": listed}
