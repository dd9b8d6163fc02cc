"""Choosing a sheet of an xlsx file, and having Calamine read the value of each of its distinct cells."""

import datetime
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from unmine.errors import InputError
from unmine.io.containers.xlsx_cells import Package, Stored
from unmine.io.containers.xlsx_scan import COPIES_A_ROW, Cells, TooManyCellsError, condense
from unmine.io.grid import cell_text, listed

MAX_UNPACKED = 1 << 30
MAX_CELLS = 20_000_000
_TOP = 50
"""Rows that are looked at to tell what a sheet holds."""


class Sheet:
    """With no `name`, the only sheet with data, or the only one that names `column`.

    Attributes
    ----------
    codes
        By column and row, each cell's position in `values` and in `stored()`. The last one stands for no cell.
    """

    def __init__(self, path: Path, name: str | None = None, column: str | None = None) -> None:
        self.path, self.content = path, path.read_bytes()  # Cells are copied later, when the file may have changed.
        with self._parsing():
            self._package = package = Package(self.content)
            if sum(part.file_size for part in package.archive.infolist()) > MAX_UNPACKED:
                raise InputError(f"{path} unpacks to more than 1 GB. Save the sheet as CSV.", "data")
            self.name = self._choose(CalamineWorkbook.from_filelike(io.BytesIO(self.content)), name, column)
            part, self.from_1904 = package.sheet_part(self.name), package.from_1904
            cells, (head, self._copies, tail, size) = condense(package.archive.read(part), MAX_CELLS)
            book = CalamineWorkbook.from_filelike(package.with_sheet(part, b"".join([head, *self._copies, tail])))
            sheet = book.get_sheet_by_name(self.name, load_merged_cells=True)
            self._merged = sheet.merged_cell_ranges
            self.values: list[Any] = [None] * (size + 1)
            for place, row in enumerate(sheet.to_python(False, preserve_errors=True, empty_as_none=True)):
                start = place * COPIES_A_ROW
                self.values[start : start + len(row[: size - start])] = _plain(row[: size - start])
        self._place(cells)

    def _place(self, cells: Cells) -> None:
        """The sheet ends at its last value, whatever is only styled."""
        valued = np.array([value is not None for value in self.values])[cells.code]
        self.width, self.height = (int(each[valued].max(initial=-1)) + 1 for each in (cells.column, cells.row))
        if self.width * self.height > MAX_CELLS:
            raise self._too_large()
        self.codes = np.full((self.width, self.height), len(self.values) - 1, np.int32)
        for chosen in (~valued & (cells.column < self.width) & (cells.row < self.height), valued):
            self.codes[cells.column[chosen], cells.row[chosen]] = cells.code[chosen]

    def _too_large(self) -> InputError:
        return InputError(f"{self.path} has more than {MAX_CELLS:,} cells. Save the sheet as CSV.", "data")

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # A damaged workbook can make a parser raise anything.
            if isinstance(error, TooManyCellsError) or (isinstance(error, CalamineError) and "limit" in str(error)):
                raise self._too_large() from None
            fault = f"{self.path} is an archive, but no readable xlsx workbook. Unpack or save it again."
            raise InputError(fault, "data") from None

    def _choose(self, book: CalamineWorkbook, name: str | None, column: str | None) -> str:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        titles = [each.name for each in sheets]
        found = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if name is not None:
            found = [name] if name in titles else [each for place, each in enumerate(titles, 1) if str(place) == name]
        elif len(found) > 1:
            tops = {each: _top(book, each) for each in found}
            found = [each for each in found if column in tops[each]] or [each for each in found if any(tops[each])]
        if len(found) != 1:
            raise InputError(f"{self.path} has the sheets {listed(titles)}. Choose with --sheet.", "sheet")
        return found[0]

    def fill_down(self, start: int, wanted: Callable[[int, Any], bool]) -> None:
        """From row `start`, give cells that are merged down a column the value of the first, if that is `wanted`."""
        for (top, left), (bottom, right) in self._merged:
            inside = left == right < self.width and start <= top < self.height
            if inside and wanted(left, self.values[self.codes[left, top]]):
                self.codes[left, top : bottom + 1] = self.codes[left, top]

    def stored(self) -> list[Stored]:
        """The cells for copying, read apart from Calamine."""
        with self._parsing():
            return [*self._package.cells(self._copies), Stored()]


def _top(book: CalamineWorkbook, name: str) -> set[str]:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_TOP)
    return {cell_text(cell) for row in rows for cell in row}


def _plain(values: Sequence[Any]) -> list[Any]:
    """An error as its text, and midnight as a time like any other."""

    def plain(value: Any) -> Any:
        if type(value) is datetime.date:
            return datetime.datetime.combine(value, datetime.time())
        return value.value if type(value) is CellError else value

    return list(map(plain, values) if {datetime.date, CellError} & set(map(type, values)) else values)
