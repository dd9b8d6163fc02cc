"""How many secrets do strong recipients get out of a release? They share no code with the product.

The secrets are patterns that really go together. Each recipient knows the thresholds, the kind of secret and how the
release was made, and has three guesses a secret. The classifier is trained on releases of the other data sets, whose
secrets it is told. "Items alone" is the same classifier with no figure of the pattern, only of its items one by one.
Nothing here is timed.
"""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from printing import print_head, print_row
from recipient_features import Features, Reading
from sklearn.ensemble import ExtraTreesClassifier
from threadpoolctl import threadpool_limits

import unmine

DATA = {
    "groceries": ("files/groceries.csv", 49),
    "retail": ("data/retail.dat", 264),
    "fruithut": ("files/fruithut_original.txt", 364),
    "bms1": ("data/bms1.dat", 120),
    "bms2": ("data/bms2.dat", 155),
}
"""Each one's file and threshold."""
SETTINGS = {
    "margin": ("`--margin 10%`", {"margin": "10%"}),
    "auto": ("The default", {"margin": "auto"}),
    "links": ("Links", {"margin": "auto"}),
    "moves": ("Links, `--allow-move`", {"margin": "auto", "allow_move": True}),
}
KINDS = ("pairs", "rules", "triples")
SECRETS, GUESSES = 8, 3
CONFIDENCE = 0.25
ROOM = 1.2
"""A secret starts at least so many times its thresholds."""
STRONG, LEARNED = 3.5, 3.0
"""Standard deviations over chance: of a secret in the original, and of one that the release still teaches."""
INNOCENTS = 2000
"""Of each release's, so many are drawn for training, and as many again of the commonest."""

BY_RULE: dict[str, Callable[[Features], np.ndarray]] = {
    "Just under": lambda each: each["excess"] * (each["nearness"] > 0.88) * (each["nearness"] < 1),
    "Under chance": lambda each: -each["excess"],
    "Under what is implied": lambda each: -each["partial correlation"],
    "Same friends": lambda each: each["same friends"] * (each["excess"] < 2),
}


class Job(NamedTuple):
    data: str
    kind: str
    setting: str
    seed: int


class Release(NamedTuple):
    job: Job
    features: Features
    is_secret: np.ndarray
    """By candidate. A secret that is no candidate is never named."""
    secrets: int
    side_effects: int
    flagged: int
    """The secrets that the product's own audit says stand out."""


@cache
def load(folder: Path, data: str) -> tuple[list[list[str]], list[str], Reading]:
    """The baskets, with numbers for names; the frequent items; and those items' matrix."""
    name, min_count = DATA[data]
    lines = [line for line in (folder / name).read_text().splitlines() if line.strip() and not line.startswith("@")]
    numbers: dict[str, str] = {}
    cells = (filter(None, map(str.strip, line.split("," if name.endswith(".csv") else None))) for line in lines)
    rows = [sorted({numbers.setdefault(item, str(len(numbers))) for item in row}, key=int) for row in cells]
    items = sorted(item for item, count in Counter(item for row in rows for item in row).items() if count >= min_count)
    return rows, items, Reading(rows, items, min_count)


def candidates(reading: Reading, kind: str) -> tuple[np.ndarray, Features]:
    itemsets, features = reading.triples() if kind == "triples" else reading.pairs()
    nearness = np.minimum(features["count"], features["confidence"] / CONFIDENCE if kind == "rules" else np.inf)
    return itemsets, features | {"nearness": nearness}


@cache
def strong_patterns(original: Reading, kind: str) -> list[list[int]]:
    itemsets, features = candidates(original, kind)
    return itemsets[(features["nearness"] >= ROOM) & (features["excess"] >= STRONG)].tolist()


def draw(original: Reading, job: Job) -> list[list[int]]:
    """Secrets that share no side, each with its rarest item first. Every setting gets the same ones."""
    strong, secrets = strong_patterns(original, job.kind), []
    for itemset in random.Random(f"{job.data} {job.kind} {job.seed}").sample(strong, len(strong)):
        if len(secrets) < SECRETS and all(len({*itemset} & {*secret}) < len(itemset) - 1 for secret in secrets):
            secrets.append(sorted(itemset, key=original.totals.__getitem__))
    return secrets


def release_for(job: Job, folder: Path, effort: str) -> Release:
    rows, items, original = load(folder, job.data)
    secrets = draw(original, job)
    joint = " ~ " if job.setting in ("links", "moves") else " ==> " if job.kind == "rules" else ", "
    lines = [", ".join(items[item] for item in secret[:-1]) + joint + items[secret[-1]] for secret in secrets]
    options = {"min_count": original.min_count, "confidence": CONFIDENCE if job.kind == "rules" else None}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        data, written = Path(scratch, "data.dat"), Path(scratch, "release.dat")
        data.write_text("".join(" ".join(row) + "\n" for row in rows))
        result = unmine.hide(data, lines, seed=job.seed, effort=effort, **options, **SETTINGS[job.setting][1])
        result.write(written)
        reading = Reading([line.split() for line in written.read_text().splitlines()], items, original.min_count)
        itemsets, features = candidates(reading, job.kind)
    is_secret = (itemsets[:, None] == np.sort(secrets)).all(axis=2).any(axis=1)
    flagged = sum(each.stands_out for each in result.audit.exposure)
    features = {name: values.astype(np.float32) for name, values in features.items()}
    return Release(job, features, is_secret, len(secrets), result.audit.side_effects, flagged)


def named(release: Release, suspicion: np.ndarray) -> int:
    order = np.lexsort((np.random.default_rng(0).random(len(suspicion)), -suspicion))
    return int(release.is_secret[order[: GUESSES * release.secrets]].sum())


def table_of(release: Release, names: list[str]) -> np.ndarray:
    return np.column_stack([release.features[name] for name in names])


def trained(releases: list[Release], names: list[str]) -> ExtraTreesClassifier:
    tables, labels = [], []
    for release in releases:
        chosen = release.is_secret.copy()
        chosen[np.random.default_rng(0).permutation(len(chosen))[:INNOCENTS]] = True
        chosen[np.argsort(-release.features["count"])[:INNOCENTS]] = True
        tables.append(np.arcsinh(table_of(release, names)[chosen]))
        labels.append(release.is_secret[chosen])
    forest = ExtraTreesClassifier(100, min_samples_leaf=5, class_weight="balanced", random_state=0)
    return forest.fit(np.concatenate(tables), np.concatenate(labels))


def classified(releases: list[Release], names: list[str]) -> tuple[int, Counter[str]]:
    """The secrets that are named, each data set by a classifier that never saw it, and the weight of each feature."""
    found, weights = 0, Counter[str]()
    for data in dict.fromkeys(each.job.data for each in releases):
        forest = trained([each for each in releases if each.job.data != data], names)
        weights.update(dict(zip(names, forest.feature_importances_, strict=True)))
        for release in (each for each in releases if each.job.data == data):
            found += named(release, forest.predict_proba(np.arcsinh(table_of(release, names)))[:, 1])
    return found, weights


def row_for(releases: list[Release]) -> list[object]:
    """Of one kind and setting."""
    job, names, secrets = releases[0].job, list(releases[0].features), sum(each.secrets for each in releases)
    by_classifier, weights = classified(releases, names)
    counts = [
        sum(int((each.features["excess"][each.is_secret] >= LEARNED).sum()) for each in releases),
        *(sum(named(each, suspicion(each.features)) for each in releases) for suspicion in BY_RULE.values()),
        by_classifier,
        classified(releases, [name for name in names if name.startswith("items'")])[0],
        sum(each.flagged for each in releases),
    ]
    return [
        f"{job.kind.capitalize()}: {SETTINGS[job.setting][0]}",
        secrets,
        *(f"{count / secrets:.0%}" for count in counts),
        f"{sum(each.side_effects for each in releases):,}",
        "; ".join(name for name, _ in weights.most_common(3)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--sets", nargs="+", choices=DATA, default=list(DATA), help="two or more")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=1, help="releases of each data set, with different secrets")
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    if len(set(options.sets)) < 2:
        parser.error("the classifier needs two data sets: one to learn from, and one to attack")
    recipients = (*BY_RULE, "Classifier", "Items alone")
    print_head("Job", "Secrets", "Learned", *recipients, "Audit warns", "Side effects", "The classifier's best clues")
    with ProcessPoolExecutor(options.workers) as pool:
        rows = []
        for kind, setting in product(options.kinds, options.settings):
            jobs = (Job(data, kind, setting, seed) for data in options.sets for seed in range(options.seeds))
            made = [pool.submit(release_for, job, options.data, options.effort) for job in jobs]
            rows.append(pool.submit(row_for, [each.result() for each in made]))
        for row in rows:
            print_row(*row.result())


if __name__ == "__main__":
    main()
