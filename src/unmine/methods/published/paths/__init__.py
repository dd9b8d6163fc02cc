"""Methods that hide paths by deleting events. They follow second-hand descriptions, as docs/methods/paths.md says."""

from unmine.methods.method import Method

METHODS = (
    Method(
        name="hh",
        summary="Deletes the events that lie on most embeddings, in the sequences that have fewest.",
        source="Abul, Atzori, Bonchi and Giannotti, 2007",
        function="unmine.methods.published.paths.hh:hh",
        hides=("paths",),
    ),
    Method(
        name="dbsh",
        summary="Deletes the items that cover a sequence's secrets most cheaply, in the cheapest sequences.",
        source="Gkoulalas-Divanis and Loukides, 2011",
        function="unmine.methods.published.paths.picks:dbsh",
        hides=("paths",),
        needs_single_steps=True,
    ),
    Method(
        name="sbsh",
        summary="As dbsh, but it steps around the paths that one more deletion would lose.",
        source="Gkoulalas-Divanis and Loukides, 2011",
        function="unmine.methods.published.paths.picks:sbsh",
        hides=("paths",),
        needs_single_steps=True,
    ),
)
