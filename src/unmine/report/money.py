"""The cost in money, in words."""

from typing import TYPE_CHECKING

from unmine.report import wording

if TYPE_CHECKING:
    from unmine.audit.findings import Findings
    from unmine.audit.money import Money, Paid


def amount(money: "Money", value: float) -> str:
    return f"{'-' * (value < 0)}{money.source.currency}{abs(value):,.2f}"


def summary(audit: "Findings") -> str | None:
    if (money := audit.money) is None:
        return None
    total = money.total

    def part(value: float, units: float | None, verb: str) -> str:
        remarks = [f"{value / total.value_before:.2%}"] if total.value_before > 0 else []
        remarks += [f"{_units(units)} unit{'s' * (units != 1)}"] * (units is not None)
        return f"{amount(money, value)} {verb}" + f" ({', '.join(remarks)})" * bool(value and remarks)

    parts = [part(total.value_removed, total.units_removed, "removed")]
    parts += [part(total.value_moved, total.units_moved, "moved")] * bool(audit.items_moved)
    blank = f" Edited lines with no value, which count as 0: {money.blank:,}." * bool(money.blank)
    whose = " of the new baskets" * money.only_new
    return f"Value{whose}, of {amount(money, total.value_before)} in {money.source.name}: {'; '.join(parts)}.{blank}"


def paid_most(audit: "Findings") -> list[list[str]]:
    """A table with its header, or nothing."""
    if (money := audit.money) is None:
        return []

    def row(name: str, paid: "Paid") -> dict[str, str]:
        cells = {"Paid most": wording.labelled(audit.provenance.labels, [name])}
        cells["Value before"] = amount(money, paid.value_before)
        kinds = [("removed", paid.value_removed, paid.units_removed), ("moved", paid.value_moved, paid.units_moved)]
        for verb, value, units in kinds[: 1 + bool(audit.items_moved)]:
            cells[f"Value {verb}"] = amount(money, value)
            cells |= {} if units is None else {f"Units {verb}": _units(units)}
        return cells

    rows = [row(*each) for each in money.paid_most.items()]
    return [list(rows[0]), *(list(each.values()) for each in rows)] if rows else []


def _units(units: float | None) -> str:
    return f"{units or 0:,.3f}".rstrip("0").rstrip(".")
