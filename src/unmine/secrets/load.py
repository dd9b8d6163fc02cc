"""Loading secrets, and patterns to keep, from a file or from Python."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from unmine.errors import InputError
from unmine.io.containers.file_kind import existing_file
from unmine.io.containers.frame_library import frame_library
from unmine.io.containers.text import TextFile
from unmine.io.grid import cell_text
from unmine.model.baskets import in_name_order
from unmine.model.pattern import Pattern, make_pattern
from unmine.model.policy import Policy
from unmine.model.spelling import Aliases
from unmine.model.thresholds import Thresholds
from unmine.patterns.listing import Itemset, Rule
from unmine.patterns.sequences.listing import MinedPath, PathRule
from unmine.secrets.syntax import is_blank, parse_pattern
from unmine.secrets.terms import Values
from unmine.secrets.vocabulary import UnknownItemError, Vocabulary

MAX_SECRETS = 100_000
MAX_TERMS = 5
PatternSpec = str | os.PathLike[str] | Iterable[Any]
"""A file, one line of text, or a list of lines, item collections, mined patterns and `Path`s."""


def load_patterns(
    spec: PatternSpec, vocabulary: Vocabulary, thresholds: Thresholds, baskets: int, field: str = "secrets"
) -> tuple[Pattern, ...]:
    """For a caller that takes no policies."""
    lines = load_lines(spec, vocabulary, thresholds, baskets, field)
    for each in (each for each in lines if isinstance(each, Policy)):
        fault = f"{each.text}: only hide and verify take wildcards and families"
        raise InputError(f"{fault}. Give its patterns one by one, as `unmine mine --secret` lists them.", field)
    return tuple(each for each in lines if isinstance(each, Pattern))


def load_lines(
    spec: PatternSpec, vocabulary: Vocabulary, thresholds: Thresholds, baskets: int, field: str = "secrets"
) -> tuple[Pattern | Policy, ...]:
    """The distinct patterns and policies, in their order. An error names the line at fault."""
    found: dict[Pattern | Policy, Pattern | Policy] = {}

    def threshold(pattern: Pattern | Policy) -> int:
        return (pattern.support or thresholds.support).count_for(baskets)

    for place, entry in entries(spec, field):
        try:
            pattern = _with_terms(_parse(entry, vocabulary).with_gap(thresholds.max_gap), vocabulary)
            _check(pattern, thresholds, baskets)
            if pattern.is_link and field == "keep":
                raise InputError("a link cannot be kept. Write it as an itemset or a rule.")
        except InputError as error:
            raise type(error)(f"{place}: {error}", field) from None
        key = replace(pattern, support=None)
        found[key] = min(found.get(key, pattern), pattern, key=threshold)
        if len(found) > MAX_SECRETS:
            raise InputError(f"{place}: there are more than {MAX_SECRETS:,} patterns.", field)
    if not found:
        where = f"{spec} has" if isinstance(spec, str | os.PathLike) else "There are"
        raise InputError(f"{where} no patterns. Give one a line, such as 'beer, diapers' or 'tea ==> jam'.", field)
    return tuple(found.values())


def load_with_absent(
    spec: PatternSpec,
    known: Sequence[str],
    aliases: Aliases,
    thresholds: Thresholds,
    baskets: int,
    allow_absent: bool,
    values: Values,
) -> tuple[tuple[Pattern | Policy, ...], tuple[str, ...]]:
    """Secrets for a release, which may lack their items; and the names that their ids stand for."""
    listed = reusable(spec)
    try:
        # Absent items need ids too, and ids follow the order of all the names, so load twice.
        vocabulary = Vocabulary(known, aliases, allow_absent, values)
        load_lines(listed, vocabulary, thresholds, baskets)
    except UnknownItemError as error:
        advice = "If hiding removed it from every basket, pass --original or --allow-absent."
        raise InputError(f"{error} {advice}", error.field) from None
    names = in_name_order(vocabulary.names)
    return load_lines(listed, Vocabulary(names, aliases, values=values), thresholds, baskets), names


def wildcards_in(spec: PatternSpec, vocabulary: Vocabulary) -> list[str]:
    """Those that match no item. Any fault is left for `load_lines` to report."""
    known, vocabulary.allow_absent = len(vocabulary.names), True
    for _, entry in entries(spec, "secrets"):
        if "*" in str(entry):
            with suppress(InputError):
                _parse(entry, vocabulary)
    return [name for name in vocabulary.names[known:] if "*" in name]


def named_file(spec: object) -> Path | None:
    """The file that `spec` names, if it names one."""
    if isinstance(spec, os.PathLike) or (
        isinstance(spec, str) and (os.path.isfile(spec) or spec.lower().endswith((".txt", ".csv")))  # noqa: PTH113
    ):
        return Path(spec)
    return None


def entries(spec: PatternSpec, field: str) -> Iterator[tuple[str, Any]]:
    if path := named_file(spec):
        lines = TextFile(existing_file(path, field)).lines()
        yield from ((f"{path}, line {number}", line) for number, line in enumerate(lines, 1) if not is_blank(line))
        return
    if frame_library(spec):
        yield from ((f"In row {number}", entry) for number, entry in enumerate(_frame_patterns(spec, field), 1))
        return
    if isinstance(spec, Rule | Itemset | MinedPath | PathRule):
        spec = [spec]
    if not isinstance(spec, Iterable):
        raise InputError(f"Give {field} as a file or a list of patterns, not a {type(spec).__name__}.", field)
    for entry in spec.splitlines() if isinstance(spec, str) else spec:
        if isinstance(entry, os.PathLike):
            yield from entries(entry, field)
        elif not (isinstance(entry, str) and is_blank(entry)):
            yield f"In {str(entry)[:80]!r}", entry


class _Sides(NamedTuple):
    antecedent: Iterable[Any]
    consequent: Iterable[Any]


def _frame_patterns(frame: Any, field: str) -> list[Any]:
    """The rows of a frame with mlxtend's column names."""
    if {"antecedents", "consequents"} <= set(frame.columns):
        return list(map(_Sides, frame["antecedents"].to_list(), frame["consequents"].to_list()))
    if "itemsets" in frame.columns:
        return list(frame["itemsets"].to_list())
    if "steps" in frame.columns:
        return list(frame["steps"].to_list())
    if {"antecedent", "consequent"} <= set(frame.columns):
        return list(map("{} ==>> {}".format, frame["antecedent"].to_list(), frame["consequent"].to_list()))
    raise InputError("A frame of patterns needs the column itemsets, or antecedents and consequents.", field)


def reusable(spec: PatternSpec) -> PatternSpec:
    """The same patterns, in a form that can be loaded twice."""
    return list(spec) if isinstance(spec, Iterator) else spec


def _parse(entry: Any, vocabulary: Vocabulary) -> Pattern:
    def ids(items: Iterable[Any]) -> list[int]:
        if isinstance(items, str):
            raise InputError(f"{items[:60]!r} is text, where a set of items belongs. Was the frame read from CSV?")
        return [vocabulary.require(cell_text(item)) for item in items]

    if isinstance(entry, str | MinedPath | PathRule):
        return parse_pattern(entry if isinstance(entry, str) else entry.line(), vocabulary)
    if isinstance(entry, Rule | _Sides):
        return make_pattern(ids(entry.consequent), ids(entry.antecedent))
    items = entry.items if isinstance(entry, Itemset) else entry if isinstance(entry, Iterable) else [entry]
    return make_pattern(ids(items), None)


def _with_terms(pattern: Pattern, vocabulary: Vocabulary) -> Pattern | Policy:
    if pattern.items[-1] not in vocabulary.terms:
        return pattern
    terms = tuple(map(vocabulary.family, (*pattern.antecedent, *pattern.consequent)))
    policy = Policy(terms, len(pattern.antecedent), pattern.is_link, pattern.support, order=pattern.order)
    if sum(item in vocabulary.terms for item in pattern.items) > MAX_TERMS:
        raise InputError(f"a line may have at most {MAX_TERMS} wildcards and families.")
    if all(map(vocabulary.is_everything, terms)):
        raise InputError("it matches every item in every place. Name an item, a wildcard or a family in one.")
    if policy.first_instance() is None:
        raise InputError("its terms do not match enough different items.")
    return policy


def _check(pattern: Pattern | Policy, thresholds: Thresholds, baskets: int) -> None:
    if pattern.is_rule and thresholds.confidence is None:
        raise InputError("a rule needs --confidence, such as --confidence 60%.")
    if pattern.support and pattern.support.count_for(baskets) > thresholds.support.count_for(baskets):
        raise InputError(
            f"its own threshold ({pattern.support}) is above the job's ({thresholds.support}), "
            "at which it could then still be mined. It can only be lower."
        )
