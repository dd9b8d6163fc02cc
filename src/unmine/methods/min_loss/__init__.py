"""The default method: it minimises side effects themselves, and then edits."""

from unmine.methods.method import Method

MIN_LOSS = Method(
    name="min-loss",
    summary="Fewest side effects, then fewest edits, with a lower bound. The default.",
    source="unmine",
    function="unmine.methods.min_loss.method:min_loss",
    hides=("itemsets", "rules", "paths", "path rules"),
    edits=("removes items", "adds items"),
    takes_constraints=True,
    plans_views=True,
)
METHODS = (MIN_LOSS,)
