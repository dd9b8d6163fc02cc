"""Folders of Parquet or CSV files, as Spark reads and writes them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from unmine.errors import InputError
from unmine.io.inference.separators import separator_named
from unmine.io.sources.locations import check_plain

_FORMATS = {".parquet": "parquet", ".csv": "csv", ".tsv": "csv"}
_CSV = {
    "header": "true",
    # Spark's defaults would split a quoted line break, trim fields and pad ragged lines without a word.
    "multiLine": "true",
    "escape": '"',
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
    "enforceSchema": "false",
    "mode": "FAILFAST",
}


@dataclass(frozen=True)
class Format:
    """How a folder is stored. A release is written in the way that its original was read."""

    name: str = "parquet"
    options: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of(path: Path, separator: str | None, encoding: str | None) -> "Format":
        """By the endings of the files."""
        if not path.exists():
            advice = " For a URL, read a DataFrame and pass it to the Python functions." * (":/" in str(path))
            raise InputError(f"{path}: no such folder.{advice}", "data")
        check_plain(path)
        files = path.rglob("*") if path.is_dir() else [path]
        endings = {ending for file in files if file.name[0] not in "._" for ending in file.suffixes} & _FORMATS.keys()
        if len(endings) != 1:
            raise InputError(f"With --spark, {path} must hold either .parquet or .csv files.", "data")
        if (ending := endings.pop()) == ".parquet":
            if separator or encoding:
                raise InputError("--separator and --encoding are for CSV, and this is Parquet.", "data")
            return Format("parquet", {"mergeSchema": "true"})
        between = separator_named(separator) if separator else "\t" if ending == ".tsv" else ","
        return Format("csv", _CSV | {"sep": between} | ({"encoding": encoding} if encoding else {}))

    def read(self, session: SparkSession, path: Path, like: DataFrame | None = None) -> DataFrame:
        # Spark takes a path to read for a pattern.
        literal = re.sub(r"[][{}*?\\]", r"\\\g<0>", _address(path))
        if like is None and self.name == "csv":
            # To find a header with multiLine, it would take the files that matched for patterns again.
            like = session.read.options(**{**self.options, "multiLine": "false"}).csv(literal)
        reader = session.read.format(self.name).options(**self.options)
        frame = (reader if like is None else reader.schema(like.schema)).load(literal)
        return _undamaged(frame) if self.name == "csv" and "encoding" not in self.options else frame

    def write(self, frame: DataFrame, path: Path) -> None:
        frame.write.format(self.name).options(**self.options).save(_address(path))


def _column(name: str) -> Column:
    """Unquoted, a dot would reach into a struct."""
    return sql.col("`" + name.replace("`", "``") + "`")


def _undamaged(frame: DataFrame) -> DataFrame:
    """Spark puts a mark in the place of bytes that are not UTF-8, which would merge items and spoil the release."""
    damaged = sql.concat_ws("", sql.lit("".join(frame.columns)), *map(_column, frame.columns)).contains("\ufffd")
    return frame.where(sql.assert_true(~damaged, "The CSV is not UTF-8. Pass --encoding, such as cp1252.").isNull())


def _address(path: Path) -> str:
    """A bare path would be looked for on the cluster's default file system."""
    return f"file:/{path.absolute().as_posix().removeprefix('/')}"
