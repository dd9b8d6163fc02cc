"""Running Python code on blocks of data that stay on the executors."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

from unmine.errors import UnmineError
from unmine.spark.session import explained, pinned

T = TypeVar("T")
R = TypeVar("R")
Batches = Iterable[pa.RecordBatch]
_PICKLES = "pickled binary"


@dataclass(frozen=True, eq=False)
class Blocks(Generic[T]):
    """A frame, and how a task makes blocks of one partition. No function that is passed here may refer to a frame."""

    frame: DataFrame
    open: Callable[[Batches], Iterator[T]]

    def map(self, function: Callable[[T], R]) -> "Blocks[R]":
        """What `function` makes of each block, whenever that is needed."""
        open_blocks = self.open
        return Blocks(self.frame, lambda batches: map(function, open_blocks(batches)))

    def stored(self) -> "Blocks[T]":
        """The same blocks, made only once."""
        return Blocks(pinned(self._pickles(iter), eager=False), _unpickled)

    def scan(self, task: Callable[[Iterator[T]], Iterable[Any]], schema: Any) -> DataFrame:
        """The Arrow tables, or dicts of columns, that `task` makes of each partition's blocks."""
        open_blocks = self.open
        return self.frame.mapInArrow(
            lambda batches: (batch for each in task(open_blocks(batches)) for batch in pa.table(each).to_batches()),
            schema,
        )

    @explained()
    def reduce(self, combine: Callable[[T, T], T]) -> T:
        """All the blocks in one. Executors combine them, so that the driver gets each figure once."""
        combined = partial(_combined, combine)
        partitions = Blocks(self._pickles(combined).repartition(1), _unpickled)
        found: T = next(_unpickled(partitions._pickles(combined).toArrow().to_batches()))
        return found

    def run(self) -> None:
        """Make every block, only to raise any fault that is found."""
        self.map(lambda _: None).reduce(lambda *_: None)

    def _pickles(self, task: Callable[[Iterator[T]], Iterable[T]]) -> DataFrame:
        return self.scan(partial(_pickled, task), _PICKLES)


def _combined(combine: Callable[[T, T], T], blocks: Iterator[T]) -> Iterator[T]:
    for first in blocks:
        yield reduce(combine, blocks, first)


def _pickled(task: Callable[[Iterator[T]], Iterable[T]], blocks: Iterator[T]) -> Iterator[dict[str, list[bytes]]]:
    """A fault in the data travels as a value, so that Spark does not retry it and the user gets its very words."""
    try:
        for each in task(blocks):
            yield {"pickled": [pickle.dumps(each)]}
    except UnmineError as error:
        yield {"pickled": [pickle.dumps(error)]}


def _unpickled(batches: Batches) -> Iterator[Any]:
    for cell in (cell for batch in batches for cell in batch[0]):
        if isinstance(found := pickle.loads(cell.as_buffer()), UnmineError):
            raise found
        yield found
