"""Telling from a sample of baskets which forms of name are items with something joined to them.

One name does not tell: `T7 tea` is no odder than `tea 250g`. How the names of one form are spread does.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from unmine.io.second_count.tokens import Form, Parts, is_distinctive
from unmine.model.arrays import Ints, Sets

_FEW, _MANY = 3, 8
_MOST, _NEARLY_ALL = 0.75, 0.9
_WIDESPREAD = 0.1
"""The share of the plain items that a form must be found with."""
_MISSING_PAIRS = 5
_SUBCODE = re.compile(r"I[.-][0I]")
"""Such as E11.9 and /help/12, which are items of their own beside E11 and /help."""


def joined_forms(sample: Sets, parts: Mapping[int, Parts]) -> set[Form]:
    """`parts` has the sample's names, taken apart."""
    forms: dict[Form, dict[int, Parts]] = defaultdict(dict)
    for name, each in parts.items():
        if each.names:
            forms[each.form][name] = each
    plain = len(parts) - sum(map(len, forms.values()))
    repeated = {name: each for names in forms.values() if len(names) > 1 for name, each in names.items()}
    found = {each.form for each in repeated.values()} if _is_once_a_basket(sample, repeated) else set()
    for form, names in forms.items():
        items = {each.names[0] for each in names.values() if _has_one_item(each)}
        # Words make other products, such as `organic tea`. Bare numbers and marks do not, for item after item.
        has_words = any(each.words for each in names.values())
        if len(items) >= max(_FEW, _WIDESPREAD * plain):
            found |= {form} if not has_words or _is_never_twice(sample, names) else set()
    return found


def _has_one_item(name: Parts) -> bool:
    """Any number after it may be an item's code by chance."""
    return not any(map(is_distinctive, name.names[1:])) and not _SUBCODE.fullmatch(name.kinds)


def _counts(sample: Sets, names: Mapping[int, Parts]) -> Ints:
    return sample.sums(np.isin(sample.indices, list(names)).astype(np.int64))


def _is_once_a_basket(sample: Sets, names: Mapping[int, Parts]) -> bool:
    """Whether these names come once a basket, as when an id is glued to the first item. Real names do not."""
    counts = _counts(sample, names)
    share = np.mean(counts == 1)
    marked = sum(not each.words or each.is_list or bool(each.whole_fields) for each in names.values())
    many = len(names) >= _MANY and (share >= _MOST or all(each.is_list for each in names.values()))
    varied = many or marked >= max(_FEW, _MOST * counts.sum())
    return bool(varied and 2 * share >= 1 and np.mean(counts <= 1) >= _NEARLY_ALL)


def _is_never_twice(sample: Sets, names: Mapping[int, Parts]) -> bool:
    """Whether no basket has two of the names, though by chance several would. Then they belong to the line."""
    counts, sizes = _counts(sample, names), sample.lengths
    rate = counts.sum() / sizes.sum()
    at_most_one = (1 - rate) ** sizes + sizes * rate * (1 - rate) ** (sizes - 1)
    return bool(len(names) >= _MANY and counts.max() == 1 and (1 - at_most_one).sum() >= _MISSING_PAIRS)
