"""Methods that remove one item at a time."""

from unmine.methods.method import Method

METHODS = (
    Method(
        name="max-min-1",
        summary="Removes the item whose weakest border itemset is strongest.",
        source="Moustakides and Verykios",
        function="unmine.methods.published.greedy.max_min:max_min_1",
    ),
    Method(
        name="max-min-2",
        summary="As max-min-1, from a basket that spares those weakest itemsets.",
        source="Moustakides and Verykios",
        function="unmine.methods.published.greedy.max_min:max_min_2",
    ),
    Method(
        name="weighted-border",
        summary="Removes the item, from the basket, whose border itemsets weigh least.",
        source="Sun and Yu",
        function="unmine.methods.published.greedy.weighted_border:weighted_border",
    ),
    Method(
        name="fhsar",
        summary="Removes the item that most secret rules share, from short baskets first.",
        source="Weng et al., 2008",
        function="unmine.methods.published.greedy.fhsar:fhsar",
        hides=("rules",),
    ),
)
