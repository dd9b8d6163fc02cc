"""Random small jobs for property tests."""

from fractions import Fraction

from hypothesis import assume
from hypothesis import strategies as st

from tests import naive


def rows(items="abcdef", max_rows=12, min_rows=1):
    basket = st.sets(st.sampled_from(items), min_size=1).map(sorted)
    return st.lists(basket, min_size=min_rows, max_size=max_rows)


confidences = st.sampled_from([Fraction(1, 3), Fraction(1, 2), Fraction(3, 5), Fraction(3, 4), Fraction(1)])


@st.composite
def jobs(draw, kinds=("itemsets", "rules"), data=None, by_share=None, shortest=1):
    """Baskets, secrets that can be mined from them (in `naive`'s form), and thresholds as keywords."""
    baskets = draw(rows(min_rows=3) if data is None else data)
    count = draw(st.integers(1, max(1, len(baskets) // 2)))
    by_share = draw(st.booleans()) if by_share is None else by_share
    thresholds = {"support": f"{count}/{len(baskets)}"} if by_share else {"min_count": count}
    counts = naive.frequent(baskets, count)
    patterns = [itemset for itemset in counts if len(itemset) >= shortest] if "itemsets" in kinds else []
    if "rules" in kinds and ("itemsets" not in kinds or draw(st.booleans())):
        thresholds["confidence"] = draw(confidences)
        patterns += naive.rules(counts, thresholds["confidence"])
    assume(patterns)
    secrets = draw(st.lists(st.sampled_from(sorted(patterns, key=naive.text)), min_size=1, max_size=3, unique=True))
    return baskets, secrets, thresholds
