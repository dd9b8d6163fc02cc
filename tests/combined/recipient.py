"""A recipient who tries every view that the manual promises. It shares no code and no formula with unmine.

Whether a pattern can be mined is exact, and so is Fisher's test in a table. Elsewhere chance is sampled, by shuffling
the data as its definition says, and a link counts as showing only if it would with `SLACK` times that chance.
"""

import math
import random
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import combinations, product
from statistics import mean

from tests import naive
from tests.combined.jobs import spelt
from tests.paths import twins

SIGNIFICANCE = 0.01
SLACK = 1.3
SHUFFLES = 60
RANGE = re.compile(r"(?:(\d+)<=)?age<(=?)(\d+)")


def lines_of(job, baskets):
    """In a table, each cell is a line, and so is each named range that holds it."""
    if job.layout != "table":
        return [row | {"key": key} for key, rows in enumerate(baskets) for row in rows]
    ranges, lines = {term for each in job.secrets for term in each.terms if "<" in term}, []
    for key, (row,) in enumerate(baskets):
        items = {name: f"{name}={cell}" for name, cell in row.items() if cell and name not in ("Id", "file")}
        if "bin" in job.options and row["age"]:
            items["age"] = f"age bin {(int(row['age']) >= 30) + (int(row['age']) >= 50)}"
        held = [term for term in ranges if row["age"] and _in_range(term, int(row["age"]))]
        lines += [row | {"key": key, "Item": item} for item in (*items.values(), *held)]
    return lines


def _in_range(term, age):
    low, closed, high = RANGE.fullmatch(term).groups()
    return int(low or 0) <= age < int(high) + len(closed)


def members(job, secret, term, codes):
    if term == "*":
        beside_range = any("<" in each for each in secret.terms)
        return {code for code in codes if "<" not in code and not (beside_range and code.startswith("age"))}
    if term.startswith("["):
        return {code for code in codes if term == f"[Brand={job.products[spelt(code)][1]}]"}
    if "*" not in term:
        return {term}
    texts = {code: [spelt(code), *([_label(job, code).lower()] if "label" in job.options else [])] for code in codes}
    return {code for code in codes if any(fnmatchcase(text, term.lower()) for text in texts[code])}


def _label(job, code):
    label = job.products[spelt(code)][0]
    return label if code == spelt(code) else label.upper()


def readings(job, lines, offered):
    """Each group of each way to choose and group the lines: its name, its baskets, and the baskets of all groups."""
    options, columns = job.options, lines[0] if lines else ()
    choices = [lines, *[[line for line in lines if int(line.get("Qty", 1)) > 0]] * ("leave_out" in options)]
    groupings = {*product(["key", *options.get("also_basket", ())], [None, *options.get("within", ())])}
    if offered and job.layout == "long":
        groupings |= {("key", part) for part in ("Store", "Date:month") if part.partition(":")[0] in columns}
        groupings |= {("Customer", None)} if "Customer" in columns else set()
    for (mined, chosen), (key, part) in product(enumerate(choices), sorted(groupings, key=str)):
        groups = defaultdict(lambda: defaultdict(list))
        for line in chosen:
            group = "all" if part is None else line["Date"][:7] if ":" in part else line.get(part)
            if group and line[key] != "":
                groups[group][line[key]].append(line)
        whole = part and len({line[key] for line in chosen} - {""})
        for group, baskets in groups.items():
            yield f"{group} by {key}{', mined rows' * mined}", list(baskets.values()), whole


def namings(job, secret, codes):
    """Each way to name the items, as a dictionary from codes, with the names that each term then stands for."""
    matched = {term: members(job, secret, term, codes) for term in secret.terms}
    families = [term for term, found in matched.items() if term != "*" and len(found) > 1]
    every, found = codes.union(*matched.values()), []
    ways = product(
        [str, *[lambda code: _label(job, code)] * ("label" in job.options)], [str, spelt], naive.subsets(families)
    )
    for label, spell, merged in ways:
        names = {code: spell(label(code)) for code in every}
        for family in reversed([term for term in families if term in merged]):
            names |= dict.fromkeys(matched[family], family)
        terms = [
            {term} if term in merged else {names[code] for code in matched[term]} - merged for term in secret.terms
        ]
        found += [(names, terms)] * ((names, terms) not in found)
    return found


def exposures(job, secret, baskets, erased=False):
    """Where and how it can be had. If its link was to be `erased`, that counts too."""
    lines, is_path = lines_of(job, baskets), "path" in secret.kind
    codes = {line["Item"] for line in lines}
    ways, tests_link = namings(job, secret, codes), secret.kind == "link" or (erased and not secret.is_policy)
    originals = {line["Item"] for line in lines_of(job, job.baskets)}
    pairs = (
        math.prod(len(members(job, secret, term, originals)) + 1 for term in secret.terms) if secret.is_policy else 1
    )
    named = {name for name, *_ in readings(job, lines, False)}
    for (where, group, whole), (names, terms) in product(readings(job, lines, tests_link and not is_path), ways):
        sets = [{names[line["Item"]] for line in each} for each in group]
        rows, least = [_steps(each, names) for each in group] if is_path else sets, _least(job, len(group), whole)
        for items in product(*terms):
            taken = iter(items)
            steps = [[next(taken) for _ in step] for step in secret.steps]
            if any(len(set(part)) < len(part) for part in (steps if is_path else [items])):
                continue
            if (together := naive.count(sets, items)) < (2 if whole else 1):
                continue
            if (
                secret.kind != "link"
                and where in named
                and together >= least
                and _minable(job, secret, rows, steps, least)
            ):
                yield f"{steps} can be mined in {where}"
            elif tests_link and not is_path and _shows(job, secret, group, sets, steps, SIGNIFICANCE / pairs):
                yield f"{steps} shows in {where}"


def path_shows(job, secret, baskets):
    """Against its count with each sequence's steps shuffled."""
    rows = [_steps(each, None) for each in baskets]
    rows = [row for row in rows if {*secret.terms} <= set().union(*row)]
    gap, draw = job.options.get("max_gap"), random.Random(0)
    shuffled = (twins.count([draw.sample(row, len(row)) for row in rows], secret.steps, gap) for _ in range(SHUFFLES))
    count = twins.count(rows, secret.steps, gap)
    return count > 1 and _tail(count, SLACK * mean(shuffled)) < SIGNIFICANCE


def _steps(lines, names):
    steps = defaultdict(set)
    for line in lines:
        steps[int(line["Time"])].add(names[line["Item"]] if names else line["Item"])
    return [steps[time] for time in sorted(steps)]


def _least(job, size, whole):
    """`whole` is the number of baskets that these are a group of, if they are one."""
    share = Fraction(job.options.get("support") or Fraction(job.options["min_count"], whole or size))
    return max(math.ceil(share * size), 2 if whole else 1)


def _minable(job, secret, rows, steps, least):
    def count(part):
        if "path" in secret.kind:
            return twins.count(rows, part, job.options.get("max_gap"))
        return naive.count(rows, [item for step in part for item in step])

    is_confident = "rule" not in secret.kind or count(steps) >= Fraction(job.options["confidence"]) * count(
        steps[: secret.left]
    )
    return count(steps) >= least and is_confident


def _shows(job, secret, group, sets, steps, significance):
    """An itemset shows if every way to cut it in two does."""
    items = {item for step in steps for item in step}
    lefts = [{*steps[0]}] if len(steps) == 2 else [{*each} for each in combinations(items, 1)]
    seasons = [each[0].get("Date", "")[:7] if "*" in secret.terms else "" for each in group]
    return all(_above_chance(job, sets, seasons, left, items - left, significance) for left in lefts)


def _above_chance(job, sets, seasons, left, right, significance):
    size, (one, other, both) = len(sets), (naive.count(sets, each) for each in (left, right, left | right))
    if job.layout == "table":
        ways = sum(
            math.comb(one, each) * math.comb(size - one, other - each) for each in range(both, min(one, other) + 1)
        )
        return ways < significance * math.comb(size, other)
    if _tail(both, 0.6 * one * other / size) >= significance:  # Shuffling is slow, and seldom gives less than that.
        return False
    fixed = {item for side in (left, right) if len(side) > 1 for item in side}
    by_season = sum(
        _by_swaps([row for row, own in zip(sets, seasons, strict=True) if own == each], left | right, fixed)
        for each in {*seasons}
    )
    return _tail(both, SLACK * max(by_season, one * other / size * 0.6)) < significance


def _by_swaps(rows, items, fixed):
    """How often the items meet, when baskets trade them and every size and total stays.

    A side of several items keeps its total only if they are `fixed` in their baskets.
    """
    rows, draw, counts = [*rows], random.Random(0), []
    for _ in range(SHUFFLES + 5 if len(rows) > 1 else 0):
        draw.shuffle(rows)
        for at in range(0, len(rows) - 1, 2):
            traded = sorted((rows[at] ^ rows[at + 1]) - fixed)
            one, other = (row.difference(traded) for row in rows[at : at + 2])
            draw.shuffle(traded)
            cut = len(rows[at]) - len(one)
            rows[at : at + 2] = one.union(traded[:cut]), other.union(traded[cut:])
        counts.append(naive.count(rows, items))
    return mean(counts[5:]) if counts else naive.count(rows, items)


def _tail(count, chance):
    return 1 - sum(math.exp(-chance) * chance**each / math.factorial(each) for each in range(count))
