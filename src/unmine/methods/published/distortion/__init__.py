"""Methods that distort or block cells without looking at the knowledge to keep."""

from unmine.methods.method import Method

METHODS = (
    Method(
        name="swa",
        summary="Window by window, removes a secret's most shared item from the shortest baskets.",
        source="After Oliveira and Zaïane, 2003",
        function="unmine.methods.published.distortion.swa:swa",
        hides=("itemsets", "rules"),
    ),
    Method(
        name="blocking",
        summary="Leaves cells of a matrix or table unknown, innocent ones among them.",
        source="After Saygin, Verykios and Clifton, 2001",
        function="unmine.methods.published.distortion.blocking:blocking",
        hides=("itemsets", "rules"),
        edits=("removes items", "blocks cells"),
    ),
    Method(
        name="randomize",
        summary="Flips each cell of the secrets' items by a private chance.",
        source="After Rizvi and Haritsa, 2002",
        function="unmine.methods.published.distortion.randomize:randomize",
        hides=("itemsets", "rules"),
        edits=("removes items", "adds items"),
    ),
)
