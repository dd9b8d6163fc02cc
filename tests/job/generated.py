"""Random jobs on exact boundaries, each judged from its written file by a separate reader and counter."""

import math
import random
from fractions import Fraction
from typing import NamedTuple

import unmine
from tests import naive
from tests.audit import naive_audit
from tests.job.shapes import SHAPES
from unmine.methods.registry import all_methods

QUICK = {"min-loss": {"effort": "fast"}, "emo-add-item": {"population": 8, "generations": 4}}
KINDS = ("itemsets", "rules")
UNORDERED = [method for method in all_methods() if {*method.hides} & {*KINDS}]


class Job(NamedTuple):
    method: str
    shape: str
    rows: list
    secrets: dict
    """Each secret, in `naive`'s form, with the threshold keywords that apply to it."""
    thresholds: dict
    options: dict


def generate(seed, shapes=tuple(SHAPES), methods=None):
    """The thresholds are the first secret's own support and confidence, or a little under."""
    chance = random.Random(seed)
    method = chance.choice([*(methods or UNORDERED), *[all_methods()[0]] * 3])
    shape = chance.choice(shapes)
    hides = [kind for kind in method.hides if kind in KINDS]
    kinds = chance.sample(hides, chance.randint(1, len(hides)))
    density = chance.uniform(0.2, 0.7)
    rows = []
    while len(rows) < 4 or chance.random() < 0.94 or max(map(len, rows)) < 2:
        row = [chance.choice(names) for names in SHAPES[shape].names if chance.random() < density]
        rows += [chance.sample(row, len(row))] * chance.choice([1, 1, 1, 2, 6]) if row else []
    secrets = [_secret(chance, rows, kind) for kind in [*kinds, *chance.choices(kinds, k=chance.randint(0, 2))]]
    both = naive.count(rows, naive.items_of(secrets[0]))
    count = chance.choice([both, chance.randint(1, both)])
    by_share = method.needs_share or chance.random() < 0.6

    def support(count):
        return {"support": f"{count}/{len(rows)}"} if by_share else {"min_count": count}

    thresholds = support(count) | {"max_length": chance.choice([None, None, None, 2, 3])}
    if rule := next(filter(naive.is_rule, secrets), None):
        exact = Fraction(naive.count(rows, naive.items_of(rule)), naive.count(rows, rule[0]))
        thresholds["confidence"] = exact * chance.choice([1, 1, Fraction(9, 10)])
    own = {each: thresholds | (support(chance.randint(1, count)) if chance.random() < 0.15 else {}) for each in secrets}
    options = {"margin": chance.choice([0, "10%", "50%"]), "allow_add": chance.random() < 0.2, "seed": seed}
    return Job(method.name, shape, rows, own, thresholds, options | QUICK.get(method.name, {}))


def _secret(chance, rows, kind):
    shortest = 2 if kind == "rules" else chance.choice([1, 2, 2])
    row = chance.choice([row for row in rows if len(row) >= shortest])
    items = chance.sample(row, chance.randint(shortest, min(3, len(row))))
    if kind == "itemsets":
        return frozenset(items)
    cut = chance.randrange(1, len(items))
    return frozenset(items[:cut]), frozenset(items[cut:])


def _line(secret, limits):
    sides = secret if naive.is_rule(secret) else [secret]
    text = " ==> ".join(", ".join(f'"{name}"' for name in sorted(side)) for side in sides)
    return f"{text} @ {limits.get('support') or 'count ' + str(limits['min_count'])}"


def judge(job, folder):
    """Whether it was released; a job may be refused. Raises `AssertionError` on a lie."""
    shape, data, release = SHAPES[job.shape], folder / "data.txt", folder / "release.txt"
    release.unlink(missing_ok=True)
    shape.write(data, job.rows, "\r\n" if job.options["seed"] % 3 == 0 else "\n")
    original = data.read_bytes()
    secrets = [_line(*each) for each in job.secrets.items()]
    given = job.thresholds | shape.options | _answers(data, shape.options)
    assert not unmine.verify(data, secrets, **given).hidden or not _exposed(job, job.rows), "verify passed the original"
    try:
        result = unmine.hide(data, secrets, method=job.method, **given, **job.options)
        result.write(release)
    except unmine.UnmineError as error:
        assert not release.exists(), "a refused job left a release"
        assert _may_refuse(job, error), f"refused: {error}"
        return False
    assert data.read_bytes() == original, "the input changed"
    after = shape.read(release)
    assert not _exposed(job, after), "a secret can be mined from the release"
    figures = naive_audit.figures(job.rows, after, list(job.secrets), **job.thresholds)
    _check_audit(job, after, result.audit, figures | _changes(job.rows, after, result))
    audit = unmine.verify(release, secrets, original=data, **given)
    if job.method == "blocking" and any("empty cells" in where for each in audit.secrets for where in each.exposed_in):
        return True  # Its unknowns may point at a secret, as its page says.
    erased = naive_audit.erased(job.secrets, audit)
    _check_audit(
        job, after, audit, naive_audit.figures(job.rows, after, list(job.secrets), **job.thresholds, erased=erased)
    )
    assert (result.lower_bound or 0) <= figures["side_effects"], "the lower bound is above what was reached"
    return True


def _answers(data, options):
    """The reader asks whether a first basket of one odd item, which no other has, is a title."""
    try:
        unmine.read(data, **options)
    except unmine.InputError as error:
        if "If it is a basket, pass --no-header" in str(error):
            return {"header": False}
    return {}


def _may_refuse(job, error):
    """A table's cell holds one value, so it cannot take every added item; a long file takes no new baskets."""
    if "does not read back" in str(error):  # Safe, but the writer is at fault.
        return False
    adds = "removes items" not in next(each for each in all_methods() if each.name == job.method).edits
    if job.shape == "long" and job.method == "hybrid" and "made-up" in str(error):
        return True
    if job.method == "blocking" and 'can say "unknown"' in str(error):
        return job.shape != "table"
    if job.shape == "table" and (adds or job.options["allow_add"]):
        return True
    return isinstance(error, unmine.CannotHideError) and (adds or "emptying every basket" in str(error))


def _exposed(job, rows):
    return [secret for secret, limits in job.secrets.items() if naive.minable(rows, secret, **limits)]


def _changes(before, after, result):
    """The edit list says how the rows line up, and is believed only if it gives the written file."""
    names, edits, aligned = result.source.baskets.names, result.edits, [set(row) for row in before]
    for cells, change in ((edits.removed, set.remove), (edits.added, set.add)):
        for row, item in cells:
            change(aligned[row], names[item])
    new_rows = [{names[item] for item in row} for row in edits.new_rows]
    assert sorted(sorted(row) for row in aligned + new_rows if row) == sorted(after), "the edits do not give the file"
    return naive_audit.changes(before, aligned, new_rows)


def _check_audit(job, after, audit, expected):
    for name, value in naive_audit.reported(audit, expected).items():
        assert math.isclose(value, expected[name], abs_tol=1e-9), f"{name} is {value}, not {expected[name]}"
    counts = [[naive.count(rows, naive.items_of(each)) for rows in (job.rows, after)] for each in job.secrets]
    assert [[each.before.count, each.after.count] for each in audit.secrets] == counts, "a secret's count is wrong"
    assert (audit.hidden, audit.metrics["hiding_failure"]) == (True, 0), "a hidden secret is called exposed"
