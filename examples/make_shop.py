"""Generate the example shop that ships in `unmine/example`. The same seed gives the same files.

python examples/make_shop.py [FOLDER]
"""

import argparse
import csv
import random
from pathlib import Path

SEED = 2014
BASKETS = 5000
STORES = ("North", "South", "East", "West")
PRODUCTS = (
    "milk", "bread", "eggs", "butter", "cheese", "yogurt", "apples", "bananas", "coffee", "tea", "jam", "sugar",
    "flour", "pasta", "tomato sauce", "basil", "olive oil", "rice", "chicken", "onions", "garlic", "potatoes",
    "carrots", "lettuce", "tomatoes", "beer", "diapers", "wipes", "baby food", "crisps", "salsa", "cola", "wine",
    "crackers", "olives", "cereal", "orange juice", "honey", "scones", "bacon", "sausages", "mustard", "salmon",
    "lemons", "chocolate", "ice cream", "biscuits", "cream cheese", "bagels", "soap", "shampoo", "toothpaste",
    "razors", "batteries", "candles", "cat food", "dog food", "peanuts", "spinach", "mushrooms",
)  # fmt: skip

TRIPS = (
    # The share of baskets on such a trip, the chance of each of its products, and the products.
    (0.17, 0.62, "milk, bread, eggs, butter, cereal, coffee"),
    (0.11, 0.72, "pasta, tomato sauce, basil, cheese, garlic, wine"),
    (0.10, 0.86, "tea, jam, scones, butter, milk"),
    (0.08, 0.70, "diapers, wipes, baby food, beer, milk"),
    (0.09, 0.70, "beer, crisps, salsa, cola, peanuts"),
    (0.07, 0.74, "flour, sugar, eggs, butter, chocolate"),
    (0.08, 0.68, "chicken, rice, onions, garlic, carrots"),
    (0.05, 0.80, "bagels, cream cheese, salmon"),
    (0.07, 0.76, "wine, cheese, crackers, olives"),
)

ITEMSET_SECRETS = """\
# Itemsets: products that must not be found together.
beer, diapers
cheese, olives, wine
"""
RULE_SECRETS = """\
# Rules: the left side must not be found to predict the right.
tea ==> jam
basil, pasta ==> tomato sauce
"""
HEADING = "# The example shop's secrets, for --support 2% --confidence 50%.\n\n"


def basket(chance: random.Random) -> list[str]:
    """The products of some planted trips, and a few bought on a whim, the earlier ones more often."""
    found = [
        product
        for share, each, products in TRIPS
        if chance.random() < share
        for product in products.split(", ")
        if chance.random() < each
    ]
    whims = [1 / (place + 8) for place in range(len(PRODUCTS))]
    found += chance.choices(PRODUCTS, whims, k=chance.randint(1, 3))
    chance.shuffle(found)
    return list(dict.fromkeys(found))


def invoice_lines(baskets: list[list[str]], chance: random.Random) -> list[list[object]]:
    """One line a product, as a till exports it."""
    codes = {product: f"P{place + 1:02}" for place, product in enumerate(PRODUCTS)}
    prices = {product: f"{chance.randint(1, 16) / 2 - 0.01:.2f}" for product in PRODUCTS}
    lines: list[list[object]] = [["Invoice", "Store", "Code", "Product", "Quantity", "Price"]]
    for invoice, products in enumerate(baskets, 10001):
        store = chance.choice(STORES)
        lines += [
            [invoice, store, codes[name], name, chance.choice((1, 1, 1, 2, 3)), prices[name]] for name in products
        ]
    return lines


def write_shop(folder: Path) -> None:
    chance = random.Random(SEED)
    baskets = [basket(chance) for _ in range(BASKETS)]
    for name, rows in (("shop.csv", baskets), ("invoices.csv", invoice_lines(baskets, chance))):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    (folder / "secrets.txt").write_text(f"{HEADING}{ITEMSET_SECRETS}\n{RULE_SECRETS}")
    (folder / "itemset-secrets.txt").write_text(ITEMSET_SECRETS)
    (folder / "rule-secrets.txt").write_text(RULE_SECRETS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "src/unmine/example")
    write_shop(parser.parse_args().folder)
