"""Seeded shop exports with derived columns, typos, blanks and old gaps."""

import csv
import random
from collections import Counter
from dataclasses import dataclass, field

from tests.messy.forms import OF_BASKET, OF_LINE, RARE_SUMMARIES, SERIAL_IDS, SERIES, SUMMARIES, Basket, Line

SECRET = ("beer", "diapers")
ITEMS = [
    "milk",
    "tea",
    "jam",
    "rice",
    "oil",
    "salt",
    "soap",
    "corn",
    "figs",
    "eggs",
    "flour",
    "honey",
    "leeks",
    "mango",
    "nuts",
    "olives",
    "pasta",
    "wine",
]
MONEY = {
    "plain": "{:.2f}".format,
    "short": lambda value: str(round(value, 2)),
    "dollars": "${:,.2f}".format,
    "euros": lambda value: f"{value:.2f} €".replace(".", ","),
}


@dataclass
class Export:
    """A long file, or a matrix of quantities. Columns are called c0, c1..., so that their names give no help."""

    baskets: list[Basket]
    layout: str
    money: str
    split_key: bool
    forms: list[str]
    ends: dict[str, tuple[int, str]]
    """For a basket's value that is on one line alone: that line, and what the others have."""
    rows: list[dict[str, str]] = field(default_factory=list)

    def name(self, form):
        return f"c{self.forms.index(form)}"

    def key(self, basket):
        if self.split_key:
            return {"store": str(basket.store), "receipt": str(basket.number)}
        return {"receipt": f"S{basket.store}/{basket.number * 7919 % 10007}"}

    def spell(self, value):
        return MONEY[self.money](value) if isinstance(value, float) else str(value)

    def cells(self, form, basket):
        """What a faultless export has on each of the basket's rows."""
        size = len(basket.lines) if self.layout == "long" else 1
        if form in OF_LINE:
            return [self.spell(OF_LINE[form](line)) for line in basket.lines]
        if form in SERIES:
            return list(map(self.spell, SERIES[form](basket)))
        text = self.spell((OF_BASKET.get(form) or (SUMMARIES | RARE_SUMMARIES)[form][0])(basket))
        line, padding = self.ends.get(form, (0, text))
        return [text if place == line % size else padding for place in range(size)]

    @property
    def options(self):
        key = ",".join(self.key(self.baskets[0]))
        if self.layout == "long":
            return {"basket": key, "item": "item"}
        return {"layout": "onehot", "separator": ",", "basket": key, "ignore_column": list(map(self.name, self.forms))}

    def save(self, path):
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(self.rows[0]))
            writer.writeheader()
            writer.writerows(self.rows)


def _baskets(draw, layout):
    """A matrix shows no prices, so there they do not vary."""
    names = [*SECRET, *draw.sample(ITEMS, draw.randint(6, len(ITEMS)))]
    facts = {
        name: (draw.randint(40, 900) / 100, draw.randint(5, 300) / 100, draw.choice(["food", "home", "drink", "baby"]))
        for name in names
    }
    taxes = {name: draw.choice([0.0, 0.07, 0.19]) for name in names}
    together, longest, sales = draw.uniform(0.1, 0.3), draw.randint(3, 7), draw.choice([0, 0, 0.2]) * (layout == "long")

    def line(name):
        price, weight, category = facts[name]
        price = round(price * 0.8, 2) if draw.random() < sales else price
        quantity, discount = draw.choice([1, 1, 1, 2, 2, 3, 6]), draw.choice([0, 0, 0.1, 0.25])
        return Line(name, quantity, price, discount, weight, category, taxes[name], f"{draw.getrandbits(48):x}")

    for number in range(1000, 1000 + draw.randint(60, 200)):
        items = set(draw.sample(names, draw.randint(1, longest))) | set(SECRET * (draw.random() < together))
        lines = list(map(line, draw.sample(sorted(items), len(items))))
        rate, rebate = draw.choice([0.05, 0.0825, 0.1]), draw.choice([0, 0, 0, 0.1, 0.2])
        coupon, freight = draw.choice([0.0, 0.0, 0.0, 0.3]), draw.choice([0.0, 3.5, 7.9])
        yield Basket(number, draw.randint(1, 3), draw.randint(100, 160), rate, rebate, coupon, freight, lines)


def _forms(draw, layout):
    summaries = draw.sample(sorted(SUMMARIES), draw.randint(0, 2))
    summaries += draw.sample(sorted(RARE_SUMMARIES), draw.random() < 0.05)
    forms = [*summaries, *(part for form in summaries for part in (SUMMARIES | RARE_SUMMARIES)[form][1])]
    forms += draw.sample(sorted(OF_BASKET), draw.randint(0, 2))
    if layout != "long":
        return [form for form in dict.fromkeys([*forms, "size"]) if form not in (*OF_LINE, "entry", "exit")]
    forms += ["quantity", "price", *draw.sample(sorted(OF_LINE), draw.randint(0, 3))]
    forms += draw.sample(sorted(SERIES), draw.randint(0, 2)) + draw.sample(sorted(SERIAL_IDS), draw.random() < 0.4)
    return draw.sample(sorted(set(forms)), len(set(forms)))


def _rows(export, draw):
    counts, gaps = Counter(), draw.choice([0, 0.005, 0.05])
    for basket in export.baskets:
        if export.layout == "long":
            rows = [export.key(basket) | {"item": line.item} for line in basket.lines]
        else:
            held = {line.item: str(line.quantity) for line in basket.lines}
            rows = [export.key(basket) | {item: held.get(item, "0") for item in (*SECRET, *ITEMS)}]
        for form in export.forms:
            series = form, basket.store * (form == "row in store")
            for place, row in enumerate(rows):
                counts[series] += 1 + (draw.random() < gaps) * draw.randint(1, 4)
                serial = SERIAL_IDS.get(form)
                row[export.name(form)] = serial(counts[series]) if serial else export.cells(form, basket)[place]
        yield rows


def _spoil(export, baskets, draw):
    """Typos and blanks in the derived columns, in one cell or in all of a basket's."""
    for form in (form for form in export.forms if form not in OF_LINE and form not in OF_BASKET):
        name = export.name(form)
        for rows in draw.sample(baskets, draw.choice([0, 1, 1, len(baskets) // 25])):
            digit, blank = str(draw.randint(1, 9)), draw.random() < 0.4
            for row in rows if form in SUMMARIES and draw.random() < 0.7 else [draw.choice(rows)]:
                at = next((at for at, sign in enumerate(row[name]) if sign.isdigit()), None)
                row[name] = "" if blank or at is None else row[name][:at] + digit + row[name][at:]


def generate(seed):
    draw = random.Random(seed)
    layout = "long" if draw.random() < 0.9 else "onehot"
    forms = _forms(draw, layout)
    end, placed = draw.choice([(0, ""), (0, ""), (-1, ""), (0, "0")]), layout == "long" and draw.random() < 0.3
    ends = {form: end for form in forms if placed and form in (*SUMMARIES, *OF_BASKET)}
    split_key = draw.random() < 0.3 or "row in store" in forms
    export = Export(list(_baskets(draw, layout)), layout, draw.choice(sorted(MONEY)), split_key, forms, ends)
    baskets = list(_rows(export, draw))
    _spoil(export, baskets, draw)
    export.rows = [row for rows in baskets for row in rows]
    return export
