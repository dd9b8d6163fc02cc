"""Copying cells from one xlsx file to another as they are stored (ECMA-376, part 1, section 18).

Libraries pass each cell through a Python value. That rounds numbers to 16 digits, moves dates before 1900, turns errors
into text, and replaces the built-in formats, which follow the reader's locale, with literal ones.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from io import BytesIO
from itertools import chain
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, iterparse, parse
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from unmine.io.containers.cells import join_spans
from unmine.model.arrays import Ints, offsets
from unmine.runtime.threads import ahead

NUMBER, TEXT, BOOLEAN, UNSAVED = "n", "inlineStr", "b", "unsaved"
_FIRST_CUSTOM_FORMAT = 164
_BATCH = 1 << 15
"""Cells that are written at a time."""
_COMPRESSION = 2
"""Sheets are so repetitive that the usual level, 6, takes thrice the time to save a tenth of the size."""
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SHEET = "worksheets/sheet1"
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MARKUP = re.compile("[&<>\r]")
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")


class Stored(NamedTuple):
    """A cell as the file has it."""

    kind: str = NUMBER
    """The file's code for its type, or `UNSAVED` for a formula with no result."""
    content: str | None = None
    format: int | str = 0
    """The number of a built-in format, or the code of another."""


class Package:
    """The parts of a workbook, and how they refer to each other."""

    def __init__(self, content: bytes) -> None:
        self.archive = ZipFile(BytesIO(content))
        self._names = {name.lower(): name for name in self.archive.namelist()}

    def sheet_part(self, name: str) -> str:
        book, links = self._book()
        sheet = next(each for each in book.iterfind("*/{*}sheet") if each.get("name") == name)
        _, part = links[next(link for key, link in sheet.items() if key.endswith("}id"))]
        return self._names[part.lower()]

    def with_sheet(self, part: str, xml: bytes) -> BytesIO:
        """The workbook with other XML for one sheet, and without the rest of the sheets."""
        sheets = {name.lower() for kind, name in self._book()[1].values() if kind == "worksheet"}
        with ZipFile(file := BytesIO(), "w") as copy:
            for key, name in self._names.items():
                if key.endswith((".xml", ".rels")) and key not in sheets and name != part:
                    copy.writestr(name, self.archive.read(name))
            copy.writestr(part, xml)
        file.seek(0)
        return file

    @property
    def from_1904(self) -> bool:
        """Whether dates count from 1904, as in early Excel for the Mac."""
        return any(each.get("date1904") in ("1", "true") for each in self._book()[0].iterfind("{*}workbookPr"))

    def cells(self, rows: Iterable[bytes]) -> list[Stored]:
        """The cells of some rows of a sheet, in order."""
        parts = dict(self._book()[1].values())
        strings = list(map(_text, self._elements(parts.get("sharedStrings"), "si")))
        formats = self._formats(parts.get("styles"))
        return [_stored(cell, strings, formats) for row in rows for cell in _fragment(row)]

    def _book(self) -> tuple[Element, dict[str, tuple[str, str]]]:
        (main,) = (part for kind, part in self._links("").values() if kind == "officeDocument")
        return parse(self.archive.open(main)).getroot(), self._links(main)

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and name of each part that this one refers to, by id."""
        folder = part[: part.rfind("/") + 1]
        links = (each.attrib for each in self._elements(f"{folder}_rels/{part[len(folder) :]}.rels", "Relationship"))
        return {
            link["Id"]: (link["Type"].rpartition("/")[2], to[1:] if (to := link["Target"])[:1] == "/" else folder + to)
            for link in links
        }

    def _elements(self, part: str | None, tag: str) -> Iterator[Element]:
        """Streams a part, if there is one."""
        if part and part.lower() in self._names:
            for _, element in iterparse(self.archive.open(self._names[part.lower()])):
                if _local(element.tag) == tag:
                    yield element
                    element.clear()

    def _formats(self, part: str | None) -> dict[str, int | str]:
        """The number format of each style."""
        lists = self._elements(part, "numFmts")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for formats in lists for each in formats}
        numbers = [style.get("numFmtId", "0") for styles in self._elements(part, "cellXfs") for style in styles]
        return {str(style): codes.get(number) or int(number) for style, number in enumerate(numbers)}


def stored_text(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _fragment(xml: bytes) -> Element:
    """An element out of its context, where its prefixes are not declared."""
    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = tree.start, tree.end, tree.data
    parser.Parse(xml, True)
    return tree.close()


@lru_cache
def _local(tag: str) -> str:
    return re.split("[:}]", tag)[-1]


def _text(string: Element) -> str:
    """Without the styling of its runs, and without the phonetic guides."""
    text = ""
    for child in string:
        if (tag := _local(child.tag)) in ("t", "r"):
            text += _text(child) if tag == "r" else child.text or ""
    return text


def _stored(cell: Element, strings: list[str], formats: dict[str, int | str]) -> Stored:
    kind, style, content, has_formula = cell.get("t", NUMBER), formats.get(cell.get("s", "0"), 0), None, False
    for child in cell:
        if (tag := _local(child.tag)) == "is":
            return Stored(TEXT, _text(child), style)
        content, has_formula = child.text if tag == "v" else content, has_formula or tag == "f"
    if content is None and has_formula and kind != "str":
        return Stored(UNSAVED, None, style)
    return Stored(TEXT, strings[int(content)], style) if kind == "s" and content else Stored(kind, content, style)


@cache
def _column_letters(number: int) -> str:
    return "" if number < 0 else _column_letters(number // 26 - 1) + ascii_uppercase[number % 26]


def write_cells(path: Path, name: str, codes: Ints, cells: Sequence[Stored], from_1904: bool) -> None:
    """A workbook of one sheet and nothing else. It has no dates of its own, so the same job gives the same bytes.

    `codes` has a position in `cells` for each row and column.
    """
    styles: dict[int | str, int] = {0: 0}
    endings = [b""] * len(cells)
    for code in in_order_of_appearance(codes.ravel(), len(cells)).tolist():  # Nothing tells of a cell that is gone.
        endings[code] = _ending(cells[code], styles).encode()
    parts = {
        "[Content_Types].xml": _content_types({"workbook": "sheet.main", _SHEET: "worksheet", "styles": "styles"}),
        "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relationships(worksheet=f"{_SHEET}.xml", styles="styles.xml"),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><workbookPr date1904="{from_1904:d}"/>'
        f'<sheets><sheet name={quoteattr(name)} sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/styles.xml": _styles(list(styles)),
    }
    sheet = chain(
        [f"<worksheet {_MAIN}><sheetData>".encode()], ahead(_rows(codes, endings)), [b"</sheetData></worksheet>"]
    )
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=_COMPRESSION) as archive:
        for part, pieces in (*((part, [xml.encode()]) for part, xml in parts.items()), (f"xl/{_SHEET}.xml", sheet)):
            with archive.open(part, "w") as file:
                file.writelines(chain([_DECLARATION], pieces))


def in_order_of_appearance(codes: Ints, size: int) -> Ints:
    """The distinct codes, which are under `size`."""
    firsts = np.full(size, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return codes.take(np.sort(firsts[firsts < len(codes)]))


def _ending(cell: Stored, styles: dict[int | str, int]) -> str:
    """What follows a cell's address, or nothing for an empty one."""
    kind, content, number_format = cell
    if content is None:
        return ""
    text = escape(content, {"\r": "&#13;"}) if _MARKUP.search(content) else content
    inner = f'<is><t xml:space="preserve">{text}</t></is>' if kind == TEXT else f"<v>{text}</v>"
    return f'"{_attributes(styles.setdefault(number_format, len(styles)), kind)}>{inner}</c>'


@lru_cache
def _attributes(style: int, kind: str) -> str:
    return f' s="{style}"' * bool(style) + f" t={quoteattr(kind)}" * (kind != NUMBER)


def _rows(codes: Ints, endings: list[bytes]) -> Iterator[bytes]:
    """Each cell is joined from an opening, its row's number and an ending. So is a row's first tag, as if a cell."""
    height, width = codes.shape
    openings = [b'</row><row r="', *(f'<c r="{_column_letters(column)}'.encode() for column in range(width))]
    pieces = [*endings, b'">', *openings]
    bounds, text = offsets(list(map(len, pieces))), np.frombuffer(bytearray().join(pieces), np.uint8)
    opened, step = bounds[len(endings) + 1 :], 1 + _BATCH // (width + 1)
    for first in range(0, height, step):
        batch = np.insert(codes[first : first + step], 0, len(endings), axis=1)
        rows, columns = np.nonzero(bounds[batch + 1] > bounds[batch])
        numbers = [b"%d" % row for row in range(first + 1, first + 1 + len(batch))]
        numbered, ended = len(text) + offsets(list(map(len, numbers))), batch[rows, columns]
        spans = [
            each[at + side] for each, at in ((opened, columns), (numbered, rows), (bounds, ended)) for side in (0, 1)
        ]
        yield join_spans(text, b"".join(numbers), spans).removeprefix(b"</row>") + b"</row>"


def _content_types(kinds: dict[str, str]) -> str:
    prefix = "application/vnd.openxmlformats-"
    parts = "".join(
        f'<Override PartName="/xl/{part}.xml" ContentType="{prefix}officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )
    links = f'<Default Extension="rels" ContentType="{prefix}package.relationships+xml"/>'
    return f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{links}{parts}</Types>'


def _relationships(**parts: str) -> str:
    links = "".join(f'<Relationship Id="{kind}" Type="{_LINKS}/{kind}" Target="{to}"/>' for kind, to in parts.items())
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _styles(formats: list[int | str]) -> str:
    """A style for each number format, over the font, fills and border that Excel demands."""
    custom = dict(enumerate((each for each in formats if isinstance(each, str)), _FIRST_CUSTOM_FORMAT))
    numbers: dict[int | str, int] = {code: number for number, code in custom.items()}
    codes = "".join(f'<numFmt numFmtId="{number}" formatCode={quoteattr(code)}/>' for number, code in custom.items())
    plain = 'fontId="0" fillId="0" borderId="0"'
    styles = "".join(
        f'<xf numFmtId="{numbers.get(each, each)}" {plain} xfId="0" applyNumberFormat="1"/>' for each in formats
    )
    return (
        f"<styleSheet {_MAIN}>{f'<numFmts>{codes}</numFmts>' if codes else ''}"
        '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
        "<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
        f'<cellStyleXfs><xf numFmtId="0" {plain}/></cellStyleXfs><cellXfs>{styles}</cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )
