"""What every kind of input offers: its baskets, and itself again with edits applied."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.model.arrays import Ints
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits


@dataclass(frozen=True)
class Reading:
    """How an input was read."""

    layout: str
    details: Mapping[str, Any] = field(default_factory=dict)
    """Plain values, such as the separator and the encoding."""

    def __str__(self) -> str:
        return ", ".join([f"{self.layout} layout", *(f"{key} {value}" for key, value in self.details.items())])


class Source(ABC):
    """Data as `unmine.read` returns it: a sequence of baskets that remembers where it came from."""

    baskets: Baskets
    reading: Reading
    path: Path | None = None
    aliases: Mapping[str, str] = {}
    """Other spellings by which a secret may name an item."""
    labels: Mapping[str, str] = {}
    """Readable names to show beside item codes."""

    @abstractmethod
    def write(self, edits: Edits, path: Path) -> None:
        """Write the original with the edits applied. Nothing is checked here."""

    @abstractmethod
    def reread(self, path: Path) -> Baskets:
        """Read what `write` wrote, in the way that the original was read."""

    def released(self, edits: Edits) -> Any:
        """The edited data in memory, in the form in which it came. For a file that is a list of lists."""
        return edits.apply(self.baskets).to_lists()

    def column_by_basket(self, column: str) -> tuple[Ints, tuple[str, ...]]:
        """Each basket's value in a column, as a position in the distinct values that follow."""
        raise InputError(f"--within needs a table with a column {column!r}; this data has no columns.", "within")

    def describe(self) -> dict[str, Any]:
        """What `inspect` shows."""
        baskets, counts = self.baskets, self.baskets.item_counts
        commonest = np.argsort(-counts, kind="stable")[:10]
        return {
            "baskets": len(baskets),
            "items": len(baskets.names),
            "layout": self.reading.layout,
            **self.reading.details,
            "mean_length": len(baskets.indices) / len(baskets),
            "longest": int(baskets.lengths.max()),
            "commonest": [{"item": baskets.names[item], "count": int(counts[item])} for item in commonest],
            "samples": [row[:30] for row in baskets.select(np.arange(min(5, len(baskets)))).to_lists()],
        }

    def __len__(self) -> int:
        return len(self.baskets)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.baskets.to_lists())

    def __repr__(self) -> str:
        return f"<{len(self):,} baskets, {len(self.baskets.names):,} items; {self.reading}>"
