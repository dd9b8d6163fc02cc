"""Methods that lower a rule's confidence by adding items."""

from unmine.methods.method import Method

METHODS = (
    Method(
        name="emo-add-item",
        summary="Adds a rule's left side to baskets that a genetic search chooses. Gives a Pareto front.",
        source="Cheng and Pan, 2014",
        function="unmine.methods.published.additive.emo:emo_add_item",
        hides=("rules",),
        edits=("adds items",),
    ),
    Method(
        name="1a",
        summary="Completes a rule's left side in the baskets that hold most of it already.",
        source="Verykios et al., 2004",
        function="unmine.methods.published.additive.one_a:one_a",
        hides=("rules",),
        edits=("adds items",),
    ),
)
