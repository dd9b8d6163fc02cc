"""The grids of several files as one. Each file of the release is written by the container that read its original."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.io.containers.series import factorize, text_column
from unmine.io.containers.text import TextFile, line_end_of
from unmine.io.grid import FILE, SAMPLE_ROWS, Cell, Column, Grid, Patch, cell_text, not_carried
from unmine.io.sources.locations import FileSet, across_encodings
from unmine.model.arrays import Ints, offsets

_NO_ROWS = np.empty(0, np.int64)


class Parts(Grid):
    """Columns are matched by name. A member of the `files` that has no part has no rows.

    After the files' own columns comes one with each row's file. It is among the `names` only if it `is_key`.
    """

    files: FileSet
    file_column: int
    path: Path

    def __init__(self, files: FileSet, parts: Sequence[Grid], is_key: bool = False) -> None:
        self.files, self.path, self._parts, first = files, files.path, parts, parts[0]
        own = [{name: place for place, name in enumerate(_numbered(part.names))} for part in parts]
        columns = list(dict.fromkeys(chain.from_iterable(own)))
        self._places = [[places.get(column) for column in columns] for places in own]
        self.names, self.file_column = [name for name, _ in columns], len(columns)
        self._is_key = is_key and FILE not in map(str.casefold, self.names)
        self.names += [FILE] * self._is_key
        self._starts = offsets([part.height for part in parts])
        self.height, self.containers, self.missing = int(self._starts[-1]), first.containers, first.missing
        self.flags = {name for part in parts for name in part.flags}
        self.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
        alike = {key: value for key, value in first.details.items() if all(p.details.get(key) == value for p in parts)}
        self.details = files.details | alike
        self._file_names = [files.name_of(part.path) for part in parts]

    def _homes(self, rows: Any) -> Any:
        """The part that has each row."""
        return np.searchsorted(self._starts, rows, "right") - 1

    def column(self, index: int) -> Column:
        if index == self.file_column:
            return Column.of(np.repeat(np.arange(len(self._parts)), np.diff(self._starts)), self._file_names)
        return _joined([_blank(part.height) if at is None else part.column(at) for part, at in self._pieces(index)])

    def _pieces(self, index: int) -> Iterator[tuple[Grid, int | None]]:
        return ((part, places[index]) for part, places in zip(self._parts, self._places, strict=True))

    def value(self, cell: Cell) -> Any:
        home = self._homes(cell.row)
        if cell.column == self.file_column:
            return self._file_names[home]
        place = self._places[home][cell.column]
        return None if place is None else self._parts[home].value(Cell(int(cell.row - self._starts[home]), place))

    def sample(self) -> list[list[str]]:
        rows: list[list[str]] = []
        for part, places, name in zip(self._parts, self._places, self._file_names, strict=True):
            own = part.sample()
            for row in own:
                cells = [row[at] if at is not None and at < len(row) else "" for at in places]
                rows.append(cells + [name] * self._is_key)
            if len(own) < part.height or len(rows) >= SAMPLE_ROWS:
                break
        return rows[:SAMPLE_ROWS]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        if index == self.file_column:
            return None
        found = [None if at is None else part.lists(at) for part, at in self._pieces(index)]
        if not any(found):
            return None
        for (part, at), lists in zip(self._pieces(index), found, strict=True):
            if not lists and at is not None and not part.column(at).blank.all():
                raise InputError(f"{part.path}: {self.names[index]} has no lists, as it has in other files.", "data")
        held = [(lists[0] + start, lists[1]) for lists, start in zip(found, self._starts, strict=False) if lists]
        return np.concatenate([rows for rows, _ in held]).astype(np.int32), _joined([column for _, column in held])

    def check_width(self) -> None:
        for part in self._parts:
            part.check_width()

    def place(self, row: int) -> str:
        home = int(self._homes(row))
        return self._parts[home].place(int(row - self._starts[home]))

    def find(self, name: str, option: str) -> int:
        is_file = cell_text(name).casefold() == FILE and FILE not in map(str.casefold, self.names)
        return self.file_column if is_file and option in ("within", "also_basket") else super().find(name, option)

    def reopen(self, path: Path) -> Grid:
        if path.is_file():
            return Parts(FileSet.of_one(path), [self._parts[0].reopen(path)])
        files = self.files.within(path)
        targets = dict(zip(self.files.members, files.members, strict=True))
        written = ((part, targets[part.path]) for part in self._parts if part.path)
        grids = [part.reopen(target) for part, target in written if not _is_blank(part, target)]
        return Parts(files, [grid for grid in grids if grid.height], self._is_key)

    def write(self, patch: Patch, path: Path) -> None:
        with across_encodings():
            if not self.files.is_one_file(path):
                targets = self.files.made_in(path)
                self._write_parts(patch, [targets.pop(part.path) for part in self._parts if part.path])
                for target in targets.values():
                    self._parts[0].write(Patch(_NO_ROWS, dropped=self._dropped(patch, 0)), target)
                return
            self._check_joinable(path)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                pieces = [Path(folder, str(home)) for home in range(len(self._parts))]
                self._write_parts(patch, pieces)
                if self.containers == ("text",):
                    self._join_text(patch, pieces, path)
                else:
                    _join_parquet(pieces, path)

    def _dropped(self, patch: Patch, home: int) -> tuple[int, ...]:
        return tuple(at for index, at in enumerate(self._places[home]) if index in patch.dropped and at is not None)

    def _write_parts(self, patch: Patch, targets: Sequence[Path]) -> None:
        """A row goes into the file of the basket that it is now in."""
        hosts = patch.order if patch.hosts is None else patch.hosts
        homes = self._homes(hosts)
        if (np.diff(homes) < 0).any():
            fault = "A line can join another basket only if the files keep each basket's lines together"
            raise InputError(f"{fault}. Sort them by basket, or do not move or add lines.", "allow_move")
        bounds, column = np.searchsorted(homes, np.arange(len(targets) + 1)).tolist(), cache(self.column)
        for home, (low, high) in enumerate(pairwise(bounds)):
            own, strangers = self._part_patch(patch, home, hosts[low:high], low)
            values = {cell: self._stand_in(source, home, column(source.column)) for cell, source in strangers.items()}
            for cell, value in values.items():
                own.cells[cell.column][cell.row] = self._new_cell(value)
            self._parts[home].write(own, targets[home])
            self._check_values(home, own, values, targets[home])

    def _part_patch(self, patch: Patch, home: int, hosts: Ints, low: int) -> tuple[Patch, dict[Cell, Cell]]:
        """One file's share of the patch, from the row `low`; and its cells that copy one of another file."""
        start, places, rows = int(self._starts[home]), self._places[home], slice(low, low + len(hosts))
        order = np.where(self._homes(patch.order[rows]) == home, patch.order[rows], hosts)
        own, strangers = Patch(order - start, dropped=self._dropped(patch, home)), {}
        for index, at in enumerate(places):
            if index in patch.dropped:
                continue
            donors = patch.copies.get(index, patch.order)[rows]
            is_own = self._homes(donors) == home
            cells = {row: Cell(int(donors[row]), index) for row in np.flatnonzero(~is_own).tolist()}
            cells |= {row - low: new for row, new in patch.cells.get(index, {}).items() if low <= row < rows.stop}
            if at is None:
                self._check_empty(home, list(cells.values()))
                continue
            if index in patch.copies:
                own.copies[at] = np.where(is_own, donors, order) - start
            for row, new in cells.items():
                if not isinstance(new, Cell):
                    own.cells[at][row] = new
                elif self._homes(new.row) == home and (column := places[new.column]) is not None:
                    own.cells[at][row] = Cell(new.row - start, column)
                else:
                    strangers[Cell(row, at)] = new
        return own, strangers

    def _check_empty(self, home: int, cells: Sequence[Any]) -> None:
        """The new cells of a column that only wider files have."""
        if any(cell_text(self.value(new) if isinstance(new, Cell) else new) for new in cells):
            fault = f"{self._parts[home].path} has fewer columns than other files, and no room for an edited basket"
            raise InputError(f"{fault}. Give all the files the same columns.", "data")

    def _stand_in(self, source: Cell, home: int, column: Column) -> Any:
        """For a cell of another file: one of this file that says the same in its own spelling, or else its value."""
        at = self._places[home][source.column]
        is_same = column.codes[self._starts[home] : self._starts[home + 1]] == column.codes[source.row]
        return Cell(int(is_same.argmax()), at) if at is not None and is_same.any() else self.value(source)

    def _new_cell(self, value: Any) -> Any:
        is_kept = isinstance(value, Cell | list) or self.containers == ("Parquet",)
        return value if is_kept else cell_text(value) or None

    def _check_values(self, home: int, patch: Patch, values: dict[Cell, Any], target: Path) -> None:
        """Refuse a file that could not take a value of another file as it was."""
        part = self._parts[home]
        if values := {cell: each for cell, each in values.items() if not isinstance(each, Cell) and cell_text(each)}:
            written, kept = part.reopen(target), [at for at in range(len(part.names)) if at not in patch.dropped]
            for (row, at), value in values.items():
                if written.value(Cell(row, kept.index(at))) != value:
                    raise not_carried(part.path or self.path, part.names[at])

    def _check_joinable(self, path: Path) -> None:
        if self._is_key:
            fault = "the files tell the baskets apart"
        elif self.containers == ("xlsx",):
            fault = "workbooks are not joined"
        elif self.details.get("format") != "JSON lines" and not all(map(self._has_all_columns, self._parts)):
            fault = "the files' columns differ in their order or number"
        else:
            return
        raise InputError(f"The release cannot be the one file {path.name}, as {fault}. Name a folder.", "output")

    def _has_all_columns(self, part: Grid) -> bool:
        """Rows with no header may be of any length."""
        return part.names == self.names or not any(map(part.has_name, range(len(part.names))))

    def _join_text(self, patch: Patch, pieces: Sequence[Path], path: Path) -> None:
        """The first piece, and then the others less what each would hold if it had no rows."""
        texts = [TextFile(piece, part.details["encoding"]) for part, piece in zip(self._parts, pieces, strict=True)]
        end = line_end_of(texts[0].sample())

        def bodies() -> Iterator[bytes]:
            for home, (part, text) in enumerate(zip(self._parts, texts, strict=True)):
                part.write(Patch(_NO_ROWS, dropped=self._dropped(patch, home)), head := text.path.with_suffix(".head"))
                above = len(TextFile(head, text.encoding).lines()) if home else 0
                if body := b"".join(b"".join(text.chunks()).splitlines(keepends=True)[above:]):
                    yield body if body.endswith((b"\n", b"\r")) else body + end

        texts[0].write_like(path, bodies())


def _numbered(names: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Columns that share a name are matched in their order."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name, seen[name]


def _blank(height: int) -> Column:
    return Column.of(np.zeros(height, np.int32), [""])


def _joined(columns: Sequence[Column]) -> Column:
    starts = offsets([len(column.empty) for column in columns])
    merged, texts = factorize(pl.concat([pl.Series(column.values, dtype=pl.String) for column in columns]))
    codes = [merged[start:][column.codes] for column, start in zip(columns, starts, strict=False)]
    return text_column(np.concatenate(codes), texts, texts)


def _is_blank(part: Grid, written: Path) -> bool:
    """A file with no header that lost all its rows says nothing of its kind."""
    return part.containers == ("text",) and not TextFile(written, part.details["encoding"]).sample()


def _join_parquet(pieces: Sequence[Path], path: Path) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    from unmine.io.containers.parquet import read_table
    from unmine.io.sources.fields import is_same

    tables = [read_table(piece)[0] for piece in pieces]
    if all(table.schema.types == tables[0].schema.types for table in tables):
        parquet.write_table(joined := pa.concat_tables(tables, promote_options="default"), path)
        if all(map(is_same, joined, read_table(path)[0])):
            return
    fault = f"The release cannot be the one file {path.name}, as the files' columns differ in type"
    raise InputError(f"{fault}. Name a folder.", "output")
