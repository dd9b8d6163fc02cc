"""Choosing a sheet of an xlsx file, and reading its values with Calamine."""

import datetime
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from unmine.errors import InputError
from unmine.io.containers.xlsx_cells import Stored, StoredSheet, read_cells
from unmine.io.grid import cell_text, listed

MAX_UNPACKED = 1 << 30
MAX_CELLS = 20_000_000
_TOP = 50
"""Rows that are looked at to tell what a sheet holds."""


class Sheet:
    """With no `name`, the only sheet with data, or the only one that names `column`."""

    def __init__(self, path: Path, name: str | None, column: str | None) -> None:
        self._path, self._content = path, path.read_bytes()  # Cells are copied later, when the file may have changed.
        with self._parsing():
            if sum(part.file_size for part in self._archive().infolist()) > MAX_UNPACKED:
                raise InputError(f"{path} unpacks to more than 1 GB. Save the sheet as CSV.", "data")
            book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
            self.name = self._choose(book, name, column)
            sheet = book.get_sheet_by_name(self.name, load_merged_cells=True)
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
                raise self._too_large()
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            self._merged = sheet.merged_cell_ranges
        self.height = len(rows)
        self.columns = [_plain(column) for column in zip(*rows, strict=True)]
        self._filled: list[tuple[int, int, int]] = []

    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(io.BytesIO(self._content))

    def _too_large(self) -> InputError:
        return InputError(f"{self._path} has more than {MAX_CELLS:,} cells. Save the sheet as CSV.", "data")

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # A damaged workbook can make a parser raise anything.
            if isinstance(error, CalamineError) and "limit" in str(error):
                raise self._too_large() from None
            fault = f"{self._path} is an archive, but no readable xlsx workbook. Unpack or save it again."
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
            raise InputError(f"{self._path} has the sheets {listed(titles)}. Choose with --sheet.", "sheet")
        return found[0]

    def fill_down(self, start: int, wanted: Callable[[int, Any], bool]) -> None:
        """From row `start`, give cells that are merged down a column the value of the first, if that is `wanted`."""
        for (top, left), (bottom, right) in self._merged:
            inside = left == right < len(self.columns) and start <= top < self.height
            if inside and wanted(left, self.columns[left][top]):
                self._filled.append((left, top, min(bottom + 1, self.height)))
        for index, top, end in self._filled:
            self.columns[index][top:end] = [self.columns[index][top]] * (end - top)

    def stored(self) -> StoredSheet:
        """The cells for copying. They take several times as long to read as the values."""
        with self._parsing():
            sheet = read_cells(self._archive(), self.name)
        for index, top, end in self._filled:
            sheet.columns[index] |= dict.fromkeys(range(top, end), sheet.columns[index].get(top, Stored()))
        return sheet


def _top(book: CalamineWorkbook, name: str) -> set[str]:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_TOP)
    return {cell_text(cell) for row in rows for cell in row}


def _plain(column: Sequence[Any]) -> list[Any]:
    """An error as its text, and midnight as a time like any other."""

    def plain(value: Any) -> Any:
        if type(value) is datetime.date:
            return datetime.datetime.combine(value, datetime.time())
        return value.value if type(value) is CellError else value

    return list(map(plain, column) if {datetime.date, CellError} & set(map(type, column)) else column)
