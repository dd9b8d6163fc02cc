"""Baskets in blocks of bounded size: what executors make of Arrow batches, and what their kernels run on."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unmine.model.arrays import Ints, Sets, Words, offsets
from unmine.model.baskets import Baskets

BLOCK_SIZE = 2_000_000
"""Baskets plus their items."""
SCHEMA = (
    "size long, unnamed long, digest binary, names array<string>, counts array<long>, "
    "keys binary, tags binary, hashes binary, indptr binary, indices binary"
)
"""A row is a block, with item ids of its own: one pass then both reads the data and finds its items."""


class Block(NamedTuple):
    baskets: Baskets
    """With the job's item ids."""
    keys: Ints
    tags: Ints
    hashes: Ints
    """Of each basket's names."""


def pack(batches: Iterable[pa.RecordBatch], block_size: int) -> Iterator[pa.RecordBatch]:
    """From the rows of `Table.baskets`."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += len(batch) + len(batch["items"].flatten())
        if size >= block_size:
            yield _packed(pa.concat_batches(held))
            held, size = [], 0
    if size:
        yield _packed(pa.concat_batches(held))


def unpack(batches: Iterable[pa.RecordBatch], names: tuple[str, ...]) -> Iterator[Block]:
    """Ids follow the order of the names, in a block as in the job, so renumbered baskets stay sorted."""
    known = pa.array(names, pa.string())
    for batch in batches:
        for row in range(len(batch)):
            ids = pc.index_in(batch["names"][row].values, known).to_numpy()
            keys, tags, hashes, indptr = (
                np.frombuffer(batch[column][row].as_buffer(), np.int64).copy()
                for column in ("keys", "tags", "hashes", "indptr")
            )
            indices = ids[np.frombuffer(batch["indices"][row].as_buffer(), np.int32)]
            yield Block(Baskets(indptr, indices, names), keys, tags, hashes)


def digest_of(digests: Iterable[bytes]) -> bytes:
    """A hash of all the baskets that depends on neither their order nor their blocks."""
    return bytes(np.frombuffer(b"".join(digests), np.uint64).reshape(-1, 2).sum(axis=0))


def to_arrow(sets: Sets) -> pa.Array:
    return pa.ListArray.from_arrays(sets.indptr.astype(np.int32), sets.indices)


def from_arrow(lists: pa.Array | pa.ChunkedArray) -> Sets:
    lengths = pc.list_value_length(lists).to_numpy()
    return Sets(offsets(lengths), np.array(pc.list_flatten(lists).to_numpy(), np.int32))


def nonzero(counts: Ints) -> dict[str, Any]:
    """Counts as the columns `slot` and `count`."""
    slots = np.flatnonzero(counts)
    return {"slot": slots, "count": counts[slots]}


def _packed(batch: pa.RecordBatch) -> pa.RecordBatch:
    coded = batch["items"].flatten().dictionary_encode()
    baskets, rows = Baskets.build(
        offsets(pc.list_value_length(batch["items"]).fill_null(0).to_numpy()),
        coded.indices.fill_null(-1).to_numpy().copy(),
        coded.dictionary.cast(pa.string()).to_pylist(),
    )
    keys, tags = (batch[column].take(rows) for column in ("key", "tag"))
    hashes = _mixed(np.add.reduceat(_salts(baskets.names)[baskets.indices], baskets.indptr[:-1]))
    arrays = {
        "keys": keys.fill_null(0).to_numpy(),
        "tags": tags.fill_null(0).to_numpy(),
        "hashes": hashes,
        "indptr": baskets.indptr,
        "indices": baskets.indices,
    }
    return pa.record_batch(
        {
            "size": [len(baskets)],
            "unnamed": [keys.null_count],
            "digest": [np.array([hashes.sum(), _mixed(hashes).sum()]).tobytes()],
            "names": pa.array([baskets.names], pa.list_(pa.string())),
            "counts": pa.array([baskets.item_counts], pa.list_(pa.int64())),
            **{column: [values.tobytes()] for column, values in arrays.items()},
        }
    )


def _salts(names: Sequence[str]) -> Words:
    return np.frombuffer(b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names), np.uint64)


def _mixed(words: Words) -> Words:
    """So that a sum of hashes notices an item that moves from one basket to another."""
    for _ in range(2):
        words = (words ^ (words >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return words
