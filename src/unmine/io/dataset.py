"""What every kind of input offers: its baskets, and itself again with edits applied."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unmine.errors import InputError, option_name
from unmine.io.schema import Schema
from unmine.io.second_count.cells import RawCells
from unmine.io.second_count.check import (
    check_columns,
    check_names,
    check_regrouped,
    check_shifted_cells,
    check_skipped_rows,
    check_whole_baskets,
)
from unmine.io.second_count.stakes import Secrets, Stakes
from unmine.io.sources.databases import check_no_journal
from unmine.io.sources.locations import ENDINGS, FileSet
from unmine.model.arrays import Floats, Ints
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines, LineSource
from unmine.model.ranges import Range
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import Support
from unmine.model.views import Groupings
from unmine.options import ReadOptions

MAX_ITEMS = 5_000_000
MAX_BASKET = 1_000_000


def check_size(where: Path | str, items: int, longest: int) -> None:
    if items > MAX_ITEMS or longest > MAX_BASKET:
        raise InputError(f"{where} has more than {MAX_ITEMS:,} items, or {MAX_BASKET:,} in one basket.", "data")


@dataclass(frozen=True)
class Reading:
    """How an input was read."""

    layout: str
    details: Mapping[str, Any] = field(default_factory=dict)
    """Plain values, such as the separator and the encoding."""

    def __str__(self) -> str:
        return ", ".join([f"{self.layout} layout", *(f"{key} {value}" for key, value in self.details.items())])


class FinerOrder(NamedTuple):
    """A release's lines as they are read, and as one of its columns orders those that share a step."""

    column: str
    order: str | None
    """The `order` that reads them so, if one does."""
    coarse: Lines
    fine: Lines


class Dataset(ABC):
    """Data as `unmine.read` returns it: a sequence of baskets that remembers where it came from."""

    baskets: Baskets
    reading: Reading
    path: Path | None = None
    has_past = False
    """Whether it is a `Feed`, with releases that were sent."""
    files: FileSet | None = None
    """The files that it was read from, if it was given as several. The `path` then only names them."""
    options: ReadOptions = ReadOptions()
    """The options that were given, and those that the data settled."""
    containers: tuple[str, ...] = ("text",)
    """The kinds of file that it can be written as."""
    schema: Schema = Schema()
    """The role of each column, if the data has columns."""
    aliases: Mapping[str, Sequence[str]] = {}
    """The items that each label stands for."""
    labels: Mapping[str, str] = {}
    """Readable names to show beside item codes."""
    first_rows: Sequence[Sequence[str]] = ()
    """The cells of the first rows, if each row was taken for a list of items."""
    first_lines: Sequence[str] = ()
    """The text of the `first_rows`, in a text file."""
    skipped_rows: Sequence[Sequence[str]] = ()
    """The rows above the `first_rows`, which were taken for a title or a header."""
    is_ordered = False
    """Whether its lines have times."""
    moments: Floats
    """In a long table that has them, the numbers behind each rank in time."""

    @abstractmethod
    def write(self, edits: Edits, path: Path) -> None:
        """Write the original with the edits applied. Nothing is checked here."""

    @abstractmethod
    def reopen(self, path: Path, edits: Edits) -> "Dataset":
        """Read what `write` wrote, in the way that the original was read, with the baskets in the same order."""

    @property
    def inputs(self) -> list[Path]:
        """The files that it was read from."""
        return [*self.files.members] if self.files else [self.path] if self.path else []

    def check_name(self, path: Path) -> None:
        """Refuse a name that promises another kind of file than the release will be."""
        if self.files:
            self.files.check_name(path)
            return
        if "SQLite" in self.containers:
            check_no_journal(path)
        kind = ENDINGS.get(path.suffix.lower(), "text")
        if kind not in self.containers and (path.suffix != (self.path and self.path.suffix) or path.suffix == ".xlsm"):
            fault = f"The release is {' or '.join(self.containers)}, like the data, which {path.name} does not say."
            raise InputError(f"{fault} Give it the right ending.", "output")

    def with_label_for(self, secrets: Secrets) -> "Dataset":
        """The data with a label, if it has none and a column of codes or names shows a secret in further baskets."""
        return self

    def keeping(self, items: Collection[str]) -> "Dataset":
        """The data with any baskets that it would hold back, were these items not to be kept."""
        return self

    def with_names(self, wanted: Callable[[Sequence[str]], bool]) -> "Dataset":
        """The data with a label, if a column has a name for nearly each item, and its values are `wanted`."""
        return self

    def item_columns(self) -> Sequence[str]:
        """The columns that could give items an attribute."""
        return ()

    def items_by(self, column: str) -> Mapping[str, Collection[str]]:
        """The items that have a line with each value of one of the `item_columns`."""
        return {}

    def check_releasable(self, secrets: Secrets, as_is: bool = False, supports: Sequence[Support] = ()) -> None:
        """Count the secrets' items again from the raw cells, and stop if the reader missed some.

        `as_is` is for data that is judged without edits, so that no column is brought into line with its items.
        A reading that is only possible stops the job if a secret would then reach its own among the `supports`.
        """
        where = str(self.path or "The data")
        cells = self.raw_cells(secrets)
        stakes = Stakes(cells.baskets if cells else self.baskets, secrets, supports)
        is_doubted = not self.options.as_read and not self.attributes
        if is_doubted:
            check_names(where, stakes, self.first_rows)
            check_skipped_rows(where, self.skipped_rows, secrets)
            check_whole_baskets(where, self.first_rows, self.baskets, secrets)
            check_regrouped(where, self.first_rows, self.first_lines, stakes)
        if cells:
            check_columns(where, cells, stakes, self.labels, as_is)
        if cells and is_doubted:
            check_shifted_cells(where, cells, stakes)

    def require_order(self, what: str, field: str) -> None:
        """`what` needs ordered data."""
        if isinstance(self.baskets, RemoteBaskets):
            raise InputError(f"{what} needs --order, and paths are not available on Spark.", field)
        if not self.is_ordered:
            remedy = (
                "Name a long table's column of times with --order or, for a sequence a line, pass --layout sequences."
            )
            raise InputError(f"{what} needs ordered data. {remedy}", field)

    def finer_orders(self, columns: Mapping[str, str], edits: Edits | None) -> Iterator[FinerOrder]:
        """The orders that other columns give to shared steps: in the release of the `edits` or, with none, in the data.

        `columns` are as for `lines`.
        """
        return iter(())

    def check_minable(self) -> None:
        """Stop if the data seems misread. With no secrets to look for, this takes pairs of the commonest items."""
        if not self.options.as_read and not self.attributes:
            pairs = combinations((self.baskets.names[item] for item in self._commonest()), 2)
            check_names(str(self.path or "The data"), Stakes(self.baskets, list(pairs)))

    def _commonest(self) -> Ints:
        return np.argsort(-self.baskets.item_counts, kind="stable")[:10]

    def raw_cells(self, secrets: Secrets) -> RawCells | None:
        """The columns that could name the secrets' items, apart from those that are mined."""
        return None

    def check_release(self, written: "Dataset", edits: Edits) -> None:  # noqa: B027
        """Refuse a release, as `reopen` read it, in which one column picks out the edited baskets."""

    def with_options(self, options: ReadOptions) -> "Dataset":
        """Data in memory, read in another way."""
        raise InputError("Reading options need a file or a frame, not lists.", "data")

    def notes(self, edits: Edits) -> list[str]:
        """What else changes in the release, such as a recomputed column."""
        return []

    def keys(self) -> list[str] | None:
        """What identifies each basket, if anything does."""
        return None

    def pairing_keys(self) -> list[str] | None:
        """The `keys`, unless a release would number them afresh."""
        return self.keys()

    def release_options(self) -> ReadOptions:
        """The options with which a release of this data is read in the same way."""
        return self.options

    def release_positions(self) -> Sequence[int]:
        """If a release lacks some columns, the position in the original of each that it has."""
        return ()

    def position_in(self, name: str) -> int | None:
        """The position from 0 that an option gives for a column, or None if it gives a name."""
        return None

    @property
    def own(self) -> "Dataset":
        """What was read from its `path`, without the releases that were sent."""
        return self

    @property
    def attributes(self) -> Mapping[int, int]:
        """For each item that is a value of a categorical column, that column."""
        return {}

    @property
    def overlaid(self) -> Collection[int]:
        """The `attributes` that are named ranges, which a cell has beside the item of its value."""
        return ()

    @property
    def table_columns(self) -> Mapping[int, str]:
        """The name of each released column, where a row is a basket and the columns say what its items are."""
        return {}

    def with_ranges(self, ranges: Mapping[str, Range]) -> "Dataset":
        """The data with an item for each of these ranges, which go by their spelling."""
        return self

    def traits(self) -> Mapping[int, Ints]:
        """By column of a table, each basket's level in what no item tells: a band of numbers, or a cell not mined."""
        return {}

    def why_no_additions(self, rows: bool) -> str | None:
        """Why added items, or added `rows`, would not be plausible here, if they would not."""
        return None

    def why_no_unknowns(self, items: Collection[int]) -> str | None:
        """Why an empty cell could not stand for "unknown" in place of these items, if it could not."""
        return "only a 0/1 matrix or a categorical table has a cell for an item that a basket lacks"

    def lines(self, columns: Mapping[str, str]) -> LineSource:
        """The lines, with an attribute for each of the `columns`, which map to the options that name them."""
        for text, option in columns.items():
            raise InputError(f"{option_name(option)} needs a table with a column {text!r}; this data has none.", option)
        return Lines.of(self.baskets)

    def offered_groupings(self) -> Groupings:
        """The customers, stores and months that a release would carry."""
        return Groupings()

    def scopes(self) -> list[str]:
        """The attributes of its `lines` that mark a part which a recipient has by itself."""
        return []

    def basket_kinds(self) -> Ints | None:
        """A number for each basket's kind, such as sale or credit note, if the data can tell."""
        return None

    def releases(self, column: str) -> bool:
        """Whether a release has all the columns of an attribute."""
        return False

    def changed_baskets(self, edits: Edits) -> dict[int, tuple[int, str]]:
        """For each of the `changed_rows`, its position among the baskets, and its key if it has one."""
        keys = self.keys()
        return {row: (row, keys[row] if keys else "") for row in edits.touched_rows.tolist()}

    def withheld_items(self, edits: Edits) -> list[tuple[str, str]]:
        """The key and item of each left-out line that the edits remove."""
        return []

    def released(self, edits: Edits) -> Any:
        """The edited data in memory, in the form in which it came. For a file that is a list of lists."""
        if self.is_ordered and isinstance(lines := self.lines({}), Lines):
            return lines.edited(edits).sequences.to_lists()
        return edits.apply(self.baskets).to_lists()

    def describe(self) -> dict[str, Any]:
        """What `inspect` shows."""
        baskets, counts = self.baskets, self.baskets.item_counts
        return {
            "baskets": len(baskets),
            "items": len(baskets.names),
            "layout": self.reading.layout,
            **self.reading.details,
            "mean_length": len(baskets.indices) / len(baskets),
            "longest": int(baskets.lengths.max()),
            "commonest": [self._described(baskets.names[item], int(counts[item])) for item in self._commonest()],
            "samples": [row[:30] for row in baskets.select(np.arange(min(5, len(baskets)))).to_lists()],
            **self._described_order(),
        }

    def _described_order(self) -> dict[str, Any]:
        if not (self.is_ordered and isinstance(lines := self.lines({}), Lines)):
            return {}
        steps, firsts = lines.sequences.step_counts, lines.sequences.select(np.arange(min(5, len(self))))
        samples = [[step[:30] for step in row[:30]] for row in firsts.to_lists()]
        return {"mean_steps": float(steps.mean()), "most_steps": int(steps.max()), "sequences": samples}

    def _described(self, name: str, count: int) -> dict[str, Any]:
        return {"item": name, "count": count} | ({"label": self.labels[name]} if name in self.labels else {})

    def __len__(self) -> int:
        return len(self.baskets)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self.baskets.to_lists())

    def __repr__(self) -> str:
        return f"<{len(self):,} baskets, {len(self.baskets.names):,} items; {self.reading}>"
