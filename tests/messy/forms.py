"""The columns that exports have, each as a function of a basket's lines. Nothing here comes from the product."""

import math
from dataclasses import dataclass
from itertools import accumulate


@dataclass
class Line:
    item: str
    quantity: int
    price: float
    discount: float
    """A fraction."""
    weight: float
    category: str
    tax: float
    tag: str
    """Known to no other line."""

    @property
    def amount(self):
        return round(self.quantity * self.price, 2)


@dataclass
class Basket:
    number: int
    store: int
    customer: int
    rate: float
    """Of tax."""
    rebate: float
    """A fraction."""
    coupon: float
    freight: float
    lines: list[Line]

    @property
    def total(self):
        return sum(line.amount for line in self.lines)

    @property
    def tax(self):
        return round((self.total - self.coupon) * self.rate, 2)

    def sum(self, of):
        return sum(map(of, self.lines))


OF_LINE = {
    "quantity": lambda line: line.quantity,
    "price": lambda line: line.price,
    "amount": lambda line: line.amount,
    "discount": lambda line: f"{line.discount:g}",
    "weight": lambda line: line.weight,
    "category": lambda line: line.category,
    "sku": lambda line: f"SKU-{line.item.upper()}",
    "link": lambda line: f"https://shop.example/p/{line.item}",
    "tag": lambda line: line.tag,
}
"""These must come back as they were. A float is money."""

OF_BASKET = {
    "customer": lambda basket: basket.customer,
    "day": lambda basket: f"2024-03-{1 + basket.number // 9 % 28:02}",
    "region": lambda basket: "NSEW"[basket.customer % 4],
    "freight": lambda basket: basket.freight,
    "coupon": lambda basket: basket.coupon,
}
"""So must these."""

SUMMARIES = {
    "size": (lambda b: len(b.lines), ()),
    "kinds": (lambda b: len({line.item for line in b.lines}), ()),
    "categories": (lambda b: len({line.category for line in b.lines}), ("category",)),
    "units": (lambda b: b.sum(lambda line: line.quantity), ()),
    "total": (lambda b: b.total, ()),
    "total in cents": (lambda b: round(100 * b.total), ()),
    "total with tax": (lambda b: b.total * 1.19, ()),
    "total with local tax": (lambda b: b.total * (1 + b.rate), ()),
    "total with rebate": (lambda b: b.total * (1 - b.rebate), ()),
    "total with freight": (lambda b: b.total + b.freight, ()),
    "total with tax and freight": (lambda b: b.total * 1.2 + b.freight, ()),
    "total with line discounts": (lambda b: b.sum(lambda line: line.amount * (1 - line.discount)), ("discount",)),
    "total with each item's tax": (lambda b: b.sum(lambda line: line.amount * (1 + line.tax)), ()),
    "tax": (lambda b: b.tax, ("coupon",)),
    "grand total": (lambda b: b.total - b.coupon + b.tax + b.freight, ("coupon", "freight", "tax")),
    "load": (lambda b: b.sum(lambda line: line.quantity * line.weight), ("weight",)),
    "hidden load": (lambda b: b.sum(lambda line: line.quantity * line.weight), ()),
    "mean price": (lambda b: b.sum(lambda line: line.price) / len(b.lines), ()),
    "top price": (lambda b: max(line.price for line in b.lines), ()),
    "points": (lambda b: math.floor(round(b.total, 2)), ()),
    "delivery": (lambda b: 0.0 if round(b.total, 2) >= 25 else 4.95, ()),
    "class": (lambda b: "large" if len(b.lines) > 3 else "small", ()),
    "entry": (lambda b: b.lines[0].item, ()),
    "exit": (lambda b: b.lines[-1].item, ()),
}
"""One value a basket, with the columns that go with it."""

RARE_SUMMARIES = {
    "contents": (lambda b: "|".join(line.item for line in b.lines), ()),
    "has beer": (lambda b: "yes" if any(line.item == "beer" for line in b.lines) else "no", ()),
    "root of total": (lambda b: math.sqrt(b.total), ()),
}
"""A job may well stop at these."""


def _places(basket, start=1, step=1):
    return range(start, start + step * len(basket.lines), step)


SERIES = {
    "line number": lambda b: list(_places(b)),
    "line number from 0": lambda b: list(_places(b, 0)),
    "position in tens": lambda b: [f"{place:06}" for place in _places(b, 10, 10)],
    "lines left": lambda b: list(_places(b))[::-1],
    "glued id": lambda b: [f"{b.number}-{place}" for place in _places(b)],
    "glued number": lambda b: [1000 * b.number + place for place in _places(b)],
    "lettered id": lambda b: [f"{b.number}{'abcdefghijklm'[place]}" for place in _places(b, 0)],
    "is last": lambda b: [str(place == len(b.lines)) for place in _places(b)],
    "scanned": lambda b: [f"{9 + b.number % 9}:{b.number % 40 + place:02}:00" for place in _places(b)],
    "share": lambda b: [f"{line.amount / b.total:.4f}" for line in b.lines],
    "percent": lambda b: [f"{100 * line.amount / b.total:.1f}%" for line in b.lines],
    "running total": lambda b: list(accumulate(line.amount for line in b.lines)),
    "running units": lambda b: list(accumulate(line.quantity for line in b.lines)),
    "referrer": lambda b: ["home", *(line.item for line in b.lines[:-1])],
    "referring link": lambda b: ["", *(f"/p/{line.item}?from=list" for line in b.lines[:-1])],
    "next item": lambda b: [*(line.item for line in b.lines[1:]), ""],
    "last price": lambda b: ["", *(line.price for line in b.lines[:-1])],
}
"""A value for each line, which depends on the others."""

SERIAL_IDS = {"row": str, "padded row": "{:07}".format, "prefixed row": "L-{}".format, "row in store": str}
"""They count through the file, or through a store's rows."""
