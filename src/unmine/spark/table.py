"""A user's DataFrame, long or with an array column: its baskets, and itself again with items removed."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, IntegralType, StringType

from unmine.errors import InputError
from unmine.io.dataset import Reading
from unmine.spark.folders import Format, column
from unmine.spark.session import open_session, pinned

READING = ("layout", "basket", "item", "separator", "encoding")
MOST_BROADCAST = 1_000_000
"""Edited baskets that are sent to every executor, which spares shuffling the data."""
_PLACE, _KEY, _GONE = "_unmine_place", "_unmine_key", "_unmine_gone"
_BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))
"""What `str.strip` trims from a name."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that are the same whenever they are computed, each with its place."""

    rows: DataFrame
    item: str
    basket: tuple[str, ...]
    """Empty if `item` is an array column, which makes each row a basket."""
    format: Format
    path: Path | None = None

    @staticmethod
    def open(data: Any, master: str | None, reading: dict[str, Any]) -> "Table":
        """From a DataFrame, or a folder and a master."""
        if isinstance(data, str | os.PathLike) and master:
            path = Path(data)
            stored = Format.of(path, reading.get("separator"), reading.get("encoding"))
            frame = stored.read(open_session(master), path)
            return Table(_placed(frame), *_columns(frame, reading), stored, path)
        if not isinstance(data, DataFrame) or ".connect." in type(data).__module__ or data.isStreaming:
            raise InputError(
                "Give a Spark DataFrame (not a stream, nor one of Spark Connect), or a folder and spark=MASTER.", "data"
            )
        if master:
            open_session(master)
        if reading.get("separator") or reading.get("encoding"):
            raise InputError("separator and encoding are for CSV folders, and this is a DataFrame.", "data")
        columns = _columns(data, reading)
        return Table(pinned(_placed(data)), *columns, Format())

    @property
    def frame(self) -> DataFrame:
        """With the user's columns alone."""
        return self.rows.drop(_PLACE)

    @property
    def reading(self) -> Reading:
        basket = {"basket": ", ".join(self.basket)} if self.basket else {}
        return Reading("long" if self.basket else "baskets", {**basket, "item": self.item, "engine": "Spark"})

    def holding(self, frame: DataFrame) -> "Table":
        """Other rows, read in the same way."""
        return replace(self, rows=_placed(frame))

    def baskets(self) -> DataFrame:
        """Each basket's `items`, the `key` that edits know it by, and a `tag` that does not depend on partitions."""
        if self.basket:
            lines = self.rows.groupBy(*self._basket_id).agg(
                sql.first(self._key).alias(_KEY), sql.collect_list(column(self.item)).alias(_GONE)
            )
            return lines.select(sql.col(_KEY).alias("key"), sql.col(_KEY).alias("tag"), sql.col(_GONE).alias("items"))
        others = [column(name).cast("string") for name in self.frame.columns if name != self.item]
        tag = sql.xxhash64(sql.lit(0), *others)
        return self.rows.select(self._key.alias("key"), tag.alias("tag"), column(self.item).alias("items"))

    def without(self, edits: DataFrame, edited: int) -> "Table":
        """`edits` has `edited` rows of a `key` and the `names` to remove. The rows keep their order."""
        edits = edits.select(sql.col("key").alias(_KEY), sql.col("names").alias(_GONE))
        few = edited <= MOST_BROADCAST
        rows = self.rows.withColumn(_KEY, self._key).join(sql.broadcast(edits) if few else edits, _KEY, "left")
        untouched, items = sql.col(_GONE).isNull(), column(self.item)

        def stays(item: Column) -> Column:
            return item.isNull() | ~sql.array_contains(sql.col(_GONE), _name(item))

        if self.basket:
            rows = rows.where(untouched | stays(items))
        else:
            rows = rows.where(untouched | sql.exists(items, lambda item: (_name(item) != "") & stays(item)))
            left = sql.when(untouched, items).otherwise(sql.filter(items, stays))
            rows = rows.withColumn(self.item, left.alias(self.item, metadata=self.rows.schema[self.item].metadata))
        rows = rows.select(*map(column, self.rows.columns))
        return replace(self, rows=rows if few else rows.orderBy(_PLACE))

    @property
    def _basket_id(self) -> list[Column]:
        return [sql.nullif(_name(column(name)), sql.lit("")) for name in self.basket]

    @property
    def _key(self) -> Column:
        """Null for a line that names no basket."""
        if not self.basket:
            return sql.col(_PLACE)
        return sql.when(
            sql.coalesce(*self._basket_id).isNotNull(), sql.xxhash64(sql.to_json(sql.array(self._basket_id)))
        )


def _placed(frame: DataFrame) -> DataFrame:
    return frame.withColumn(_PLACE, sql.monotonically_increasing_id())


def _name(value: Column) -> Column:
    return sql.btrim(value.cast("string"), sql.lit(_BLANKS))


def _columns(frame: DataFrame, reading: dict[str, Any]) -> tuple[str, tuple[str, ...]]:
    """The item column and the basket columns."""
    types = {field.name: field.dataType for field in frame.schema}
    listed = f"The columns are: {', '.join(types)}."
    item, basket = reading.get("item"), reading.get("basket") or ()
    if isinstance(basket, str):
        basket = [basket] if basket in types else [name.strip() for name in basket.split(",")]
    arrays = [name for name, kind in types.items() if isinstance(kind, ArrayType)]
    if item is None and len(arrays) != 1:
        raise InputError(f"Name the columns: --basket and --item, or an array column as --item. {listed}", "item")
    item = item or arrays[0]
    for option, name in (("item", item), *(("basket", name) for name in basket)):
        if name not in types:
            raise InputError(f"There is no column {name!r}. {listed}", option)
    if (item in arrays) == bool(basket) or item in basket:
        raise InputError(f"Give --basket and another column as --item, or an array column alone. {listed}", "basket")
    if reading.get("layout") not in (None, "long" if basket else "baskets"):
        raise InputError("Spark reads the long layout, or baskets in an array column, as the columns show.", "layout")
    kind = getattr(types[item], "elementType", types[item])
    if not isinstance(kind, StringType | IntegralType):
        raise InputError(f"Items are text or whole numbers, but {item!r} holds {kind.simpleString()}. Cast it.", "item")
    return item, tuple(basket)
