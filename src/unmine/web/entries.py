"""What each line of the secrets, or of the patterns to keep, means in the data. Hiding parses it in the same way."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import unmine
from unmine.declaration import given
from unmine.errors import InputError
from unmine.io.catalog import Catalog
from unmine.io.dataset import Dataset
from unmine.job.reading import labelled_for, parted
from unmine.model.lines import Lines
from unmine.model.pattern import Pattern, pattern_text
from unmine.model.policy import Policy
from unmine.model.thresholds import Thresholds
from unmine.options import ReadOptions, ThresholdOptions
from unmine.patterns.sequences.counting import measure_paths
from unmine.patterns.view_counts import measure
from unmine.report.wording import counted, labelled, labelled_line, rounded_down, some
from unmine.secrets.load import load_lines
from unmine.secrets.ranges import with_ranges
from unmine.secrets.vocabulary import Vocabulary
from unmine.web.form import without_flags

_MATCHES = 8
_last_read: dict[str, Dataset] = {}


def check_lines(data: Path, options: dict[str, Any], name: str, lines: Sequence[str]) -> list[dict[str, Any]]:
    """For each line, its `fault`; or its `key`, which its other spellings share, its `title`, `facts` and `kinds`."""
    reading = given(ReadOptions.pick(options))
    if (key := repr((data, reading))) not in _last_read:
        _last_read.clear()
        _last_read[key] = unmine.read(data, **reading)
    asked = ThresholdOptions.pick(options)
    thresholds = Thresholds.parse(asked.support, asked.min_count, asked.confidence, None, True).with_gap(asked.max_gap)
    return [_entry(_last_read[key], options.get("catalog"), thresholds, name, line) for line in lines]


@lru_cache(maxsize=2)
def _vocabulary(source: Dataset, catalog: Path | None) -> Vocabulary:
    return Vocabulary(source.baskets.names, source.aliases, values=Catalog([source], catalog).values)


def _entry(source: Dataset, catalog: Path | None, thresholds: Thresholds, name: str, line: str) -> dict[str, Any]:
    try:
        source = labelled_for(with_ranges(source, secrets=[line]), [line])
        found = load_lines([line], _vocabulary(source, catalog), thresholds, len(source), name)
        parted(found, source)
    except InputError as error:
        fault = without_flags(str(error).removeprefix(f"In {line[:80]!r}: "))
        for code in set(re.findall(r"'([^']+)'", fault)) & source.labels.keys():
            fault = fault.replace(f"'{code}'", f"'{code}' ({source.labels[code]})")
        return {"fault": fault[:1].upper() + fault[1:]}
    names, each, title = source.baskets.names, found[0], labelled_line(source.labels, line)
    if isinstance(each, Policy):
        key, terms, left, facts = each.text, [term.name for term in each.terms], each.left, _matched(source, each)
    else:
        items = [names[item] for item in (*each.antecedent, *each.consequent)]
        key, left, facts = each.text(names), len(each.antecedent), _counted(source, each, thresholds)
        terms = [pattern_text([item], for_file=True) for item in items]
        if source.labels and title == line.strip():  # It was typed by name, so this tells which items those are.
            facts.insert(0, labelled(source.labels, items))
    kinds = {} if each.order or each.support or name == "keep" else _kinds(terms, left, source)
    kind = "path" if each.order else "link" if each.is_link else "rule" if each.is_rule else "itemset"
    return {"key": key, "title": title, "facts": facts, "kind": kind, "kinds": kinds}


def _matched(source: Dataset, policy: Policy) -> list[str]:
    def shown(members: frozenset[str]) -> str:
        return some([labelled(source.labels, [name]) for name in sorted(members)], ", ", _MATCHES)

    return [
        f"{term.name} matched {counted(len(term.members), 'item')}: {shown(term.members)}" for term in policy.families
    ]


def _counted(source: Dataset, pattern: Pattern, thresholds: Thresholds) -> list[str]:
    if pattern.order and isinstance(lines := source.lines({}), Lines):
        [found] = measure_paths(lines.sequences, [pattern], thresholds)
    else:
        [found] = measure(source.baskets, [pattern], thresholds)
    text = f"In {counted(found.count, 'sequence' if pattern.order else 'basket')} ({rounded_down(found.share, 2)})"
    if found.confidence is not None:
        text += f", with a confidence of {rounded_down(found.confidence)}"
    if thresholds.is_given and not pattern.is_link:
        text += ": can be mined" if found.minable else ": under the thresholds"
    return [text]


def _kinds(terms: list[str], left: int, source: Dataset) -> dict[str, tuple[str, str]]:
    """The secrets that these terms could make, each in words and as a line."""
    if len(terms) < 2:
        return {}
    cut = left or len(terms) - 1
    first, rest = ", ".join(terms[:cut]), ", ".join(terms[cut:])
    one, other = (", ".join(source.labels.get(term, term) for term in side) for side in (terms[:cut], terms[cut:]))
    kinds = {
        "itemset": ("Hide that they occur together", ", ".join(terms)),
        "link": ("Hide only that they are linked", f"{first} ~ {rest}"),
        "rule": (f"Hide that {one} predicts {other}", f"{first} ==> {rest}"),
        "reverse": (f"Hide that {other} predicts {one}", f"{rest} ==> {first}"),
    }
    if source.is_ordered:
        kinds["path"] = (f"Hide that {other} follows {one}", f"{first} >> {rest}")
        kinds["return"] = (f"Hide that {one} follows {other}", f"{rest} >> {first}")
    return kinds
