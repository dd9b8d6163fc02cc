"""Methods that solve an integer program."""

from unmine.methods.method import Method

METHODS: tuple[Method, ...] = (
    Method(
        name="max-accuracy",
        summary="Changes the fewest rows.",
        source="Menon, Sarkar and Mukherjee, 2005",
        function="unmine.methods.published.integer.max_accuracy:max_accuracy",
    ),
    Method(
        name="coefficient",
        summary="Changes the rows whose edits affect the fewest frequent itemsets.",
        source="Leloglu, Ayav and Ergenc, 2014",
        function="unmine.methods.published.integer.coefficients:coefficient",
    ),
    Method(
        name="heuristic-coefficient",
        summary="As coefficient, with more weight on itemsets near the threshold.",
        source="Kagklis et al., 2014",
        function="unmine.methods.published.integer.coefficients:heuristic_coefficient",
    ),
    Method(
        name="border-max-accuracy",
        summary="Changes the fewest rows, sparing those that the border needs.",
        source="Stavropoulos et al., 2016",
        function="unmine.methods.published.integer.max_accuracy:border_max_accuracy",
    ),
    Method(
        name="inline",
        summary="Removes the fewest items that leave the border frequent.",
        source="Gkoulalas-Divanis and Verykios, 2009",
        function="unmine.methods.published.integer.inline.method:inline",
    ),
    Method(
        name="hybrid",
        summary="Removes nothing: adds rows that dilute the secrets and hold the borders in place.",
        source="Gkoulalas-Divanis and Verykios, 2009",
        function="unmine.methods.published.integer.hybrid.method:hybrid",
        edits=("adds rows",),
        needs_share=True,
    ),
)
