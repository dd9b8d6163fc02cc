"""The whole audit on plain sets, from the formulas in docs/metrics.md."""

from collections import Counter
from fractions import Fraction

from tests import naive


def share(part, whole):
    return float(part / whole) if whole else 0.0


def maximal(family):
    return {itemset for itemset in family if not any(itemset < other for other in family)}


def restates(pattern, erased):
    return any(naive.items_of(rule) <= naive.items_of(pattern) for rule in erased)


def figures(before, after, secrets, support=None, min_count=None, confidence=None, max_length=None, erased=()):
    """The figures that do not depend on how the rows line up. `erased` are the rules whose links no longer show."""
    limits = {"support": support, "min_count": min_count, "confidence": confidence, "max_length": max_length}
    old, new = (naive.knowledge(rows, secrets, **limits) for rows in (before, after))

    def guilty(pattern):
        return any(secret <= naive.items_of(pattern) for secret in secrets if not naive.is_rule(secret))

    keep = {pattern for pattern in old - set(secrets) if not guilty(pattern) and not restates(pattern, erased)}
    first, second = (
        naive.frequent(rows, naive.threshold(rows, support, min_count), max_length) for rows in (before, after)
    )
    supports = [
        (Fraction(first[itemset], len(before)), Fraction(second.get(itemset, 0), len(after)))
        for itemset in set(map(naive.items_of, keep))
    ]
    border = maximal({itemset for itemset in first if not guilty(itemset) and not restates(itemset, erased)})
    had, has = (Counter(item for row in rows for item in set(row)) for rows in (before, after))
    return {
        "lost": len(keep - new),
        "ghost": len(new - old),
        "side_effects": len(keep - new) + len(new - old),
        "unavoidable": sum(
            (guilty(pattern) or restates(pattern, erased)) and pattern not in secrets for pattern in old - new
        ),
        "to_keep": len(keep),
        "baskets_before": len(before),
        "baskets_after": len(after),
        "misses_cost": share(len(keep - new), len(keep)),
        "artifactual_patterns": share(len(new - old), len(new)),
        "dissimilarity": share((had - has).total() + (has - had).total(), had.total()),
        "information_loss": share(sum(abs(x - y) for x, y in supports), sum(x for x, _ in supports)),
        "border_loss": share(len(border - maximal(second)), len(border)),
    }


def changes(before, aligned, new_rows=(), paired=False):
    """`aligned` is what became of each row of `before`, which may be nothing. `paired` edits are moves."""
    pairs = [(set(old), set(new)) for old, new in zip(before, aligned, strict=True)]
    changed = sum(old != new for old, new in pairs)
    lost = Counter(item for old, new in pairs for item in old - new)
    gained = Counter(item for old, new in pairs for item in new - old)
    moved = lost & gained if paired else Counter()
    return {
        "items_removed": (lost - moved).total(),
        "items_added": (gained - moved).total() + sum(map(len, new_rows)),
        "items_moved": moved.total(),
        "rows_changed": changed,
        "rows_added": len(new_rows),
        "rows_dropped": sum(not new for _, new in pairs),
        "accuracy": 1 - changed / len(before),
    }


def reported(audit, names):
    """The same figures, as the product gives them."""
    found = audit.to_dict()
    return {name: (found | found["metrics"])[name] for name in names}


def erased(secrets, audit):
    """Whether a link shows is tested apart, against shuffled data."""
    pairs = zip(dict.fromkeys(secrets), audit.secrets, strict=True)
    return [secret for secret, each in pairs if naive.is_rule(secret) and each.link_before.shows and not each.shows]
