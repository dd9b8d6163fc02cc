"""Runs a generated job, and judges it from the written file. A lie, or damage, raises `AssertionError`."""

import json
import random
import re
from collections import Counter

import unmine
from tests.combined import recipient, sources


class RefusedError(Exception):
    """unmine stopped with a message, and wrote nothing."""


def judge(job, folder):
    """Whether the release differs from the data."""
    catalog = "".join(f"{code},{brand}\n" for code, (_, brand) in job.products.items())
    (folder / "catalog.csv").write_text("Code,Brand\n" + catalog)
    sent, new, third = [], job.baskets, len(job.baskets) // 3
    if job.feed:
        (folder / "sent").mkdir()
        _, sent = _release(job, folder, "sent/first", job.baskets[: 2 * third - 5], [], [])
        new = job.baskets[{"cumulative": 0, "window": third - 5, "batch": 2 * third - 5}[job.feed] :]
    before, after = _release(job, folder, "release", new, sent, job.baskets[2 * third - 5 :] if job.feed else [])
    _check_verify(job, folder, before, after, sent)
    return before != after


def _call(job, folder, function, data, **own):
    options = {"secrets": list(map(str, job.secrets)), **job.options, **own, **({"sent": "sent"} if job.feed else {})}
    if job.is_filed:
        options["secret"] = options.pop("secrets")
        (folder / "job.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items()))
        return function(data, job=folder / "job.toml")
    return function(data, **options | {key: folder / options[key] for key in ("catalog", "sent") if key in options})


def _release(job, folder, name, baskets, sent, fresh):
    data = sources.save(job, baskets, sources.place(job, folder, "data-" + name[-5:]))
    before, path = sources.load(job, data), sources.place(job, folder, name)
    try:
        result = _call(job, folder, unmine.hide, data, **job.hiding)
    except unmine.UnmineError as error:
        raise RefusedError(error) from None
    try:
        result.write(path)
    except unmine.InputError as error:  # The last check of the columns. Any other stop here belies the audit.
        assert not path.exists(), "a refused job left a release"
        raise RefusedError(error) from None
    assert result.audit.hidden, "a release was written with a secret exposed"
    assert sources.load(job, data) == before, "the input changed"
    after = sources.load(job, path)
    new, parts = _parts(job, after, sent)
    erased, read = "margin" not in job.hiding, _as_read(job, result.audit)
    for secret in job.secrets:
        for part in [*parts, *_without_blanks(job, secret, after)]:
            assert not (found := next(recipient.exposures(read, secret, part, erased), None)), f"{secret}: {found}"
        if (
            erased
            and "path" in secret.kind
            and not secret.is_policy
            and not {"also_basket", "leave_out"} & {*job.options}
        ):
            assert not recipient.path_shows(job, secret, new), f"{secret} still shows"
    _check_edits(job, fresh or before, new, result.audit)
    return before, after


def _as_read(job, audit):
    """A column of names may become the label unasked. That adds views, and a wildcard then matches the names too."""
    is_labelled = any(view.describe() == "items by Name" for view in audit.tally.counts)
    return job._replace(options=job.options | {"label": "Name"}) if is_labelled else job


def _parts(job, after, sent):
    """The new baskets; and all that a recipient can take by itself."""
    if not sent:
        return after, [after]
    if job.layout == "long":
        held = {rows[0]["Invoice"]: rows for rows in sent}
        resent, new = ([rows for rows in after if (rows[0]["Invoice"] in held) == side] for side in (True, False))
        expected = [held[rows[0]["Invoice"]] for rows in resent]
    else:
        expected = sent * (job.feed == "cumulative")
        resent, new = after[: len(expected)], after[len(expected) :]
    assert list(map(_cells, resent)) == list(map(_cells, expected)), "a sent basket has changed"
    return new, [new, after, sent + new]


def _cells(rows):
    return [{name: cell for name, cell in row.items() if name != "file"} for row in rows]


def _without_blanks(job, secret, baskets):
    if "blank" not in job.options or secret.is_policy or job.feed:
        return []
    own = {re.search("[a-z]+", term)[0] for term in secret.terms}
    return [[rows for rows in baskets if all(rows[0][name] for name in names)] for names in (own, baskets[0][0])]


def _check_edits(job, before, after, audit):
    """Nothing is invented or moved unless that was allowed, and a move keeps each item's count in each group."""
    for item in job.hiding.get("keep", ()):
        old, new = (
            [line for line in recipient.lines_of(job, each) if line["Item"] == item] for each in (before, after)
        )
        assert len(old) == len(new), f"{item} was to be kept"
    if "allow_add" in job.hiding:
        return
    parts = [each for each in job.options.get("within", ()) if each != "file" and job.layout == "long"]
    own = (
        "Item",
        "Name",
        "Brand",
        "Qty",
        "Price",
        *(() if "allow_move" in job.hiding else ("Invoice", "Store", "Date")),
    )

    def facts(baskets):
        if job.layout == "table":
            return Counter(each for (row,) in baskets for each in _cells([row])[0].items() if each[1])
        rows = (row | {"Date:month": row.get("Date", "")[:7]} for rows in baskets for row in rows)
        return Counter(tuple(row.get(name) for name in (*own, *parts)) for row in rows)

    old, new = facts(before), facts(after)
    assert not new - old, f"the release has {[*(new - old)][:3]}, which the data has not"
    if not job.feed and "leave_out" not in job.options:
        assert bool(old - new) == bool(audit.items_removed), "the summary is wrong about whether items were removed"


def _check_verify(job, folder, before, after, sent):
    """On a mixture, which is the release with a few of the original's baskets back, secrets lie at their thresholds."""
    if job.verifies is None or (sent and job.verifies != "release"):
        return
    path, original = (sources.place(job, folder, name) for name in ("release", "data-lease"))
    if job.verifies == "release":
        audit = _call(
            job, folder, lambda *data, **more: unmine.verify(*data, original=original, **more), path, allow_absent=True
        )
        assert audit.hidden, f"verify fails the release: {[each.to_dict() for each in audit.secrets]}"
        return
    baskets, draw = before, random.Random(0)
    if job.verifies == "mixture":
        edited = [rows for rows in before if rows not in after]
        back = draw.sample(edited, min(len(edited), draw.randint(1, 3)))
        keys = {rows[0].get("Invoice", rows[0].get("Id")) for rows in back} - {None}
        baskets = [rows for rows in after if rows[0].get("Invoice", rows[0].get("Id")) not in keys] + back
    path = sources.save(job, baskets, sources.place(job, folder, "tried"))
    baskets = sources.load(job, path)
    for secret in job.secrets:
        try:
            audit = _call(job._replace(secrets=[secret]), folder, unmine.verify, path, allow_absent=True)
        except unmine.InputError:
            continue
        found = next(recipient.exposures(_as_read(job, audit)._replace(secrets=[secret]), secret, baskets), None)
        assert not (audit.hidden and found), f"verify passes {secret} in the {job.verifies}, but {found}"
        assert audit.hidden or found or secret.kind == "link", (
            f"verify fails {secret} in the {job.verifies}: {audit.secrets[0].to_dict()}"
        )
