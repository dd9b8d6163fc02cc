"""Lines that name another basket which has their item, as a return names its receipt."""

import re

import numpy as np

from unmine.io.derived.statistics import share
from unmine.io.grid import Column
from unmine.io.last_check.alarm import FEWEST
from unmine.model.arrays import Ints, Mask, among, distinct, pair_keys

_NEARLY_ALWAYS = 0.9


def may_refer(references: Column, key: str) -> bool:
    """Whether a column is spelt as this `key` is. Few are, and this is quick to see."""
    shapes = {re.sub(r"\d+", "0", text) for text in references.values[:FEWEST]}
    return re.sub(r"\d+", "0", key) in shapes


def loses_its_sale(references: Column, keys: Column, items: Ints, stays: Mask) -> bool:
    """Whether some such lines would name a basket that no longer has their item. `stays` marks the rows that do."""
    codes = {text: code for code, text in enumerate(keys.values) if text}
    named = np.array([codes.get(text, -1) for text in references.values])[references.codes]
    at = np.flatnonzero((named >= 0) & (named != keys.codes))
    wanted, held = pair_keys(named[at], items[at]), pair_keys(keys.codes, items)
    found = among(wanted, distinct(held))
    if len(at) < FEWEST or share(found) < _NEARLY_ALWAYS:
        return False
    return bool((found & ~among(wanted, distinct(held[stays]))).any())
