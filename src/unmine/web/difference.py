"""How the cheaper protection differs from the stronger in one job. Neither its name nor its saving is a promise."""

from collections.abc import Iterator

from unmine.audit.findings import Findings
from unmine.report import money, wording


def difference(stronger: Findings, cheaper: Findings) -> str:
    changes = list(_changes(stronger, cheaper))
    saves, costs = (_listed([text for change, text in changes if sign * change > 0]) for sign in (-1, 1))
    if saves:
        cost = f"Here the cheaper protection {saves}{f', but {costs}' * bool(costs)}."
    else:
        cost = f"Here the cheaper protection saves nothing{f': it {costs}' * bool(costs)}."
    return f"{cost} {_warnings(stronger, cheaper)}"


def _changes(stronger: Findings, cheaper: Findings) -> Iterator[tuple[float, str]]:
    """By how much each cost is higher with the cheaper protection, and that in words."""
    before, after = _counts(stronger), _counts(cheaper)
    for (verb, noun), count in after.items():
        change = count - before[verb, noun]
        yield change, f"{verb} {wording.counted(abs(change), ('more ' if change > 0 else 'fewer ') + noun)}"
    if stronger.money and cheaper.money:
        value = round(cheaper.money.total.value_removed - stronger.money.total.value_removed, 2)
        yield value, f"removes {money.amount(cheaper.money, abs(value))} {'more' if value > 0 else 'less'} in value"


def _counts(audit: Findings) -> dict[tuple[str, str], int]:
    return {
        ("loses", "pattern"): (audit.lost or 0) + (audit.unavoidable or 0),
        ("makes", "false pattern"): audit.ghost or 0,
        ("edits", "item"): (audit.items_removed or 0) + (audit.items_moved or 0) + (audit.items_added or 0),
    }


def _warnings(stronger: Findings, cheaper: Findings) -> str:
    if wording.caveats(stronger):
        return "Both have warnings." if wording.caveats(cheaper) else "Only the stronger has a warning."
    return "Only the stronger is free of warnings." if wording.caveats(cheaper) else "Neither has a warning."


def _listed(texts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))
