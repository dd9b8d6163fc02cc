"""Tiny random jobs that combine every kind of secret, edit, view and source. Nothing here uses unmine."""

import random
from fractions import Fraction
from typing import NamedTuple

LAYOUTS = {"long": 34, "table": 22, "commas": 14, "spaces": 6, "onehot": 8, "sequences": 8, "spmf": 4, "cspade": 4}
"""Each with its share of the jobs."""
ORDERED = ("sequences", "spmf", "cspade")
LABELS = ("pale ale", "dark ale", "cod", "cod", "dill", "egg", "fig", "gin", "ham", "ice")
BRANDS = ("Acme", "Best", "Acme", "Acme", "Best", "Cole", "Cole", "Dove", "Dove", "Dove")
WORDS = ("ka", "kb", "ma", "mb", "pa", "pb", "q", "r", "s", "t")
NUMBERS = ("11", "12", "21", "22", "31", "32", "40", "50", "60", "70")
VALUES = {"job": ("clerk", "cook", "nurse"), "home": ("flat", "farm", "boat"), "paid": ("late", "early", "early")}
JOINTS = {"itemset": ", ", "rule": " ==> ", "link": " ~ ", "path": " >> ", "path rule": " ==>> "}


class Secret(NamedTuple):
    kind: str
    steps: tuple
    """Tuples of terms: an itemset's one, the two sides of a rule or a link, or a path's steps."""
    left: int = 1
    """The steps before a rule's arrow."""

    @property
    def terms(self):
        return [term for step in self.steps for term in step]

    @property
    def is_policy(self):
        return any("*" in term or "[" in term for term in self.terms)

    def __str__(self):
        steps = [", ".join(step) for step in self.steps]
        return JOINTS[self.kind].join(" >> ".join(side) for side in (steps[: self.left], steps[self.left :]) if side)


class Job(NamedTuple):
    layout: str
    source: str
    baskets: list
    """Each is a list of rows, as dictionaries of text: its lines or, in a table, its one record."""
    secrets: list
    options: dict
    """What both `hide` and `verify` take."""
    hiding: dict
    products: dict
    """Each code's label and brand."""
    feed: str | None
    is_filed: bool
    """Its options go into a job file."""
    verifies: str | None
    """The file that `verify` is tried on too."""

    @property
    def traits(self):
        """What it has, by subject."""
        terms = [term for secret in self.secrets for term in secret.terms]
        codes = {row.get("Item") or row["job"] for rows in self.baskets for row in rows}
        signs = {"wildcard": "*", "family": "[", "range": "<", "class": "paid="}
        named = ("within", "also_basket", "label", "leave_out", "bin", "max_gap", "value", "catalog")
        edits = [name for name in ("allow_move", "allow_add", "blank", "keep") if name in self.hiding | self.options]
        return {
            "Layout": [self.layout],
            "Secret": [
                *{secret.kind for secret in self.secrets},
                *(name for name, sign in signs.items() if any(sign in term for term in terms)),
            ],
            "Edit": [*edits, f"margin {self.hiding.get('margin', 'by default')}"],
            "View": [
                *(name for name in named if name in self.options),
                *["spellings"] * any(code != spelt(code) for code in codes),
                *["sent"] * bool(self.feed),
            ],
            "Source": [self.source, *["job file"] * self.is_filed],
            "Method": [self.hiding.get("method", "min-loss")],
        }


def spelt(name):
    return name.lower().lstrip("0")


class Draw(random.Random):
    def odds(self, share):
        return self.random() < share

    def among(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def some(self, share, **options):
        return {name: value for name, value in options.items() if self.odds(share)}


def generate(seed, layouts=tuple(LAYOUTS)):
    draw = Draw(seed)
    layout = draw.among({name: LAYOUTS[name] for name in layouts})
    is_ordered = layout in ORDERED or (layout == "long" and draw.odds(0.25))
    codes = NUMBERS if layout in ("spmf", "cspade", "spaces") else WORDS
    products = dict(zip(codes, zip(LABELS, BRANDS, strict=True), strict=True))
    options = _reading(draw, layout, is_ordered)
    if layout == "table":
        baskets, planted = _records(draw, options)
    else:
        planted = [draw.sample(codes[:6], draw.choice([2, 2, 2, 3])) for _ in range(draw.choice([1, 1, 1, 2]))]
        baskets = _baskets(draw, layout, is_ordered, options, products, planted)
    secrets = list(dict.fromkeys(_secret(draw, each, is_ordered, options, products) for each in planted))
    if not any("path" in each.kind for each in secrets):
        options.pop("max_gap", None)
    source = "file"
    if layout in ("long", "table", "onehot"):
        source = draw.among({"file": 14, "files": 3, "sqlite": 3, "duckdb": 1})
    elif layout not in ORDERED:
        source = draw.among({"file": 5, "files": 1})
    if layout == "onehot" and any(row["Item"].isupper() for rows in baskets for row in rows):
        source = "file"  # A database's columns cannot differ in case alone.
    if source == "files" and draw.odds(0.4):
        options["within"] = [*options.get("within", ()), "file"]
    feed = None
    if layout not in ORDERED and "file" not in options.get("within", ()) and draw.odds(0.08):
        feed = draw.choice(["cumulative", "batch", *["window"] * (layout == "long")])
    options |= _thresholds(draw, baskets, planted[0], secrets, feed)
    hiding = _hiding(draw, layout, is_ordered, secrets, options, feed) | {"seed": seed}
    if "method" not in hiding and draw.odds(0.08):
        hiding["keep"] = ["paid=late" if layout == "table" else planted[0][-1]]
    verifies = draw.among({None: 5, "original": 1, "release": 2, "mixture": 2})
    return Job(layout, source, baskets, secrets, options, hiding, products, feed, draw.odds(0.15), verifies)


def _reading(draw, layout, is_ordered):
    if layout == "table":
        return {"layout": "table"} | draw.some(0.2, within=["Store"], bin=["age=30,50"], basket="Id")
    options = draw.some(0.25, catalog="catalog.csv") | (draw.some(0.3, max_gap=draw.randrange(3)) if is_ordered else {})
    if layout != "long":
        separator = {"commas": {"separator": "comma"}, "spaces": {"separator": "space"}}.get(layout)
        return options | (
            {"layout": "baskets", **separator}
            if separator
            else {"layout": layout}
            if layout in ("onehot", "sequences")
            else {}
        )
    within = draw.choice([["Store"], ["Store"], ["Date:month"], ["Store", "Date:month"]])
    options |= draw.some(0.2, within=within, also_basket=["Customer"], label="Name", leave_out=["Qty<=0"])
    options |= draw.some(0.08, value="Qty*Price") | ({"order": "Time"} if is_ordered else {})
    return options | {"basket": "Invoice", "item": "Item"}


def _baskets(draw, layout, is_ordered, options, products, planted):
    codes, size, rate = list(products), draw.randint(30, 60), draw.uniform(0.15, 0.3)
    weights = [1] * 6 + [draw.choice([2, 4, 6])] * 4
    respells = layout not in ("spmf", "cspade") and draw.odds(0.15)
    columns = {"Invoice", "Item", *(name for name in _COLUMNS if name in str(options) or draw.odds(0.07))}
    columns = columns - {"Time"} | ({"Time"} if is_ordered else set())
    baskets, clock, sharing = [], 0, draw.choice([0, 0, 0.2])
    for number in range(size):
        items = draw.choices(codes, weights, k=draw.choice([1, 2, 2, 3, 3, 4]))
        for each in (each for each in planted if number % 15 == 0 or draw.odds(rate)):
            items = [*items[: draw.randrange(2)], each[0], *items[2:3], *each[1:]]
        shared = {
            "Invoice": f"i{100 + number}",
            "Customer": draw.choice(["", *(f"c{each}" for each in range(size // 2))]),
            "Store": draw.choice(["north", "north", "south", "south", "kiosk"]),
            "Date": f"2024-0{1 + 2 * number // size}-{draw.randint(13, 28)}",
        }
        rows = []
        for code in items if is_ordered else dict.fromkeys(items):
            joins = rows and draw.odds(sharing) and code not in [spelt(row["Item"]) for row in rows]
            clock += 0 if joins else draw.randint(1, 40)
            label, brand = products[code]
            own = {"Item": code, "Name": label, "Brand": brand, "Price": f"{2 + codes.index(code)}.5"}
            if respells and number and draw.odds(0.2):
                own |= {"Item": "0" + code if code.isdigit() else code.upper(), "Name": label.upper()}
            own |= {"Qty": str(-1 if number == 1 or (number and draw.odds(0.1)) else draw.randint(1, 4))}
            rows.append({name: cell for name, cell in (shared | own | {"Time": str(clock)}).items() if name in columns})
        baskets.append(rows if layout == "long" else [{name: row.get(name) for name in _KEYLESS} for row in rows])
    return baskets


_COLUMNS = ("Customer", "Store", "Date", "Name", "Brand", "Qty", "Price")
_KEYLESS = ("Item", "Time")


def _records(draw, options):
    """Young people, or those of one job, pay late."""
    edge, strength = draw.choice([25, 30, 35]), draw.uniform(0.6, 1)
    young = draw.choice([f"age<{edge}", f"age<={edge - 1}", f"18<=age<{edge}"])
    causes = [[young], ["job=cook"], [young, "home=flat"], ["job=cook", "home=flat"]]
    planted = [[*each, "paid=late"] for each in draw.choices(causes, [4, 4, 1, 1], k=draw.choice([1, 1, 1, 2]))]
    baskets, respells = [], draw.odds(0.15)
    for number in range(draw.randint(30, 60)):
        row = {"Id": f"p{draw.randrange(10**6)}"} if "basket" in options else {}
        row |= {"age": str(draw.choice([19, 24, 25, 30, 35, 41, 50, 58, 63]))}
        row |= {name: draw.choice(values) for name, values in VALUES.items()}
        if number < 3:
            row |= {"age": "19", "job": "cook", "home": "flat"}
        held = {f"{name}={cell}" for name, cell in row.items()} | ({young} if int(row["age"]) < edge else set())
        is_at_risk = any({*each[:-1]} <= held for each in planted)
        row["paid"] = "late" if number < 3 or draw.odds(strength if is_at_risk else 0.15) else "early"
        if respells and number >= 3 and draw.odds(0.2):
            row["job"] = row["job"].upper()
        baskets.append([row | ({"Store": draw.choice(["north", "south"])} if "within" in options else {})])
    return baskets, planted


def _secret(draw, items, is_ordered, options, products):
    terms = list(items)
    if draw.odds(0.3):
        for place in draw.sample(range(len(terms)), draw.choice([1, 1, 2])):
            terms[place] = _widened(draw, terms[place], "*" in terms, options, products)
    if is_ordered and draw.odds(0.85):
        steps = [(term,) for term in terms]
        if len(steps) == 3 and draw.odds(0.15):
            steps[1:] = [tuple(terms[1:])]
        kind = draw.choice(["path", "path", "path rule"])
        return Secret(kind, tuple(steps), draw.randrange(1, len(steps)))
    kind, cut = draw.choice(["itemset", "rule", "link", "link"]), draw.randrange(1, len(terms))
    cut = len(terms) - 1 if options.get("layout") == "table" else cut
    return Secret(kind, (tuple(terms),) if kind == "itemset" else (tuple(terms[:cut]), tuple(terms[cut:])))


def _widened(draw, item, has_star, options, products):
    if item not in products:
        choices = [item[:-3] + "*" if "=" in item and "<" not in item else item]
    else:
        label, brand = products[item]
        choices = [item[0] + "*", *[f"*{label[-3:].upper()}"] * ("label" in options)]
        choices += [f"[Brand={brand}]"] * 2 * ("catalog" in options)
    return draw.choice(choices + ["*"] * (not has_star))


def _thresholds(draw, baskets, planted, secrets, feed):
    """Often exactly the support of what was planted."""
    held = [{row.get("Item") or f"{name}={cell}" for row in rows for name, cell in row.items()} for rows in baskets]
    both = sum({item for item in planted if "<" not in item} <= each for each in held)
    count = max(3, draw.choice([both, both * 3 // 4, both // 2]))
    found = {"support": str(Fraction(count, len(baskets)))} if feed or draw.odds(0.6) else {"min_count": count}
    if any("rule" in each.kind for each in secrets):
        found["confidence"] = draw.choice(["1/3", "1/2", "3/5"])
    return found | draw.some(0.5, max_length=draw.choice([2, 3]))


def _hiding(draw, layout, is_ordered, secrets, options, feed):
    hiding = {"effort": "fast", "allow_unchanged": True, "allow_absent": True}
    hiding |= draw.some(0.55, margin=draw.choice(["0", "0", "30%"]))
    kinds = {each.kind for each in secrets}
    if kinds == {"path"} and not feed and "max_gap" not in options and draw.odds(0.3):
        del hiding["effort"]
        method = draw.choice(["hh", "dbsh", "sbsh"])
        return hiding | {"method": method, "margin": hiding.get("margin", "10%")}
    edit = draw.among(
        {None: 5 * (layout != "table"), "allow_move": 3, "allow_add": 1, "blank": 2 * (layout == "table")}
    )
    if edit == "allow_add" and (is_ordered or feed or {"label", "leave_out"} & {*options}):
        edit = "allow_move"
    if is_ordered and not all("path" in kind for kind in kinds):
        edit = None
    if edit == "blank" or (layout == "table" and draw.odds(0.25)):
        options["blank"] = True
    return hiding | ({edit: True} if edit in ("allow_move", "allow_add") else {})
