"""Whether each secret can be mined, in any view. This is the verdict, so it counts the lines themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmine.model.measures import Measure, ViewCounts
from unmine.model.pattern import Pattern
from unmine.model.views import PLAIN, View

Counts = Mapping[View, ViewCounts]


@dataclass(frozen=True)
class SecretStatus:
    """A secret before and after, as the user reads the data, and where else it can be mined."""

    pattern: str
    secret: Pattern
    before: Measure | None
    after: Measure
    exposed_in: tuple[str, ...]
    """The other views, or their groups, in which it can be mined from the release."""
    already_hidden: bool
    """It could be mined from no view of the original."""
    _place: int
    _grouped: Sequence[ViewCounts]

    @property
    def hidden(self) -> bool:
        return not self.after.minable and not self.exposed_in

    @property
    def groups(self) -> Iterator[tuple[str, str, Measure]]:
        """The column, name and measure of each group of `within`."""
        return ((each.view.column, *found) for each in self._grouped for found in each.measures(self._place))

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "pattern": self.pattern,
            "kind": "rule" if self.secret.is_rule else "itemset",
            "hidden": self.hidden,
            "already_hidden": self.already_hidden,
        }
        for when, measured in (("before", self.before), ("after", self.after)):
            found[f"count_{when}"] = measured and measured.count
            found[f"threshold_{when}"] = measured and measured.threshold
            if self.secret.is_rule:
                found[f"confidence_{when}"] = measured and float(measured.confidence or 0)
        if self._grouped:
            found["groups"] = [
                {"within": column, "group": name, **each.to_dict()} for column, name, each in self.groups
            ]
        return found | ({"exposed_in": list(self.exposed_in)} if self.exposed_in else {})


def check_secrets(names: Sequence[str], after: Counts, before: Counts | None = None) -> tuple[SecretStatus, ...]:
    """The status of each secret, from its counts in the release and in the original."""
    plain = after[PLAIN]
    grouped = [counts for view, counts in after.items() if view.within and view.whole.is_plain]
    now, was = _exposures(after, len(grouped) == 1), _exposures(before or {})
    return tuple(
        SecretStatus(
            secret.text(names),
            secret,
            before[PLAIN].measure(0, place) if before else None,
            plain.measure(0, place),
            tuple(filter(None, now.get(place, ()))),
            before is not None and place not in was,
            place,
            grouped,
        )
        for place, secret in enumerate(plain.secrets)
    )


def _exposures(counts: Counts, one_column: bool = False) -> dict[int, dict[str, None]]:
    """For each secret that can be mined, where. The plain view has no name, and a lone column's groups need none."""
    found: dict[int, dict[str, None]] = {}
    for view, each in counts.items():
        for group, phrase in np.argwhere(each.minable).tolist():
            name = each.sums.groups[group]
            where = name if one_column and view.whole.is_plain else view.describe(name)
            found.setdefault(each.phrases[phrase].secret, {})[where] = None
    return found
